/* Delimited records by way of the tokenizer: any dialect, and any flaw. */
#ifndef DFILE_FORMAT_DIALECT_H
#define DFILE_FORMAT_DIALECT_H

#include "tokenizer.h"

/* How many values a sound record may have. Those past the last field must be empty. */
typedef struct {
    size_t fewest, most;
} dfile_widths_t;

dfile_widths_t dfile_widths_of(const dfile_index_t *index);

/* Takes the tokenizer's next record, and fills in any fields that it may lack. Returns false if it
 * gives no values: then its span is flawed, or else it is passed over. The span has no number. */
bool dfile_dialect_take(dfile_index_t *index, dfile_tokenizer_t *tokenizer,
                        const dfile_values_t *values, dfile_span_t *span);

/* As a dfile_parser_t's parse and parse_first. They also describe the records. */
int dfile_dialect_parse(dfile_index_t *index);
int dfile_dialect_parse_first(dfile_index_t *index);

#endif
