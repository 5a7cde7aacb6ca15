/* dfile_diff: finds the records added, deleted and changed between two sorted dfiles. */
#include <inttypes.h>

#include "compare.h"

enum { NUMERIC = TOOL_LONG_ONLY };

static const tool_t tool = {
    .name = "dfile_diff",
    .usage = "[-a DFILE] [-b DFILE] [-c DFILE] [-l DFILE] [-n DFILE] [OPTION...] -k FIELDS "
             "-i DFILE -j DFILE",
    .summary = "Compare two dfiles that are in key order. Differences are no failure.",
    .example = "dfile_diff -k id -i monday.csv -j tuesday.csv -n upserts.csv -b deletes.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key, in both dfiles: FIELD[.a|.d][.a|.n|.t|.h],...", false},
            {'i', "old", "DFILE", "the original", false},
            {'j', "new", "DFILE", "the later dfile", false},
            {'a', "added", "DFILE", "write the records that are only in the later", false},
            {'b', "deleted", "DFILE", "write the records that are only in the original", false},
            {'c', "changed", "DFILE", "write the key and a number for each changed record", false},
            {'l', "fields", "DFILE", "write a record for each changed field", false},
            {'n', "upserts", "DFILE", "write the added and the changed records, whole", false},
            {NUMERIC, "numeric", "FIELDS", "compare these as numbers, so that 1.50 is 1.5", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
    .outputs = "abcln",
};

static flow_input_t *open_side(side_t *side, const char *name, const char *key)
{
    const flow_dfile_t from = front_dfile(name, tool_settings.input_filter);
    flow_input_t *input = front_open_input(&from);
    side->key.layout = input->layout;
    tool_check(dfile_key_parse(&side->key, key));
    flow_declare_order(input, &side->key, NULL);
    side->has_layout_file = input->has_layout_file;
    side->fill_empty = input->fill_empty;
    return input;
}

static void pair_fields(diff_t *diff)
{
    const dfile_layout_t *old = diff->old.key.layout;
    diff->pairs =
        tool_need(tbox_new(old->count + diff->new.key.layout->count, sizeof *diff->pairs));
    for (size_t field = 0; field < old->count; field++) {
        ssize_t other = dfile_layout_find(diff->new.key.layout, tbox_slice_of(old->names[field]));
        for (size_t i = 0; i < diff->old.key.count; i++)
            if (diff->old.key.parts[i].field == field)
                other = -1;
        if (other < 0)
            continue;
        bool numeric = old->types[field].kind == DFILE_NUMBER ||
                       diff->new.key.layout->types[other].kind == DFILE_NUMBER;
        diff->pairs[diff->pair_count++] =
            (pair_t){old->names[field], field, (size_t)other, numeric};
    }
}

/* A field that only `side` has is passed over only if a layout file chose it. */
static void pair_lone_fields(diff_t *diff, const side_t *side, const side_t *other)
{
    const dfile_layout_t *layout = side->key.layout;
    const bool is_old = side == &diff->old;
    for (size_t field = 0; field < layout->count; field++) {
        const char *name = layout->names[field];
        if (dfile_layout_find(other->key.layout, tbox_slice_of(name)) >= 0)
            continue;
        if (other->fill_empty)
            diff->pairs[diff->pair_count++] =
                (pair_t){name, is_old ? field : LACKING, is_old ? LACKING : field, false};
        else if (!side->has_layout_file)
            tool_fail("%s lacks the field %s of %s; give it the option fill-empty to compare that "
                      "as empty, or leave the field out with dcat -f or a layout file",
                      other->key.layout->owner, tbox_show(tbox_slice_of(name)).text, layout->owner);
    }
}

/* A field of the key is paired by number too. */
static void make_numeric(diff_t *diff, const char *list)
{
    tbox_strings_t names = {0};
    tool_check(dfile_split_fields(&names, list));
    for (size_t i = 0; i < names.count; i++) {
        front_field(diff->new.key.layout, tbox_slice_of(names.items[i]));
        const size_t field = front_field(diff->old.key.layout, tbox_slice_of(names.items[i]));
        for (size_t pair = 0; pair < diff->pair_count; pair++)
            diff->pairs[pair].numeric |= diff->pairs[pair].old_field == field;
        for (size_t part = 0; part < diff->old.key.count; part++)
            if (diff->old.key.parts[part].field == field)
                diff->old.key.parts[part].method = DFILE_BY_NUMBER;
    }
    tbox_strings_free(&names);
}

/* To the other side, a rejected record looks like one that is not there. */
static void check_rejects(const side_t *side, bool matters, const char *looks, char flag)
{
    const dfile_read_counts_t counts = dfile_reader_counts(side->cursor.reader);
    const char *name = side->key.layout->owner;
    tool_check(dfile_refuse_all_rejected(name, counts.read, counts.rejected));
    if (counts.rejected > 0 && matters)
        tool_fail("%s: %" PRIu64
                  " rejected record%s may be among those that look %s; a run without "
                  "-%c publishes the rejects, so mend those, and compare again",
                  name, counts.rejected, tbox_plural(counts.rejected), looks, flag);
}

static void free_diff(diff_t *diff)
{
    dfile_builder_free(&diff->changed.builder);
    dfile_builder_free(&diff->changed_fields.builder);
    dfile_key_free(&diff->old.key);
    dfile_key_free(&diff->new.key);
    free(diff->pairs);
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *key = tool_required('k'), *old = tool_required('i'), *new = tool_required('j');
    if (tool_settings.output_filter != NULL && !tool_given('a') && !tool_given('b') &&
        !tool_given('n'))
        tool_usage_error("-z filters only the outputs of whole records: -a, -b and -n");

    diff_t diff = {.run = front_start()};
    flow_input_t *old_input = open_side(&diff.old, old, key);
    flow_input_t *new_input = open_side(&diff.new, new, key);
    pair_fields(&diff);
    if (tool_given('c') || tool_given('l') || tool_given('n')) {
        pair_lone_fields(&diff, &diff.old, &diff.new);
        pair_lone_fields(&diff, &diff.new, &diff.old);
    }
    if (tool_given(NUMERIC))
        make_numeric(&diff, tool_argument(NUMERIC));
    diff.same_fields = dfile_layout_equal(diff.old.key.layout, diff.new.key.layout);
    for (size_t i = 0; i < diff.pair_count; i++)
        diff.same_fields &= !diff.pairs[i].numeric;
    dfile_key_agree(&diff.old.key, &diff.new.key);
    selection_open(&diff.selections[ADDED], tool_argument('a'), diff.new.key.layout);
    selection_open(&diff.selections[DELETED], tool_argument('b'), diff.old.key.layout);
    changes_open(&diff.changed, tool_argument('c'), &diff.new.key, false);
    changes_open(&diff.changed_fields, tool_argument('l'), &diff.new.key, true);
    selection_open(&diff.selections[UPSERTS], tool_argument('n'), diff.new.key.layout);

    tool_check(flow_begin(diff.run));
    diff.old.cursor.reader = tool_need(flow_input_reader(old_input));
    diff.new.cursor.reader = tool_need(flow_input_reader(new_input));
    tool_check(diff_compare(&diff));
    check_rejects(&diff.new, diff.selections[DELETED].count > 0, "deleted", 'b');
    check_rejects(&diff.old, diff.selections[ADDED].count > 0, "added", 'a');
    int status = front_finish();
    free_diff(&diff);
    return status;
}
