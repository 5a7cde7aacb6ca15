/* The old and the new records are numbered within each key, so that repeated keys pair off in their
 * order, and are then joined in full. One visit of the pairs counts, totals and lists them.
 *
 * A pair's fields have made-up names, so that no user's name needs quoting: k0... for the key, n
 * for the number, o0... and n0... for the other fields, and `old` and `new` where there is such a
 * side.
 */
#include "changes.h"

#include <inttypes.h>

#include "dfile/value.h"
#include "flow/join.h"

enum { OLD, NEW };
enum { MOST_LARGEST = 10 };

typedef enum { ADDED, REMOVED, CHANGED, UNCHANGED, CHANGE_COUNT } change_t;
static const char *const words[] = {"added", "removed", "changed", "unchanged"};

typedef struct {
    const char *name;
    bool is_key;
    size_t places[2];  /* in a pair */
    size_t columns[2]; /* in the list of changes */
    dfile_interpreter_t interpreters[2];
    tbox_decimal_t totals[2];
    bool has_numbers, has_others;
} field_t;

typedef struct {
    tbox_decimal_t size;
    tbox_buffer_t line;
} largest_t;

struct flow_changes {
    flow_versions_t versions;
    flow_change_list_t *list;
    field_t *fields;
    size_t field_count, markers[2];
    uint64_t counts[CHANGE_COUNT];
    largest_t largest[MOST_LARGEST];
    size_t largest_count;
    dfile_builder_t listed;
};

static tbox_decimal_t subtract(tbox_decimal_t a, tbox_decimal_t b)
{
    tbox_decimal_add(&a, (tbox_decimal_t){-b.units, b.scale});
    return a;
}

/* Returns 0 for anything but a number. */
static tbox_decimal_t add_to_total(field_t *field, int side, tbox_slice_t text)
{
    tbox_decimal_t number;
    if (text.size == 0 || field->has_others)
        return (tbox_decimal_t){0};
    field->has_others =
        dfile_read_number(&field->interpreters[side], text, 0, &number) != DFILE_ACCEPTED ||
        (number.scale != DFILE_EMPTY_SCALE && !tbox_decimal_add(&field->totals[side], number));
    if (field->has_others || number.scale == DFILE_EMPTY_SCALE)
        return (tbox_decimal_t){0};
    field->has_numbers = true;
    return number;
}

static tbox_slice_t value_of(const field_t *field, int side, dfile_record_t pair)
{
    return dfile_record_value(pair, field->places[side]);
}

static bool differs(const field_t *field, dfile_record_t pair)
{
    return !tbox_slice_equal(value_of(field, OLD, pair), value_of(field, NEW, pair));
}

/* `size` gets the largest difference of any number in the pair. */
static change_t total_pair(flow_changes_t *self, dfile_record_t pair, tbox_decimal_t *size)
{
    const bool has_old = dfile_record_value(pair, self->markers[OLD]).size > 0,
               has_new = dfile_record_value(pair, self->markers[NEW]).size > 0,
               stays = has_old && self->versions.appends;
    bool is_changed = false;
    *size = (tbox_decimal_t){0};
    for (field_t *field = self->fields; field < self->fields + self->field_count; field++) {
        if (field->is_key && self->versions.key != NULL)
            continue;
        const tbox_slice_t none = {"", 0}, old = has_old ? value_of(field, OLD, pair) : none,
                           new = has_new ? value_of(field, NEW, pair)
                                 : stays ? old
                                         : none;
        tbox_decimal_t difference =
            subtract(add_to_total(field, NEW, new), add_to_total(field, OLD, old));
        difference.units *= difference.units < 0 ? -1 : 1;
        if (tbox_decimal_compare(difference, *size) > 0)
            *size = difference;
        is_changed |= !tbox_slice_equal(old, new);
    }
    return stays        ? UNCHANGED
           : !has_old   ? ADDED
           : !has_new   ? REMOVED
           : is_changed ? CHANGED
                        : UNCHANGED;
}

