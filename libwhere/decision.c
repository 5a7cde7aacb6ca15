/* A long `or` whose terms only compare fields with constants, as a decision table.
 *
 * The constants of a field cut its values into intervals: each constant is one, and so is each gap.
 * An interval has a bit for each term, which is set if such a value fails that term. For
 *
 *     ( or ( between $qty 10 20 ) ( and ( > $qty 20 ) ( = $kind SMS ) ) )
 *
 *     qty       <10  10  ..  20  >20        kind     <SMS  SMS  >SMS
 *     term 0      x               x         term 0
 *     term 1      x   x   x   x             term 1      x          x
 *
 * So a record costs one binary search for each field, however many terms there are. It passes if
 * some term is failed by none of its intervals.
 *
 * A value that is not plainly the number or the time that it should be may be refused, depending on
 * which terms reach it. Its record is left to the terms themselves. */
#include "evaluate.h"
#include "functions.h"

enum {
    FEWEST_TERMS = 12,
    MOST_TERMS = 1024, /* in one table, whose size goes by the square of this */
    MOST_BOUNDS = 32,  /* in one term */
};

typedef uint64_t terms_t __attribute__((vector_size(16), aligned(8)));
enum { TERMS_BITS = 8 * sizeof(terms_t) };

/* Values are in the order of their heads, and then of their texts. A number or a time is all head.
 */
typedef struct {
    __int128_t head;
    tbox_slice_t text;
} point_t;

typedef struct {
    const where_node_t *field;
    where_scale_t scale;
    unsigned odd_sizes; /* a bit for each bound's odd_size */
    point_t *points;    /* its constants, rising */
    size_t count;
    terms_t *failed; /* `width` for each interval, and then for an empty value */
} axis_t;

typedef struct {
    where_node_t terms; /* as a plain `or` */
    axis_t *axes;
    size_t axis_count, width;
    terms_t *unused; /* the bits past the last term */
} table_t;

static inline point_t text_point(tbox_slice_t text)
{
    const uint64_t low = text.size > 8 ? tbox_padded_head(tbox_slice_from(text, 8)) : 0;
    const int64_t high = (int64_t)(tbox_padded_head(text) ^ 1ULL << 63);
    return (point_t){(__int128_t)high * ((__int128_t)1 << 64) + low, text};
}

/* False if the number is too long to have a head. */
static inline bool number_head(tbox_decimal_t number, __int128_t *head)
{
    if (number.units != (int64_t)number.units || number.scale > WHERE_WORD_SCALE)
        return false;
    *head = (__int128_t)(int64_t)number.units *
            (int64_t)tbox_word_powers[WHERE_WORD_SCALE - number.scale];
    return true;
}

/* False if a date has no one place among times. */
static inline bool time_head(tbox_instant_t time, where_scale_t scale, __int128_t *head)
{
    *head = scale == WHERE_DAYS ? tbox_day_of(time.seconds)
                                : (__int128_t)time.seconds * 1000000000 + time.nanosecond;
    return scale == WHERE_DAYS || time.form != TBOX_DATE;
}

static int compare_points(const void *left, const void *right)
{
    const point_t *a = left, *b = right;
    if (a->head != b->head)
        return a->head < b->head ? -1 : 1;
    return a->text.size + b->text.size == 0 ? 0 : tbox_padded_compare(a->text, b->text);
}

/* Constant i is interval 2i + 1. None before `low` may be as high as the value. */
static uint32_t interval_of(const axis_t *axis, const point_t *value, size_t low)
{
    for (size_t high = axis->count, middle = low; low < high; middle = low + (high - low) / 2) {
        const int order = compare_points(value, &axis->points[middle]);
        if (order == 0)
            return (uint32_t)(2 * middle + 1);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)(2 * low);
}

static uint32_t empty_interval(const axis_t *axis)
{
    return (uint32_t)(2 * axis->count + 1);
}

/* For each head, counts the constants whose heads are lower. All the searches take each step
 * together, so that none waits for its own last load. */
static void rank_heads(const axis_t *axis, const __int128_t heads[], size_t count, uint32_t ranks[])
{
    const point_t *const points = axis->points;
    memset(ranks, 0, count * sizeof *ranks);
    for (uint32_t left = (uint32_t)axis->count + 1; left > 1; left -= left / 2) {
        const uint32_t half = left / 2;
        for (size_t i = 0; i < count; i++)
            ranks[i] += half & -(uint32_t)(points[ranks[i] + half - 1].head < heads[i]);
    }
}

