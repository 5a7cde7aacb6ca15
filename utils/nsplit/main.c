/* nsplit: cuts a file into N pieces at line ends.
 *
 * Only the bytes around the cuts are looked at. Each piece takes an equal share of what the pieces
 * before it left, and runs on to the end of its line; the kernel then copies the pieces, several
 * at once. The shares need the input's size, so a pipe is first saved in a scratch file. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dfile/compression.h"
#include "dfile/mark.h"
#include "once.h"
#include "pattern.h"
#include "posting.h"
#include "tbox/file.h"
#include "tbox/pipeline.h"
#include "tbox/table.h"
#include "tbox/tempfile.h"
#include "tool.h"

enum {
    MOST_PIECES = 1000000,
    MOST_WRITERS = 16, /* each holds a descriptor */
    SEARCH_STEP = 4 << 10,
    SPOOL_STEP = 256 << 10,
};

enum { ALLOW_EMPTY = TOOL_LONG_ONLY };

static const tool_t tool = {
    .name = "nsplit",
    .usage = "-i FILE -n N -o PATTERN",
    .summary = "Cut a text file, at line ends, into N files of about the same size.",
    .example = "nsplit -i calls.dat -n 4 -o calls.%d.dat",
    .options =
        (const tool_option_t[]){
            {'i', "input", "FILE", "the file to cut; - is standard input", false},
            {'n', "pieces", "N", "how many files to make", false},
            {'o', "output", "PATTERN", "their names; %d or %03d is the number, from 0", false},
            {ALLOW_EMPTY, "allow-empty", NULL, "let a pipe with no bytes empty the pieces", false},
            {0},
        },
    .traits = TOOL_WRITES_PARTITIONS | TOOL_WRITES_FILES,
};

typedef struct {
    const char *name;
    int fd;
    uint64_t start, end;
    bool is_pipe;
} input_t;

typedef struct {
    tbox_transaction_t *transaction;
    input_t input;
    size_t count;
    tbox_outfile_t **pieces; /* and after them, the removals of stale ones */
    size_t file_count, capacity;
    const char *pattern;
    tbox_table_t stale; /* the paths of those */
    tbox_change_t *changes;
    uint64_t *cuts; /* piece i lies between cuts i and i + 1 */
} split_t;

static void check_within(const char *name, int status)
{
    if (status < 0)
        tool_fail("%s: %s", name, tbox_error());
}

/* Pieces of a compressed file are useless, and so is plain text under such a name. */
static void refuse_compressed(const char *path, const char *remedy)
{
    if (dfile_compression_of(tbox_slice_of(path)) != NULL)
        tool_fail("%s: compressed files are not handled; %s", path, remedy);
}

/* The end is 0 for anything but a regular file, and for the files of /proc. */
static input_t open_input(tbox_transaction_t *transaction, const char *path)
{
    const bool is_standard = strcmp(path, "-") == 0;
    struct stat file;
    input_t input = {is_standard ? "standard input" : path,
                     .fd = tbox_transaction_open(transaction, path, &file)};
    check_within(input.name, input.fd);
    input.end = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
    input.is_pipe = is_standard ? !S_ISREG(file.st_mode) : S_ISFIFO(file.st_mode);
    return input;
}

static void open_pieces(split_t *split, const char *pattern)
{
    tbox_buffer_t name = {0};
    split->pieces = tool_need(tbox_new(split->count, sizeof *split->pieces));
    split->file_count = split->capacity = split->count;
    for (size_t i = 0; i < split->count; i++) {
        tool_check(pattern_fill(pattern, i, &name));
        split->pieces[i] = tool_need(tbox_outfile_open(name.data));
        tool_check(tbox_transaction_writes_file(split->transaction, split->pieces[i], false));
        if (split->count > MOST_WRITERS)
            tool_check(tbox_outfile_park(split->pieces[i]));
    }
    tbox_buffer_free(&name);
}

