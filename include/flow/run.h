/* A run: what all the steps of one job share. It has the threads and the memory, the dfiles with
 * their filters and counts, and the rejects; and it publishes every output together.
 *
 *     flow_run_new -> open dfiles and add steps -> flow_execute -> flow_publish -> flow_run_free
 *
 * These calls are for one thread. After a failure only flow_run_free may follow, which leaves the
 * old files as they were. */
#ifndef FLOW_RUN_H
#define FLOW_RUN_H

#include "dfile/preview.h"
#include "dfile/reader.h"
#include "dfile/writer.h"
#include "sexpr/clause.h"

typedef struct flow_run flow_run_t;

/* Its strings must outlive the run. */
typedef struct {
    unsigned threads; /* the most; there are fewer if they would take too much of the memory */
    size_t memory;
    dfile_tags_t tags;
    const char *rejects, *rejects_table; /* with neither, a bad record is a failure */
    uint64_t max_rejects;
    dfile_stale_t stale; /* for a partitioned output that does not say */
    bool is_dry;         /* no output is opened, so the plan can only be explained */
    bool timed;          /* each step's time is measured */
    void (*progress)(uint64_t records, const char *done); /* such as "read"; or NULL */

    /* Called once all the dfiles are known and the run has begun (tbox/commit.h); or NULL. */
    void (*begun)(tbox_transaction_t *transaction);
} flow_settings_t;

flow_run_t *flow_run_new(const flow_settings_t *settings);
void flow_run_free(flow_run_t *run);

unsigned flow_threads(const flow_run_t *run);
tbox_pool_t *flow_pool(const flow_run_t *run); /* for a pipeline outside the plan */

/* Zeroed memory, and a tree, that last as long as the run. A NULL tree passes its failure on. */
void *flow_allocate(flow_run_t *run, size_t count, size_t size);
const sexpr_t *flow_keep_tree(flow_run_t *run, sexpr_t *tree);

/* A string that lasts as long as the run. */
const char *flow_format(flow_run_t *run, const char *format, ...) TBOX_PRINTF(2);

/* Has the run release the object, and returns it. A NULL object passes its failure on. */
void *flow_own(flow_run_t *run, void *object, void (*release)(void *object));

/* Whether the failure was that standard input was asked for twice: a fault in the command. */
bool flow_was_misused(const flow_run_t *run);

/* A dfile as a command line or a control file asks for it. What it points to must outlive the
 * run. */
typedef struct {
    const char *name;
    dfile_entry_t *entry; /* in place of looking the name up; or NULL */
    dfile_tags_t tags;
    const char *filter;    /* as an argument: a file, or the text itself; or NULL */
    const sexpr_t *clause; /* for its ( where ) and for messages; or NULL */
    bool fill_empty;       /* as if it had that option */
    bool append, partitioned;
    bool is_diverted; /* it gets the records that a step sets aside, so it may not be an input */
    dfile_stale_t stale;
} flow_dfile_t;

/* With the run's tags. */
flow_dfile_t flow_dfile(const flow_run_t *run, const char *name, const char *filter);

/* Rules for the clauses that flow_dfile_clause reads. */
// clang-format off
#define FLOW_TAG_RULE {"tag", "( %x VALUE )...", 1, SEXPR_MANY, 0}
#define FLOW_WHERE_RULE {"where", "CONDITION", 1, 1, 0}
#define FLOW_OPEN_MODE_RULE {"open-mode", "append|truncate", 1, 1, SEXPR_ATOMS}
// clang-format on

/* Adds what ( dfile NAME CLAUSE... ) says to *dfile. The clauses must follow the rules. If there is
 * both a ( where ) and a `filter`, a record must pass both. */
int flow_dfile_clause(flow_dfile_t *dfile, const sexpr_t *clause, const sexpr_rule_t rules[]);

typedef struct {
    const char *name;
    const dfile_layout_t *layout;
    tbox_strings_t paths;
    dfile_filter_t filter;
    bool has_layout_file; /* so its fields were chosen, and not found in the data */
    bool fill_empty;      /* it has that option */
    bool must_end;        /* it has control totals, or a declared order, to be checked to its end */
    dfile_read_counts_t counts; /* of the readers closed so far */

    /* By the option sorted=, or by flow_declare_order. */
    const dfile_key_t *order; /* or NULL */
    const char *alternative;  /* as in a dfile_order_t */
    bool is_ordered_by_file;  /* each of its files starts the order afresh */

    bool only_amends; /* it has changes to another input, so it takes nothing away by being empty */
} flow_input_t;

