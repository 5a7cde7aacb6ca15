/* dfile_unique: keeps one record for each key of a sorted dfile.
 *
 * A record's fate depends on its neighbour: the one before it if the first is kept, the one after
 * if the last is. So each batch is told whether it continues the key before it; and when the last
 * is kept, a batch's final record is held back until the next batch says that. */
#include "job.h"
#include "subset.h"

static const tool_t tool = {
    .name = "dfile_unique",
    .usage = "[-u F|L] [-d DFILE] [OPTION...] -k FIELDS -i DFILE -o DFILE",
    .summary = "Keep one record for each key of a sorted dfile: the last, or the first.",
    .example = "dfile_unique -k account -i history.csv -o current.csv -d superseded.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.h],...", false},
            {'i', "input", "DFILE", "the input, in key order", false},
            {'o', "output", "DFILE", "the output", false},
            {'u', "keep", "F|L", "keep the first record of a key, or the last (the default)",
             false},
            {'d', "duplicates", "DFILE", "write the other records here", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

/* A record's fate is whether its neighbour has the same key. */
enum { KEPT, DUPLICATE, FATE_COUNT };

typedef struct {
    bool keeps_last;
    dfile_writer_t *writers[FATE_COUNT];
    const dfile_encoder_t *encoders[FATE_COUNT]; /* NULL if those records are not wanted */
    tbox_buffer_t last_key;
    dfile_builder_t held;
} sifting_t;

typedef struct {
    bool continues;
    subset_t subsets[FATE_COUNT];
    dfile_chunk_t chunks[FATE_COUNT];
} work_t;

static void release_work(void *state)
{
    work_t *work = state;
    for (size_t fate = 0; fate < FATE_COUNT; fate++) {
        subset_free(&work->subsets[fate]);
        dfile_chunk_free(&work->chunks[fate]);
    }
}

static int link_batch(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    tbox_buffer_t *last_key = &((sifting_t *)context)->last_key;
    ((work_t *)batch->state)->continues =
        tbox_slice_equal(tbox_buffer_slice(last_key), dfile_keys_at(&batch->keys, 0));
    last_key->size = 0;
    return tbox_buffer_add(last_key, dfile_keys_at(&batch->keys, batch->count - 1));
}

static int sift(void *context, dfile_batch_t *batch, unsigned worker)
{
    (void)worker;
    const sifting_t *sifting = context;
    work_t *work = batch->state;
    for (size_t fate = 0; fate < FATE_COUNT; fate++)
        if (subset_start(&work->subsets[fate], batch) < 0)
            return -1;

    if (!sifting->keeps_last)
        subset_add(&work->subsets[work->continues], batch, 0);
    for (size_t position = 1; position < batch->count; position++) {
        bool same = tbox_padded_equal(dfile_keys_at(&batch->keys, position - 1),
                                      dfile_keys_at(&batch->keys, position));
        subset_add(&work->subsets[same], batch, position - sifting->keeps_last);
    }

    for (size_t fate = 0; fate < FATE_COUNT; fate++)
        if (sifting->encoders[fate] != NULL &&
            dfile_encode(sifting->encoders[fate], &work->subsets[fate].batch, &work->chunks[fate]) <
                0)
            return -1;
    return 0;
}

static void write_held(sifting_t *sifting, size_t fate)
{
    if (sifting->held.batch.count > 0 && sifting->encoders[fate] != NULL)
        tool_check(dfile_write_batch(sifting->encoders[fate], dfile_builder_batch(&sifting->held)));
}

static void hold_last(dfile_builder_t *held, const dfile_batch_t *batch)
{
    dfile_record_t last = dfile_batch_record(batch, batch->count - 1);
    tool_check(dfile_builder_start(held, batch->field_count, NULL));
    tool_check(dfile_builder_add_fields(held, last, 0, batch->field_count));
    tool_check(dfile_builder_end_record(held, 0));
}

static void sift_all(sifting_t *sifting, dfile_reader_t *reader)
{
    tool_check(dfile_reader_keep_state(reader, sizeof(work_t), release_work));
    dfile_reader_add_stage(reader, (dfile_stage_t){link_batch, sifting, true});
    dfile_reader_add_stage(reader, (dfile_stage_t){sift, sifting, false});
    for (const dfile_batch_t *batch; (batch = job_next(reader)) != NULL;) {
        const work_t *work = batch->state;
        write_held(sifting, work->continues);
        for (size_t fate = 0; fate < FATE_COUNT; fate++)
            if (sifting->writers[fate] != NULL)
                tool_check(dfile_writer_write(sifting->writers[fate], work->chunks[fate].bytes,
                                              work->chunks[fate].count));
        if (sifting->keeps_last)
            hold_last(&sifting->held, batch);
    }
    write_held(sifting, KEPT);
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *fields = tool_required('k');
    const job_dfile_t from = job_dfile(tool_required('i'), tool_settings.input_filter);
    const char *const outputs[FATE_COUNT] = {tool_required('o'), tool_argument('d')};
    sifting_t sifting = {.keeps_last = !tool_given('u') || tool_letter_argument('u', "FL") == 1};

    job_input_t *input = job_open_input(&from);
    dfile_key_t key = {.layout = input->layout};
    tool_check(dfile_key_parse(&key, fields));
    dfile_reader_require_order(input->reader, &key, NULL);

    for (size_t fate = 0; fate < FATE_COUNT && outputs[fate] != NULL; fate++) {
        const job_dfile_t to =
            job_dfile(outputs[fate], fate == KEPT ? tool_settings.output_filter : NULL);
        sifting.writers[fate] = job_open_output(&to, input->layout);
        sifting.encoders[fate] =
            tool_need(dfile_writer_encoder(sifting.writers[fate], input->layout));
    }
    sift_all(&sifting, input->reader);
    job_close_reader(input, input->reader);

    dfile_builder_free(&sifting.held);
    tbox_buffer_free(&sifting.last_key);
    dfile_key_free(&key);
    return job_finish();
}
