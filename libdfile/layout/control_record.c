/* Reading and writing the values of a header or a trailer record. */
#include "control_record.h"

#include "conversion.h"

dfile_format_t dfile_control_format(const dfile_section_t *section, const dfile_format_t *format)
{
    dfile_format_t own = *format;
    own.dialect.closed = false;
    if (own.syntax == DFILE_FIXED)
        own.fixed = &section->fixed;
    return own;
}

/* Appends the value that the layout gives the field. */
static int add_constant(const dfile_schema_t *schema, const dfile_field_t *field,
                        tbox_buffer_t *text)
{
    char *expanded = dfile_expand(field->value, NULL);
    int status = expanded != NULL ? dfile_convert_constant(schema, field, expanded, text) : -1;
    free(expanded);
    return status;
}

static int fail_in_field(const dfile_section_t *section, size_t field)
{
    return tbox_fail_within("the %s: field %s", section->role, section->layout->names[field]);
}

static int check_variables(const dfile_schema_t *schema, const dfile_section_t *section)
{
    tbox_buffer_t text = {0};
    int status = 0;
    for (size_t i = 0; section->layout != NULL && i < section->layout->count && status == 0; i++)
        if (section->fields[i].value != NULL &&
            add_constant(schema, &section->fields[i], &text) < 0)
            status = fail_in_field(section, i);
    tbox_buffer_free(&text);
    return status;
}

int dfile_controls_check_variables(const dfile_schema_t *schema)
{
    return check_variables(schema, &schema->header) < 0 ? -1
                                                        : check_variables(schema, &schema->trailer);
}

/* A spreadsheet fills a short record up with empty fields, so those are allowed. */
static int check_shape(const dfile_section_t *section, const dfile_index_t *index)
{
    if (index->flawed.count > 0) {
        dfile_explain_flaw(index, &index->flawed.items[0]);
        return -1;
    }
    const size_t expected = section->layout->count;
    size_t count = index->field_count;
    while (count > expected &&
           dfile_record_value((dfile_record_t){index->text, index->starts}, count - 1).size == 0)
        count--;
    if (count == expected || (count < expected && index->format->dialect.ragged))
        return 0;
    tbox_slice_t raw = dfile_index_bytes(index);
    raw.size--;
    return tbox_fail("expected %zu field%s, found %zu in %s", expected, tbox_plural(expected),
                     count, tbox_show(raw).text);
}

/* Leaves the value in `text`, in standard spelling. */
static int read_value(const dfile_schema_t *schema, const dfile_field_t *field, tbox_slice_t value,
                      tbox_buffer_t *text)
{
    text->size = 0;
    if (dfile_convert_alone(schema, field, true, value, text) < 0)
        return -1;
    const size_t size = text->size;
    if (field->total != DFILE_NO_TOTAL && size == 0)
        return tbox_fail("the total is empty");
    if (field->value == NULL)
        return 0;
    if (add_constant(schema, field, text) < 0)
        return -1;
    const tbox_slice_t expected = tbox_slice_from(tbox_buffer_slice(text), size);
    text->size = size;
    if (tbox_slice_equal(tbox_buffer_slice(text), expected))
        return 0;
    return tbox_fail("it is %s, and should be %s", tbox_show(value).text, tbox_show(expected).text);
}

static int read_values(const dfile_schema_t *schema, const dfile_section_t *section,
                       const dfile_index_t *index, tbox_strings_t *values)
{
    const dfile_record_t record = {index->text, index->starts};
    tbox_buffer_t text = {0};
    int status = 0;
    for (size_t field = 0; field < section->layout->count && status == 0; field++) {
        const tbox_slice_t value = field < index->field_count ? dfile_record_value(record, field)
                                                              : (tbox_slice_t){index->text, 0};
        status = read_value(schema, &section->fields[field], value, &text) < 0
                     ? tbox_fail_within("field %s", section->layout->names[field])
                     : tbox_strings_add(values, tbox_buffer_slice(&text));
    }
    tbox_buffer_free(&text);
    return status;
}

int dfile_control_read(const dfile_schema_t *schema, const dfile_section_t *section,
                       const dfile_index_t *index, tbox_strings_t *values)
{
    const char *doubt = section == &schema->trailer ? ", so the file may be cut short" : "";
    if (index == NULL)
        return tbox_fail("the %s is missing%s", section->role, doubt);
    if (check_shape(section, index) < 0 || read_values(schema, section, index, values) < 0)
        return tbox_fail_within("the %s is missing or wrong%s", section->role, doubt);
    return 0;
}

