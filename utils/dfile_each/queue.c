/* Sharing the lines of a file among instances that know nothing of each other.
 *
 * An item belongs to whoever holds its lock file. Item locks are tried and removed, and statuses
 * read and written, only under the state file's lock; so an item marked as running whose lock is
 * free has lost both its instance and its command, and may be taken.
 *
 * Each instance goes through the file once. The items that others have as it passes are put on a
 * watch list, which is gone through when the file is used up and whenever the list has doubled.
 * So the list stays about as long as there are commands running, and the work for each item does
 * not depend on the size of the file.
 *
 * Say that A is running item 0 when B starts. B finds that lock taken, watches item 0, and runs
 * items 1 and 2. Then it looks at item 0 again. If A has finished it, B drops it; if A and its
 * command were killed, the lock is free and B runs it. */
#include "queue.h"

#include <assert.h>
#include <limits.h>

#include "checksums.h"
#include "tool.h"

enum { LEAST_WATCHED_LIMIT = 32 };

static void debug(const queue_t *queue, uint64_t number, const char *what)
{
    if (queue->options.debug)
        fprintf(stderr, "%s: %s:%ju: %s\n", tool_name(), queue->input.path, (uintmax_t)number + 1,
                what);
}

static bool is_retryable(const queue_t *queue, uint64_t number)
{
    const tbox_buffer_t *bits = &queue->retryable;
    return number / CHAR_BIT < bits->size &&
           (bits->data[number / CHAR_BIT] >> number % CHAR_BIT & 1);
}

static int mark_retryable(queue_t *queue, uint64_t number)
{
    tbox_buffer_t *bits = &queue->retryable;
    while (bits->size <= number / CHAR_BIT)
        if (tbox_buffer_add(bits, (tbox_slice_t){"", 1}) < 0)
            return -1;
    ((unsigned char *)bits->data)[number / CHAR_BIT] |= 1U << number % CHAR_BIT;
    return 0;
}

static int survey(queue_t *queue, uint64_t counts[PHASE_COUNT], bool mark_failures)
{
    /* Measured under the lock, the input has every line that the state file knows of. */
    if (input_measure(&queue->input) < 0)
        return -1;
    uint64_t known = state_count(&queue->state), lines = input_line_count(&queue->input);
    memset(counts, 0, PHASE_COUNT * sizeof *counts);
    for (uint64_t number = 0; number < known; number++) {
        status_t status;
        int phase = state_get(&queue->state, number, &status);
        if (phase < 0 || (phase == FAILED && mark_failures && mark_retryable(queue, number) < 0))
            return -1;
        counts[phase]++;
    }
    if (known > lines)
        return tbox_fail("%s: it has more lines than %s, which must have been replaced; remove it "
                         "to run every item",
                         queue->state.path, queue->input.path);
    counts[PENDING] += lines - known;
    return 0;
}

int queue_open(queue_t *queue, const char *path, queue_options_t options)
{
    uint64_t counts[PHASE_COUNT];
    *queue = (queue_t){.options = options, .watched_limit = LEAST_WATCHED_LIMIT};
    if (input_open(&queue->input, path) < 0 || state_init(&queue->state, path, options.quasi) < 0 ||
        (queue->checksums_path = checksums_path(&queue->state)) == NULL ||
        state_lock(&queue->state) < 0)
        return -1;
    int status = survey(queue, counts, options.failed);
    if (status == 0)
        status =
            checksums_verify(queue->checksums_path, &queue->state, &queue->input, options.failed);
    return state_unlock(&queue->state, status);
}

int queue_tally(queue_t *queue, uint64_t counts[PHASE_COUNT])
{
    if (state_lock(&queue->state) < 0)
        return -1;
    return state_unlock(&queue->state, survey(queue, counts, false));
}

void queue_close(queue_t *queue)
{
    input_close(&queue->input);
    state_free(&queue->state);
    tbox_buffer_free(&queue->retryable);
    free(queue->checksums_path);
    free(queue->watched);
}

/* Returns as lock_try_for_command does. */
static int try_item(queue_t *queue, place_t place, item_t *item)
{
    assert(queue->state.lock.path != NULL);
    char *path = tbox_format("%s.%ju", queue->state.path, (uintmax_t)place.number);
    int taken = path != NULL ? lock_try_for_command(&item->lock, path, queue->options.quasi) : -1;
    free(path);
    if (taken <= 0)
        return taken;

    item->number = place.number;
    if (input_read(&queue->input, place, &item->data) < 0 ||
        checksums_set(queue->checksums_path, &queue->state, place.number,
                      tbox_buffer_slice(&item->data)) < 0 ||
        state_set(&queue->state, place.number, STATUS_RUNNING) < 0) {
        lock_remove(&item->lock);
        return -1;
    }
    bool abandoned = strcmp(item->before.text, STATUS_RUNNING.text) == 0;
    debug(queue, place.number, abandoned ? "taken over" : "taken");
    return 1;
}

static bool is_unfinished(const queue_t *queue, int phase)
{
    return phase == RUNNING || (phase == PENDING && queue->options.pending);
}

/* Drops the items that have ended, and takes the first that is free. */
static int claim_watched(queue_t *queue, item_t *item)
{
    for (size_t i = 0; i < queue->watched_count;) {
        place_t place = queue->watched[i];
        int phase = state_get(&queue->state, place.number, &item->before);
        if (phase < 0)
            return -1;
        int taken = is_unfinished(queue, phase) ? try_item(queue, place, item) : 0;
        if (taken == 0 && is_unfinished(queue, phase))
            i++;
        else
            queue->watched[i] = queue->watched[--queue->watched_count];
        if (taken != 0)
            return taken;
    }
    queue->watched_limit = tbox_max(2 * queue->watched_count, LEAST_WATCHED_LIMIT);
    return 0;
}

static int watch(queue_t *queue, place_t place)
{
    debug(queue, place.number, "locked by another process");
    if (TBOX_RESERVE(queue->watched, queue->watched_capacity, queue->watched_count + 1) < 0)
        return -1;
    queue->watched[queue->watched_count++] = place;
    return 0;
}

static int claim_next(queue_t *queue, item_t *item)
{
    input_t *input = &queue->input;
    while (queue->next < input_item_count(input)) {
        uint64_t number = queue->next++;
        int phase = state_get(&queue->state, number, &item->before);
        if (phase < 0)
            return -1;
        if (!is_unfinished(queue, phase) && !(phase == FAILED && is_retryable(queue, number)))
            continue;
        int taken = input_locate(input, number) < 0 ? -1 : try_item(queue, input->cursor, item);
        if (taken != 0)
            return taken;
        if (watch(queue, input->cursor) < 0)
            return -1;
    }
    return 0;
}

int queue_claim(queue_t *queue, item_t *item)
{
    if (input_measure(&queue->input) < 0 || state_lock(&queue->state) < 0)
        return -1;
    int taken = queue->watched_count >= queue->watched_limit ? claim_watched(queue, item) : 0;
    if (taken == 0)
        taken = claim_next(queue, item);
    if (taken == 0)
        taken = claim_watched(queue, item);
    if ((taken = state_unlock(&queue->state, taken)) < 0)
        queue_abandon(item);
    return taken;
}

int queue_finish(queue_t *queue, item_t *item, status_t status)
{
    if (state_lock(&queue->state) < 0) {
        queue_abandon(item);
        return -1;
    }
    int result = state_set(&queue->state, item->number, status);
    lock_remove(&item->lock);
    return state_unlock(&queue->state, result);
}

void queue_abandon(item_t *item)
{
    lock_release(&item->lock);
}
