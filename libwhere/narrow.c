/* Running a filter. Each condition tests a whole list of records in one loop, and shortens the list
 * without branching on the result; so the tree is walked once for hundreds of records, and later
 * conditions see only the records that are still in doubt. */
#include <inttypes.h>

#include "condition.h"

/* Each level of "or" and "not" keeps two lists of this length on the stack. */
enum { STRETCH = 256 };

/* The functions here narrow the rows of a stretch in place, and return how many are left, or -1. */
static ssize_t narrow(where_t *where, const where_condition_t *condition, dfile_batch_t *batch);

/* The body of a test: keeps each record for whose `value` of the field the expression holds. */
#define KEEP_IF(passes)                                                             \
    const char *const text = batch->text;                                           \
    const uint32_t *const starts = batch->starts;                                   \
    const size_t stride = batch->field_count, field = condition->field;             \
    uint32_t *const rows = batch->rows;                                             \
    size_t kept = 0;                                                                \
    for (size_t position = 0, count = batch->count; position < count; position++) { \
        const uint32_t row = rows[position];                                        \
        const dfile_record_t record = {text, starts + row * stride};                \
        const tbox_slice_t value = dfile_record_value(record, field);               \
        const int result = (passes);                                                \
        if (result < 0)                                                             \
            return dfile_fail_at(batch, position, NULL);                            \
        rows[kept] = row;                                                           \
        kept += (size_t)result;                                                     \
    }                                                                               \
    return (ssize_t)kept

static inline bool is_one_of(uint64_t word, const where_condition_t *condition)
{
    bool found = false;
    for (size_t i = 0; i < condition->count; i++)
        found |= word == condition->words[i];
    return found;
}

static ssize_t keep_in_few(const where_condition_t *condition, dfile_batch_t *batch)
{
    KEEP_IF(is_one_of(where_word(value), condition));
}

static ssize_t keep_in_many(const where_condition_t *condition, dfile_batch_t *batch)
{
    const tbox_table_t *set = &condition->set;
    KEEP_IF(tbox_table_find(set, value, tbox_hash(set->seed, value)) != NULL);
}

static ssize_t keep_matches(const where_condition_t *condition, dfile_batch_t *batch,
                            tbox_matcher_t *matcher)
{
    KEEP_IF(tbox_match(matcher, value, NULL, 0));
}

static ssize_t keep_like(const where_condition_t *condition, dfile_batch_t *batch)
{
    tbox_matcher_t *matcher = tbox_regex_borrow(condition->regex);
    if (matcher == NULL)
        return -1;
    ssize_t kept = keep_matches(condition, batch, matcher);
    tbox_regex_give_back(condition->regex, matcher);
    return kept;
}

static inline bool accepts(const where_condition_t *condition, int order)
{
    return (condition->outcomes & where_outcome(order)) != 0;
}

static ssize_t keep_text(const where_condition_t *condition, dfile_batch_t *batch)
{
    KEEP_IF(accepts(condition, tbox_padded_compare(value, condition->text)));
}

static ssize_t keep_texts(const where_condition_t *condition, dfile_batch_t *batch)
{
    KEEP_IF(accepts(
        condition, tbox_padded_compare(value, dfile_record_value(record, condition->other_field))));
}

/* Returns 1 for a number, 0 for anything else, or -1 for one that overflows. */
static int read_number(where_t *where, size_t field, tbox_slice_t value, tbox_decimal_t *number)
{
    tbox_reading_t reading = tbox_decimal_parse_padded(value, where->layout->point, number);
    if (reading == TBOX_NUMBER_TOO_LONG) {
        tbox_decimal_refuse(value, where->layout->point, reading);
        return tbox_fail_within("field %s", where->layout->names[field]);
    }
    if (reading == TBOX_NOT_A_NUMBER)
        where->non_numbers[field]++;
    return reading == TBOX_NUMBER;
}

static inline int test_number(where_t *where, const where_condition_t *condition,
                              tbox_slice_t value, char point)
{
    uint64_t units;
    int scale;
    if (tbox_decimal_parse_short(value, point, &units, &scale)) {
        int64_t doubled = 2 * (int64_t)units, threshold = condition->thresholds[scale];
        return (int)(condition->outcomes >> ((doubled >= threshold) + (doubled > threshold)) & 1);
    }
    tbox_decimal_t number;
    int status = read_number(where, condition->field, value, &number);
    return status <= 0 ? status
                       : accepts(condition, tbox_decimal_compare(number, condition->number));
}

static ssize_t keep_number(where_t *where, const where_condition_t *condition, dfile_batch_t *batch)
{
    const char point = where->layout->point;
    KEEP_IF(test_number(where, condition, value, point));
}

