/* The items, shared out among any number of instances. */
#ifndef QUEUE_H
#define QUEUE_H

#include "input.h"
#include "state.h"

typedef struct {
    bool pending, failed; /* which to take, beside those of instances that died */
    bool quasi, debug;
} queue_options_t;

typedef struct {
    uint64_t number; /* from 0 */
    tbox_buffer_t data;
    status_t before;
    lock_t lock;
} item_t;

typedef struct {
    queue_options_t options;
    input_t input;
    state_t state;
    char *checksums_path;
    uint64_t next;           /* the first item not yet looked at */
    tbox_buffer_t retryable; /* a bit for each item that had failed when we began */
    place_t *watched;        /* items that others had when we passed them */
    size_t watched_count, watched_capacity, watched_limit;
} queue_t;

/* Checks the whole state file, and that the lines which have been run are unchanged. */
int queue_open(queue_t *queue, const char *path, queue_options_t options);
void queue_close(queue_t *queue);

/* Returns 1 with an item that is now ours alone, 0 if there is none at present, or -1. */
int queue_claim(queue_t *queue, item_t *item);

/* Records a claimed item's status and gives it up. */
int queue_finish(queue_t *queue, item_t *item, status_t status);

/* Leaves a claimed item as if we had died: to be taken once its processes are gone. */
void queue_abandon(item_t *item);

/* How many of the file's lines are in each phase. */
int queue_tally(queue_t *queue, uint64_t counts[PHASE_COUNT]);

#endif
