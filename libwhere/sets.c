/* Whether a value is one of some constants: `in`, and the many equalities that mean the same.
 *
 * A few short texts are each one word, and are all compared. More go in a hash table, as numbers do
 * once they have lost their trailing zeros. */
#include "evaluate.h"
#include "functions.h"
#include "slips.h"
#include "tbox/table.h"

enum { FEW = 8, NUMBER_KEY_SIZE = 17 };

typedef struct {
    bool numeric, negated;
    bool has_empty;     /* among numbers */
    size_t comparisons; /* how many plain ones it stands for, or 0; see comparisons.c */

    size_t word_count; /* or 0, if the table is used */
    uint64_t words[FEW];
    tbox_table_t table;
} set_t;

typedef struct {
    char bytes[NUMBER_KEY_SIZE + TBOX_PADDING];
} number_key_t;

/* A padded value of under 8 bytes as one word, which no other value shares. */
static inline uint64_t word_of(tbox_slice_t value)
{
    const size_t size = tbox_min(value.size, 8);
    return (tbox_load_word(value.data) & tbox_first_bytes(size % 8)) | (uint64_t)size << 56;
}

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

static inline bool key_passes(const set_t *set, tbox_slice_t key)
{
    return (tbox_table_find(&set->table, key, tbox_hash(set->table.seed, key)) != NULL) !=
           set->negated;
}

static ssize_t keep_texts(const where_run_t *run, const set_t *set, dfile_texts_t texts,
                          uint32_t passed[])
{
    const bool negated = set->negated;
    const uint64_t first = set->words[0], last = set->words[set->word_count == 2];
    if (set->word_count == 1 || set->word_count == 2)
        WHERE_PASS_IF(row, run, passed,
                      is_either(word_of(dfile_text_at(texts, row)), first, last) != negated);
    if (set->word_count > 0)
        WHERE_PASS_IF(row, run, passed,
                      is_among(word_of(dfile_text_at(texts, row)), set) != negated);
    const set_t copy = *set; /* which stores to `passed` cannot seem to change */
    WHERE_PASS_IF(row, run, passed, key_passes(&copy, dfile_text_at(texts, row)));
}

static inline bool text_passes_as_number(const where_run_t *run, const where_node_t *node,
                                         dfile_texts_t texts, uint32_t row, number_key_t *key)
{
    const set_t *set = node->state;
    tbox_decimal_t number;
    const tbox_reading_t reading =
        tbox_decimal_parse_padded(dfile_text_at(texts, row), node->arguments->type.point, &number);
    if (reading == TBOX_NUMBER)
        return key_passes(set, key_of(number, key));
    if (reading == TBOX_NOT_A_NUMBER)
        where_count_non_number(run, node->arguments, row, set->comparisons);
    return reading == TBOX_NUMBER_TOO_LONG && set->negated;
}

static inline bool number_passes(const set_t *set, const where_numbers_t *numbers, uint32_t row,
                                 number_key_t *key)
{
    tbox_decimal_t number;
    if (where_is_empty_at(numbers, row))
        return set->has_empty;
    if (where_are_decimals(numbers))
        number = where_decimal_at(numbers, row);
    else if (!where_round_at(numbers, row, TBOX_DECIMAL_DIGITS, TBOX_UNROUNDED, &number))
        return false;
    return key_passes(set, key_of(number, key));
}

static ssize_t test(where_run_t *run, const where_node_t *node, uint32_t passed[])
{
    const set_t *set = node->state;
    const where_node_t *value = node->arguments;
    number_key_t key = {0};
    dfile_texts_t texts;
    where_numbers_t numbers;
    if (!set->numeric)
        return where_texts(run, value, &texts) < 0 ? -1 : keep_texts(run, set, texts, passed);
    if (set->comparisons > 0 && (texts = run->frame->vectors[value->field].texts).text != NULL)
        WHERE_PASS_IF(row, run, passed, text_passes_as_number(run, node, texts, row, &key));
    if (where_numbers(run, value, &numbers) < 0)
        return -1;
    WHERE_PASS_IF(row, run, passed, number_passes(set, &numbers, row, &key));
}

static void free_table(void *table)
{
    tbox_table_free(table);
}

/* The members are the node's arguments after the first. */
static int fill(where_expression_t *expression, where_node_t *node, set_t settings)
{
    const where_node_t *const first = node->arguments + 1, *const end = first + node->count - 1;
    set_t *set = node->state = where_allocate(expression, 1, sizeof *set);
    if (set == NULL)
        return -1;
    *set = settings;
    bool few = !set->numeric && first < end && end - first <= FEW;
    for (const where_node_t *member = first; member < end; member++)
        few = few && member->constant->text.size < 8;
    if (!few &&
        (where_own(expression, &set->table, free_table) < 0 || tbox_table_init(&set->table) < 0))
        return -1;
    for (const where_node_t *member = first; member < end; member++) {
        number_key_t number_key;
        const tbox_slice_t key =
            set->numeric ? key_of(member->constant->number, &number_key) : member->constant->text;
        bool added;
        void *unused;
        if (set->numeric && member->constant->reading == TBOX_NO_NUMBER)
            set->has_empty = true;
        else if (few)
            set->words[set->word_count++] = word_of(key);
        else if (tbox_table_lookup(&set->table, key, 0, &added, &unused) < 0)
            return -1;
    }
    return 0;
}

static int prepare(where_expression_t *expression, where_node_t *node)
{
    const bool numeric = node->arguments->type.kind == DFILE_NUMBER;
    if (where_agree_on_times(expression, node) < 0)
        return -1;
    for (const where_node_t *member = node->arguments + 1; member < node->arguments + node->count;
         member++) {
        if (strchr(member->constant->text.data, ',') != NULL)
            where_check_constant(expression, member);
        if (numeric && where_require_number(member, member->source) < 0)
            return -1;
    }
    return fill(expression, node, (set_t){.numeric = numeric});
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
    return fill(expression, set,
                (set_t){.numeric = terms->numeric, .negated = negated, .comparisons = count});
}

/* Such terms cannot fail, so their order is free; but none is moved past a term of another kind,
 * whose failure it might then hide. */
int where_gather_sets(where_expression_t *expression, where_node_t *node, int outcomes)
{
    term_t *terms = where_allocate(expression, node->count, sizeof *terms);
    if (terms == NULL)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < node->count; i++) {
        where_bound_t bounds[2];
        if (where_bounds(&node->arguments[i], bounds) != 1 || bounds->outcomes != outcomes)
            continue;
        const size_t others_before = i - count, field = (size_t)bounds->field->field;
        const size_t group = (others_before * DFILE_MOST_FIELDS + field) * 2 + bounds->numeric;
        terms[count++] = (term_t){group, i, bounds->field, bounds->numeric};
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
