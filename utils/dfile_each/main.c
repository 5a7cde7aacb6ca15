/* dfile_each: runs a command for each line of a file, once, however many instances share it. */
#include "runner.h"
#include "signals.h"
#include "tbox/machine.h"
#include "tool.h"

enum { MOST_JOBS = 4096 };
enum { SUMMARY = TOOL_LONG_ONLY, SHOW_PROGRESS, SHOW_DATA, DEBUG };

static const tool_t tool = {
    .name = "dfile_each",
    .usage = "[OPTION...] INPUTFILE COMMAND [ARG...]",
    .summary = "Run COMMAND for each line of INPUTFILE that INPUTFILE.uniproc does not show as\n"
               "done. Any number of instances may share the work. The line's tab-separated fields\n"
               "follow the ARGs, unless these hold {} (the line), {2}, {3,1} or {@} (fields).",
    .example = "dfile_each -j 4 files.txt gzip -9\ndfile_each --retry moves.tsv mv {1} done/{2}",
    .options =
        (const tool_option_t[]){
            {'r', "retry", NULL, "also run the items that failed earlier", false},
            {'f', "failed", NULL, "run only the items that failed earlier", false},
            {'1', "one-item", NULL, "run one item", false},
            {'n', "items", "N", "run at most N items", false},
            {'j', "jobs", "N", "run N at a time; auto is the CPU count", false},
            {'e', "errexit", NULL, "stop at the first failure, and exit with its code", false},
            {'Q', "quasilock", NULL, "lock by making files, where flock does not work", false},
            {'v', "verbose", NULL, "print each item's number and line as it starts", false},
            {SHOW_PROGRESS, "show-progress", NULL, "print only the number", false},
            {SHOW_DATA, "show-data", NULL, "print only the line", false},
            {SUMMARY, "summary", NULL, "print the whole file's counts at the end", false},
            {DEBUG, "debug", NULL, "tell which items are taken, and which are locked", false},
            {0},
        },
    .traits = TOOL_TAKES_COMMAND | TOOL_RUNS_COMMANDS,
};

static bool takes_next_word(const char *option)
{
    static const char *const names[] = {"--items", "--jobs", "--threads", "--memory"};
    if (option[0] == '-' && option[1] != '-')
        return strpbrk(option, "nj") == option + strlen(option) - 1;
    for (size_t i = 0; i < TBOX_COUNT(names); i++)
        if (strcmp(option, names[i]) == 0)
            return true;
    return false;
}

/* Replaces uniproc's spellings with ours, as far as INPUTFILE. getopt_long cannot read -sp. */
static void respell_options(char *argv[])
{
    static char *const spellings[][2] = {{"-sp", "--show-progress"},
                                         {"-sd", "--show-data"},
                                         {"-ss", "--summary"},
                                         {"--show-summary", "--summary"},
                                         {"--oneshot", "--one-item"}};
    for (char **word = argv + 1; *word != NULL && strcmp(*word, "--") != 0; word++) {
        if ((*word)[0] != '-' && (word == argv + 1 || !takes_next_word(word[-1])))
            return;
        for (size_t i = 0; i < TBOX_COUNT(spellings); i++)
            if (strcmp(*word, spellings[i][0]) == 0)
                *word = spellings[i][1];
    }
}

static void read_options(queue_options_t *queue, runner_options_t *runner)
{
    for (int option; (option = tool_next_option()) != -1;) {
        switch (option) {
        case 'r':
            queue->failed = true;
            break;
        case 'f':
            queue->failed = true;
            queue->pending = false;
            break;
        case '1':
            runner->most_items = 1;
            break;
        case 'n':
            runner->most_items = tool_count_argument(option, 0, UINT64_MAX);
            break;
        case 'j':
            runner->jobs = strcmp(optarg, "auto") == 0 ? tbox_cpu_count()
                                                       : tool_count_argument(option, 1, MOST_JOBS);
            break;
        case 'e':
            runner->errexit = true;
            break;
        case 'Q':
            queue->quasi = true;
            break;
        case SUMMARY:
            tool_settings.stats = true;
            break;
        case DEBUG:
            queue->debug = true;
            break;
        default:
            runner->show_progress |= option != SHOW_DATA;
            runner->show_data |= option != SHOW_PROGRESS;
        }
    }
}

static void print_summary(const queue_t *queue, const uint64_t counts[PHASE_COUNT])
{
    fprintf(stderr, "total: %ju, completed: %ju, in-progress: %ju, failed: %ju, pending: %ju\n",
            (uintmax_t)input_line_count(&queue->input), (uintmax_t)counts[SUCCEEDED],
            (uintmax_t)counts[RUNNING], (uintmax_t)counts[FAILED], (uintmax_t)counts[PENDING]);
}

/* Says what is left to do, and returns the exit code. `failed` counts the whole list's failures. */
static int report(const queue_t *queue, outcome_t outcome, uint64_t failed, bool errexit)
{
    const input_t *input = &queue->input;
    if (outcome.broken)
        return EXIT_FAILURE;
    if (input->tail == TAIL_CUT && queue->next == input->newlines)
        tbox_notify("%s:%ju: the line was added without a newline, and is left for the next run",
                    input->path, (uintmax_t)input->newlines + 1);
    if (outcome.failed == 0 && failed == 0)
        return tool_end();
    if (outcome.failed == 0) {
        tbox_set_error("%s: %ju item%s failed in another run; --retry runs failed items again",
                       input->path, (uintmax_t)failed, tbox_plural(failed));
        tbox_report();
        return EXIT_FAILURE;
    }
    tbox_set_error("%s:%ju: the command failed with status %d (%ju of %ju item%s failed); "
                   "--retry runs failed items again",
                   input->path, (uintmax_t)outcome.first_failed + 1, outcome.first_code,
                   (uintmax_t)outcome.failed, (uintmax_t)outcome.started,
                   tbox_plural(outcome.started));
    tbox_report();
    return errexit ? outcome.first_code : EXIT_FAILURE;
}

int main(int argc, char *argv[])
{
    queue_options_t queue_options = {.pending = true};
    runner_options_t runner_options = {.jobs = 1, .most_items = UINT64_MAX};
    respell_options(argv);
    tool_start(&tool, argc, argv);
    read_options(&queue_options, &runner_options);
    if (argc - optind < 2)
        tool_usage_error("INPUTFILE and COMMAND are required");
    runner_options.words = argv + optind + 1;
    if (runner_options.words[0][0] == '-')
        tool_usage_error("%s is not a command; options go before INPUTFILE", argv[optind + 1]);

    queue_t queue;
    signals_catch();
    tool_check(queue_open(&queue, argv[optind], queue_options));
    outcome_t outcome = run_items(&queue, runner_options);

    uint64_t counts[PHASE_COUNT] = {0};
    if (!outcome.broken && (outcome.stop_signal == 0 || tool_settings.stats))
        tool_check(queue_tally(&queue, counts));
    if (!outcome.broken && tool_settings.stats)
        print_summary(&queue, counts);
    if (outcome.stop_signal != 0)
        signals_reraise(outcome.stop_signal);
    int code = report(&queue, outcome, counts[FAILED], runner_options.errexit);
    queue_close(&queue);
    return code;
}
