/* An incremental feed, in memory: what is to happen to each key. */
#ifndef DELTA_H
#define DELTA_H

#include "job.h"
#include "tbox/table.h"

typedef struct {
    size_t offset; /* of the last upsert, in the output's format */
    uint32_t size; /* 0 if there is none, or the output's filter dropped it */
    bool deleted, written;
} change_t;

typedef struct {
    tbox_table_t changes; /* by key, upserts first, each in the order of its first appearance */
    tbox_buffer_t upserts;
    size_t memory;
} delta_t;

void delta_init(delta_t *delta, size_t memory);

/* Each reads its input, which has keys, and closes it. Upserts come first. */
void delta_load_upserts(delta_t *delta, job_input_t *input, const dfile_encoder_t *encoder);
void delta_load_deletes(delta_t *delta, job_input_t *input);

/* The entries of `changes`, in that order or by key, and then NULL. Free the list. */
const tbox_entry_t **delta_list(const delta_t *delta, bool by_key);

void delta_free(delta_t *delta);

#endif
