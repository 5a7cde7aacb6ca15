/* A file's state is its name, inode, size and times of change; its contents are never read. The
 * inode's own time of change is among them, because no program can set that back.
 *
 * The files that a unit reads are examined before it starts. If one is changed while the unit runs,
 * it no longer matches the fingerprint, and so does not count as seen. */
#include "fingerprint.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "joblog/event.h"
#include "joblog/hash.h"
#include "tbox/file.h"
#include "tool.h"

/* File times come from a clock that moves in ticks. Some file systems keep only even seconds. */
enum { COARSEST_TICK = 2 * JOBLOG_SECOND, TICK_POLL_NANOSECONDS = 1000000 };

/* The times of a device or a pipe say nothing of its data. */
static void hash_file(uint64_t *hash, const char *path, const struct stat *file)
{
    joblog_hash_text(hash, path);
    if (!S_ISREG(file->st_mode))
        return;
    joblog_hash_number(hash, file->st_ino);
    joblog_hash_number(hash, (uint64_t)file->st_size);
    joblog_hash_number(hash, (uint64_t)joblog_time(file->st_mtim));
    joblog_hash_number(hash, (uint64_t)joblog_time(file->st_ctim));
}

/* Where the unit runs, and with what share, does not change what it does. */
static uint64_t hash_command(const step_t *step, partition_t partition)
{
    uint64_t hash = JOBLOG_EMPTY_HASH;
    command_t command;
    scope_t outer = share_scope(SHARE_NOMINAL, false);
    command_build(&command, step, &outer, partition);
    for (size_t i = 0; i < command.stage_count; i++)
        joblog_hash_words(&hash, command.stages[i].items, command.stages[i].count);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
        joblog_hash_text(&hash, command.files[fd] != NULL ? command.files[fd] : "");
    joblog_hash_words(&hash, command.scope.variables.items, command.scope.variables.count);
    command_free(&command);
    scope_free(&outer);
    return hash;
}

/* A unit is known by its value, so its place in the list is left out. */
uint64_t fingerprint_command(const step_t *step, const char *partition)
{
    return hash_command(step, (partition_t){partition[0] != '\0' ? partition : NULL, "%n"});
}

static void add_patterns(tbox_strings_t *patterns, const step_t *step, const char *keyword,
                         const scope_t *scope)
{
    const bool literal = strcmp(keyword, "stdin") == 0;
    for (const sexpr_t *clause = NULL;
         (clause = sexpr_next_clause(step->clauses, keyword, clause));)
        for (size_t i = 1; i < clause->count; i++)
            scope_expand_pattern(scope, &clause->items[i], literal, patterns);
}

void declaration_build(declaration_t *declaration, const step_t *step, partition_t partition)
{
    *declaration = (declaration_t){0};
    if (!step_declares_files(step))
        return;
    declaration->command = hash_command(step, partition);
    scope_t scope, outer = share_scope(SHARE_NOMINAL, false);
    step_scope(step, &outer, partition, &scope);
    add_patterns(&declaration->reads, step, "reads", &scope);
    add_patterns(&declaration->reads, step, "stdin", &scope);
    add_patterns(&declaration->writes, step, "writes", &scope);
    scope_free(&scope);
    scope_free(&outer);
}

void declaration_free(declaration_t *declaration)
{
    tbox_strings_free(&declaration->reads);
    tbox_strings_free(&declaration->writes);
}

/* One pass over a unit's files. */
typedef struct {
    const declaration_t *declaration;
    fingerprint_t *fingerprint;
    rewritten_t *rewritten; /* or NULL */
    bool sync;

    int64_t latest_change; /* among the files that it only reads */
    tbox_shown_t latest, rewritten_path;
    int status;
} survey_t;

