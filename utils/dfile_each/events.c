#include "events.h"

#include <signal.h>
#include <time.h>

#include "tbox/slice.h"

static const int STOPS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static sigset_t awaited;

void events_start(void)
{
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < TBOX_COUNT(STOPS); i++) {
        struct sigaction inherited;
        if (sigaction(STOPS[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaddset(&awaited, STOPS[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, NULL);
}

int events_wait(double seconds)
{
    int number = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = (long)(seconds * 1e9)});
    return number > 0 && number != SIGCHLD ? number : 0;
}

int events_stop_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < TBOX_COUNT(STOPS); i++)
        if (sigismember(&pending, STOPS[i]))
            return STOPS[i];
    return 0;
}

void events_succumb(int number)
{
    raise(number);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
}
