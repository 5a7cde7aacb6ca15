/* Collecting a pivot's values, and naming a field after each. */
#include "columns.h"

#include "dfile/value.h"
#include "sexpr/clause.h"

/* The table's value for a key. */
typedef struct {
    size_t number;
    uint64_t arrival;   /* of the record that gave the spelling */
    size_t start, size; /* of that, among the spellings */
} column_t;

static void release(void *columns)
{
    tbox_table_free(&((flow_columns_t *)columns)->table);
    tbox_buffer_free(&((flow_columns_t *)columns)->spellings);
}

flow_columns_t *flow_columns_new(flow_run_t *run, const dfile_key_t *key)
{
    flow_columns_t *columns = flow_own(run, flow_allocate(run, 1, sizeof *columns), release);
    if (columns == NULL)
        return NULL;
    *columns = (flow_columns_t){.run = run, .key = key};
    return tbox_table_init(&columns->table) < 0 ? NULL : columns;
}

static const char *field_of(const flow_columns_t *columns)
{
    return columns->key->layout->names[columns->key->parts->field];
}

static int spell(flow_columns_t *columns, column_t *column, tbox_slice_t spelling, uint64_t arrival)
{
    column->arrival = arrival;
    if (spelling.size > column->size || spelling.size == 0) {
        column->start = columns->spellings.size;
        if (tbox_buffer_add(&columns->spellings, spelling) < 0)
            return -1;
    }
    column->size = spelling.size;
    memcpy(columns->spellings.data + column->start, spelling.data, spelling.size);
    return 0;
}

int flow_columns_note(flow_columns_t *columns, tbox_slice_t key, tbox_slice_t spelling,
                      uint64_t arrival)
{
    tbox_table_t *table = &columns->table;
    const uint64_t hash = tbox_hash(table->seed, key);
    const tbox_entry_t *entry = tbox_table_find(table, key, hash);
    if (entry != NULL) {
        column_t *column = tbox_entry_value(entry);
        return arrival < column->arrival ? spell(columns, column, spelling, arrival) : 0;
    }
    if (table->count == DFILE_MOST_FIELDS)
        return tbox_fail("%s has more values than the %d fields that a record may have",
                         field_of(columns), DFILE_MOST_FIELDS);
    if ((entry = tbox_table_add(table, key, hash, sizeof(column_t))) == NULL)
        return -1;
    column_t *column = tbox_entry_value(entry);
    *column = (column_t){.number = table->count - 1};
    return spell(columns, column, spelling, arrival) < 0 ? -1 : 1;
}

/* The entries in the order that they were added, to be freed; or NULL. */
static const tbox_entry_t **list_entries(const tbox_table_t *table)
{
    const tbox_entry_t **entries = tbox_new(table->count, sizeof(tbox_entry_t *));
    for (size_t i = 0; entries != NULL && i < table->count; i++)
        entries[i] = tbox_table_next(table, i > 0 ? entries[i - 1] : NULL);
    return entries;
}

static int compare_keys(const void *a, const void *b)
{
    return tbox_padded_compare(tbox_entry_key(*(const tbox_entry_t *const *)a),
                               tbox_entry_key(*(const tbox_entry_t *const *)b));
}

static int compare_numbers(const void *a, const void *b)
{
    const column_t *left = tbox_entry_value(*(const tbox_entry_t *const *)a);
    const column_t *right = tbox_entry_value(*(const tbox_entry_t *const *)b);
    return (left->number > right->number) - (left->number < right->number);
}

int flow_columns_sort(flow_columns_t *columns)
{
    const tbox_entry_t **entries = list_entries(&columns->table);
    if (entries == NULL)
        return -1;
    qsort(entries, columns->table.count, sizeof(tbox_entry_t *), compare_keys);
    for (size_t i = 0; i < columns->table.count; i++)
        ((column_t *)tbox_entry_value(entries[i]))->number = i;
    free(entries);
    return 0;
}

/* A field must have a name, so that of the empty value is made up. */
static int add_field(const flow_columns_t *columns, const column_t *column, dfile_layout_t *layout,
                     dfile_type_t type)
{
    tbox_slice_t name = {columns->spellings.data + column->start, column->size};
    char *made = NULL;
    if (name.size == 0 && (made = tbox_format("%s_empty", field_of(columns))) == NULL)
        return -1;
    name = made != NULL ? tbox_slice_of(made) : name;
    const ssize_t other = dfile_layout_find(layout, name);
    const int status =
        other < 0 ? dfile_layout_add_typed(layout, name, type)
                  : tbox_fail("the value %s of %s cannot name a field, as there is one named %s; "
                              "first change the values with ( compute ), say with upper or concat",
                              tbox_show(name).text, field_of(columns), layout->names[other]);
    free(made);
    return status;
}

