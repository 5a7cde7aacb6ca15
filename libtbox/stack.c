/* Growing and freeing a stack of short-lived arrays. */
#include "tbox/stack.h"

#include <stdalign.h>

enum { BLOCK_SIZE = 128 << 10, ALIGNMENT = alignof(max_align_t) };

typedef struct tbox_stack_block {
    struct tbox_stack_block *above;
    size_t capacity;
    alignas(max_align_t) char data[];
} block_t;

/* Moves the top to the next block. One that is too small is replaced, with room to spare so that
 * sizes which creep up do not replace it every time. */
static int climb(tbox_stack_t *stack, size_t size)
{
    block_t **link = stack->top.block != NULL ? &stack->top.block->above : &stack->bottom;
    if (*link == NULL || (*link)->capacity < size) {
        const size_t capacity = tbox_max(size + size / 8, BLOCK_SIZE);
        block_t *block = malloc(sizeof *block + capacity);
        if (block == NULL)
            return tbox_fail("out of memory");
        block->above = *link != NULL ? (*link)->above : NULL;
        block->capacity = capacity;
        free(*link);
        *link = block;
    }
    stack->top = (tbox_mark_t){*link, 0};
    return 0;
}

void *tbox_stack_push(tbox_stack_t *stack, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 4) {
        tbox_set_error("out of memory");
        return NULL;
    }
    size = (size + TBOX_PADDING + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    tbox_mark_t *top = &stack->top;
    if ((top->block == NULL || size > top->block->capacity - top->used) && climb(stack, size) < 0)
        return NULL;
    top->used += size;
    return top->block->data + top->used - size;
}

void tbox_stack_free(tbox_stack_t *stack)
{
    while (stack->bottom != NULL) {
        block_t *block = stack->bottom;
        stack->bottom = block->above;
        free(block);
    }
    stack->top = (tbox_mark_t){0};
}
