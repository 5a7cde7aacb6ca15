/* A utility's command line: its own options, and those that all share. A fault in it ends the
 * program. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <getopt.h>

#include "tbox/memory.h"

/* Options that have only a long name take their codes from here up. */
enum { TOOL_LONG_ONLY = 256 };

/* A table of these ends with a zeroed one. */
typedef struct {
    int code;             /* the short flag, if it has one */
    const char *name;     /* the long one, or NULL */
    const char *argument; /* its name in --help, or NULL for none */
    const char *help;
    bool repeats; /* otherwise a second use with an argument is a usage error */
} tool_option_t;

enum {
    TOOL_READS_RECORDS = 1,  /* takes -t, -x and the options for rejects */
    TOOL_WRITES_RECORDS = 2, /* takes -t and -z */
    TOOL_TAKES_OPERANDS = 4,
    TOOL_TAKES_COMMAND = 8,      /* operands, and options stop at the first of them */
    TOOL_PRINTS = 16,            /* without -o, its output is for people to read */
    TOOL_RUNS_COMMANDS = 32,     /* so a job cannot know that it is safe to repeat */
    TOOL_WRITES_PARTITIONS = 64, /* takes --replace-all and --keep-others */
    TOOL_WRITES_FILES = 128,     /* takes --once, as do those that write records */
};

typedef struct {
    const char *name;
    const char *usage; /* what follows the name; one form a line */
    const char *summary;
    const char *example;
    const tool_option_t *options;
    unsigned traits;
    const char *outputs; /* the flags that name dfiles to write, if they are not just "o" */
} tool_t;

/* The common options, complete once all options are read. */
typedef struct {
    unsigned threads;
    bool stats, progress, strict;
    bool replace_all, keep_others;
    tbox_strings_t tags; /* each "%x=value" */
    const char *input_filter, *output_filter;
    const char *rejects, *rejects_table;
    uint64_t max_rejects;
    const char *once; /* from --once or DFILE_ONCE; or NULL */
    bool once_is_option;
} tool_settings_t;

extern tool_settings_t tool_settings;

/* For tool_start alone: prepares tool_next_option. */
void options_start(const tool_t *described, int argc, char *argv[]);

/* Reads all the options. Where their order matters, call tool_next_option instead: it gives the
 * next of the tool's own, with its argument in optarg, and -1 after the last. */
void tool_read_options(void);
int tool_next_option(void);

/* Whether an option has been read; its latest argument, or NULL; the same, or a usage error. */
bool tool_given(int code);
const char *tool_argument(int code);
const char *tool_required(int code) __attribute__((returns_nonnull));

/* A usage error if any of these short flags has been given, beside the control file of `code`. */
void tool_refuse_beside(int code, const char *flags);

/* That argument as a whole number, or as the index of one of `letters` in either case. Anything
 * else is a usage error. */
uint64_t tool_count_argument(int code, uint64_t least, uint64_t most);
size_t tool_letter_argument(int code, const char *letters);

/* --memory, DFILE_MEMORY, or a quarter of what the process may use. */
size_t tool_memory(void);

#endif
