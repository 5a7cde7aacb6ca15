/* From the clauses of a typed layout to a schema. */
#include "typed_layout.h"

#include "conversion.h"
#include "tbox/decimal.h"
#include "tbox/sexpr.h"
#include "tbox/text.h"

typedef struct {
    dfile_schema_t *schema;
    const dfile_copybook_options_t *options;
} reading_t;

static const sexpr_rule_t layout_rules[] = {
    {"field", "NAME CLAUSE...", 1, SEXPR_MANY, SEXPR_REQUIRED | SEXPR_REPEATS},
    {"filler", "BYTES", 1, 1, SEXPR_ATOMS | SEXPR_REPEATS},
    {"header", "FIELD...", 1, SEXPR_MANY, 0},
    {"trailer", "FIELD...", 1, SEXPR_MANY, 0},
    {0},
};

static const sexpr_rule_t control_rules[] = {
    {"field", "NAME CLAUSE...", 1, SEXPR_MANY, SEXPR_REQUIRED | SEXPR_REPEATS},
    {"filler", "BYTES", 1, 1, SEXPR_ATOMS | SEXPR_REPEATS},
    {0},
};

/* The types come first, in the order of type_kinds. */
static const sexpr_rule_t field_rules[] = {
    {"text", NULL, 0, 0, 0},
    {"integer", NULL, 0, 0, 0},
    {"decimal", "PLACES", 1, 1, SEXPR_ATOMS},
    {"date", "[FORMAT]", 0, 1, SEXPR_ATOMS},
    {"time", "[FORMAT]", 0, 1, SEXPR_ATOMS},
    {"picture", "PICTURE [WORD...]", 1, SEXPR_MANY, SEXPR_ATOMS},
    {"width", "BYTES", 1, 1, SEXPR_ATOMS},
    {"required", NULL, 0, 0, 0},
    {"values", "VALUE...", 1, SEXPR_MANY, SEXPR_ATOMS},
    {"select", "VALUE...", 1, SEXPR_MANY, SEXPR_ATOMS},
    {"value", "VALUE", 1, 1, SEXPR_ATOMS},
    {"count", NULL, 0, 0, 0},
    {"sum", "FIELD [DIGITS]", 1, 2, SEXPR_ATOMS},
    {0},
};

static const dfile_kind_t type_kinds[] = {DFILE_TEXT, DFILE_NUMBER, DFILE_NUMBER, DFILE_DATE,
                                          DFILE_TIME};

/* Blank lines and comments of either kind of layout file may come first. */
bool dfile_is_typed_layout(tbox_slice_t text)
{
    tbox_lines_t lines = {.rest = text};
    bool is_open = false;
    for (tbox_slice_t line; tbox_next_line(&lines, &line);) {
        line = tbox_slice_trim(line);
        if (!is_open && tbox_slice_starts(line, "(")) {
            is_open = true;
            line = tbox_slice_trim(tbox_slice_from(line, 1));
        }
        if (line.size == 0 || line.data[0] == ';')
            continue;
        size_t size = 0;
        while (size < line.size && strchr(" \t()", line.data[size]) == NULL)
            size++;
        return is_open && tbox_is_keyword((tbox_slice_t){line.data, size}, "layout");
    }
    return false;
}

static int read_count(const sexpr_t *clause, uint64_t least, uint64_t most, uint64_t *count)
{
    if (tbox_parse_count(tbox_slice_of(clause->items[1].text), least, most, count) < 0)
        return tbox_sexpr_fail_within(&clause->items[1]);
    return 0;
}

static int keep_argument(const reading_t *self, const sexpr_t *clause, const char **place)
{
    *place = tbox_arena_string(&self->schema->arena, tbox_slice_of(clause->items[1].text));
    return *place != NULL ? 0 : -1;
}

/* Fails if the field has more than one of these clauses, and sets *found to any that it has. */
static int find_one_of(const sexpr_t *field, const sexpr_rule_t rules[], size_t count,
                       const sexpr_t **found)
{
    int which = 0;
    *found = NULL;
    for (size_t i = 0; i < count; i++) {
        const sexpr_t *clause = tbox_sexpr_clause(field, rules[i].keyword);
        if (clause != NULL && *found != NULL)
            return tbox_sexpr_fail(clause, "a field cannot have both %s and %s",
                                   rules[which].keyword, rules[i].keyword);
        if (clause != NULL) {
            *found = clause;
            which = (int)i;
        }
    }
    return which;
}

static const sexpr_rule_t *rule_of(const char *keyword)
{
    const sexpr_rule_t *rule = field_rules;
    while (strcmp(rule->keyword, keyword) != 0)
        rule++;
    return rule;
}

