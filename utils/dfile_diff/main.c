/* dfile_diff: finds the records added, deleted and changed between two sorted dfiles. */
#include <inttypes.h>

#include "report.h"
#include "tbox/decimal.h"

enum { NUMERIC = TOOL_LONG_ONLY };

static const tool_t tool = {
    .name = "dfile_diff",
    .usage = "[-a DFILE] [-b DFILE] [-c DFILE] [-l DFILE] [-n DFILE] [OPTION...] -k FIELDS "
             "-i DFILE -j DFILE",
    .summary = "Compare two dfiles that are in key order. Differences are no failure.",
    .example = "dfile_diff -k id -i monday.csv -j tuesday.csv -n upserts.csv -b deletes.csv",
    .options =
        (const tool_option_t[]){
            {'k', "key", "FIELDS", "the key, in both dfiles: FIELD[.a|.d][.a|.n|.h],...", false},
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

typedef struct {
    dfile_key_t key;
    dfile_cursor_t cursor;
    bool has_layout_file;
} side_t;

/* A field that both have, and that is not in the key. */
typedef struct {
    size_t old_field, new_field;
    bool numeric;
} pair_t;

typedef struct {
    flow_run_t *run;
    side_t old, new;
    bool same_fields; /* in the same order, and none of them numeric */
    pair_t *pairs;
    size_t pair_count;
    uint64_t change_count;
    selection_t added, deleted, upserts;
    changes_t changed, changed_fields;
} diff_t;

static void open_side(side_t *side, const char *name, const char *key)
{
    const flow_dfile_t from = front_dfile(name, tool_settings.input_filter);
    flow_input_t *input = front_open_input(&from);
    side->key.layout = input->layout;
    tool_check(dfile_key_parse(&side->key, key));
    input->order = &side->key;
    side->has_layout_file = input->has_layout_file;
    side->cursor.reader = tool_need(flow_input_reader(input));
}

static void advance(const diff_t *diff, dfile_cursor_t *cursor)
{
    if (cursor->batch != NULL && ++cursor->position < cursor->batch->count)
        return;
    const uint64_t before = dfile_reader_counts(cursor->reader).read;
    tool_check(dfile_cursor_next(cursor));
    flow_note_progress(diff->run, dfile_reader_counts(cursor->reader).read - before);
}

static void pair_fields(diff_t *diff)
{
    const dfile_layout_t *old = diff->old.key.layout;
    diff->pairs = tool_need(tbox_new(old->count, sizeof *diff->pairs));
    for (size_t field = 0; field < old->count; field++) {
        ssize_t other = dfile_layout_find(diff->new.key.layout, tbox_slice_of(old->names[field]));
        for (size_t i = 0; i < diff->old.key.count; i++)
            if (diff->old.key.parts[i].field == field)
                other = -1;
        if (other < 0)
            continue;
        bool numeric = old->types[field].kind == DFILE_NUMBER ||
                       diff->new.key.layout->types[other].kind == DFILE_NUMBER;
        diff->pairs[diff->pair_count++] = (pair_t){field, (size_t)other, numeric};
    }
}

/* Warns of a field that only `side` has, unless a layout file chose it. Returns whether it did. */
static bool warn_of_lone_field(const side_t *side, const side_t *other)
{
    const dfile_layout_t *layout = side->key.layout;
    for (size_t field = 0; field < layout->count && !side->has_layout_file; field++) {
        const tbox_slice_t name = tbox_slice_of(layout->names[field]);
        if (dfile_layout_find(other->key.layout, name) >= 0)
            continue;
        tbox_warn("%s: the field %s is not compared, as %s lacks it; to leave it out, choose the "
                  "fields with dcat -f or a layout file",
                  layout->owner, tbox_show(name).text, other->key.layout->owner);
        return true;
    }
    return false;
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

/* False for an empty value. Any other that is no number ends the run. */
static bool read_number(const side_t *side, size_t field, tbox_decimal_t *number)
{
    const dfile_layout_t *layout = side->key.layout;
    const tbox_slice_t value = dfile_record_value(dfile_cursor_record(&side->cursor), field);
    const tbox_reading_t reading =
        tbox_decimal_parse_padded(value, layout->types[field].point, number);
    if (reading != TBOX_NUMBER && reading != TBOX_NO_NUMBER) {
        tbox_decimal_refuse(value, layout->types[field].point, reading);
        tool_check(dfile_fail_at(side->cursor.batch, side->cursor.position, layout->names[field]));
    }
    return reading == TBOX_NUMBER;
}

static bool are_equal_numbers(const diff_t *diff, const pair_t *pair)
{
    tbox_decimal_t old, new;
    const bool has_old = read_number(&diff->old, pair->old_field, &old);
    const bool has_new = read_number(&diff->new, pair->new_field, &new);
    return has_old && has_new ? tbox_decimal_compare(old, new) == 0 : has_old == has_new;
}

static bool is_at_batch_end(const dfile_cursor_t *cursor)
{
    return cursor->position + 1 == cursor->batch->count;
}

static void advance_old(diff_t *diff)
{
    if (is_at_batch_end(&diff->old.cursor))
        selection_flush(&diff->deleted);
    advance(diff, &diff->old.cursor);
}

static void advance_new(diff_t *diff)
{
    if (is_at_batch_end(&diff->new.cursor)) {
        selection_flush(&diff->added);
        selection_flush(&diff->upserts);
        changes_flush(&diff->changed);
        changes_flush(&diff->changed_fields);
    }
    advance(diff, &diff->new.cursor);
}

/* Most pairs are the same throughout, and that is quicker to see of whole records. */
static bool are_identical(dfile_record_t a, dfile_record_t b, size_t field_count)
{
    const uint32_t shift = b.starts[0] - a.starts[0];
    uint32_t moved = 0;
    for (size_t field = 1; field <= field_count; field++)
        moved |= (b.starts[field] - a.starts[field]) ^ shift;
    return moved == 0 && memcmp(a.text + a.starts[0], b.text + b.starts[0],
                                a.starts[field_count] - a.starts[0] - 1) == 0;
}

static void compare_fields(diff_t *diff)
{
    const dfile_cursor_t *cursor = &diff->new.cursor;
    const dfile_record_t old = dfile_cursor_record(&diff->old.cursor);
    const dfile_record_t new = dfile_cursor_record(cursor);
    if (diff->same_fields && are_identical(old, new, cursor->batch->field_count))
        return;
    bool changed = false;
    for (const pair_t *pair = diff->pairs; pair < diff->pairs + diff->pair_count; pair++) {
        field_change_t change = {.original = dfile_record_value(old, pair->old_field),
                                 .subsequent = dfile_record_value(new, pair->new_field)};
        if (pair->numeric ? are_equal_numbers(diff, pair)
                          : tbox_padded_equal(change.original, change.subsequent))
            continue;
        changed = true;
        change.name = tbox_slice_of(diff->old.key.layout->names[pair->old_field]);
        changes_add(&diff->changed_fields, cursor, diff->change_count + 1, &change);
    }
    if (changed) {
        changes_add(&diff->changed, cursor, ++diff->change_count, NULL);
        selection_add(&diff->upserts, cursor);
    }
}

static void compare(diff_t *diff)
{
    dfile_cursor_t *old = &diff->old.cursor, *new = &diff->new.cursor;
    advance(diff, old);
    advance(diff, new);
    while (old->batch != NULL || new->batch != NULL) {
        int order = old->batch == NULL ? 1
                    : new->batch == NULL
                        ? -1
                        : tbox_padded_compare(dfile_cursor_key(old), dfile_cursor_key(new));
        if (order < 0) {
            selection_add(&diff->deleted, old);
        } else if (order > 0) {
            selection_add(&diff->added, new);
            selection_add(&diff->upserts, new);
        } else {
            compare_fields(diff);
        }
        if (order <= 0)
            advance_old(diff);
        if (order >= 0)
            advance_new(diff);
    }
}

/* To the other side, a rejected record looks like one that is not there. */
static void check_rejects(const side_t *side, bool matters, const char *looks)
{
    const dfile_read_counts_t counts = dfile_reader_counts(side->cursor.reader);
    const char *name = side->key.layout->owner;
    tool_check(dfile_refuse_all_rejected(name, counts.read, counts.rejected));
    if (counts.rejected > 0 && matters)
        tbox_warn("%s: %" PRIu64 " rejected record%s may be among those written as %s; mend the "
                  "rejects, and compare again",
                  name, counts.rejected, tbox_plural(counts.rejected), looks);
}

static void free_diff(diff_t *diff)
{
    free(diff->added.rows);
    free(diff->deleted.rows);
    free(diff->upserts.rows);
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
    open_side(&diff.old, old, key);
    open_side(&diff.new, new, key);
    pair_fields(&diff);
    if ((tool_given('c') || tool_given('l') || tool_given('n')) &&
        !warn_of_lone_field(&diff.old, &diff.new))
        warn_of_lone_field(&diff.new, &diff.old);
    if (tool_given(NUMERIC))
        make_numeric(&diff, tool_argument(NUMERIC));
    diff.same_fields = dfile_layout_equal(diff.old.key.layout, diff.new.key.layout);
    for (size_t i = 0; i < diff.pair_count; i++)
        diff.same_fields &= !diff.pairs[i].numeric;
    dfile_key_agree(&diff.old.key, &diff.new.key);
    selection_open(&diff.added, tool_argument('a'), diff.new.key.layout);
    selection_open(&diff.deleted, tool_argument('b'), diff.old.key.layout);
    changes_open(&diff.changed, tool_argument('c'), &diff.new.key, false);
    changes_open(&diff.changed_fields, tool_argument('l'), &diff.new.key, true);
    selection_open(&diff.upserts, tool_argument('n'), diff.new.key.layout);

    compare(&diff);
    check_rejects(&diff.new, diff.deleted.count > 0, "deleted");
    check_rejects(&diff.old, diff.added.count > 0, "added");
    int status = front_finish();
    free_diff(&diff);
    return status;
}
