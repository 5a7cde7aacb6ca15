/* A thread that copies a source to a program's input, so that the source's own checks see bytes
 * which the program would otherwise read directly. */
#ifndef DFILE_RELAY_H
#define DFILE_RELAY_H

#include <pthread.h>

#include "source.h"

/* A zeroed one is not running. */
typedef struct {
    dfile_source_t *from;
    atomic_bool stopped; /* for that source's `cancelled` */
    int socket;
    pthread_t thread;
    char reason[TBOX_ERROR_SIZE];
} dfile_relay_t;

/* Takes the source, even if it fails; and fails if that is NULL. Returns the descriptor to read. */
int dfile_relay_start(dfile_relay_t *relay, dfile_source_t *from);

/* Ends it and closes the source. Returns the reason if the source had failed, or else NULL. */
const char *dfile_relay_stop(dfile_relay_t *relay);

#endif
