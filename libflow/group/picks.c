/* min, max, first and last: each picks one of a group's values, and keeps its spelling. Of values
 * that are equal, the earliest is picked.
 *
 * An order by value has a pick for each kind of value (dfile/rank.h), and those meet only at the
 * end. So a mixture is refused in the same words however the group was split. */
#include "aggregate.h"
#include "dfile/rank.h"

enum {
    HIGHEST = 1, /* or else the lowest; by sequence, the last */
    BY_BYTES = 2,
    BY_NUMBER = 4,
    BY_VALUE = 8,
    BY_TIME = 16,
    EVEN_EMPTY = 32,
};

enum { KIND_COUNT = DFILE_RANK_EMPTY };

typedef struct {
    uint64_t sequence; /* 0 until a value is picked */
    flow_kept_t value;
} pick_t;

typedef struct {
    pick_t pick;
    dfile_rank_t rank;
} ranked_t;

/* Most groups have one kind, so the others are in the heap. */
typedef struct {
    ranked_t first;
    uint64_t others; /* 1 more than the offset of a ranked_t for each kind; or 0 */
} contest_t;

/* A type may make the order by value a simpler one. */
static int rule_of(const flow_aggregate_t *aggregate)
{
    const int variant = aggregate->function->variant;
    const dfile_kind_t kind = aggregate->argument_type.kind;
    if (!(variant & (BY_VALUE | BY_BYTES)))
        return variant;
    if (kind == DFILE_NUMBER)
        return (variant & HIGHEST) | BY_NUMBER;
    return kind == DFILE_TEXT || kind == DFILE_DATE ? (variant & HIGHEST) | BY_BYTES : variant;
}

static inline bool wins(int rule, int order, uint64_t sequence, const pick_t *pick)
{
    return pick->sequence == 0 ||
           (order == 0 ? sequence < pick->sequence : (order > 0) == (rule & HIGHEST));
}

static inline int keep(pick_t *pick, tbox_buffer_t *heap, tbox_slice_t value, uint64_t sequence)
{
    pick->sequence = sequence;
    pick->value.size = 0;
    char *bytes = flow_kept_extend(&pick->value, heap, value.size);
    if (bytes == NULL)
        return -1;
    memcpy(bytes, value.data, value.size);
    return 0;
}

static inline int offer(int rule, pick_t *pick, tbox_buffer_t *heap, tbox_slice_t value,
                        uint64_t sequence)
{
    const int order = rule & BY_BYTES
                          ? tbox_padded_compare(value, flow_kept_bytes(&pick->value, heap->data))
                      : sequence > pick->sequence ? 1
                                                  : -1;
    return wins(rule, order, sequence, pick) ? keep(pick, heap, value, sequence) : 0;
}

static inline int offer_alike(int rule, ranked_t *best, tbox_buffer_t *heap, tbox_slice_t value,
                              const dfile_rank_t *rank, uint64_t sequence)
{
    const int order =
        rank->kind == DFILE_RANK_TEXT
            ? tbox_padded_compare(value, flow_kept_bytes(&best->pick.value, heap->data))
            : dfile_compare_ranks(rank, &best->rank);
    if (!wins(rule, order, sequence, &best->pick))
        return 0;
    best->rank = *rank;
    return keep(&best->pick, heap, value, sequence);
}

/* The heap may move while a value is kept, so the pick is worked on outside it. */
static int offer_other(int rule, contest_t *contest, tbox_buffer_t *heap, tbox_slice_t value,
                       const dfile_rank_t *rank, uint64_t sequence)
{
    if (contest->others == 0) {
        const ssize_t offset = flow_heap_take(heap, KIND_COUNT * sizeof(ranked_t));
        if (offset < 0)
            return -1;
        contest->others = (uint64_t)offset + 1;
    }
    const size_t offset = contest->others - 1 + rank->kind * sizeof(ranked_t);
    struct {
        ranked_t best;
        char padding[TBOX_PADDING];
    } copy;
    memcpy(&copy.best, heap->data + offset, sizeof copy.best);
    if (offer_alike(rule, &copy.best, heap, value, rank, sequence) < 0)
        return -1;
    memcpy(heap->data + offset, &copy.best, sizeof copy.best);
    return 0;
}

