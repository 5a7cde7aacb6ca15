/* Checks keys that nearly matched in a rewritten join, by running the flow again as written, with
 * no outputs.
 *
 * A join fails for keys that nearly match, or that are empty on both sides. One that the planner
 * has disturbed meets other records than it would have as written, so it cannot tell whether the
 * flow is at fault. It only asks for a recheck, and matches by the bytes. If the flow as written
 * fails, that is the run's failure; if not, the results stand. See plan/sound_keys.c for why this
 * is rare. */
#include "../execution/state.h"
#include "parser.h"

typedef struct {
    const flow_parser_t *first;
    flow_run_t *run;
} recheck_t;

static flow_stream_t *read_again(const recheck_t *self, size_t opened)
{
    return flow_read(self->run,
                     flow_open_input(self->run, &self->first->run->opened[opened]->dfile));
}

static flow_stream_t *read_inputs(void *context)
{
    const recheck_t *self = context;
    const size_t count = self->first->input_count;
    flow_stream_t **streams = flow_allocate(self->run, count, sizeof *streams);
    for (size_t i = 0; i < count; i++)
        if (streams == NULL ||
            (streams[i] = read_again(self, self->first->first_input + i)) == NULL)
            return NULL;
    return flow_stack_files(streams, count);
}

static flow_stream_t *read_named(void *context, const char *name)
{
    const recheck_t *self = context;
    flow_opened_t *const *opened = self->first->run->opened;
    size_t i = 0;
    while (opened[i]->writer != NULL || strcmp(opened[i]->dfile.name, name) != 0)
        i++;
    return read_again(self, i);
}

/* A write would have had all the stream's records, whatever limit came after it. */
static flow_stream_t *skip_write(void *context, flow_stream_t *stream, const flow_dfile_t *dfile,
                                 const flow_partitioning_t *how)
{
    (void)context, (void)dfile, (void)how;
    stream->step->sees_all = true;
    return stream;
}

static int write_last(void *context, flow_stream_t *stream, bool written)
{
    (void)context, (void)stream, (void)written;
    return 0;
}

static int run_as_written(recheck_t *self, size_t phases)
{
    const flow_parser_t *first = self->first;
    flow_parser_t parser = {
        self->run,
        {read_inputs, write_last, first->ends.read_named != NULL ? read_named : NULL,
         .context = self, .input_filter = first->ends.input_filter},
        .chains = flow_allocate(self->run, first->chain_count, sizeof *parser.chains),
        .chain_count = first->chain_count};
    if (parser.chains == NULL)
        return -1;
    for (size_t i = 0; i < parser.chain_count; i++) {
        parser.chains[i] = first->chains[i];
        parser.chains[i].end = NULL;
    }
    self->run->as_written = true;
    self->run->instead_of_write.call = skip_write;
    while (phases-- > 0)
        if (flow_bind_phase(&parser) < 0 || flow_execute(self->run) < 0)
            return -1;
    return 0;
}

int flow_recheck(const flow_parser_t *parser, size_t phases)
{
    flow_settings_t settings = parser->run->settings;
    settings.rejects = flow_takes_rejects(parser->run) ? "/dev/null" : NULL;
    settings.rejects_table = NULL;
    settings.progress = NULL;
    settings.begun = NULL;
    recheck_t self = {parser, flow_run_new(&settings)};
    const int status = self.run != NULL ? run_as_written(&self, phases) : -1;
    flow_run_free(self.run);
    return status;
}
