/* Restating a filter's term in the fields that a compute step is given, so that a copy of it can go
 * ahead of that step. After ( compute ( month ( substring $ts 1 7 ) ) ),
 *
 *     ( = $month 2026-01 )     is     ( = ( substring $ts 1 7 ) 2026-01 ) */
#include "../language/trees.h"
#include "plan.h"
#include "tbox/text.h"

enum { MOST_WORDS = 200 };

typedef struct {
    flow_run_t *run;
    const flow_filter_t *filter;
    const flow_node_t *compute;
    size_t words;
} inliner_t;

/* These return 1 having set *result, 0 if the text cannot be restated, or -1. A name means what it
 * did after so many of the step's assignments; or, for SIZE_MAX, what it does in the filter. */
static int restate(inliner_t *inliner, const sexpr_t *text, size_t assigned, sexpr_t *result);

static int restate_field(inliner_t *inliner, const sexpr_t *word, size_t assigned, sexpr_t *result)
{
    const flow_node_t *compute = inliner->compute;
    const char *name = word->text + 1;
    if (assigned == SIZE_MAX) {
        const ssize_t own = dfile_layout_find(inliner->filter->layout, tbox_slice_of(name));
        const ssize_t field =
            own >= 0 ? flow_find_id(compute->fields, inliner->filter->scope.ids[own]) : -1;
        if (field < 0)
            return 0;
        name = compute->written->output.layout->names[field];
        assigned = compute->assignment_count;
    }
    while (assigned-- > 0) {
        const flow_assignment_t *each = &compute->assignments[assigned];
        if (tbox_equal_ignoring_case(tbox_slice_of(each->name), tbox_slice_of(name)))
            return each->expression != NULL ? restate(inliner, each->expression, assigned, result)
                                            : 0;
    }
    *result = flow_field_at(inliner->run, word, name);
    return result->text != NULL ? 1 : -1;
}

static int restate(inliner_t *inliner, const sexpr_t *text, size_t assigned, sexpr_t *result)
{
    if (++inliner->words > MOST_WORDS)
        return 0;
    if (flow_is_field(text))
        return restate_field(inliner, text, assigned, result);
    *result = *text;
    if (text->count == 0)
        return 1;
    sexpr_t *items = flow_allocate(inliner->run, text->count, sizeof *items);
    int status = items != NULL ? 1 : -1;
    for (size_t i = 0; i < text->count && status > 0; i++) {
        items[i] = text->items[i];
        if (!sexpr_is(text->items, "in") || i < 2) /* its list has only constants */
            status = restate(inliner, &text->items[i], assigned, &items[i]);
    }
    result->items = items;
    return status;
}

/* The new text may be one that the language refuses, as a comparison of two constants is. */
int flow_inline_term(flow_run_t *run, const flow_node_t *compute, flow_filter_t *filter,
                     flow_term_t *term)
{
    sexpr_t *text = flow_allocate(run, 1, sizeof *text);
    const int status =
        text != NULL ? restate(&(inliner_t){run, filter, compute, 0}, term->text, SIZE_MAX, text)
                     : -1;
    if (status <= 0)
        return status;
    *filter = (flow_filter_t){.layout = flow_input(compute->written, 0)->layout,
                              .scope = compute->inputs[0]->fields};
    *term = (flow_term_t){.text = text};
    return flow_filter_examine(run, filter, term) == 0;
}
