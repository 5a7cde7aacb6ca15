/* Whether a value is one of some constants: `in`, and the many equalities that mean the same.
 *
 * A few short texts are each one word, and are all compared. More go in a hash table. A value that
 * has the bytes of none may still be the same number or time. Numbers have a table of their own,
 * less their trailing zeros; times are in order, and the few that are near enough are compared. */
#include "constants.h"
#include "functions.h"
#include "operand.h"
#include "tbox/table.h"

enum { FEW = 8, NUMBER_KEY_SIZE = 17 };

typedef struct {
    int64_t seconds;
    const dfile_value_t *value;
} time_member_t;

typedef struct {
    bool numeric; /* as beside a bare number: bytes do not count, and 007 is 7 */
    bool negated;
    bool has_empty; /* among numbers */

    size_t word_count; /* or 0, if the table is used */
    uint64_t words[FEW];
    tbox_table_t texts, numbers;
    size_t number_count, time_count;
    time_member_t *times;
} set_t;

typedef struct {
    char bytes[NUMBER_KEY_SIZE + TBOX_PADDING];
} number_key_t;

static inline tbox_slice_t key_of(tbox_decimal_t number, number_key_t *key)
{
    int64_t word = (int64_t)number.units;
    if (word == number.units) {
        for (; number.scale > 0 && word % 10 == 0; number.scale--)
            word /= 10;
        number.units = word;
    } else {
        for (; number.scale > 0 && number.units % 10 == 0; number.scale--)
            number.units /= 10;
    }
    tbox_store_word(key->bytes, (uint64_t)number.units);
    tbox_store_word(key->bytes + 8, (uint64_t)(number.units >> 64));
    tbox_store_word(key->bytes + 16, (uint64_t)number.scale);
    return (tbox_slice_t){key->bytes, NUMBER_KEY_SIZE};
}

static inline bool is_either(uint64_t word, uint64_t first, uint64_t last)
{
    return (word == first) | (word == last);
}

static inline bool is_among(uint64_t word, const set_t *set)
{
    bool found = false;
    for (size_t i = 0; i < set->word_count; i++)
        found |= word == set->words[i];
    return found;
}

static inline bool is_in(const tbox_table_t *table, tbox_slice_t key)
{
    return tbox_table_find(table, key, tbox_hash(table->seed, key)) != NULL;
}

static ssize_t keep_texts(const where_run_t *run, const set_t *set, dfile_texts_t texts,
                          uint32_t passed[])
{
    const bool negated = set->negated;
    const uint64_t first = set->words[0], last = set->words[set->word_count == 2];
    if (set->word_count == 1 || set->word_count == 2)
        WHERE_PASS_IF(row, run, passed,
                      is_either(tbox_short_word(dfile_text_at(texts, row)), first, last) !=
                          negated);
    if (set->word_count > 0)
        WHERE_PASS_IF(row, run, passed,
                      is_among(tbox_short_word(dfile_text_at(texts, row)), set) != negated);
    const tbox_table_t table = set->texts; /* which stores to `passed` cannot seem to change */
    WHERE_PASS_IF(row, run, passed, is_in(&table, dfile_text_at(texts, row)) != negated);
}

/* Two spellings of one time are less than two days apart on the clock. */
static dfile_verdict_t find_time(const set_t *set, const dfile_value_t *value, bool *found)
{
    const int64_t near = 2 * TBOX_DAY_SECONDS;
    tbox_instant_t time = value->time;
    size_t low = 0;
    if (value->class != TBOX_IS_TIME &&
        (value->class != TBOX_IS_NUMBER || !dfile_number_as_time(value, &time)))
        return DFILE_ACCEPTED;
    for (size_t high = set->time_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (set->times[middle].seconds < time.seconds - near)
            low = middle + 1;
        else
            high = middle;
    }
    dfile_verdict_t verdict = DFILE_ACCEPTED;
    for (; low < set->time_count && set->times[low].seconds <= time.seconds + near && !*found &&
           verdict == DFILE_ACCEPTED;
         low++)
        verdict = dfile_equal_values(value, set->times[low].value, found);
    return verdict;
}

__attribute__((noinline)) static int has_value(where_run_t *run, const set_t *set,
                                               where_operand_t *operand, uint32_t row)
{
    number_key_t key = {0};
    dfile_value_t value;
    const int status = where_value_at(run, operand, row, &value);
    if (status <= 0)
        return status;
    bool found = value.class == TBOX_IS_NUMBER && (set->numeric || !value.is_label) &&
                 is_in(&set->numbers, key_of(value.number, &key));
    const dfile_verdict_t verdict =
        set->time_count > 0 ? find_time(set, &value, &found) : DFILE_ACCEPTED;
    return verdict == DFILE_ACCEPTED ? found : where_judge(run, operand->node, row, verdict);
}

