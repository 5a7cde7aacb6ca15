/* dfile_apply: brings a full feed up to date from an incremental one. */
#include "splice.h"

static const tool_t tool = {
    .name = "dfile_apply",
    .usage = "[-s] [-n DFILE] [-d DFILE] [OPTION...] -k FIELDS -i DFILE -o DFILE",
    .summary = "Apply deletes, and then upserts, to a master. Nothing need be sorted: the master\n"
               "keeps its order, and new keys follow. The last upsert of a key wins.",
    .example = "dfile_apply -k id -i table.csv -n new.csv -d deleted.csv -o table.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key, in all the inputs: FIELD[.a|.d][.a|.n|.h],...", false},
            {'i', "input", "DFILE", "the master", false},
            {'n', "upserts", "DFILE", "records that are new, or replace those of their key", false},
            {'d', "deletes", "DFILE", "the keys to delete", false},
            {'o', "output", "DFILE", "the output, which may be the master", false},
            {'s', "sorted", NULL, "the master is in key order; keep it so", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

/* NULL if there is no name. */
static job_input_t *open_keyed(const char *name, const char *filter, const char *fields,
                               dfile_key_t *key)
{
    if (name == NULL)
        return NULL;
    const job_dfile_t from = job_dfile(name, filter);
    job_input_t *input = job_open_input(&from);
    key->layout = input->layout;
    tool_check(dfile_key_parse(key, fields));
    dfile_reader_set_key(input->reader, key);
    return input;
}

/* An output with a layout file has chosen its fields. One with the master's has not. */
static void warn_of_lost_field(const dfile_layout_t *upserts, const dfile_layout_t *master,
                               const dfile_writer_t *writer)
{
    for (size_t field = 0; field < upserts->count && !dfile_writer_has_own_layout(writer);
         field++) {
        if (dfile_layout_find(master, tbox_slice_of(upserts->names[field])) < 0) {
            tbox_warn(
                "%s: the field %s is lost, as %s lacks it; give the output a layout that names "
                "the fields to keep",
                upserts->owner, upserts->names[field], master->owner);
            return;
        }
    }
}

static void refuse_all_rejected(const job_input_t *input)
{
    if (input != NULL)
        tool_check(dfile_refuse_all_rejected(input->layout->owner, input->counts.read,
                                             input->counts.rejected));
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *key = tool_required('k'), *input = tool_required('i'), *output = tool_required('o');
    const bool sorted = tool_given('s');

    dfile_key_t keys[3] = {0};
    job_input_t *master = open_keyed(input, tool_settings.input_filter, key, &keys[0]);
    job_input_t *upserts = open_keyed(tool_argument('n'), NULL, key, &keys[1]);
    job_input_t *deletes = open_keyed(tool_argument('d'), NULL, key, &keys[2]);
    dfile_key_agree(&keys[0], &keys[1]);
    dfile_key_agree(&keys[0], &keys[2]);
    dfile_key_agree(&keys[1], &keys[2]);
    if (sorted)
        dfile_reader_require_order(master->reader, &keys[0], "leave out -s");
    const job_dfile_t to = job_dfile(output, tool_settings.output_filter);
    dfile_writer_t *writer = job_open_output(&to, master->layout);
    if (upserts != NULL)
        warn_of_lost_field(upserts->layout, master->layout, writer);

    delta_t delta;
    delta_init(&delta, tool_memory());
    if (upserts != NULL)
        delta_load_upserts(&delta, upserts,
                           tool_need(dfile_writer_encoder(writer, upserts->layout)));
    if (deletes != NULL)
        delta_load_deletes(&delta, deletes);
    splice_master(master, &delta, sorted, writer);
    refuse_all_rejected(master);
    refuse_all_rejected(upserts);
    refuse_all_rejected(deletes);

    delta_free(&delta);
    for (size_t i = 0; i < TBOX_COUNT(keys); i++)
        dfile_key_free(&keys[i]);
    return job_finish();
}
