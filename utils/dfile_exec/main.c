/* dfile_exec: runs the steps of a job, and after a failure takes up where it left off. */
#include "dry_run.h"
#include "run.h"
#include "slurm.h"
#include "tool.h"

enum { WHY = TOOL_LONG_ONLY, KEEP_DONE, ON_NODE };

static const tool_option_t own_options[] = {
    {'c', "control", "FILE", "the job's control file", false},
    {'l', "log", "FILE", "keep checkpoints in FILE, and skip what it shows as done", false},
    {'r', "run", "RUN_ID", "count only this run's checkpoints", false},
    {'f', "from", "STEP", "run again from this step", false},
    {KEEP_DONE, "keep-done", NULL, "keep what is done, though it has been edited since", false},
    {'n', "dry-run", NULL, "print what would run, and run nothing", false},
    {WHY, "why", NULL, "with -n, say why each unit would run or be skipped", false},
    {ON_NODE, SLURM_NODE_OPTION, "RECORD", "(how the Slurm launcher starts a unit)", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_exec",
    .usage = "-c FILE [-l FILE] [-r RUN_ID] [-f STEP] [--keep-done] [-n [--why]]",
    .summary = "Run the steps of a job stream, with parallel partitions, checkpoints and restart.",
    .example = "echo '( job pack ( step gzip ( exec gzip %s ) ( partition files.txt )\n"
               "                  ( max-processes auto ) ) )' >pack.ctl\n"
               "dfile_exec -c pack.ctl -l pack.log -r \"$(date +%F)\"",
    .options = own_options,
    .traits = TOOL_TAKES_OPERANDS | TOOL_RUNS_COMMANDS,
};

typedef struct {
    const char *control, *log, *run, *from;
    bool dry_run;
} options_t;

static options_t take_options(const char *operand)
{
    if (operand != NULL)
        tool_usage_error("unexpected argument %s", tbox_show(tbox_slice_of(operand)).text);
    options_t options = {tool_required('c'), tool_argument('l'), tool_argument('r'),
                         tool_argument('f'), tool_given('n')};
    if (options.log != NULL && strcmp(options.log, "/dev/null") == 0)
        options.log = NULL;
    if (options.run != NULL && options.run[0] == '\0')
        tool_usage_error("-r: the run id is empty");
    if (tool_given(WHY) && !options.dry_run)
        tool_usage_error("--why goes with -n");
    return options;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    if (tool_given(ON_NODE)) {
        slurm_serve(tool_argument(ON_NODE), argv + optind);
        return tool_end();
    }
    const options_t options = take_options(argv[optind]);
    if (options.run != NULL && setenv("DFILE_RUN_ID", options.run, true) < 0)
        tool_fail("out of memory");

    job_t job;
    control_load(&job, options.control);
    run_check(&job);
    const step_t *from = NULL;
    if (options.from != NULL && (from = control_find_step(&job, options.from)) == NULL)
        tool_usage_error("-f: %s", tbox_error());

    history_t history;
    history_open(&history, options.log, options.run != NULL ? options.run : "", job.name,
                 !options.dry_run);
    const plan_context_t context = {&history, .dry_run = options.dry_run,
                                    .explains = tool_given(WHY),
                                    .keeps_done = tool_given(KEEP_DONE)};
    bool succeeded = true;
    if (options.dry_run)
        dry_run(&job, from, context);
    else
        succeeded = run_job(&job, from, context);
    history_close(&history);
    control_free(&job);
    return succeeded ? tool_end() : EXIT_FAILURE;
}
