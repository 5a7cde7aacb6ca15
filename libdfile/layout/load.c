/* Loading an entry's layout file, of whichever kind. */
#include "load.h"

#include "../format/format.h"
#include "tbox/decimal.h"
#include "tbox/text.h"
#include "typed_layout.h"

static bool is_copybook(const dfile_entry_t *entry)
{
    static const char *const suffixes[] = {".cpy", ".cob", ".cbl"};
    for (size_t i = 0; entry->layout_path != NULL && i < TBOX_COUNT(suffixes); i++)
        if (tbox_ends_ignoring_case(tbox_slice_of(entry->layout_path), suffixes[i]))
            return true;
    return false;
}

bool dfile_implies_fixed(const dfile_entry_t *entry)
{
    return is_copybook(entry) || entry->fixed.record != NULL || entry->fixed.rdw != NULL ||
           entry->fixed.skip_bytes > 0 || entry->fixed.footer_bytes > 0;
}

static bool holds_binary(const dfile_section_t *section)
{
    for (size_t field = 0; section->layout != NULL && field < section->layout->count; field++)
        if (section->fixed.columns[field].usage > DFILE_EDITED ||
            section->fixed.columns[field].is_national)
            return true;
    return false;
}

/* COBOL programs leave the last spaces off a line, but never a number's bytes. */
static size_t end_of_last_number(const dfile_section_t *section)
{
    size_t end = 0;
    for (size_t field = 0; field < section->layout->count; field++) {
        const dfile_column_t *column = &section->fixed.columns[field];
        if (column->usage != DFILE_CHARACTERS)
            end = column->start + column->width;
    }
    return end;
}

static bool has_rules(const dfile_schema_t *schema, const dfile_section_t *section, size_t index)
{
    const dfile_field_t *field = &section->fields[index];
    for (size_t sum = 0; sum < schema->sum_count; sum++)
        if (schema->summed[sum] == index)
            return true;
    return field->required || field->value_count > 0 ||
           (field->type.kind >= DFILE_NUMBER && !field->is_cobol_number);
}

/* `common` has what all the file's kinds of record share. */
static int complete_section(const dfile_entry_t *entry, dfile_section_t *section,
                            dfile_fixed_t common)
{
    for (size_t field = 0; field < section->layout->count; field++) {
        dfile_column_t *column = &section->fixed.columns[field];
        section->fields[field].is_cobol_number = column->usage != DFILE_CHARACTERS;
        column->is_checked = has_rules(entry->schema, section, field);
        if (column->width == 0)
            return tbox_fail("%s: the format is fixed, so the field %s needs ( width BYTES )",
                             entry->layout_path, section->layout->names[field]);
    }
    common.columns = section->fixed.columns;
    common.names = section->layout->names;
    common.tables = section->fixed.tables;
    common.table_count = section->fixed.table_count;
    common.extent = section->fixed.extent;
    common.shortest = entry->schema->is_copybook ? end_of_last_number(section) : common.extent;
    if (entry->format.dialect.ragged)
        common.shortest = 0;
    if (common.length > 0 && common.length < common.extent)
        return tbox_fail("%s: the %s has %zu bytes, which is more than record=%zu",
                         entry->layout_path, section->role != NULL ? section->role : "record",
                         common.extent, common.length);
    const size_t longest = DFILE_LONGEST_DESCRIBED - dfile_fixed_prefix_size(&common);
    if (common.has_descriptors && common.extent > longest && common.table_count == 0)
        return tbox_fail("%s: a record of %zu bytes is past the limit of %zu that a descriptor has",
                         entry->layout_path, common.extent, longest);
    section->fixed = common;
    return 0;
}

/* The terminator is given in ASCII, and stands in the file in the file's encoding. */
static int settle_line_end(dfile_entry_t *entry, dfile_fixed_t *common)
{
    dfile_format_t *format = &entry->format;
    const unsigned char given = (unsigned char)format->record_separator;
    if (common->charset != NULL && (given == '\n' || given >= ' ') &&
        given < TBOX_COUNT(common->charset->encoded) && common->charset->encoded[given] >= 0)
        format->record_separator = (char)common->charset->encoded[given];
    const char crlf[] = {'\r', format->record_separator};
    const size_t size = format->dialect.crlf ? 2 : 1;
    common->line_end =
        tbox_arena_string(&entry->schema->arena, (tbox_slice_t){crlf + 2 - size, size});
    return common->line_end != NULL ? 0 : -1;
}