static int describe_change(const flow_changes_t *self, change_t change, dfile_record_t pair,
                           tbox_buffer_t *line)
{
    line->size = 0;
    int status = tbox_buffer_format(line, "%s ", words[change]);
    const size_t start = line->size;
    for (const field_t *field = self->fields;
         field < self->fields + self->field_count && status == 0; field++) {
        if (!field->is_key && !differs(field, pair))
            continue;
        status = flow_show_field(line, line->size == start, field->name,
                                 value_of(field, change == ADDED ? NEW : OLD, pair));
        if (status == 0 && change == CHANGED && !field->is_key)
            status = tbox_buffer_format(line, " -> ") < 0
                         ? -1
                         : flow_show_value(line, value_of(field, NEW, pair));
    }
    return status;
}

static int keep_if_largest(flow_changes_t *self, change_t change, dfile_record_t pair,
                           tbox_decimal_t size)
{
    size_t place = self->largest_count;
    while (place > 0 && tbox_decimal_compare(size, self->largest[place - 1].size) > 0)
        place--;
    if (place == MOST_LARGEST)
        return 0;
    self->largest_count += self->largest_count < MOST_LARGEST;
    const size_t last = self->largest_count - 1;
    const tbox_buffer_t spare = self->largest[last].line;
    memmove(self->largest + place + 1, self->largest + place, (last - place) * sizeof(largest_t));
    self->largest[place] = (largest_t){size, spare};
    return describe_change(self, change, pair, &self->largest[place].line);
}

static int list_change(flow_changes_t *self, change_t change, dfile_record_t pair,
                       tbox_slice_t values[])
{
    values[0] = tbox_slice_of(self->versions.name);
    values[1] = tbox_slice_of(words[change]);
    for (const field_t *field = self->fields; field < self->fields + self->field_count; field++)
        for (int side = OLD; side <= NEW; side++)
            values[field->columns[side]] = value_of(field, side, pair);
    for (size_t i = 0; i < self->list->layout->count; i++)
        if (dfile_builder_add(&self->listed, values[i].size > 0 ? values[i] : tbox_slice_of("")) <
            0)
            return -1;
    return dfile_builder_end_record(&self->listed, 0);
}

static int visit_pairs(void *context, const dfile_batch_t *batch)
{
    flow_changes_t *self = context;
    const flow_change_list_t *list = self->list;
    tbox_slice_t *values = tbox_new(list->layout->count, sizeof *values);
    int status =
        values != NULL ? dfile_builder_start(&self->listed, list->layout->count, NULL) : -1;
    for (size_t i = 0; i < batch->count && status == 0; i++) {
        const dfile_record_t pair = dfile_batch_record(batch, i);
        tbox_decimal_t size;
        const change_t change = total_pair(self, pair, &size);
        self->counts[change]++;
        if (change != UNCHANGED && (keep_if_largest(self, change, pair, size) < 0 ||
                                    (list->encoder && list_change(self, change, pair, values) < 0)))
            status = -1;
    }
    free(values);
    if (status < 0 || self->listed.batch.count == 0)
        return status;
    const dfile_batch_t *listed = dfile_builder_batch(&self->listed);
    return listed != NULL ? dfile_write_batch(list->encoder, listed) : -1;
}

static const char *place_name(const flow_changes_t *self, size_t field, int side)
{
    return flow_format(self->versions.new->step->run, "%c%zu",
                       self->fields[field].is_key ? 'k' : "on"[side], field);
}

/* Gives one side's fields their made-up names. One that it lacks is empty. */
static flow_stream_t *arrange(const flow_changes_t *self, flow_stream_t *stream, int side)
{
    flow_run_t *run = stream->step->run;
    const dfile_layout_t *layout = stream->layout;
    flow_choice_t *choices = flow_allocate(run, self->field_count, sizeof *choices);
    tbox_buffer_t lacking = {0}, key = {0};
    size_t count = 0;
    int status = choices != NULL ? 0 : -1;
    for (size_t i = 0; i < self->field_count && status == 0; i++) {
        const ssize_t field = dfile_layout_find(layout, tbox_slice_of(self->fields[i].name));
        const char *name = place_name(self, i, side);
        if (name == NULL || (self->fields[i].is_key && tbox_buffer_format(&key, " %s", name) < 0))
            status = -1;
        else if (field < 0)
            status = tbox_buffer_format(&lacking, " ( %s \"\" )", name);
        else
            choices[count++] = (flow_choice_t){name, (size_t)field};
    }
    stream = status < 0
                 ? NULL
                 : flow_add_steps(flow_choose(stream, choices, count), "( compute ( %s 1 )%s )",
                                  side == OLD ? "old" : "new", tbox_buffer_slice(&lacking).data);
    if (self->versions.old != NULL && !self->versions.appends)
        stream = flow_add_steps(stream, "( window ( by%s ) ( n ( row-number ) ) )",
                                tbox_buffer_slice(&key).data);
    tbox_buffer_free(&lacking);
    tbox_buffer_free(&key);
    return stream;
}

