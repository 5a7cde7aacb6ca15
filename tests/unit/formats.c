/* The readers against a byte-at-a-time model of each format, on random bytes and block sizes; and
 * the writers against the readers. */
#include <unistd.h>

#include "dfile/reader.h"
#include "dfile/writer.h"
#include "support.h"

static char directory[] = "/tmp/dfile-formats-XXXXXX", data_path[64], rejects_path[64];

/* Records are compared as text: SIZE:VALUE for each value, and a semicolon after the last. */
static void note_value(tbox_buffer_t *records, tbox_slice_t value)
{
    require(tbox_buffer_format(records, "%zu:", value.size) == 0);
    require(tbox_buffer_add(records, value) == 0);
}

static void add_byte(tbox_buffer_t *buffer, char byte)
{
    require(tbox_buffer_add(buffer, (tbox_slice_t){&byte, 1}) == 0);
}

typedef struct {
    dfile_format_t format;
    const char *at, *end;
    bool flawed, unclosed;
    tbox_buffer_t value;
} model_t;

/* The size of the line end at `at`, or 0. */
static size_t line_end(const model_t *model, const char *at)
{
    if (model->format.tolerant && at + 1 < model->end && at[0] == '\r' && at[1] == '\n')
        return 2;
    return at < model->end && *at == '\n';
}

static bool ends_value(const model_t *model, const char *at)
{
    return line_end(model, at) > 0 || (at < model->end && *at == '|');
}

/* The spaces at `at` that may pad a quoted value. */
static size_t padding(const model_t *model)
{
    return model->format.tolerant ? strspn(model->at, " ") : 0;
}

static void model_quoted(model_t *model)
{
    for (model->at += padding(model) + 1; model->at < model->end;
         add_byte(&model->value, *model->at++))
        if (*model->at == '"' && *++model->at != '"')
            break;
    model->at += padding(model);
    model->flawed |= !ends_value(model, model->at);
}

static void model_value(model_t *model)
{
    dfile_syntax_t syntax = model->format.syntax;
    model->value.size = 0;
    if (syntax == DFILE_CSV && model->at[padding(model)] == '"')
        model_quoted(model);
    if (syntax == DFILE_UNLOAD && strncmp(model->at, "\\ ", 2) == 0 &&
        ends_value(model, model->at + 2))
        model->at += 2;
    for (; model->at < model->end && !ends_value(model, model->at); model->at++) {
        if (*model->at == '\\' && (syntax == DFILE_UNLOAD ||
                                   (syntax == DFILE_ESCAPED && ends_value(model, model->at + 1))))
            model->at += line_end(model, model->at + 1) == 2 ? 2 : 1;
        add_byte(&model->value, *model->at);
    }
    model->unclosed = model->at == model->end;
}

/* Reads text that ends in a newline. Returns the number of bad records. */
static size_t model_read(model_t *model, size_t field_count, tbox_buffer_t *records)
{
    size_t bad = 0;
    while (model->at < model->end) {
        const char *after_spaces = model->at + strspn(model->at, " ");
        if (model->format.tolerant && field_count > 1 && line_end(model, after_spaces) > 0) {
            model->at = after_spaces + line_end(model, after_spaces);
            continue;
        }
        size_t start = records->size, count = 0;
        model->flawed = false;
        for (bool more = true; more; count++) {
            model_value(model);
            note_value(records, tbox_buffer_slice(&model->value));
            more = !model->unclosed && line_end(model, model->at) == 0;
            model->at += more;
            if (model->format.syntax == DFILE_UNLOAD && line_end(model, model->at) > 0)
                more = false;
        }
        model->at += line_end(model, model->at);
        add_byte(records, ';');
        if (model->flawed || count != field_count) {
            records->size = start;
            bad++;
        }
    }
    tbox_buffer_free(&model->value);
    return bad;
}

static dfile_entry_t new_entry(dfile_syntax_t syntax, size_t field_count)
{
    bool tolerant = syntax != DFILE_PACKED && draw(4) > 0;
    dfile_entry_t entry = {
        .name = "t",
        .format = {syntax, '|', '\n', (char)(syntax == DFILE_CSV ? '"' : '\\'),
                   .tolerant = tolerant},
        .layout = dfile_layout_new("t", '.'),
        .path = data_path,
        .raw = true, /* no random bytes are to be taken for a byte-order mark */
        .literal = true,
    };
    /* A comment that never occurs changes nothing, but has the dialects' code do the work. */
    if (syntax != DFILE_PACKED && draw(3) == 0)
        entry.format.dialect = (dfile_dialect_t){.comment = {"never occurs", 12}};
    require(entry.layout != NULL);
    for (size_t field = 0; field < field_count; field++)
        require(dfile_layout_add(entry.layout, (tbox_slice_t){&"abcdefgh"[field], 1}) == 0);
    return entry;
}

static void note_batch(tbox_buffer_t *records, const dfile_batch_t *batch)
{
    for (size_t position = 0; position < batch->count; position++) {
        for (size_t field = 0; field < batch->field_count; field++)
            note_value(records, dfile_batch_value(batch, position, field));
        add_byte(records, ';');
    }
}

