/* Feeding an input to the sorter: each record as its key and its bytes in the output's format. */
#ifndef FEED_H
#define FEED_H

#include "job.h"
#include "tbox/sorter.h"

typedef struct {
    job_input_t *input;
    dfile_key_t key;
    const dfile_encoder_t *encoder;
    struct member *members; /* of a merge input */
} feed_t;

/* Reads the input now, and closes it. */
void feed_unsorted(feed_t *feed, tbox_sorter_t *sorter);

/* Closes a merge input if it can be opened again, to spare descriptors until its turn comes. */
void feed_set_aside(feed_t *feed);

/* Makes each file of a merge input a source, to be read with that many threads. */
void feed_sorted(feed_t *feed, tbox_sorter_t *sorter, unsigned threads);

/* After the sorter has been freed. */
void feed_free(feed_t *feed);

#endif
