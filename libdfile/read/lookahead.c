/* Looking at a member's first bytes, and then giving them out. */
#include "lookahead.h"

#include "../format/fixed_format.h"
#include "tbox/machine.h"

enum {
    LARGEST_HEAD = 1 << 20,
    PAUSES_OF_A_STALL = 10, /* about half a second */
};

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

dfile_head_t dfile_head_of(const dfile_member_t *member)
{
    tbox_slice_t text = dfile_unread(member);
    if (text.size >= LARGEST_HEAD)
        return (dfile_head_t){&member->format, {text.data, LARGEST_HEAD}, .final = true};
    text.size -= member->exhausted && dfile_ends_in_ctrl_z(&member->format, text);
    return (dfile_head_t){&member->format, text, member->exhausted,
                          .stalled = member->pauses >= PAUSES_OF_A_STALL};
}

int dfile_decide(dfile_member_t *member, int (*guess)(dfile_head_t head))
{
    int answer;
    while ((answer = guess(dfile_head_of(member))) == DFILE_UNDECIDED)
        if (dfile_look_further(member) < 0)
            return -1;
    return answer;
}

int dfile_terminate_head(dfile_member_t *member)
{
    const dfile_format_t *format = &member->format;
    if (member->unterminated || member->unchecked || format->syntax == DFILE_PACKED ||
        dfile_counts_bytes(format))
        return tbox_fail("the file ends in the middle of its header");
    member->unterminated = true;
    member->ahead.size -= !member->literal && dfile_ends_in_ctrl_z(format, dfile_unread(member));
    return dfile_unread(member).size == 0
               ? 0
               : tbox_buffer_add(&member->ahead, (tbox_slice_t){&format->record_separator, 1});
}

char dfile_line_end_of(const dfile_member_t *member)
{
    return (char)(member->format.dialect.cr_ends_lines ? '\r' : member->format.record_separator);
}

void dfile_take_lines(dfile_member_t *member, size_t size)
{
    const bool is_counted =
        member->format.syntax == DFILE_FIXED; /* as one line, whatever it holds */
    member->line_count += is_counted && size > 0;
    for (size_t i = 0; i < size && member->format.syntax != DFILE_PACKED && !is_counted; i++)
        member->line_count += dfile_unread(member).data[i] == dfile_line_end_of(member);
    dfile_take(member, size);
}
