/* The two faults of a key that is matched by its bytes: it has no match, but the other side has it
 * in another spelling; or it is wholly empty, and so is one there.
 *
 * The shapes of the keys nearly always rule the first out. Where they do not, a join in memory asks
 * a second index, and one that has spilled sorts its keys before it replays the input. Both blame
 * the earliest record, in the same words, as that record passes. A join that the planner has
 * disturbed blames none, and only asks for a recheck. */
#ifndef FLOW_JOIN_IDENTITY_H
#define FLOW_JOIN_IDENTITY_H

#include "index.h"
#include "near_index.h"
#include "near_sort.h"
#include "partitions.h"
#include "shapes.h"

/* A zeroed one may be freed. */
typedef struct {
    const join_t *join;
    bool checks_spellings;
    speller_t speller;
    shapes_t shapes[2]; /* by side; the input's only if the join spills */
    atomic_bool side_has_empty;
    atomic_bool side_has_empty_part; /* if the join is reordered */
    near_index_t near_index;
    near_sort_t near_sort;

    /* If the join spills: the number of the earliest input record at fault, or UINT64_MAX; and its
     * reason, which is empty for an empty key. */
    _Atomic uint64_t first_fault;
    char reason[TBOX_ERROR_SIZE];
} identity_t;

int flow_identity_start(identity_t *identity, const join_t *join, const index_t *index);

/* For each frame of the join side, on any thread. Its empty keys are those that got no entry. */
void flow_identity_note_side(identity_t *identity, const dfile_keys_t *keys, size_t count,
                             size_t entry_count);

/* In memory: for each round, on any thread. The buffers are for its own use. */
int flow_identity_check(identity_t *identity, const dfile_frame_t *frame, const dfile_keys_t *keys,
                        const round_t *round, tbox_buffer_t spares[2]);

/* If the join spills: for each frame of the input, on any thread; once, before the partitions are
 * searched; and for each frame that is replayed. `first` is the number of a frame's first record.
 */
void flow_identity_note_input(identity_t *identity, const dfile_keys_t *keys, size_t count,
                              uint64_t first);
int flow_identity_search(identity_t *identity, const partitions_t partitions[2], size_t memory);
void flow_identity_blame(const identity_t *identity, const dfile_frame_t *frame, uint64_t first);

/* A join record that a full join leaves over is at fault if another spelling of its key was
 * matched. The first returns whether that can be, or -1. If so, the second is given every frame of
 * the join side in turn, with the join's marks, and then the third fails if it is. */
int flow_identity_start_leftovers(identity_t *identity, size_t memory);
int flow_identity_add_leftovers(identity_t *identity, const dfile_keys_t *keys, size_t count,
                                uint64_t first, const uint64_t marks[]);
int flow_identity_check_leftovers(identity_t *identity);

/* Leaves the reason for an input record's empty key. */
void flow_explain_empty_key(const join_t *join);

/* Frees what the searches took. The leftovers may still be checked. */
void flow_identity_free(identity_t *identity);

#endif
