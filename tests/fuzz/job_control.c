/* A control file of dfile_exec, as far as printing each step's command. Nothing is run. */
#include "../../utils/dfile_exec/command.h"
#include "../../utils/dfile_exec/run.h"
#include "harness.h"
#include "tool.h"

static void read_control(const char *path)
{
    job_t job;
    control_load(&job, path);
    run_check(&job);
    for (const step_t *step = job.steps; step < job.steps + job.step_count; step++) {
        require(control_find_step(&job, step->name) == step && step->max_processes > 0 &&
                step->timeout > 0);
        command_t command;
        command_form_t form = command_form(step, &(scope_t){0});
        scope_t outer = share_scope(SHARE_NOMINAL, false);
        const bool is_partitioned = step->partition_file != NULL || step->partition_count > 0;
        command_build(&command, step, &outer,
                      (partition_t){is_partitioned ? "../%s${V}" : NULL, "0"});
        require(command.stage_count > 0 && command.stages[0].count > 0);
        if (command_check_outputs(&command, &form) < 0)
            fuzz_check_reason();
        command_print(&command);
        command_free(&command);
        scope_free(&outer);
    }
    control_free(&job);
}

void fuzz_one(tbox_slice_t input)
{
    tool_settings.threads = 1;
    fuzz_survives(read_control, fuzz_file("control", input));
}