static int read_rdw_option(const char *words, dfile_framing_t *framing)
{
    while (words != NULL && *words != '\0') {
        const tbox_slice_t word = {words, strcspn(words, " +")};
        if (tbox_is_keyword(word, "little"))
            framing->lowest_first = true;
        else if (tbox_is_keyword(word, "data"))
            framing->excludes_itself = true;
        else
            return tbox_fail("the option rdw= is little or data, not %s", tbox_show(word).text);
        words += word.size + (words[word.size] != '\0');
    }
    return 0;
}

static int read_record_options(const dfile_entry_t *entry, dfile_fixed_t *common)
{
    const dfile_schema_t *schema = entry->schema;
    const char *const rdw = entry->fixed.rdw;
    if (entry->fixed.record == NULL && rdw == NULL) {
        common->length = schema->is_copybook ? schema->data.fixed.extent : 0;
        return 0;
    }
    const tbox_slice_t record =
        tbox_slice_of(entry->fixed.record != NULL ? entry->fixed.record : "rdw");
    uint64_t length = 0;
    common->framing.has_blocks = tbox_is_keyword(record, "bdw");
    common->has_descriptors = common->framing.has_blocks || tbox_is_keyword(record, "rdw");
    if (!common->has_descriptors && !tbox_is_keyword(record, "line") &&
        tbox_parse_count(record, 1, DFILE_LONGEST_FIXED_RECORD, &length) < 0)
        return tbox_fail("record=%s is not line, rdw, bdw, or a length of 1 to %d bytes",
                         record.data, DFILE_LONGEST_FIXED_RECORD);
    if (!common->has_descriptors && rdw != NULL)
        return tbox_fail("the option rdw= is for record=rdw or record=bdw");
    common->length = (size_t)length;
    return read_rdw_option(rdw, &common->framing);
}

static int settle_fixed(dfile_entry_t *entry)
{
    dfile_schema_t *schema = entry->schema;
    dfile_section_t *const sections[] = {&schema->data, &schema->header, &schema->trailer};
    dfile_fixed_t common = {.encoding = schema->charset.name,
                            .charset = schema->charset.name != NULL ? &schema->charset : NULL,
                            .ibm_signs = entry->fixed.ibm_signs,
                            .tables_keep_room = entry->fixed.fixed_occurs,
                            .framing = {.skip_bytes = entry->fixed.skip_bytes,
                                        .footer_bytes = entry->fixed.footer_bytes},
                            .from_layout = true};
    if (read_record_options(entry, &common) < 0 || settle_line_end(entry, &common) < 0)
        return -1;
    const bool has_lines = common.length == 0 && !common.has_descriptors;
    if (!has_lines && (entry->format.dialect.crlf || entry->skip > 0))
        return tbox_fail("%s is for lines; if the records are lines, give the option record=line",
                         entry->skip > 0 ? "skip" : "crlf");
    if (!has_lines)
        common.line_end = "";

    /* A binary number may hold any byte, so even lines must be found by counting. */
    const bool is_binary = holds_binary(&schema->data) || holds_binary(&schema->header) ||
                           holds_binary(&schema->trailer);
    entry->raw |= common.has_descriptors || is_binary;
    entry->format.tolerant &= !entry->raw;
    if (has_lines && is_binary) {
        for (size_t i = 0; i < TBOX_COUNT(sections); i++)
            common.length = tbox_max(common.length, sections[i]->fixed.extent);
        common.length += strlen(common.line_end);
    }

    for (size_t i = 0; i < TBOX_COUNT(sections); i++)
        if (sections[i]->layout != NULL && complete_section(entry, sections[i], common) < 0)
            return -1;
    entry->format.fixed = &schema->data.fixed;
    return 0;
}

/* Fields are converted one by one, so the entry's streams must convert nothing. */
static int take_encoding(dfile_entry_t *entry)
{
    if (entry->format.syntax != DFILE_FIXED || entry->encoding == NULL)
        return 0;
    const char *name = tbox_arena_string(&entry->schema->arena, tbox_slice_of(entry->encoding));
    entry->encoding = NULL;
    return name != NULL ? dfile_charset_load(&entry->schema->charset, name) : -1;
}

