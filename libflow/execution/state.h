/* The inside of a run, shared by the files of this library. */
#ifndef FLOW_STATE_H
#define FLOW_STATE_H

#include <pthread.h>

#include "flow/partition.h"

/* An input or an output. */
typedef struct {
    flow_input_t input; /* first, so that it leads back here */
    flow_run_t *run;
    flow_dfile_t dfile; /* as it was asked for */
    dfile_tags_t tags;
    dfile_entry_t *entry;
    tbox_strings_t matched; /* those of its paths that a pattern found */
    bool is_diverted;
    struct where *filters[2];

    bool fields_are_from_header;
    bool starts_with_file;  /* so it can be opened again, even if another run has removed that since
                             */
    bool has_moved;         /* its pattern matches other files than when it was bound */
    dfile_reader_t *reader; /* of all its files; NULL until its turn comes, and after */
    dfile_writer_t *writer;
} flow_opened_t;

typedef struct {
    void *object;
    void (*release)(void *object);
} flow_owned_t;

/* Takes the place of every write. `how` is NULL for an output that is not partitioned. */
typedef struct {
    flow_stream_t *(*call)(void *context, flow_stream_t *stream, const flow_dfile_t *dfile,
                           const flow_partitioning_t *how);
    void *context;
} flow_write_hook_t;

struct flow_run {
    flow_settings_t settings;
    tbox_pool_t *pool;
    size_t free_memory;  /* for the steps that hold records */
    size_t frame_memory; /* for the work on each batch; 0 until the budget is made */
    uint64_t records_read;

    flow_step_t **steps; /* each comes after those that it takes from */
    size_t step_count, step_capacity;
    const char *title;         /* for the steps that are being added */
    unsigned line;             /* the same */
    const char *passes;        /* the only ones to run, between commas; or NULL for all */
    bool as_written;           /* the planner is only to estimate */
    atomic_bool needs_recheck; /* of a join's keys; see language/recheck.c */
    bool has_new_closure;      /* an input was closed, so some steps may no longer be wanted */
    uint64_t visit;            /* marks the steps that a walk has met */

    flow_opened_t **opened;
    size_t opened_count, opened_capacity;
    size_t longest_padded;              /* of the records of the fixed-length outputs; or 0 */
    const tbox_strings_t *named_fields; /* for the inputs being opened; see dfile_entry_t */
    flow_write_hook_t instead_of_write;
    bool is_inspected; /* its steps or its inputs are not just those of the text */
    bool is_rehearsal; /* it will not be published, so it takes no turn, and writes to no pipe */
    tbox_transaction_t *transaction;
    bool has_snapshot, has_begun;
    bool is_partly_bound; /* more dfiles will be opened once the steps so far have run */
    bool reads_standard_input, misused, published;
    dfile_rejects_t *rejects;
    tbox_strings_t also_read; /* files that are not dfiles */
    tbox_outfile_t **files;
    size_t file_count, file_capacity;

    const where_extension_t *extensions;
    size_t extension_count;
    tbox_instant_t now;  /* once an expression has asked */
    flow_owned_t *owned; /* released last to first */
    size_t owned_count, owned_capacity;
    tbox_arena_t arena;

    pthread_mutex_t names_lock;
    tbox_strings_t names; /* of the files in kept places */
};

static inline bool flow_takes_rejects(const flow_run_t *run)
{
    return run->settings.rejects != NULL || run->settings.rejects_table != NULL;
}

/* A copy of a file's name that lasts as long as the run. Any thread may call it. */
const char *flow_keep_name(flow_run_t *run, const char *name);

/* Marks the fields that the input's own filters need. */
void flow_use_filters(const flow_input_t *input, bool used[]);
flow_opened_t *flow_find_output(const flow_run_t *run, const dfile_writer_t *writer);

/* As dfile_entry_find, for an entry that is the run's. */
dfile_entry_t *flow_find_entry(flow_run_t *run, const char *name);

/* Whether what is written to the output is gone at once, as it is in a pipe. */
bool flow_is_stream(const dfile_entry_t *entry, const dfile_tags_t *tags);

/* Closes the readers, and makes the checks that come before publishing. */
int flow_check_outcome(flow_run_t *run);

/* Fails if publishing would destroy records, or double them. The readers are closed by now. */
int flow_refuse_losses(const flow_run_t *run);

/* Calls `visit` with the name of each dfile that the tree's clauses write. */
int flow_visit_written(const sexpr_t *tree, int (*visit)(void *context, const char *name),
                       void *context);

/* Has the run take its turn for an output that it will open only after it has begun. */
int flow_foresee_output(flow_run_t *run, const char *name, bool is_read);

/* Adds those of ( tag ( %x VALUE )... ). */
int flow_read_tags(const sexpr_t *clause, dfile_tags_t *tags);

/* Makes the edge the stream's last. */
void flow_connect(flow_edge_t *edge, flow_stream_t *stream);

/* Rewrites the steps that have not been prepared yet; see plan/optimize.c. */
int flow_optimize(flow_run_t *run);

/* Works out which fields the steps use, for those that have not been prepared yet. */
int flow_prepare(flow_run_t *run);

/* Sets memory aside for the outputs and the batches, with fewer threads if need be. Fails if the
 * prepared steps cannot run in the run's memory. */
int flow_make_budget(flow_run_t *run);

/* Brings the step's `below` up to date, from those of the steps that it feeds. */
void flow_weigh_step(flow_step_t *step);

/* How many of its origin's rows lie up to the frame's last record, which it must have. */
static inline uint64_t flow_rows_spanned(const dfile_frame_t *frame)
{
    const uint32_t row = frame->rows[frame->count - 1];
    return (uint64_t)(frame->origin_rows != NULL ? frame->origin_rows[row] : row) + 1;
}

/* Puts the step's title, if it has one, before the current reason. Yields -1. */
static inline int flow_fail_in(const flow_step_t *step)
{
    return step->title != NULL ? tbox_fail_within("%s", step->title) : -1;
}

/* The same values, with this row as the first. */
dfile_vector_t flow_vector_from(dfile_vector_t vector, uint32_t row);

#endif