static inline int offer_ranked(int rule, contest_t *contest, tbox_buffer_t *heap,
                               tbox_slice_t value, const dfile_rank_t *rank, uint64_t sequence)
{
    return rank->kind == contest->first.rank.kind || contest->first.pick.sequence == 0
               ? offer_alike(rule, &contest->first, heap, value, rank, sequence)
               : offer_other(rule, contest, heap, value, rank, sequence);
}

static int add_ranked(int rule, flow_additions_t records)
{
    const dfile_texts_t texts = records.arguments->texts;
    const dfile_rank_t *const ranks = records.arguments->ranks;
    for (size_t i = 0; i < records.count; i++) {
        const uint32_t row = records.rows[i];
        if (ranks[row].kind != DFILE_RANK_EMPTY &&
            offer_ranked(rule, (contest_t *)(records.cells + records.offsets[i]), records.heap,
                         dfile_text_at(texts, row), &ranks[row], records.sequence + row) < 0)
            return -1;
    }
    return 0;
}

static int add(const flow_aggregate_t *aggregate, flow_additions_t records)
{
    const int rule = rule_of(aggregate);
    if (aggregate->ranking != FLOW_UNRANKED)
        return add_ranked(rule, records);
    const dfile_texts_t texts = records.arguments->texts;
    for (size_t i = 0; i < records.count; i++) {
        const tbox_slice_t value = dfile_text_at(texts, records.rows[i]);
        if ((value.size > 0 || rule & EVEN_EMPTY) &&
            offer(rule, (pick_t *)(records.cells + records.offsets[i]), records.heap, value,
                  records.sequence + records.rows[i]) < 0)
            return -1;
    }
    return 0;
}

/* A cell's picks, in the order of their kinds. They are copies, as the heap is not aligned. */
typedef struct {
    size_t count;
    ranked_t items[KIND_COUNT];
    char padding[TBOX_PADDING];
} picks_t;

static void list_picks(flow_cell_t cell, picks_t *picks)
{
    const contest_t *contest = cell.data;
    picks->count = 0;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        ranked_t *next = &picks->items[picks->count];
        if (kind == contest->first.rank.kind)
            *next = contest->first;
        else if (contest->others != 0)
            memcpy(next, cell.heap + contest->others - 1 + kind * sizeof *next, sizeof *next);
        else
            continue;
        picks->count += next->pick.sequence != 0;
    }
}

static int merge(const flow_aggregate_t *aggregate, void *cell, tbox_buffer_t *heap,
                 flow_cell_t other)
{
    const int rule = rule_of(aggregate);
    if (aggregate->ranking == FLOW_UNRANKED) {
        const pick_t *pick = other.data;
        return pick->sequence == 0
                   ? 0
                   : offer(rule, cell, heap, flow_kept_bytes(&pick->value, other.heap),
                           pick->sequence);
    }
    picks_t picks;
    list_picks(other, &picks);
    for (const ranked_t *each = picks.items; each < picks.items + picks.count; each++)
        if (offer_ranked(rule, cell, heap, flow_kept_bytes(&each->pick.value, other.heap),
                         &each->rank, each->pick.sequence) < 0)
            return -1;
    return 0;
}

/* The best of several kinds, or NULL if some two have no order. */
static const pick_t *choose(const flow_aggregate_t *aggregate, const picks_t *picks,
                            const char *heap)
{
    dfile_interpreter_t interpreter = dfile_interpreter(aggregate->argument_type, NULL);
    dfile_value_t values[KIND_COUNT];
    const tbox_class_t beside = rule_of(aggregate) & BY_TIME ? TBOX_IS_TIME : TBOX_IS_TEXT;
    size_t best = 0;
    for (size_t i = 0; i < picks->count; i++) {
        const pick_t *pick = &picks->items[i].pick;
        if (dfile_read_value(&interpreter, flow_kept_bytes(&pick->value, heap), 0, beside,
                             &values[i]) != DFILE_ACCEPTED)
            return NULL;
        for (size_t j = 0; j < i; j++) {
            int order;
            if (dfile_compare_in_order(&values[i], &values[j], &order) != DFILE_ACCEPTED)
                return NULL;
            if (j == best && wins(rule_of(aggregate), order, pick->sequence, &picks->items[j].pick))
                best = i;
        }
    }
    return &picks->items[best].pick;
}

