/* A transaction's life, and its lists of inputs and outputs. */
#include "transaction.h"

#include <errno.h>
#include <unistd.h>

tbox_transaction_t *tbox_transaction_new(void)
{
    return tbox_new(1, sizeof(tbox_transaction_t));
}

int tbox_claims_add(tbox_claims_t *claims, const char *path, unsigned bytes)
{
    if (path == NULL || TBOX_RESERVE(claims->at, claims->capacity, claims->count + 1) < 0)
        return -1;
    claims->at[claims->count++] = (tbox_claim_t){path, bytes, .is_vital = false};
    return 0;
}

void tbox_claims_free(tbox_claims_t *claims)
{
    tbox_release_all(claims->at, claims->count);
    free(claims->at);
    *claims = (tbox_claims_t){0};
}

void tbox_transaction_restart(tbox_transaction_t *transaction)
{
    tbox_end_snapshot(transaction);
    tbox_claims_free(&transaction->turn);
    while (transaction->input_count > 0) {
        tbox_source_t *source = transaction->inputs[--transaction->input_count];
        source->is_declared = source->is_in_snapshot = false;
    }
    transaction->has_begun = transaction->is_updating = false;
}

void tbox_transaction_free(tbox_transaction_t *transaction)
{
    if (transaction == NULL)
        return;
    tbox_transaction_restart(transaction);
    for (size_t i = 0; i < transaction->source_count; i++)
        if (transaction->sources[i]->shown.saved >= 0)
            close(transaction->sources[i]->shown.saved);
    tbox_table_free(&transaction->source_of);
    tbox_table_free(&transaction->output_of);
    tbox_arena_free(&transaction->arena);
    tbox_strings_free(&transaction->foreseen);
    free(transaction->sources);
    free(transaction->inputs);
    free(transaction->outputs);
    free(transaction->streams);
    tbox_strings_free(&transaction->retracted);
    free(transaction);
}

/* Returns 1 with *index set if the path is in the table. If `next` is not NULL and it is not, it is
 * added with that index, and 0 is returned. */
static int find_index(tbox_table_t *table, const char *path, const size_t *next, size_t *index)
{
    if (table->slot_mask == 0 && (next == NULL || tbox_table_init(table) < 0))
        return next == NULL ? 0 : -1;
    bool added = false;
    void *value;
    const int found =
        tbox_table_lookup(table, tbox_slice_of(path), sizeof *index, next ? &added : NULL, &value);
    if (found <= 0)
        return found;
    if (added)
        *(size_t *)value = *next;
    *index = *(const size_t *)value;
    return !added;
}

int tbox_find_source(tbox_transaction_t *transaction, const char *path, bool add,
                     tbox_source_t **source)
{
    size_t index;
    const int found = find_index(&transaction->source_of, path, NULL, &index);
    if (found > 0)
        *source = transaction->sources[index];
    if (found != 0 || !add)
        return found;

    const char *copy = tbox_arena_string(&transaction->arena, tbox_slice_of(path));
    if (copy == NULL ||
        (*source = tbox_arena_new(&transaction->arena, 1, sizeof **source)) == NULL ||
        TBOX_RESERVE(transaction->sources, transaction->source_capacity,
                     transaction->source_count + 1) < 0 ||
        find_index(&transaction->source_of, path, &transaction->source_count, &index) < 0)
        return -1;
    **source = (tbox_source_t){{copy, .saved = -1}, .pin = -1, .reader = -1};
    transaction->sources[transaction->source_count++] = *source;
    return 1;
}

