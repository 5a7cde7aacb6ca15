/* Indicators: what some formats say of a value beyond its text.
 *
 * Every step takes a null and an empty string for the same empty value, and true for the same text
 * as "true". So that a value which is only carried can still be written as it came, the spare byte
 * after it holds an indicator, which any copy of that byte takes along. The byte has this meaning
 * only in a field whose type says so, and other fields pay nothing. */
#ifndef DFILE_INDICATOR_H
#define DFILE_INDICATOR_H

#include "dfile/layout.h"

/* None is a byte of UTF-8 but the first, and any other byte counts as that one. */
typedef enum {
    DFILE_NULL_IF_EMPTY = 0,
    DFILE_STRING = 0xf5, /* even if it is empty, or looks like a number */
    DFILE_JSON_TEXT,     /* a number, true, false, an array or an object */
    DFILE_ABSENT,        /* a null that had not even a key */
    DFILE_UNSTATED,      /* it comes from a format that has no nulls */
} dfile_indicator_t;

/* An empty number, date or time is always null. */
static inline bool dfile_is_indicated(dfile_type_t type)
{
    return type.nulls == DFILE_INDICATED && type.kind < DFILE_NUMBER;
}

/* The type, for a step that may itself leave the field empty. */
static inline dfile_type_t dfile_nullable(dfile_type_t type)
{
    if (type.nulls == DFILE_NO_NULLS)
        type.nulls = DFILE_EMPTY_IS_NULL;
    return type;
}

/* What follows a padded value, if that could be an indicator. */
static inline dfile_indicator_t dfile_indicator_after(tbox_slice_t value)
{
    const unsigned byte = (unsigned char)value.data[value.size];
    return byte - DFILE_STRING <= DFILE_UNSTATED - DFILE_STRING ? (dfile_indicator_t)byte
                                                                : DFILE_NULL_IF_EMPTY;
}

/* The value is one of a batch or a vector. */
static inline dfile_indicator_t dfile_indicator(const dfile_type_t *type, tbox_slice_t value)
{
    if (dfile_is_indicated(*type))
        return dfile_indicator_after(value);
    return type->nulls == DFILE_NO_NULLS && type->kind < DFILE_NUMBER ? DFILE_UNSTATED
                                                                      : DFILE_NULL_IF_EMPTY;
}

/* For a format in which an empty text is a string, unless it is known to be null. */
static inline bool dfile_value_is_null(const dfile_type_t *type, tbox_slice_t value)
{
    if (value.size > 0)
        return false;
    const dfile_indicator_t indicator = dfile_indicator(type, value);
    return indicator != DFILE_STRING && indicator != DFILE_UNSTATED;
}

#endif