static bool look_up_inode(rewritten_t *rewritten, const struct stat *file, bool add)
{
    if (rewritten->existing.count == 0 && !add)
        return false;
    if (rewritten->existing.count == 0)
        tool_check(tbox_table_init(&rewritten->existing));
    const uint64_t key[] = {file->st_dev, file->st_ino};
    bool added;
    void *nothing;
    return tool_check(tbox_table_lookup(&rewritten->existing,
                                        (tbox_slice_t){(const char *)key, sizeof key}, 0,
                                        add ? &added : NULL, &nothing));
}

static void survey_read(void *context, const char *path, const struct stat *file)
{
    survey_t *survey = context;
    if (survey->rewritten != NULL && look_up_inode(survey->rewritten, file, false))
        survey->rewritten_path = tbox_show(tbox_slice_of(path));
    if (files_include(&survey->declaration->writes, path))
        return;
    hash_file(&survey->fingerprint->read, path, file);
    if (S_ISREG(file->st_mode) && joblog_time(file->st_ctim) > survey->latest_change) {
        survey->latest_change = joblog_time(file->st_ctim);
        survey->latest = tbox_show(tbox_slice_of(path));
    }
}

static void survey_written(void *context, const char *path, const struct stat *file)
{
    survey_t *survey = context;
    joblog_hash_text(&survey->fingerprint->written_names, path);
    survey->fingerprint->written_count++;
    if (files_include(&survey->declaration->reads, path))
        hash_file(&survey->fingerprint->updated, path, file);

    /* One may be allowed to write a file and not to read it. */
    int fd = survey->sync && S_ISREG(file->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0 && survey->status == 0 && tbox_sync(fd) < 0)
        survey->status = tbox_fail_within("%s", path);
    if (fd >= 0)
        close(fd);
}

static void survey_reads(survey_t *survey)
{
    const declaration_t *declaration = survey->declaration;
    *survey->fingerprint =
        (fingerprint_t){.command = declaration->command, .read = JOBLOG_EMPTY_HASH};
    for (size_t i = 0; i < declaration->reads.count; i++)
        files_visit(declaration->reads.items[i], survey_read, survey);
}

/* Returns the first pattern that has no match, or NULL. */
static const char *survey_writes(survey_t *survey)
{
    const tbox_strings_t *writes = &survey->declaration->writes;
    survey->fingerprint->updated = survey->fingerprint->written_names = JOBLOG_EMPTY_HASH;
    for (size_t i = 0; i < writes->count; i++)
        if (!files_visit(writes->items[i], survey_written, survey))
            return writes->items[i];
    return NULL;
}

int64_t fingerprint_clock(void)
{
    struct timespec now;
    return clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 ? joblog_time(now) : joblog_now();
}

/* A second change within the tick of the first would leave a file's times as they were. A time far
 * ahead comes from another machine's clock, and is not waited for. */
void fingerprint_outlast(int64_t change)
{
    const int64_t until = change + (change % JOBLOG_SECOND == 0 ? COARSEST_TICK : 0);
    while (fingerprint_clock() <= until && change <= joblog_now())
        nanosleep(&(struct timespec){.tv_nsec = TICK_POLL_NANOSECONDS}, NULL);
}

fingerprint_t fingerprint_begin(const declaration_t *declaration)
{
    fingerprint_t fingerprint;
    survey_t survey = {.declaration = declaration, .fingerprint = &fingerprint};
    survey_reads(&survey);
    fingerprint_outlast(survey.latest_change);
    return fingerprint;
}

int fingerprint_end(fingerprint_t *fingerprint, const declaration_t *declaration, bool sync)
{
    survey_t survey = {declaration, fingerprint, .sync = sync};
    const char *missing = survey_writes(&survey);
    if (missing != NULL)
        return tbox_fail("it ended without writing %s", files_show(missing).text);
    return survey.status;
}

fingerprint_text_t fingerprint_print(const fingerprint_t *fingerprint)
{
    fingerprint_text_t printed;
    snprintf(printed.text, sizeof printed.text,
             "%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64, fingerprint->command,
             fingerprint->read, fingerprint->updated, fingerprint->written_names,
             fingerprint->written_count);
    return printed;
}

