/* A Parquet file, as its footer describes it.
 *
 *     PAR1 | row group | row group | footer | the footer's size | PAR1
 *            a chunk for each column
 *                 a dictionary page, perhaps, and data pages
 *
 * The schema is a tree, whose leaves are the columns. */
#ifndef DFILE_PARQUET_FILE_H
#define DFILE_PARQUET_FILE_H

#include "types.h"

#define PARQUET_MAGIC "PAR1"

/* In the footer's metadata: the numbers, from 0 and each followed by a space, of the columns whose
 * decimals are trimmed. */
#define PARQUET_TRIMMED_KEY "dfile.trimmed.1"

enum { PARQUET_MAGIC_SIZE = sizeof PARQUET_MAGIC - 1, PARQUET_LARGEST_FOOTER = 256 << 20 };

typedef struct parquet_node {
    parquet_element_t element;
    const char *path; /* the names down to it, with dots between */
    const struct parquet_node *parent;
    const struct parquet_node *next; /* past all that lies below it; its first child follows it */
    size_t first_column, column_count;
    unsigned definition, repetition; /* the levels at which it is there, and comes again */
    bool has_usual_order;            /* so its statistics can be trusted */
} parquet_node_t;

/* The least and the greatest value, as a page would have them less any length. The data is NULL if
 * they are not known. */
typedef struct {
    tbox_slice_t least, greatest;
} parquet_bounds_t;

typedef struct {
    uint64_t start, size;
    uint64_t value_count; /* with nulls */
    int64_t null_count;   /* or -1 */
    int codec;
    parquet_bounds_t bounds, signed_bounds; /* older writers give the second, whatever the type */
} parquet_chunk_t;

typedef struct {
    uint64_t row_count;
    size_t first_chunk;
} parquet_group_t;

typedef struct {
    int fd;
    uint64_t size, row_count;
    uint64_t pages_end;
    tbox_buffer_t footer;

    parquet_node_t *nodes; /* the root is first */
    const parquet_node_t **columns;
    parquet_group_t *groups;
    parquet_chunk_t *chunks;
    size_t node_count, column_count, group_count, chunk_count;
    size_t node_capacity, group_capacity, chunk_capacity;
    tbox_arena_t arena;
} parquet_file_t;

/* The descriptor stays the caller's. Free the file even after a failure. */
int dfile_parquet_read_footer(parquet_file_t *file, int fd, uint64_t size);
void dfile_parquet_file_free(parquet_file_t *file);

/* Links the nodes, which have only their elements, and lists the columns. */
int dfile_parquet_link_schema(parquet_file_t *file);

/* Adds a field for each column and for each list or map, and sets *nodes, in the file's arena, to
 * the node of each. A struct's members are fields of their own, unless `wanted`, which may be NULL,
 * has a field of the struct's name. */
int dfile_parquet_list_fields(parquet_file_t *file, const dfile_layout_t *wanted,
                              dfile_layout_t *fields, const parquet_node_t ***nodes);

/* Whether a field's node is a column with one value for each row; or else it is read as JSON. */
static inline bool parquet_is_flat(const parquet_node_t *node)
{
    return node->element.is_leaf && node->repetition == 0;
}

static inline const parquet_chunk_t *parquet_chunk(const parquet_file_t *file, size_t group,
                                                   size_t column)
{
    return &file->chunks[file->groups[group].first_chunk + column];
}

/* Puts a row group and a column before the current reason. */
static inline int parquet_fail_in(size_t group, const parquet_node_t *node)
{
    return tbox_fail_within("row group %zu: column %s", group + 1, node->path);
}

#endif
