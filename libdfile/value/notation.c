/* Making notations, and learning from samples what their fields' conventions are. */
#include "notation.h"

#include <inttypes.h>

#include "dfile/digest.h"
#include "sample.h"

/* What one value, or one file's sample, says of each convention. */
typedef struct {
    int signs[DFILE_CONVENTION_COUNT];
    bool is_ambiguous[DFILE_CONVENTION_COUNT];
    int customary[DFILE_CONVENTION_COUNT]; /* the sign that 1.200 or 03.04.2026 has by default */
} evidence_t;

/* A walk through a field's sample. It stops at the first sign of `sought`, if that is one. */
typedef struct {
    dfile_notation_t *notation;
    dfile_convention_t sought;
    dfile_survey_t *survey; /* if that is what it is for */
    evidence_t file;
    bool is_divided[DFILE_CONVENTION_COUNT]; /* within the file, as a digest or its format says */
    dfile_tally_t tally;
} walk_t;

static dfile_notation_t *new_notation(dfile_dates_t dates, const tbox_zone_t *zone, size_t count,
                                      dfile_contributor_t **contributors, tbox_arena_t *arena)
{
    dfile_notation_t *notation = tbox_arena_new(arena, 1, sizeof *notation);
    if (notation == NULL || !(*contributors = tbox_arena_new(arena, count, sizeof **contributors)))
        return NULL;
    *notation = (dfile_notation_t){dates,
                                   zone,
                                   .contributors = *contributors,
                                   .contributor_count = count,
                                   .annex = tbox_arena_annex(arena),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < DFILE_CONVENTION_COUNT; i++)
        notation->customs[i].example = "";
    return notation;
}

dfile_notation_t *dfile_notation_new(const dfile_entry_t *entry, struct dfile_sample *sample,
                                     size_t field, tbox_arena_t *arena)
{
    dfile_contributor_t *contributor;
    const dfile_type_t type = entry->layout->types[field];
    const tbox_zone_t *zone = entry->zone;
    if (zone != NULL && type.is_in_utc && tbox_zone_find(tbox_slice_of("UTC"), &zone) <= 0)
        return NULL;
    dfile_notation_t *notation = new_notation(entry->dates, zone, 1, &contributor, arena);
    if (notation != NULL)
        *contributor =
            (dfile_contributor_t){sample, field, (char)(type.has_json_numbers ? '.' : entry->point),
                                  entry->dates, .has_json_numbers = type.has_json_numbers};
    return notation;
}

static int make_notation(dfile_type_t *type, dfile_dates_t dates, const tbox_zone_t *zone,
                         const dfile_digest_t *digest, tbox_arena_t *arena)
{
    dfile_contributor_t *contributor;
    if ((type->notation = new_notation(dates, zone, 1, &contributor, arena)) == NULL)
        return -1;
    *contributor = (dfile_contributor_t){.point = type->point, .dates = dates, .digest = digest};
    return 0;
}

int dfile_state_notation(dfile_type_t *type, dfile_dates_t dates, const tbox_zone_t *zone,
                         tbox_arena_t *arena)
{
    return make_notation(type, dates, zone, NULL, arena);
}

int dfile_derive_notation(dfile_type_t *type, tbox_arena_t *arena)
{
    const dfile_notation_t *from = type->notation;
    if (dfile_state_notation(type, dfile_field_dates(*type), dfile_field_zone(*type), arena) < 0)
        return -1;
    type->notation->has_several_zones = from != NULL && from->has_several_zones;
    return 0;
}

int dfile_restore_notation(dfile_type_t *type, const dfile_digest_t *digest,
                           const tbox_zone_t *zone, tbox_arena_t *arena)
{
    dfile_digest_t *kept = tbox_arena_new(arena, 1, sizeof *kept);
    if (kept == NULL)
        return -1;
    *kept = *digest;
    return make_notation(type, digest->dates, zone, kept, arena);
}

dfile_dates_t dfile_field_dates(dfile_type_t type)
{
    return type.notation != NULL ? type.notation->dates : DFILE_DATES_UNSTATED;
}