static bool is_shared(const char *name)
{
    return name[0] == 'k' || strcmp(name, "n") == 0;
}

static flow_stream_t *join_sides(flow_stream_t *const sides[2])
{
    flow_run_t *run = sides[NEW]->step->run;
    const dfile_layout_t *old = sides[OLD]->layout, *new = sides[NEW]->layout;
    dfile_key_t *old_key = flow_new_key(run, old), *new_key = flow_new_key(run, new);
    flow_choice_t *copies = flow_allocate(run, old->count, sizeof *copies);
    flow_join_t join = {FLOW_FULL, .input_key = new_key, .side_key = old_key, .copies = copies};
    if (old_key == NULL || new_key == NULL || copies == NULL)
        return NULL;
    for (size_t field = 0; field < old->count; field++) {
        const ssize_t other = dfile_layout_find(new, tbox_slice_of(old->names[field]));
        if (!is_shared(old->names[field]))
            copies[join.copy_count++].field = field;
        else if (dfile_key_add(old_key, (dfile_key_part_t){field, .stated = true}) < 0 ||
                 dfile_key_add(new_key, (dfile_key_part_t){(size_t)other, .stated = true}) < 0)
            return NULL;
    }
    return flow_join(sides[NEW], sides[OLD], &join);
}

/* With no old file, the new one's layout stands in for it. */
static flow_stream_t *pair_sides(const flow_changes_t *self)
{
    const flow_versions_t *versions = &self->versions;
    flow_stream_t *old = versions->old != NULL ? versions->old : flow_limit(versions->new, 0);
    flow_stream_t *const sides[] = {old != NULL ? arrange(self, old, OLD) : NULL,
                                    arrange(self, versions->new, NEW)};
    if (sides[OLD] == NULL || sides[NEW] == NULL)
        return NULL;
    return versions->old == NULL || versions->appends ? flow_stack(sides, 2) : join_sides(sides);
}

/* The key's fields come first. */
static int list_fields(flow_changes_t *self, flow_run_t *run)
{
    const flow_versions_t *versions = &self->versions;
    const tbox_strings_t *key = versions->key;
    dfile_layout_t *all = flow_new_layout(run, versions->new->layout);
    for (size_t i = 0; all != NULL && key != NULL && i < key->count; i++)
        if (dfile_layout_add(all, tbox_slice_of(key->items[i])) < 0)
            return -1;
    if (all == NULL || dfile_layout_add_missing(all, versions->new->layout) < 0 ||
        (versions->old != NULL && dfile_layout_add_missing(all, versions->old->layout) < 0) ||
        (self->fields = flow_allocate(run, all->count, sizeof *self->fields)) == NULL)
        return -1;
    for (size_t i = 0; i < all->count; i++)
        self->fields[i] = (field_t){all->names[i], .is_key = key == NULL || i < key->count};
    self->field_count = all->count;
    return 0;
}

/* A key's field keeps its name, unless that is taken. */
static ssize_t find_column(const flow_changes_t *self, flow_run_t *run, const field_t *field,
                           int side)
{
    dfile_layout_t *layout = self->list->layout;
    const ssize_t same = dfile_layout_find(layout, tbox_slice_of(field->name));
    const char *prefix = !field->is_key           ? (side == OLD ? "old_" : "new_")
                         : same == 0 || same == 1 ? "key_"
                                                  : "";
    const char *name = flow_format(run, "%s%s", prefix, field->name);
    if (name == NULL || (dfile_layout_find(layout, tbox_slice_of(name)) < 0 &&
                         dfile_layout_add(layout, tbox_slice_of(name)) < 0))
        return -1;
    return dfile_layout_find(layout, tbox_slice_of(name));
}

