/* The inside of the record-at-a-time API. */
#ifndef DFILE_API_H
#define DFILE_API_H

#include <stdatomic.h>

#include "dfile/handle.h"
#include "dfile/reader.h"
#include "dfile/writer.h"

/* Variables that the library provides, one pair for each field. Those of a cfg are shared with the
 * handles opened from it, so the last user frees them. */
typedef struct {
    atomic_size_t users;
    atomic_bool being_filled; /* by a reader */
    size_t count;
    struct {
        char *value;
        size_t length;
    } of[];
} dfile_variables_t;

/* Also sets *binds to an array for them, which the caller frees, failure or not. */
dfile_variables_t *dfile_variables_new(const dfile_layout_t *layout, dfile_bind_t **binds);
void dfile_variables_clear(dfile_variables_t *variables);
void dfile_variables_release(dfile_variables_t *variables);

/* A new share of the cfg's variables, or NULL if it has none. */
dfile_variables_t *dfile_cfg_share_variables(const dfile_cfg_t *cfg);

/* A new entry for the cfg as it now stands. Fields that came from a header are left out, unless
 * `keep_header_fields`. */
dfile_entry_t *dfile_cfg_entry(const dfile_cfg_t *cfg, bool keep_header_fields);

/* On two lists: workers walk the applied ones while the program may still add to the kept. */
typedef struct dfile_kept_filter {
    dfile_filter_t filter;
    void (*release)(void *context);
    struct dfile_kept_filter *next_kept, *next_applied;
} dfile_kept_filter_t;

typedef struct {
    dfile_t shown; /* first, so that the two addresses are one */

    /* Reading: the batch's selected rows that are still to come. Equal at all other times. */
    const uint32_t *next_row, *end_row;
    dfile_batch_t *batch;
    tbox_transaction_t *transaction; /* it never begins, but has the guard note what is read */
    dfile_reader_t *reader;
    tbox_strings_t paths;
    dfile_rejects_t *rejects; /* or NULL */
    bool fills_variables;

    /* Writing. */
    dfile_writer_t *writer;
    const dfile_encoder_t *encoder;
    const dfile_bind_t **bind_of; /* for each field; NULL if it has none */
    dfile_builder_t builder;
    dfile_chunk_t chunk;
    bool has_values;       /* a variable is the program's own, or has been set */
    unsigned long encoded; /* records, before those in the builder */

    dfile_entry_t *entry;
    dfile_variables_t *variables;
    dfile_kept_filter_t *kept, *applied;
    char reason[TBOX_ERROR_SIZE];
} dfile_handle_t;

static inline dfile_handle_t *dfile_handle_of(dfile_t *dfile)
{
    return (dfile_handle_t *)dfile;
}

/* The arguments of an open. */
typedef struct {
    const dfile_cfg_t *cfg;
    const dfile_bind_t *binds; /* NULL for the cfg's */
    size_t bind_count;
    const dfile_tag_t *given_tags;
    size_t tag_count;
    unsigned buffer_count;
    bool dynamic, append;

    /* What dfile_handle_open makes of them. */
    dfile_tags_t tags;
    unsigned threads;
} dfile_request_t;

/* Makes a handle with an entry, and has `open` do the rest. Reports a failure. */
dfile_t *dfile_handle_open(dfile_request_t *request,
                           int (*open)(dfile_handle_t *self, const dfile_request_t *request));

/* Takes a copy of the binds; or for NULL, binds every field to variables of the handle's own. */
int dfile_handle_bind(dfile_handle_t *self, const dfile_bind_t binds[], size_t count);

/* Frees the handle. Returns -1, and leaves its reason, if it had failed. */
int dfile_handle_close(dfile_handle_t *self);

#endif
