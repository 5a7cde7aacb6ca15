/* The option part=K/N: one of N shares of an input, which together hold each record once, in order.
 *
 *     plan -> for each member from `from` to `to`: open, match, narrow, read
 */
#ifndef DFILE_SHARE_H
#define DFILE_SHARE_H

#include "member.h"

/* A place among an input's bytes. It need not be where a record starts. */
typedef struct {
    size_t member;
    uint64_t offset;
} dfile_edge_t;

typedef struct {
    dfile_edge_t from, to;
    uint64_t size; /* of an even share */
    bool is_rough; /* it is for a preview, so a quick guess at its edges will do */
} dfile_share_t;

/* An entry without the option has all of its members. No file is read. */
int dfile_share_plan(dfile_share_t *share, const dfile_entry_t *entry, const dfile_tags_t *tags,
                     char *const paths[], size_t path_count);

/* One past the last member that has bytes in the share. */
static inline size_t dfile_share_end(const dfile_share_t *share)
{
    return share->to.member + (share->to.offset > 0);
}

/* If an edge of the share lies in this member, leaves it only the records that are inside. */
int dfile_share_narrow(const dfile_share_t *share, size_t number, dfile_member_t *member);

#endif