const tbox_zone_t *dfile_field_zone(dfile_type_t type)
{
    return type.notation != NULL ? type.notation->zone : NULL;
}

/* Numbers and times of those types have their standard spellings, whatever their files had. */
static bool is_sampled(dfile_type_t type)
{
    return type.notation != NULL && (type.kind == DFILE_UNTYPED || type.kind == DFILE_TEXT);
}

static size_t add_contributors(dfile_contributor_t to[], size_t count, dfile_type_t type)
{
    const dfile_contributor_t alone = {.point = type.point};
    const dfile_contributor_t *from = is_sampled(type) ? type.notation->contributors : &alone;
    for (size_t i = 0; i < (from != &alone ? type.notation->contributor_count : 1); i++) {
        size_t known = 0;
        while (known < count &&
               (to[known].sample != from[i].sample || to[known].field != from[i].field ||
                to[known].point != from[i].point || to[known].dates != from[i].dates ||
                to[known].digest != from[i].digest))
            known++;
        if (known == count)
            to[count++] = from[i];
    }
    return count;
}

/* An option holds for the whole if no side has another. A computed value has none to have. */
static int merge_notations(dfile_type_t *type, dfile_type_t other, tbox_arena_t *arena)
{
    dfile_notation_t *a = type->notation != NULL ? type->notation : other.notation;
    const dfile_notation_t *b = other.notation != NULL ? other.notation : type->notation;
    const bool extends = is_sampled(*type) && a->spare_count >= b->contributor_count;
    const size_t room = extends ? a->contributor_count + a->spare_count
                                : 2 * (a->contributor_count + b->contributor_count);
    dfile_contributor_t *contributors;
    dfile_notation_t *both =
        new_notation(a->dates == b->dates ? a->dates : DFILE_DATES_UNSTATED,
                     a->zone == b->zone ? a->zone : NULL, extends ? 0 : room, &contributors, arena);
    if (both == NULL)
        return -1;
    if (extends) {
        contributors = both->contributors = a->contributors;
        a->spare_count = 0;
    }
    const size_t count = extends ? a->contributor_count : add_contributors(contributors, 0, *type);
    both->contributor_count = add_contributors(contributors, count, other);
    both->spare_count = room - both->contributor_count;
    both->has_several_zones = a->has_several_zones || b->has_several_zones || a->zone != b->zone;
    both->has_mixed_options = a->has_mixed_options || b->has_mixed_options ||
                              a->dates != b->dates || type->point != other.point;
    type->notation = both;
    return 0;
}

int dfile_merge_types(dfile_type_t *type, dfile_type_t other, tbox_arena_t *arena)
{
    if ((type->notation != other.notation ||
         (type->notation != NULL && type->kind != other.kind)) &&
        merge_notations(type, other, arena) < 0)
        return -1;
    if (type->kind != other.kind) {
        other.nulls = other.kind >= DFILE_NUMBER ? DFILE_EMPTY_IS_NULL : other.nulls;
        type->nulls = type->kind >= DFILE_NUMBER ? DFILE_EMPTY_IS_NULL : type->nulls;
        type->kind = DFILE_UNTYPED;
    }
    type->has_places = type->has_places && other.has_places && type->places == other.places;
    type->is_trimmed &= other.is_trimmed;
    type->is_in_utc &= other.is_in_utc;
    dfile_merge_storage(type, other);
    type->was_json_number &= other.was_json_number;
    type->was_json_text &= other.was_json_text;
    type->is_in_utc &= other.is_in_utc;
    type->nesting |= other.nesting;
    type->nulls = (uint8_t)tbox_max(type->nulls, other.nulls);
    if (type->lacked_by == NULL)
        type->lacked_by = other.lacked_by;
    if (type->point != other.point)
        type->point = '.';
    return 0;
}

