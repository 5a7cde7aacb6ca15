/* A packed R-tree of ranges. Each range is a point: x is the rank of its start, and y of its end.
 * The ranges that a value lies in are then those above and to the left of one corner.
 *
 * The points are sorted along a Z-order curve, so that neighbours are close in both ranks, and are
 * the leaves of a binary tree. Node n has the children 2n and 2n + 1, and keeps their least x,
 * their greatest y, and the record that the join prefers. A search takes nodes from a heap in the
 * order of that record, and drops any that lie outside the corner. So its matches come out best
 * first.
 *
 * A full join has a second x and y in each node, of the ranges that have no mark. Searches correct
 * them as they go. Threads may race to do so, which can only leave them wider than need be. */
#include "range_tree.h"

#include "intervals.h"

typedef struct {
    _Alignas(uint64_t) uint32_t x; /* from 0 */
    uint32_t y;                    /* from 1 */
} corner_t;

typedef struct {
    corner_t corner;
    const char *best;
} node_t;

typedef struct {
    tbox_slice_t end;
    uint32_t x;
} end_t;

struct range_tree {
    const join_t *join;
    size_t count;    /* of the leaves, and the number of the first */
    end_t *ends;     /* in order */
    uint64_t *heads; /* of those, which settle most of a search in far less cache */
    node_t *nodes;
    _Atomic corner_t *unmarked; /* or NULL */
};

static int compare_by_end(const void *a, const void *b)
{
    const end_t *left = a, *right = b;
    const int order = compare_ends(left->end, right->end);
    return order != 0 ? order : (left->x > right->x) - (left->x < right->x);
}

/* The coordinate that differs in the higher bit decides. */
static int compare_in_z_order(const void *a, const void *b)
{
    const corner_t left = ((const node_t *)a)->corner, right = ((const node_t *)b)->corner;
    const uint32_t in_x = left.x ^ right.x, in_y = left.y ^ right.y;
    if (in_x < in_y && in_x < (in_x ^ in_y))
        return left.y > right.y ? 1 : -1;
    return (left.x > right.x) - (left.x < right.x);
}

static corner_t enclose(corner_t a, corner_t b)
{
    return (corner_t){a.x < b.x ? a.x : b.x, a.y > b.y ? a.y : b.y};
}

static inline bool is_better(const range_tree_t *tree, size_t a, size_t b)
{
    return (tree->nodes[a].best < tree->nodes[b].best) != (tree->join->needed == FLOW_LAST_MATCH);
}

static const range_t *range_at(const range_t *ranges, size_t stride, size_t index)
{
    return (const range_t *)((const char *)ranges + index * stride);
}

const range_tree_t *flow_range_tree_new(const join_t *join, const range_t *ranges, size_t stride,
                                        size_t count, tbox_arena_t *arena)
{
    range_tree_t *tree = tbox_arena_new(arena, 1, sizeof *tree);
    end_t *ends = tbox_arena_new(arena, count, sizeof *ends);
    uint64_t *heads = tbox_arena_new(arena, count, sizeof *heads);
    node_t *nodes = tbox_arena_new(arena, 2 * count, sizeof *nodes);
    if (tree == NULL || ends == NULL || heads == NULL || nodes == NULL)
        return NULL;
    *tree = (range_tree_t){join, count, ends, heads, nodes, NULL};
    for (size_t i = 0; i < count; i++)
        ends[i] = (end_t){range_at(ranges, stride, i)->end, (uint32_t)i};
    qsort(ends, count, sizeof *ends, compare_by_end);
    for (size_t i = 0; i < count; i++) {
        heads[i] = head_of_end(ends[i].end);
        nodes[count + i] =
            (node_t){{ends[i].x, (uint32_t)i + 1}, range_at(ranges, stride, ends[i].x)->record};
    }
    qsort(nodes + count, count, sizeof *nodes, compare_in_z_order);
    for (size_t n = count - 1; n > 0; n--)
        nodes[n] = (node_t){enclose(nodes[2 * n].corner, nodes[2 * n + 1].corner),
                            nodes[2 * n + is_better(tree, 2 * n + 1, 2 * n)].best};
    if (!join->marks_all)
        return tree;
    if ((tree->unmarked = tbox_arena_new(arena, 2 * count, sizeof *tree->unmarked)) == NULL)
        return NULL;
    for (size_t n = 1; n < 2 * count; n++)
        atomic_init(&tree->unmarked[n], nodes[n].corner);
    return tree;
}

