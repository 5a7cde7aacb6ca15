/* The main loop: claims items while there is room for another command, and records how each ends.
 */
#include "runner.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arguments.h"
#include "joblog/unit.h"
#include "signals.h"
#include "stop.h"
#include "tbox/machine.h"
#include "tbox/process.h"
#include "tool.h"

static const double POLL_SECONDS = 0.1, SYNC_SECONDS = 1;

typedef struct {
    pid_t pid;
    item_t item;
} slot_t;

typedef struct {
    queue_t *queue;
    runner_options_t options;
    slot_t *slots; /* those in use come first */
    size_t running;
    int signals_seen;
    stopped_item_t *stopped; /* the items that were running when the first signal came */
    size_t stopped_count;
    bool unsynced;
    double sync_due;
    bool is_in_unit;
    joblog_unit_t unit;
    outcome_t outcome;
} runner_t;

/* A failure of our own stops new items, but the commands that are running still get their ends
 * recorded. */
static int check(runner_t *runner, int status)
{
    if (status < 0 && !runner->outcome.broken) {
        tbox_report();
        runner->outcome.broken = true;
    }
    return status;
}

static void record(runner_t *runner, item_t *item, status_t status, int code)
{
    check(runner, queue_finish(runner->queue, item, status));
    runner->unsynced = true;
    if (code != 0 && runner->outcome.failed++ == 0) {
        runner->outcome.first_failed = item->number;
        runner->outcome.first_code = code;
    }
}

static int export_number(const char *name, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%ju", (uintmax_t)number);
    return setenv(name, text, true) < 0 ? tbox_fail("out of memory") : 0;
}

static int export_numbers(uint64_t number, uint64_t total)
{
    if (export_number(ITEM_VARIABLE, number) < 0 ||
        export_number("UNIPROC_DATANUM_1INDEX", number + 1) < 0)
        return -1;
    return export_number("UNIPROC_TOTALNUM", total);
}

/* Within a unit of dfile_exec, each item is a piece of work of its own: the unit's next attempt
 * runs only the items that are left, whose calls must not be taken for those of the others. To run
 * an item again is another attempt at it. */
static int export_unit(const runner_t *runner, const item_t *item)
{
    if (!runner->is_in_unit)
        return 0;
    joblog_unit_t unit = runner->unit;
    joblog_hash_text(&unit.work, runner->queue->input.path);
    joblog_hash_number(&unit.work, item->number);
    if (strcmp(item->before.text, STATUS_PENDING.text) != 0)
        unit.attempt = joblog_new_id();
    return setenv(JOBLOG_UNIT_VARIABLE, joblog_print_unit(&unit).text, true) < 0
               ? tbox_fail("out of memory")
               : 0;
}

/* The command inherits the item's lock, so the lock outlives us if we are killed. */
static pid_t spawn_with_lock(const tbox_strings_t *argv, const lock_t *lock, int *cause)
{
    int share = tbox_dup_inheritable(lock->fd);
    if (share < 0)
        return tbox_fail_errno("%s: cannot pass on the lock", lock->path);
    pid_t pid =
        tbox_spawn(&(tbox_command_t){(const char *const *)argv->items, .fds = {-1, -1, -1}});
    *cause = errno;
    close(share);
    return pid;
}

/* The exit code for a command that could not be started, or 0 if its item is not to blame. */
static int code_for(const runner_t *runner, int cause)
{
    if (cause == E2BIG)
        return TBOX_CANNOT_RUN;
    if (!has_placeholder(runner->options.words[0]) || cause == 0 || cause == EAGAIN ||
        cause == ENOMEM)
        return 0;
    return cause == ENOENT ? TBOX_NOT_FOUND : TBOX_CANNOT_RUN;
}

/* Returns the command's pid; or -1, with *code set if the item is to count as failed. */
static pid_t launch(const runner_t *runner, const item_t *item, int *code)
{
    tbox_slice_t data = tbox_buffer_slice(&item->data);
    if (memchr(data.data, '\0', data.size) != NULL) {
        *code = TBOX_CANNOT_RUN;
        return tbox_fail("a NUL byte cannot be passed in an argument");
    }
    tbox_strings_t argv = {0};
    pid_t pid = -1;
    int cause = 0;
    int status = export_unit(runner, item);
    if (status == 0)
        status = export_numbers(item->number, input_line_count(&runner->queue->input));
    if (status == 0 && (status = arguments_fill(runner->options.words, data, &argv)) == 0)
        pid = spawn_with_lock(&argv, &item->lock, &cause);
    tbox_strings_free(&argv);
    if (pid < 0)
        *code = status == ARGUMENTS_UNFIT ? TBOX_CANNOT_RUN : code_for(runner, cause);
    return pid;
}

static void announce(const runner_t *runner, const item_t *item)
{
    const runner_options_t *options = &runner->options;
    char position[64] = "";
    if (options->show_progress)
        snprintf(position, sizeof position, "item %ju of %ju%s", (uintmax_t)item->number + 1,
                 (uintmax_t)input_line_count(&runner->queue->input),
                 options->show_data ? ": " : "");
    tbox_slice_t data = tbox_buffer_slice(&item->data);
    tool_clear_progress();
    if (options->show_progress || options->show_data)
        fprintf(stderr, "%s: %s%.*s\n", tool_name(), position,
                options->show_data ? (int)data.size : 0, data.data);
}

