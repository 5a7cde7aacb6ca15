/* The start of a run: its turn, and the snapshot of its inputs.
 *
 * Binding has read headers and matched patterns already, with no lock. Another run may have
 * published since, or while this one waited. So the patterns are matched again, and a reader whose
 * files have been replaced is closed, to be opened from the snapshot when its turn comes. */
#include "state.h"

static int declare_inputs(const flow_run_t *run)
{
    for (size_t i = 0; i < run->opened_count; i++) {
        const tbox_strings_t *paths = &run->opened[i]->input.paths;
        for (size_t j = 0; j < paths->count; j++)
            if (tbox_transaction_reads(run->transaction, paths->items[j]) < 0)
                return -1;
    }
    return 0;
}

static bool same_paths(const tbox_strings_t *a, const tbox_strings_t *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; i < a->count && same; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static void swap_paths(tbox_strings_t *a, tbox_strings_t *b)
{
    const tbox_strings_t held = *a;
    *a = *b;
    *b = held;
}

/* Returns 1 if the input has other files now. */
static int match_again(flow_opened_t *opened)
{
    if (opened->matched.count == 0)
        return 0;
    tbox_strings_t paths = {0}, matched = {0};
    int status = dfile_entry_match_inputs(opened->entry, &opened->tags, &paths, &matched);
    if (status == 0 && !same_paths(&paths, &opened->input.paths) &&
        flow_rest_input(&opened->input)) {
        swap_paths(&paths, &opened->input.paths);
        swap_paths(&matched, &opened->matched);
        status = opened->has_moved = true;
    }
    tbox_strings_free(&paths);
    tbox_strings_free(&matched);
    return status;
}

static int reopen_if_moved(flow_opened_t *opened)
{
    const tbox_strings_t *paths = &opened->input.paths;
    tbox_transaction_t *transaction = opened->run->transaction;
    int moved = opened->has_moved;
    for (size_t i = 0; i < paths->count && moved == 0; i++)
        moved = tbox_transaction_has_moved(transaction, paths->items[i]);
    if (moved <= 0 || !flow_rest_input(&opened->input))
        return moved < 0 ? -1 : 0;
    const dfile_reader_options_t options = {&opened->tags, 1, .only_header = true,
                                            .transaction = transaction};
    return dfile_entry_recheck(opened->entry, paths->items, paths->count,
                               opened->fields_are_from_header, &options);
}

static int take_snapshot(flow_run_t *run)
{
    for (int differs = 1; differs > 0;) {
        tbox_transaction_restart(run->transaction);
        if (declare_inputs(run) < 0 || tbox_transaction_begin(run->transaction) < 0)
            return -1;
        differs = 0;
        for (size_t i = 0; i < run->opened_count && differs == 0; i++)
            if ((differs = match_again(run->opened[i])) < 0)
                return -1;
    }
    for (size_t i = 0; i < run->opened_count; i++)
        if (reopen_if_moved(run->opened[i]) < 0)
            return -1;
    return 0;
}

/* A name that leads nowhere is reported when it is opened. */
int flow_foresee_output(flow_run_t *run, const char *name, bool is_read)
{
    dfile_tags_t tags = run->settings.tags;
    if (tags.of['p'] == NULL)
        tags.of['p'] = TBOX_PARTITION;
    dfile_entry_t *entry = dfile_entry_find(name);
    char *path = entry != NULL ? dfile_expand(entry->path, &tags) : NULL;
    const int status = path != NULL && tbox_named_descriptor(path) < 0
                           ? tbox_transaction_foresee(run->transaction, path, is_read)
                           : 0;
    free(path);
    dfile_entry_free(entry);
    return status;
}

int flow_begin(flow_run_t *run)
{
    if (run->has_begun)
        return 0;
    if (!run->has_snapshot
            ? take_snapshot(run) < 0
            : declare_inputs(run) < 0 || tbox_transaction_begin(run->transaction) < 0)
        return -1;
    run->has_snapshot = true;
    run->has_begun = !run->is_partly_bound;
    if (run->has_begun && run->settings.begun != NULL)
        run->settings.begun(run->transaction);
    return 0;
}
