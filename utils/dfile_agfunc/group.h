/* A group's state: its count, and a cell for each function. A zeroed state has no records.
 *
 * Each batch is first reduced to partial groups, and from there on all is done by merging one state
 * into another. States hold no pointers, so they may move, and go through files: the values that
 * they keep are offsets into a text that goes with them. */
#ifndef GROUP_H
#define GROUP_H

#include "plan.h"

typedef struct {
    const char *state, *text;
} group_t;

size_t group_cell_size(kind_t kind);

/* The groups within one batch, numbered in order of appearance. Their text is the batch's. */
typedef struct {
    size_t count;
    uint32_t *group_of; /* for each position */
    uint32_t *firsts;   /* for each group, its first position */
    size_t group_of_capacity, firsts_capacity;
    tbox_buffer_t states;
} partials_t;

/* Start, number the groups, and then tally. A zeroed one is ready to start. */
int partials_start(partials_t *partials, const dfile_batch_t *batch);
int partials_tally(partials_t *partials, const plan_t *plan, const dfile_batch_t *batch);
void partials_free(partials_t *partials);

static inline group_t partials_group(const partials_t *partials, const plan_t *plan,
                                     const dfile_batch_t *batch, size_t number)
{
    return (group_t){partials->states.data + number * plan->state_size, batch->text};
}

static inline tbox_slice_t partials_key(const partials_t *partials, const dfile_batch_t *batch,
                                        size_t number)
{
    return dfile_keys_at(&batch->keys, partials->firsts[number]);
}

/* Adds a group of later records to a state, whose values lie in `text`. */
int group_merge(const plan_t *plan, char *state, tbox_buffer_t *text, group_t later);

/* Adds the group's record of results. `scratch` is any buffer. */
int group_report(const plan_t *plan, tbox_slice_t key, group_t group, dfile_builder_t *builder,
                 tbox_buffer_t *scratch);

/* A group with memory of its own. A zeroed one is ready to start. */
typedef struct {
    tbox_buffer_t key, state, text;
} kept_group_t;

int kept_start(kept_group_t *kept, const plan_t *plan, tbox_slice_t key);
void kept_free(kept_group_t *kept);

static inline bool kept_is_started(const kept_group_t *kept)
{
    return kept->state.size > 0;
}

static inline bool kept_has_key(const kept_group_t *kept, tbox_slice_t key)
{
    return kept_is_started(kept) && tbox_padded_equal(tbox_buffer_slice(&kept->key), key);
}

static inline int kept_merge(kept_group_t *kept, const plan_t *plan, group_t later)
{
    return group_merge(plan, kept->state.data, &kept->text, later);
}

static inline group_t kept_group(const kept_group_t *kept)
{
    return (group_t){kept->state.data, kept->text.data};
}

#endif
