/* Looking at a member's first bytes, and then giving them out. */
#include "lookahead.h"

#include "tbox/machine.h"

enum { FIRST_LOOK = 4096 };

/* Long enough for a busy producer to fill a block, and too short for a person to notice. */
#define PATIENCE_SECONDS 0.04

static ssize_t fill(dfile_member_t *member, char *bytes, size_t room)
{
    member->patience = (dfile_patience_t){.deadline = tbox_now() + PATIENCE_SECONDS};
    size_t filled = 0;
    while (filled < room && !member->exhausted) {
        ssize_t size = member->source->read(member->source, bytes + filled, room - filled);
        if (size < 0)
            return member->patience.paused ? (ssize_t)filled : -1;
        filled += (size_t)size;
        member->exhausted = size == 0;
    }
    return (ssize_t)filled;
}

int dfile_look_further(dfile_member_t *member)
{
    tbox_buffer_t *ahead = &member->ahead;
    tbox_slice_t kept = dfile_unread(member);
    if (kept.size > DFILE_LONGEST_RECORD)
        return tbox_fail("the header or a title line is longer than the limit of %d MiB; check "
                         "the record separator, and for an unclosed quote",
                         DFILE_LONGEST_RECORD >> 20);
    if (member->taken > 0)
        memmove(ahead->data, kept.data, kept.size);
    ahead->size = kept.size;
    member->taken = 0;

    size_t goal = tbox_min(tbox_max(2 * kept.size, FIRST_LOOK), DFILE_LONGEST_RECORD + 2);
    if (tbox_buffer_reserve(ahead, goal - ahead->size) < 0)
        return -1;
    ssize_t size = fill(member, ahead->data + ahead->size, goal - ahead->size);
    if (size < 0)
        return -1;
    ahead->size += (size_t)size;
    member->pauses += member->patience.paused && ahead->size > 0;
    return 0;
}

ssize_t dfile_take_into(dfile_member_t *member, char *bytes, size_t room)
{
    const size_t ready = tbox_min(room, dfile_unread(member).size);
    memcpy(bytes, dfile_unread(member).data, ready);
    dfile_take(member, ready);
    ssize_t size = fill(member, bytes + ready, room - ready);
    if (size < 0)
        return -1;
    member->offset += (size_t)size;
    return (ssize_t)ready + size;
}