bool fingerprint_parse(const char *text, fingerprint_t *fingerprint)
{
    uint64_t *parts[] = {&fingerprint->command, &fingerprint->read, &fingerprint->updated,
                         &fingerprint->written_names, &fingerprint->written_count};
    for (size_t i = 0; i < TBOX_COUNT(parts); i++) {
        char *end;
        *parts[i] = strtoull(text, &end, 16);
        if (end == text || *end != (i + 1 < TBOX_COUNT(parts) ? '.' : '\0'))
            return false;
        text = end + 1;
    }
    return true;
}

static void note_rewritten(void *rewritten, const char *path, const struct stat *file)
{
    (void)path;
    if (S_ISREG(file->st_mode))
        look_up_inode(rewritten, file, true);
}

void rewritten_add(rewritten_t *rewritten, const declaration_t *declaration, bool foresee)
{
    for (size_t i = 0; i < declaration->writes.count; i++) {
        const char *pattern = declaration->writes.items[i];
        if (!files_visit(pattern, note_rewritten, rewritten) && foresee)
            tool_check(tbox_strings_add(&rewritten->patterns, tbox_slice_of(pattern)));
    }
}

void rewritten_free(rewritten_t *rewritten)
{
    tbox_table_free(&rewritten->existing);
    tbox_strings_free(&rewritten->patterns);
}

/* A pattern that takes in more files than it did may be getting others from an earlier step. */
static const char *find_foreseen(const rewritten_t *rewritten, const tbox_strings_t *reads)
{
    for (size_t i = 0; i < reads->count; i++) {
        struct stat file;
        bool open_ended = strpbrk(reads->items[i], "*?[") != NULL ||
                          (stat(reads->items[i], &file) == 0 && S_ISDIR(file.st_mode));
        for (size_t j = 0; open_ended && j < rewritten->patterns.count; j++)
            if (files_may_overlap(reads->items[i], rewritten->patterns.items[j]))
                return rewritten->patterns.items[j];
    }
    return NULL;
}

/* Other units may have added to what a pattern of `writes` matches, so more files are no harm. */
static bool lacks_written(const fingerprint_t *logged, const fingerprint_t *now)
{
    return now->written_count < logged->written_count ||
           (now->written_count == logged->written_count &&
            now->written_names != logged->written_names);
}

bool fingerprint_compare(const fingerprint_t *logged, int64_t started, bool has_posted,
                         const declaration_t *declaration, rewritten_t *rewritten)
{
    fingerprint_t now;
    survey_t survey = {declaration, &now, .rewritten = rewritten};
    survey_reads(&survey);
    const char *missing = survey_writes(&survey);
    const bool read_differs = logged != NULL && logged->read != now.read;
    const char *foreseen =
        rewritten->patterns.count > 0 ? find_foreseen(rewritten, &declaration->reads) : NULL;

    if (logged != NULL && logged->command != now.command &&
        logged->command != FINGERPRINT_ANY_COMMAND)
        tbox_set_error("its command has changed");
    else if (survey.rewritten_path.text[0] != '\0' || foreseen != NULL)
        tbox_set_error("it reads %s, which an earlier unit is to write",
                       foreseen != NULL ? files_show(foreseen).text : survey.rewritten_path.text);
    else if ((read_differs || logged == NULL) && survey.latest_change > started)
        tbox_set_error("it reads %s, which has changed", survey.latest.text);
    else if (missing != NULL)
        tbox_set_error("it writes %s, which is missing", files_show(missing).text);
    else if (read_differs || (logged != NULL && logged->updated != now.updated && !has_posted))
        tbox_set_error("a file that it reads has changed or is missing");
    else if (logged != NULL && lacks_written(logged, &now))
        tbox_set_error("a file that it wrote is missing");
    else
        return true;
    return false;
}
