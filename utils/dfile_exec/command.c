/* Filling in the words of a unit's command. */
#include "command.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool.h"

static const char *const STREAM_CLAUSES[STREAM_COUNT] = {"stdin", "stdout", "stderr"};

tbox_strings_t *command_add_stage(command_t *command)
{
    tool_check(TBOX_RESERVE(command->stages, command->stage_capacity, command->stage_count + 1));
    tbox_strings_t *stage = &command->stages[command->stage_count++];
    *stage = (tbox_strings_t){0};
    return stage;
}

void command_build(command_t *command, const step_t *step, const scope_t *outer,
                   partition_t partition)
{
    scope_t scope;
    step_scope(step, outer, partition, &scope);
    *command = (command_t){0};
    memcpy(command->successful_exits, step->successful_exits, sizeof step->successful_exits);
    scope_expand_all(&scope, step->command, 1, command_add_stage(command));
    for (const sexpr_t *pipe = NULL; (pipe = sexpr_next_clause(step->clauses, "pipe", pipe));)
        scope_expand_all(&scope, pipe, 1, command_add_stage(command));
    for (int fd = 0; fd < STREAM_COUNT; fd++) {
        const sexpr_t *clause = sexpr_clause(step->clauses, STREAM_CLAUSES[fd]);
        if (clause != NULL)
            command->files[fd] = scope_expand(&scope, &clause->items[1]);
    }
    if (step->launcher != NULL)
        scope_expand_all(&scope, step->launcher, 2, &command->srun_options);
    command->scope.variables = scope.variables;
}

void command_free(command_t *command)
{
    for (size_t i = 0; i < command->stage_count; i++)
        tbox_strings_free(&command->stages[i]);
    free(command->stages);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        free(command->files[fd]);
    free(command->spool);
    scope_free(&command->scope);
    tbox_strings_free(&command->srun_options);
    *command = (command_t){0};
}

const char *command_file(const command_t *command, int fd)
{
    return fd == STDOUT_FILENO && command->spool != NULL ? command->spool : command->files[fd];
}

bool command_appends(const command_t *command, int fd)
{
    return command->shared[fd] && command_file(command, fd) == command->files[fd];
}

/* A pipe or a device is written directly. So is a file that is stderr too: it is a diary, in which
 * the failures matter most. */
static bool can_gather(const command_t *command)
{
    const char *output = command->files[STDOUT_FILENO], *errors = command->files[STDERR_FILENO];
    struct stat file;
    return (errors == NULL || strcmp(output, errors) != 0) &&
           (stat(output, &file) < 0 || S_ISREG(file.st_mode));
}

/* How often a path goes to the root or to a parent. */
static size_t count_escapes(const char *path)
{
    size_t count = path[0] == '/';
    for (const char *at = path; (at = strstr(at, "..")) != NULL; at++)
        count += (at == path || at[-1] == '/') && (at[2] == '/' || at[2] == '\0');
    return count;
}

/* A partition can reach a path through any number of variables, so the form is found by trying
 * two harmless ones. */
command_form_t command_form(const step_t *step, const scope_t *extra)
{
    scope_t outer = share_scope(SHARE_NOMINAL, step->launcher != NULL);
    for (size_t i = 0; i < extra->variables.count; i++)
        tool_check(tbox_strings_add(&outer.variables, tbox_slice_of(extra->variables.items[i])));
    command_t one, other;
    command_build(&one, step, &outer, (partition_t){"0", "0"});
    command_build(&other, step, &outer, (partition_t){"1", "1"});
    scope_free(&outer);
    command_form_t form = {0};
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
        if (one.files[fd] != NULL && other.files[fd] != NULL) {
            form.shared[fd] = strcmp(one.files[fd], other.files[fd]) == 0;
            form.escapes[fd] = count_escapes(one.files[fd]);
        }
    }
    form.gathers = step_is_partitioned(step) && form.shared[STDOUT_FILENO] && can_gather(&one);
    command_free(&one);
    command_free(&other);
    return form;
}

int command_check_outputs(const command_t *command, const command_form_t *form)
{
    for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++)
        if (command->files[fd] != NULL && count_escapes(command->files[fd]) > form->escapes[fd])
            return tbox_fail("its value would put %s outside its directory, at %s; use %%n in "
                             "place of %%s there",
                             STREAM_CLAUSES[fd], command->files[fd]);
    return 0;
}

void print_quoted(const char *word)
{
    const char *at = word;
    while (*at != '\0' && (isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at) != NULL))
        at++;
    if (*at == '\0' && at > word) {
        fputs(word, stdout);
        return;
    }
    putchar('\'');
    for (at = word; *at != '\0'; at++) {
        if (*at == '\'')
            fputs("'\\'", stdout);
        putchar(*at);
    }
    putchar('\'');
}

static void print_redirection(const command_t *command, int fd)
{
    static const char *const operators[STREAM_COUNT] = {"<", ">", "2>"};
    if (command->files[fd] != NULL) {
        printf(" %s%s", operators[fd], command->shared[fd] ? ">" : "");
        print_quoted(command->files[fd]);
    }
}

void command_print(const command_t *command)
{
    for (size_t i = 0; i < command->stage_count; i++) {
        for (size_t j = 0; j < command->stages[i].count; j++) {
            fputs(j > 0 ? " " : i > 0 ? " | " : "", stdout);
            print_quoted(command->stages[i].items[j]);
        }
        if (i == 0)
            print_redirection(command, STDIN_FILENO);
    }
    print_redirection(command, STDOUT_FILENO);
    print_redirection(command, STDERR_FILENO);
}
