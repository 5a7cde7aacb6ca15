/* A mainframe's descriptor of a record or a block: two bytes of length, and two zeros. */
#ifndef DFILE_DESCRIPTOR_H
#define DFILE_DESCRIPTOR_H

#include "dfile/fixed.h"

/* The size of what the descriptor starts, itself included; or 0 if it is no descriptor. Programs
 * that depart from the mainframe's form may also put the zeros first. */
static inline size_t dfile_described_size(const dfile_framing_t *framing, const char *descriptor)
{
    const unsigned char *length = (const unsigned char *)descriptor;
    if ((length[2] | length[3]) != 0) {
        if ((length[0] | length[1]) != 0 || !(framing->lowest_first || framing->excludes_itself))
            return 0;
        length += 2;
    }
    const size_t size =
        (size_t)(length[framing->lowest_first] << 8 | length[!framing->lowest_first]);
    if (framing->excludes_itself)
        return size + DFILE_DESCRIPTOR_SIZE;
    return size >= DFILE_DESCRIPTOR_SIZE ? size : 0;
}

/* Writes the descriptor for `size` bytes, which include its own. */
static inline void dfile_describe(const dfile_framing_t *framing, size_t size, char *descriptor)
{
    size -= framing->excludes_itself ? DFILE_DESCRIPTOR_SIZE : 0;
    descriptor[framing->lowest_first] = (char)(size >> 8);
    descriptor[!framing->lowest_first] = (char)(size & 0xff);
    descriptor[2] = descriptor[3] = 0;
}

#endif
