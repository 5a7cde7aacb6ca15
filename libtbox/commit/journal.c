/* Writing and reading journals, and naming the files of their steps. */
#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static const char KIND[] = "dfile-journal";
static const char *const STEP_NAMES[] = {[TBOX_CREATE] = "create",
                                         [TBOX_REPLACE] = "replace",
                                         [TBOX_EXTEND] = "extend",
                                         [TBOX_REMOVE] = "remove"};

static int add_line(tbox_buffer_t *body, const char *keyword, const char *word, const char *rest)
{
    if (word == NULL)
        return 0;
    return tbox_buffer_add(body, tbox_slice_of(keyword)) < 0 || tbox_add_word(body, word) < 0
               ? -1
               : tbox_buffer_format(body, "%s\n", rest);
}

static int add_step(tbox_buffer_t *body, const tbox_step_t *step)
{
    char versions[6 * sizeof " 18446744073709551615"];
    snprintf(versions, sizeof versions,
             " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
             step->old.inode, step->old.size, (uint64_t)step->old.mtime, step->new.inode,
             step->new.size, (uint64_t)step->new.mtime);
    return add_line(body, STEP_NAMES[step->kind], step->name, versions);
}

int tbox_journal_write(tbox_journal_t *journal, int fd)
{
    tbox_buffer_t body = {0};
    bool failed = tbox_buffer_format(&body, "run %016" PRIx64 " %" PRIu64 "\n", journal->run,
                                     journal->inode) < 0 ||
                  add_line(&body, "see", journal->see, "") < 0 ||
                  add_line(&body, "master", journal->master, "") < 0;
    for (size_t i = 0; i < journal->others.count && !failed; i++)
        failed = add_line(&body, "other", journal->others.items[i], "") < 0;
    for (size_t i = 0; i < journal->step_count && !failed; i++)
        failed = add_step(&body, &journal->steps[i]) < 0;
    failed = failed || tbox_envelope_write(fd, KIND, tbox_buffer_slice(&body), &journal->end) < 0;
    tbox_buffer_free(&body);
    return failed ? -1 : 0;
}