static int test_numbers(where_t *where, const where_condition_t *condition, tbox_slice_t value,
                        tbox_slice_t other)
{
    tbox_decimal_t a, b;
    int first = read_number(where, condition->field, value, &a);
    int second = first < 0 ? -1 : read_number(where, condition->other_field, other, &b);
    if (second < 0)
        return -1;
    return first > 0 && second > 0 && accepts(condition, tbox_decimal_compare(a, b));
}

static ssize_t keep_numbers(where_t *where, const where_condition_t *condition,
                            dfile_batch_t *batch)
{
    KEEP_IF(
        test_numbers(where, condition, value, dfile_record_value(record, condition->other_field)));
}

/* `some` is part of `rows`, in the same order. */
static size_t remove_rows(uint32_t rows[], size_t count, const uint32_t some[], size_t some_count)
{
    size_t kept = 0, met = 0, i = 0;
    for (; met < some_count; i++) {
        bool removed = rows[i] == some[met];
        rows[kept] = rows[i];
        kept += !removed;
        met += removed;
    }
    memmove(rows + kept, rows + i, (count - i) * sizeof *rows);
    return count - some_count;
}

/* Keeps the records that pass none of the parts. */
static ssize_t keep_none(where_t *where, const where_condition_t *condition, dfile_batch_t *batch)
{
    uint32_t passing[STRETCH];
    dfile_batch_t trial = *batch;
    trial.rows = passing;
    for (size_t i = 0; i < condition->count; i++) {
        memcpy(passing, batch->rows, batch->count * sizeof *passing);
        trial.count = batch->count;
        ssize_t passed = narrow(where, &condition->parts[i], &trial);
        if (passed < 0)
            return -1;
        batch->count = remove_rows(batch->rows, batch->count, passing, (size_t)passed);
    }
    return (ssize_t)batch->count;
}

static ssize_t keep_any(where_t *where, const where_condition_t *condition, dfile_batch_t *batch)
{
    uint32_t failing[STRETCH];
    dfile_batch_t trial = *batch;
    trial.rows = memcpy(failing, batch->rows, batch->count * sizeof *failing);
    ssize_t failed = keep_none(where, condition, &trial);
    return failed < 0 ? -1
                      : (ssize_t)remove_rows(batch->rows, batch->count, failing, (size_t)failed);
}

static ssize_t keep_all(where_t *where, const where_condition_t *condition, dfile_batch_t *batch)
{
    for (size_t i = 0; i < condition->count; i++) {
        ssize_t kept = narrow(where, &condition->parts[i], batch);
        if (kept < 0)
            return -1;
        batch->count = (size_t)kept;
    }
    return (ssize_t)batch->count;
}

static ssize_t narrow(where_t *where, const where_condition_t *condition, dfile_batch_t *batch)
{
    switch (batch->count > 0 ? condition->kind : WHERE_NEVER) {
    case WHERE_AND:
        return keep_all(where, condition, batch);
    case WHERE_OR:
        return keep_any(where, condition, batch);
    case WHERE_NOT:
        return keep_none(where, condition, batch);
    case WHERE_ALWAYS:
        return (ssize_t)batch->count;
    case WHERE_IN_FEW:
        return keep_in_few(condition, batch);
    case WHERE_IN_MANY:
        return keep_in_many(condition, batch);
    case WHERE_LIKE:
        return keep_like(condition, batch);
    case WHERE_TEXT:
        return keep_text(condition, batch);
    case WHERE_TEXTS:
        return keep_texts(condition, batch);
    case WHERE_NUMBER:
        return keep_number(where, condition, batch);
    case WHERE_NUMBERS:
        return keep_numbers(where, condition, batch);
    default:
        return 0;
    }
}

int where_narrow(where_t *where, dfile_batch_t *batch)
{
    dfile_batch_t stretch = *batch;
    size_t kept = 0;
    for (size_t first = 0; first < batch->count; first += STRETCH) {
        stretch.count = tbox_min(STRETCH, batch->count - first);
        stretch.rows = batch->rows + first;
        ssize_t passed = narrow(where, &where->root, &stretch);
        if (passed < 0)
            return -1;
        memmove(batch->rows + kept, stretch.rows, (size_t)passed * sizeof *batch->rows);
        kept += (size_t)passed;
    }
    batch->count = kept;
    return 0;
}

void where_warn(where_t *where)
{
    const dfile_layout_t *layout = where->layout;
    for (size_t field = 0; field < layout->count; field++) {
        uint64_t count = atomic_exchange(&where->non_numbers[field], 0);
        if (count > 0)
            tbox_warn("%s: field %s: %" PRIu64 " numeric comparison%s false because the value "
                      "is not a number; put a tick before the constant, as in '42, to compare text",
                      layout->owner, layout->names[field], count, count == 1 ? " was" : "s were");
    }
}