static evidence_t examine(tbox_slice_t text, dfile_tally_t *tally)
{
    evidence_t evidence = {0};
    tbox_numeral_t numeral;
    tbox_instant_t instant;
    tbox_time_t time;
    tbox_time_spelling_t spelling = TBOX_NOT_A_TIME;
    const tbox_reading_t reading =
        tbox_may_be_value(text) ? tbox_read_numeral(text, &numeral) : TBOX_NOT_A_NUMBER;
    if (reading == TBOX_NUMBER && !numeral.is_code) {
        evidence.signs[DFILE_DECIMAL_MARK] = (unsigned char)numeral.mark;
        evidence.signs[DFILE_CURRENCY] = numeral.currency;
        evidence.is_ambiguous[DFILE_DECIMAL_MARK] = numeral.is_ambiguous;
        evidence.customary[DFILE_DECIMAL_MARK] = dfile_customary_mark(&numeral);
        tally->numbers++;
        if (tbox_read_digit_time(text, &instant))
            ++*(instant.form == TBOX_DATE ? &tally->eights : &tally->fourteens);
    } else if (reading != TBOX_NO_NUMBER && (spelling = tbox_read_time(text, &time))) {
        evidence.signs[DFILE_DATE_ORDER] = dfile_date_order_of(spelling);
        if (spelling != TBOX_SHORT_YEAR)
            evidence.signs[DFILE_CLOCK] = dfile_clock_of(tbox_instant_of(&time));
        evidence.is_ambiguous[DFILE_DATE_ORDER] =
            spelling == TBOX_EITHER_FIRST || spelling == TBOX_DOTTED_TIME;
        evidence.customary[DFILE_DATE_ORDER] = dfile_customary_order(spelling);
        ++*(time.has_clock ? &tally->times : &tally->dates);
    } else {
        tally->texts += reading != TBOX_NO_NUMBER;
    }
    return evidence;
}

/* An example only helps a message, so one that cannot be kept is no failure. */
static const char *keep_example(const dfile_notation_t *notation, tbox_slice_t text,
                                dfile_place_t place)
{
    enum { MOST_SHOWN = 64, MOST_OF_NAME = 150, EXAMPLE_SIZE = 256 };
    char example[EXAMPLE_SIZE];
    if (place.file != NULL)
        snprintf(example, sizeof example, "%.*s in record %" PRIu64 " of %.*s", MOST_SHOWN,
                 tbox_show(text).text, place.record, MOST_OF_NAME, place.file);
    else
        snprintf(example, sizeof example, "%.*s", MOST_SHOWN, tbox_show(text).text);
    const char *kept = tbox_annex_string(notation->annex, example);
    return kept != NULL ? kept : "another value";
}

static void give_example(dfile_notation_t *notation, size_t convention, int sign, tbox_slice_t text,
                         dfile_place_t place)
{
    notation->customs[convention].example = keep_example(notation, text, place);
    notation->customs[convention].sign = sign;
}

/* Until the sample shows a sign, a value that custom settles is the example. So a later sign
 * against it is an error even in a share that does not hold that value. */
static void seek_example(const walk_t *walk, int sign, int customary, tbox_slice_t text,
                         dfile_place_t place)
{
    const dfile_custom_t *custom = &walk->notation->customs[walk->sought];
    if (!custom->is_sought && (sign != 0 || (customary != 0 && custom->sign == 0)))
        give_example(walk->notation, walk->sought, sign != 0 ? sign : customary, text, place);
}

static void seek_rival(const walk_t *walk, size_t convention, int sign, tbox_slice_t text,
                       dfile_place_t place)
{
    dfile_survey_t *survey = walk->survey;
    const int file_sign = walk->file.signs[convention];
    const int first = survey->signs[convention] != 0 ? survey->signs[convention] : file_sign;
    if (sign != 0 && sign != first && survey->rivals[convention] == NULL)
        survey->rivals[convention] = keep_example(walk->notation, text, place);
}

static bool visit(void *context, tbox_slice_t text, dfile_place_t place)
{
    walk_t *walk = context;
    const evidence_t evidence = examine(text, &walk->tally);
    for (size_t i = 0; i < DFILE_CONVENTION_COUNT; i++) {
        walk->file.is_ambiguous[i] |= evidence.is_ambiguous[i];
        if (walk->file.signs[i] == 0)
            walk->file.signs[i] = evidence.signs[i];
        if (walk->survey != NULL)
            seek_rival(walk, i, evidence.signs[i], text, place);
    }
    const dfile_convention_t sought = walk->sought;
    if (sought == DFILE_CONVENTION_COUNT)
        return true;
    seek_example(walk, evidence.signs[sought], evidence.customary[sought], text, place);
    return evidence.signs[sought] == 0;
}

