/* Making a frame of pairs, testing them, and the messages about a record's matches. */
#include "pairs.h"

#include <inttypes.h>

#include "matches.h"

enum { MOST_SHOWN_FIELDS = 6 };

static bool rows_repeat(const pairs_t *pairs)
{
    for (size_t i = 1; i < pairs->count && pairs->has_repeats; i++)
        if (pairs->rows[i] == pairs->rows[i - 1])
            return true;
    return false;
}

/* The copies of a row lie side by side, as a batch's fields do, and so later move together. */
static inline void copy_runs(const pairs_t *pairs, const uint32_t rows[], const dfile_map_t *map,
                             size_t run_count, size_t width, char *text, uint32_t starts[])
{
    const char *const *const records = pairs->records;
    const struct dfile_run first_run = map->runs[0];
    uint32_t size = 0;
    for (size_t i = 0, count = pairs->count; i < count; i++) {
        uint32_t *to = starts + rows[i] * width;
        *to++ = size;
        for (size_t index = 0; index < run_count; index++) {
            const struct dfile_run run = index == 0 ? first_run : map->runs[index];
            const uint32_t *from = flow_flat_record(records[i]).starts + run.first;
            const uint32_t start = from[0], run_size = from[run.count] - start;
            copy_closely(text + size, records[i] + start, run_size);
            for (size_t field = 1; field <= run.count; field++)
                *to++ = from[field] + (size - start);
            size += run_size;
        }
    }
}

static int add_copies(const join_t *join, const pairs_t *pairs, dfile_frame_t *frame)
{
    const size_t width = join->used_count, size = pairs->size * join->map.count;
    if (width == 0)
        return 0;
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent * width + 1, sizeof *starts);
    char *text = dfile_check_text_size(size) < 0 ? NULL : tbox_stack_push(frame->stack, size, 1);
    if (starts == NULL || text == NULL)
        return -1;
    if (join->map.count == 1)
        copy_runs(pairs, frame->rows, &join->map, 1, width, text, starts);
    else
        copy_runs(pairs, frame->rows, &join->map, join->map.count, width, text, starts);
    for (size_t i = 0; i < width; i++)
        frame->vectors[join->input->count + join->used_copies[i]].texts =
            (dfile_texts_t){text, starts + i, width};
    return 0;
}

static int add_status(const join_t *join, const pairs_t *pairs, dfile_frame_t *frame)
{
    static const char signs[2 + TBOX_PADDING] = "-+";
    uint32_t *starts = tbox_stack_push(frame->stack, 2 * frame->extent, sizeof *starts);
    if (starts == NULL)
        return -1;
    for (size_t i = 0; i < pairs->count; i++) {
        uint32_t *own = starts + 2 * (size_t)frame->rows[i];
        own[0] = pairs->records[i] != join->blank;
        own[1] = own[0] + 2;
    }
    frame->vectors[join->paired->count - 1].texts = (dfile_texts_t){signs, starts, 2};
    return 0;
}

int flow_pairs_frame(const join_t *join, const pairs_t *pairs, const bool used[],
                     dfile_frame_t *frame)
{
    frame->rows = pairs->rows;
    if ((frame->count = pairs->count) == 0)
        return 0;
    frame->extent = pairs->rows[pairs->count - 1] + 1;
    if ((rows_repeat(pairs) && flow_repeat_rows(frame, pairs->rows, pairs->count, used) < 0) ||
        flow_widen(frame, join->paired) < 0 || add_copies(join, pairs, frame) < 0)
        return -1;
    return join->plan.status != NULL ? add_status(join, pairs, frame) : 0;
}

size_t flow_repeat_size(const join_t *join, const dfile_frame_t *frame, uint32_t row,
                        const bool used[])
{
    size_t size = 0;
    for (size_t field = 0; field < join->input->count; field++) {
        const dfile_texts_t texts = frame->vectors[field].texts;
        if (used[field])
            size += sizeof(uint64_t) + (texts.text != NULL ? dfile_text_at(texts, row).size : 0);
    }
    return size;
}

/* The step counts the input records that it rejects, and not their pairs. */
static ssize_t select_uncounted(const join_t *join, dfile_frame_t *frame, uint32_t failing[])
{
    dfile_refused_t *rejects = frame->origin->refused;
    const uint64_t before = rejects != NULL ? rejects->count : 0;
    const ssize_t failed = where_select(join->match, frame, failing);
    if (rejects != NULL)
        rejects->count = before;
    return failed;
}