/* The marks change places, as the other one may be grouping thousands. */
static int give_mark(const flow_aggregate_t *aggregate, char *number, size_t size)
{
    char mark = 0;
    for (char *at = number; at < number + size; at++) {
        if (*at != '.' && *at != ',')
            continue;
        if (mark == 0 && dfile_find_mark(aggregate->argument_type, &mark) != DFILE_ACCEPTED)
            return -1;
        if (mark != tbox_decimal_mark(aggregate->type.point))
            *at = *at == '.' ? ',' : '.';
    }
    return 0;
}

static int finish(const flow_aggregate_t *aggregate, flow_cell_t cell, flow_result_t *result)
{
    const pick_t *pick = cell.data;
    picks_t picks;
    if (aggregate->ranking != FLOW_UNRANKED && ((const contest_t *)cell.data)->others != 0) {
        list_picks(cell, &picks);
        if ((pick = choose(aggregate, &picks, cell.heap)) == NULL)
            return -1;
    }
    const tbox_slice_t value = flow_kept_bytes(&pick->value, cell.heap);
    if (tbox_buffer_add(result->text, value) < 0)
        return -1;
    return aggregate->function->variant & BY_NUMBER
               ? give_mark(aggregate, result->text->data + result->text->size - value.size,
                           value.size)
               : 0;
}

static int bind(flow_aggregate_t *aggregate, const sexpr_t *call)
{
    (void)call;
    const int rule = rule_of(aggregate);
    dfile_type_t *type = &aggregate->type;
    *type = aggregate->argument_type;
    aggregate->gives_text = true;
    aggregate->needs_sequence =
        !(rule & BY_BYTES || (rule & BY_NUMBER && dfile_has_one_spelling(*type)));
    aggregate->ranking = rule & BY_NUMBER  ? FLOW_RANK_NUMBERS
                         : rule & BY_TIME  ? FLOW_RANK_TIMES
                         : rule & BY_VALUE ? FLOW_RANK_VALUES
                                           : FLOW_UNRANKED;
    if (aggregate->ranking != FLOW_UNRANKED)
        aggregate->cell_size = sizeof(contest_t);
    if (aggregate->function->variant & BY_NUMBER && type->kind != DFILE_NUMBER) {
        type->point = (char)(tbox_decimal_mark(aggregate->point) | (type->point & TBOX_ACCOUNTING));
        type->notation = NULL; /* the input's sample may show the other mark */
    }
    return 0;
}

#define PICK(name, variant)                                                          \
    {                                                                                \
        {name, "X", 1, 1, 0}, "t", sizeof(pick_t), variant, bind, add, merge, finish \
    }

const flow_function_t flow_min = PICK("min", BY_VALUE);
const flow_function_t flow_max = PICK("max", BY_VALUE | HIGHEST);
const flow_function_t flow_first = PICK("first", 0);
const flow_function_t flow_last = PICK("last", HIGHEST);
const flow_function_t flow_min_by_bytes = PICK("min", BY_BYTES);
const flow_function_t flow_max_by_bytes = PICK("max", BY_BYTES | HIGHEST);
const flow_function_t flow_min_by_number = PICK("min", BY_NUMBER);
const flow_function_t flow_max_by_number = PICK("max", BY_NUMBER | HIGHEST);
const flow_function_t flow_min_by_time = PICK("min", BY_TIME);
const flow_function_t flow_max_by_time = PICK("max", BY_TIME | HIGHEST);
const flow_function_t flow_spelling = PICK("first", EVEN_EMPTY);