static void start(runner_t *runner, slot_t *slot)
{
    item_t *item = &slot->item;
    int code = 0;
    announce(runner, item);
    runner->outcome.started++;
    if ((slot->pid = launch(runner, item, &code)) > 0) {
        runner->running++;
        check(runner, lock_name_command(&item->lock, slot->pid));
    } else if (code != 0) {
        tbox_notify("%s:%ju: %s", runner->queue->input.path, (uintmax_t)item->number + 1,
                    tbox_error());
        record(runner, item, status_of_exit(code), code);
    } else {
        /* A mistyped command must not use up the items. */
        check(runner, -1);
        record(runner, item, item->before, 0);
    }
}

static bool is_stopping(const runner_t *runner)
{
    return runner->outcome.stop_signal != 0 || signals_count() > 0;
}

static bool may_start(const runner_t *runner)
{
    const outcome_t *outcome = &runner->outcome;
    return !outcome->broken && !is_stopping(runner) &&
           outcome->started < runner->options.most_items &&
           !(runner->options.errexit && outcome->failed > 0);
}

static bool stdout_has_no_reader(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0 && (output.revents & POLLERR);
}

/* A command that fails once we are told to stop was most likely stopped too, and is run again.
 * A closed pipe tells us to stop: it would fail every item. */
static void conclude(runner_t *runner, item_t *item, int status)
{
    if (status != 0 && runner->outcome.stop_signal == 0 && stdout_has_no_reader())
        runner->outcome.stop_signal = SIGPIPE;
    if (status != 0 && is_stopping(runner))
        queue_abandon(item);
    else if (WIFSIGNALED(status))
        record(runner, item, status_of_signal(WTERMSIG(status)), TBOX_BY_SIGNAL + WTERMSIG(status));
    else
        record(runner, item, status_of_exit(WEXITSTATUS(status)), WEXITSTATUS(status));
}

static void collect_ended(runner_t *runner)
{
    int status;
    for (pid_t pid; runner->running > 0 && (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < runner->stopped_count; i++)
            if (runner->stopped[i].pid == pid)
                runner->stopped[i].pid = 0;
        for (size_t i = 0; i < runner->running; i++) {
            if (runner->slots[i].pid != pid)
                continue;
            slot_t ended = runner->slots[i];
            runner->slots[i] = runner->slots[--runner->running];
            runner->slots[runner->running] = ended;
            conclude(runner, &runner->slots[runner->running].item, status);
            break;
        }
    }
}

static void fill_slots(runner_t *runner)
{
    while (runner->running < runner->options.jobs && may_start(runner)) {
        slot_t *slot = &runner->slots[runner->running];
        if (check(runner, queue_claim(runner->queue, &slot->item)) <= 0)
            return;
        start(runner, slot);
    }
}

static void wait_for_event(runner_t *runner, double seconds)
{
    signals_wait(runner->signals_seen, seconds);
    if (signals_count() == runner->signals_seen)
        return;
    runner->signals_seen = signals_count();
    runner->outcome.stop_signal = signals_latest();
    if (runner->stopped_count == 0)
        for (const slot_t *slot = runner->slots; slot < runner->slots + runner->running; slot++)
            runner->stopped[runner->stopped_count++] =
                (stopped_item_t){slot->pid, slot->item.number};
    stop_items(runner->stopped, runner->stopped_count, runner->outcome.stop_signal);
}

/* A shell starts its background commands with INT and QUIT ignored, so those are still running. */
static void stop_background_commands(const runner_t *runner)
{
    if (runner->outcome.stop_signal == SIGINT || runner->outcome.stop_signal == SIGQUIT)
        stop_items(runner->stopped, runner->stopped_count, SIGTERM);
}

static void sync_state(runner_t *runner)
{
    if (!runner->unsynced)
        return;
    check(runner, state_sync(&runner->queue->state));
    runner->unsynced = false;
    runner->sync_due = tbox_now() + SYNC_SECONDS;
}

/* Whether an unfinished last line may yet become an item for us. */
static bool awaits_tail(const runner_t *runner)
{
    const queue_t *queue = runner->queue;
    return queue->input.tail == TAIL_FRESH && queue->next <= queue->input.newlines &&
           may_start(runner);
}

outcome_t run_items(queue_t *queue, runner_options_t options)
{
    runner_t runner = {queue, options, .slots = tool_need(tbox_new(options.jobs, sizeof(slot_t))),
                       .stopped = tool_need(tbox_new(options.jobs, sizeof(stopped_item_t)))};
    runner.is_in_unit = joblog_find_unit(&runner.unit);
    stop_prepare();
    for (fill_slots(&runner); runner.running > 0 || awaits_tail(&runner); fill_slots(&runner)) {
        if (tbox_now() >= runner.sync_due)
            sync_state(&runner);
        /* Unasked, it would be mixed with the commands' own output. */
        if (tool_settings.progress)
            tool_progress("item %ju of %ju", (uintmax_t)queue->next,
                          (uintmax_t)input_line_count(&queue->input));
        wait_for_event(&runner, POLL_SECONDS);
        collect_ended(&runner);
    }
    sync_state(&runner);
    wait_for_event(&runner, 0);
    stop_background_commands(&runner);
    tool_clear_progress();

    for (size_t i = 0; i < options.jobs; i++)
        tbox_buffer_free(&runner.slots[i].item.data);
    free(runner.stopped);
    free(runner.slots);
    return runner.outcome;
}
