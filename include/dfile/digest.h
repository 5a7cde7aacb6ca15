/* A digest of a field's notation, for values that are kept apart from their files. With it they are
 * read as they would be there. Caches store this struct, so a change to it is a new version. */
#ifndef DFILE_DIGEST_H
#define DFILE_DIGEST_H

#include "dfile/value.h"

typedef struct dfile_digest {
    uint32_t numbers, eights, fourteens, date_count, times, texts; /* in the sample */
    uint8_t signs[3], is_divided[3]; /* of the decimal mark, the currency and the dates' order */
    uint8_t dates;                   /* a dfile_dates_t */
    uint8_t unused;
} dfile_digest_t;

/* This reads the field's sample. */
int dfile_make_digest(dfile_type_t type, dfile_digest_t *digest);

bool dfile_digest_is_sound(const dfile_digest_t *digest);

/* Gives the type a notation, from a sound digest. The zone may be NULL. */
int dfile_restore_notation(dfile_type_t *type, const dfile_digest_t *digest,
                           const tbox_zone_t *zone, tbox_arena_t *arena);

#endif