/* Fails if the input, which has been read, was a pipe with no bytes and lacks allow-empty. `target`
 * names what has records and would be replaced. */
int flow_refuse_empty_pipe(const flow_input_t *input, const char *target);

/* Reads no more than the header. */
flow_input_t *flow_open_input(flow_run_t *run, const flow_dfile_t *dfile);

/* Says that the input is in the key's order, whatever its options say. That is checked to its end,
 * and lets the planner choose methods that hold no records. Call it before flow_read. */
void flow_declare_order(flow_input_t *input, const dfile_key_t *key, const char *alternative);

/* The same for each of its files alone. Only a sort can read it then, and merges them. */
int flow_declare_order_by_file(flow_input_t *input, const dfile_key_t *key,
                               const char *alternative);

/* An input whose records the caller has already. It has no reader: the caller applies the filter,
 * and keeps the counts. */
flow_input_t *flow_adopt_input(flow_run_t *run, const flow_dfile_t *dfile,
                               const dfile_layout_t *layout);

/* For estimates; see dfile/preview.h. */
int flow_preview_input(const flow_input_t *input, size_t bytes, dfile_preview_t *preview);

/* The reader of all the input's files, one after another, with the run's threads. */
dfile_reader_t *flow_input_reader(flow_input_t *input);

/* Closes the input until its reader is next asked for, to spare descriptors. Returns false, having
 * done nothing, if it could not be read again from its start. */
bool flow_rest_input(flow_input_t *input);

/* Whether the input is in plain files, which are cheaper to read again than to keep. */
bool flow_is_cheap_to_reread(const flow_input_t *input);

/* Whether it can be read again at all. */
bool flow_can_reread(const flow_input_t *input);

/* An input's members are what a merge reads side by side: its files if each is in order alone, or
 * else the whole of it. */
static inline size_t flow_member_count(const flow_input_t *input)
{
    return input->is_ordered_by_file ? input->paths.count : 1;
}

dfile_reader_t *flow_member_reader(flow_input_t *input, size_t index, unsigned threads);

/* Keeps the reader's counts. The input's own reader is otherwise closed on publishing. */
void flow_close_reader(flow_input_t *input, dfile_reader_t *reader);

/* About what a reader with that many threads takes, with the work on its batches; and the most
 * threads, down to `fewest`, that leave three quarters of `memory` for other things. */
size_t flow_reader_memory(unsigned threads);
unsigned flow_threads_within(size_t memory, unsigned fewest, unsigned threads);

/* How many dfiles' files may be open at once, each perhaps with a compressor. */
size_t flow_most_open_files(void);

/* `natural` is the layout of an output that has no layout file. The writer is the run's. */
dfile_writer_t *flow_open_output(flow_run_t *run, const flow_dfile_t *dfile,
                                 const dfile_layout_t *natural);

/* Whether it has no layout of its own, and so has taken that one. */
bool flow_output_is_natural(const flow_run_t *run, const dfile_writer_t *writer);

/* A plain file that is published with the dfiles, after them. */
tbox_outfile_t *flow_open_file(flow_run_t *run, const char *path);

/* Says that the run has read this file, such as a control file, so it is neither a place for the
 * rejects nor a stale partition. */
int flow_note_read(flow_run_t *run, const char *path);

/* Calls dfile_expect_output for each output that a flow or a control file names. */
void flow_expect_outputs(const flow_run_t *run, const sexpr_t *tree);

/* Tells the user that so many more records have been read, if progress is wanted. */
void flow_note_progress(flow_run_t *run, uint64_t records);

/* Waits for the run's turn, if it updates a file, and takes the snapshot of its inputs. Executing
 * does this; whoever takes a reader before that calls it first, once all the dfiles are open. */
int flow_begin(flow_run_t *run);

/* Runs the steps added so far. More may be added afterwards, and run in turn. */
int flow_execute(flow_run_t *run);

/* Closes the inputs, and commits all the outputs, as tbox_commit does. */
int flow_publish(flow_run_t *run);
tbox_transaction_t *flow_transaction(const flow_run_t *run);

/* A dfile's counts, once the run is published. */
typedef struct {
    const char *name;
    bool is_output;
    uint64_t records; /* read or written */
    uint64_t filtered, rejected;
} flow_dfile_counts_t;

/* They are in the order opened. Returns false past the last. */
bool flow_dfile_counts(const flow_run_t *run, size_t index, flow_dfile_counts_t *counts);

/* These append a line for each step: what it will do, and what it did. */
int flow_explain(flow_run_t *run, tbox_buffer_t *text);
int flow_report_steps(const flow_run_t *run, tbox_buffer_t *text);

#endif
