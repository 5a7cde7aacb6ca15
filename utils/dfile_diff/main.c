/* dfile_diff: finds the records added, deleted and changed between two dfiles. */
#include <inttypes.h>

#include "flow/compare.h"
#include "front.h"
#include "once.h"

enum { NUMERIC = TOOL_LONG_ONLY, EXIT_CODE };
enum { EXIT_DIFFERENT = 3 };

/* The outputs' flags, in the order of flow_comparison_output_t. */
static const char output_flags[] = "abcln";

static const tool_t tool = {
    .name = "dfile_diff",
    .usage = "[-H] [-a DFILE] [-b DFILE] [-c DFILE] [-l DFILE] [-n DFILE] [OPTION...] -k FIELDS "
             "-i DFILE -j DFILE",
    .summary = "Compare two dfiles by key. Without -H, both must be in key order.",
    .example = "dfile_diff -k id -i monday.csv -j tuesday.csv -n upserts.csv -b deletes.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key, in both dfiles: FIELD[.a|.d][.a|.n|.t|.h],...", false},
            {'i', "old", "DFILE", "the original", false},
            {'j', "new", "DFILE", "the later dfile", false},
            {'H', "hash", NULL, "take the dfiles in any order", false},
            {'a', "added", "DFILE", "write the records that are only in the later", false},
            {'b', "deleted", "DFILE", "write the records that are only in the original", false},
            {'c', "changed", "DFILE", "write the key and a number for each changed record", false},
            {'l', "fields", "DFILE", "write a record for each changed field", false},
            {'n', "upserts", "DFILE", "write the added and the changed records, whole", false},
            {NUMERIC, "numeric", "FIELDS", "compare these as numbers, so that 1.50 is 1.5", false},
            {EXIT_CODE, "exit-code", NULL, "exit 3 if there are differences", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
    .outputs = output_flags,
};

typedef struct {
    flow_input_t *input;
    dfile_key_t *key;
} side_t;

/* The fields that are compared, and so are not in the key. */
typedef struct {
    flow_compared_field_t *items;
    size_t count;
} fields_t;

static bool is_any_given(const char *flags)
{
    while (*flags != '\0' && !tool_given(*flags))
        flags++;
    return *flags != '\0';
}

static void check_options(void)
{
    if (tool_settings.output_filter != NULL && !is_any_given("abn"))
        tool_usage_error("-z filters only the outputs of whole records: -a, -b and -n");
    if (tool_given(EXIT_CODE) && tool_settings.once != NULL && is_any_given(output_flags))
        tool_usage_error(
            "--exit-code cannot go with --once or DFILE_ONCE, as a run that is skipped "
            "compares nothing; leave one out");
}

static side_t open_side(const char *name, const char *key)
{
    const flow_dfile_t from = front_dfile(name, tool_settings.input_filter);
    flow_input_t *input = front_open_input(&from);
    const side_t side = {input, front_key(input->layout, key)};
    if (!tool_given('H'))
        flow_declare_order(input, side.key, "use -H");
    return side;
}

static void add_shared_fields(fields_t *fields, side_t old, side_t new)
{
    const dfile_layout_t *layout = old.input->layout;
    for (size_t field = 0; field < layout->count; field++) {
        ssize_t other = dfile_layout_find(new.input->layout, tbox_slice_of(layout->names[field]));
        for (size_t i = 0; i < old.key->count; i++)
            if (old.key->parts[i].field == field)
                other = -1;
        if (other < 0)
            continue;
        const bool numeric = layout->types[field].kind == DFILE_NUMBER ||
                             new.input->layout->types[other].kind == DFILE_NUMBER;
        fields->items[fields->count++] =
            (flow_compared_field_t){layout->names[field], field, (size_t)other, numeric};
    }
}

