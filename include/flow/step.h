/* What a step is, for those who write one. libflow/steps/limit.c is a short example.
 *
 * A plan is steps joined by streams. A step's constructor binds it: given the streams that it
 * takes, it checks its names and makes the layout of the stream that it gives. No data has been
 * read by then. Later the run calls the functions of its kind, always on the run's own thread:
 *
 *     outline -> use -> start -> for each input in turn (consume... -> finish) -> produce... ->
 * free
 *
 * `consume` and `produce` touch no records. They add stages to a pipeline, and it is the stages
 * that are then given frames, on any thread. A pipeline starts at one step that produces, and goes
 * on through every step that passes its frames along; so one thread takes a batch through all of
 * them while it is in cache. An input may arrive through several pipelines, one after another. */
#ifndef FLOW_STEP_H
#define FLOW_STEP_H

#include "flow/run.h"
#include "where/expression.h"

typedef struct flow_step flow_step_t;
typedef struct flow_pipeline flow_pipeline_t;
typedef struct flow_node flow_node_t;

/* A stream as one step takes it. */
typedef struct flow_edge {
    struct flow_stream *stream;
    flow_step_t *step;
    struct flow_edge *next; /* of the same stream */
    bool closed, ended;
    uint64_t count;
} flow_edge_t;

typedef struct flow_stream {
    flow_step_t *step;
    const dfile_layout_t *layout; /* NULL if it depends on the data: then `finish` must set it */
    const dfile_key_t *order;     /* if its frames are from batches that have these keys */
    const char *name;             /* or NULL */
    flow_edge_t *edges;

    /* What later steps need. A field that they do not may be left with no form. */
    bool *used;
    size_t expression_size; /* what their expressions make of a record, in bytes */
    bool place_used;
    bool rest_used;   /* all the fields are passed on, so none may be missing from the layout */
    bool is_totalled; /* its records count toward an aggregate, or a running sum */
    uint64_t count;
    flow_node_t *node;              /* while the plan is built */
    const struct flow_trail *trail; /* while the flow is bound for --why */
} flow_stream_t;

/* About what the work on one frame takes, in bytes; see execution/budget.c. */
typedef struct {
    size_t fixed, for_a_record;
    size_t copies; /* of each record's text */
} flow_weight_t;

/* One step's dealings with one batch. */
typedef struct {
    /* It starts as the step's own copy of what came in, and whatever the stages make of it is what
     * goes on. They may narrow `rows` and change `vectors` in place. */
    dfile_frame_t frame;
    dfile_frame_t diverted; /* goes on along the step's other stream; it starts empty */

    void *state;  /* of the kind's state_size: zeroed at first, and then kept for later batches */
    size_t input; /* which of the step's inputs it came from */
    size_t index; /* as given to flow_add_stages */
    unsigned worker;
    bool repeated; /* the stage returned TBOX_AGAIN for this batch, and is now called again */
    bool is_last;  /* for a step that produces to set: no batch after this has anything */
    uint64_t number, unmatched; /* of the batch in its pipeline; for a join to add to */
    dfile_origin_t origin;      /* see flow_emit */
} flow_work_t;

typedef enum {
    FLOW_PARALLEL,
    FLOW_IN_ORDER,
    FLOW_OUTPUT,  /* in order, and after all the other steps have found no fault in the batch */
    FLOW_COLLECT, /* in order, on the run's thread, last of all */
} flow_timing_t;

/* A parallel or in-order stage is skipped once the work has no records, unless its step is the one
 * that produces.
 *
 * It may return TBOX_AGAIN to send on a frame and be called for another. It then finds the frame,
 * and the stack, as they were at its first call; so it must not have changed their arrays in
 * place. */
typedef int flow_stage_t(flow_step_t *step, flow_work_t *work);

int flow_add_stage(flow_pipeline_t *pipeline, flow_timing_t timing, flow_stage_t *stage);

/* Adds it `count` times, and tells each its index. In-order stages that each own a partition of the
 * keys run side by side, on different batches, and still see their own records in order. */
int flow_add_stages(flow_pipeline_t *pipeline, flow_timing_t timing, flow_stage_t *stage,
                    size_t count);

