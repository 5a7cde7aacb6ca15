/* The vector parser and the backward cut against the tokenizer, on random bytes in any dialect. */
#include "../../libdfile/format/delimited.h"
#include "../../libdfile/format/dialect.h"
#include "support.h"

static dfile_marker_t marker_of(const char *text)
{
    dfile_marker_t marker = {.size = (uint8_t)strlen(text)};
    memcpy(marker.text, text, marker.size);
    return marker;
}

#define PICK(...) ((const char *[]){__VA_ARGS__}[draw(TBOX_COUNT(((const char *[]){__VA_ARGS__})))])

static dfile_format_t draw_format(void)
{
    const dfile_syntax_t syntax = draw(2) ? DFILE_CSV : (dfile_syntax_t)(DFILE_PLAIN + draw(4));
    const char *separator = PICK("|", "|", "|", "\t", " ", "||", "|~", "|~|");
    dfile_format_t format = {syntax, separator[0], '\n', .tolerant = draw(8) > 0};
    if (syntax != DFILE_PLAIN)
        format.escape = syntax == DFILE_CSV ? '"' : '\\';
    dfile_dialect_t *dialect = &format.dialect;
    if (separator[1] != '\0')
        dialect->separator = marker_of(separator);
    if (draw(4) == 0)
        dialect->comment = marker_of(PICK("#", "#", "#N", "\""));
    while (dialect->null_count < 3 && draw(4) == 0)
        dialect->nulls[dialect->null_count++] = marker_of(PICK("N", "NA", "NN", "\\N", "\\", "~"));
    dialect->trim = draw(3) == 0;
    dialect->ragged = draw(3) == 0;
    dialect->skip_empty = draw(6) == 0;
    dialect->keep_empty = !dialect->skip_empty && draw(6) == 0;
    dialect->saved = format.tolerant && draw(2) == 0;
    dialect->closed = syntax != DFILE_UNLOAD && draw(8) == 0;
    return format;
}

static void add(tbox_buffer_t *text, const char *bytes)
{
    require(tbox_buffer_add(text, tbox_slice_of(bytes)) == 0);
}

static void add_spaces(tbox_buffer_t *text, size_t calm)
{
    for (size_t count = draw(calm) > 0 ? 0 : draw(draw(20) > 0 ? 4 : 140); count > 0; count--)
        add(text, draw(8) > 0 ? " " : "\t");
}

/* Records that are nearly right. The calmer they are, the fewer odd bytes they have. */
static void draw_text(const dfile_format_t *format, size_t field_count, tbox_buffer_t *text)
{
    const size_t calm = (size_t)1 << draw(9);
    for (size_t records = 1 + draw(12); records > 0; records--) {
        const size_t count = draw(calm) > 0 ? field_count : 1 + draw(field_count + 2);
        for (size_t field = 0; field < count; field++) {
            const char *quote = draw(4) == 0 ? "\"" : "";
            if (field > 0)
                require(tbox_buffer_add(text, dfile_separator_of(format)) == 0);
            add_spaces(text, calm);
            add(text, quote);
            for (size_t parts = draw(3); parts > 0; parts--)
                add(text, draw(calm) > 0 ? PICK("a", "N", "NA", "some text")
                                         : PICK("|", "~", "\"", "\"\"", "\\", "\\ ", "\\N", " ",
                                                "\r", "\n", "#", "\n#"));
            add(text, quote);
            add_spaces(text, calm);
        }
        add(text, draw(calm) > 0 ? "\n" : "\r\n");
    }
}

static void require_same_spans(const dfile_spans_t *found, const dfile_spans_t *expected)
{
    assert_int_equal(found->count, expected->count);
    for (size_t i = 0; i < found->count; i++) {
        const dfile_span_t a = found->items[i], b = expected->items[i];
        require(a.raw.data == b.raw.data && a.raw.size == b.raw.size);
        require(a.number == b.number && a.line == b.line && a.flaw == b.flaw);
        require(a.flaw == DFILE_SOUND || a.field_count == b.field_count);
    }
}

static void check_parse(dfile_index_t *vector, dfile_index_t *slow)
{
    require(dfile_delimited_parser.parse(vector) == 0 && dfile_dialect_parse(slow) == 0);
    assert_int_equal(vector->record_count, slow->record_count);
    assert_int_equal(vector->line_count, slow->line_count);
    for (size_t i = 0; i < slow->record_count * slow->field_count; i++) {
        const tbox_slice_t a =
            dfile_record_value((dfile_record_t){vector->text, vector->starts}, i);
        const tbox_slice_t b = dfile_record_value((dfile_record_t){slow->text, slow->starts}, i);
        require(tbox_slice_equal(a, b));
        require(a.size > 0 || (*a.data == (char)DFILE_STRING) == (*b.data == (char)DFILE_STRING));
    }
    require_same_spans(&vector->flawed, &slow->flawed);
    require(vector->described || dfile_delimited_parser.describe(vector) == 0);
    require_same_spans(&vector->sound, &slow->sound);
}

static void check_cut(const dfile_format_t *format, tbox_slice_t text)
{
    dfile_tokenizer_t tokenizer;
    dfile_tokenizer_start(&tokenizer, format, text, false);
    size_t whole = 0;
    for (dfile_tokens_t tokens; dfile_next_record(&tokenizer, NULL, &tokens);)
        if (tokens.span.flaw != DFILE_UNCLOSED)
            whole = (size_t)(tokenizer.at - text.data);
    assert_int_equal(dfile_delimited_cut(format, text), whole);
}

static void vector_code_agrees_with_the_tokenizer(void **state)
{
    (void)state;
    dfile_index_t indexes[2] = {{0}, {0}};
    tbox_buffer_t text = {0};
    for (int trial = 0; trial < 30000; trial++) {
        const dfile_format_t format = draw_format();
        const size_t field_count = 1 + draw(draw(8) > 0 ? 4 : 24);
        text.size = 0;
        draw_text(&format, field_count, &text);
        for (size_t i = 0; i < TBOX_COUNT(indexes); i++) {
            indexes[i].format = &format;
            indexes[i].field_count = field_count;
            indexes[i].base = text.data;
            indexes[i].end = text.size;
        }
        check_parse(&indexes[0], &indexes[1]);
        check_cut(&format, (tbox_slice_t){text.data, 1 + draw(text.size)});
    }
    dfile_index_free(&indexes[0]);
    dfile_index_free(&indexes[1]);
    tbox_buffer_free(&text);
}

static int become_strict(void **state)
{
    (void)state;
    tbox_set_strict();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_code_agrees_with_the_tokenizer),
        {"and in a strict run", vector_code_agrees_with_the_tokenizer, become_strict, NULL, NULL},
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
