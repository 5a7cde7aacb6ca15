/* Running the duckdb program, which reads and writes Parquet for us.
 *
 *     add SQL... -> start -> read its output to the end -> tbox_child_finish
 *
 * It is never told a user's path: its input is /dev/stdin and its output /dev/stdout. Field names
 * reach it only through dfile_sql_add_quoted. */
#ifndef DFILE_DUCKDB_H
#define DFILE_DUCKDB_H

#include "format.h"
#include "tbox/process.h"

/* Records pass both ways as this CSV. */
extern const dfile_format_t dfile_duckdb_csv;

/* A statement in the making. A zeroed one is empty. A failure to add waits for the start. */
typedef struct {
    tbox_buffer_t text;
    bool failed;
} dfile_sql_t;

#define dfile_sql_add(sql, ...) ((sql)->failed |= tbox_buffer_format(&(sql)->text, __VA_ARGS__) < 0)

/* `quote` is ' for a string, or " for a name. */
void dfile_sql_add_quoted(dfile_sql_t *sql, const char *text, char quote);

/* Frees the SQL. `input` stays the caller's, and is -1 for none. Returns the descriptor of its
 * output, to close; or -1. */
int dfile_duckdb_start(tbox_child_t *child, dfile_sql_t *sql, int input);

/* Runs it to the end, and keeps its output, which is short. */
int dfile_duckdb_ask(dfile_sql_t *sql, int input, tbox_buffer_t *answer);

#endif
