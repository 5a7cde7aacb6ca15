/* A lexed block whose records are not all regular. */
#ifndef DFILE_RESHAPE_H
#define DFILE_RESHAPE_H

#include "lexer.h"

/* The index has the block's values as they were lexed, and the number of its lexed records. Leaves
 * it with the sound records alone, each with exactly its fields. */
int dfile_reshape(dfile_index_t *index, const dfile_lexed_t *lexed, size_t value_count);

/* As a dfile_parser_t's describe, whether the block was reshaped or not. */
int dfile_list_records(dfile_index_t *index, const dfile_lexed_t *lexed);

#endif
