/* What publishing would change. The flow is run with a scratch file in place of each output, in
 * that output's own format; so its records are compared as they would be read back. A second run
 * then compares each scratch file with the real one. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../execution/state.h"
#include "../language/parser.h"
#include "../plan/plan.h"
#include "changes.h"
#include "flow/inspect.h"
#include "flow/join.h"

typedef struct output {
    flow_dfile_t dfile;
    const dfile_entry_t *stand_in; /* NULL if it is no file, and so has no old records */
    int descriptor;
    const char *kept_by; /* the field whose other values' partitions stay; or NULL */
    tbox_strings_t key;
    bool has_key;
    const flow_changes_t *changes;
    struct output *next;
} output_t;

typedef struct {
    flow_run_t *run;
    output_t *first, **last;
} diff_t;

/* Follows the written fields down to the last group or unique. A step that the plan cannot see
 * through leaves only their names to go by. */
static int name_key(output_t *output, const flow_plan_t *plan, const flow_stream_t *written)
{
    const dfile_layout_t *layout = written->layout;
    const flow_node_t *node = written->node;
    const flow_fields_t fields = {flow_allocate(plan->run, layout->count, sizeof(flow_id_t)),
                                  layout->count};
    if (fields.ids == NULL)
        return -1;
    memcpy(fields.ids, node->fields.ids, fields.count * sizeof *fields.ids);
    for (; node->op != FLOW_GROUP && node->op != FLOW_UNIQUE; node = flow_last_input(node)) {
        if (node->input_count == 0 || node->op == FLOW_STACK || node->op == FLOW_COPIES ||
            node->op == FLOW_DIVERTED)
            return 0;
        for (size_t i = 0; node->op == FLOW_BRANCH && i < fields.count; i++) {
            const ssize_t place = flow_find_id(node->fields, fields.ids[i]);
            fields.ids[i] = place >= 0 ? node->inputs[0]->fields.ids[place] : 0;
        }
    }
    for (size_t i = 0; i < node->by.count; i++) {
        ssize_t field = flow_find_id(fields, node->by.ids[i]);
        if (field < 0)
            field = dfile_layout_find(layout, tbox_slice_of(plan->fields[node->by.ids[i]].name));
        if (field < 0)
            return 0;
        if (tbox_strings_add(&output->key, tbox_slice_of(layout->names[field])) < 0)
            return -1;
    }
    output->has_key = true;
    return 0;
}

static int find_key(output_t *output, const flow_stream_t *written)
{
    flow_plan_t plan;
    const int status =
        flow_plan_build(&plan, written->step->run) < 0 ? -1 : name_key(output, &plan, written);
    flow_plan_free(&plan);
    return status;
}

static void release_output(void *output)
{
    tbox_strings_free(&((output_t *)output)->key);
}

static flow_stream_t *write_stand_in(void *context, flow_stream_t *stream,
                                     const flow_dfile_t *dfile, const flow_partitioning_t *how)
{
    diff_t *diff = context;
    flow_run_t *run = diff->run;
    output_t *output = flow_own(run, flow_allocate(run, 1, sizeof *output), release_output);
    flow_dfile_t stand_in = {dfile->name, flow_find_entry(run, dfile->name), dfile->tags,
                             .filter = dfile->filter};
    if (output == NULL || stand_in.entry == NULL)
        return NULL;
    *output = (output_t){.dfile = *dfile};
    output->dfile.partitioned = how != NULL;
    *diff->last = output;
    diff->last = &output->next;
    if (how != NULL && how->method == FLOW_BY_VALUE && dfile->stale == DFILE_KEEP_STALE)
        output->kept_by = stream->layout->names[how->key.field];
    if (how == NULL && flow_is_stream(stand_in.entry, &dfile->tags))
        return stream;
    output->stand_in = stand_in.entry;
    if ((output->descriptor = flow_use_scratch(run, stand_in.entry, tbox_slice_of(""))) < 0)
        return NULL;
    flow_stream_t *after =
        flow_write(stream, flow_open_output(run, &stand_in, stream->layout), NULL);
    return after != NULL && find_key(output, stream) == 0 ? after : NULL;
}

static flow_stream_t *read_entry(flow_run_t *run, const output_t *output, dfile_entry_t *entry)
{
    const flow_dfile_t dfile = {output->dfile.name, entry, .tags = output->dfile.tags};
    entry->sorted = NULL;
    return flow_read(run, flow_open_input(run, &dfile));
}

static flow_stream_t *read_new(flow_run_t *run, const output_t *output)
{
    dfile_entry_t *entry = flow_find_entry(run, output->dfile.name);
    if (entry == NULL)
        return NULL;
    entry->path = output->stand_in->path;
    entry->member = entry->part = NULL;
    if (lseek(output->descriptor, 0, SEEK_SET) == 0)
        return read_entry(run, output, entry);
    tbox_set_error_errno("a scratch file");
    return NULL;
}