/* A field that only `input` has is passed over only if a layout file chose it. */
static void add_lone_fields(fields_t *fields, const flow_input_t *input, const flow_input_t *other,
                            bool is_old)
{
    const dfile_layout_t *layout = input->layout;
    for (size_t field = 0; field < layout->count; field++) {
        const char *name = layout->names[field];
        if (dfile_layout_find(other->layout, tbox_slice_of(name)) >= 0)
            continue;
        if (other->fill_empty)
            fields->items[fields->count++] = (flow_compared_field_t){
                name, is_old ? field : FLOW_LACKING, is_old ? FLOW_LACKING : field, false};
        else if (!input->has_layout_file)
            tool_fail("%s lacks the field %s of %s; give it the option fill-empty to compare that "
                      "as empty, or leave the field out with dcat -f or a layout file",
                      other->layout->owner, tbox_show(tbox_slice_of(name)).text, layout->owner);
    }
}

/* A field of the key is paired by number too. */
static void make_numeric(fields_t fields, side_t old, side_t new, const char *list)
{
    tbox_strings_t names = {0};
    tool_check(dfile_split_fields(&names, list));
    for (size_t i = 0; i < names.count; i++) {
        front_field(new.input->layout, tbox_slice_of(names.items[i]));
        const size_t field = front_field(old.input->layout, tbox_slice_of(names.items[i]));
        for (size_t j = 0; j < fields.count; j++)
            fields.items[j].numeric |= fields.items[j].old_field == field;
        for (size_t part = 0; part < old.key->count; part++)
            if (old.key->parts[part].field == field)
                old.key->parts[part].method = DFILE_BY_NUMBER;
    }
    tbox_strings_free(&names);
}

static fields_t choose_fields(flow_run_t *run, side_t old, side_t new)
{
    const size_t most = old.input->layout->count + new.input->layout->count;
    fields_t fields = {tool_need(flow_allocate(run, most, sizeof *fields.items)), 0};
    add_shared_fields(&fields, old, new);
    if (is_any_given("cln") || tool_given(EXIT_CODE)) {
        add_lone_fields(&fields, old.input, new.input, true);
        add_lone_fields(&fields, new.input, old.input, false);
    }
    if (tool_given(NUMERIC))
        make_numeric(fields, old, new, tool_argument(NUMERIC));
    return fields;
}

static const flow_differences_t *plan(flow_run_t *run, side_t old, side_t new)
{
    const fields_t fields = choose_fields(run, old, new);
    dfile_key_agree(old.key, new.key);
    flow_comparison_t comparison = {.old = {flow_read(run, old.input), old.key},
                                    .fields = fields.items,
                                    .field_count = fields.count};
    comparison.new = (flow_keyed_t){flow_read(run, new.input), new.key};
    for (size_t i = 0; i < FLOW_COMPARISON_OUTPUTS; i++) {
        const bool is_list = i == FLOW_CHANGED_KEYS || i == FLOW_CHANGED_FIELDS;
        comparison.outputs[i] = front_dfile(tool_argument(output_flags[i]),
                                            is_list ? NULL : tool_settings.output_filter);
    }
    return front_need(flow_compare(&comparison));
}

/* To the other side, a rejected record looks like one that is not there. */
static void check_rejects(const flow_input_t *input, uint64_t lone, const char *looks, char flag)
{
    const dfile_read_counts_t counts = input->counts;
    const char *name = input->layout->owner;
    tool_check(dfile_refuse_all_rejected(name, counts.read, counts.rejected));
    if (counts.rejected > 0 && lone > 0 && tool_given(flag))
        tool_fail("%s: %" PRIu64
                  " rejected record%s may be among those that look %s; a run without "
                  "-%c publishes the rejects, so mend those, and compare again",
                  name, counts.rejected, tbox_plural(counts.rejected), looks, flag);
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *key = tool_required('k');
    const char *old_name = tool_required('i'), *new_name = tool_required('j');
    check_options();

    flow_run_t *run = front_start();
    const side_t old = open_side(old_name, key), new = open_side(new_name, key);
    const flow_differences_t *found = plan(run, old, new);
    tool_check(flow_execute(run));
    check_rejects(new.input, found->deleted, "deleted", 'b');
    check_rejects(old.input, found->added, "added", 'a');
    const bool differs = found->added + found->deleted + found->changed > 0;
    const int status = differs && tool_given(EXIT_CODE) ? EXIT_DIFFERENT : EXIT_SUCCESS;
    once_set_status(status);
    front_finish();
    return status;
}