static bool is_plain_name(const char *name)
{
    return strchr(name, '/') == NULL && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static bool leads_to_journal(const char *path)
{
    return path[0] != '/' && tbox_sidecar_subject(tbox_name_of(path), TBOX_JOURNAL_SUFFIX) > 0;
}

static bool parse_version(char *const words[], tbox_version_t *version)
{
    uint64_t mtime;
    if (!tbox_word_to_number(words[0], 10, &version->inode) ||
        !tbox_word_to_number(words[1], 10, &version->size) ||
        !tbox_word_to_number(words[2], 10, &mtime))
        return false;
    version->mtime = (int64_t)mtime;
    return version->size <= INT64_MAX;
}

static int parse_step(tbox_journal_t *journal, const tbox_words_t *words)
{
    size_t kind = 0;
    while (kind < TBOX_COUNT(STEP_NAMES) && !tbox_words_are(words, STEP_NAMES[kind], 8))
        kind++;
    if (kind == TBOX_COUNT(STEP_NAMES))
        return tbox_damaged();
    tbox_step_t step = {(tbox_step_kind_t)kind, words->at[1], .progress = TBOX_MOOT};
    if (!is_plain_name(step.name) || !parse_version(words->at + 2, &step.old) ||
        !parse_version(words->at + 5, &step.new) ||
        (kind == TBOX_EXTEND && step.new.size < step.old.size))
        return tbox_damaged();
    if (TBOX_RESERVE(journal->steps, journal->step_capacity, journal->step_count + 1) < 0)
        return -1;
    journal->steps[journal->step_count++] = step;
    return 0;
}

static int parse_line(tbox_journal_t *journal, const tbox_words_t *words)
{
    if (words->count != 2)
        return parse_step(journal, words);
    const char *path = words->at[1];
    if (!leads_to_journal(path))
        return tbox_damaged();
    if (tbox_words_are(words, "other", 2))
        return tbox_strings_add(&journal->others, tbox_slice_of(path));
    if (tbox_words_are(words, "master", 2))
        journal->master = path;
    else if (tbox_words_are(words, "see", 2) && is_plain_name(path))
        journal->see = path;
    else
        return tbox_damaged();
    return 0;
}

int tbox_journal_parse(tbox_journal_t *journal)
{
    char *rest = journal->text.data;
    tbox_words_t words;
    if (!tbox_take_words(&rest, &words) || !tbox_words_are(&words, "run", 3) ||
        !tbox_word_to_number(words.at[1], 16, &journal->run) ||
        !tbox_word_to_number(words.at[2], 10, &journal->inode))
        return tbox_damaged();
    int status = 0;
    while (*rest != '\0' && status == 0)
        status = tbox_take_words(&rest, &words) ? parse_line(journal, &words) : tbox_damaged();
    return status;
}

/* A power cut may leave part of the commit record, or NUL bytes in its place. That is no commit. */
static int read_ending(tbox_journal_t *journal, int fd)
{
    static const char record[] = TBOX_COMMIT_RECORD;
    const uint64_t size = (uint64_t)journal->file.st_size - journal->end;
    if (tbox_is_lone_extend(journal))
        return size == journal->steps->new.size - journal->steps->old.size ? 0 : tbox_damaged();
    char ending[sizeof record] = "";
    if (size > strlen(record))
        return tbox_damaged();
    if (tbox_read_at(fd, ending, size, journal->end) < 0)
        return -1;
    for (size_t i = 0; i < size; i++)
        if (ending[i] != record[i] && ending[i] != '\0')
            return tbox_damaged();
    journal->committed = strcmp(ending, record) == 0;
    return 0;
}

int tbox_journal_set_path(tbox_journal_t *journal, const char *path)
{
    journal->path = tbox_string(tbox_slice_of(path));
    journal->folder = tbox_string((tbox_slice_t){path, (size_t)(tbox_name_of(path) - path)});
    return journal->path != NULL && journal->folder != NULL ? 0 : -1;
}

int tbox_journal_load(tbox_journal_t *journal, const char *path)
{
    if (tbox_journal_set_path(journal, path) < 0)
        return -1;
    const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0)
        return errno == ELOOP ? tbox_damaged() : tbox_fail_errno("%s: cannot open", path);
    int status = tbox_envelope_read(fd, KIND, &journal->text, &journal->end);
    if (status == 0 && fstat(fd, &journal->file) < 0)
        status = tbox_fail_errno("cannot examine");
    if (status == 0 && (status = tbox_journal_parse(journal)) == 0)
        status = read_ending(journal, fd);
    close(fd);
    return status == 0 ? 1 : status < 0 ? tbox_fail_within("%s", path) : status;
}

void tbox_journal_free(tbox_journal_t *journal)
{
    tbox_strings_free(&journal->others);
    tbox_buffer_free(&journal->text);
    free(journal->steps);
    free(journal->path);
    free(journal->folder);
    *journal = (tbox_journal_t){0};
}

int tbox_journal_is_at(const tbox_journal_t *journal, const char *path)
{
    struct stat file;
    int status = tbox_look(path, &file);
    if (status <= 0 || tbox_same_version(&file, &journal->file))
        return status;
    tbox_journal_t other = {0};
    status = tbox_journal_load(&other, path);
    if (status > 0)
        status = status == 1 && other.run == journal->run;
    tbox_journal_free(&other);
    return status;
}

tbox_path_t tbox_step_target(const tbox_journal_t *journal, const tbox_step_t *step)
{
    return tbox_path("%s%s", journal->folder, step->name);
}

tbox_path_t tbox_step_sidecar(const tbox_journal_t *journal, const tbox_step_t *step)
{
    return tbox_sidecar(tbox_step_target(journal, step).text, TBOX_JOURNAL_SUFFIX);
}

tbox_path_t tbox_step_file(const tbox_journal_t *journal, const tbox_step_t *step,
                           const char *suffix)
{
    return tbox_path("%s.dfile-%016" PRIx64 "-%td%s", journal->folder, journal->run,
                     step - journal->steps, suffix);
}

bool tbox_is_step_file(const char *name)
{
    char digits[sizeof "0123456789abcdef"];
    int size = 0;
    if (sscanf(name, ".dfile-%16[0-9a-f]-%*[0-9]%n", digits, &size) != 1 || size == 0 ||
        strlen(digits) + 1 != sizeof digits)
        return false;
    const char *suffix = name + size;
    return strcmp(suffix, TBOX_STAGED) == 0 || strcmp(suffix, TBOX_LINKED) == 0 ||
           strcmp(suffix, TBOX_MOVED) == 0;
}