static inline bool ties(const axis_t *axis, uint32_t rank, __int128_t head)
{
    return rank < axis->count && axis->points[rank].head == head;
}

/* These two give each selected position its interval. `heads` is room to work in. */
static int place_texts(where_run_t *run, const axis_t *axis, __int128_t heads[], uint32_t places[])
{
    dfile_texts_t texts;
    if (where_texts(run, axis->field, &texts) < 0)
        return -1;
    for (size_t i = 0; i < run->count; i++)
        heads[i] = text_point(dfile_text_at(texts, run->rows[i])).head;
    rank_heads(axis, heads, run->count, places);
    for (size_t i = 0; i < run->count; i++) {
        const point_t value = {heads[i], dfile_text_at(texts, run->rows[i])};
        places[i] = ties(axis, places[i], value.head) ? interval_of(axis, &value, places[i])
                                                      : 2 * places[i];
    }
    return 0;
}

static inline bool find_head(const axis_t *axis, dfile_interpreter_t *interpreter,
                             tbox_slice_t text, uint32_t row, __int128_t *head)
{
    tbox_instant_t time;
    dfile_value_t value;
    uint64_t units;
    int scale;
    if (axis->scale != WHERE_NUMBERS)
        return tbox_instant_parse_quickly(text, &time) && time_head(time, axis->scale, head);
    if (text.size < 16 && axis->odd_sizes >> text.size & 1)
        return false;
    if (dfile_read_short_number(interpreter, text, &units, &scale))
        return number_head((tbox_decimal_t){units, scale}, head);
    return dfile_read_value(interpreter, text, row, TBOX_IS_NUMBER, &value) == DFILE_ACCEPTED &&
           value.class == TBOX_IS_NUMBER && number_head(value.number, head);
}

static int place_values(where_run_t *run, const axis_t *axis, __int128_t heads[], uint32_t places[],
                        bool is_odd[])
{
    const __int128_t none = (__int128_t)INT64_MIN * ((__int128_t)1 << 63); /* below any other */
    dfile_interpreter_t interpreter = dfile_interpreter(axis->field->type, run->frame);
    dfile_texts_t texts;
    if (where_texts(run, axis->field, &texts) < 0)
        return -1;
    for (size_t i = 0; i < run->count; i++) {
        const tbox_slice_t text = dfile_text_at(texts, run->rows[i]);
        heads[i] = none;
        is_odd[i] |= text.size > 0 && !find_head(axis, &interpreter, text, run->rows[i], &heads[i]);
    }
    rank_heads(axis, heads, run->count, places);
    for (size_t i = 0; i < run->count; i++)
        places[i] = heads[i] == none ? empty_interval(axis)
                                     : 2 * places[i] + ties(axis, places[i], heads[i]);
    return 0;
}

/* The record's intervals lie `stride` apart. */
static inline bool some_term_holds(const table_t *table, const uint32_t places[], size_t stride)
{
    const size_t width = table->width;
    terms_t all_failed = ~(terms_t){0};
    for (size_t word = 0; word < width; word++) {
        terms_t failed = table->unused[word];
        for (size_t axis = 0; axis < table->axis_count; axis++)
            failed |= table->axes[axis].failed[places[axis * stride] * width + word];
        all_failed &= failed;
    }
    return (all_failed[0] & all_failed[1]) != UINT64_MAX;
}