/* Returns 1 if the output has a file that is not empty, 0 if not, or -1. */
static int find_old(flow_run_t *run, const output_t *output, dfile_entry_t *entry)
{
    const char *tag = output->dfile.partitioned ? strstr(entry->path, "%p") : NULL;
    for (; tag != NULL; tag = strstr(entry->path, "%p"))
        if (!(entry->path = flow_format(run, "%.*s*%s", (int)(tag - entry->path), entry->path,
                                        tag + strlen("%p"))))
            return -1;
    if (output->dfile.partitioned) {
        tbox_strings_t paths = {0};
        const bool has_files = dfile_entry_inputs(entry, &output->dfile.tags, &paths) == 0;
        tbox_strings_free(&paths);
        return has_files;
    }
    const char *path = flow_own(run, dfile_entry_output(entry, &output->dfile.tags), free);
    struct stat file;
    if (path == NULL)
        return -1;
    if (stat(path, &file) == 0)
        return file.st_size > 0;
    return errno == ENOENT ? 0 : tbox_fail_errno("%s", path);
}

/* Leaves the old records of those partitions that would be replaced. */
static flow_stream_t *in_partitions_of(flow_stream_t *old, flow_stream_t *new, const char *field)
{
    flow_run_t *run = old->step->run;
    dfile_key_t *old_key = flow_new_key(run, old->layout),
                *new_key = flow_new_key(run, new->layout);
    if (old_key == NULL || new_key == NULL ||
        dfile_key_parse_part(old_key, tbox_slice_of(field)) < 0 ||
        dfile_key_parse_part(new_key, tbox_slice_of(field)) < 0)
        return NULL;
    return flow_join(
        old, new,
        &(flow_join_t){FLOW_SEMI, .input_key = old_key, .side_key = new_key, .adds_nothing = true});
}

static int compare_output(flow_run_t *run, output_t *output, flow_change_list_t *list)
{
    flow_versions_t versions = {output->dfile.name, .new = read_new(run, output),
                                .appends = output->dfile.append};
    dfile_entry_t *entry = versions.new != NULL ? flow_find_entry(run, versions.name) : NULL;
    const int has_old = entry != NULL ? find_old(run, output, entry) : -1;
    if (has_old < 0 || (has_old && (versions.old = read_entry(run, output, entry)) == NULL))
        return -1;
    if (has_old && output->kept_by != NULL && !versions.appends &&
        (versions.old = in_partitions_of(versions.old, versions.new, output->kept_by)) == NULL)
        return -1;
    for (size_t i = 0; i < output->key.count; i++)
        output->has_key &=
            dfile_layout_find(versions.new->layout, tbox_slice_of(output->key.items[i])) >= 0;
    versions.key = output->has_key ? &output->key : NULL;
    return (output->changes = flow_compare_versions(&versions, list)) != NULL ? 0 : -1;
}

static int compare_all(const diff_t *diff, flow_run_t *run, const flow_dfile_t *changes,
                       tbox_buffer_t *report)
{
    flow_change_list_t list = {
        .layout = flow_new_layout(run, &(dfile_layout_t){.owner = "the changes", .point = '.'})};
    if (list.layout == NULL || dfile_layout_add(list.layout, tbox_slice_of("output")) < 0 ||
        dfile_layout_add(list.layout, tbox_slice_of("change")) < 0)
        return -1;
    for (output_t *output = diff->first; output != NULL; output = output->next)
        if (output->stand_in != NULL && compare_output(run, output, &list) < 0)
            return -1;
    if (changes != NULL) {
        flow_dfile_t dfile = *changes;
        dfile.is_diverted = true;
        dfile_writer_t *writer = flow_open_output(run, &dfile, list.layout);
        if (writer == NULL || (list.encoder = dfile_writer_encoder(writer, list.layout)) == NULL)
            return -1;
    }
    int status = flow_execute(run);
    for (const output_t *each = diff->first; each != NULL && status == 0; each = each->next)
        status =
            each->changes != NULL
                ? flow_report_changes(each->changes, report)
                : tbox_buffer_format(report, "%s: not a file, so there is nothing to compare\n",
                                     each->dfile.name);
    return status < 0 || flow_publish(run) < 0 ? -1 : 0;
}

int flow_diff(flow_parser_t *parser, const flow_dfile_t *changes, tbox_buffer_t *report)
{
    diff_t diff = {parser->run, .last = &diff.first};
    diff.run->instead_of_write = (flow_write_hook_t){write_stand_in, &diff};
    if (flow_bind(parser) < 0 || flow_parse_execute(parser) < 0 || flow_publish(diff.run) < 0)
        return -1;
    flow_settings_t settings = diff.run->settings;
    settings.rejects = settings.rejects_table = NULL;
    flow_run_t *second = flow_run_new(&settings);
    if (second != NULL)
        second->as_written = true;
    const int status =
        second != NULL
            ? compare_all(&diff, second, flow_ends_in_write(parser) ? changes : NULL, report)
            : -1;
    flow_run_free(second);
    return status;
}
