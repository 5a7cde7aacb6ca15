/* Short-lived arrays, such as those that the work on one batch needs. They are taken from the top
 * of a stack and given back all at once, so the same warm memory serves batch after batch.
 * A zeroed stack is empty and ready. */
#ifndef TBOX_STACK_H
#define TBOX_STACK_H

#include "tbox/memory.h"

/* A height of the stack. A zeroed one is the bottom. */
typedef struct {
    struct tbox_stack_block *block;
    size_t used;
} tbox_mark_t;

typedef struct {
    struct tbox_stack_block *bottom;
    tbox_mark_t top;
} tbox_stack_t;

/* An array that is aligned for any type and padded, but not zeroed. It never moves. */
void *tbox_stack_push(tbox_stack_t *stack, size_t count, size_t size);

/* Gives back all that was pushed since `top` had this value. */
static inline void tbox_stack_pop_to(tbox_stack_t *stack, tbox_mark_t mark)
{
    stack->top = mark;
}

void tbox_stack_free(tbox_stack_t *stack);

#endif
