/* The count and the sums of some records, as a header or a trailer states them. */
#ifndef DFILE_TOTALS_H
#define DFILE_TOTALS_H

#include "dfile/batch.h"
#include "schema.h"
#include "tbox/decimal.h"

/* Zeroed totals are those of no records. */
typedef struct {
    uint64_t count;
    tbox_decimal_t sums[DFILE_MOST_SUMS]; /* in the order of the schema's */
    bool overflowed;
} dfile_totals_t;

/* The field of a batch that one of the schema's sums is of, and how the file spells it. */
typedef struct {
    size_t field;
    dfile_type_t type;
} dfile_summed_t;

/* Adds a padded value, as the file spells it, to one of the schema's sums. One that is no number
 * adds nothing, and gives false. */
bool dfile_totals_add_value(dfile_totals_t *totals, const dfile_summed_t summed[], size_t sum,
                            tbox_slice_t value);

/* Adds the selected records. Returns the number of the
 * first sum that met a value which is no number, or else the count of sums. */
size_t dfile_totals_add_batch(dfile_totals_t *totals, const dfile_schema_t *schema,
                              const dfile_summed_t summed[], const dfile_batch_t *batch);

void dfile_totals_add(dfile_totals_t *totals, const dfile_schema_t *schema,
                      const dfile_totals_t *more);

/* Sets summed[] for a layout, which must have every field that is summed. Its notations count only
 * in reading: what is written has the output's decimal mark. */
int dfile_totals_bind(const dfile_schema_t *schema, const dfile_layout_t *layout, bool is_reading,
                      dfile_summed_t summed[]);

#endif
