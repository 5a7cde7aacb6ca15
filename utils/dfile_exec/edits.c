/* Comparing what the log says that each unit ran with what it would run now.
 *
 * Say that step a ran rate.flow, b follows a, and c stands apart. After an edit to rate.flow, the
 * units of a that read it are logged as STALE and all of b as RESET, and c is left alone. Had b
 * appended to a ledger, running it again would post twice, so the restart would stop instead.
 *
 * A unit that is not done will run in any case. It is looked at only if a failed attempt updated a
 * file: its next attempt skips that call only if the call is still the same. */
#include "edits.h"

#include "files.h"
#include "graph.h"
#include "joblog/hash.h"
#include "tbox/commit.h"
#include "tbox/text.h"
#include "tool.h"

struct step_edit {
    const step_t *cause; /* if all of the step is to run again, the edited step that it is due to */
    bool is_edited;      /* some unit of its own is */
    char *why;           /* the first such unit's name and edit */
};

typedef struct {
    bool is_readable;
    uint64_t hash;
} present_t;

static present_t look_at(edits_t *edits, const char *path)
{
    bool added;
    void *value;
    tool_check(tbox_table_lookup(&edits->fingerprints, tbox_slice_of(path), sizeof(present_t),
                                 &added, &value));
    present_t *present = value;
    tbox_buffer_t text = {0};
    if (added && files_is_regular(path) && tbox_text_load(path, &text) == 0)
        *present = (present_t){true, joblog_hash_control(tbox_buffer_slice(&text))};
    tbox_buffer_free(&text);
    return *present;
}

/* If the unit has been edited, the current reason says how. A control file that is gone is no edit:
 * jobs clear such files away. */
static bool is_edited(edits_t *edits, const step_t *step, const char *partition, const past_t *past)
{
    if (past->state != PAST_SUCCEEDED && past->updated == NULL)
        return false;
    if (past->has_command && past->command != fingerprint_command(step, partition)) {
        tbox_set_error("its command has changed");
        return true;
    }
    for (const control_file_t *file = past->controls; file != NULL; file = file->next) {
        const present_t present = look_at(edits, file->path);
        if (present.is_readable && present.hash != file->hash) {
            tbox_set_error("its control file %s has changed",
                           tbox_show(tbox_slice_of(file->path)).text);
            return true;
        }
    }
    return false;
}

/* A step that declares its files has agreed to be repeated. */
bool edits_may_repeat(const step_t *step, const past_t *past)
{
    if (past->updated != NULL)
        tbox_set_error("has already added to or updated %s", tbox_show_output(past->updated).text);
    else if (past->state == PAST_SUCCEEDED && !past->only_tools && !step_declares_files(step))
        tbox_set_error("is not a DFILE tool and declares no ( writes )");
    else
        return true;
    return false;
}

/* Ends the program unless the unit can run again, as the edit to `cause` asks. */
static void check_repeatable(const edits_t *edits, const step_t *cause, const step_t *step,
                             const char *partition, const past_t *past)
{
    if (edits_may_repeat(step, past))
        return;
    const bool is_done = past->state == PAST_SUCCEEDED;
    const unit_name_t name = unit_name(step->name, partition);
    tool_fail("%s, but %s %s, so it may not be safe to run again; undo the edit, %sor give -f %s "
              "to run it anyway",
              edits->steps[step_number(cause)].why, step == cause ? "it" : name.text, tbox_error(),
              is_done || step != cause ? "give --keep-done to keep what is done, " : "",
              cause->name);
}

static void check_all_repeatable(const edits_t *edits, const step_t *cause, const step_t *step)
{
    for (const known_unit_t *unit = history_units(edits->history, step); unit != NULL;
         unit = unit->next) {
        const past_t past = history_of_unit(edits->history, step, unit->partition);
        check_repeatable(edits, cause, step, unit->partition, &past);
    }
}