static int place_fields(flow_changes_t *self, flow_run_t *run, const dfile_layout_t *pairs)
{
    self->markers[OLD] = (size_t)dfile_layout_find(pairs, tbox_slice_of("old"));
    self->markers[NEW] = (size_t)dfile_layout_find(pairs, tbox_slice_of("new"));
    for (size_t i = 0; i < self->field_count; i++) {
        field_t *field = &self->fields[i];
        for (int side = OLD; side <= NEW; side++) {
            const char *name = place_name(self, i, side);
            const ssize_t column = name != NULL ? find_column(self, run, field, side) : -1;
            if (column < 0)
                return -1;
            field->columns[side] = (size_t)column;
            field->places[side] = (size_t)dfile_layout_find(pairs, tbox_slice_of(name));
            field->interpreters[side] = dfile_interpreter(pairs->types[field->places[side]], NULL);
        }
    }
    return 0;
}

static void release(void *object)
{
    flow_changes_t *self = object;
    for (size_t i = 0; i < MOST_LARGEST; i++)
        tbox_buffer_free(&self->largest[i].line);
    dfile_builder_free(&self->listed);
}

flow_changes_t *flow_compare_versions(const flow_versions_t *versions, flow_change_list_t *list)
{
    flow_run_t *run = versions->new->step->run;
    flow_changes_t *self = flow_own(run, flow_allocate(run, 1, sizeof *self), release);
    if (self == NULL)
        return NULL;
    self->versions = *versions;
    self->list = list;
    flow_stream_t *pairs = list_fields(self, run) == 0 ? pair_sides(self) : NULL;
    if (pairs == NULL || place_fields(self, run, pairs->layout) < 0 ||
        flow_visit(pairs, visit_pairs, self) < 0)
        return NULL;
    return self;
}

/* A total keeps all its places. */
static int add_number(tbox_buffer_t *text, const char *before, tbox_decimal_t number)
{
    char digits[TBOX_DECIMAL_TEXT_SIZE];
    const size_t size = tbox_decimal_print(number, '.', digits);
    const char *point = memchr(digits, '.', size);
    const int zeros = number.scale - (point != NULL ? (int)(digits + size - point - 1) : 0);
    return tbox_buffer_format(text, "%s%.*s%s%.*d", before, (int)size, digits,
                              point == NULL && zeros > 0 ? "." : "", zeros, 0);
}

static int report_total(const field_t *field, tbox_buffer_t *report)
{
    const tbox_decimal_t change = subtract(field->totals[NEW], field->totals[OLD]);
    if (!field->has_numbers || field->has_others)
        return 0;
    if (tbox_buffer_format(report, "  total of ") < 0 ||
        flow_show_value(report, tbox_slice_of(field->name)) < 0 ||
        add_number(report, ": ", field->totals[OLD]) < 0 ||
        add_number(report, " -> ", field->totals[NEW]) < 0 ||
        (change.units != 0 && add_number(report, change.units > 0 ? " (+" : " (", change) < 0))
        return -1;
    return tbox_buffer_format(report, "%s\n", change.units != 0 ? ")" : "");
}

int flow_report_changes(const flow_changes_t *changes, tbox_buffer_t *report)
{
    const tbox_strings_t *key = changes->versions.key;
    int status = tbox_buffer_format(report, "%s", changes->versions.name);
    for (change_t change = ADDED; change < CHANGE_COUNT && status == 0; change++)
        status = tbox_buffer_format(report, "%s %" PRIu64 " %s", change == ADDED ? ":" : ",",
                                    changes->counts[change], words[change]);
    for (size_t i = 0; key != NULL && i < key->count && status == 0; i++)
        status = tbox_buffer_format(report, "%s %s", i == 0 ? "; by" : ",", key->items[i]);
    status = status < 0 ? -1 : tbox_buffer_format(report, "\n");
    for (size_t i = 0; i < changes->field_count && status == 0; i++)
        status = report_total(&changes->fields[i], report);
    for (size_t i = 0; i < changes->largest_count && status == 0; i++)
        status = tbox_buffer_format(report, "  %s\n", changes->largest[i].line.data);
    return status;
}
