#include "slips.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "dfile/slips.h"
#include "run.h"

typedef enum { ODD_NUMBER, NO_DOLLAR, TWO_CONSTANTS, LATE_YEAR, TWO_TICKS } warning_t;

static const char digits[] = "0123456789";

TBOX_PRINTF(4)
static void warn_once(where_expression_t *expression, warning_t warning, const where_node_t *node,
                      const char *format, ...)
{
    if (expression->warnings_given & 1U << warning)
        return;
    expression->warnings_given |= 1U << warning;
    char text[TBOX_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tbox_warn("%s:%u:%u: %s", node->source->source, node->source->line, node->source->column, text);
}

static bool is_between_ticks(const sexpr_t *word)
{
    const size_t size = word != NULL && word->text != NULL ? strlen(word->text) : 0;
    return size > 1 && !word->quoted && word->bare >= size && word->text[0] == '\'' &&
           word->text[size - 1] == '\'';
}

void where_check_constant(where_expression_t *expression, const where_node_t *node)
{
    if (node->constant != NULL && is_between_ticks(node->source))
        warn_once(
            expression, TWO_TICKS, node,
            "a tick only starts a constant, so the last one of %s is part of its value; write "
            "the value in double quotes",
            node->source->text);
    if (node->constant == NULL || !node->constant->is_bare)
        return;
    const tbox_slice_t text = node->constant->text;
    const char *rest = text.data + (text.data[0] == '+' || text.data[0] == '-');
    if (rest[strspn(rest, "0123456789.,")] == '\0' && strpbrk(rest, digits) != NULL &&
        (text.data[0] == '+' || strchr(rest, ',') != NULL))
        warn_once(expression, ODD_NUMBER, node,
                  "%s is text, not a number; write a number with no comma or plus sign, as in "
                  "1000.5, or put it in quotes if text was meant",
                  tbox_show(text).text);
}

bool where_lacks_dollar(const where_expression_t *expression, const where_node_t *node)
{
    return node->constant != NULL && node->constant->is_bare && !node->constant->is_numeral &&
           dfile_layout_find(expression->layout, node->constant->text) >= 0;
}

void where_check_subject(where_expression_t *expression, const where_node_t *node)
{
    if (where_lacks_dollar(expression, node))
        warn_once(expression, NO_DOLLAR, node,
                  "%s is a constant; put a $ before it for the field, or put it in quotes",
                  tbox_show(node->constant->text).text);
}

/* A word that came from a variable is neither bare nor quoted, and may well meet a constant. */
static bool is_typed_constant(const where_node_t *node)
{
    return node->constant != NULL && (node->source->bare > 0 || node->source->quoted);
}

void where_check_comparison(where_expression_t *expression, const where_node_t *node, bool orders)
{
    const where_node_t *const sides = node->arguments, *const end = sides + node->count;
    if (node->count == 2 && is_typed_constant(&sides[0]) && is_typed_constant(&sides[1]))
        warn_once(expression, TWO_CONSTANTS, node,
                  "this compares two constants; a field's name needs a $ before it");
    for (const where_node_t *side = sides; side < end; side++) {
        where_check_constant(expression, side);
        if (orders && side->constant != NULL && sides->type.kind != DFILE_TEXT &&
            dfile_is_date_with_late_year(side->constant->text))
            warn_once(expression, LATE_YEAR, side,
                      "%s does not start with the year, so as text it is out of order; compare "
                      "( parse-time X FORMAT ) with a date such as 2026-03-09, or write ( text X ) "
                      "if text was meant",
                      tbox_show(side->constant->text).text);
    }
}

/* An untyped value is a field's, or is chosen from among fields. Returns the first; or -1. */
static ssize_t source_field(const where_node_t *node)
{
    if (node->type.kind != DFILE_UNTYPED || where_is_condition(node))
        return -1;
    ssize_t field = node->field;
    for (size_t i = 0; field < 0 && node->is_choice && i < node->count; i++)
        field = source_field(&node->arguments[i]);
    return field;
}

/* The values are shown as a frame of two fields. */
static void look(const where_run_t *run, const where_node_t *a, dfile_texts_t a_texts,
                 const where_node_t *b, dfile_texts_t b_texts)
{
    dfile_frame_t view = where_view(run);
    view.layout = &(dfile_layout_t){.types = (dfile_type_t[]){a->type, b->type}, .count = 2};
    view.vectors = (dfile_vector_t[]){{.texts = a_texts}, {.texts = b_texts}};
    const dfile_slip_t slip = dfile_slip_in_comparison(&view, 0, a != b);
    if (slip == DFILE_NO_SLIP)
        return;
    const ssize_t field = a->field < 0 && b->field >= 0 ? b->field : source_field(a);
    if (field >= 0)
        run->expression->doubts[field].slips |= 1U << slip;
}

void where_look_at_order(const where_run_t *run, const where_node_t *a, dfile_texts_t a_texts,
                         const where_node_t *b, dfile_texts_t b_texts)
{
    if (run->expression->warnings_given & 1U << LATE_YEAR && (a->constant || b->constant))
        return;
    if (b->constant != NULL || where_is_time(b))
        where_look_for_dates(run, a, a_texts);
    else if (a->constant != NULL || where_is_time(a))
        where_look_for_dates(run, b, b_texts);
    else
        look(run, a, a_texts, b, b_texts);
}

void where_look_for_dates(const where_run_t *run, const where_node_t *node, dfile_texts_t texts)
{
    look(run, node, texts, node, texts);
}

void where_expression_warn(const where_expression_t *expression)
{
    const dfile_layout_t *layout = expression->layout;
    for (size_t field = 0; field < expression->field_count; field++) {
        where_doubts_t *doubts = &expression->doubts[field];
        const uint64_t count = atomic_exchange(&doubts->non_numbers, 0);
        if (count > 0)
            tbox_warn("%s: field %s: %" PRIu64 " numeric comparison%s false because the value "
                      "is not a number; put a tick before the constant, as in '42, to compare text",
                      layout->owner, layout->names[field], count, count == 1 ? " was" : "s were");
        if (doubts->slips == 0)
            continue;
        const bool numbers = doubts->slips & 1U << DFILE_NUMBERS_SLIP;
        char remedy[TBOX_ERROR_SIZE];
        snprintf(remedy, sizeof remedy, "write ( %s $%s%s ), or ( text $%s ) if text was meant",
                 numbers ? "number" : "parse-time", layout->names[field], numbers ? "" : " FORMAT",
                 layout->names[field]);
        dfile_warn_of_slip(&doubts->warned, numbers ? DFILE_NUMBERS_SLIP : DFILE_DATES_SLIP, layout,
                           field, remedy);
    }
}