static ssize_t test(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const table_t *table = node->state;
    tbox_stack_t *stack = run->frame->stack;
    const size_t count = run->count;
    __int128_t *heads = tbox_stack_push(stack, count, sizeof *heads);
    uint32_t *places = tbox_stack_push(stack, count * table->axis_count, sizeof *places);
    bool *is_odd = tbox_stack_push(stack, count, sizeof *is_odd);
    uint32_t *odd = where_row_list(run);
    if (heads == NULL || places == NULL || is_odd == NULL || odd == NULL)
        return -1;
    memset(is_odd, 0, count * sizeof *is_odd);
    for (size_t i = 0; i < table->axis_count; i++)
        if ((table->axes[i].scale == WHERE_BYTES
                 ? place_texts(run, &table->axes[i], heads, places + i * count)
                 : place_values(run, &table->axes[i], heads, places + i * count, is_odd)) < 0)
            return -1;

    size_t odd_count = 0, kept = 0;
    for (size_t i = 0; i < count; i++) {
        odd[odd_count] = run->rows[i];
        odd_count += is_odd[i];
    }
    const ssize_t odd_passed = where_test_rows(run, &table->terms, odd, odd_count, odd);
    if (odd_passed < 0)
        return -1;
    odd[odd_passed] = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        const uint32_t row = passed[kept] = run->rows[i];
        kept += is_odd[i] ? *odd == row : some_term_holds(table, places + i, count);
        odd += *odd == row;
    }
    return (ssize_t)kept;
}

static bool point_of(const where_bound_t *bound, point_t *point)
{
    const where_constant_t *constant = bound->constant->constant;
    *point = bound->scale == WHERE_BYTES ? text_point(constant->text) : (point_t){0};
    if (bound->scale == WHERE_NUMBERS)
        return constant->reading == TBOX_NUMBER && number_head(constant->number, &point->head);
    return bound->scale == WHERE_BYTES ||
           time_head(constant->value.time, bound->scale, &point->head);
}

/* Lists the bounds that a term is made of. Returns how many, or 0 if it has anything else. */
static size_t bounds_of(const where_node_t *term, where_bound_t bounds[MOST_BOUNDS])
{
    const bool is_and = term->function == WHERE_AND;
    size_t count = 0;
    for (size_t i = 0; i < (is_and ? term->count : 1); i++) {
        const size_t added =
            count + 2 > MOST_BOUNDS
                ? 0
                : where_bounds(is_and ? &term->arguments[i] : term, bounds + count);
        if (added == 0)
            return 0;
        count += added;
    }
    point_t point;
    for (size_t i = 0; i < count; i++)
        if (!point_of(&bounds[i], &point))
            return 0;
    return count;
}

/* A bound, as it is sorted to make the axes. */
typedef struct {
    where_bound_t bound;
    point_t point;
    size_t term;
} cut_t;

static ssize_t axis_number(const cut_t *cut)
{
    return WHERE_SCALE_COUNT * cut->bound.field->field + cut->bound.scale;
}

static int compare_cuts(const void *left, const void *right)
{
    const cut_t *a = left, *b = right;
    if (axis_number(a) != axis_number(b))
        return axis_number(a) < axis_number(b) ? -1 : 1;
    return compare_points(&a->point, &b->point);
}

static void mark(terms_t terms[], size_t term)
{
    terms[term / TERMS_BITS][term / 64 % 2] |= 1ULL << term % 64;
}

/* Marks the terms that fail on one side of their constants, in one sweep towards that side. */
static void mark_side(axis_t *axis, size_t width, const cut_t cuts[], size_t count, int side)
{
    terms_t failing[MOST_TERMS / TERMS_BITS] = {0};
    const ssize_t step = side == WHERE_ABOVE ? 1 : -1;
    ssize_t cut = step > 0 ? 0 : (ssize_t)count - 1;
    for (size_t left = 2 * axis->count + 1; left-- > 0;) {
        const size_t interval = step > 0 ? 2 * axis->count - left : left;
        for (size_t word = 0; word < width; word++)
            axis->failed[interval * width + word] |= failing[word];
        for (; interval % 2 == 1 && (size_t)cut < count &&
               compare_points(&cuts[cut].point, &axis->points[interval / 2]) == 0;
             cut += step)
            if (!(cuts[cut].bound.outcomes & side))
                mark(failing, cuts[cut].term);
    }
}

