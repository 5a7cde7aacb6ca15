#include "control.h"

#include <math.h>
#include <unistd.h>

#include "tbox/text.h"
#include "tool.h"

enum { MOST_PARTITIONS = 10000000, MOST_PROCESSES = 10000, MOST_RETRIES = 1000000, WIDEST = 20 };

static const char DIGITS[] = "0123456789";

static const sexpr_rule_t FILE_RULES[] = {
    {"job", "NAME ( step ... ) ...", 1, SEXPR_MANY, 0},
    {0},
};

static const sexpr_rule_t JOB_RULES[] = {
    {"step", "NAME ( exec ... ) ...", 1, SEXPR_MANY, SEXPR_REQUIRED | SEXPR_REPEATS},
    {"setenv", "( NAME VALUE ) ...", 1, SEXPR_MANY, SEXPR_REPEATS},
    {"launcher", "slurm|local [SRUN_OPTION ...]", 1, SEXPR_MANY, SEXPR_ATOMS},
    {"on-failure", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS},
    {0},
};

static const sexpr_rule_t STEP_RULES[] = {
    {"exec", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REQUIRED},
    {"pipe", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REPEATS},
    {"stdin", "FILE", 1, 1, SEXPR_ATOMS},
    {"stdout", "FILE", 1, 1, SEXPR_ATOMS},
    {"stderr", "FILE", 1, 1, SEXPR_ATOMS},
    {"setenv", "( NAME VALUE ) ...", 1, SEXPR_MANY, SEXPR_REPEATS},
    {"partition", "FILE|COUNT", 1, 1, SEXPR_ATOMS},
    {"partition-width", "DIGITS", 1, 1, SEXPR_ATOMS},
    {"max-processes", "COUNT|auto", 1, 1, SEXPR_ATOMS},
    {"successful-exit", "CODE ...", 1, SEXPR_MANY, SEXPR_ATOMS},
    {"retry", "COUNT [SECONDS]", 1, 2, SEXPR_ATOMS},
    {"timeout", "SECONDS", 1, 1, SEXPR_ATOMS},
    {"keep-going", NULL, 0, 0, 0},
    {"always", NULL, 0, 0, 0},
    {"launcher", "slurm|local [SRUN_OPTION ...]", 1, SEXPR_MANY, SEXPR_ATOMS},
    {0},
};

int parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    if (end == text || *end != '\0' || text[strspn(text, "0123456789.")] != '\0' || *seconds > 1e9)
        return tbox_fail("%s is not a number of seconds such as 90 or 0.5",
                         tbox_show(tbox_slice_of(text)).text);
    return 0;
}

static void check_at(const sexpr_t *node, int status)
{
    if (status < 0)
        tool_check(sexpr_fail_within(node));
}

static unsigned read_count(const scope_t *scope, const sexpr_t *word, unsigned least, unsigned most)
{
    uint64_t count;
    char *text = scope_expand(scope, word);
    check_at(word, tbox_parse_count(tbox_slice_of(text), least, most, &count));
    free(text);
    return (unsigned)count;
}

static double read_seconds(const scope_t *scope, const sexpr_t *word)
{
    double seconds;
    char *text = scope_expand(scope, word);
    check_at(word, parse_seconds(text, &seconds));
    free(text);
    return seconds;
}

static bool expands_to(const scope_t *scope, const sexpr_t *word, const char *keyword)
{
    char *text = scope_expand(scope, word);
    bool same = tbox_is_keyword(tbox_slice_of(text), keyword);
    free(text);
    return same;
}

static void check_variables(const sexpr_t *owner)
{
    for (const sexpr_t *clause = NULL; (clause = sexpr_next_clause(owner, "setenv", clause));) {
        for (size_t i = 1; i < clause->count; i++) {
            const sexpr_t *pair = &clause->items[i];
            if (pair->count != 2 || pair->items[0].text == NULL || pair->items[1].text == NULL)
                tool_check(sexpr_fail(pair, "expected ( NAME VALUE ) in setenv"));
            else if (pair->items[0].text[0] == '\0' || strchr(pair->items[0].text, '=') != NULL)
                tool_check(sexpr_fail(pair, "%s cannot be the name of a variable",
                                      tbox_show(tbox_slice_of(pair->items[0].text)).text));
        }
    }
}

/* Checks the shape of a job or step, and returns its name. */
static const char *check_named(const sexpr_t *list, const sexpr_rule_t rules[])
{
    const char *name = tool_need(sexpr_atom(&list->items[1], "a name"));
    if (name[0] == '\0')
        tool_check(sexpr_fail(&list->items[1], "the name is empty"));
    tool_check(sexpr_check_clauses(list, 2, rules));
    check_variables(list);
    return name;
}

