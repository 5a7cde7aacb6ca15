/* The runner makes the record file, empty. The node and the runner then append at most one line
 * each, and the first line decides. The node's line gives the wait status of each stage, and any
 * trouble. The runner's line dismisses the node, which then does not start the unit, or kills it.
 */
#include "slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "signals.h"
#include "tbox/file.h"
#include "tbox/machine.h"
#include "tbox/process.h"
#include "tool.h"

static const char ENDED[] = "ended", DISMISSED[] = "dismissed\n";
static const double WATCH_SECONDS = 0.5;

enum { RECORD_LIMIT = 1 << 20 };

/* The command travels in words that each start with a tag, so that none means anything to srun.
 * A file's tag is found by its descriptor. */
enum { PROGRAM_TAG = 'p', ARGUMENT_TAG = 'a', SUCCESSFUL_EXIT_TAG = 'x' };
static const char FILE_TAGS[] = "ioe", SHARED_FILE_TAGS[] = "IOE";

char *slurm_record_path(const char *log_path, uint64_t attempt)
{
    if (log_path != NULL)
        return tool_need(tbox_format("%s.unit-%" PRIu64, log_path, attempt));
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return tool_need(tbox_format(".dfile-%s-%ld.unit-%" PRIu64, host, (long)getpid(), attempt));
}

static void add_word(tbox_strings_t *words, const char *prefix, const char *text)
{
    char *word = tool_need(tbox_format("%s%s", prefix, text));
    tool_check(tbox_strings_add(words, tbox_slice_of(word)));
    free(word);
}

static void encode_command(const command_t *command, tbox_strings_t *words)
{
    for (size_t i = 0; i < command->stage_count; i++)
        for (size_t j = 0; j < command->stages[i].count; j++)
            add_word(words, (char[2]){j == 0 ? PROGRAM_TAG : ARGUMENT_TAG},
                     command->stages[i].items[j]);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        if (command->files[fd] != NULL)
            add_word(words,
                     (char[2]){(command_appends(command, fd) ? SHARED_FILE_TAGS : FILE_TAGS)[fd]},
                     command_file(command, fd));
    for (int code = 1; code < EXIT_CODE_COUNT; code++) {
        char digits[12];
        if (command->successful_exits[code] && snprintf(digits, sizeof digits, "%d", code) > 0)
            add_word(words, (char[2]){SUCCESSFUL_EXIT_TAG}, digits);
    }
}

static bool decode_word(command_t *command, const char *word)
{
    if (word[0] == SUCCESSFUL_EXIT_TAG) {
        command->successful_exits[strtoul(word + 1, NULL, 10) % EXIT_CODE_COUNT] = true;
        return true;
    }
    if (word[0] == PROGRAM_TAG)
        command_add_stage(command);
    if (command->stage_count > 0 && (word[0] == PROGRAM_TAG || word[0] == ARGUMENT_TAG)) {
        add_word(&command->stages[command->stage_count - 1], "", word + 1);
        return true;
    }
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        if (word[0] == FILE_TAGS[fd] || word[0] == SHARED_FILE_TAGS[fd]) {
            command->shared[fd] = word[0] == SHARED_FILE_TAGS[fd];
            free(command->files[fd]);
            command->files[fd] = tool_need(tbox_string(tbox_slice_of(word + 1)));
            return true;
        }
    }
    return false;
}

/* The value of the last option that has the short or the long name, or NULL. */
static const char *find_option(const tbox_strings_t *options, const char *flag, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->items[i];
        const tbox_slice_t option = {word, strcspn(word, "=")};
        if (flag != NULL && tbox_slice_starts(option, flag) && word[strlen(flag)] != '\0')
            value = word + strlen(flag);
        else if (tbox_slice_equal(option, tbox_slice_of(name)) || (flag && !strcmp(word, flag)))
            value = word[option.size] == '=' ? word + option.size + 1 : options->items[i + 1];
    }
    return value;
}

static const char *cpus_option(const command_t *command)
{
    return find_option(&command->srun_options, "-c", "--cpus-per-task");
}

size_t slurm_cpu_count(const command_t *command)
{
    const char *count = cpus_option(command);
    return tbox_max(count != NULL ? strtoul(count, NULL, 10) : 0, 1);
}

/* The most CPUs that the allocation has on a node, from a list such as "72(x2),36"; or 0. */
static size_t allocated_cpus(void)
{
    size_t most = 0;
    for (const char *at = getenv("SLURM_JOB_CPUS_PER_NODE"); at != NULL; at = strchr(at, ',')) {
        at += *at == ',';
        most = tbox_max(most, strtoul(at, NULL, 10));
    }
    return most;
}