/* Appends the field's total, with the field's places at least. */
static int add_total(const dfile_field_t *field, const dfile_totals_t *totals, tbox_buffer_t *text)
{
    tbox_decimal_t total = field->total == DFILE_SUM_TOTAL ? totals->sums[field->sum]
                                                           : (tbox_decimal_t){totals->count, 0};
    const int kept = field->kept_digits - field->type.places + total.scale;
    if (field->kept_digits > 0 && kept <= TBOX_DECIMAL_DIGITS)
        total.units %= tbox_power_of_ten(kept);
    if (totals->overflowed || !tbox_decimal_fits(total))
        return tbox_fail("a sum overflows the %d digits that a number may have",
                         TBOX_DECIMAL_DIGITS);
    char digits[TBOX_DECIMAL_TEXT_SIZE + TBOX_PADDING];
    const tbox_slice_t plain = {digits, tbox_decimal_print(total, '.', digits)};
    const dfile_conversion_t to_places = {.from.type.point = '.', .to.type = field->type};
    return dfile_convert(&to_places, plain, text) == 0 ? 0 : tbox_buffer_add(text, plain);
}

static int check_total(const dfile_schema_t *schema, const dfile_field_t *field, const char *stated,
                       tbox_slice_t found)
{
    tbox_decimal_t numbers[2];
    tbox_decimal_parse(tbox_slice_of(stated), '.', &numbers[0]);
    tbox_decimal_parse(found, '.', &numbers[1]);
    if (tbox_decimal_compare(numbers[0], numbers[1]) == 0)
        return 0;
    if (field->total == DFILE_COUNT_TOTAL)
        return tbox_fail("the count is given as %s, but the records number %.*s", stated,
                         (int)found.size, found.data);
    return tbox_fail("the sum of %s is given as %s, but the records add up to %.*s",
                     schema->data.layout->names[schema->summed[field->sum]], stated,
                     (int)found.size, found.data);
}

int dfile_control_check_totals(const dfile_schema_t *schema, const dfile_section_t *section,
                               const tbox_strings_t *values, const dfile_totals_t *totals)
{
    tbox_buffer_t found = {0};
    int status = 0;
    for (size_t i = 0; i < values->count && status == 0; i++) {
        const dfile_field_t *field = &section->fields[i];
        found.size = 0;
        if (field->total != DFILE_NO_TOTAL &&
            (add_total(field, totals, &found) < 0 ||
             check_total(schema, field, values->items[i], tbox_buffer_slice(&found)) < 0))
            status = fail_in_field(section, i);
    }
    tbox_buffer_free(&found);
    return status;
}

/* Adds one value to the record, as the file spells it. */
static int build_value(const dfile_schema_t *schema, const dfile_field_t *field,
                       const dfile_totals_t *totals, const char *old, dfile_builder_t *record)
{
    dfile_conversion_t conversion = {.from.type = field->type,
                                     .to = dfile_field_spelling(schema, field),
                                     .rules = field,
                                     .writing = true};
    conversion.to.type.point = tbox_decimal_mark(conversion.to.type.point);
    tbox_buffer_t standard = {0}, own = {0};
    int status = field->value != NULL             ? add_constant(schema, field, &standard)
                 : field->total != DFILE_NO_TOTAL ? add_total(field, totals, &standard)
                                                  : tbox_buffer_add(&standard, tbox_slice_of(old));
    if (status == 0)
        status = dfile_convert(&conversion, tbox_buffer_slice(&standard), &own);
    if (status == 0)
        status = dfile_builder_add(record, tbox_buffer_slice(&own));
    tbox_buffer_free(&standard);
    tbox_buffer_free(&own);
    return status;
}

static int encode_record(const dfile_section_t *section, const dfile_format_t *format,
                         dfile_builder_t *record, tbox_buffer_t *bytes)
{
    const dfile_format_t own = dfile_control_format(section, format);
    dfile_chunk_t chunk = {0};
    int status = dfile_builder_end_record(record, 0);
    if (status == 0)
        status = dfile_encode_records(&own, section->layout, dfile_builder_batch(record), &chunk);
    if (status == 0)
        status = tbox_buffer_add(bytes, chunk.bytes);
    free(chunk.offsets);
    tbox_buffer_free(&chunk.storage);
    return status < 0 ? tbox_fail_within("the %s", section->role) : 0;
}

int dfile_control_write(const dfile_schema_t *schema, const dfile_section_t *section,
                        const dfile_format_t *format, const dfile_totals_t *totals,
                        const tbox_strings_t *old, tbox_buffer_t *bytes)
{
    if (section->layout == NULL)
        return 0;
    dfile_builder_t record = {0};
    int status = dfile_builder_start(&record, section->layout->count, NULL);
    for (size_t i = 0; i < section->layout->count && status == 0; i++)
        if (build_value(schema, &section->fields[i], totals,
                        old != NULL && i < old->count ? old->items[i] : "", &record) < 0)
            status = fail_in_field(section, i);
    if (status == 0)
        status = encode_record(section, format, &record, bytes);
    dfile_builder_free(&record);
    return status;
}