/* A whole number has one spelling that is no label, and the texts have that. */
static inline int value_passes(where_run_t *run, const set_t *set, where_operand_t *operand,
                               uint32_t row, number_key_t *key)
{
    const tbox_slice_t text = dfile_text_at(operand->texts, row);
    uint64_t units;
    int scale;
    if (set->numeric && text.size != 8 &&
        dfile_read_short_number(&operand->interpreter, text, &units, &scale))
        return is_in(&set->numbers, key_of((tbox_decimal_t){units, scale}, key)) != set->negated;
    if (!set->numeric &&
        (set->word_count > 0 ? is_among(tbox_short_word(text), set) : is_in(&set->texts, text)))
        return !set->negated;
    if (!tbox_may_be_value(text) ||
        (!set->numeric && set->time_count == 0 && tbox_decimal_parse_scaled(text, '.', 0, &units)))
        return set->negated;
    const int found = has_value(run, set, operand, row);
    return found < 0 ? -1 : found != set->negated;
}

static inline bool number_passes(const set_t *set, const where_numbers_t *numbers, uint32_t row,
                                 number_key_t *key)
{
    tbox_decimal_t number;
    if (where_is_empty_at(numbers, row))
        return set->has_empty != set->negated;
    if (where_are_decimals(numbers))
        number = where_decimal_at(numbers, row);
    else if (!where_round_at(numbers, row, TBOX_DECIMAL_DIGITS, TBOX_UNROUNDED, &number))
        return set->negated;
    return is_in(&set->numbers, key_of(number, key)) != set->negated;
}

static ssize_t test(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const set_t *set = node->state;
    const where_node_t *value = node->arguments;
    number_key_t key = {0};
    if (set->numeric && value->type.kind == DFILE_NUMBER) {
        where_numbers_t numbers;
        if (where_numbers(run, value, &numbers) < 0)
            return -1;
        WHERE_PASS_IF(row, run, passed, number_passes(set, &numbers, row, &key));
    }
    where_operand_t operand = {value, .interpreter = dfile_interpreter(value->type, run->frame),
                               .beside = set->numeric ? TBOX_IS_NUMBER : TBOX_IS_TEXT};
    if (where_texts(run, value, &operand.texts) < 0)
        return -1;
    if (set->number_count + set->time_count == 0)
        return keep_texts(run, set, operand.texts, passed);
    WHERE_PASS_IF(row, run, passed, value_passes(run, set, &operand, row, &key));
}

static void free_tables(void *object)
{
    tbox_table_free(&((set_t *)object)->texts);
    tbox_table_free(&((set_t *)object)->numbers);
}

static int add_key(tbox_table_t *table, tbox_slice_t key)
{
    bool added;
    void *unused;
    return tbox_table_lookup(table, key, 0, &added, &unused);
}

/* The words serve for as long as all the texts are few and short. */
static int add_text(set_t *set, tbox_slice_t text, bool *are_few)
{
    *are_few &= text.size < 8 && set->word_count < FEW;
    if (*are_few)
        set->words[set->word_count++] = tbox_short_word(text);
    return add_key(&set->texts, text);
}

static int add_member(set_t *set, const where_constant_t *member, bool by_value, bool *are_few)
{
    char whole[TBOX_DECIMAL_TEXT_SIZE + TBOX_PADDING] = {0};
    number_key_t key = {0};
    tbox_instant_t time = member->value.time;
    set->has_empty |= member->reading == TBOX_NO_NUMBER;
    if (add_text(set, member->text, are_few) < 0)
        return -1;
    if (by_value && (member->value.class == TBOX_IS_TIME ||
                     (member->is_numeral && tbox_read_digit_time(member->text, &time))))
        set->times[set->time_count++] = (time_member_t){time.seconds, &member->value};
    if (member->reading != TBOX_NUMBER ||
        (!set->numeric && (!by_value || !member->is_numeral || member->value.is_label)))
        return 0;
    set->number_count++;
    const tbox_slice_t standard = {whole, tbox_decimal_print(member->number, '.', whole)};
    if (member->number.scale > 0 && memchr(whole, '.', standard.size) == NULL &&
        add_text(set, standard, are_few) < 0)
        return -1;
    return add_key(&set->numbers, key_of(member->number, &key));
}

