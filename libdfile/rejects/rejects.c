/* The rejects' outputs: opening them, and at the end filling them from the scratch file. */
#include <inttypes.h>
#include <unistd.h>

#include "../write/output.h"
#include "reject_spool.h"
#include "tbox/file.h"
#include "tbox/tempfile.h"

static int open_table(dfile_rejects_t *rejects, const dfile_rejects_options_t *options)
{
    static const struct {
        const char *name;
        dfile_kind_t kind;
    } fields[] = {{"file", DFILE_TEXT},  {"record", DFILE_NUMBER}, {"line", DFILE_NUMBER},
                  {"field", DFILE_TEXT}, {"reason", DFILE_TEXT},   {"text", DFILE_TEXT}};
    if ((rejects->entry = dfile_entry_find(options->table)) == NULL ||
        (rejects->fields = dfile_layout_new(rejects->entry->name, '.')) == NULL)
        return -1;
    for (size_t i = 0; i < TBOX_COUNT(fields); i++)
        if (dfile_layout_add_typed(rejects->fields, tbox_slice_of(fields[i].name),
                                   (dfile_type_t){.kind = fields[i].kind, .point = '.'}) < 0)
            return -1;
    const dfile_writer_options_t writing = {options->tags, rejects->fields, .threads = 1,
                                            .transaction = options->transaction};
    return (rejects->table = dfile_writer_open(rejects->entry, &writing)) != NULL ? 0 : -1;
}

dfile_rejects_t *dfile_rejects_open(const dfile_rejects_options_t *options)
{
    dfile_rejects_t *rejects = tbox_new(1, sizeof *rejects);
    if (rejects == NULL)
        return NULL;
    *rejects =
        (dfile_rejects_t){.most = options->most, .lock = PTHREAD_MUTEX_INITIALIZER, .spool = -1};
    if ((options->path != NULL && (rejects->file = tbox_outfile_open(options->path)) == NULL) ||
        (options->path != NULL && options->transaction != NULL &&
         tbox_transaction_writes_file(options->transaction, rejects->file, false) < 0) ||
        (options->table != NULL && open_table(rejects, options) < 0) ||
        (rejects->spool = tbox_scratch_file()) < 0) {
        dfile_rejects_close(rejects);
        return NULL;
    }
    return rejects;
}

