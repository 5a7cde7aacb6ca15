/* Waiting for children, and for the signals that ask a tool to stop. */
#include "signals.h"

#include <signal.h>
#include <sys/select.h>

#include "tbox/slice.h"

static volatile sig_atomic_t count, latest, shielded;

static void note_signal(int number, siginfo_t *origin, void *context)
{
    (void)context;
    if (number != SIGCHLD && !(number == SIGINT && shielded && origin->si_code != SI_USER)) {
        latest = number;
        count++;
    }
}

static void handle(int number)
{
    struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static bool is_ignored(int number)
{
    struct sigaction present;
    return sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_IGN;
}

/* SIGCHLD stays blocked outside signals_wait, so that none is missed and no call is cut short. */
void signals_catch(void)
{
    static const int stops[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    handle(SIGCHLD);
    for (size_t i = 0; i < TBOX_COUNT(stops); i++)
        if (!is_ignored(stops[i]))
            handle(stops[i]);
}

void signals_catch_sent_interrupt(void)
{
    shielded = is_ignored(SIGINT);
    handle(SIGINT);
}

int signals_count(void)
{
    return count;
}

int signals_latest(void)
{
    return latest;
}

void signals_forget(void)
{
    count = 0;
}

void signals_wait(int seen, double seconds)
{
    sigset_t all, none, usual;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, &usual);
    if (count == seen && seconds > 0) {
        struct timespec limit = {.tv_sec = (time_t)seconds};
        limit.tv_nsec = (long)((seconds - (double)limit.tv_sec) * 1e9);
        pselect(0, NULL, NULL, NULL, &limit, &none);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
}

void signals_reraise(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}