static int compare_times(const void *a, const void *b)
{
    const int64_t x = ((const time_member_t *)a)->seconds, y = ((const time_member_t *)b)->seconds;
    return (x > y) - (x < y);
}

/* The members are the node's arguments after the first. */
static int fill(where_expression_t *expression, where_node_t *node, set_t settings, bool by_value)
{
    set_t *set = node->state = where_allocate(expression, 1, sizeof *set);
    if (set == NULL)
        return -1;
    *set = settings;
    if ((set->times = where_allocate(expression, node->count, sizeof *set->times)) == NULL ||
        where_own(expression, set, free_tables) < 0 || tbox_table_init(&set->texts) < 0 ||
        tbox_table_init(&set->numbers) < 0)
        return -1;
    bool are_few = true;
    for (size_t i = 1; i < node->count; i++)
        if (add_member(set, node->arguments[i].constant, by_value, &are_few) < 0)
            return -1;
    node->is_sure =
        set->number_count + set->time_count == 0 || node->arguments->type.kind == DFILE_NUMBER;
    if (!are_few)
        set->word_count = 0;
    qsort(set->times, set->time_count, sizeof *set->times, compare_times);
    return 0;
}

/* A list may well hold phone numbers with a plus sign. */
static int prepare(where_expression_t *expression, where_node_t *node)
{
    const dfile_kind_t kind = node->arguments->type.kind;
    if (where_is_time(node->arguments) && where_agree_on_times(expression, node) < 0)
        return -1;
    for (const where_node_t *member = node->arguments + 1; member < node->arguments + node->count;
         member++)
        if (where_refuse_ticks(member) < 0 ||
            (strchr(member->constant->text.data, ',') != NULL &&
             where_refuse_odd_numeral(member) < 0) ||
            (kind == DFILE_NUMBER && where_require_number(member, member->source) < 0))
            return -1;
    return fill(expression, node, (set_t){.numeric = kind == DFILE_NUMBER}, kind != DFILE_TEXT);
}

bool where_is_listing(const where_node_t *node)
{
    return node->function == where_sets && !((const set_t *)node->state)->negated;
}

/* A term that may join a set. Those of one set have the same `group`. */
typedef struct {
    size_t group, position;
    const where_node_t *field;
    bool numeric;
} term_t;

static int compare_terms(const void *left, const void *right)
{
    const term_t *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* The set takes the first term's place. The others are left with no function. */
static int gather(where_expression_t *expression, where_node_t *node, const term_t terms[],
                  size_t count, bool negated)
{
    where_node_t *arguments = where_allocate(expression, count + 1, sizeof *arguments);
    if (arguments == NULL)
        return -1;
    arguments[0] = *terms->field;
    for (size_t i = 0; i < count; i++) {
        arguments[i + 1] = node->arguments[terms[i].position].arguments[1];
        node->arguments[terms[i].position].function = NULL;
    }
    where_node_t *set = &node->arguments[terms->position];
    set->function = where_sets;
    set->arguments = arguments;
    set->count = count + 1;
    return fill(expression, set, (set_t){.numeric = terms->numeric, .negated = negated},
                terms->numeric);
}

/* Such terms fail only for a field that cannot be read, so their order is free; but none is moved
 * past a term of another kind, whose failure it might then hide. */
int where_gather_sets(where_expression_t *expression, where_node_t *node, int outcomes)
{
    term_t *terms = where_allocate(expression, node->count, sizeof *terms);
    if (terms == NULL)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++) {
        where_bound_t bounds[2];
        if (where_bounds(&node->arguments[i], bounds) != 1 || bounds->outcomes != outcomes ||
            bounds->scale > WHERE_NUMBERS)
            continue;
        const size_t others_before = i - count, field = (size_t)bounds->field->field;
        const bool numeric = bounds->scale == WHERE_NUMBERS;
        const size_t group = (others_before * DFILE_MOST_FIELDS + field) * 2 + numeric;
        terms[count++] = (term_t){group, i, bounds->field, numeric};
    }
    qsort(terms, count, sizeof *terms, compare_terms);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && terms[end].group == terms[first].group)
            end++;
        if (end - first > 1 &&
            gather(expression, node, terms + first, end - first, outcomes == WHERE_UNEQUAL) < 0)
            return -1;
    }
    count = 0;
    for (size_t i = 0; i < node->count; i++)
        if (node->arguments[i].function != NULL)
            node->arguments[count++] = node->arguments[i];
    node->count = count;
    return 0;
}

const where_function_t where_sets[] = {
    {"in", "$FIELD ( VALUE... )", "tl", .prepare = prepare, .test = test},
    {0},
};