static void read_partitions(step_t *step, const scope_t *scope)
{
    const sexpr_t *clause = sexpr_clause(step->clauses, "partition");
    if (clause != NULL) {
        char *text = scope_expand(scope, &clause->items[1]);
        if (text[strspn(text, DIGITS)] == '\0') {
            step->partition_count = read_count(scope, &clause->items[1], 1, MOST_PARTITIONS);
            free(text);
        } else {
            step->partition_file = text;
        }
    }
    if ((clause = sexpr_clause(step->clauses, "partition-width")) != NULL)
        step->partition_width = read_count(scope, &clause->items[1], 0, WIDEST);
    if ((clause = sexpr_clause(step->clauses, "max-processes")) != NULL)
        step->max_processes = expands_to(scope, &clause->items[1], "auto")
                                  ? tool_settings.threads
                                  : read_count(scope, &clause->items[1], 1, MOST_PROCESSES);
}

static void read_failure_rules(step_t *step, const scope_t *scope)
{
    const sexpr_t *clause = sexpr_clause(step->clauses, "successful-exit");
    step->successful_exits[0] = clause == NULL;
    for (size_t i = 1; clause != NULL && i < clause->count; i++)
        step->successful_exits[read_count(scope, &clause->items[i], 0, EXIT_CODE_COUNT - 1)] = true;

    if ((clause = sexpr_clause(step->clauses, "retry")) != NULL) {
        step->retries = read_count(scope, &clause->items[1], 0, MOST_RETRIES);
        step->retry_delay = clause->count > 2 ? read_seconds(scope, &clause->items[2]) : 0;
    }
    if ((clause = sexpr_clause(step->clauses, "timeout")) != NULL &&
        (step->timeout = read_seconds(scope, &clause->items[1])) == 0)
        tool_check(sexpr_fail(clause, "a timeout must be above 0; leave it out for no limit"));
    step->keep_going = sexpr_clause(step->clauses, "keep-going") != NULL;
    step->always = sexpr_clause(step->clauses, "always") != NULL;
}

static void read_launcher(step_t *step, const scope_t *scope)
{
    static const char *const launchers[] = {"local", "slurm", NULL};
    const sexpr_t *clause = sexpr_clause(step->clauses, "launcher");
    if (clause == NULL && (clause = sexpr_clause(step->job->tree, "launcher")) == NULL)
        return;
    sexpr_t name = clause->items[1];
    char *text = scope_expand(scope, &name);
    name.text = text;
    if (tool_check(sexpr_choose(&name, "launcher", launchers)) > 0)
        step->launcher = clause;
    free(text);
    for (size_t i = 2; i < clause->count; i++)
        if (expands_to(scope, &clause->items[i], ":"))
            tool_check(sexpr_fail(&clause->items[i], "a lone colon would split srun's command"));
}

static step_t plain_step(const job_t *job, const char *name, const sexpr_t *clauses,
                         const sexpr_t *command)
{
    return (step_t){.job = job,
                    .name = name,
                    .clauses = clauses,
                    .command = command,
                    .max_processes = 1,
                    .timeout = INFINITY,
                    .successful_exits[0] = true};
}

static void add_step(job_t *job, const sexpr_t *clauses)
{
    const char *name = check_named(clauses, STEP_RULES);
    if (control_find_step(job, name) != NULL)
        tool_check(
            sexpr_fail(&clauses->items[1], "there are two steps named %s; rename one", name));
    step_t *step = &job->steps[job->step_count++];
    *step = plain_step(job, name, clauses, sexpr_clause(clauses, "exec"));

    scope_t scope;
    step_scope(step, environ, (partition_t){0}, &scope);
    read_partitions(step, &scope);
    read_failure_rules(step, &scope);
    read_launcher(step, &scope);
    scope_free(&scope);
}

void control_load(job_t *job, const char *path)
{
    *job = (job_t){.tree = tool_need(sexpr_load(path))};
    tool_check(sexpr_check_clause(job->tree, FILE_RULES));
    job->name = check_named(job->tree, JOB_RULES);
    job->steps = tool_need(tbox_new(job->tree->count, sizeof *job->steps));
    for (const sexpr_t *step = NULL; (step = sexpr_next_clause(job->tree, "step", step));)
        add_step(job, step);

    const sexpr_t *handler = sexpr_clause(job->tree, "on-failure");
    job->on_failure = plain_step(job, "on-failure", handler, handler);
}

void control_free(job_t *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        free(job->steps[i].partition_file);
    free(job->steps);
    sexpr_free(job->tree);
}

const step_t *control_find_step(const job_t *job, const char *name)
{
    for (size_t i = 0; i < job->step_count; i++)
        if (strcmp(job->steps[i].name, name) == 0)
            return &job->steps[i];
    return NULL;
}

void step_scope(const step_t *step, char *const inherited[], partition_t partition, scope_t *scope)
{
    scope_init(scope, inherited);
    scope_set_all(scope, step->job->tree);
    scope->partition = partition;
    scope_set_all(scope, step->clauses);
}
