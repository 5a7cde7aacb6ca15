/* Reading a member's first bytes without losing them. No call waits long for a pipe: it returns
 * with what has come, which may be nothing, and sets the member's patience.paused. */
#ifndef DFILE_LOOKAHEAD_H
#define DFILE_LOOKAHEAD_H

#include "guess.h"
#include "member.h"

static inline tbox_slice_t dfile_unread(const dfile_member_t *member)
{
    return tbox_slice_from(tbox_buffer_slice(&member->ahead), member->taken);
}

static inline void dfile_take(dfile_member_t *member, size_t size)
{
    member->taken += size;
    member->offset += size;
}

/* Doubles what is unread, unless the file ends or pauses. */
int dfile_look_further(dfile_member_t *member);

/* Fills the room with what is unread, and then from the file. */
ssize_t dfile_take_into(dfile_member_t *member, char *bytes, size_t room);

/* What is unread, to be guessed at. */
dfile_head_t dfile_head_of(const dfile_member_t *member);

/* Reads on until the guess is decided. Returns it, or -1 for a failure. */
int dfile_decide(dfile_member_t *member, int (*guess)(dfile_head_t head));

/* Supplies the last record separator of a file that ends in its title or header. */
int dfile_terminate_head(dfile_member_t *member);

char dfile_line_end_of(const dfile_member_t *member);
void dfile_take_lines(dfile_member_t *member, size_t size);

#endif