/* An option is as good as a sign in every file of its dfile. */
static evidence_t stated_by(const dfile_contributor_t *contributor)
{
    evidence_t evidence = {0};
    if (contributor->point != '.')
        evidence.signs[DFILE_DECIMAL_MARK] = (unsigned char)tbox_decimal_mark(contributor->point);
    if (contributor->dates == DFILE_DMY || contributor->dates == DFILE_MDY)
        evidence.signs[DFILE_DATE_ORDER] = (int)contributor->dates;
    return evidence;
}

/* A digest stands for the walk through all its dfile's files. */
static void recall(walk_t *walk, const dfile_digest_t *digest)
{
    walk->tally = (dfile_tally_t){digest->numbers,    digest->eights, digest->fourteens,
                                  digest->date_count, digest->times,  digest->texts};
    for (size_t i = 0; i < TBOX_COUNT(digest->signs); i++) {
        walk->file.signs[i] = walk->file.signs[i] != 0 ? walk->file.signs[i] : digest->signs[i];
        walk->is_divided[i] = digest->is_divided[i];
    }
}

/* Goes through one file's sample after another, for as long as `go_on` says. A contributor with no
 * sample counts as a file that may hold anything. */
static int walk_files(walk_t start, bool (*go_on)(const walk_t *walk))
{
    const dfile_notation_t *notation = start.notation;
    const dfile_convention_t sought = start.sought;
    for (size_t i = 0; i < notation->contributor_count; i++) {
        const dfile_contributor_t *from = &notation->contributors[i];
        const size_t count = from->sample != NULL ? dfile_sample_file_count(from->sample) : 0;
        for (size_t file = 0; file < tbox_max(count, 1); file++) {
            walk_t walk = start;
            walk.file = stated_by(from);
            walk.file.is_ambiguous[DFILE_DECIMAL_MARK] = count == 0;
            if (from->digest != NULL)
                recall(&walk, from->digest);
            const bool is_stated = sought < DFILE_CONVENTION_COUNT && walk.file.signs[sought] != 0;
            if (count > 0 && !is_stated &&
                dfile_sample_visit(from->sample, file, from->field, visit, &walk) < 0)
                return -1;
            walk.is_divided[DFILE_DECIMAL_MARK] |=
                from->has_json_numbers && walk.file.signs[DFILE_DECIMAL_MARK] == ',';
            if (!go_on(&walk))
                return 0;
        }
    }
    return 0;
}

/* Runs `walk_files` unless some thread has. */
static int walk_once(walk_t start, atomic_bool *done, bool (*go_on)(const walk_t *walk))
{
    if (*done)
        return 0;
    pthread_mutex_lock(&start.notation->lock);
    const int status = *done ? 0 : walk_files(start, go_on);
    *done = status == 0;
    pthread_mutex_unlock(&start.notation->lock);
    return status;
}

static bool take_sign(const walk_t *walk)
{
    dfile_custom_t *custom = &walk->notation->customs[walk->sought];
    custom->sampled = walk->file.signs[walk->sought];
    if (custom->sampled != 0 && custom->sign != custom->sampled) {
        custom->example = "another input of this field";
        custom->sign = custom->sampled;
    }
    return custom->sampled == 0;
}

int dfile_sampled_sign(dfile_notation_t *notation, dfile_convention_t convention)
{
    dfile_custom_t *custom = &notation->customs[convention];
    return walk_once((walk_t){notation, .sought = convention}, &custom->is_sought, take_sign) < 0
               ? -1
               : custom->sampled;
}

static bool poll_file(const walk_t *walk)
{
    dfile_custom_t *custom = &walk->notation->customs[walk->sought];
    const int sign = walk->file.signs[walk->sought];
    custom->is_opposed = sign != 0 && sign != custom->sampled;
    return !custom->is_opposed;
}