static void spool(input_t *input)
{
    static char bytes[SPOOL_STEP];
    int scratch = tool_check(tbox_scratch_file());
    for (ssize_t got; (got = tbox_read(input->fd, bytes, sizeof bytes)) != 0;) {
        check_within(input->name, (int)got);
        check_within(tbox_scratch_directory(), tbox_write(scratch, bytes, (size_t)got));
        input->end += (uint64_t)got;
        tool_progress("%ju MiB read", (uintmax_t)(input->end >> 20));
    }
    close(input->fd);
    input->fd = scratch;
}

static void measure(input_t *input)
{
    if (input->end == 0) {
        spool(input);
        return;
    }
    /* The shell may have read a header line from our standard input already. */
    off_t position = lseek(input->fd, 0, SEEK_CUR);
    input->start = position > 0 ? tbox_min((uint64_t)position, input->end) : 0;
}

/* The end of the line that holds the byte at `offset`. */
static uint64_t line_end(const input_t *input, uint64_t offset)
{
    for (char bytes[SEARCH_STEP]; offset < input->end; offset += sizeof bytes) {
        size_t size = tbox_min(sizeof bytes, input->end - offset);
        check_within(input->name, tbox_read_at(input->fd, bytes, size, offset));
        const char *newline = memchr(bytes, '\n', size);
        if (newline != NULL)
            return offset + (uint64_t)(newline - bytes) + 1;
    }
    return input->end;
}

static void choose_cuts(split_t *split)
{
    split->cuts = tool_need(tbox_new(split->count + 1, sizeof *split->cuts));
    split->cuts[0] = split->input.start;
    for (size_t i = 0; i < split->count; i++) {
        uint64_t start = split->cuts[i], left = split->input.end - start;
        split->cuts[i + 1] =
            left == 0 ? start : line_end(&split->input, start + (left - 1) / (split->count - i));
    }
}

static int write_piece(void *context, size_t index, unsigned worker)
{
    const split_t *split = context;
    tbox_outfile_t *piece = split->pieces[index];
    if (worker == 0)
        tool_progress("piece %zu of %zu", index + 1, split->count);
    int fd = tbox_outfile_fd(piece);
    if (fd < 0)
        return -1;
    uint64_t start = split->cuts[index];
    if (tbox_copy_range(split->input.fd, start, split->cuts[index + 1] - start, fd) < 0)
        return tbox_fail_within("copying %s to %s", split->input.name, tbox_outfile_name(piece));
    return tbox_outfile_seal(piece);
}

static bool is_regular(const char *path, struct stat *file)
{
    const int exists = tbox_stat(path, file);
    check_within(path, exists);
    return exists && S_ISREG(file->st_mode);
}

/* An earlier run may have made more pieces, and a pattern would find those with ours. */
static void settle_stale_pieces(split_t *split)
{
    tbox_strings_t later = {0};
    struct stat piece, input;
    if (fstat(split->input.fd, &input) < 0)
        tool_check(tbox_fail_errno("%s: cannot read", split->input.name));
    /* A directory that may be written but not listed need not stop a run that removes nothing. */
    if (!tool_settings.keep_others && pattern_find(split->pattern, split->count, &later) < 0 &&
        tool_settings.replace_all)
        tool_die();
    for (size_t i = 0; i < later.count; i++) {
        const char *path = later.items[i];
        if (tbox_named_descriptor(path) >= 0 || !is_regular(path, &piece) ||
            tbox_same_file(&piece, &input))
            continue;
        if (!tool_settings.replace_all)
            tool_fail("%s is one more piece, but this run does not write it; give --replace-all to "
                      "remove such files, or --keep-others to leave them",
                      path);
        bool is_new;
        tool_check(
            tbox_table_lookup(&split->stale, tbox_slice_of(path), 0, &is_new, &(void *){NULL}));
        if (!is_new)
            continue;
        tool_check(TBOX_RESERVE(split->pieces, split->capacity, split->file_count + 1));
        split->pieces[split->file_count++] = tool_need(tbox_outfile_removal(path));
    }
    tbox_strings_free(&later);
}

