/* Working out which units of a step have yet to run. */
#include "plan.h"

#include <unistd.h>

#include "files.h"
#include "slurm.h"
#include "tbox/commit.h"
#include "tbox/shell.h"
#include "tbox/text.h"
#include "tool.h"

partition_t plan_partition(const plan_t *plan, size_t unit, digits_t *digits)
{
    snprintf(digits->text, sizeof digits->text, "%0*zu", (int)plan->step->partition_width, unit);
    if (plan->step->partition_file != NULL)
        return (partition_t){plan->values.items[unit], digits->text};
    return (partition_t){plan->step->partition_count > 0 ? digits->text : NULL, digits->text};
}

/* The lines are data, so there are no comments among them. */
static int read_values(plan_t *plan, const char *path)
{
    tbox_buffer_t text = {0};
    if (tbox_text_load(path, &text) < 0)
        return -1;
    tbox_table_t seen;
    tool_check(tbox_table_init(&seen));
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        if (tbox_slice_trim(line).size == 0)
            continue;
        bool added;
        void *nothing;
        tool_check(tbox_table_lookup(&seen, line, 0, &added, &nothing));
        if (added)
            tool_check(tbox_strings_add(&plan->values, line));
    }
    tbox_table_free(&seen);
    tbox_buffer_free(&text);
    plan->unit_count = plan->values.count;
    return 0;
}

/* Only the values of a partition file can be unfit for a path. */
static int check_values(const plan_t *plan)
{
    int status = 0;
    for (size_t i = 0; i < plan->pending_count && plan->values.count > 0 && status == 0; i++) {
        const char *value = plan->values.items[plan->pending[i]];
        if (strpbrk(value, "./") == NULL)
            continue;
        command_t command;
        plan_command(plan, plan->pending[i], SHARE_NOMINAL, &command);
        if (command_check_outputs(&command, &plan->form) < 0)
            status = tbox_fail_within("%s", unit_name(plan->step->name, value).text);
        command_free(&command);
    }
    return status;
}

/* A value can reach a script through any number of variables, so its places are found with this. */
#define STAND_IN "\x01"

static int check_script(const plan_t *plan, const char *script)
{
    for (const char *at = script; (at = strchr(at, STAND_IN[0])) != NULL; at++) {
        for (size_t i = 0; i < plan->pending_count; i++) {
            const char *value = plan->values.items[plan->pending[i]];
            if (tbox_shell_check_value((tbox_slice_t){script, (size_t)(at - script)},
                                       tbox_slice_of(value)) == 0)
                continue;
            tbox_fail_remedy(
                "give %s as an argument after the script and a name, and write \"$1\" in it");
            return tbox_fail_within("step %s", plan->step->name);
        }
    }
    return 0;
}

/* A value that is the whole script says that the partitions are commands. */
static int check_scripts(const plan_t *plan)
{
    if (plan->values.count == 0)
        return 0;
    command_t command;
    scope_t outer = share_scope(SHARE_NOMINAL, plan->step->launcher != NULL);
    command_build(&command, plan->step, &outer, (partition_t){STAND_IN, "0"});
    scope_free(&outer);
    int status = 0;
    for (const tbox_strings_t *stage = command.stages; stage < command.stages + command.stage_count;
         stage++)
        for (size_t i = 0; i < stage->count && status == 0; i++)
            if (strcmp(stage->items[i], STAND_IN) != 0 && tbox_shell_is_script(stage->items, i))
                status = check_script(plan, stage->items[i]);
    command_free(&command);
    return status;
}

static past_t past_of(const plan_t *plan, size_t unit, history_t *history)
{
    digits_t digits;
    return history_of_unit(history, plan->step,
                           partition_name(plan_partition(plan, unit, &digits)));
}

static void declare(const plan_t *plan, size_t unit, declaration_t *declaration)
{
    digits_t digits;
    declaration_build(declaration, plan->step, plan_partition(plan, unit, &digits));
}

/* A unit that has updated a file would do so twice. It stays done if the user says so, and
 * otherwise the current reason, why it is out of date, becomes a failure. */
static int refuse_or_keep(const plan_t *plan, size_t unit, past_t past,
                          const declaration_t *declaration, plan_context_t *context)
{
    digits_t digits;
    const char *partition = partition_name(plan_partition(plan, unit, &digits));
    if (!context->keeps_done)
        return tbox_fail(
            "%s is out of date (%s), but has already added to or updated %s, so it may "
            "not be safe to run again; give --keep-done to keep what is done, or -f %s "
            "to run it anyway",
            unit_name(plan->step->name, partition).text, tbox_error(),
            tbox_show_output(past.updated).text, plan->step->name);
    past.fingerprint = fingerprint_begin(declaration);
    past.has_fingerprint = fingerprint_end(&past.fingerprint, declaration, false) == 0;
    history_keep(context->history, plan->step, partition, &past);
    return 0;
}

/* Returns 1 if a unit that is done must run again, with the current reason saying why; 0; or -1.
 * Unless it is NULL, `compulsion` is a reason that holds whatever the unit's own files are. */
static int is_out_of_date(const plan_t *plan, size_t unit, const past_t *past,
                          const char *compulsion, plan_context_t *context)
{
    declaration_t declaration;
    declare(plan, unit, &declaration);
    int stale =
        step_declares_files(plan->step) &&
        !fingerprint_compare(past->has_fingerprint ? &past->fingerprint : NULL, past->started,
                             past->updated != NULL, &declaration, &context->rewritten);
    if (!stale && compulsion != NULL) {
        tbox_set_error("%s", compulsion);
        stale = 1;
    }
    if (stale && past->updated != NULL)
        stale = refuse_or_keep(plan, unit, *past, &declaration, context);
    declaration_free(&declaration);
    return stale;
}

