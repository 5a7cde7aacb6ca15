/* A compiled filter: a tree of conditions, each of a kind that one tight loop can test. */
#ifndef WHERE_CONDITION_H
#define WHERE_CONDITION_H

#include <stdatomic.h>

#include "tbox/decimal.h"
#include "tbox/regex.h"
#include "tbox/table.h"
#include "where/filter.h"

typedef enum {
    WHERE_AND,
    WHERE_OR,
    WHERE_NOT,
    WHERE_ALWAYS,
    WHERE_NEVER,
    WHERE_IN_FEW,  /* field, words */
    WHERE_IN_MANY, /* field, set */
    WHERE_LIKE,    /* field, regex */
    WHERE_TEXT,    /* field against text */
    WHERE_TEXTS,   /* field against other_field */
    WHERE_NUMBER,  /* field against number */
    WHERE_NUMBERS, /* field against other_field */
} where_kind_t;

/* A comparison is the set of outcomes that pass it. */
enum { WHERE_BELOW = 1, WHERE_EQUAL = 2, WHERE_ABOVE = 4 };

enum { WHERE_FEW = 8, WHERE_SHORT_SCALES = 8 };

typedef struct where_condition {
    where_kind_t kind;
    struct where_condition *parts;
    size_t count; /* of parts, or of words */

    size_t field, other_field;
    unsigned outcomes;
    tbox_slice_t text; /* padded */
    tbox_decimal_t number;
    /* For each scale that tbox_decimal_parse_short gives, twice the number in such units: odd if
     * it lies between two of them. */
    int64_t thresholds[WHERE_SHORT_SCALES];
    uint64_t words[WHERE_FEW];
    tbox_table_t set;
    tbox_regex_t *regex;
} where_condition_t;

struct where {
    const dfile_layout_t *layout;
    where_condition_t root;
    _Atomic uint64_t *non_numbers; /* for each field */
    tbox_arena_t arena;
};

static inline unsigned where_outcome(int order)
{
    return 1U << (1 + (order > 0) - (order < 0));
}

/* A padded value of under 8 bytes as one word, which no other value shares. */
static inline uint64_t where_word(tbox_slice_t value)
{
    size_t size = tbox_min(value.size, 8);
    return (tbox_load_word(value.data) & tbox_first_bytes(size % 8)) | (uint64_t)size << 56;
}

#endif
