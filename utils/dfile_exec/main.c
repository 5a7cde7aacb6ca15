/* dfile_exec: runs the steps of a job, and after a failure takes up where it left off. */
#include "orphans.h"
#include "run.h"
#include "slurm.h"
#include "tbox/text.h"
#include "tool.h"

enum { ON_NODE = TOOL_LONG_ONLY };

static const tool_option_t own_options[] = {
    {'c', "control", "FILE", "the job's control file", false},
    {'l', "log", "FILE", "keep checkpoints in FILE, and skip what it shows as done", false},
    {'r', "run", "RUN_ID", "count only this run's checkpoints", false},
    {'f', "from", "STEP", "run again from this step", false},
    {'n', "dry-run", NULL, "print what would run, and run nothing", false},
    {ON_NODE, SLURM_NODE_OPTION, "RECORD", "(how the Slurm launcher starts a unit)", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_exec",
    .usage = "-c FILE [-l FILE] [-r RUN_ID] [-f STEP] [-n]",
    .summary = "Run the steps of a job stream, with parallel partitions, checkpoints and restart.",
    .example = "echo '( job pack ( step gzip ( exec gzip %s ) ( partition files.txt )\n"
               "                  ( max-processes auto ) ) )' >pack.ctl\n"
               "dfile_exec -c pack.ctl -l pack.log -r \"$(date +%F)\"",
    .options = own_options,
    .traits = TOOL_TAKES_OPERANDS,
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
    return options;
}

static const step_t *find_step(const job_t *job, const char *name)
{
    const step_t *step = control_find_step(job, name);
    if (step != NULL)
        return step;
    const char **names = tool_need(tbox_new(job->step_count, sizeof *names));
    for (size_t i = 0; i < job->step_count; i++)
        names[i] = job->steps[i].name;
    tbox_fail_unknown("step", tbox_slice_of(name), names, job->step_count);
    tool_usage_error("-f: %s", tbox_error());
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
    const step_t *first = options.from != NULL ? find_step(&job, options.from) : job.steps;

    history_t history;
    history_open(&history, options.log, options.run != NULL ? options.run : "", job.name,
                 !options.dry_run);
    if (!options.dry_run) {
        launch_prepare();
        orphans_await(&history, &job);
    }
    if (options.from != NULL)
        history_reset_from(&history, first);

    bool succeeded = !history.broken;
    if (options.dry_run)
        run_print_plan(&job, first, &history);
    else if (succeeded)
        succeeded = run_job(&job, first, &history);
    history_close(&history);
    control_free(&job);
    return succeeded ? tool_end() : EXIT_FAILURE;
}
