/* Pairing a test's expected records with a stream's, and listing those that are left over. */
#include "mismatch.h"

#include "dfile/value.h"

enum { MOST_SHOWN = 20 };

static bool read_value(const flow_collection_t *from, size_t record, size_t field,
                       dfile_value_t *value)
{
    dfile_interpreter_t interpreter = dfile_interpreter(from->layout->types[field], NULL);
    return dfile_read_value(&interpreter, flow_collected(from, record, field), 0, TBOX_IS_TEXT,
                            value) == DFILE_ACCEPTED;
}

/* Values that cannot be compared are not equal. */
static bool are_equal(const flow_collection_t *a, size_t in_a, const flow_collection_t *b,
                      size_t in_b)
{
    bool equal = true;
    for (size_t field = 0; field < a->layout->count && equal; field++) {
        dfile_value_t first, second;
        if (!tbox_slice_equal(flow_collected(a, in_a, field), flow_collected(b, in_b, field)) &&
            !(read_value(a, in_a, field, &first) && read_value(b, in_b, field, &second) &&
              dfile_equal_values(&first, &second, &equal) == DFILE_ACCEPTED))
            equal = false;
    }
    return equal;
}

static int list_unpaired(const char *name, const char *verb, const flow_collection_t *records,
                         const bool paired[], tbox_buffer_t *text)
{
    size_t count = 0;
    int status = 0;
    for (size_t i = 0; i < flow_collected_count(records) && status == 0; i++) {
        if (paired[i] || count++ >= MOST_SHOWN)
            continue;
        status = tbox_buffer_format(text, "# %s %s: ", name, verb);
        for (size_t field = 0; field < records->layout->count && status == 0; field++)
            status = flow_show_field(text, field == 0, records->layout->names[field],
                                     flow_collected(records, i, field));
        status = status < 0 ? -1 : tbox_buffer_format(text, "\n");
    }
    return status == 0 && count > MOST_SHOWN ? tbox_buffer_format(text, "# and more\n") : status;
}

int flow_report_mismatch(const char *name, const flow_collection_t *expected,
                         const flow_collection_t *actual, tbox_buffer_t *text)
{
    const size_t expected_count = flow_collected_count(expected),
                 actual_count = flow_collected_count(actual), size = text->size;
    bool *is_found = tbox_new(expected_count + actual_count + 1, sizeof *is_found);
    if (is_found == NULL)
        return -1;
    bool *is_expected = is_found + expected_count, is_in_order = true;
    for (size_t i = 0, first = 0; i < expected_count; i++) {
        size_t other = first;
        while (other < actual_count &&
               (is_expected[other] || !are_equal(expected, i, actual, other)))
            other++;
        if (other < actual_count)
            is_found[i] = is_expected[other] = true;
        is_in_order &= other == i;
        first += other == first && first < actual_count;
    }
    int status = list_unpaired(name, "should have", expected, is_found, text) < 0
                     ? -1
                     : list_unpaired(name, "should not have", actual, is_expected, text);
    if (status == 0 && text->size == size && !is_in_order)
        status = tbox_buffer_format(text, "# %s has these records in another order\n", name);
    free(is_found);
    return status;
}
