/* Reading a sample: a second reader goes over the start of a file, on the thread that asks. */
#include "sample.h"

#include <sys/stat.h>

#include "../read/block.h"
#include "dfile/reader.h"
#include "notation.h"

struct dfile_sample {
    dfile_entry_t *entry;
    tbox_strings_t paths;
    char *member;
    tbox_transaction_t *transaction;
    dfile_replay_t *_Atomic *replays; /* for each path: NULL, unless it is a pipe that is open */
    tbox_arena_t arena;
};

int dfile_sample_start(dfile_entry_t *entry, char *const paths[], size_t path_count,
                       const char *member, tbox_transaction_t *transaction)
{
    if (entry->sample != NULL)
        return 0;
    dfile_sample_t *sample = entry->sample = tbox_new(1, sizeof *sample);
    if (sample == NULL)
        return -1;
    sample->entry = entry;
    sample->transaction = transaction;
    if (member != NULL &&
        !(sample->member = tbox_arena_string(&sample->arena, tbox_slice_of(member))))
        return -1;
    return dfile_sample_set_files(sample, paths, path_count);
}

int dfile_sample_set_files(dfile_sample_t *sample, char *const paths[], size_t path_count)
{
    tbox_strings_free(&sample->paths);
    if (!(sample->replays = tbox_arena_new(&sample->arena, path_count, sizeof *sample->replays)))
        return -1;
    for (size_t i = 0; i < path_count; i++)
        if (tbox_strings_add(&sample->paths, tbox_slice_of(paths[i])) < 0)
            return -1;
    return 0;
}

int dfile_sample_attach(dfile_entry_t *entry)
{
    dfile_sample_t *sample = entry->sample;
    for (size_t field = 0; sample != NULL && field < entry->layout->count; field++) {
        dfile_notation_t **notation = &entry->layout->types[field].notation;
        if (*notation == NULL &&
            !(*notation = dfile_notation_new(entry, sample, field, &sample->arena)))
            return -1;
    }
    return 0;
}

static bool is_pipe(const char *path)
{
    struct stat file;
    return strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
}

/* A columnar file cannot be read from its start alone. */
dfile_member_t *dfile_sample_open_member(const dfile_entry_t *entry, size_t file, const char *path,
                                         dfile_source_options_t options)
{
    dfile_sample_t *sample = entry->sample;
    if (sample == NULL || file >= sample->paths.count || sample->replays[file] != NULL ||
        dfile_codec_of(&entry->format)->is_columnar || !is_pipe(path))
        return dfile_member_open(entry, path, &options);
    if ((options.replay = dfile_replay_new()) == NULL)
        return NULL;
    dfile_member_t *member = dfile_member_open(entry, path, &options);
    if (member != NULL)
        dfile_replay_limit(member->replay = options.replay, DFILE_SAMPLE_SIZE);
    sample->replays[file] = options.replay;
    return member;
}

size_t dfile_sample_file_count(const dfile_sample_t *sample)
{
    return sample->paths.count;
}

const char *dfile_sample_member(const dfile_sample_t *sample)
{
    return sample->member;
}

const dfile_batch_t *dfile_sample_next_block(dfile_reader_t *reader)
{
    tbox_stage_t stages[DFILE_READER_STAGES];
    const size_t count = dfile_reader_stages(reader, stages);
    dfile_batch_t *batch = dfile_reader_begin_batch(reader);
    int status = 0;
    batch->block->takes_rejects = true;
    for (size_t i = 0; i < count && status == 0; i++)
        status = stages[i].run(stages[i].context, batch->block, 0);
    dfile_reject_list_free(&batch->block->rejects);
    return status == 0 ? batch : NULL;
}

static int visit_records(dfile_reader_t *reader, const dfile_sampling_t *sampling, size_t field,
                         bool (*visit)(void *context, tbox_slice_t text, dfile_place_t place),
                         void *context)
{
    for (;;) {
        const dfile_batch_t *batch = dfile_sample_next_block(reader);
        if (batch == NULL)
            return -1;
        const dfile_frame_t frame = {.origin = &(dfile_origin_t){.records = batch}};
        for (size_t i = 0; i < batch->count; i++) {
            const dfile_place_t place = dfile_frame_place(&frame, batch->rows[i]);
            if (place.record > DFILE_SAMPLE_RECORDS ||
                !visit(context, dfile_batch_value(batch, i, field), place))
                return 0;
        }
        const dfile_member_t *member = batch->block->member;
        if (dfile_reader_end_batch(reader, batch) <= 0 ||
            (member != NULL &&
             (member->record_count >= DFILE_SAMPLE_RECORDS ||
              (sampling->replay == NULL && member->offset >= DFILE_SAMPLE_SIZE))) ||
            (batch->block->paused && sampling->is_cut_off))
            return 0;
    }
}

int dfile_sample_visit(dfile_sample_t *sample, size_t file, size_t field,
                       bool (*visit)(void *context, tbox_slice_t text, dfile_place_t place),
                       void *context)
{
    dfile_replay_t *replay = sample->replays[file];
    if (replay == NULL && is_pipe(sample->paths.items[file]))
        return 0; /* a pipe whose turn has not come */
    dfile_entry_t whole = *sample->entry;
    whole.part = NULL;
    dfile_sampling_t sampling = {sample->member, .replay = replay};
    bool *used = tbox_new(whole.layout->count, sizeof *used);
    dfile_reader_t *reader =
        used != NULL
            ? dfile_reader_open(&whole, &sample->paths.items[file], 1,
                                &(dfile_reader_options_t){
                                    .threads = 1,
                                    .sampling = &sampling,
                                    .transaction = tbox_transaction_if_begun(sample->transaction)})
            : NULL;
    int status = -1;
    if (reader != NULL) {
        used[field] = true;
        dfile_reader_use_fields(reader, used);
        status = visit_records(reader, &sampling, field, visit, context);
    }
    dfile_reader_close(reader);
    free(used);
    return status < 0 ? tbox_fail_within("in the sample that this value needs") : 0;
}

void dfile_sample_free(dfile_sample_t *sample)
{
    if (sample == NULL)
        return;
    for (size_t i = 0; i < sample->paths.count; i++)
        dfile_replay_free(sample->replays[i]);
    tbox_strings_free(&sample->paths);
    tbox_arena_free(&sample->arena);
    free(sample);
}
