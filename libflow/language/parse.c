/* A flow's text is read from top to bottom, and each step is bound as it is met, so that every
 * mistake is found before any data is read.
 *
 * One thing can hold that up: a step whose fields depend on the data. Then the plan so far is run,
 * with that step and the streams that are named further on kept waiting, and reading goes on from
 * there. */
#include "../execution/state.h"
#include "flow/steps.h"
#include "parser.h"

static int set_title(flow_run_t *run, const sexpr_t *clause, const char *name)
{
    run->title =
        flow_format(run, "%s:%u:%u: %s", clause->source, clause->line, clause->column, name);
    run->line = clause->line;
    return run->title != NULL ? 0 : -1;
}

static int read_input(flow_parser_t *parser)
{
    parser->first_input = parser->run->opened_count;
    if (flow_foresee_fields(parser, NULL) < 0)
        return -1;
    parser->input = parser->ends.read(parser->ends.context);
    parser->run->named_fields = NULL;
    parser->input_count = parser->run->opened_count - parser->first_input;
    return parser->input != NULL ? 0 : -1;
}

static int bind_step(flow_parser_t *parser, chain_t *chain, const sexpr_t *clause)
{
    flow_run_t *run = parser->run;
    const flow_syntax_t *syntax = flow_find_syntax(clause);
    if (syntax == NULL)
        return -1;
    if (syntax->starts_stream && chain->end != NULL)
        return sexpr_fail(clause, "( %s ) can only start a stream", syntax->rule.keyword);
    if (run->step_count > FLOW_MOST_STEPS)
        return sexpr_fail(clause, "there are more steps than the limit of %d", FLOW_MOST_STEPS);
    if (!syntax->starts_stream && chain->end == NULL) {
        if (parser->input == NULL && read_input(parser) < 0)
            return -1;
        chain->end = parser->input;
    }
    if (set_title(run, clause, syntax->rule.keyword) < 0)
        return -1;
    chain->end =
        flow_placed(clause, parser->bind != NULL ? parser->bind(parser, syntax, clause, chain->end)
                                                 : syntax->parse(parser, clause, chain->end));
    run->title = NULL;
    run->line = 0;
    return chain->end != NULL ? 0 : -1;
}

bool flow_ends_in_write(const flow_parser_t *parser)
{
    const chain_t *last = &parser->chains[parser->chain_count - 1];
    const sexpr_t *step = &last->steps[last->count - 1];
    return !parser->shows_last && tbox_sexpr_is_form(step, "write");
}

/* Returns 1 if it must wait for data, 0 at the end, or -1. */
static int bind_onward(flow_parser_t *parser)
{
    for (; parser->chain < parser->chain_count; parser->chain++, parser->step = 0) {
        chain_t *chain = &parser->chains[parser->chain];
        while (parser->step < chain->count) {
            if (bind_step(parser, chain, &chain->steps[parser->step++]) < 0)
                return -1;
            if (chain->end->layout == NULL)
                return 1;
        }
        if (chain->end->name == NULL)
            chain->end->name = chain->name;
        if (parser->stream_bound != NULL && parser->stream_bound(parser->ends.context, chain) < 0)
            return -1;
    }
    if (parser->shows_last)
        parser->run->instead_of_write = (flow_write_hook_t){0};
    const chain_t *last = &parser->chains[parser->chain_count - 1];
    return parser->ends.write(parser->ends.context, last->end, flow_ends_in_write(parser)) < 0 ? -1
                                                                                               : 0;
}

static bool mentions(const sexpr_t *node, const char *name)
{
    for (size_t i = 0; i < node->count; i++)
        if (mentions(&node->items[i], name))
            return true;
    return node->text != NULL && same_name(node->text, name);
}

static int postpone(flow_stream_t **stream)
{
    if (*stream == NULL || (*stream)->step->postponed)
        return 0;
    if ((*stream = flow_wait(*stream)) == NULL)
        return -1;
    (*stream)->step->postponed = true;
    return 0;
}

/* The output may be read too if a step that is still to be bound, and is no write, mentions it. */
static int foresee_output(void *context, const char *name)
{
    const flow_parser_t *parser = context;
    bool is_read = false;
    for (size_t later = parser->chain; later < parser->chain_count; later++) {
        const chain_t *chain = &parser->chains[later];
        for (size_t step = later == parser->chain ? parser->step : 0; step < chain->count; step++)
            is_read |=
                !sexpr_is(chain->steps[step].items, "write") && mentions(&chain->steps[step], name);
    }
    return flow_foresee_output(parser->run, name, is_read);
}

static int foresee_outputs(flow_parser_t *parser)
{
    for (size_t later = parser->chain; later < parser->chain_count; later++) {
        const chain_t *chain = &parser->chains[later];
        for (size_t step = later == parser->chain ? parser->step : 0; step < chain->count; step++)
            if (flow_visit_written(&chain->steps[step], foresee_output, parser) < 0)
                return -1;
    }
    return parser->ends.output != NULL ? foresee_output(parser, parser->ends.output) : 0;
}

/* Checks what can be checked of the steps that are not bound yet, and keeps what they may need. */
static int look_ahead(flow_parser_t *parser)
{
    for (size_t later = parser->chain; later < parser->chain_count; later++) {
        const chain_t *chain = &parser->chains[later];
        for (size_t step = later == parser->chain ? parser->step : 0; step < chain->count; step++) {
            const flow_syntax_t *syntax = flow_find_syntax(&chain->steps[step]);
            if (syntax == NULL)
                return -1;
            if (step == 0 && !syntax->starts_stream && postpone(&parser->input) < 0)
                return -1;
            for (chain_t *kept = parser->chains; kept < parser->chains + parser->chain; kept++)
                if (mentions(&chain->steps[step], kept->name) && postpone(&kept->end) < 0)
                    return -1;
        }
    }
    parser->chains[parser->chain].end->step->postponed = true;
    const flow_run_t *run = parser->run;
    return run->is_rehearsal || run->instead_of_write.call != NULL ? 0 : foresee_outputs(parser);
}

int flow_bind_phase(flow_parser_t *parser)
{
    const int status = bind_onward(parser);
    parser->run->is_partly_bound = status > 0;
    return status > 0 ? look_ahead(parser) : status;
}

static int preview(const flow_parser_t *parser)
{
    sexpr_t *streams = flow_allocate(parser->run, parser->chain_count, sizeof *streams);
    if (streams == NULL)
        return -1;
    for (size_t i = 0; i < parser->chain_count; i++)
        streams[i] = (sexpr_t){.items = parser->chains[i].steps, .count = parser->chains[i].count};
    parser->ends.preview(&(sexpr_t){.items = streams, .count = parser->chain_count},
                         flow_ends_in_write(parser));
    return 0;
}

int flow_bind(flow_parser_t *parser)
{
    if (flow_keep_wanted(parser) < 0 || (parser->ends.preview != NULL && preview(parser) < 0))
        return -1;
    parser->run->is_inspected = parser->bind != NULL || parser->stream_bound != NULL;
    return flow_bind_phase(parser) < 0 ? -1 : 0;
}

int flow_parse_execute(flow_parser_t *parser)
{
    flow_run_t *run = parser->run;
    for (size_t phases = 1;; phases++) {
        run->needs_recheck = false;
        if (flow_execute(run) < 0 || (run->needs_recheck && flow_recheck(parser, phases) < 0))
            return -1;
        if (!run->is_partly_bound)
            return 0;
        if (flow_bind_phase(parser) < 0)
            return -1;
    }
}
