/* The main thread cuts the two sides into tasks, each a stretch of one batch from either side, and
 * any thread compares a task. A cut comes where the first of the two batches ends:
 *
 *     old:  1 2 4 6 7 | 8 9 .        The first task has 1 to 7, and the second 8 and 9. Records
 *     new:  2 3 4 7   | 9 10 11 .    with equal keys pair off in order, so if old's batch ended
 *                                    with one 7 and new had two, the second would wait.
 *
 * Whole records are encoded with the task. Changes are numbered, and so are written in order. */
#include "compare.h"

#include "dfile/value.h"

typedef struct {
    dfile_cursor_t cursor; /* its batch is kept, or is NULL */
    size_t end;
} stretch_t;

typedef struct {
    uint32_t *rows;
    size_t count, capacity;
    dfile_chunk_t chunk;
} picked_t;

/* A field that differs, in the records at these positions. */
typedef struct {
    uint32_t old, new, pair;
} change_t;

typedef struct {
    stretch_t old, new;
    picked_t picked[SELECTION_COUNT];
    change_t *changes;
    size_t change_count, change_capacity;
    dfile_interpreter_t (*interpreters)[2]; /* for each pair: of the old field, and the new */
} task_t;

static tbox_slice_t value_of(dfile_record_t record, size_t field)
{
    return field != LACKING ? dfile_record_value(record, field) : (tbox_slice_t){record.text, 0};
}

/* Returns 1, or 0 for an empty value. Any other that is no number is a failure. */
static int read_number(const side_t *side, const dfile_cursor_t *cursor, size_t field,
                       dfile_interpreter_t *interpreter, tbox_decimal_t *number)
{
    const dfile_layout_t *layout = side->key.layout;
    const tbox_slice_t value = dfile_record_value(dfile_cursor_record(cursor), field);
    if (interpreter->mark == '\0')
        *interpreter = dfile_interpreter(layout->types[field], NULL);
    if (dfile_read_number(interpreter, value, 0, number) != DFILE_ACCEPTED)
        return dfile_fail_at(cursor->batch, cursor->position, layout->names[field]);
    return number->scale != DFILE_EMPTY_SCALE;
}

