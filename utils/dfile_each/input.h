/* The file of items, which may be growing. Lines are numbered from 0. Reasons start with the
 * path. */
#ifndef INPUT_H
#define INPUT_H

#include "tbox/memory.h"

/* A last line without its newline may be the end of the file, or half of what is being added. */
typedef enum {
    TAIL_NONE,
    TAIL_SETTLED, /* it was there when we began, and the file has been left alone: an item */
    TAIL_FRESH,   /* the file was written a moment ago; measure again soon */
    TAIL_CUT,     /* it was added while we ran, and never finished */
} tail_t;

typedef struct {
    uint64_t number, offset;
} place_t;

typedef struct {
    const char *path;
    int fd;
    uint64_t size, newlines; /* as last measured */
    tail_t tail;
    uint64_t first_size;
    bool ends_in_newline;
    double last_growth;
    place_t cursor; /* the line last located */
} input_t;

int input_open(input_t *input, const char *path);
void input_close(input_t *input);

/* Takes in what was added since the last call. */
int input_measure(input_t *input);

static inline uint64_t input_line_count(const input_t *input)
{
    return input->newlines + (input->tail != TAIL_NONE);
}

/* The lines that may be run. */
static inline uint64_t input_item_count(const input_t *input)
{
    return input->newlines + (input->tail == TAIL_SETTLED);
}

/* Moves the cursor forward to a line that has been measured. */
int input_locate(input_t *input, uint64_t number);

/* The line less its line end and any BOM. */
tbox_slice_t input_item_of(tbox_slice_t line, uint64_t number);

/* Replaces `data` with the item at that place. */
int input_read(const input_t *input, place_t place, tbox_buffer_t *data);

#endif