/* What `consume` returns: whether frames come out of the stages that it added. */
enum { FLOW_KEEPS, FLOW_PASSES };

/* Any function may be NULL. */
typedef struct {
    const char *name;
    size_t size;         /* of a struct that starts with a flow_step_t */
    size_t state_size;   /* see flow_work_t */
    bool holds;          /* it will call flow_reserve */
    bool has_side_input; /* its first input is only looked up in, and not counted as coming in */

    /* Marks what it needs of its inputs, given what is needed of its own streams. The default is
     * flow_pass_use. */
    int (*use)(flow_step_t *step);
    int (*start)(flow_step_t *step);

    /* Says what it does, for the planner; see plan/node.h. With none, nothing moves past it. */
    int (*outline)(const flow_step_t *step, flow_node_t *node);

    /* With no `consume`, `process` is its one parallel stage; with neither, frames just pass. */
    int (*consume)(flow_step_t *step, size_t input, flow_pipeline_t *pipeline);
    flow_stage_t *process;
    int (*finish)(flow_step_t *step, size_t input);

    /* Once all its inputs have finished. It returns 1 having added stages, the first of them in
     * order, that make frames until one sets `is_last`; or 0 if it has no more to give. */
    int (*produce)(flow_step_t *step, flow_pipeline_t *pipeline);

    /* Appends a few words for --explain, starting with a space. */
    int (*describe)(const flow_step_t *step, tbox_buffer_t *text);
    void (*free_state)(void *state);

    /* Called once: as soon as the step has ended, or with the run if it never does. */
    void (*free)(flow_step_t *step);
} flow_kind_t;

/* What the planner has done to a join, which then leaves its faults of keys to language/recheck.c.
 */
typedef enum { FLOW_UNDISTURBED, FLOW_SIDE_NARROWED, FLOW_REORDERED } flow_disturbance_t;

struct flow_step {
    const flow_kind_t *kind;
    flow_run_t *run;
    const char *title;   /* its place in the text and its name, to start messages; or NULL */
    const char *label;   /* a word for its lines in reports, such as a dfile's name; or NULL */
    flow_edge_t *inputs; /* each arrives whole before the next begins */
    size_t input_count;
    flow_stream_t output, diverted; /* `diverted` has a layout only if the step gives it one */
    bool sees_all;                  /* it writes or checks, so a later limit may not cut it short */
    bool rejects_none; /* a bad record is already part of others' results, so it fails */
    bool hides_totals; /* its input may have been a join side, whose totals are no fault */
    flow_disturbance_t disturbance;
    uint64_t made;            /* records that came in other than by an input */
    _Atomic uint64_t spilled; /* bytes */

    size_t growth;            /* about how many bytes it adds to a record */
    bool gathers;             /* it gives nothing until its inputs have ended */
    bool stops;               /* it may call flow_close_input */
    _Atomic bool is_delaying; /* it is holding its last input back, to produce it later in order */

    /* The run's own. */
    flow_weight_t below; /* of the steps that its frames reach */
    bool may_stop;       /* all those lead to steps that stop */
    const char *fault;   /* with which the input that it delays has ended; or NULL */
    unsigned char relation;
    unsigned line;    /* of its text, or 0 */
    const char *note; /* what the planner did, or NULL */
    double estimate;  /* of its records, or negative */
    size_t inputs_finished, reserved;
    bool prepared, postponed, started, has_reserved, ended, wanted;
    uint64_t unmatched, rejected, visit;
    double seconds;
};

/* Adds a zeroed step to the plan, and returns it. Its output has the layout of its last input,
 * until it is given another. It is the run's from now on, even if its constructor then fails. */
void *flow_add_step(flow_run_t *run, const flow_kind_t *kind, flow_stream_t *const inputs[],
                    size_t input_count);

typedef struct {
    uint64_t in, out, diverted, unmatched, rejected, spilled;
} flow_step_counts_t;

flow_step_counts_t flow_step_counts(const flow_step_t *step);

static inline flow_stream_t *flow_input(const flow_step_t *step, size_t input)
{
    return step->inputs[input].stream;
}

/* Each of these lasts as long as the run. The layout is empty, with the owner and the decimal mark
 * of `like`. The expression's layout must be one of the run's. */
