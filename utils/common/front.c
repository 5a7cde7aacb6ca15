/* A record tool's one run: its start, its dfiles and its end. */
#include "front.h"

#include <inttypes.h>

#include "counts.h"
#include "dfile/mark.h"
#include "engines.h"
#include "once.h"
#include "posting.h"

static flow_run_t *run;

static void show_progress(uint64_t records, const char *done)
{
    tool_progress("%" PRIu64 " records %s", records, done);
}

static flow_run_t *start(bool is_dry, bool is_trial)
{
    flow_settings_t settings = {.threads = tool_settings.threads,
                                .memory = tool_memory(),
                                .rejects = tool_settings.rejects,
                                .rejects_table = tool_settings.rejects_table,
                                .max_rejects = tool_settings.max_rejects,
                                .stale = tool_settings.replace_all   ? DFILE_REMOVE_STALE
                                         : tool_settings.keep_others ? DFILE_KEEP_STALE
                                                                     : DFILE_REFUSE_STALE,
                                .timed = tool_settings.stats,
                                .is_dry = is_dry,
                                .progress = show_progress,
                                .begun = is_trial ? NULL : once_begun};
    if (is_trial && (settings.rejects != NULL || settings.rejects_table != NULL)) {
        settings.rejects = "/dev/null";
        settings.rejects_table = NULL;
    }
    for (size_t i = 0; i < tool_settings.tags.count; i++) {
        const char *tag = tool_settings.tags.items[i];
        settings.tags.of[(int)tag[1]] = tag + strlen("%x=");
    }
    engines_install();
    run = tool_need(flow_run_new(&settings));
    posting_prepare(flow_transaction(run));
    return run;
}

flow_run_t *front_start(void)
{
    return start(false, false);
}

flow_run_t *front_start_dry(void)
{
    return start(true, false);
}

flow_run_t *front_start_trial(void)
{
    return start(false, true);
}

flow_dfile_t front_dfile(const char *name, const char *filter)
{
    return flow_dfile(run, name, filter);
}

flow_dfile_t front_dfile_clause(const sexpr_t *clause, const sexpr_rule_t rules[],
                                const char *filter)
{
    flow_dfile_t dfile = front_dfile(NULL, filter);
    tool_check(flow_dfile_clause(&dfile, clause, rules));
    return dfile;
}

flow_dfile_t front_input(void)
{
    return front_dfile(tool_given('i') ? tool_argument('i') : "-", tool_settings.input_filter);
}

flow_dfile_t front_output(void)
{
    return front_dfile(tool_given('o') ? tool_argument('o') : "-", tool_settings.output_filter);
}

void front_expect_outputs(const sexpr_t *tree, bool complete)
{
    if (complete)
        dfile_forget_expected_outputs();
    if (complete && tool_settings.rejects_table != NULL) {
        const flow_dfile_t table = front_dfile(tool_settings.rejects_table, NULL);
        dfile_expect_output(table.name, &table.tags);
    }
    flow_expect_outputs(run, tree);
}

const sexpr_t *front_load_control(const char *path)
{
    const sexpr_t *control = tool_need(flow_keep_tree(run, sexpr_load(path)));
    front_expect_outputs(control, sexpr_clause(control, "output") != NULL);
    tool_check(flow_note_read(run, path));
    return control;
}

void *front_need(const void *result)
{
    if (result == NULL && flow_was_misused(run))
        tool_usage_error("%s", tbox_error());
    return tool_need(result);
}

int front_check(int status)
{
    if (status < 0)
        front_need(NULL);
    return status;
}

void front_fail_at(const sexpr_t *clause)
{
    if (clause != NULL)
        sexpr_prefix_error(clause);
    tool_die();
}

flow_input_t *front_open_input(const flow_dfile_t *dfile)
{
    return front_need(flow_open_input(run, dfile));
}

dfile_writer_t *front_open_output(const flow_dfile_t *dfile, const dfile_layout_t *natural)
{
    return front_need(flow_open_output(run, dfile, natural));
}

size_t front_field(const dfile_layout_t *layout, tbox_slice_t name)
{
    return (size_t)tool_check((int)dfile_layout_require(layout, tbox_slice_trim(name)));
}

dfile_key_t *front_key(const dfile_layout_t *layout, const char *text)
{
    dfile_key_t *key = tool_need(flow_new_key(run, layout));
    tool_check(dfile_key_parse(key, text));
    return key;
}

int front_finish(void)
{
    tool_check(flow_execute(run));
    once_expect_commit();
    once_check(flow_transaction(run), flow_publish(run));
    tool_clear_progress();
    flow_dfile_counts_t counts;
    for (size_t i = 0; flow_dfile_counts(run, i, &counts); i++) {
        if (counts.is_output)
            tool_count_output(counts.name, counts.records, counts.filtered);
        else
            tool_count_input(counts.name, counts.records, counts.filtered, counts.rejected);
    }
    front_abandon();
    return tool_end();
}

void front_abandon(void)
{
    flow_run_free(run);
    run = NULL;
}
