/* The steps that test each record: where keeps those that pass, divert sends them elsewhere, and
 * check fails at the first that does not. */
#include "../language/syntax.h"
#include "../plan/node.h"
#include "flow/steps.h"

enum { MOST_SHOWN_FIELDS = 12 };

typedef struct {
    flow_step_t step;
    const sexpr_t *text;
    const where_expression_t *condition;
    const char *message;
    size_t shown[MOST_SHOWN_FIELDS]; /* of a record that fails a check */
    size_t shown_count;
} test_t;

static int use(flow_step_t *step)
{
    const test_t *self = (test_t *)step;
    flow_use_expression(flow_input(step, 0), self->condition);
    for (size_t i = 0; i < self->shown_count; i++)
        flow_input(step, 0)->used[self->shown[i]] = true;
    return flow_pass_use(step);
}

static int keep_passing(flow_step_t *step, flow_work_t *work)
{
    return where_select(((test_t *)step)->condition, &work->frame, NULL) < 0 ? -1 : 0;
}

/* Leaves the records that pass in the frame, and diverts the others. */
static int split(const test_t *self, flow_work_t *work)
{
    if (flow_start_diverting(work) < 0)
        return -1;
    const ssize_t others = where_select(self->condition, &work->frame, work->diverted.rows);
    work->diverted.count = (size_t)others;
    return others < 0 ? -1 : 0;
}

static int divert(flow_step_t *step, flow_work_t *work)
{
    if (split((test_t *)step, work) < 0)
        return -1;
    const dfile_frame_t passing = work->frame;
    work->frame = work->diverted;
    work->diverted = passing;
    return 0;
}

static int show_record(const test_t *self, dfile_frame_t *frame, tbox_buffer_t *text)
{
    for (size_t i = 0; i < self->shown_count; i++) {
        dfile_vector_t *vector = &frame->vectors[self->shown[i]];
        if (dfile_vector_print(vector, frame) < 0 ||
            tbox_buffer_format(text, "%s%s=%s", i > 0 ? ", " : "",
                               frame->layout->names[self->shown[i]],
                               tbox_show(dfile_text_at(vector->texts, frame->rows[0])).text) < 0)
            return -1;
    }
    return tbox_buffer_format(text, "%s", self->shown_count < frame->layout->count ? ", ..." : "");
}

static int check(flow_step_t *step, flow_work_t *work)
{
    const test_t *self = (test_t *)step;
    dfile_frame_t *failing = &work->diverted;
    if (split(self, work) < 0)
        return -1;
    if (failing->count == 0)
        return 0;
    tbox_buffer_t record = {0};
    const int status = show_record(self, failing, &record);
    if (status == 0) {
        tbox_set_error("%s: %s", self->message, record.data);
        dfile_frame_fault(failing, failing->rows[0], NULL);
    }
    tbox_buffer_free(&record);
    return status;
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    return flow_outline_filter(step->run, ((const test_t *)step)->text, step->output.layout, node);
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " ") < 0 ? -1
                                             : tbox_sexpr_print(((const test_t *)step)->text, text);
}

#define TEST_KIND(word, stage, outliner)                                               \
    {                                                                                  \
        (word), sizeof(test_t), .use = use, .outline = (outliner), .process = (stage), \
                                .describe = describe                                   \
    }

static const flow_kind_t where_kind = TEST_KIND("where", keep_passing, outline);
static const flow_kind_t divert_kind = TEST_KIND("divert", divert, flow_outline_observer);
static const flow_kind_t check_kind = TEST_KIND("check", check, flow_outline_observer);

static test_t *add_compiled(const flow_kind_t *kind, flow_stream_t *input, const sexpr_t *text,
                            const where_expression_t *condition)
{
    test_t *self = condition != NULL ? flow_add_step(input->step->run, kind, &input, 1) : NULL;
    if (self != NULL) {
        self->text = text;
        self->condition = condition;
    }
    return self;
}

static test_t *add_test(const flow_kind_t *kind, flow_stream_t *input, const sexpr_t *text)
{
    if (input == NULL)
        return NULL;
    return add_compiled(kind, input, text,
                        flow_new_expression(input->step->run, text,
                                            (where_scope_t){.layout = input->layout},
                                            WHERE_CONDITION));
}

flow_stream_t *flow_where(flow_stream_t *input, const sexpr_t *condition)
{
    test_t *self = add_test(&where_kind, input, condition);
    return self != NULL ? &self->step.output : NULL;
}

flow_stream_t *flow_filter(flow_stream_t *input, const sexpr_t *text,
                           const where_expression_t *condition)
{
    test_t *self = add_compiled(&where_kind, input, text, condition);
    return self != NULL ? &self->step.output : NULL;
}

flow_stream_t *flow_parse_where(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    return flow_where(input, &clause->items[1]);
}

flow_stream_t *flow_parse_divert(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    test_t *self = add_test(&divert_kind, input, &clause->items[1]);
    if (self == NULL)
        return NULL;
    self->step.diverted.layout = input->layout;
    if (flow_parse_target(parser, &clause->items[2], &self->step.diverted) == NULL)
        return NULL;
    return &self->step.output;
}

/* A wide record is shown by the fields that were tested, and then as many of its first as fit. */
static int choose_shown(test_t *self, const dfile_layout_t *layout)
{
    bool *shown = flow_allocate(self->step.run, layout->count, sizeof *shown);
    if (shown == NULL)
        return -1;
    where_expression_uses(self->condition, shown);
    size_t count = 0;
    for (size_t field = 0; field < layout->count; field++)
        count += shown[field];
    for (size_t field = 0; field < layout->count && self->shown_count < MOST_SHOWN_FIELDS; field++)
        if (shown[field] || count++ < MOST_SHOWN_FIELDS)
            self->shown[self->shown_count++] = field;
    return 0;
}

flow_stream_t *flow_parse_check(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    test_t *self = add_test(&check_kind, input, &clause->items[1]);
    if (self == NULL || choose_shown(self, input->layout) < 0)
        return NULL;
    self->step.sees_all = true;
    self->message = clause->count > 2 ? sexpr_atom(&clause->items[2], "a message, in quotes")
                                      : "a record fails the check";
    return self->message != NULL ? &self->step.output : NULL;
}