/* A program that fails before its first write leaves such a pipe. */
static void refuse_empty_pipe(const split_t *split)
{
    if (!split->input.is_pipe || split->input.end > 0 || tool_given(ALLOW_EMPTY))
        return;
    for (size_t i = 0; i < split->file_count; i++) {
        const char *target = tbox_outfile_target(split->pieces[i]);
        struct stat old;
        if (target != NULL && is_regular(target, &old) && old.st_size > 0)
            tool_fail(
                "%s is a pipe with no bytes at all, and would replace the lines of %s; if the "
                "program that feeds it has not failed, give --allow-empty",
                split->input.name, tbox_outfile_name(split->pieces[i]));
    }
}

/* Another run may have left more pieces since this one began. */
static int list_changes(void *context, const tbox_change_t **changes, size_t *count)
{
    split_t *split = context;
    settle_stale_pieces(split);
    free(split->changes);
    *changes = split->changes = tool_need(tbox_new(split->file_count, sizeof *split->changes));
    for (*count = 0; *count < split->file_count; ++*count)
        split->changes[*count].file = split->pieces[*count];
    return 0;
}

static void write_pieces(split_t *split)
{
    unsigned writers = (unsigned)tbox_min(tool_settings.threads, MOST_WRITERS);
    tool_check(tbox_parallel_for(split->count, writers, write_piece, split));
    once_expect_commit();
    once_check(split->transaction, tbox_commit_listed(split->transaction, list_changes, split));
    tool_clear_progress();
}

static void print_stats(const split_t *split)
{
    for (size_t i = 0; i < split->count; i++)
        fprintf(stderr, "%s bytes=%ju\n", tbox_outfile_name(split->pieces[i]),
                (uintmax_t)(split->cuts[i + 1] - split->cuts[i]));
}

static void split_free(split_t *split)
{
    for (size_t i = 0; i < split->file_count; i++)
        tbox_outfile_close(split->pieces[i]);
    free(split->pieces);
    free(split->cuts);
    free(split->changes);
    tbox_table_free(&split->stale);
    tbox_transaction_free(split->transaction);
    close(split->input.fd);
}

static void check_pattern(const char *pattern)
{
    tbox_buffer_t name = {0};
    tool_check(tbox_buffer_reserve(&name, PATH_MAX)); /* what fails below is then the pattern */
    if (pattern_fill(pattern, 0, &name) < 0)
        tool_usage_error("-o: %s", tbox_error());
    tbox_buffer_free(&name);
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *path = tool_required('i'), *pattern = tool_required('o');
    split_t split = {.pattern = pattern, .count = tool_count_argument('n', 1, MOST_PIECES)};
    check_pattern(pattern);
    refuse_compressed(path, "decompress it into nsplit -i -");
    refuse_compressed(pattern, "compress the pieces afterwards");

    split.transaction = tool_need(tbox_transaction_new());
    posting_prepare(split.transaction);
    if (strcmp(path, "-") != 0)
        tool_check(tbox_recover(path));
    tool_check(tbox_transaction_reads(split.transaction, path));
    open_pieces(&split, pattern);
    tool_check(tbox_transaction_begin(split.transaction));
    once_begun(split.transaction);
    split.input = open_input(split.transaction, path);
    tool_check(tbox_table_init(&split.stale));
    settle_stale_pieces(&split);
    measure(&split.input);
    refuse_empty_pipe(&split);
    check_within(split.input.name, dfile_refuse_marked_file(split.input.fd, split.input.end));
    choose_cuts(&split);
    write_pieces(&split);

    if (tool_settings.stats)
        print_stats(&split);
    split_free(&split);
    return tool_end();
}
