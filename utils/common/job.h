/* A record tool's inputs and outputs, with all that the common options ask for: tags, filters,
 * rejects, progress, counts, and publishing together at the end.
 *
 *     job_open_input... -> job_open_output... -> job_next... -> return job_finish();
 *
 * These are for the main thread. None returns a failure: it ends the program. */
#ifndef JOB_H
#define JOB_H

#include "dfile/reader.h"
#include "dfile/writer.h"
#include "sexpr/clause.h"
#include "tool.h"

/* A dfile as the command line or a control file asks for it. */
typedef struct {
    const char *name;
    dfile_tags_t tags;     /* -t's, then the clause's */
    const char *filter;    /* as an argument: a file, or the text itself; or NULL */
    const sexpr_t *clause; /* for its ( where ) and for messages; or NULL */
    bool append, partitioned;
} job_dfile_t;

job_dfile_t job_dfile(const char *name, const char *filter);

/* Rules for the clauses that job_dfile_clause reads. */
#define JOB_TAG_RULE                               \
    {                                              \
        "tag", "( %x VALUE )...", 1, SEXPR_MANY, 0 \
    }
#define JOB_WHERE_RULE                \
    {                                 \
        "where", "CONDITION", 1, 1, 0 \
    }
#define JOB_OPEN_MODE_RULE                                \
    {                                                     \
        "open-mode", "append|truncate", 1, 1, SEXPR_ATOMS \
    }

/* Reads ( dfile NAME CLAUSE... ), whose clauses must follow the rules. If there is both a ( where )
 * and a `filter`, a record must pass both. */
job_dfile_t job_dfile_clause(const sexpr_t *clause, const sexpr_rule_t rules[], const char *filter);

/* Ends the program with the current reason, after the clause's place unless that is NULL. */
noreturn void job_fail_at(const sexpr_t *clause);

/* Loads a control file, which lasts until job_finish. */
const sexpr_t *job_load_control(const char *path);

typedef struct {
    const dfile_layout_t *layout;
    dfile_reader_t *reader; /* of all its files, one after another */
    tbox_strings_t paths;
    dfile_filter_t filter;
    dfile_read_counts_t counts; /* of the readers closed so far */
} job_input_t;

job_input_t *job_open_input(const job_dfile_t *dfile);

/* The same for an entry that is not in the catalog, which must last until job_finish. */
job_input_t *job_open_input_entry(const job_dfile_t *dfile, dfile_entry_t *entry);

/* An input whose records the tool has already. It has no reader: the tool applies the filter, and
 * keeps the counts. The layout must last until job_finish. */
job_input_t *job_adopt_input(const job_dfile_t *dfile, const dfile_layout_t *layout);

/* For merging an input's files: a reader of just one, with the input's layout and filter. */
dfile_reader_t *job_open_member(job_input_t *input, size_t index, unsigned threads);

/* About what a reader with that many threads takes, with its stages; and the most threads, down to
 * `fewest`, that leave three quarters of `memory` for other things. */
size_t job_reader_memory(unsigned threads);
unsigned job_threads_within(size_t memory, unsigned fewest, unsigned threads);

/* How many dfiles' files may be open at once, each perhaps with a compressor. */
size_t job_most_open_files(void);

/* Closes a member's reader or, early, the input's own; its counts are kept. An input's own reader
 * is otherwise closed by job_finish, so what its stages use must last until then. */
void job_close_reader(job_input_t *input, dfile_reader_t *reader);

/* The next batch, or NULL at the end. */
dfile_batch_t *job_next(dfile_reader_t *reader);

/* Reads to the end, for the sake of the reader's stages, checks and counts. */
static inline void job_drain(dfile_reader_t *reader)
{
    while (job_next(reader) != NULL)
        continue;
}

/* Moves to the next record; false at the end. */
static inline bool job_advance(dfile_cursor_t *cursor)
{
    if (cursor->batch != NULL && ++cursor->position < cursor->batch->count)
        return true;
    cursor->position = 0;
    return (cursor->batch = job_next(cursor->reader)) != NULL;
}

/* `natural` is the layout that the tool yields, for an output that has no layout file. */
dfile_writer_t *job_open_output(const job_dfile_t *dfile, const dfile_layout_t *natural);

/* The same for an entry that is not in the catalog, which must last until job_finish. */
dfile_writer_t *job_open_entry(const job_dfile_t *dfile, const dfile_entry_t *entry,
                               const dfile_layout_t *natural);

/* A plain file that is published with the dfiles, after them. */
tbox_outfile_t *job_open_file(const char *path);

/* What most tools do: on worker threads, turn each batch into another, and encode that. `work` may
 * narrow and return the batch, or build in the builder (which it must start) and return that; or
 * return NULL on failure. With no `work`, the batch goes as it is. */
typedef dfile_batch_t *job_work_t(void *context, dfile_batch_t *batch, dfile_builder_t *builder,
                                  unsigned worker);
void job_stream(dfile_reader_t *reader, job_work_t *work, void *context,
                const dfile_encoder_t *encoder, dfile_writer_t *writer);

/* The index of a field that must be there. */
size_t job_field(const dfile_layout_t *layout, tbox_slice_t name);

/* Closes the inputs and publishes the outputs early, for a tool whose own last step cannot be
 * undone. */
void job_publish(void);

/* Closes the inputs, publishes the outputs, prints warnings and counts, and frees it all. */
int job_finish(void);

#endif
