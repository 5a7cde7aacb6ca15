/* A flow's text, planned and then run on a few records. Whatever it names is that one input, or an
 * output that is thrown away. */
#include "flow/parse.h"
#include "harness.h"

static const char records[] = "a,b,c,t\n1,x,2.50,2026-03-09\n1,,-7,2026-03-09 14:05:00\n"
                              "2,\"y,z\",,20260101\n,x,1e3,\n";

typedef struct {
    flow_run_t *run;
    const char *input;
} ends_t;

static flow_stream_t *read_named(void *context, const char *name)
{
    (void)name;
    const ends_t *ends = context;
    const flow_dfile_t dfile = flow_dfile(ends->run, ends->input, NULL);
    return flow_read(ends->run, flow_open_input(ends->run, &dfile));
}

static flow_stream_t *write_named(void *context, flow_stream_t *stream, const char *name)
{
    (void)name;
    const flow_dfile_t dfile = flow_dfile(((ends_t *)context)->run, "/dev/null:csv,header", NULL);
    return flow_write_dfile(stream, &dfile);
}

static flow_stream_t *read_default(void *context)
{
    return read_named(context, NULL);
}

static int write_default(void *context, flow_stream_t *stream, bool written)
{
    return written || write_named(context, stream, NULL) != NULL ? 0 : -1;
}

/* A write with clauses opens its own dfile, so then the run is dry. */
static bool may_write(const char *text)
{
    return strchr(text, '"') != NULL || strchr(text, '\\') != NULL ||
           strcasestr(text, "append") != NULL || strcasestr(text, "partition") != NULL;
}

/* A series may have a billion values. */
static bool may_be_long(const char *text)
{
    return strcasestr(text, "series") != NULL;
}

void fuzz_one(tbox_slice_t input)
{
    if (fuzz_has_costly_pattern(input) || strcasestr(input.data, "include") != NULL)
        return;
    const flow_settings_t settings = {.threads = 1,
                                      .memory = input.size % 2 ? 1 : 1 << 20,
                                      .is_dry = may_write(input.data) || may_be_long(input.data)};
    ends_t context = {flow_run_new(&settings), fuzz_file("in.csv", tbox_slice_of(records))};
    require(context.run != NULL);
    const flow_ends_t ends = {read_default, write_default, read_named, write_named,
                              .context = &context};
    flow_parser_t *parser = flow_load(context.run, input.data, "flow", &ends);
    tbox_buffer_t text = {0};
    if (parser == NULL || flow_bind(parser) < 0 || flow_explain(context.run, &text) < 0 ||
        (!settings.is_dry && flow_parse_execute(parser) < 0))
        fuzz_check_reason();
    tbox_buffer_free(&text);
    flow_run_free(context.run);
}
