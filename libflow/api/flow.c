/* The installed API: a flow's life. */
#include "../execution/state.h"
#include "handle.h"
#include "tbox/machine.h"

flow_t *flow_new(void)
{
    flow_t *flow = tbox_new(1, sizeof *flow);
    if (flow == NULL)
        tbox_report();
    else
        flow->settings.max_rejects = UINT64_MAX;
    return flow;
}

void flow_free(flow_t *flow)
{
    if (flow == NULL)
        return;
    flow_run_free(flow->run);
    flow_ports_remove(flow);
    free(flow->extensions);
    tbox_arena_free(&flow->arena);
    free(flow);
}

int flow_set_threads(flow_t *flow, unsigned threads)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    flow->settings.threads = (unsigned)tbox_min(threads, TBOX_MOST_THREADS);
    return 0;
}

int flow_set_memory(flow_t *flow, size_t bytes)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    flow->settings.memory = bytes;
    return 0;
}

int flow_set_tag(flow_t *flow, const char *tag, const char *value)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    if (flow_handle_string(flow, tag) == NULL || (value = flow_handle_string(flow, value)) == NULL)
        return flow_handle_check(flow, -1);
    return flow_handle_check(flow, dfile_tags_set(&flow->settings.tags, tag, value));
}

int flow_set_rejects(flow_t *flow, const char *dfile_name)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    flow->settings.rejects_table = flow_handle_string(flow, dfile_name);
    return flow_handle_check(flow, flow->settings.rejects_table != NULL ? 0 : -1);
}

static int compile(flow_t *flow, const char *text)
{
    flow_settings_t *settings = &flow->settings;
    const int threads = settings->threads > 0 ? (int)settings->threads : tbox_default_threads();
    if (text == NULL)
        return tbox_fail("flow_compile: the text is a null pointer");
    if (threads < 0 || (settings->memory == 0 && tbox_default_memory(&settings->memory) < 0))
        return -1;
    settings->threads = (unsigned)threads;

    flow_ends_t ends = {.extensions = flow->extensions, .extension_count = flow->extension_count};
    flow_ports_connect(flow, &ends);
    if ((flow->run = flow_run_new(settings)) == NULL ||
        (flow->parser = flow_load(flow->run, text, "flow", &ends)) == NULL)
        return -1;
    return flow_bind(flow->parser);
}

int flow_compile(flow_t *flow, const char *text)
{
    if (flow_handle_require(flow, FLOW_NEW, __func__) < 0)
        return -1;
    flow->phase = FLOW_COMPILED;
    return flow_handle_check(flow, compile(flow, text));
}

int flow_run(flow_t *flow)
{
    if (flow_handle_require(flow, FLOW_COMPILED, __func__) < 0)
        return -1;
    flow->phase = FLOW_FINISHED;
    if (flow_ports_check_fed(flow) == 0 && flow_parse_execute(flow->parser) == 0 &&
        flow_ports_check_used(flow) == 0 && flow_publish(flow->run) == 0)
        return 0;
    return flow_handle_check(flow, -1);
}

int flow_counts(flow_t *flow, size_t index, flow_counts_t *counts)
{
    if (flow_handle_require(flow, FLOW_FINISHED, __func__) < 0)
        return -1;
    const flow_run_t *run = flow->run;
    flow_dfile_counts_t dfile;
    if (flow_dfile_counts(run, index, &dfile)) {
        const uint64_t lost = dfile.filtered + dfile.rejected;
        *counts = (flow_counts_t){.name = dfile.name,
                                  .in = dfile.records + (dfile.is_output ? lost : 0),
                                  .out = dfile.records - (dfile.is_output ? 0 : lost),
                                  .rejected = dfile.rejected};
        return 1;
    }
    if (index - run->opened_count >= run->step_count)
        return 0;
    const flow_step_t *step = run->steps[index - run->opened_count];
    const flow_step_counts_t own = flow_step_counts(step);
    *counts = (flow_counts_t){step->kind->name, step->label != NULL ? step->label : "",
                              own.in,           own.out,
                              own.unmatched,    own.rejected,
                              own.spilled};
    return 1;
}
