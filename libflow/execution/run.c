/* A run's life, and what it owns. */
#include "state.h"

flow_run_t *flow_run_new(const flow_settings_t *settings)
{
    flow_run_t *run = tbox_new(1, sizeof *run);
    if (run == NULL)
        return NULL;
    const size_t memory = settings->memory;
    const unsigned threads = flow_threads_within(memory, 2, settings->threads);
    *run = (flow_run_t){.settings = *settings,
                        .pool = tbox_pool_new(threads),
                        .names_lock = PTHREAD_MUTEX_INITIALIZER};
    run->settings.threads = threads;
    if (run->pool != NULL && (run->transaction = tbox_transaction_new()) != NULL)
        return run;
    if (run->pool != NULL)
        tbox_pool_release(run->pool);
    free(run);
    return NULL;
}

void flow_run_free(flow_run_t *run)
{
    if (run == NULL)
        return;
    for (size_t i = run->step_count; i-- > 0;)
        if (!run->steps[i]->ended && run->steps[i]->kind->free != NULL)
            run->steps[i]->kind->free(run->steps[i]);
    for (size_t i = 0; i < run->opened_count; i++)
        dfile_reader_close(run->opened[i]->reader);
    for (size_t i = run->owned_count; i-- > 0;)
        run->owned[i].release(run->owned[i].object);
    tbox_transaction_free(run->transaction);
    tbox_pool_release(run->pool);
    pthread_mutex_destroy(&run->names_lock);
    tbox_strings_free(&run->also_read);
    tbox_strings_free(&run->names);
    tbox_arena_free(&run->arena);
    free(run->owned);
    free(run->files);
    free(run->opened);
    free(run->steps);
    free(run);
}

tbox_pool_t *flow_pool(const flow_run_t *run)
{
    return run->pool;
}

tbox_transaction_t *flow_transaction(const flow_run_t *run)
{
    return run->transaction;
}

unsigned flow_threads(const flow_run_t *run)
{
    return run->settings.threads;
}

bool flow_was_misused(const flow_run_t *run)
{
    return run->misused;
}

void flow_note_progress(flow_run_t *run, uint64_t records)
{
    run->records_read += records;
    if (run->settings.progress != NULL)
        run->settings.progress(run->records_read, "read");
}

void *flow_allocate(flow_run_t *run, size_t count, size_t size)
{
    return tbox_arena_new(&run->arena, count, size);
}

void *flow_own(flow_run_t *run, void *object, void (*release)(void *object))
{
    if (object == NULL)
        return NULL;
    if (TBOX_RESERVE(run->owned, run->owned_capacity, run->owned_count + 1) < 0) {
        release(object);
        return NULL;
    }
    run->owned[run->owned_count++] = (flow_owned_t){object, release};
    return object;
}

const char *flow_format(flow_run_t *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = tbox_format_list(format, arguments);
    va_end(arguments);
    return flow_own(run, text, free);
}

static void release_tree(void *tree)
{
    tbox_sexpr_free(tree);
}

const sexpr_t *flow_keep_tree(flow_run_t *run, sexpr_t *tree)
{
    return flow_own(run, tree, release_tree);
}

/* Batches come nearly in order, so a name that has been kept is among the last few. */
const char *flow_keep_name(flow_run_t *run, const char *name)
{
    enum { RECENT = 8 };
    tbox_strings_t *names = &run->names;
    const char *kept = NULL;
    pthread_mutex_lock(&run->names_lock);
    for (size_t age = 1; age <= tbox_min(RECENT, names->count) && kept == NULL; age++)
        if (strcmp(names->items[names->count - age], name) == 0)
            kept = names->items[names->count - age];
    if (kept == NULL && tbox_strings_add(names, tbox_slice_of(name)) == 0)
        kept = names->items[names->count - 1];
    pthread_mutex_unlock(&run->names_lock);
    return kept;
}
