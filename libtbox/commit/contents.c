/* Hashes of what a run's files hold, by which a repeated run is known.
 *
 * A pipe can be read only once, and binding has taken some of it already. So its bytes are hashed
 * as they leave it: first by its reader, and then as the rest is saved. */
#include <unistd.h>

#include "receipt.h"
#include "recover.h"
#include "transaction.h"

enum { EDGE_SIZE = 4096 };

void tbox_transaction_hash_pipes(tbox_transaction_t *transaction, bool hashes)
{
    transaction->hashes_pipes = hashes;
    for (size_t i = 0; i < transaction->source_count && !hashes; i++)
        transaction->sources[i]->piped.is_closed = true;
}

static int add_input(tbox_transaction_t *transaction, const tbox_source_t *source,
                     tbox_digest_t *digest)
{
    const tbox_input_t *input = &source->shown;
    if (tbox_is_pipe(&input->file))
        tbox_digest_add_number(digest, tbox_digest_value(&source->piped.digest));
    if (!S_ISREG(input->file.st_mode))
        return 0;
    struct stat file;
    const int fd = tbox_transaction_open(transaction, input->path, &file);
    if (fd < 0)
        return tbox_fail_within("%s", input->path);
    tbox_digest_add(digest, tbox_slice_of(tbox_name_of(input->path)));
    tbox_digest_add_number(digest, (uint64_t)file.st_size);
    const int status = tbox_digest_add_file(digest, fd, 0, (uint64_t)file.st_size);
    close(fd);
    return status < 0 ? tbox_fail_within("%s", input->path) : 0;
}

static int add_inputs(tbox_transaction_t *transaction, bool are_outputs, tbox_digest_t *digest)
{
    for (size_t i = 0; i < transaction->input_count; i++)
        if (transaction->inputs[i]->shown.is_output == are_outputs &&
            add_input(transaction, transaction->inputs[i], digest) < 0)
            return -1;
    return 0;
}

/* Draining takes the end of a pipe that the run has finished with. */
int tbox_hash_other_inputs(tbox_transaction_t *transaction, uint64_t *hash)
{
    tbox_digest_t digest = {0};
    if (tbox_transaction_save_pipes(transaction) < 0 ||
        tbox_transaction_drain_pipes(transaction) < 0 ||
        add_inputs(transaction, false, &digest) < 0)
        return -1;
    *hash = tbox_digest_value(&digest);
    return 0;
}

/* An append changes a file's size, so there is no need to read all of a large ledger. */
static int add_appended(const char *path, tbox_digest_t *digest)
{
    struct stat file;
    const int exists = tbox_recover(path) < 0 ? -1 : tbox_stat(path, &file);
    if (exists <= 0)
        return exists < 0 ? tbox_fail_within("%s", path) : 0;
    const int fd = tbox_transaction_open(NULL, path, &file);
    if (fd < 0)
        return tbox_fail_within("%s", path);
    const uint64_t size = (uint64_t)file.st_size, edge = tbox_min(size, EDGE_SIZE);
    if (size > 0)
        tbox_digest_add_number(digest, size);
    const int status = tbox_digest_add_file(digest, fd, size - edge, edge);
    close(fd);
    return status < 0 ? tbox_fail_within("%s", path) : 0;
}

static int add_appended_partitions(const char *pattern, tbox_digest_t *digest)
{
    tbox_strings_t paths = {0};
    int status = tbox_list_partitions(pattern, &paths);
    for (size_t i = 0; i < paths.count && status >= 0; i++)
        status = add_appended(paths.items[i], digest);
    tbox_strings_free(&paths);
    return status;
}

int tbox_hash_old_outputs(tbox_transaction_t *transaction, uint64_t *hash)
{
    tbox_digest_t digest = {0};
    bool only_appends = true;
    for (size_t i = 0; i < transaction->output_count; i++) {
        const tbox_output_t *output = &transaction->outputs[i];
        only_appends &= output->appends;
        if (output->appends &&
            (tbox_is_pattern(output->path) ? add_appended_partitions(output->path, &digest)
                                           : add_appended(output->path, &digest)) < 0)
            return -1;
        tbox_digest_add_number(&digest, i);
    }
    if (!only_appends && add_inputs(transaction, true, &digest) < 0)
        return -1;
    *hash = tbox_digest_value(&digest);
    return 0;
}
