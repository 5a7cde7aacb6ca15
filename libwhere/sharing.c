/* Finding the calls that are repeated, in one expression or in several.
 *
 * From the leaves up, each node gets a number, which is the same for two nodes that have the same
 * function and whose arguments have the same numbers. Arithmetic goes from left to right, so a call
 * may also go on from an earlier one that has its first arguments:
 *
 *     ( * $price ( - 1 $discount ) )                  is kept in a memo, from which
 *     ( * $price ( - 1 $discount ) ( + 1 $tax ) )     needs one sum and one product more
 *
 * A memo is filled only for all the frame's records, so never within a branch. A record that fails
 * there would fail in the same way for a repeat, and only its first failure counts. */
#include "sharing.h"

#include <stdatomic.h>

#include "folding.h"
#include "functions.h"
#include "tbox/table.h"

/* Memos last as long as their frame, so a long condition may not have one for each term. */
enum { MOST_MEMOS = 256, LONGEST_SHARED_START = 16 };

typedef struct {
    uint64_t number;
    where_node_t *first; /* NULL until it is met outside a folded call */
} known_t;

typedef struct {
    tbox_table_t known;
    tbox_buffer_t keys; /* of the nodes from the root down to the present one, each so far */
    uint64_t last_number;
    size_t memo_count;
} finder_t;

static int add_word(finder_t *finder, uint64_t word)
{
    return tbox_buffer_add(&finder->keys, (tbox_slice_t){(const char *)&word, sizeof word});
}

static size_t memo_of(finder_t *finder, const known_t *known)
{
    if (known->first != NULL && known->first->memo == 0 && finder->memo_count < MOST_MEMOS)
        known->first->memo = ++finder->memo_count;
    return known->first != NULL ? known->first->memo : 0;
}

/* The key so far is that of a call with only the node's first `count` arguments. */
static void share_start(finder_t *finder, where_node_t *node, size_t count, tbox_slice_t key)
{
    if (count < 2 || count > LONGEST_SHARED_START ||
        node->function->numbers != WHERE_DIVIDE->numbers)
        return;
    const tbox_entry_t *entry =
        tbox_table_find(&finder->known, key, tbox_hash(finder->known.seed, key));
    const size_t memo = entry != NULL ? memo_of(finder, tbox_entry_value(entry)) : 0;
    if (memo > 0) {
        node->start_memo = memo;
        node->start_count = count;
    }
}

/* A condition, and a function that is only the compiler's, may hold more than their arguments. */
static bool is_opaque(const where_node_t *node)
{
    return where_is_condition(node) || (node->count > 0 && node->function->takes == NULL);
}

/* Returns the node's number, or 0 on failure. */
static uint64_t visit(finder_t *finder, where_node_t *node, bool is_run)
{
    if (where_folded_call(node) != NULL)
        return visit(finder, where_folded_call(node), false);
    const size_t start = finder->keys.size;
    const where_constant_t *constant = node->constant;
    node->memo = node->start_memo = 0;
    if (add_word(finder, (uintptr_t)node->function) < 0 ||
        add_word(finder, constant != NULL ? 2 * (uint64_t)node->type.kind + constant->is_numeral
                                          : (uint64_t)node->field) < 0 ||
        (constant != NULL && tbox_buffer_add(&finder->keys, constant->text) < 0))
        return 0;
    for (size_t i = 0; i < node->count; i++) {
        if (is_run)
            share_start(finder, node, i, tbox_slice_from(tbox_buffer_slice(&finder->keys), start));
        const bool is_skipped = where_is_condition(node) && node->arguments[i].count == 0;
        const uint64_t number = is_skipped ? 1 : visit(finder, &node->arguments[i], is_run);
        if (number == 0 || add_word(finder, number) < 0)
            return 0;
    }
    const tbox_slice_t key = tbox_slice_from(tbox_buffer_slice(&finder->keys), start);
    finder->keys.size = start;
    if (is_opaque(node))
        return ++finder->last_number;

    bool added;
    void *value;
    if (tbox_table_lookup(&finder->known, key, sizeof(known_t), &added, &value) < 0)
        return 0;
    known_t *known = value;
    if (added)
        known->number = ++finder->last_number;
    if (is_run && node->count > 0) {
        node->memo = memo_of(finder, known);
        known->first = known->first != NULL ? known->first : node;
    }
    return known->number;
}

static size_t count_calls(const where_node_t *node)
{
    size_t count = node->count > 0 && !where_is_condition(node);
    for (size_t i = 0; i < node->count; i++)
        count += count_calls(&node->arguments[i]);
    return count;
}

/* An expression that calls the program is left out, as each of those calls must be made. */
int where_share(const where_expression_t *const expressions[], size_t count)
{
    static _Atomic uint64_t last_sharing;
    size_t calls = 0;
    for (size_t i = 0; i < count; i++)
        calls += count_calls(&expressions[i]->root);
    if (calls < 2)
        return 0;

    finder_t finder = {0};
    int status = tbox_table_init(&finder.known);
    for (size_t i = 0; i < count && status == 0; i++)
        if (!expressions[i]->calls_out &&
            visit(&finder, (where_node_t *)&expressions[i]->root, true) == 0)
            status = -1;
    const uint64_t sharing = ++last_sharing;
    for (size_t i = 0; i < count; i++) {
        ((where_expression_t *)expressions[i])->sharing = sharing;
        ((where_expression_t *)expressions[i])->memo_count = finder.memo_count;
    }
    tbox_table_free(&finder.known);
    tbox_buffer_free(&finder.keys);
    return status;
}

int where_take_memos(where_run_t *run, where_memos_t **memos)
{
    const where_expression_t *expression = run->expression;
    if (expression->memo_count == 0)
        return 0;
    if (*memos == NULL || (*memos)->sharing != expression->sharing) {
        const size_t size = sizeof **memos + expression->memo_count * sizeof(where_memo_t);
        if ((*memos = tbox_stack_push(run->frame->stack, 1, size)) == NULL)
            return -1;
        memset(*memos, 0, size);
        (*memos)->sharing = expression->sharing;
    }
    run->memos = *memos;
    return 0;
}