int tbox_transaction_reads(tbox_transaction_t *transaction, const char *path)
{
    tbox_source_t *source;
    if (tbox_find_source(transaction, path, true, &source) < 0)
        return -1;
    if (source->is_declared)
        return 0;
    struct stat *file = &source->shown.file;
    const bool is_standard = strcmp(path, "-") == 0;
    if ((is_standard ? fstat(STDIN_FILENO, file) : stat(path, file)) < 0) {
        if (errno != ENOENT)
            return tbox_fail_errno("%s: cannot open", is_standard ? "standard input" : path);
        *file = (struct stat){.st_mode = S_IFREG}; /* a commit may have moved it aside just now */
    }
    const tbox_path_t target =
        tbox_is_named_file(source) ? tbox_follow_links(path) : tbox_path("-");
    if (!(source->target = tbox_arena_string(&transaction->arena, tbox_slice_of(target.text))) ||
        TBOX_RESERVE(transaction->inputs, transaction->input_capacity,
                     transaction->input_count + 1) < 0)
        return -1;
    transaction->inputs[transaction->input_count++] = source;
    source->is_declared = true;
    return 0;
}

int tbox_transaction_writes(tbox_transaction_t *transaction, const char *path, bool appends)
{
    const char *copy = tbox_arena_string(&transaction->arena, tbox_slice_of(path));
    if (copy == NULL || TBOX_RESERVE(transaction->outputs, transaction->output_capacity,
                                     transaction->output_count + 1) < 0)
        return -1;
    size_t index;
    const int found = find_index(&transaction->output_of, path, &transaction->output_count, &index);
    if (found == 0)
        transaction->outputs[transaction->output_count++] = (tbox_output_t){copy, appends};
    else if (found > 0)
        transaction->outputs[index].appends |= appends;
    return found < 0 ? -1 : 0;
}

int tbox_transaction_writes_file(tbox_transaction_t *transaction, const tbox_outfile_t *file,
                                 bool appends)
{
    if (tbox_outfile_target(file) != NULL)
        return tbox_transaction_writes(transaction, tbox_outfile_name(file), appends);
    const struct stat *stream = tbox_outfile_present(file);
    if (stream == NULL)
        return 0;
    if (TBOX_RESERVE(transaction->streams, transaction->stream_capacity,
                     transaction->stream_count + 1) < 0)
        return -1;
    transaction->streams[transaction->stream_count++] = *stream;
    return 0;
}

int tbox_transaction_foresee(tbox_transaction_t *transaction, const char *path, bool reads)
{
    transaction->foresees_update |= reads;
    return tbox_strings_add(&transaction->foreseen, tbox_slice_of(path));
}

int tbox_transaction_begin(tbox_transaction_t *transaction)
{
    if (tbox_take_turn(transaction) < 0 ||
        (!transaction->has_begun && tbox_take_snapshot(transaction) < 0))
        return -1;
    transaction->has_begun = true;
    return 0;
}

tbox_transaction_t *tbox_transaction_if_begun(tbox_transaction_t *transaction)
{
    return transaction != NULL && transaction->has_begun ? transaction : NULL;
}

const tbox_input_t *tbox_transaction_input(const tbox_transaction_t *transaction, size_t index)
{
    return index < transaction->input_count ? &transaction->inputs[index]->shown : NULL;
}

const tbox_output_t *tbox_transaction_output(const tbox_transaction_t *transaction, size_t index)
{
    return index < transaction->output_count ? &transaction->outputs[index] : NULL;
}

const struct stat *tbox_transaction_stream(const tbox_transaction_t *transaction, size_t index)
{
    return index < transaction->stream_count ? &transaction->streams[index] : NULL;
}

tbox_shown_t tbox_show_output(const char *path)
{
    char text[sizeof(tbox_shown_t)];
    size_t size = 0;
    for (; *path != '\0' && size + 2 <= sizeof text; path++) {
        if (*path == TBOX_PARTITION[0])
            text[size++] = '%';
        text[size++] = (char)(*path == TBOX_PARTITION[0] ? 'p' : *path);
    }
    return tbox_show((tbox_slice_t){text, size});
}

bool tbox_transaction_accumulates(const tbox_transaction_t *transaction)
{
    bool appends = false;
    for (size_t i = 0; i < transaction->output_count; i++)
        appends |= transaction->outputs[i].appends;
    return appends || transaction->is_updating;
}