int flow_columns_lay_out(const flow_columns_t *columns, dfile_layout_t *layout, dfile_type_t type)
{
    const tbox_entry_t **entries = list_entries(&columns->table);
    if (entries == NULL)
        return -1;
    qsort(entries, columns->table.count, sizeof(tbox_entry_t *), compare_numbers);
    int status = 0;
    for (size_t i = 0; i < columns->table.count && status == 0; i++)
        status = add_field(columns, tbox_entry_value(entries[i]), layout, type);
    free(entries);
    return status;
}

size_t *flow_columns_find(const flow_columns_t *columns, const dfile_frame_t *frame,
                          const dfile_keys_t *keys)
{
    uint64_t *hashes = tbox_stack_push(frame->stack, frame->count, sizeof *hashes);
    size_t *found = tbox_stack_push(frame->stack, frame->count, sizeof *found);
    if (hashes == NULL || found == NULL)
        return NULL;
    const tbox_probes_t probes = {keys->bytes.data, keys->offsets, hashes, NULL, frame->count};
    tbox_hash_all(&probes, hashes);
    tbox_table_find_all(&columns->table, &probes, found);
    for (size_t position = 0; position < frame->count; position++)
        if (found[position] != TBOX_ABSENT)
            found[position] =
                ((const column_t *)(columns->table.entries.data + found[position]))->number;
    return found;
}

/* The step that checks the values against the list, while the records still have their places. */
typedef struct {
    flow_step_t step;
    const flow_columns_t *columns;
} check_t;

static int check(flow_step_t *step, flow_work_t *work)
{
    const flow_columns_t *columns = ((check_t *)step)->columns;
    dfile_frame_t *frame = &work->frame;
    const size_t *found = NULL;
    if (dfile_key_encode_frame(columns->key, frame, work->state) < 0 ||
        (found = flow_columns_find(columns, frame, work->state)) == NULL)
        return -1;
    for (size_t position = 0; position < frame->count; position++) {
        if (found[position] != TBOX_ABSENT)
            continue;
        const uint32_t row = frame->rows[position];
        const dfile_texts_t values = frame->vectors[columns->key->parts->field].texts;
        tbox_set_error(
            "%s is not among the pivot's values; add it to ( on ), or leave such records "
            "out with ( where )",
            tbox_show(dfile_text_at(values, row)).text);
        dfile_frame_fault(frame, row, field_of(columns));
        frame->count = position;
    }
    return 0;
}

static int use(flow_step_t *step)
{
    flow_input(step, 0)->place_used = true;
    return flow_pass_use(step);
}

static void free_state(void *keys)
{
    dfile_keys_free(keys);
}

static const flow_kind_t kind = {
    .name = "pivot",
    .size = sizeof(check_t),
    .state_size = sizeof(dfile_keys_t),
    .use = use,
    .process = check,
    .free_state = free_state,
};

/* A word is encoded as a record of one field, which has the column's dates= and zone=. Its
 * numbers have a point. */
static int add_word(flow_columns_t *columns, const dfile_key_t *key, const sexpr_t *word,
                    dfile_builder_t *builder, dfile_keys_t *keys)
{
    const tbox_slice_t value =
        tbox_slice_of(word->text + (word->bare > 0 && word->text[0] == '\''));
    if (dfile_builder_start(builder, 1, NULL) < 0 || dfile_builder_add(builder, value) < 0 ||
        dfile_builder_end_record(builder, 0) < 0 ||
        dfile_key_encode(key, dfile_builder_batch(builder), keys) < 0)
        return sexpr_fail_within(word);
    const int added = flow_columns_note(columns, dfile_keys_at(keys, 0), value, 0);
    return added == 0 ? sexpr_fail(word, "the value %s is listed twice", tbox_show(value).text)
                      : added;
}

flow_stream_t *flow_columns_list(flow_columns_t *columns, flow_stream_t *input,
                                 const sexpr_t words[], size_t count)
{
    dfile_layout_t *layout = flow_new_layout(columns->run, input->layout);
    dfile_key_part_t part = *columns->key->parts;
    const dfile_key_t key = {layout, &part, .count = 1};
    dfile_type_t type = {.point = '.',
                         .notation = columns->key->layout->types[part.field].notation};
    part.field = 0;
    if (layout == NULL || dfile_derive_notation(&type, &layout->arena) < 0 ||
        dfile_layout_add_typed(layout, tbox_slice_of(field_of(columns)), type) < 0)
        return NULL;

    dfile_builder_t builder = {0};
    dfile_keys_t keys = {0};
    int status = 0;
    for (size_t i = 0; i < count && status >= 0; i++)
        status = add_word(columns, &key, &words[i], &builder, &keys);
    dfile_builder_free(&builder);
    dfile_keys_free(&keys);

    check_t *self = status >= 0 ? flow_add_step(columns->run, &kind, &input, 1) : NULL;
    if (self == NULL)
        return NULL;
    self->step.label = "check";
    self->columns = columns;
    return &self->step.output;
}