int dfile_is_opposed(dfile_notation_t *notation, dfile_convention_t convention)
{
    dfile_custom_t *custom = &notation->customs[convention];
    return walk_once((walk_t){notation, .sought = convention}, &custom->is_polled, poll_file) < 0
               ? -1
               : custom->is_opposed;
}

static size_t total_of(const dfile_tally_t *tally)
{
    return tally->numbers + tally->dates + tally->times + tally->texts;
}

static bool take_tally(const walk_t *walk)
{
    walk->notation->tally = walk->tally;
    return total_of(&walk->tally) == 0;
}

const dfile_tally_t *dfile_tally(dfile_notation_t *notation)
{
    return walk_once((walk_t){notation, .sought = DFILE_CONVENTION_COUNT}, &notation->is_tallied,
                     take_tally) < 0
               ? NULL
               : &notation->tally;
}

static bool add_to_survey(const walk_t *walk)
{
    dfile_survey_t *survey = &walk->notation->survey;
    survey->has_file_of_numbers |=
        walk->tally.numbers > 0 && walk->tally.numbers == total_of(&walk->tally);
    for (size_t i = 0; i < DFILE_CONVENTION_COUNT; i++) {
        const int sign = walk->file.signs[i];
        if (survey->signs[i] == 0)
            survey->signs[i] = sign;
        survey->is_divided[i] |=
            walk->is_divided[i] || survey->rivals[i] != NULL ||
            (sign != 0 ? sign != survey->signs[i] : walk->file.is_ambiguous[i]);
    }
    return true;
}

const dfile_survey_t *dfile_survey(dfile_notation_t *notation)
{
    return walk_once((walk_t){notation, DFILE_CONVENTION_COUNT, .survey = &notation->survey},
                     &notation->is_surveyed, add_to_survey) < 0
               ? NULL
               : &notation->survey;
}

int dfile_make_digest(dfile_type_t type, dfile_digest_t *digest)
{
    *digest = (dfile_digest_t){.dates = (uint8_t)dfile_field_dates(type)};
    if (!is_sampled(type))
        return 0;
    const dfile_tally_t *tally = dfile_tally(type.notation);
    const dfile_survey_t *survey = tally != NULL ? dfile_survey(type.notation) : NULL;
    if (survey == NULL)
        return -1;
    digest->numbers = (uint32_t)tally->numbers;
    digest->eights = (uint32_t)tally->eights;
    digest->fourteens = (uint32_t)tally->fourteens;
    digest->date_count = (uint32_t)tally->dates;
    digest->times = (uint32_t)tally->times;
    digest->texts = (uint32_t)tally->texts;
    for (size_t i = 0; i < TBOX_COUNT(digest->signs); i++) {
        digest->signs[i] = (uint8_t)survey->signs[i];
        digest->is_divided[i] = survey->is_divided[i];
    }
    return 0;
}

bool dfile_digest_is_sound(const dfile_digest_t *digest)
{
    const int mark = digest->signs[DFILE_DECIMAL_MARK];
    return digest->dates <= DFILE_EXCEL && (mark == 0 || mark == '.' || mark == ',') &&
           digest->signs[DFILE_DATE_ORDER] <= DFILE_MDY;
}

int dfile_note_sign(const dfile_interpreter_t *interpreter, dfile_convention_t convention, int sign,
                    tbox_slice_t text, uint32_t row)
{
    dfile_notation_t *notation = interpreter->type.notation;
    dfile_custom_t *custom = &notation->customs[convention];
    if (dfile_sampled_sign(notation, convention) < 0)
        return -1;
    if (custom->sign == 0) {
        const dfile_frame_t *frame = interpreter->frame;
        if (frame != NULL && frame->is_tentative)
            return tbox_fail("the sample does not settle how %s is written", tbox_show(text).text);
        pthread_mutex_lock(&notation->lock);
        if (custom->sign == 0)
            give_example(notation, convention, sign, text,
                         frame != NULL ? dfile_frame_place(frame, row) : (dfile_place_t){0});
        pthread_mutex_unlock(&notation->lock);
    }
    return custom->sign != sign;
}