static int numbers_differ(const diff_t *diff, task_t *task, const pair_t *pair)
{
    dfile_interpreter_t *interpreters = task->interpreters[pair - diff->pairs];
    tbox_decimal_t old, new;
    const int has_old =
        read_number(&diff->old, &task->old.cursor, pair->old_field, &interpreters[0], &old);
    const int has_new = has_old < 0 ? -1
                                    : read_number(&diff->new, &task->new.cursor, pair->new_field,
                                                  &interpreters[1], &new);
    if (has_new < 0)
        return -1;
    return has_old && has_new ? tbox_decimal_compare(old, new) != 0 : has_old != has_new;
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

static void pick(picked_t *picked, const dfile_cursor_t *cursor)
{
    picked->rows[picked->count++] = cursor->batch->rows[cursor->position];
}

static int compare_fields(const diff_t *diff, task_t *task)
{
    const dfile_cursor_t *cursor = &task->new.cursor;
    const dfile_record_t old = dfile_cursor_record(&task->old.cursor);
    const dfile_record_t new = dfile_cursor_record(cursor);
    if (diff->same_fields && are_identical(old, new, cursor->batch->field_count))
        return 0;
    const size_t before = task->change_count;
    if (TBOX_RESERVE(task->changes, task->change_capacity, before + diff->pair_count) < 0)
        return -1;
    for (uint32_t i = 0; i < diff->pair_count; i++) {
        const pair_t *pair = &diff->pairs[i];
        const int differs = pair->numeric ? numbers_differ(diff, task, pair)
                                          : !tbox_padded_equal(value_of(old, pair->old_field),
                                                               value_of(new, pair->new_field));
        if (differs < 0)
            return -1;
        if (differs)
            task->changes[task->change_count++] =
                (change_t){(uint32_t)task->old.cursor.position, (uint32_t)cursor->position, i};
    }
    if (task->change_count > before)
        pick(&task->picked[UPSERTS], cursor);
    return 0;
}

static int compare_records(const diff_t *diff, task_t *task)
{
    dfile_cursor_t *old = &task->old.cursor, *new = &task->new.cursor;
    while (old->position < task->old.end || new->position < task->new.end) {
        const int order = old->position == task->old.end ? 1
                          : new->position == task->new.end
                              ? -1
                              : tbox_padded_compare(dfile_cursor_key(old), dfile_cursor_key(new));
        if (order < 0) {
            pick(&task->picked[DELETED], old);
        } else if (order > 0) {
            pick(&task->picked[ADDED], new);
            pick(&task->picked[UPSERTS], new);
        } else if (compare_fields(diff, task) < 0) {
            return -1;
        }
        old->position += order <= 0;
        new->position += order >= 0;
    }
    return 0;
}

static const stretch_t *source_of(const task_t *task, size_t selection)
{
    return selection == DELETED ? &task->old : &task->new;
}

static int run_task(void *context, void *item, unsigned worker)
{
    (void)worker;
    const diff_t *diff = context;
    task_t *task = item;
    task->change_count = 0;
    if (task->interpreters == NULL &&
        !(task->interpreters = tbox_new(diff->pair_count, sizeof *task->interpreters)))
        return -1;
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        picked_t *picked = &task->picked[i];
        picked->count = 0;
        if (TBOX_RESERVE(picked->rows, picked->capacity, source_of(task, i)->end + 1) < 0)
            return -1;
    }
    if (compare_records(diff, task) < 0)
        return -1;
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        picked_t *picked = &task->picked[i];
        if (diff->selections[i].encoder == NULL)
            picked->count = 0;
        if (picked->count == 0)
            continue;
        dfile_batch_t batch = *source_of(task, i)->cursor.batch;
        batch.rows = picked->rows;
        batch.count = picked->count;
        if (dfile_encode(diff->selections[i].encoder, &batch, &picked->chunk) < 0)
            return -1;
    }
    return 0;
}

static void write_changes(diff_t *diff, const task_t *task)
{
    dfile_cursor_t old = task->old.cursor, new = task->new.cursor;
    for (const change_t *change = task->changes; change < task->changes + task->change_count;
         change++) {
        const pair_t *pair = &diff->pairs[change->pair];
        old.position = change->old;
        new.position = change->new;
        if (change == task->changes || change[-1].new != change->new)
            changes_add(&diff->changed, &new, ++diff->change_count, NULL);
        const field_change_t field = {tbox_slice_of(pair->name),
                                      value_of(dfile_cursor_record(&old), pair->old_field),
                                      value_of(dfile_cursor_record(&new), pair->new_field)};
        changes_add(&diff->changed_fields, &new, diff->change_count, &field);
    }
    changes_flush(&diff->changed);
    changes_flush(&diff->changed_fields);
}

static void release(stretch_t *stretch)
{
    if (stretch->cursor.batch != NULL)
        dfile_reader_release(stretch->cursor.reader, stretch->cursor.batch);
    *stretch = (stretch_t){0};
}

static int write_oldest(diff_t *diff, tbox_pipeline_t *pipeline)
{
    task_t *task = tbox_pipeline_collect(pipeline);
    if (task == NULL)
        return -1;
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        const picked_t *picked = &task->picked[i];
        selection_t *selection = &diff->selections[i];
        selection->count += picked->count;
        if (picked->count > 0 &&
            dfile_writer_write(selection->writer, picked->chunk.bytes, picked->chunk.count) < 0)
            return -1;
    }
    if (task->change_count > 0 && (diff->changed.encoder || diff->changed_fields.encoder))
        write_changes(diff, task);
    release(&task->old);
    release(&task->new);
    return 0;
}

