/* A key's plainest spelling, which all the ways of writing one number, time or text share. */
#ifndef FLOW_JOIN_SPELLINGS_H
#define FLOW_JOIN_SPELLINGS_H

#include "binding.h"

/* The keys below are encoded ones, of the side given. Any thread may use a speller. */
typedef struct {
    const join_t *join;
    const dfile_key_t *keys[2];                                              /* by side */
    _Atomic enum { VERSIONS_UNKNOWN, NO_VERSIONS, HAS_VERSIONS } * versions; /* by part */
} speller_t;

int flow_speller_init(speller_t *speller, const join_t *join);

/* Replaces the bytes by that spelling. As of keys, none is a prefix of another. */
int flow_spell_plainly(const speller_t *speller, join_side_t side, tbox_slice_t key,
                       tbox_buffer_t *plain);

/* Leaves the reason why a key is at fault: it has no match, but the other side has `other`. */
void flow_explain_near_match(const speller_t *speller, join_side_t side, tbox_slice_t key,
                             tbox_slice_t other);

#endif