static int read_time_format(const reading_t *self, const sexpr_t *clause, dfile_field_t *field)
{
    const char *text;
    tbox_time_format_t *format = tbox_arena_new(&self->schema->arena, 1, sizeof *format);
    if (format == NULL || keep_argument(self, clause, &text) < 0 ||
        tbox_time_format_init(format, text, true) < 0)
        return -1;
    if (format->has_clock && field->type.kind == DFILE_DATE)
        return tbox_fail("the format has a time of day, so give the type time");
    field->format = format;
    field->type.is_in_utc = (format->has_offset || format->is_epoch) && self->schema->zone == NULL;
    return 0;
}

static int read_type(const reading_t *self, const sexpr_t *list, dfile_field_t *field)
{
    const sexpr_t *clause;
    int which = find_one_of(list, field_rules, TBOX_COUNT(type_kinds), &clause);
    if (which < 0 || clause == NULL)
        return which;
    field->type.kind = type_kinds[which];
    if (field->type.kind == DFILE_NUMBER) {
        uint64_t places = 0;
        if (clause->count > 1 && read_count(clause, 0, TBOX_DECIMAL_DIGITS, &places) < 0)
            return -1;
        field->type =
            dfile_decimal_type(clause->count > 1 ? TBOX_DECIMAL_DIGITS : 0, (unsigned)places);
    } else if (clause->count > 1 && read_time_format(self, clause, field) < 0) {
        return tbox_sexpr_fail_within(&clause->items[1]);
    }
    return 0;
}

static int read_picture(const reading_t *self, const sexpr_t *clause, dfile_field_t *field,
                        dfile_column_t *column)
{
    tbox_buffer_t words = {0};
    int status = 0;
    for (size_t i = 1; i < clause->count && status == 0; i++)
        status = tbox_buffer_format(&words, " %s", clause->items[i].text);
    if (status == 0)
        status = dfile_copybook_read_picture(words.data, self->options, column);
    tbox_buffer_free(&words);
    if (status < 0)
        return tbox_sexpr_fail_within(clause);
    if (column->usage == DFILE_CHARACTERS)
        return 0;
    if (field->type.kind != DFILE_UNTYPED)
        return tbox_sexpr_fail(clause, "a numeric picture is the field's type, so give no other");
    field->type = dfile_number_type(column);
    return 0;
}

static int read_column(const reading_t *self, const sexpr_t *list, dfile_field_t *field,
                       dfile_column_t *column)
{
    const sexpr_t *clause;
    if (find_one_of(list, rule_of("picture"), 2, &clause) < 0)
        return -1;
    if (clause != NULL && tbox_sexpr_is(&clause->items[0], "picture"))
        return read_picture(self, clause, field, column);
    uint64_t width = 0;
    if (clause != NULL && read_count(clause, 1, DFILE_LONGEST_FIXED_RECORD, &width) < 0)
        return -1;
    column->width = (size_t)width;
    column->trim_right = true;
    return 0;
}