static void examine(edits_t *edits, const step_t *step)
{
    struct step_edit *edit = &edits->steps[step_number(step)];
    for (const known_unit_t *unit = history_units(edits->history, step); unit != NULL;
         unit = unit->next) {
        const past_t past = history_of_unit(edits->history, step, unit->partition);
        if (!is_edited(edits, step, unit->partition, &past))
            continue;
        free(edit->why);
        edit->why = tool_need(
            tbox_format("%s: %s", unit_name(step->name, unit->partition).text, tbox_error()));
        edit->is_edited = true;
        if (!edits->keeps || past.state != PAST_SUCCEEDED)
            check_repeatable(edits, step, step, unit->partition, &past);
    }
    /* One unit's part of a shared stdout cannot be replaced. */
    if (edit->is_edited && !edits->keeps && command_form(step, &(scope_t){0}).gathers)
        edit->cause = step;
}

void edits_find(edits_t *edits, const job_t *job, history_t *history, const bool excused[],
                bool keeps)
{
    *edits = (edits_t){job, history, keeps,
                       .steps = tool_need(tbox_new(job->step_count, sizeof *edits->steps))};
    tool_check(tbox_table_init(&edits->fingerprints));
    size_t *order = graph_order(job);
    for (size_t i = 0; i < job->step_count; i++) {
        const step_t *step = &job->steps[order[i]];
        const struct step_edit *edit = &edits->steps[order[i]];
        if (!excused[order[i]] && !step->always) {
            if (edit->cause == NULL)
                examine(edits, step);
            if (edit->cause != NULL)
                check_all_repeatable(edits, edit->cause, step);
        }
        if (edit->cause == NULL && (keeps || !edit->is_edited))
            continue;
        for (size_t j = 0; j < step->dependents.count; j++)
            edits->steps[step->dependents.numbers[j]].cause =
                edit->cause != NULL ? edit->cause : step;
    }
    free(order);
}

/* The unit counts from now on as if it had run what the job now says. */
static void keep(edits_t *edits, const step_t *step, const char *partition, past_t past)
{
    tbox_arena_t arena = {0};
    const control_file_t *logged = past.controls;
    for (past.controls = NULL; logged != NULL; logged = logged->next) {
        const present_t present = look_at(edits, logged->path);
        control_file_t *file = tool_need(tbox_arena_new(&arena, 1, sizeof *file));
        *file = (control_file_t){past.controls, logged->path,
                                 present.is_readable ? present.hash : logged->hash};
        past.controls = file;
    }
    past.command = fingerprint_command(step, partition);
    past.fingerprint.command = FINGERPRINT_ANY_COMMAND;
    history_keep(edits->history, step, partition, &past);
    tbox_arena_free(&arena);
}

static void apply_to_units(edits_t *edits, const step_t *step)
{
    for (const known_unit_t *unit = history_units(edits->history, step); unit != NULL;
         unit = unit->next) {
        const past_t past = history_of_unit(edits->history, step, unit->partition);
        if (!is_edited(edits, step, unit->partition, &past))
            continue;
        if (edits->keeps)
            keep(edits, step, unit->partition, past);
        else
            history_outdate(edits->history, step, unit->partition, tbox_error());
    }
}

static void reset(edits_t *edits, const step_t *step, const step_t *cause)
{
    if (step == cause)
        tbox_set_error("%s", edits->steps[step_number(step)].why);
    else
        tbox_set_error("it depends on step %s, which has changed", cause->name);
    history_reset(edits->history, step, tbox_error());
}

/* The last step goes first, so that after a crash the edit is still there to be found. */
void edits_apply(edits_t *edits)
{
    const job_t *job = edits->job;
    size_t *order = graph_order(job);
    for (size_t i = job->step_count; i-- > 0;) {
        const step_t *step = &job->steps[order[i]];
        const struct step_edit *edit = &edits->steps[order[i]];
        if (edit->cause != NULL && history_has_begun(edits->history, step))
            reset(edits, step, edit->cause);
        else if (edit->is_edited)
            apply_to_units(edits, step);
        free(edit->why);
    }
    free(order);
    free(edits->steps);
    tbox_table_free(&edits->fingerprints);
}
