#include "duckdb.h"

#include <errno.h>
#include <unistd.h>

#include "tbox/file.h"
#include "tbox/text.h"

/* What Linux allows one argument. */
enum { LONGEST_SQL = (128 << 10) - 1 };

const dfile_format_t dfile_duckdb_csv = {DFILE_CSV, ',', '\n', .escape = '"'};

void dfile_sql_add_quoted(dfile_sql_t *sql, const char *text, char quote)
{
    dfile_sql_add(sql, "%c", quote);
    for (; *text != '\0'; text++)
        dfile_sql_add(sql, "%.*s%c", *text == quote, text, *text);
    dfile_sql_add(sql, "%c", quote);
}

/* The user's ~/.duckdbrc is not read, nothing is downloaded, and no file is left where we run. */
static int spawn(tbox_child_t *child, const char *statement, int input, int output)
{
    static const char settings[] = "SET autoinstall_known_extensions = false; "
                                   "SET enable_progress_bar = false; SET temp_directory = ''";
    const char *const argv[] = {"duckdb", "-init",  "/dev/null", "-batch",  "-bail",
                                "-c",     settings, "-c",        statement, NULL};
    return tbox_child_start(child, argv, input, output);
}

int dfile_duckdb_start(tbox_child_t *child, dfile_sql_t *sql, int input)
{
    int ends[2], output = -1;
    if (sql->text.size > LONGEST_SQL) {
        tbox_set_error("there are too many fields to name to duckdb; choose fewer");
    } else if (!sql->failed && tbox_pipe(ends) == 0) {
        if (spawn(child, sql->text.data, input, ends[1]) == 0)
            output = ends[0];
        else if (errno == ENOENT)
            tbox_set_error("Parquet needs the duckdb program, which is not in PATH; install "
                           "DuckDB's command line client, from duckdb.org or as duckdb-cli from "
                           "conda-forge");
        if (output < 0)
            close(ends[0]);
        close(ends[1]);
    }
    tbox_buffer_free(&sql->text);
    return output;
}

int dfile_duckdb_ask(dfile_sql_t *sql, int input, tbox_buffer_t *answer)
{
    tbox_child_t child = {0};
    const int output = dfile_duckdb_start(&child, sql, input);
    if (output < 0)
        return -1;
    int status = tbox_read_all(output, TBOX_TEXT_FILE_LIMIT, answer);
    close(output);
    if (status == 0)
        status = tbox_child_finish(&child);
    tbox_child_abandon(&child);
    return status;
}