/* Inside an allocation made with --mem, a step takes all of a node's memory unless it asks for
 * less, and the other units would wait for it. So each asks for as much as its CPUs' part. */
static void add_memory_option(tbox_strings_t *words, const command_t *command)
{
    static const char *const names[] = {"--mem", "--mem-per-cpu", "--mem-per-gpu"};
    for (size_t i = 0; i < TBOX_COUNT(names); i++)
        if (find_option(&command->srun_options, NULL, names[i]) != NULL)
            return;
    const char *setting = getenv("SLURM_MEM_PER_NODE");
    const size_t megabytes = setting != NULL ? strtoul(setting, NULL, 10) : 0;
    const size_t cpus = allocated_cpus();
    if (megabytes == 0 || cpus == 0)
        return;
    char part[24];
    snprintf(part, sizeof part, "%zuM",
             tbox_max(megabytes * tbox_min(slurm_cpu_count(command), cpus) / cpus, 1));
    add_word(words, "--mem=", part);
}

static int add_srun_words(tbox_strings_t *words, const step_t *step, const command_t *command,
                          const char *record)
{
    tool_check(
        tbox_strings_split(words, tbox_slice_of("srun -N1 -n1 --exact --quiet --export=ALL"), ' '));
    if (cpus_option(command) == NULL) /* srun complains of a second count */
        add_word(words, "-c", "1");
    add_memory_option(words, command);
    add_word(words, "--job-name=", step->name);
    for (size_t i = 0; i < command->srun_options.count; i++)
        add_word(words, "", command->srun_options.items[i]);

    char *self = realpath("/proc/self/exe", NULL);
    if (self == NULL)
        return tbox_fail_errno("cannot find the file of this program");
    add_word(words, "", self);
    free(self);
    add_word(words, "--" SLURM_NODE_OPTION "=", record);
    encode_command(command, words);
    return 0;
}