static int by_turn(const void *left, const void *right)
{
    const extent_t *a = left, *b = right;
    if (a->turn != b->turn)
        return a->turn < b->turn ? -1 : 1;
    if (a->batch != b->batch)
        return a->batch < b->batch ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int load_extent(const dfile_rejects_t *rejects, extent_t extent, tbox_buffer_t *room)
{
    room->size = 0;
    if (tbox_buffer_reserve(room, extent.size) < 0)
        return -1;
    if (tbox_read_at(rejects->spool, room->data, extent.size, extent.offset) < 0)
        return tbox_fail_within("a temporary file in %s", tbox_scratch_directory());
    room->size = extent.size;
    return 0;
}

/* The rejects will not be published, so the message gives the first. */
static int refuse_all(const dfile_rejects_t *rejects, size_t tally)
{
    const extent_t *extent = rejects->extents, *const end = extent + rejects->extent_count;
    while (extent + 1 < end && rejects->turns[extent->turn].tally != tally)
        extent++;
    tbox_buffer_t room = {0};
    if (load_extent(rejects, *extent, &room) == 0) {
        const dfile_reject_t first = dfile_reject_unpack(&(tbox_slice_t){room.data, room.size});
        dfile_reject_fail(&first);
        tbox_prefix_error("every record was rejected, starting with this");
    }
    tbox_buffer_free(&room);
    return -1;
}

int dfile_refuse_all_rejected(const char *name, uint64_t read, uint64_t rejected)
{
    if (read == 0 || rejected < read)
        return 0;
    return tbox_fail("%s: every record was rejected; run it without --rejects to see why", name);
}

/* A step's rejects cannot be traced to an input. They count against each, if nothing was written.
 */
static int check_survivors(const dfile_rejects_t *rejects, bool wrote_nothing)
{
    uint64_t by_steps = 0;
    for (size_t i = 0; i < rejects->tally_count && wrote_nothing; i++)
        by_steps += rejects->tallies[i].layout == NULL ? rejects->tallies[i].rejected : 0;
    for (size_t i = 0; i < rejects->tally_count; i++) {
        const tally_t *tally = &rejects->tallies[i];
        if (tally->read > 0 &&
            (tally->rejected == tally->read || tally->rejected + by_steps == tally->read))
            return refuse_all(rejects, i);
    }
    return 0;
}

static int write_text(tbox_outfile_t *file, tbox_slice_t packed)
{
    tbox_buffer_t text = {0};
    int status = 0;
    while (packed.size > 0 && status == 0) {
        const dfile_reject_t reject = dfile_reject_unpack(&packed);
        if (dfile_reject_add_place(&reject, &text) < 0 || tbox_buffer_format(&text, "\t") < 0 ||
            (reject.field != NULL && tbox_buffer_format(&text, "field %s: ", reject.field) < 0) ||
            tbox_buffer_format(&text, "%s\t", reject.reason) < 0 ||
            tbox_buffer_add(&text, reject.text) < 0 || tbox_buffer_format(&text, "\n") < 0)
            status = -1;
    }
    if (status == 0)
        status = tbox_outfile_write(file, text.data, text.size);
    tbox_buffer_free(&text);
    return status;
}

static int add_number(dfile_builder_t *builder, uint64_t number)
{
    char digits[TBOX_PADDING + sizeof "18446744073709551615"] = "";
    if (number > 0)
        snprintf(digits, sizeof digits, "%" PRIu64, number);
    return dfile_builder_add(builder, tbox_slice_of(digits));
}

static int write_table(dfile_rejects_t *rejects, const dfile_encoder_t *encoder,
                       tbox_slice_t packed)
{
    dfile_builder_t builder = {0};
    int status = dfile_builder_start(&builder, rejects->fields->count, NULL);
    while (packed.size > 0 && status == 0) {
        const dfile_reject_t reject = dfile_reject_unpack(&packed);
        if (dfile_builder_add(&builder, tbox_slice_of(reject.file)) < 0 ||
            add_number(&builder, reject.record) < 0 || add_number(&builder, reject.line) < 0 ||
            dfile_builder_add(&builder, tbox_slice_of(reject.field ? reject.field : "")) < 0 ||
            dfile_builder_add(&builder, tbox_slice_of(reject.reason)) < 0 ||
            dfile_builder_add(&builder, reject.text) < 0 ||
            dfile_builder_end_record(&builder, 0) < 0)
            status = -1;
    }
    if (status == 0 && dfile_write_batch(encoder, dfile_builder_batch(&builder)) < 0)
        status = tbox_fail_within("the rejects table");
    dfile_builder_free(&builder);
    return status;
}

/* Loads the extent at *index, with the late ones of its batch merged in, and moves past them. */
static int load_batch(const dfile_rejects_t *rejects, size_t *index, tbox_buffer_t *room)
{
    const extent_t *first = &rejects->extents[*index], *end = first + 1;
    while (end < rejects->extents + rejects->extent_count && end->is_late &&
           end->turn == first->turn && end->batch == first->batch)
        end++;
    *index += (size_t)(end - first);
    if (end == first + 1)
        return load_extent(rejects, *first, room);
    dfile_reject_list_t list = {0};
    int status = 0;
    for (const extent_t *extent = first; extent < end && status == 0; extent++)
        if ((status = load_extent(rejects, *extent, room)) == 0)
            status = dfile_reject_list_add_packed(&list, tbox_buffer_slice(room));
    dfile_reject_list_settle(&list);
    room->size = 0;
    for (size_t i = 0; i < list.count && status == 0; i++)
        status = tbox_buffer_add(
            room, (tbox_slice_t){list.bytes.data + list.items[i].offset, list.items[i].size});
    dfile_reject_list_free(&list);
    return status;
}

static int write_all(dfile_rejects_t *rejects)
{
    const dfile_encoder_t *encoder = NULL;
    if (rejects->table != NULL &&
        !(encoder = dfile_writer_encoder(rejects->table, rejects->fields)))
        return -1;
    tbox_buffer_t room = {0};
    int status = 0;
    for (size_t i = 0; i < rejects->extent_count && status == 0;) {
        status = load_batch(rejects, &i, &room);
        if (status == 0 && rejects->file != NULL)
            status = write_text(rejects->file, tbox_buffer_slice(&room));
        if (status == 0 && encoder != NULL)
            status = write_table(rejects, encoder, tbox_buffer_slice(&room));
    }
    tbox_buffer_free(&room);
    return status;
}

int dfile_rejects_publish(tbox_transaction_t *transaction, dfile_rejects_t *rejects,
                          dfile_writer_t *const writers[], size_t writer_count,
                          tbox_outfile_t *const others[], size_t other_count)
{
    if (rejects == NULL)
        return dfile_publish(transaction, writers, writer_count, others, other_count);
    if (rejects->extent_count > 0)
        qsort(rejects->extents, rejects->extent_count, sizeof *rejects->extents, by_turn);
    dfile_writer_t **all_writers = tbox_new(writer_count + 1, sizeof *all_writers);
    tbox_outfile_t **all_others = tbox_new(other_count + 1, sizeof *all_others);
    int status = -1;
    if (all_writers != NULL && all_others != NULL) {
        uint64_t written = 0;
        for (size_t i = 0; i < writer_count; i++)
            written += (all_writers[i] = writers[i])->written;
        for (size_t i = 0; i < other_count; i++)
            all_others[i] = others[i];
        all_writers[writer_count] = rejects->table;
        all_others[other_count] = rejects->file;
        if (check_survivors(rejects, written == 0) == 0 && write_all(rejects) == 0)
            status =
                dfile_publish(transaction, all_writers, writer_count + (rejects->table != NULL),
                              all_others, other_count + (rejects->file != NULL));
    }
    free(all_others);
    free(all_writers);
    return status;
}

void dfile_rejects_close(dfile_rejects_t *rejects)
{
    if (rejects == NULL)
        return;
    if (rejects->spool >= 0)
        close(rejects->spool);
    tbox_outfile_close(rejects->file);
    dfile_writer_close(rejects->table);
    dfile_layout_free(rejects->fields);
    dfile_entry_free(rejects->entry);
    pthread_mutex_destroy(&rejects->lock);
    for (size_t i = 0; i < rejects->tally_count; i++)
        dfile_layout_free(rejects->tallies[i].layout);
    free(rejects->tallies);
    free(rejects->turns);
    free(rejects->extents);
    free(rejects);
}
