#include "signals.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/select.h>

#include "job.h"
#include "tool.h"

#define GRACE_VARIABLE "DFILE_GRACE"

/* Besides INT. What nohup has us ignore stays ignored. */
static const int STOPS[] = {SIGHUP, SIGQUIT, SIGTERM};

/* A nested runner gets less, so that it has killed its units before it is killed itself. */
static const double NESTED_SHARE_OF_GRACE = 0.8;

static volatile sig_atomic_t count, latest, shielded;
static double grace = 5;

/* A script starts its background jobs with INT ignored, to shield them from the keyboard. An INT
 * that another process sends is still meant for us. */
static void note_signal(int number, siginfo_t *origin, void *context)
{
    (void)context;
    if (number != SIGCHLD && !(number == SIGINT && shielded && origin->si_code != SI_USER)) {
        latest = number;
        count++;
    }
}

static void read_grace(void)
{
    const char *setting = getenv(GRACE_VARIABLE);
    if (setting != NULL && setting[0] != '\0' && parse_seconds(setting, &grace) < 0)
        tool_fail(GRACE_VARIABLE ": %s", tbox_error());
    char text[32];
    snprintf(text, sizeof text, "%.3f", grace * NESTED_SHARE_OF_GRACE);
    if (setenv(GRACE_VARIABLE, text, true) < 0)
        tool_fail("out of memory");
}

/* SIGCHLD stays blocked outside signals_wait, so that none is missed and no call is cut short. */
void signals_catch(void)
{
    read_grace();
    /* A group lasts until its dead are collected, and a container's init may never do that. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);

    struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO}, inherited;
    sigfillset(&action.sa_mask);
    sigaction(SIGCHLD, &action, NULL);
    shielded = sigaction(SIGINT, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
    sigaction(SIGINT, &action, NULL);
    for (size_t i = 0; i < TBOX_COUNT(STOPS); i++)
        if (sigaction(STOPS[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(STOPS[i], &action, NULL);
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

void signals_succumb(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

double signals_grace(void)
{
    return grace;
}