/* One of this name may be left from a log that has since been removed. */
static int make_record(const char *record)
{
    if (slurm_dismiss(record) < 0)
        return -1;
    int fd = open(record, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 || close(fd) < 0 ? tbox_fail_errno("cannot make %s", record) : 0;
}

/* srun would drain the runner's stdin, whether the unit wants it or not. */
void slurm_start(launch_t *launch, const step_t *step, const command_t *command, const char *record,
                 unsigned flags)
{
    tbox_strings_t words = {0};
    command_t srun = {
        .stages = &words, .stage_count = 1, .files = {"/dev/null"}, .scope = command->scope};
    if (add_srun_words(&words, step, command, record) < 0 || make_record(record) < 0)
        launch_note_trouble(launch);
    else
        launch_start(launch, &srun, flags);
    launch->successful_exits = command->successful_exits;
    tbox_strings_free(&words);
}

/* Returns the statuses and trouble of the node's line, within `text`, or NULL if there is none. */
static char *read_ending(int fd, tbox_buffer_t *text)
{
    if (tbox_read_all(fd, RECORD_LIMIT, text) < 0 || strncmp(text->data, ENDED, strlen(ENDED)) != 0)
        return NULL;
    char *end = strchr(text->data, '\n');
    if (end == NULL)
        return NULL;
    *end = '\0';
    return text->data + strlen(ENDED);
}

static void take_ending(launch_t *launch, size_t stage_count, char *ending)
{
    launch->stages = tool_need(tbox_new(stage_count, sizeof *launch->stages));
    launch->stage_count = stage_count;
    for (size_t i = 0; i < stage_count; i++) {
        const char *number = ending;
        int status = (int)strtol(number, &ending, 10);
        launch->stages[i].status = ending > number ? status : LAUNCH_NO_STATUS;
    }
    if (ending[0] != '\0') {
        tbox_set_error("%s", ending + 1);
        launch_note_trouble(launch);
    }
}

void slurm_collect(launch_t *launch, size_t stage_count, const char *record)
{
    if (launch->trouble != NULL)
        return;
    int status = launch->stages[0].status;
    int code = WIFSIGNALED(status) ? TBOX_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    free(launch->stages);
    *launch = (launch_t){.leader = launch->leader, .monitor = launch->monitor};

    tbox_buffer_t text = {0};
    int fd = open(record, O_RDONLY | O_CLOEXEC);
    char *ending = fd >= 0 ? read_ending(fd, &text) : NULL;
    if (ending != NULL)
        take_ending(launch, stage_count, ending);
    if (ending == NULL || code != 0) {
        tbox_set_error(ending == NULL ? "srun ended with code %d and the unit left no status: it "
                                        "was refused or cancelled, or its node was lost"
                                      : "srun ended with code %d",
                       code);
        launch_note_trouble(launch);
    }
    if (fd >= 0)
        close(fd);
    tbox_buffer_free(&text);
}

/* What a unit that has ended leaves running, such as a daemon, is not waited for. */
static int dismiss(int fd)
{
    tbox_buffer_t text = {0};
    bool ended = read_ending(fd, &text) != NULL, empty = text.size == 0;
    tbox_buffer_free(&text);
    if (ended)
        return 0;
    if (empty && (tbox_write(fd, DISMISSED, strlen(DISMISSED)) < 0 || tbox_sync(fd) < 0))
        return -1;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    return errno == EWOULDBLOCK ? 1 : tbox_fail_errno("cannot lock");
}

int slurm_dismiss(const char *record)
{
    int fd = open(record, O_RDWR | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", record);
    int busy = dismiss(fd);
    close(fd);
    if (busy == 0 && unlink(record) < 0)
        busy = tbox_fail_errno("cannot remove");
    return busy < 0 ? tbox_fail_within("%s", record) : busy;
}

/* Opened anew each time, which is what makes NFS ask its server. */
static bool is_dismissed(const char *record)
{
    int fd = open(record, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    struct stat file;
    bool written = fstat(fd, &file) == 0 && file.st_size > 0;
    close(fd);
    return written;
}

/* Returns a locked descriptor that children inherit. */
static int hold_record(const char *record)
{
    int fd = open(record, O_RDWR | O_APPEND | O_CLOEXEC), held = -1;
    if (fd < 0 || flock(fd, LOCK_EX) < 0 || (held = tbox_dup_inheritable(fd)) < 0)
        tool_fail("%s: cannot lock: %s; the directory must be shared with every node", record,
                  strerror(errno));
    close(fd);
    if (is_dismissed(record))
        tool_fail("%s: the unit was cancelled before it started", record);
    return held;
}

/* This process is in the stages' group, so it ignores the signal for the moment. */
static void stop_stages(launch_t *launch)
{
    struct sigaction usual;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_IGN}, &usual);
    kill(0, SIGTERM);
    sigaction(SIGTERM, &usual, NULL);
    launch_signal_stages(launch, SIGTERM, getpgrp());
    launch->stopping = true;
}

static void supervise(launch_t *launch, const char *record)
{
    for (double kill_at = INFINITY;;) {
        int status, seen = signals_count();
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            launch_note_end(launch, pid, status);
        if (launch->running == 0 && monitor_finish(&launch->monitor))
            return;
        if (!launch->stopping && (launch->broken || launch->trouble != NULL || seen > 0)) {
            stop_stages(launch);
            kill_at = tbox_now() + launch_grace();
        }
        if (tbox_now() >= kill_at)
            launch_signal_stages(launch, SIGKILL, 0);
        if (is_dismissed(record))
            kill(0, SIGKILL);
        signals_wait(seen, WATCH_SECONDS);
    }
}

static void write_ending(int fd, const launch_t *launch, const char *record)
{
    tbox_buffer_t line = {0};
    tool_check(tbox_buffer_add(&line, tbox_slice_of(ENDED)));
    for (size_t i = 0; i < launch->stage_count; i++)
        tool_check(tbox_buffer_format(&line, " %d", launch->stages[i].status));
    if (launch->trouble != NULL)
        tool_check(tbox_buffer_format(&line, " %s", launch->trouble));
    tool_check(tbox_buffer_add(&line, tbox_slice_of("\n")));
    if (tbox_write(fd, line.data, line.size) < 0 || tbox_sync(fd) < 0)
        tool_fail("%s: %s", record, tbox_error());
    tbox_buffer_free(&line);
}

/* Slurm may know a task only by its process group, so the unit stays in this one. */
void slurm_serve(const char *record, char *const words[])
{
    command_t command = {0};
    while (*words != NULL && decode_word(&command, *words))
        words++;
    if (*words != NULL || command.stage_count == 0)
        tool_usage_error("--" SLURM_NODE_OPTION " is only for the Slurm launcher");
    if (getpgrp() != getpid() && setpgid(0, 0) < 0)
        tool_fail("cannot make a process group: %s", strerror(errno));
    launch_prepare();
    int held = hold_record(record);

    launch_t launch;
    launch_start(&launch, &command, 0);
    supervise(&launch, record);
    if (signals_count() > 0) {
        tbox_set_error("it was cancelled on its node");
        launch_note_trouble(&launch);
    }
    if (launch_sync_output(&command) < 0)
        launch_note_trouble(&launch);
    write_ending(held, &launch, record);
    launch_free(&launch);
    command_free(&command);
}