/* The matches have an x below its x, and a y above its y. */
static corner_t find_corner(const range_tree_t *tree, size_t reached, tbox_slice_t start)
{
    const uint64_t head = tbox_padded_head(start);
    size_t early = 0;
    for (size_t left = tree->count; left > 0; left /= 2) {
        const size_t middle = early + (left - 1) / 2;
        __builtin_prefetch(&tree->heads[early + left / 4]);
        __builtin_prefetch(&tree->heads[middle + left / 4]);
        bool is_early = tree->heads[middle] < head;
        if (tree->heads[middle] == head)
            is_early = !ends_late_enough(tree->join, tree->ends[middle].end, start);
        early += (left + 1) / 2 & -(size_t)is_early;
    }
    return (corner_t){(uint32_t)reached, (uint32_t)early};
}

static inline bool may_match(corner_t node, corner_t sought)
{
    return node.x < sought.x && node.y > sought.y;
}

static int push(const range_tree_t *tree, workspace_t *workspace, size_t *size, size_t node)
{
    if (TBOX_RESERVE(workspace->heap, workspace->heap_capacity, *size + 1) < 0)
        return -1;
    size_t *heap = workspace->heap, at = (*size)++;
    for (; at > 0 && is_better(tree, node, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = node;
    return 0;
}

static size_t pop(const range_tree_t *tree, size_t heap[], size_t *size)
{
    const size_t top = heap[0], node = heap[--*size];
    size_t at = 0;
    for (size_t child = 1; child < *size; at = child, child = 2 * at + 1) {
        child += child + 1 < *size && is_better(tree, heap[child + 1], heap[child]);
        if (!is_better(tree, heap[child], node))
            break;
        heap[at] = heap[child];
    }
    heap[at] = node;
    return top;
}

int flow_range_tree_best(const range_tree_t *tree, size_t reached, tbox_slice_t start, size_t most,
                         workspace_t *workspace)
{
    const corner_t sought = find_corner(tree, reached, start);
    const node_t *nodes = tree->nodes;
    size_t size = 0;
    if (push(tree, workspace, &size, 1) < 0)
        return -1;
    while (size > 0 && workspace->records.count < most) {
        size_t n = pop(tree, workspace->heap, &size);
        while (n < tree->count && may_match(nodes[n].corner, sought)) {
            __builtin_prefetch(&nodes[tbox_min(8 * n, 2 * tree->count)]);
            __builtin_prefetch(&nodes[tbox_min(8 * n + 4, 2 * tree->count)]);
            n = 2 * n + (nodes[2 * n].best != nodes[n].best);
            if (may_match(nodes[n ^ 1].corner, sought) && push(tree, workspace, &size, n ^ 1) < 0)
                return -1;
        }
        if (may_match(nodes[n].corner, sought) &&
            records_add(&workspace->records, nodes[n].best) < 0)
            return -1;
    }
    return 0;
}

static corner_t unmarked_corner(const range_tree_t *tree, size_t n)
{
    return atomic_load_explicit(&tree->unmarked[n], memory_order_relaxed);
}

static int list_unmarked(const range_tree_t *tree, size_t n, corner_t sought,
                         const uint64_t marks[], records_t *records)
{
    const corner_t old = unmarked_corner(tree, n);
    if (!may_match(old, sought))
        return 0;
    corner_t corner = {UINT32_MAX, 0};
    if (n < tree->count) {
        if (list_unmarked(tree, 2 * n, sought, marks, records) < 0 ||
            list_unmarked(tree, 2 * n + 1, sought, marks, records) < 0)
            return -1;
        corner = enclose(unmarked_corner(tree, 2 * n), unmarked_corner(tree, 2 * n + 1));
    } else if (!is_marked(tree->join, marks, tree->nodes[n].best)) {
        return records_add(records, tree->nodes[n].best);
    }
    if (corner.x != old.x || corner.y != old.y)
        atomic_store_explicit(&tree->unmarked[n], corner, memory_order_relaxed);
    return 0;
}

int flow_range_tree_unmarked(const range_tree_t *tree, size_t reached, tbox_slice_t start,
                             const uint64_t marks[], records_t *records)
{
    return list_unmarked(tree, 1, find_corner(tree, reached, start), marks, records);
}