static const char *reason_of_past(const step_t *step, const past_t *past)
{
    static const char *const reasons[] = {
        [PAST_NONE] = "it has not run yet",
        [PAST_RESET] = "-f has reset its step",
        [PAST_STALE] = "an earlier restart found it out of date",
        [PAST_UNENDED] = "its last attempt has no end in the log",
        [PAST_FAILED] = "its last attempt failed",
        [PAST_SUCCEEDED] = NULL,
    };
    return step->always         ? "its step is marked always"
           : past->edit != NULL ? past->edit
                                : reasons[past->state];
}

/* Whether all units add to one stdout file that the step also says it `writes`. One unit's part of
 * such a file cannot be replaced, so it is made again from the start. */
static bool writes_one_output(const plan_t *plan)
{
    if (!plan->step->declares_writes || !plan->form.shared[STDOUT_FILENO] || plan->unit_count < 2)
        return false;
    command_t command;
    declaration_t declaration;
    plan_command(plan, 0, SHARE_NOMINAL, &command);
    declare(plan, 0, &declaration);
    bool declared = files_include(&declaration.writes, command.files[STDOUT_FILENO]);
    declaration_free(&declaration);
    command_free(&command);
    return declared;
}

/* Returns whether a unit that is done is among them, or -1. */
static int choose_units(plan_t *plan, plan_context_t *context, const char *compulsion)
{
    const char *done = step_declares_files(plan->step) ? "it is done and up to date" : "it is done";
    int repeats = 0;
    plan->pending_count = 0;
    tbox_strings_free(&plan->reasons);
    for (size_t unit = 0; unit < plan->unit_count; unit++) {
        const past_t past = past_of(plan, unit, context->history);
        const char *reason = reason_of_past(plan->step, &past);
        const int stale =
            reason == NULL ? is_out_of_date(plan, unit, &past, compulsion, context) : 0;
        if (stale < 0)
            return -1;
        repeats |= stale;
        reason = stale ? tbox_error() : reason;
        if (reason != NULL)
            plan->pending[plan->pending_count++] = unit;
        if (context->explains)
            tool_check(
                tbox_strings_add(&plan->reasons, tbox_slice_of(reason != NULL ? reason : done)));
    }
    return repeats;
}

int plan_make(plan_t *plan, const step_t *step, plan_context_t *context)
{
    *plan = (plan_t){.step = step, .unit_count = tbox_max(step->partition_count, 1)};
    if (step->partition_file != NULL && read_values(plan, step->partition_file) < 0)
        return tbox_fail_within("step %s", step->name);

    plan->form = command_form(step, &(scope_t){0});
    plan->pending = tool_need(tbox_new(plan->unit_count, sizeof *plan->pending));
    const int repeats = choose_units(plan, context, NULL);
    if (repeats < 0)
        return -1;
    plan->starts_over = repeats && (plan->form.gathers || writes_one_output(plan));
    if (plan->starts_over &&
        choose_units(plan, context, "it shares its stdout file with a unit that runs") < 0)
        return -1;
    plan->concurrency = tbox_min(step->max_processes, plan->pending_count);
    return check_values(plan) < 0 ? -1 : check_scripts(plan);
}

void plan_free(plan_t *plan)
{
    tbox_strings_free(&plan->values);
    tbox_strings_free(&plan->reasons);
    free(plan->pending);
}

/* A unit that is out of date is logged as such before anything runs. Otherwise a crash could leave
 * half of a missing file, and the old success would count again. */
static void commit_unit(const plan_t *plan, size_t unit, plan_context_t *context)
{
    history_t *history = context->history;
    if (past_of(plan, unit, history).state == PAST_SUCCEEDED) {
        digits_t digits;
        history_outdate(history, plan->step, partition_name(plan_partition(plan, unit, &digits)),
                        NULL);
    }
    if (plan->step->declares_writes) {
        declaration_t declaration;
        declare(plan, unit, &declaration);
        rewritten_add(&context->rewritten, &declaration, context->dry_run);
        declaration_free(&declaration);
    }
}

void plan_commit(const plan_t *plan, plan_context_t *context)
{
    history_t *history = context->history;
    if (plan->starts_over && plan->pending_count == plan->unit_count)
        history_reset(history, plan->step, "an earlier restart found it out of date");
    history_reach(history, plan->step, plan->unit_count, plan->pending_count > 0);
    if (!step_declares_files(plan->step) || history->units.count == 0)
        return;
    for (size_t i = 0; i < plan->pending_count; i++)
        commit_unit(plan, plan->pending[i], context);
    history_sync(history);
}

static void build(const plan_t *plan, size_t unit, share_t share, command_t *command)
{
    digits_t digits;
    scope_t outer = share_scope(share, plan->step->launcher != NULL);
    command_build(command, plan->step, &outer, plan_partition(plan, unit, &digits));
    scope_free(&outer);
}

/* On a cluster the share is the CPUs that srun is asked for, which only the command can tell. */
void plan_command(const plan_t *plan, size_t unit, share_t share, command_t *command)
{
    if (plan->step->launcher != NULL) {
        build(plan, unit, SHARE_NOMINAL, command);
        share.threads = slurm_cpu_count(command);
        command_free(command);
    }
    build(plan, unit, share, command);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        command->shared[fd] = plan->form.shared[fd] && plan->unit_count > 1;
    command->shared[STDOUT_FILENO] |= plan->form.gathers;
}
