/* The members of an input, or of a share of it, opened one after another.
 *
 *     open -> next... -> close
 */
#ifndef DFILE_MULTIFILE_H
#define DFILE_MULTIFILE_H

#include "dfile/reader.h"
#include "share.h"

typedef struct {
    dfile_entry_t *entry;
    char *const *paths;
    size_t path_count, next;
    dfile_share_t share;
    struct dfile_sampling *sampling; /* or NULL */
    char *member_name;               /* within each tar archive */
    dfile_member_t *held;            /* the next, if it was opened for its header */
    tbox_transaction_t *transaction;
    atomic_bool cancelled;
} dfile_multifile_t;

/* Gives the entry a layout, if it has none. Close it even after a failure. */
int dfile_multifile_open(dfile_multifile_t *self, dfile_entry_t *entry, char *const paths[],
                         size_t path_count, const dfile_reader_options_t *options);

static inline bool dfile_multifile_has_more(const dfile_multifile_t *self)
{
    return self->held != NULL || self->next < dfile_share_end(&self->share);
}

/* The next member, ready to be read. It is the caller's to free. */
dfile_member_t *dfile_multifile_next(dfile_multifile_t *self);

void dfile_multifile_close(dfile_multifile_t *self);

#endif
