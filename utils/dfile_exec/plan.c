#include "plan.h"

#include <unistd.h>

#include "tbox/text.h"
#include "tool.h"
#include "unit.h"

enum { LEAST_MEMORY_SHARE = 64 << 20 };

typedef struct {
    char text[24];
} numeral_t;

static numeral_t numeral(size_t number, unsigned width)
{
    numeral_t numeral;
    snprintf(numeral.text, sizeof numeral.text, "%0*zu", (int)width, number);
    return numeral;
}

/* The value lies in the plan or in `number`. */
static const char *value_of(const plan_t *plan, size_t unit, numeral_t *number)
{
    *number = numeral(unit, plan->step->partition_width);
    if (plan->step->partition_file != NULL)
        return plan->values.items[unit];
    return plan->step->partition_count > 0 ? number->text : "";
}

/* The lines are data, so there are no comments among them. */
static int read_values(plan_t *plan, const char *path)
{
    tbox_buffer_t text = {0};
    if (tbox_text_load(path, &text) < 0)
        return -1;
    tbox_table_t seen;
    tool_check(tbox_table_init(&seen));
    size_t repeats = 0;
    tbox_lines_t lines = {.rest = tbox_buffer_slice(&text)};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);) {
        if (tbox_slice_trim(line).size == 0)
            continue;
        bool added;
        void *nothing;
        tool_check(tbox_table_lookup(&seen, line, 0, &added, &nothing));
        if (added)
            tool_check(tbox_strings_add(&plan->values, line));
        else if (repeats++ == 0)
            tbox_warn("%s:%zu: the partition %s is listed again; each runs only once", path,
                      lines.number, tbox_show(line).text);
    }
    tbox_table_free(&seen);
    tbox_buffer_free(&text);
    plan->unit_count = plan->values.count;
    return 0;
}

static void share_machine(plan_t *plan)
{
    size_t units = tbox_max(plan->concurrency, 1), memory = tool_memory();
    size_t threads = tbox_max(tool_settings.threads / units, 1);
    memory = tbox_max(memory / units, tbox_min(memory, LEAST_MEMORY_SHARE));
    scope_set(&plan->inherited, "DFILE_THREADS", numeral(threads, 0).text);
    scope_set(&plan->inherited, "DFILE_MEMORY", numeral(memory, 0).text);
}

/* Only the values of a partition file can be unfit for a path. */
static int check_values(const plan_t *plan)
{
    int status = 0;
    for (size_t i = 0; i < plan->pending_count && plan->values.count > 0 && status == 0; i++) {
        if (strpbrk(plan->values.items[plan->pending[i]], "./") == NULL)
            continue;
        command_t command;
        char *value = plan_command(plan, i, &command);
        if (command_check_outputs(&command, &plan->form) < 0)
            status = tbox_fail_within("%s", unit_name(plan->step->name, value).text);
        command_free(&command);
        free(value);
    }
    return status;
}

int plan_make(plan_t *plan, const step_t *step, history_t *history)
{
    *plan = (plan_t){.step = step, .unit_count = tbox_max(step->partition_count, 1)};
    if (step->partition_file != NULL && read_values(plan, step->partition_file) < 0)
        return tbox_fail_within("step %s", step->name);

    plan->pending = tool_need(tbox_new(plan->unit_count, sizeof *plan->pending));
    for (size_t unit = 0; unit < plan->unit_count; unit++) {
        numeral_t number;
        if (step->always || history == NULL ||
            !history_has_succeeded(history, step, value_of(plan, unit, &number)))
            plan->pending[plan->pending_count++] = unit;
    }
    plan->concurrency = tbox_min(step->max_processes, plan->pending_count);
    scope_init(&plan->inherited, environ);
    if (step->launcher == NULL)
        share_machine(plan);
    plan->form = command_form(step, plan->inherited.variables.items);
    return check_values(plan);
}

void plan_free(plan_t *plan)
{
    scope_free(&plan->inherited);
    tbox_strings_free(&plan->values);
    free(plan->pending);
}

char *plan_command(const plan_t *plan, size_t index, command_t *command)
{
    numeral_t number;
    const char *value = value_of(plan, plan->pending[index], &number);
    partition_t partition = {step_is_partitioned(plan->step) ? value : NULL, number.text};
    command_build(command, plan->step, plan->inherited.variables.items, partition);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        command->shared[fd] = plan->form.shared[fd] && plan->unit_count > 1;
    return tool_need(tbox_string(tbox_slice_of(value)));
}

/* Takes the command over. */
static void print_rest_of_line(const step_t *step, command_t *command)
{
    fputs(step->launcher != NULL ? " (slurm): " : ": ", stdout);
    command_print(command);
    putchar('\n');
    command_free(command);
}

void plan_print(const plan_t *plan)
{
    for (size_t i = 0; i < plan->pending_count; i++) {
        command_t command;
        char *value = plan_command(plan, i, &command);
        fputs(plan->step->name, stdout);
        if (value[0] != '\0') {
            putchar(' ');
            print_quoted(value);
        }
        print_rest_of_line(plan->step, &command);
        free(value);
    }
}

void plan_print_outline(const step_t *step)
{
    command_t command;
    command_build(&command, step, environ, (partition_t){"%s", "%n"});
    printf("%s (each line of %s)", step->name, step->partition_file);
    print_rest_of_line(step, &command);
}