static int read_values(const reading_t *self, const sexpr_t *list, bool is_data,
                       dfile_field_t *field)
{
    const sexpr_t *clause;
    if (find_one_of(list, rule_of("values"), 2, &clause) < 0)
        return -1;
    if (clause == NULL)
        return 0;
    field->selects = tbox_sexpr_is(&clause->items[0], "select");
    if (field->selects && !is_data)
        return tbox_sexpr_fail(clause, "select is for data; here, give ( value VALUE )");
    const size_t count = clause->count - 1;
    const char **values = tbox_new(count, sizeof *values);
    if (values == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        values[i] = clause->items[i + 1].text;
    int status = dfile_schema_list_values(self->schema, field, values, count);
    free(values);
    return status < 0 ? tbox_sexpr_fail_within(clause) : 0;
}

static int read_sum(dfile_schema_t *schema, const sexpr_t *clause, dfile_field_t *field)
{
    const dfile_layout_t *data = schema->data.layout;
    const ssize_t summed = dfile_layout_require(data, tbox_slice_of(clause->items[1].text));
    if (summed < 0)
        return tbox_sexpr_fail_within(&clause->items[1]);
    const dfile_type_t type = data->types[summed];
    if (type.kind == DFILE_DATE || type.kind == DFILE_TIME)
        return tbox_sexpr_fail(clause, "the field %s is not a number", data->names[summed]);
    while (field->sum < schema->sum_count && schema->summed[field->sum] != (size_t)summed)
        field->sum++;
    if (field->sum == DFILE_MOST_SUMS)
        return tbox_sexpr_fail(clause, "there are more sums than the limit of %d", DFILE_MOST_SUMS);
    schema->summed[field->sum] = (size_t)summed;
    schema->sum_count = tbox_max(schema->sum_count, field->sum + 1);
    if (field->type.kind == DFILE_UNTYPED)
        field->type = type.kind == DFILE_NUMBER ? type : (dfile_type_t){DFILE_NUMBER, .point = '.'};
    uint64_t digits = 0;
    if (clause->count > 2 &&
        tbox_parse_count(tbox_slice_of(clause->items[2].text), tbox_max(field->type.places, 1),
                         TBOX_DECIMAL_DIGITS, &digits) < 0)
        return tbox_sexpr_fail_within(&clause->items[2]);
    field->kept_digits = (unsigned char)digits;
    return 0;
}

static int read_control(const reading_t *self, const sexpr_t *list, bool is_data,
                        dfile_field_t *field)
{
    const sexpr_t *clause;
    if (find_one_of(list, rule_of("value"), 3, &clause) < 0)
        return -1;
    if (clause == NULL)
        return 0;
    if (is_data)
        return tbox_sexpr_fail(clause, "%s is for a field of a header or a trailer%s",
                               clause->items[0].text,
                               tbox_sexpr_is(&clause->items[0], "value")
                                   ? "; here, give ( values VALUE... ) or ( select VALUE... )"
                                   : "");
    if (tbox_sexpr_is(&clause->items[0], "value"))
        return keep_argument(self, clause, &field->value);

    field->total = clause->count > 1 ? DFILE_SUM_TOTAL : DFILE_COUNT_TOTAL;
    if (field->total == DFILE_SUM_TOTAL && read_sum(self->schema, clause, field) < 0)
        return -1;
    if (field->type.kind == DFILE_UNTYPED)
        field->type = dfile_decimal_type(0, 0);
    if (field->type.kind != DFILE_NUMBER)
        return tbox_sexpr_fail(clause, "a total's type must be integer or decimal");
    return 0;
}

static int read_field(const reading_t *self, const sexpr_t *list, dfile_section_t *section)
{
    const bool is_data = section == &self->schema->data;
    const char *name = tbox_sexpr_atom(&list->items[1], "the field's name");
    dfile_field_t field = {.type = {DFILE_UNTYPED, .point = self->schema->point},
                           .required = tbox_sexpr_clause(list, "required") != NULL};
    dfile_column_t column = {0};
    if (name == NULL || tbox_sexpr_check_clauses(list, 2, field_rules) < 0 ||
        read_type(self, list, &field) < 0 || read_column(self, list, &field, &column) < 0 ||
        read_control(self, list, is_data, &field) < 0 ||
        read_values(self, list, is_data, &field) < 0)
        return -1;
    column.start = section->fixed.extent;
    column.aligns_right |= field.type.kind == DFILE_NUMBER;
    column.trim_left |= field.type.kind != DFILE_UNTYPED && field.type.kind != DFILE_TEXT;
    if (dfile_section_add(section, tbox_slice_of(name), field, column) < 0)
        return tbox_sexpr_fail_within(&list->items[1]);
    return 0;
}

static int read_filler(const sexpr_t *clause, dfile_section_t *section)
{
    uint64_t width;
    if (read_count(clause, 1, DFILE_LONGEST_FIXED_RECORD - section->fixed.extent, &width) < 0)
        return -1;
    section->fixed.extent += (size_t)width;
    return 0;
}

static int read_section(const reading_t *self, const sexpr_t *list, dfile_section_t *section)
{
    for (const sexpr_t *clause = list->items + 1; clause < list->items + list->count; clause++) {
        if ((tbox_sexpr_is(&clause->items[0], "field") && read_field(self, clause, section) < 0) ||
            (tbox_sexpr_is(&clause->items[0], "filler") && read_filler(clause, section) < 0))
            return -1;
    }
    return 0;
}

static int read_control_section(const reading_t *self, const sexpr_t *root,
                                dfile_section_t *section)
{
    const sexpr_t *list = tbox_sexpr_clause(root, section->role);
    if (list == NULL)
        return 0;
    if (tbox_sexpr_check_clauses(list, 1, control_rules) < 0 ||
        !(section->layout =
              dfile_layout_new(self->schema->data.layout->owner, self->schema->point)))
        return -1;
    return read_section(self, list, section);
}

int dfile_typed_layout_read(dfile_schema_t *schema, const char *text, const char *path,
                            const dfile_copybook_options_t *options)
{
    const reading_t self = {schema, options};
    sexpr_t *root = tbox_sexpr_parse(text, path);
    const bool failed = root == NULL || tbox_sexpr_check_clauses(root, 1, layout_rules) < 0 ||
                        read_section(&self, root, &schema->data) < 0 ||
                        read_control_section(&self, root, &schema->header) < 0 ||
                        read_control_section(&self, root, &schema->trailer) < 0;
    tbox_sexpr_free(root);
    return failed ? -1 : 0;
}