/* Moves a cursor that has used up its batch, or has yet to start, on to the next. */
static int refill(const diff_t *diff, dfile_cursor_t *cursor)
{
    if (cursor->batch != NULL && cursor->position < cursor->batch->count)
        return 0;
    const uint64_t before = dfile_reader_counts(cursor->reader).read;
    cursor->position = 0;
    if (dfile_reader_next(cursor->reader, &cursor->batch) < 0)
        return -1;
    flow_note_progress(diff->run, dfile_reader_counts(cursor->reader).read - before);
    return 0;
}

static tbox_slice_t last_key(const dfile_cursor_t *cursor)
{
    return dfile_keys_at(&cursor->batch->keys, cursor->batch->count - 1);
}

static size_t search(const dfile_cursor_t *cursor, tbox_slice_t key, bool past)
{
    return dfile_keys_search(&cursor->batch->keys, cursor->position, cursor->batch->count, key,
                             past);
}

static stretch_t take(dfile_cursor_t *cursor, size_t end)
{
    const stretch_t stretch = {*cursor, end};
    dfile_batch_keep(cursor->batch);
    cursor->position = end;
    return stretch;
}

static void cut(dfile_cursor_t *old, dfile_cursor_t *new, task_t *task)
{
    if (old->batch == NULL) {
        task->new = take(new, new->batch->count);
    } else if (new->batch == NULL) {
        task->old = take(old, old->batch->count);
    } else {
        const int order = tbox_padded_compare(last_key(old), last_key(new));
        const tbox_slice_t key = last_key(order < 0 ? old : new);
        const size_t old_first = search(old, key, false), old_end = search(old, key, true);
        const size_t new_first = search(new, key, false), new_end = search(new, key, true);
        const size_t pairs = tbox_min(old_end - old_first, new_end - new_first);
        /* Records with no partner are settled only if the other batch goes on past their key. */
        task->old = take(old, order < 0 ? old_end : old_first + pairs);
        task->new = take(new, order > 0 ? new_end : new_first + pairs);
    }
}

/* A failure to read is told only if no task before it fails, as it would be with one thread. */
static int run_tasks(diff_t *diff, tbox_pipeline_t *pipeline, task_t tasks[], size_t depth)
{
    dfile_cursor_t *old = &diff->old.cursor, *new = &diff->new.cursor;
    char reason[TBOX_ERROR_SIZE] = "";
    for (size_t number = 0;; number++) {
        if (!tbox_pipeline_has_room(pipeline) && write_oldest(diff, pipeline) < 0)
            return -1;
        if (refill(diff, old) < 0 || refill(diff, new) < 0)
            snprintf(reason, sizeof reason, "%s", tbox_error());
        if (reason[0] != '\0' || (old->batch == NULL && new->batch == NULL))
            break;
        cut(old, new, &tasks[number % depth]);
        tbox_pipeline_submit(pipeline, &tasks[number % depth]);
    }
    while (tbox_pipeline_pending(pipeline) > 0)
        if (write_oldest(diff, pipeline) < 0)
            return -1;
    return reason[0] != '\0' ? tbox_fail("%s", reason) : 0;
}

static void free_task(task_t *task)
{
    release(&task->old);
    release(&task->new);
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        free(task->picked[i].rows);
        dfile_chunk_free(&task->picked[i].chunk);
    }
    free(task->changes);
    free(task->interpreters);
}

int diff_compare(diff_t *diff)
{
    const unsigned threads = flow_threads(diff->run);
    const size_t depth = tbox_pipeline_depth(threads);
    task_t *tasks = tbox_new(depth, sizeof *tasks);
    if (tasks == NULL)
        return -1;
    tbox_pool_t *before = tbox_pool_use(flow_pool(diff->run));
    tbox_pipeline_t *pipeline =
        tbox_pipeline_new(&(tbox_stage_t){run_task, diff, false}, 1, depth, threads);
    const int status = pipeline != NULL ? run_tasks(diff, pipeline, tasks, depth) : -1;
    tbox_pipeline_free(pipeline);
    tbox_pool_use(before);
    for (size_t i = 0; i < depth; i++)
        free_task(&tasks[i]);
    free(tasks);
    return status;
}