/* The option's value is FIELD=VALUE, with a + before each further value. */
static int apply_select(dfile_schema_t *schema, const char *option)
{
    const tbox_slice_t name = {option, strcspn(option, "=")};
    if (option[name.size] == '\0')
        return tbox_fail("expected select=FIELD=VALUE");
    const ssize_t found = dfile_layout_require(schema->data.layout, name);
    if (found < 0)
        return -1;
    dfile_field_t *field = &schema->data.fields[found];
    tbox_strings_t values = {0};
    int status = tbox_strings_split(&values, tbox_slice_of(option + name.size + 1), '+');
    if (status == 0)
        status = dfile_schema_list_values(schema, field, (const char *const *)values.items,
                                          values.count);
    field->selects = true;
    tbox_strings_free(&values);
    return status;
}

/* A header and a trailer are records like any other, so the file must be records alone. A format
 * with types of its own has its own spelling of dates. */
static int fit_format(dfile_entry_t *entry)
{
    const dfile_codec_t *codec = dfile_codec_of(&entry->format);
    dfile_section_t *data = &entry->schema->data;
    if (entry->format.syntax == DFILE_FIXED)
        return settle_fixed(entry);
    if (dfile_schema_has_controls(entry->schema) &&
        (codec->open != NULL || entry->format.dialect.is_sheet))
        return tbox_fail("%s: the format %s has no place for a header or a trailer",
                         entry->layout_path, codec->name);
    for (size_t field = 0;
         field < data->layout->count && (codec->is_columnar || entry->format.dialect.is_sheet);
         field++)
        data->fields[field].format = NULL;
    return 0;
}

static int read_schema(dfile_entry_t *entry, tbox_slice_t text)
{
    dfile_schema_t *schema = entry->schema = dfile_schema_new(entry);
    if (schema == NULL || take_encoding(entry) < 0 ||
        (schema->data.layout = dfile_layout_new(entry->name, entry->point)) == NULL)
        return -1;
    tbox_strings_t redefinitions = {0};
    const dfile_copybook_options_t options = {.redefinitions = &redefinitions,
                                              .is_ebcdic = schema->charset.is_ebcdic,
                                              .lowest_first = !schema->charset.is_ebcdic &&
                                                              !entry->fixed.big_endian,
                                              .small_binary = entry->fixed.small_binary,
                                              .trunc_bin = entry->fixed.trunc_bin,
                                              .ieee_floats = entry->fixed.ieee_floats,
                                              .point = tbox_decimal_mark(entry->point),
                                              .arena = &schema->arena};
    int status = entry->fixed.redefine != NULL
                     ? tbox_strings_split(&redefinitions, tbox_slice_of(entry->fixed.redefine), ' ')
                     : 0;
    schema->is_copybook = is_copybook(entry);
    if (status == 0 && schema->is_copybook)
        status = dfile_copybook_read(&schema->data, text, entry->layout_path, &options);
    else if (status == 0)
        status = dfile_typed_layout_read(schema, text.data, entry->layout_path, &options);
    tbox_strings_free(&redefinitions);
    if (status < 0 ||
        (entry->fixed.select != NULL && apply_select(schema, entry->fixed.select) < 0) ||
        fit_format(entry) < 0)
        return -1;
    return dfile_layout_add_all(entry->layout, schema->data.layout);
}

static int check_options(const dfile_entry_t *entry, bool is_typed)
{
    const bool is_fixed = entry->format.syntax == DFILE_FIXED;
    if (is_fixed && !is_typed)
        return tbox_fail("%s: the format is fixed, so the layout must give widths, as in "
                         "( layout ( field NAME ( width BYTES ) ) )",
                         entry->layout_path);
    if (is_fixed && entry->header)
        return tbox_fail("a fixed-length file has no header of names; to pass over a line, give "
                         "the option skip=1");
    if (entry->fixed.redefine != NULL && !is_copybook(entry))
        return tbox_fail(
            "the option redefine is for a copybook, whose name ends in .cpy, .cob or .cbl");
    if (entry->fixed.select != NULL && !is_typed)
        return tbox_fail("the option select needs a typed layout or a copybook");
    return 0;
}

int dfile_entry_load_layout(dfile_entry_t *entry)
{
    tbox_buffer_t loaded = {0};
    int status = -1;
    if ((entry->layout = dfile_layout_new(entry->name, entry->point)) != NULL &&
        tbox_text_load(entry->layout_path, &loaded) == 0) {
        const tbox_slice_t text = tbox_buffer_slice(&loaded);
        const bool is_typed = is_copybook(entry) || dfile_is_typed_layout(text);
        if (check_options(entry, is_typed) == 0)
            status = is_typed ? read_schema(entry, text)
                              : dfile_layout_read(entry->layout, text, entry->layout_path);
    }
    tbox_buffer_free(&loaded);
    return status;
}