dfile_layout_t *flow_new_layout(flow_run_t *run, const dfile_layout_t *like);
dfile_key_t *flow_new_key(flow_run_t *run, const dfile_layout_t *layout);
const where_expression_t *flow_new_expression(flow_run_t *run, const sexpr_t *node,
                                              where_scope_t scope, where_use_t use);
const where_expression_t *flow_keep_expression(flow_run_t *run, where_expression_t *expression);

/* Appends a field of another layout, with its type, under `name` or, for NULL, its own. */
int flow_copy_field(dfile_layout_t *to, const char *name, const dfile_layout_t *from, size_t field);

/* For a field that takes values of another type too: keeps only what the two agree on. */
int flow_merge_types(flow_run_t *run, dfile_type_t *type, dfile_type_t other);

/* For a kind's `describe`: appends the words and the key, unless it has no parts. */
int flow_describe_key(const char *words, const dfile_key_t *key, tbox_buffer_t *text);

/* For a kind's `use`. The first is for a step whose last input's fields start its own streams. */
int flow_pass_use(flow_step_t *step);
void flow_use_all(flow_stream_t *stream);
void flow_use_key(flow_stream_t *stream, const dfile_key_t *key);
void flow_use_expression(flow_stream_t *stream, const where_expression_t *expression);

/* The memory is shared out as steps ask: each gets an equal part of what is left, counting those
 * that hold records, have yet to ask, and may do so before it ends. A step that finds that it needs
 * less gives the rest back, and all of it goes back when the step ends. For the run's thread. */
size_t flow_reserve(flow_step_t *step);
void flow_give_back(flow_step_t *step, size_t bytes);

/* Says that the step needs no more of an input, so that reading may stop early. For `consume` and
 * for a FLOW_COLLECT stage. */
void flow_close_input(flow_step_t *step, size_t input);

/* Leaves out the records from the first that is at fault. A step's frame comes so; a step that may
 * delay it does this again once it has judged the records itself. */
void flow_cut_at_fault(dfile_frame_t *frame);

/* Makes the work's frame a view of new records, which have the layout of the step's output and no
 * place. */
int flow_emit(flow_step_t *step, flow_work_t *work, const dfile_batch_t *batch);

/* Gives the frame another layout, and new vectors: those that it had, as far as they go, and then
 * some with no form. */
int flow_widen(dfile_frame_t *frame, const dfile_layout_t *layout);

/* Makes `diverted` the frame as it is now, with room for all its rows and none selected yet. */
int flow_start_diverting(flow_work_t *work);

/* Moves the records whose positions are marked from the frame to `diverted`. */
int flow_divert_marked(flow_work_t *work, const bool marked[]);

/* Makes the frame `count` records, all selected, of which number i is a copy of row rows[i]. Only
 * the fields marked in `used` get a form. */
int flow_repeat_rows(dfile_frame_t *frame, const uint32_t rows[], size_t count, const bool used[]);

/* How many partitions of the keys keep the run's threads busy; and a hash's partition. Tables use a
 * hash's two ends, so this goes by its middle. */
size_t flow_partition_count(const flow_run_t *run);

static inline uint32_t flow_partition_of(uint64_t hash, size_t partition_count)
{
    return (uint32_t)((hash >> 28 & 0xfff) * partition_count >> 12);
}

/* A batch's items by partition: those of partition p are items[starts[p]] up to
 * items[starts[p + 1]], in their own order. It lies on the stack. */
typedef struct {
    uint32_t *items, *starts;
} flow_scatter_t;

int flow_scatter(flow_scatter_t *scatter, tbox_stack_t *stack, const uint32_t partitions[],
                 size_t item_count, size_t partition_count);

/* The same for a frame's positions, by the hashes of their keys. Returns those, or NULL. */
uint64_t *flow_scatter_keys(flow_scatter_t *scatter, const dfile_frame_t *frame,
                            const dfile_keys_t *keys, size_t partition_count);

/* The frame's keys, by position: its reader's if those are the same, or else encoded in `own`. The
 * frame may lose records, as dfile_key_encode_frame says. Only for a step's first stage. */
const dfile_keys_t *flow_keys(const flow_step_t *step, flow_work_t *work, const dfile_key_t *key,
                              dfile_keys_t *own);

#endif
