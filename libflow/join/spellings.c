/* Making a key's plainest spelling, and the message for a near match.
 *
 * A number is printed with no 0 to spare, a time as its seconds after a tag that no encoded text
 * has, and text without its spaces. A number that reads as a date is that date. */
#include "spellings.h"

#include "dfile/guess.h"
#include "shapes.h"

static const char time_tag[] = "\1\3";

int flow_speller_init(speller_t *speller, const join_t *join)
{
    const flow_join_t *plan = &join->plan;
    *speller = (speller_t){join, .keys = {[SIDE] = plan->side_key, [INPUT] = plan->input_key}};
    speller->versions =
        flow_allocate(join->step->run, plan->side_key->count, sizeof *speller->versions);
    return speller->versions != NULL ? 0 : -1;
}

static dfile_type_t type_of(const speller_t *speller, join_side_t side, size_t part)
{
    const dfile_key_t *key = speller->keys[side];
    return key->layout->types[key->parts[part].field];
}

static int has_versions(const speller_t *speller, size_t part)
{
    if (speller->versions[part] == VERSIONS_UNKNOWN) {
        int found = dfile_holds_versions(type_of(speller, SIDE, part));
        if (found == 0)
            found = dfile_holds_versions(type_of(speller, INPUT, part));
        if (found < 0)
            return -1;
        speller->versions[part] = found ? HAS_VERSIONS : NO_VERSIONS;
    }
    return speller->versions[part] == HAS_VERSIONS;
}

/* Among other text, (555) is not -555; and among versions, 1.10 is not 1.1. */
static int read_part(const speller_t *speller, join_side_t side, size_t part, tbox_slice_t text,
                     dfile_guess_t *guess)
{
    const dfile_type_t type = type_of(speller, side, part);
    *guess = (dfile_guess_t){.class = TBOX_IS_TEXT};
    if (!dfile_is_evident_text(text, dfile_count_digits(text)) &&
        dfile_guess_value(type, text, guess) < 0)
        return -1;
    const int is_number = guess->is_formatted ? dfile_may_hold_only(type, TBOX_IS_NUMBER) : 1;
    const int is_version = guess->has_point ? has_versions(speller, part) : 0;
    if (is_number == 0 || is_version > 0)
        guess->class = TBOX_IS_TEXT;
    return is_number < 0 || is_version < 0 ? -1 : 0;
}

static int add_part(const speller_t *speller, join_side_t side, size_t part, tbox_slice_t text,
                    tbox_buffer_t *plain)
{
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    dfile_guess_t guess;
    tbox_instant_t time;
    text = tbox_slice_trim(text);
    if (read_part(speller, side, part, text, &guess) < 0)
        return -1;
    if (guess.class == TBOX_IS_NUMBER) {
        text = (tbox_slice_t){digits, tbox_decimal_print(guess.amount, '.', digits)};
        if (tbox_read_digit_time(text, &time) &&
            dfile_guess_time(type_of(speller, side, part), text, &guess) < 0)
            return -1;
    }
    if (guess.class == TBOX_IS_TIME) {
        text = (tbox_slice_t){digits, tbox_decimal_print(guess.amount, '.', digits)};
        if (tbox_buffer_add(plain, tbox_slice_of(time_tag)) < 0)
            return -1;
    }
    return tbox_buffer_add(plain, text) < 0 ? -1 : tbox_buffer_add(plain, (tbox_slice_t){"", 1});
}

/* Takes the next part off an encoded key. One that is unsettled comes without its last 0. */
static tbox_slice_t take_part(const dfile_key_part_t *part, tbox_slice_t *key)
{
    const size_t size = dfile_key_part_size(part, key->data);
    const tbox_slice_t taken = {key->data, size - is_unsettled(part)};
    *key = tbox_slice_from(*key, size);
    return taken;
}

int flow_spell_plainly(const speller_t *speller, join_side_t side, tbox_slice_t key,
                       tbox_buffer_t *plain)
{
    plain->size = 0;
    for (size_t i = 0; i < speller->keys[side]->count; i++) {
        const dfile_key_part_t *part = &speller->keys[side]->parts[i];
        const tbox_slice_t text = take_part(part, &key);
        if ((is_unsettled(part) ? add_part(speller, side, i, text, plain)
                                : tbox_buffer_add(plain, text)) < 0)
            return -1;
    }
    return 0;
}

/* The suffix is named only if both fields seem to suit it. `texts` is by side. */
static const char *advise(const speller_t *speller, size_t part, const tbox_slice_t texts[2])
{
    bool are_numbers = true, are_times = true;
    for (join_side_t side = SIDE; side <= INPUT; side++) {
        const dfile_type_t type = type_of(speller, side, part);
        const tbox_slice_t text = tbox_slice_trim(texts[side]);
        tbox_instant_t time;
        const tbox_class_t class = tbox_classify(text);
        are_numbers &= class <= TBOX_IS_NUMBER && dfile_may_hold_only(type, TBOX_IS_NUMBER) > 0;
        are_times &= (class == TBOX_IS_TIME || tbox_read_digit_time(text, &time)) &&
                     dfile_may_hold_only(type, TBOX_IS_TIME) > 0;
    }
    if (are_times)
        return "end the key with .t to match times, or with .a.a";
    if (are_numbers)
        return "end the key with .n to match numbers, or with .a.a";
    return tbox_slice_equal(tbox_slice_trim(texts[SIDE]), tbox_slice_trim(texts[INPUT]))
               ? "take the spaces off with the function trim, or end the key with .a.a"
               : "spell them alike, as the fields hold other text too; or end the key with .a.a";
}

void flow_explain_near_match(const speller_t *speller, join_side_t side, tbox_slice_t key,
                             tbox_slice_t other)
{
    const join_side_t far = side == SIDE ? INPUT : SIDE;
    const dfile_key_t *own_key = speller->keys[side], *far_key = speller->keys[far];
    for (size_t i = 0; i < own_key->count; i++) {
        tbox_slice_t texts[2];
        texts[side] = take_part(&own_key->parts[i], &key);
        texts[far] = take_part(&far_key->parts[i], &other);
        if (tbox_slice_equal(texts[SIDE], texts[INPUT]))
            continue;
        const char *label = speller->join->step->label;
        tbox_set_error("%s=%s%s%s has no match, but %s has %s=%s; %s if they differ",
                       own_key->layout->names[own_key->parts[i].field], tbox_show(texts[side]).text,
                       side == SIDE ? " of " : "", side == SIDE ? label : "",
                       side == SIDE ? "the input" : label,
                       far_key->layout->names[far_key->parts[i].field], tbox_show(texts[far]).text,
                       advise(speller, i, texts));
        return;
    }
}