static void expect_to_read(dfile_entry_t *entry, const tbox_buffer_t *expected, size_t bad)
{
    static const char *const block_sizes[] = {"1",  "2",  "3",   "7",    "63",
                                              "64", "65", "500", "9000", ""};
    require(setenv("DFILE_BLOCK_SIZE", block_sizes[draw(TBOX_COUNT(block_sizes))], 1) == 0);
    dfile_reader_options_t options = {.threads = draw(16) == 0 ? 3 : 1};
    if (bad > 0)
        require((options.rejects = dfile_rejects_open(
                     &(dfile_rejects_options_t){rejects_path, .most = bad})) != NULL);
    char *const paths[] = {data_path};
    dfile_reader_t *reader = dfile_reader_open(entry, paths, 1, &options);
    require(reader != NULL);

    tbox_buffer_t records = {0};
    int status;
    for (dfile_batch_t *batch; (status = dfile_reader_next(reader, &batch)) > 0;)
        note_batch(&records, batch);
    require(status == 0);
    require(tbox_slice_equal(tbox_buffer_slice(&records), tbox_buffer_slice(expected)));
    assert_int_equal(dfile_reader_counts(reader).rejected, bad);
    dfile_reader_close(reader);
    dfile_rejects_close(options.rejects);
    tbox_buffer_free(&records);
}

static char draw_byte(size_t calm)
{
    static const char awkward[] = "||\n\n\r\"\"\\\\ ";
    return (char)(draw(calm) > 0 ? (char)('a' + draw(26)) : awkward[draw(sizeof awkward)]);
}

static void any_bytes_read_as_the_model_reads_them(void **state)
{
    (void)state;
    for (int trial = 0; trial < 6000; trial++) {
        dfile_entry_t entry = new_entry(DFILE_PLAIN + trial % 4, 1 + draw(3));
        tbox_buffer_t text = {0}, expected = {0};
        for (size_t calm = 1 + draw(8), size = draw(400); size > 0; size--)
            add_byte(&text, draw_byte(calm));
        add_byte(&text, 'z');
        add_byte(&text, '\n');

        model_t model = {entry.format, text.data, .end = text.data + text.size};
        size_t bad = model_read(&model, entry.layout->count, &expected);
        if (!model.unclosed) {
            FILE *file = fopen(data_path, "w");
            require(file != NULL && fwrite(text.data, text.size - draw(2), 1, file) == 1);
            require(fclose(file) == 0);
            expect_to_read(&entry, &expected, bad);
            require(unlink(data_path) == 0);
        }
        tbox_buffer_free(&text);
        tbox_buffer_free(&expected);
        dfile_layout_free(entry.layout);
    }
}

/* Any bytes, but for those that the format would turn into a space. */
static void add_value(dfile_builder_t *builder, dfile_syntax_t syntax, size_t calm, size_t longest)
{
    char value[255];
    size_t size = draw(longest + 1);
    for (size_t i = 0; i < size; i++) {
        value[i] = (char)(draw(50) == 0 && calm < 100 ? (char)draw(256) : draw_byte(calm));
        if (syntax == DFILE_PLAIN ? value[i] == '|' || value[i] == '\n'
                                  : syntax == DFILE_ESCAPED && value[i] == '\\' && i + 1 == size)
            value[i] = '_';
    }
    require(dfile_builder_add(builder, (tbox_slice_t){value, size}) == 0);
}

static void what_is_written_reads_back(void **state)
{
    (void)state;
    static const size_t longest[] = {0, 1, 4, 12, 70, 255};
    for (int trial = 0; trial < 500; trial++) {
        dfile_entry_t entry = new_entry(DFILE_PACKED + trial % 5, 1 + draw(8));
        dfile_builder_t builder = {0};
        size_t calm = draw(2) ? 3 : 100000, most = longest[draw(TBOX_COUNT(longest))];
        require(dfile_builder_start(&builder, entry.layout->count, NULL) == 0);
        for (size_t records = draw(trial % 5 == 0 ? 3000 : 200) / (1 + most / 16); records--;) {
            for (size_t field = 0; field < entry.layout->count; field++)
                add_value(&builder, entry.format.syntax, calm, most);
            require(dfile_builder_end_record(&builder, 0) == 0);
        }

        dfile_writer_t *writer = dfile_writer_open(&entry, &(dfile_writer_options_t){.threads = 1});
        require(writer != NULL);
        const dfile_encoder_t *encoder = dfile_writer_encoder(writer, entry.layout);
        require(encoder != NULL && dfile_write_batch(encoder, dfile_builder_batch(&builder)) == 0);
        require(dfile_publish(NULL, &writer, 1, NULL, 0) == 0);
        dfile_writer_close(writer);

        tbox_buffer_t expected = {0};
        note_batch(&expected, dfile_builder_batch(&builder));
        expect_to_read(&entry, &expected, 0);
        require(unlink(data_path) == 0);
        tbox_buffer_free(&expected);
        dfile_builder_free(&builder);
        dfile_layout_free(entry.layout);
    }
}

int main(void)
{
    if (mkdtemp(directory) == NULL || setenv("DFILE_SYNC", "0", 1) != 0)
        return 1;
    snprintf(data_path, sizeof data_path, "%s/data", directory);
    snprintf(rejects_path, sizeof rejects_path, "%s/rejects", directory);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_read_as_the_model_reads_them),
        cmocka_unit_test(what_is_written_reads_back),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(directory);
    return failures;
}
