/* What a name in a flow stands for: an earlier stream, one of the caller's, or a dfile. */
#include "../execution/state.h"
#include "flow/steps.h"
#include "parser.h"

const chain_t *flow_find_chain(const flow_parser_t *parser, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (parser->chains[i].name != NULL && same_name(parser->chains[i].name, name))
            return &parser->chains[i];
    return NULL;
}

flow_stream_t *flow_placed(const sexpr_t *node, flow_stream_t *stream)
{
    const tbox_slice_t reason = tbox_slice_of(tbox_error());
    const size_t size = strlen(node->source);
    if (stream == NULL && !(tbox_slice_starts(reason, node->source) && reason.data[size] == ':'))
        sexpr_prefix_error(node);
    return stream;
}

/* A dfile that is named twice is read once, unless the plan finds it better to read it again. Each
 * read has rejects of its own, so with those nothing is shared. */
static flow_stream_t *read_dfile(flow_parser_t *parser, const char *name, const char *filter)
{
    flow_run_t *run = parser->run;
    const bool may_share = !run->as_written && !flow_takes_rejects(run);
    for (const shared_read_t *read = parser->reads; read != NULL && may_share; read = read->next)
        if (strcmp(read->name, name) == 0 && read->filter == filter &&
            !read->stream->step->prepared)
            return read->stream;
    const flow_dfile_t dfile = flow_dfile(run, name, filter);
    shared_read_t *read = flow_allocate(run, 1, sizeof *read);
    flow_stream_t *stream = read != NULL ? flow_read(run, flow_open_input(run, &dfile)) : NULL;
    if (stream != NULL && strcmp(flow_input_behind(stream)->paths.items[0], "-") != 0) {
        *read = (shared_read_t){name, filter, stream, parser->reads};
        parser->reads = read;
    }
    return stream;
}

flow_stream_t *flow_parse_source(flow_parser_t *parser, const sexpr_t *word)
{
    const flow_ends_t *ends = &parser->ends;
    flow_stream_t *given = parser->next_source;
    parser->next_source = NULL;
    if (given != NULL)
        return given;
    const char *name = flow_parse_dfile_name(word, "the name of a dfile or a stream");
    if (name == NULL)
        return NULL;
    const chain_t *chain = flow_find_chain(parser, parser->chain, name);
    if (chain != NULL)
        return chain->end;

    if (ends->read_named != NULL)
        return flow_placed(word, ends->read_named(ends->context, name));
    const char *filter = parser->is_reading ? ends->input_filter : NULL;
    if (flow_foresee_fields(parser, name) < 0)
        return NULL;
    flow_stream_t *stream = read_dfile(parser, name, filter);
    parser->run->named_fields = NULL;
    if (stream == NULL && flow_find_chain(parser, parser->chain_count, name) != NULL)
        tbox_set_error("the stream %s is not defined until later; move it up",
                       tbox_show(tbox_slice_of(name)).text);
    return flow_placed(word, stream);
}

static flow_stream_t *find_stream(flow_parser_t *parser, const sexpr_t *word)
{
    const chain_t *chain = flow_find_chain(parser, parser->chain, word->text);
    if (chain != NULL)
        return chain->end;
    const char **names = flow_allocate(parser->run, parser->chain + 1, sizeof *names);
    if (names == NULL)
        return NULL;
    for (size_t i = 0; i < parser->chain; i++)
        names[i] = parser->chains[i].name;
    if (parser->chain > 0)
        tbox_fail_unknown("stream", tbox_slice_of(word->text), names, parser->chain);
    else
        tbox_set_error("no stream comes before this one; read a dfile with ( read DFILE )");
    return flow_placed(word, NULL);
}

static flow_stream_t *stack_named(flow_parser_t *parser, const sexpr_t *clause,
                                  flow_stream_t *(*find)(flow_parser_t *, const sexpr_t *))
{
    const size_t count = clause->count - 1;
    flow_stream_t **streams = flow_allocate(parser->run, count, sizeof *streams);
    for (size_t i = 0; i < count; i++)
        if (streams == NULL || (streams[i] = find(parser, &clause->items[i + 1])) == NULL)
            return NULL;
    if (parser->stack != NULL)
        return parser->stack(parser, streams, count);
    return find == find_stream ? flow_stack(streams, count) : flow_stack_files(streams, count);
}

flow_stream_t *flow_parse_read(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)input;
    parser->is_reading = true;
    flow_stream_t *stream = stack_named(parser, clause, flow_parse_source);
    parser->is_reading = false;
    return stream;
}

flow_stream_t *flow_parse_from(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)input;
    return stack_named(parser, clause, find_stream);
}

flow_stream_t *flow_parse_target(flow_parser_t *parser, const sexpr_t *word, flow_stream_t *stream)
{
    const flow_ends_t *ends = &parser->ends;
    const char *name = flow_parse_dfile_name(word, "a dfile's name");
    if (name == NULL)
        return NULL;
    if (ends->write_named != NULL)
        return flow_placed(word, ends->write_named(ends->context, stream, name));
    const flow_dfile_t dfile = flow_dfile(parser->run, name, NULL);
    return flow_placed(word, flow_write_dfile(stream, &dfile));
}
