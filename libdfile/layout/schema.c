/* Building a schema, and looking up its fields. */
#include "schema.h"

#include "conversion.h"

dfile_schema_t *dfile_schema_new(const dfile_entry_t *entry)
{
    dfile_schema_t *schema = tbox_new(1, sizeof *schema);
    if (schema == NULL)
        return NULL;
    schema->users = 1;
    schema->point = entry->point;
    schema->dates = entry->dates;
    schema->zone = entry->zone;
    schema->header.role = "header";
    schema->trailer.role = "trailer";
    return schema;
}

dfile_schema_t *dfile_schema_share(dfile_schema_t *schema)
{
    if (schema != NULL)
        schema->users++;
    return schema;
}

static void free_section(dfile_section_t *section)
{
    dfile_layout_free(section->layout);
    free(section->fields);
    free(section->fixed.columns);
    free(section->fixed.tables);
}

void dfile_schema_release(dfile_schema_t *schema)
{
    if (schema == NULL || --schema->users > 0)
        return;
    free_section(&schema->data);
    free_section(&schema->header);
    free_section(&schema->trailer);
    tbox_arena_free(&schema->arena);
    free(schema);
}

int dfile_section_add(dfile_section_t *section, tbox_slice_t name, dfile_field_t field,
                      dfile_column_t column)
{
    const size_t count = section->layout->count;
    if (TBOX_RESERVE(section->fields, section->fields_capacity, count + 1) < 0 ||
        TBOX_RESERVE(section->fixed.columns, section->columns_capacity, count + 1) < 0 ||
        dfile_layout_add_typed(section->layout, name, field.type) < 0)
        return -1;
    section->fields[count] = field;
    section->fixed.columns[count] = column;
    section->fixed.extent = tbox_max(section->fixed.extent, column.start + column.width);
    if (section->fixed.extent > DFILE_LONGEST_FIXED_RECORD)
        return tbox_fail("the record is longer than the limit of %d bytes",
                         DFILE_LONGEST_FIXED_RECORD);
    return 0;
}

static int by_bytes(const void *a, const void *b)
{
    return tbox_slice_compare(*(const tbox_slice_t *)a, *(const tbox_slice_t *)b);
}

int dfile_schema_list_values(dfile_schema_t *schema, dfile_field_t *field,
                             const char *const values[], size_t count)
{
    if ((field->values = tbox_arena_new(&schema->arena, count, sizeof *field->values)) == NULL)
        return -1;
    tbox_buffer_t text = {0};
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++) {
        const char *kept = NULL;
        text.size = 0;
        if (dfile_convert_constant(schema, field, values[i], &text) < 0 ||
            (kept = tbox_arena_string(&schema->arena, tbox_buffer_slice(&text))) == NULL)
            status = -1;
        field->values[i] = (tbox_slice_t){kept, text.size};
    }
    tbox_buffer_free(&text);
    if (status < 0)
        return -1;
    field->value_count = count;
    qsort(field->values, count, sizeof *field->values, by_bytes);
    return 0;
}

const dfile_field_t *dfile_schema_field(const dfile_schema_t *schema, const char *name)
{
    ssize_t field =
        schema != NULL ? dfile_layout_find(schema->data.layout, tbox_slice_of(name)) : -1;
    return field >= 0 ? &schema->data.fields[field] : NULL;
}

dfile_spelling_t dfile_field_spelling(const dfile_schema_t *schema, const dfile_field_t *field)
{
    dfile_spelling_t spelling = {field->type, field->format, .zone = schema->zone};
    if (!field->is_cobol_number)
        spelling.type.point = schema->point;
    return spelling;
}

dfile_spelling_t dfile_field_source(const dfile_schema_t *schema, const dfile_field_t *field,
                                    dfile_notation_t *notation)
{
    dfile_spelling_t spelling = dfile_field_spelling(schema, field);
    spelling.type = (dfile_type_t){.point = spelling.type.point,
                                   .notation = field->is_cobol_number ? NULL : notation};
    return spelling;
}
