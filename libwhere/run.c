/* Refusing rows and finishing texts, for one expression on one frame. */
#include "run.h"

static int fail_once(where_run_t *run, const where_node_t *node, uint32_t row,
                     void (*report)(const dfile_frame_t *, uint32_t, const char *))
{
    if (run->failed == NULL) {
        if ((run->failed = where_by_row(run, sizeof *run->failed)) == NULL)
            return -1;
        memset(run->failed, 0, run->frame->extent * sizeof *run->failed);
        run->lasting++;
    }
    if (!run->failed[row] && !run->frame->is_tentative)
        report(run->frame, row, node->blamed);
    run->failed[row] = true;
    return 0;
}

int where_refuse(where_run_t *run, const where_node_t *node, uint32_t row)
{
    return fail_once(run, node, row, dfile_frame_refuse);
}

int where_fault(where_run_t *run, const where_node_t *node, uint32_t row)
{
    return fail_once(run, node, row, dfile_frame_fault);
}

int where_judge(where_run_t *run, const where_node_t *node, uint32_t row, dfile_verdict_t verdict)
{
    return (verdict == DFILE_REFUSED ? where_refuse : where_fault)(run, node, row);
}

int where_overflow(where_run_t *run, const where_node_t *node, uint32_t row)
{
    tbox_set_error("the result of ( %s ... ) overflows the %d digits that a number may have",
                   node->function->name, TBOX_DECIMAL_DIGITS);
    return where_fault(run, node, row);
}

size_t where_remove_rows(const uint32_t rows[], size_t count, const uint32_t some[],
                         size_t some_count, uint32_t rest[])
{
    size_t kept = 0, met = 0, i = 0;
    for (; met < some_count; i++) {
        const bool removed = rows[i] == some[met];
        rest[kept] = rows[i];
        kept += !removed;
        met += removed;
    }
    memmove(rest + kept, rows + i, (count - i) * sizeof *rows);
    return count - some_count;
}

int where_end_text(where_run_t *run, uint32_t starts[], uint32_t row, size_t start)
{
    if (tbox_buffer_reserve(&run->text, 1) < 0)
        return -1;
    run->text.data[run->text.size++] = '\0';
    if (run->text.size > UINT32_MAX)
        return tbox_fail("out of memory: an expression made over 4 GiB of text from one batch");
    starts[row] = (uint32_t)start;
    starts[row + 1] = (uint32_t)run->text.size;
    return 0;
}

int where_finish_texts(where_run_t *run, const uint32_t starts[], dfile_texts_t *result)
{
    const tbox_slice_t made = tbox_buffer_slice(&run->text);
    char *text = tbox_stack_push(run->frame->stack, made.size, 1);
    if (text == NULL)
        return -1;
    *result = (dfile_texts_t){memcpy(text, made.data, made.size), starts, 1};
    run->text.size = 0;
    return 0;
}
