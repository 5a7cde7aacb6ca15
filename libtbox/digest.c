/* The hash of a stream. Each of four lanes takes 16 bytes of every stripe through one wide
 * multiplication, so that the processor can overlap them. */
#include "tbox/digest.h"

#include "tbox/file.h"
#include "tbox/table.h"

enum { READ_SIZE = 256 << 10 };

/* The first bits of pi's fraction. They keep a run of zeros from making a factor zero. */
static const uint64_t LEFT = UINT64_C(0x243f6a8885a308d3), RIGHT = UINT64_C(0x13198a2e03707344);

static uint64_t mix(uint64_t lane, uint64_t left, uint64_t right)
{
    return tbox_hash_fold(lane ^ left ^ LEFT, right ^ RIGHT);
}

static void add_stripes(tbox_digest_t *digest, const char *bytes, size_t count)
{
    uint64_t lanes[TBOX_DIGEST_LANES];
    memcpy(lanes, digest->lanes, sizeof lanes);
    for (; count > 0; count--)
        for (size_t i = 0; i < TBOX_DIGEST_LANES; i++, bytes += 16)
            lanes[i] = mix(lanes[i], tbox_load_word(bytes), tbox_load_word(bytes + 8));
    memcpy(digest->lanes, lanes, sizeof lanes);
}

void tbox_digest_add(tbox_digest_t *digest, tbox_slice_t bytes)
{
    while (bytes.size > 0) {
        const size_t held = digest->size % TBOX_DIGEST_STRIPE;
        size_t step = held == 0 ? bytes.size - bytes.size % TBOX_DIGEST_STRIPE : 0;
        if (step > 0) {
            add_stripes(digest, bytes.data, step / TBOX_DIGEST_STRIPE);
        } else {
            step = tbox_min(bytes.size, TBOX_DIGEST_STRIPE - held);
            memcpy(digest->partial + held, bytes.data, step);
            if (held + step == TBOX_DIGEST_STRIPE)
                add_stripes(digest, digest->partial, 1);
        }
        digest->size += step;
        bytes = tbox_slice_from(bytes, step);
    }
}

void tbox_digest_add_number(tbox_digest_t *digest, uint64_t number)
{
    tbox_digest_add(digest, (tbox_slice_t){(const char *)&number, sizeof number});
}

int tbox_digest_add_file(tbox_digest_t *digest, int fd, uint64_t offset, uint64_t size)
{
    char *bytes = tbox_new(tbox_min(size, READ_SIZE) + 1, 1);
    int status = bytes != NULL ? 0 : -1;
    for (uint64_t done = 0; done < size && status == 0; done += READ_SIZE) {
        const size_t step = tbox_min(size - done, READ_SIZE);
        if ((status = tbox_read_at(fd, bytes, step, offset + done)) == 0)
            tbox_digest_add(digest, (tbox_slice_t){bytes, step});
    }
    free(bytes);
    return status;
}

uint64_t tbox_digest_value(const tbox_digest_t *digest)
{
    tbox_digest_t padded = *digest;
    const size_t held = digest->size % TBOX_DIGEST_STRIPE;
    memset(padded.partial + held, 0, TBOX_DIGEST_STRIPE - held);
    add_stripes(&padded, padded.partial, 1);
    uint64_t value = digest->size;
    for (size_t i = 0; i < TBOX_DIGEST_LANES; i++)
        value = mix(value, 0, padded.lanes[i]);
    return value;
}