int flow_pairs_test(const join_t *join, const pairs_t *pairs, const bool used[],
                    dfile_frame_t frame, verdict_t verdicts[])
{
    const size_t count = pairs->count;
    uint32_t *rows = tbox_stack_push(frame.stack, 2 * count, sizeof *rows);
    if (rows == NULL || flow_pairs_frame(join, pairs, used, &frame) < 0)
        return -1;
    memcpy(rows, frame.rows, count * sizeof *rows);
    uint32_t *failing = rows + count;
    const ssize_t failed = count > 0 ? select_uncounted(join, &frame, failing) : 0;
    if (failed < 0)
        return -1;
    for (size_t i = 0, passes = 0, failures = 0; i < count; i++) {
        const bool has_passed = passes < frame.count && frame.rows[passes] == rows[i];
        const bool has_failed = failures < (size_t)failed && failing[failures] == rows[i];
        verdicts[i] = has_passed ? PASSES : has_failed ? FAILS : REFUSED;
        passes += has_passed;
        failures += has_failed;
    }
    return 0;
}

static int show_field(tbox_buffer_t *text, const char *lead, const char *name, tbox_slice_t value)
{
    return tbox_buffer_format(text, "%s%s=%s", lead, name, tbox_show(value).text);
}

/* Appends " for FIELD=VALUE, ...", of the fields that were looked up. */
static int show_sought(const join_t *join, const dfile_frame_t *frame, uint32_t row,
                       tbox_buffer_t *text)
{
    const dfile_key_t *key = join->plan.input_key;
    const dfile_key_t *const sought[2] = {join->plan.sought, join->plan.until};
    dfile_frame_t only = *frame;
    only.rows = &row;
    only.count = 1;
    for (size_t i = 0; i < key->count + sought_count(&join->plan); i++) {
        const size_t field =
            i < key->count ? key->parts[i].field : sought[i > key->count]->parts[0].field;
        dfile_vector_t vector = frame->vectors[field];
        if (dfile_vector_print(&vector, &only) < 0 ||
            show_field(text, i == 0 ? " for " : ", ", join->input->names[field],
                       dfile_text_at(vector.texts, row)) < 0)
            return -1;
    }
    return 0;
}

static int show_match(const join_t *join, const char *record, tbox_buffer_t *text)
{
    dfile_place_t place;
    memcpy(&place, flow_flat_value(record, join->place_at).data, sizeof place);
    if ((place.file != NULL
             ? tbox_buffer_format(text, "record %" PRIu64 " of %s", place.record, place.file)
             : tbox_buffer_format(text, "a record")) < 0)
        return -1;
    const size_t count = tbox_min(join->used_count, MOST_SHOWN_FIELDS);
    for (size_t i = 0; i < count; i++)
        if (show_field(text, i == 0 ? " (" : ", ",
                       join->side->names[join->plan.copies[join->used_copies[i]].field],
                       flow_flat_value(record, i)) < 0)
            return -1;
    return count > 0 ? tbox_buffer_format(text, "%s)", count < join->used_count ? ", ..." : "") : 0;
}

void flow_explain_no_match(const join_t *join, const dfile_frame_t *frame, uint32_t row)
{
    tbox_buffer_t text = {0};
    if (tbox_buffer_format(&text, "no match in %s", join->step->label) == 0 &&
        show_sought(join, frame, row, &text) == 0)
        tbox_set_error("%s; to set such records aside, put ( unmatched DFILE ) for ( required )",
                       text.data);
    tbox_buffer_free(&text);
}

void flow_explain_two_matches(const join_t *join, const dfile_frame_t *frame, uint32_t row,
                              const char *first, const char *second)
{
    tbox_buffer_t text = {0};
    if (tbox_buffer_format(&text, "two matches in %s", join->step->label) == 0 &&
        show_sought(join, frame, row, &text) == 0 && tbox_buffer_format(&text, ": ") == 0 &&
        show_match(join, first, &text) == 0 && tbox_buffer_format(&text, " and ") == 0 &&
        show_match(join, second, &text) == 0)
        tbox_set_error("%s; remove one, or choose with ( first ) or ( last )", text.data);
    tbox_buffer_free(&text);
}
