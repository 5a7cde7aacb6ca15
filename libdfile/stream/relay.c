/* The thread that feeds a source to a program. */
#include "relay.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tbox/file.h"

enum { STEP = 32 << 10 };

/* If the program stops reading, its exit status tells why. */
static void *copy(void *context)
{
    dfile_relay_t *relay = context;
    char bytes[STEP];
    ssize_t size;
    while ((size = relay->from->read(relay->from, bytes, sizeof bytes)) > 0 &&
           tbox_send(relay->socket, bytes, (size_t)size) == 0)
        continue;
    if (size < 0 && !relay->stopped)
        snprintf(relay->reason, sizeof relay->reason, "%s", tbox_error());
    shutdown(relay->socket, SHUT_WR);
    return NULL;
}

/* The program's signals stay with its own threads. */
static int start_thread(dfile_relay_t *relay)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = pthread_create(&relay->thread, NULL, copy, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int dfile_relay_start(dfile_relay_t *relay, dfile_source_t *from)
{
    if (from == NULL)
        return -1;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        tbox_set_error_errno("cannot make a pipe");
    } else {
        relay->from = from;
        relay->socket = ends[1];
        if ((errno = start_thread(relay)) == 0)
            return ends[0];
        tbox_set_error_errno("cannot start a thread");
        relay->from = NULL;
        close(ends[0]);
        close(ends[1]);
    }
    from->close(from);
    return -1;
}

const char *dfile_relay_stop(dfile_relay_t *relay)
{
    if (relay->from != NULL) {
        relay->stopped = true;
        shutdown(relay->socket, SHUT_RDWR);
        pthread_join(relay->thread, NULL);
        close(relay->socket);
        relay->from->close(relay->from);
        relay->from = NULL;
    }
    return relay->reason[0] != '\0' ? relay->reason : NULL;
}
