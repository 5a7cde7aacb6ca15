/* From a commit's actions to its journals: one for each folder, and the paths between them. */
#include "compose.h"

#include "../staging.h"
#include "guard.h"

static const char *target_of(const tbox_action_t *action)
{
    return tbox_outfile_target(action->file);
}

static int by_folder(const tbox_action_t *a, const tbox_action_t *b)
{
    if (a->folder_only_gains != b->folder_only_gains)
        return a->folder_only_gains - b->folder_only_gains;
    if (a->folder.inode != b->folder.inode)
        return a->folder.inode < b->folder.inode ? -1 : 1;
    return (a->folder.device > b->folder.device) - (a->folder.device < b->folder.device);
}

static int by_place(const void *a, const void *b)
{
    const int order = by_folder(a, b);
    return order != 0 ? order : strcmp(tbox_name_of(target_of(a)), tbox_name_of(target_of(b)));
}

/* The first folder gets the master, which is the last thing to be cleared away. In a folder that
 * only gains files, as an archive's does, nobody might ever come upon it. */
static void put_gaining_folders_last(tbox_action_t actions[], size_t count)
{
    for (size_t first = 0, end = 0; first < count;) {
        bool only_gains = true;
        for (; end < count && by_folder(&actions[first], &actions[end]) == 0; end++)
            only_gains &= actions[end].kind == TBOX_CREATE;
        while (first < end)
            actions[first++].folder_only_gains = only_gains;
    }
    qsort(actions, count, sizeof *actions, by_place);
}

static int sort_actions(tbox_action_t actions[], size_t count)
{
    tbox_place_t place = {0};
    for (size_t i = 0; i < count; i++) {
        const int found = tbox_find_place(&place, target_of(&actions[i]));
        if (found <= 0)
            return found < 0 ? -1 : tbox_fail("%s: its directory has gone", target_of(&actions[i]));
        actions[i].folder = place.key.folder;
    }
    qsort(actions, count, sizeof *actions, by_place);
    put_gaining_folders_last(actions, count);
    for (size_t i = 1; i < count; i++)
        if (by_place(&actions[i - 1], &actions[i]) == 0)
            return tbox_fail("%s: two outputs are this same file",
                             tbox_outfile_name(actions[i].file));
    return 0;
}

static int add_step(tbox_journal_t *journal, tbox_action_t *action)
{
    const tbox_tempfile_t *staged = tbox_outfile_temporary(action->file);
    if (action->kind != TBOX_REMOVE &&
        (staged->fd >= 0 ? fstat(staged->fd, &action->new) : lstat(staged->name, &action->new)) < 0)
        return tbox_fail_errno("%s: cannot examine", tbox_outfile_name(action->file));
    tbox_step_t step = {action->kind, tbox_name_of(target_of(action)),
                        tbox_version_of(&action->old), tbox_version_of(&action->new),
                        .progress = TBOX_MOOT};
    if (action->kind == TBOX_EXTEND)
        step.new = (tbox_version_t){step.old.inode, step.old.size + step.new.size, action->mtime};
    if (TBOX_RESERVE(journal->steps, journal->step_capacity, journal->step_count + 1) < 0)
        return -1;
    journal->steps[journal->step_count++] = step;
    return 0;
}

/* From /data/a/ to the journal in /data/b/c/ is ../b/c/NAME. So a tree may be moved, or mounted
 * elsewhere on another host. */
static int add_route(tbox_buffer_t *route, const char *from, const char *to,
                     const tbox_journal_t *journal)
{
    size_t shared = 0;
    for (size_t i = 0; from[i] != '\0' && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    for (const char *at = from + shared; *at != '\0'; at++)
        if (*at == '/' && tbox_buffer_add(route, tbox_slice_of("../")) < 0)
            return -1;
    return tbox_buffer_format(route, "%s%s", to + shared, tbox_name_of(journal->path));
}

static int connect_journals(tbox_journal_t set[], size_t count)
{
    tbox_path_t master, other;
    tbox_buffer_t route = {0};
    int status = count > 1 ? tbox_resolve_folder(set->folder, &master) : 0;
    for (tbox_journal_t *journal = set + 1; journal < set + count && status == 0; journal++) {
        route.size = 0;
        if (tbox_resolve_folder(journal->folder, &other) < 0 ||
            add_route(&route, master.text, other.text, journal) < 0 ||
            tbox_strings_add(&set->others, tbox_buffer_slice(&route)) < 0 ||
            add_route(&journal->text, other.text, master.text, set) < 0)
            status = -1;
        journal->master = journal->text.data;
    }
    tbox_buffer_free(&route);
    return status;
}

int tbox_compose_journals(tbox_action_t actions[], size_t count, tbox_journal_t **set,
                          size_t *set_count)
{
    if (sort_actions(actions, count) < 0)
        return -1;
    size_t folders = 1;
    for (size_t i = 1; i < count; i++)
        folders += by_folder(&actions[i - 1], &actions[i]) != 0;
    if ((*set = tbox_new(folders, sizeof **set)) == NULL)
        return -1;

    const uint64_t run = tbox_unique_number();
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || by_folder(&actions[i - 1], &actions[i]) != 0) {
            tbox_journal_t *journal = &(*set)[(*set_count)++];
            journal->run = run;
            if (tbox_journal_set_path(
                    journal, tbox_sidecar(target_of(&actions[i]), TBOX_JOURNAL_SUFFIX).text) < 0)
                return -1;
        }
        if (add_step(&(*set)[*set_count - 1], &actions[i]) < 0)
            return -1;
    }
    return connect_journals(*set, *set_count);
}
