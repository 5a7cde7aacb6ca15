/* Reading and checking a job's control file. */
#include "control.h"

#include <math.h>

#include "share.h"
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
    {"max-processes", "COUNT|auto", 1, 1, SEXPR_ATOMS},
    {"on-failure", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS},
    {0},
};

static const sexpr_rule_t STEP_RULES[] = {
    {"exec", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REQUIRED},
    {"pipe", "COMMAND [ARG ...]", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REPEATS},
    {"after", "[STEP ...]", 0, SEXPR_MANY, SEXPR_ATOMS},
    {"reads", "FILE ...", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REPEATS},
    {"writes", "FILE ...", 1, SEXPR_MANY, SEXPR_ATOMS | SEXPR_REPEATS},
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

static unsigned read_max_processes(const scope_t *scope, const sexpr_t *clause)
{
    if (expands_to(scope, &clause->items[1], "auto"))
        return tool_settings.threads;
    return read_count(scope, &clause->items[1], 1, MOST_PROCESSES);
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
        step->max_processes = read_max_processes(scope, clause);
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

static void read_launcher(step_t *step, const scope_t *scope, const sexpr_t *job_launcher)
{
    static const char *const launchers[] = {"local", "slurm", NULL};
    const sexpr_t *clause = sexpr_clause(step->clauses, "launcher");
    if (clause == NULL && (clause = job_launcher) == NULL)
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

static void add_step(job_t *job, const sexpr_t *clauses, const scope_t *outer,
                     const sexpr_t *job_launcher)
{
    const char *name = check_named(clauses, STEP_RULES);
    bool added;
    void *number;
    tool_check(tbox_table_lookup(&job->step_numbers, tbox_slice_of(name), sizeof(size_t), &added,
                                 &number));
    if (!added)
        tool_check(
            sexpr_fail(&clauses->items[1], "there are two steps named %s; rename one", name));
    *(size_t *)number = job->step_count;
    step_t *step = &job->steps[job->step_count++];
    *step = plain_step(job, name, clauses, sexpr_clause(clauses, "exec"));
    step->declares_reads = sexpr_clause(clauses, "reads") != NULL;
    step->declares_writes = sexpr_clause(clauses, "writes") != NULL;

    scope_t scope;
    step_scope(step, outer, (partition_t){0}, &scope);
    read_partitions(step, &scope);
    read_failure_rules(step, &scope);
    read_launcher(step, &scope, job_launcher);
    scope_free(&scope);
}

static void add_to_list(step_list_t *list, size_t number)
{
    tool_check(TBOX_RESERVE(list->numbers, list->capacity, list->count + 1));
    list->numbers[list->count++] = number;
}

static void add_dependency(job_t *job, size_t step, size_t earlier)
{
    add_to_list(&job->steps[step].after, earlier);
    add_to_list(&job->steps[earlier].dependents, step);
}

static void read_dependencies(job_t *job, size_t step)
{
    const sexpr_t *clause = sexpr_clause(job->steps[step].clauses, "after");
    if (clause == NULL && step > 0)
        add_dependency(job, step, step - 1);
    for (size_t i = 1; clause != NULL && i < clause->count; i++) {
        const step_t *earlier = control_find_step(job, clause->items[i].text);
        if (earlier == NULL)
            check_at(&clause->items[i], -1);
        else
            add_dependency(job, step, step_number(earlier));
    }
}

static void job_scope(const job_t *job, const scope_t *outer, scope_t *scope)
{
    scope_init(scope, outer);
    for (size_t i = 0; i < job->setenv_count; i++)
        scope_set_all(scope, job->setenv_clauses[i]);
}

static void read_job_clauses(job_t *job, const scope_t *outer)
{
    job->setenv_clauses = tool_need(tbox_new(job->tree->count, sizeof(const sexpr_t *)));
    for (const sexpr_t *clause = NULL; (clause = sexpr_next_clause(job->tree, "setenv", clause));)
        job->setenv_clauses[job->setenv_count++] = clause;

    scope_t scope;
    job_scope(job, outer, &scope);
    const sexpr_t *limit = sexpr_clause(job->tree, "max-processes");
    job->max_processes = limit != NULL ? read_max_processes(&scope, limit) : SIZE_MAX;
    scope_free(&scope);

    const sexpr_t *handler = sexpr_clause(job->tree, "on-failure");
    job->on_failure = plain_step(job, "on-failure", handler, handler);
}

/* The settings belong to no unit, so in them DFILE_THREADS and DFILE_MEMORY are the runner's. */
void control_load(job_t *job, const char *path)
{
    *job = (job_t){.tree = tool_need(sexpr_load(path))};
    tool_check(sexpr_check_clause(job->tree, FILE_RULES));
    job->name = check_named(job->tree, JOB_RULES);
    scope_t outer = share_scope(share_whole(), false);
    read_job_clauses(job, &outer);

    const sexpr_t *launcher = sexpr_clause(job->tree, "launcher");
    job->steps = tool_need(tbox_new(job->tree->count, sizeof *job->steps));
    tool_check(tbox_table_init(&job->step_numbers));
    for (const sexpr_t *step = NULL; (step = sexpr_next_clause(job->tree, "step", step));)
        add_step(job, step, &outer, launcher);
    for (size_t step = 0; step < job->step_count; step++)
        read_dependencies(job, step);
    scope_free(&outer);
}

void control_free(job_t *job)
{
    for (size_t i = 0; i < job->step_count; i++) {
        free(job->steps[i].partition_file);
        free(job->steps[i].after.numbers);
        free(job->steps[i].dependents.numbers);
    }
    free(job->steps);
    free(job->setenv_clauses);
    tbox_table_free(&job->step_numbers);
    sexpr_free(job->tree);
}

const step_t *control_find_step(const job_t *job, const char *name)
{
    void *number;
    if (tool_check(tbox_table_lookup((tbox_table_t *)&job->step_numbers, tbox_slice_of(name),
                                     sizeof(size_t), NULL, &number)))
        return &job->steps[*(size_t *)number];

    const char **names = tool_need(tbox_new(job->step_count, sizeof *names));
    for (size_t i = 0; i < job->step_count; i++)
        names[i] = job->steps[i].name;
    tbox_fail_unknown("step", tbox_slice_of(name), names, job->step_count);
    free(names);
    return NULL;
}

void step_scope(const step_t *step, const scope_t *outer, partition_t partition, scope_t *scope)
{
    job_scope(step->job, outer, scope);
    scope->partition = partition;
    for (const sexpr_t *clause = NULL;
         (clause = sexpr_next_clause(step->clauses, "setenv", clause));)
        scope_set_all(scope, clause);
}

unit_name_t unit_name(const char *step, const char *partition)
{
    unit_name_t name;
    if (partition[0] == '\0')
        snprintf(name.text, sizeof name.text, "step %.100s", step);
    else
        snprintf(name.text, sizeof name.text, "step %.100s, partition %s", step,
                 tbox_show(tbox_slice_of(partition)).text);
    return name;
}