static int make_axis(where_expression_t *expression, axis_t *axis, size_t width, const cut_t cuts[],
                     size_t count)
{
    *axis = (axis_t){.field = cuts->bound.field, .scale = cuts->bound.scale};
    if ((axis->points = where_allocate(expression, count, sizeof *axis->points)) == NULL)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_cuts(&cuts[i - 1], &cuts[i]) != 0)
            axis->points[axis->count++] = cuts[i].point;
    axis->failed = where_allocate(expression, (empty_interval(axis) + 1) * width, sizeof(terms_t));
    if (axis->failed == NULL)
        return -1;
    for (const cut_t *cut = cuts; cut < cuts + count; cut++) {
        axis->odd_sizes |= 1U << cut->bound.odd_size;
        if (!(cut->bound.outcomes & WHERE_EQUAL))
            mark(axis->failed + interval_of(axis, &cut->point, 0) * width, cut->term);
        if (cut->bound.outcomes != WHERE_UNEQUAL)
            mark(axis->failed + empty_interval(axis) * width, cut->term);
    }
    mark_side(axis, width, cuts, count, WHERE_ABOVE);
    mark_side(axis, width, cuts, count, WHERE_BELOW);
    return 0;
}

/* `cuts` has room for all the bounds of the table's terms. */
static int make_axes(where_expression_t *expression, table_t *table, cut_t cuts[])
{
    size_t count = 0;
    for (size_t term = 0; term < table->terms.count; term++) {
        where_bound_t bounds[MOST_BOUNDS];
        for (size_t i = bounds_of(&table->terms.arguments[term], bounds); i-- > 0; count++) {
            cuts[count] = (cut_t){bounds[i], .term = term};
            point_of(&bounds[i], &cuts[count].point);
        }
    }
    qsort(cuts, count, sizeof *cuts, compare_cuts);
    size_t axis_count = 1;
    for (size_t i = 1; i < count; i++)
        axis_count += axis_number(&cuts[i - 1]) != axis_number(&cuts[i]);
    if ((table->axes = where_allocate(expression, axis_count, sizeof *table->axes)) == NULL)
        return -1;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && axis_number(&cuts[end]) == axis_number(&cuts[first]))
            end++;
        if (make_axis(expression, &table->axes[table->axis_count++], table->width, cuts + first,
                      end - first) < 0)
            return -1;
    }
    return 0;
}

/* With only one field it does not matter which term holds, so each interval needs only one word. */
static void narrow(table_t *table)
{
    const axis_t *axis = table->axes;
    for (uint32_t interval = 0; interval <= empty_interval(axis); interval++)
        axis->failed[interval] =
            some_term_holds(table, &interval, 0) ? (terms_t){0} : ~(terms_t){0};
    table->unused[0] = (terms_t){0};
    table->width = 1;
}

/* `terms` is an `or` of some of a node's arguments. `result` may be among those. */
static int tabulate(where_expression_t *expression, where_node_t terms, where_node_t *result)
{
    static const where_function_t decision = {"or", .test = test};
    const size_t width = (terms.count + TERMS_BITS - 1) / TERMS_BITS;
    table_t *table = where_allocate(expression, 1, sizeof *table);
    where_node_t *copies = where_allocate(expression, terms.count, sizeof *copies);
    terms_t *unused = where_allocate(expression, width, sizeof *unused);
    if (table == NULL || copies == NULL || unused == NULL)
        return -1;
    terms.arguments = memcpy(copies, terms.arguments, terms.count * sizeof *copies);
    for (size_t term = terms.count; term < width * TERMS_BITS; term++)
        mark(unused, term);
    *table = (table_t){terms, .width = width, .unused = unused};
    *result = terms;
    result->function = &decision;
    result->state = table;

    cut_t *cuts = tbox_new(terms.count * MOST_BOUNDS, sizeof *cuts);
    const int status = cuts != NULL ? make_axes(expression, table, cuts) : -1;
    free(cuts);
    if (status == 0 && table->axis_count == 1)
        narrow(table);
    return status;
}

int where_tabulate(where_expression_t *expression, where_node_t *node)
{
    size_t kept = 0;
    for (size_t next = 0; next < node->count;) {
        where_node_t terms = *node;
        where_bound_t bounds[MOST_BOUNDS];
        terms.arguments += next;
        terms.count = 0;
        while (terms.count < tbox_min(node->count - next, MOST_TERMS) &&
               bounds_of(&terms.arguments[terms.count], bounds) > 0)
            terms.count++;
        if (terms.count < FEWEST_TERMS) {
            node->arguments[kept++] = node->arguments[next++];
            continue;
        }
        if (tabulate(expression, terms, &node->arguments[kept++]) < 0)
            return -1;
        next += terms.count;
    }
    node->count = kept;
    return 0;
}
