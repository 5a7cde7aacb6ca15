/* Comparing two stretches of records, which are in key order. */
#include "task.h"

/* Returns 1, or 0 for an empty value. Any other that is no number is a failure. */
static int read_number(const dfile_layout_t *layout, const dfile_cursor_t *cursor, size_t field,
                       dfile_interpreter_t *interpreter, tbox_decimal_t *number)
{
    const tbox_slice_t value = dfile_record_value(dfile_cursor_record(cursor), field);
    if (interpreter->mark == '\0')
        *interpreter = dfile_interpreter(layout->types[field], NULL);
    if (dfile_read_number(interpreter, value, 0, number) != DFILE_ACCEPTED) {
        dfile_prefix_place(cursor->batch, cursor->position, layout->names[field]);
        return flow_side_blame(cursor);
    }
    return number->scale != DFILE_EMPTY_SCALE;
}

static int numbers_differ(const comparer_t *comparer, task_t *task,
                          const flow_compared_field_t *field)
{
    dfile_interpreter_t *interpreters = task->interpreters[field - comparer->plan.fields];
    tbox_decimal_t old, new;
    const int has_old = read_number(comparer->plan.old.key->layout, &task->old.cursor,
                                    field->old_field, &interpreters[0], &old);
    const int has_new = has_old < 0 ? -1
                                    : read_number(comparer->plan.new.key->layout, &task->new.cursor,
                                                  field->new_field, &interpreters[1], &new);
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

static int compare_fields(const comparer_t *comparer, task_t *task)
{
    const dfile_cursor_t *cursor = &task->new.cursor;
    const dfile_record_t old = dfile_cursor_record(&task->old.cursor);
    const dfile_record_t new = dfile_cursor_record(cursor);
    if (comparer->same_fields && are_identical(old, new, cursor->batch->field_count))
        return 0;
    const size_t before = task->change_count;
    if (TBOX_RESERVE(task->changes, task->change_capacity, before + comparer->plan.field_count) < 0)
        return -1;
    for (uint32_t i = 0; i < comparer->plan.field_count; i++) {
        const flow_compared_field_t *field = &comparer->plan.fields[i];
        const int differs = field->numeric
                                ? numbers_differ(comparer, task, field)
                                : !tbox_padded_equal(compared_value(old, field->old_field),
                                                     compared_value(new, field->new_field));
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

static int compare_records(const comparer_t *comparer, task_t *task)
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
        } else if (compare_fields(comparer, task) < 0) {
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

/* An encoder names only a record that is in its reader's block, so a sorted one is found alone. A
 * sorted batch's rows are its positions. */
static int encode_picked(const dfile_encoder_t *encoder, dfile_cursor_t source, picked_t *picked)
{
    dfile_batch_t batch = *source.batch;
    batch.rows = picked->rows;
    batch.count = picked->count;
    if (dfile_encode(encoder, &batch, &picked->chunk) == 0)
        return 0;
    for (batch.count = 1; source.reader == NULL && batch.rows < picked->rows + picked->count;
         batch.rows++) {
        source.position = *batch.rows;
        if (dfile_encode(encoder, &batch, &picked->chunk) < 0)
            return flow_side_blame(&source);
    }
    return -1;
}

int flow_task_run(const comparer_t *comparer, task_t *task)
{
    task->change_count = 0;
    if (task->interpreters == NULL &&
        !(task->interpreters = tbox_new(comparer->plan.field_count, sizeof *task->interpreters)))
        return -1;
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        picked_t *picked = &task->picked[i];
        picked->count = 0;
        if (TBOX_RESERVE(picked->rows, picked->capacity, source_of(task, i)->end + 1) < 0)
            return -1;
    }
    if (compare_records(comparer, task) < 0)
        return -1;
    for (size_t i = 0; i < SELECTION_COUNT; i++)
        if (comparer->encoders[i] != NULL && task->picked[i].count > 0 &&
            encode_picked(comparer->encoders[i], source_of(task, i)->cursor, &task->picked[i]) < 0)
            return -1;
    return 0;
}

void flow_task_free(task_t *task)
{
    flow_stretch_release(&task->old);
    flow_stretch_release(&task->new);
    for (size_t i = 0; i < SELECTION_COUNT; i++) {
        free(task->picked[i].rows);
        dfile_chunk_free(&task->picked[i].chunk);
    }
    free(task->changes);
    free(task->interpreters);
}
