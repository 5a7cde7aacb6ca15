/* What one unit runs, with every word filled in. */
#ifndef COMMAND_H
#define COMMAND_H

#include "control.h"
#include "share.h"

enum { STREAM_COUNT = 3 }; /* stdin, stdout and stderr, indexed by descriptor */

/* A zeroed one is empty. */
typedef struct {
    tbox_strings_t *stages; /* the words of each command of the pipeline */
    size_t stage_count, stage_capacity;
    char *files[STREAM_COUNT]; /* NULL for the runner's own */
    bool shared[STREAM_COUNT]; /* other units write there too, so it is added to, not emptied */
    char *spool;               /* if it is set, stdout goes here first; see gather.h */
    scope_t scope;             /* its variables */
    tbox_strings_t srun_options;
    bool successful_exits[EXIT_CODE_COUNT];
} command_t;

void command_build(command_t *command, const step_t *step, const scope_t *outer,
                   partition_t partition);
void command_free(command_t *command);

/* The file that a stream is opened on, and whether it is added to. */
const char *command_file(const command_t *command, int fd);
bool command_appends(const command_t *command, int fd);

/* Adds a stage that has no words yet. */
tbox_strings_t *command_add_stage(command_t *command);

/* What all the commands of a step have in common. */
typedef struct {
    bool shared[STREAM_COUNT];
    size_t escapes[STREAM_COUNT];
    bool gathers; /* its partitions share a stdout file, which only their successes may reach */
} command_form_t;

/* Ends the program if the step uses a variable that neither `extra` nor anything else sets. */
command_form_t command_form(const step_t *step, const scope_t *extra);

/* Fails if the partition's value has led an output out of the directory that the step names. */
int command_check_outputs(const command_t *command, const command_form_t *form);

/* Prints it on stdout, as one would type it in a shell. */
void command_print(const command_t *command);
void print_quoted(const char *word);

#endif
