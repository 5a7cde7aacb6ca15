/* The series step makes a copy of each record for each number or time from one bound to another.
 * Every value is counted from the first, so a series of months from 31 January has 31 March too. */
#include "../execution/state.h"
#include "../language/syntax.h"
#include "../plan/node.h"
#include "copying.h"
#include "dfile/value.h"
#include "tbox/fraction.h"
#include "tbox/periods.h"

enum { FROM, TO, STEP, PART_COUNT };
enum { NAME_WORD = 1, FROM_WORD, UNIT_WORD = FROM_WORD + PART_COUNT };
enum { MOST_VALUES = 1000000000 }; /* for one record */

typedef struct {
    flow_copying_t base;
    const where_expression_t *parts[PART_COUNT];
    tbox_class_t class; /* TBOX_IS_TEXT if each record's bounds must tell */
    bool has_unit;
    tbox_unit_t unit;
} series_t;

/* One record's values. */
typedef struct {
    uint64_t count;
    __int128_t step;
    tbox_decimal_t number;   /* the first, at the step's scale; if `time` has no form */
    tbox_instant_t time;     /* the first; in UTC if there is a zone */
    const tbox_zone_t *zone; /* whose hours are counted as they pass; or NULL */
} range_t;

typedef struct {
    flow_copies_t copies;
    range_t *ranges; /* by row */
} state_t;

typedef struct {
    dfile_interpreter_t interpreter;
    dfile_texts_t texts;
} bound_t;

#define fail_as(verdict, ...) (tbox_set_error(__VA_ARGS__), (verdict))

static dfile_verdict_t refuse_no_step(void)
{
    return fail_as(DFILE_REFUSED, "the series would never end, as its step is 0 or empty");
}

/* Of the steps that fit from the first value to the bound; negative if that lies behind it. */
static dfile_verdict_t set_count(range_t *range, __int128_t steps)
{
    range->count = steps < 0 ? 0 : (uint64_t)steps + 1;
    return steps < MOST_VALUES
               ? DFILE_ACCEPTED
               : fail_as(DFILE_FATAL,
                         "the series would have more values than the limit of %d for one record",
                         MOST_VALUES);
}

static __int128_t steps_within(__int128_t span, __int128_t step)
{
    return span != 0 && (span < 0) != (step < 0) ? -1 : span / step;
}

static dfile_verdict_t plan_numbers(bound_t bounds[2], uint32_t row, tbox_decimal_t step,
                                    range_t *range)
{
    tbox_decimal_t parts[PART_COUNT] = {[STEP] = step};
    int scale = step.scale;
    for (size_t i = FROM; i <= TO; i++) {
        const dfile_verdict_t verdict = dfile_read_number(
            &bounds[i].interpreter, dfile_text_at(bounds[i].texts, row), row, &parts[i]);
        if (verdict != DFILE_ACCEPTED)
            return verdict;
        scale = parts[i].scale > scale ? parts[i].scale : scale;
    }
    bool fit = true;
    for (tbox_decimal_t *part = parts; part < parts + PART_COUNT && fit; part++)
        fit = !__builtin_mul_overflow(part->units, tbox_power_of_ten(scale - part->scale),
                                      &part->units) &&
              tbox_decimal_fits((tbox_decimal_t){part->units, 0});
    __int128_t span;
    if (!fit || __builtin_sub_overflow(parts[TO].units, parts[FROM].units, &span))
        return fail_as(DFILE_FATAL, "the series overflows the %d digits that a number may have",
                       TBOX_DECIMAL_DIGITS);
    *range = (range_t){.step = parts[STEP].units, .number = {parts[FROM].units, scale}};
    return set_count(range, steps_within(span, range->step));
}

/* `end` is on the first value's clock. The guess from the months alone is at most a little over. */
static int64_t months_within(const range_t *range, tbox_unit_t unit, tbox_instant_t last,
                             __int128_t end)
{
    const tbox_time_t a = tbox_time_of_instant(range->time), b = tbox_time_of_instant(last);
    const int64_t step = (int64_t)range->step;
    int64_t steps =
        ((b.year - a.year) * 12 + b.month - a.month) / (step * tbox_unit_size(unit)) + 1;
    for (; steps >= 0; steps--) {
        tbox_instant_t time = range->time;
        if (tbox_add_time(&time, steps * step, unit) &&
            steps_within(end - tbox_nanoseconds(time.seconds, time.nanosecond), step) >= 0)
            break;
    }
    return steps;
}

/* As in a comparison, a date stands for its whole day. */
static dfile_verdict_t count_times(const series_t *self, dfile_value_t from, dfile_value_t to,
                                   range_t *range)
{
    const tbox_zone_t *zone = tbox_has_offset(from.time)     ? NULL
                              : dfile_zone_of(&from) != NULL ? dfile_zone_of(&from)
                                                             : dfile_zone_of(&to);
    const bool ends_day = to.time.form == TBOX_DATE && range->step > 0 &&
                          to.time.seconds + TBOX_DAY_SECONDS > from.time.seconds;
    tbox_instant_t last = to.time;
    if (dfile_move_time(to.text, &last, dfile_zone_of(&to), zone) != DFILE_ACCEPTED)
        return DFILE_REFUSED;
    int64_t shift = 0;
    if (zone == NULL && dfile_align_times(&from, &to, &shift) != DFILE_ACCEPTED)
        return DFILE_FATAL;
    if (zone == NULL || to.time.form == TBOX_DATE)
        last = to.time;
    int64_t end = last.seconds - shift + (ends_day ? TBOX_DAY_SECONDS : 0);

    range->time = from.time;
    if (zone != NULL && self->unit < TBOX_DAYS && tbox_is_in_calendar(end)) {
        range->zone = zone;
        range->time.seconds = tbox_zone_utc(zone, from.time.seconds);
        end = tbox_has_offset(last) ? end - last.offset * 60 : tbox_zone_utc(zone, end);
    }
    const __int128_t bound = tbox_nanoseconds(end, last.nanosecond) - ends_day;
    if (self->unit >= TBOX_MONTHS)
        return set_count(range, months_within(range, self->unit, last, bound));
    return set_count(
        range, steps_within(bound - tbox_nanoseconds(range->time.seconds, range->time.nanosecond),
                            range->step * tbox_nanoseconds(tbox_unit_size(self->unit), 0)));
}

static dfile_verdict_t plan_times(const series_t *self, bound_t bounds[2], uint32_t row,
                                  tbox_decimal_t step, range_t *range)
{
    dfile_value_t ends[2];
    for (size_t i = FROM; i <= TO; i++) {
        ends[i] = (dfile_value_t){TBOX_IS_TIME, dfile_text_at(bounds[i].texts, row),
                                  .notation = bounds[i].interpreter.type.notation};
        const dfile_verdict_t verdict =
            dfile_read_time(&bounds[i].interpreter, ends[i].text, row, &ends[i].time);
        if (verdict != DFILE_ACCEPTED)
            return verdict;
    }
    if (!self->has_unit && ends[FROM].time.form != TBOX_DATE)
        return fail_as(DFILE_FATAL,
                       "%s has a clock, so the series needs a step and a unit, such as 1 hours",
                       tbox_show(ends[FROM].text).text);
    if (!tbox_decimal_round(step, 1, 0, TBOX_UNROUNDED, &step) ||
        step.units <= -TBOX_MORE_THAN_ALL_SECONDS || step.units >= TBOX_MORE_THAN_ALL_SECONDS)
        return fail_as(DFILE_REFUSED,
                       "the step of a series of times must be a whole number of at most 12 digits");
    *range = (range_t){.step = step.units};
    return count_times(self, ends[FROM], ends[TO], range);
}

static dfile_verdict_t plan_record(const series_t *self, bound_t bounds[2],
                                   const dfile_numbers_t *steps, uint32_t row, range_t *range)
{
    tbox_class_t class = self->class;
    for (size_t i = FROM; i <= TO; i++) {
        const tbox_slice_t text = dfile_text_at(bounds[i].texts, row);
        dfile_value_t value;
        if (tbox_slice_trim(text).size == 0)
            return fail_as(
                DFILE_REFUSED,
                "the series has no %s, as that is empty; give it one with ( coalesce X BOUND )",
                i == FROM ? "start" : "end");
        if (class != TBOX_IS_TEXT)
            continue;
        const dfile_verdict_t verdict =
            dfile_read_value(&bounds[i].interpreter, text, row, TBOX_IS_TEXT, &value);
        if (verdict != DFILE_ACCEPTED)
            return verdict;
        class = value.class == TBOX_IS_TIME ? TBOX_IS_TIME : class;
    }
    tbox_decimal_t step = {1, 0};
    if (self->parts[STEP] != NULL && (!dfile_number_at(steps, row, &step) || step.units == 0))
        return refuse_no_step();
    return class == TBOX_IS_TIME ? plan_times(self, bounds, row, step, range)
                                 : plan_numbers(bounds, row, step, range);
}

static int plan_ranges(flow_step_t *step, flow_work_t *work)
{
    const series_t *self = (series_t *)step;
    dfile_frame_t *frame = &work->frame;
    dfile_vector_t parts[PART_COUNT] = {0};
    bound_t bounds[2];
    range_t *ranges = ((state_t *)work->state)->ranges =
        tbox_stack_push(frame->stack, frame->extent, sizeof *ranges);
    if (ranges == NULL)
        return -1;
    for (size_t i = 0; i < PART_COUNT && self->parts[i] != NULL; i++)
        if (where_evaluate(self->parts[i], frame, &parts[i]) < 0)
            return -1;
    for (size_t i = FROM; i <= TO; i++) {
        if (dfile_vector_print(&parts[i], frame) < 0)
            return -1;
        bounds[i] = (bound_t){dfile_interpreter(where_expression_type(self->parts[i]), frame),
                              parts[i].texts};
    }
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        const dfile_verdict_t verdict =
            plan_record(self, bounds, &parts[STEP].numbers, row, &ranges[row]);
        if (verdict == DFILE_ACCEPTED)
            frame->rows[kept++] = row;
        else
            dfile_frame_judge(frame, row, NULL, verdict);
    }
    frame->count = kept;
    return 0;
}

/* The second time that a zone's clock shows an hour, only an offset tells it from the first. */
static tbox_instant_t time_at(const range_t *range, tbox_unit_t unit, uint64_t index)
{
    tbox_instant_t time = range->time;
    tbox_add_time(&time, (int64_t)(index * range->step), unit);
    if (range->zone == NULL)
        return time;
    const int64_t utc = time.seconds;
    time.seconds = tbox_zone_local(range->zone, utc);
    if (tbox_zone_utc(range->zone, time.seconds) != utc) {
        time.offset = (int16_t)((time.seconds - utc) / 60);
        time.form = TBOX_OFFSET_TIME;
    }
    return time;
}

static int copy(flow_step_t *step, flow_work_t *work, uint32_t row, uint64_t *cursor,
                dfile_builder_t *values)
{
    const range_t *range = &((state_t *)work->state)->ranges[row];
    if (*cursor == range->count)
        return 0;
    const uint64_t index = (*cursor)++;
    char text[TBOX_DECIMAL_TEXT_SIZE + TBOX_INSTANT_SIZE];
    const size_t size =
        range->time.form != TBOX_NO_TIME
            ? tbox_instant_print(time_at(range, ((series_t *)step)->unit, index), text)
            : tbox_decimal_print(
                  (tbox_decimal_t){range->number.units + index * range->step, range->number.scale},
                  '.', text);
    return dfile_builder_add(values, (tbox_slice_t){text, size}) < 0 ? -1 : 1;
}

static int consume(flow_step_t *step, size_t input, flow_pipeline_t *pipeline)
{
    (void)step, (void)input;
    if (flow_add_stage(pipeline, FLOW_PARALLEL, plan_ranges) < 0 ||
        flow_add_copying_stages(pipeline) < 0)
        return -1;
    return FLOW_PASSES;
}

static int use(flow_step_t *step)
{
    const series_t *self = (series_t *)step;
    for (size_t i = 0; i < PART_COUNT && self->parts[i] != NULL; i++)
        flow_use_expression(flow_input(step, 0), self->parts[i]);
    return flow_copying_use(step);
}

static int outline(const flow_step_t *step, flow_node_t *node)
{
    const series_t *self = (const series_t *)step;
    const int status = flow_copying_outline(step, node);
    for (size_t i = 0; i < PART_COUNT && self->parts[i] != NULL; i++) {
        node->sees_order |= where_expression_uses(self->parts[i], NULL);
        node->is_barrier |= where_expression_calls_out(self->parts[i]);
    }
    return status;
}

static int describe(const flow_step_t *step, tbox_buffer_t *text)
{
    return tbox_buffer_format(text, " %s",
                              step->output.layout->names[((const series_t *)step)->base.first_new]);
}

static const flow_kind_t kind = {
    .name = "series",
    .size = sizeof(series_t),
    .state_size = sizeof(state_t),
    .outline = outline,
    .use = use,
    .consume = consume,
    .describe = describe,
    .free_state = flow_copies_free,
};

static bool is_time(dfile_type_t type)
{
    return type.kind == DFILE_DATE || type.kind == DFILE_TIME;
}

/* Times keep their bounds' zone. Numbers are printed with a point, whatever those have. */
static int find_type(series_t *self, dfile_type_t *type)
{
    const dfile_type_t from = where_expression_type(self->parts[FROM]),
                       to = where_expression_type(self->parts[TO]);
    self->class = self->has_unit || is_time(from) || is_time(to)         ? TBOX_IS_TIME
                  : from.kind == DFILE_NUMBER || to.kind == DFILE_NUMBER ? TBOX_IS_NUMBER
                                                                         : TBOX_IS_TEXT;
    *type = (dfile_type_t){.point = '.'};
    if ((type->is_trimmed = self->class == TBOX_IS_NUMBER))
        type->kind = DFILE_NUMBER;
    if (self->class != TBOX_IS_TIME)
        return 0;
    type->kind = !self->has_unit          ? DFILE_DATE
                 : self->unit < TBOX_DAYS ? DFILE_TIME
                 : is_time(from)          ? from.kind
                                          : DFILE_UNTYPED;
    type->notation = (dfile_field_zone(from) != NULL ? from : to).notation;
    return dfile_derive_notation(type, &self->base.step.run->arena);
}

static int bind_parts(series_t *self, const sexpr_t *clause, const dfile_layout_t *layout)
{
    for (size_t i = 0; i < PART_COUNT && FROM_WORD + i < clause->count; i++) {
        const sexpr_t *part = &clause->items[FROM_WORD + i];
        tbox_decimal_t step;
        if (i == STEP && part->text != NULL &&
            tbox_decimal_parse(tbox_slice_of(part->text), '.', &step) == TBOX_NUMBER &&
            step.units == 0) {
            refuse_no_step();
            return sexpr_fail_within(part);
        }
        self->parts[i] =
            flow_new_expression(self->base.step.run, part, (where_scope_t){.layout = layout},
                                i == STEP ? WHERE_NUMERIC : WHERE_VALUE);
        if (self->parts[i] == NULL)
            return -1;
    }
    self->unit = TBOX_DAYS;
    self->has_unit = clause->count > UNIT_WORD;
    return self->has_unit ? tbox_parse_unit(&clause->items[UNIT_WORD], &self->unit) : 0;
}

flow_stream_t *flow_parse_series(flow_parser_t *parser, const sexpr_t *clause, flow_stream_t *input)
{
    (void)parser;
    const dfile_layout_t *from = input->layout;
    const char *name = flow_parse_name(&clause->items[NAME_WORD]);
    series_t *self = name != NULL ? flow_add_copying(input, &kind, copy) : NULL;
    dfile_layout_t *to = self != NULL ? flow_new_layout(input->step->run, from) : NULL;
    dfile_type_t type;
    if (to == NULL || bind_parts(self, clause, from) < 0 || find_type(self, &type) < 0 ||
        dfile_layout_add_all(to, from) < 0 ||
        dfile_layout_add_typed(to, tbox_slice_of(name), type) < 0)
        return NULL;
    flow_copying_t *base = &self->base;
    for (; base->source_count < from->count; base->source_count++)
        base->sources[base->source_count] = base->source_count;
    base->first_new = from->count;
    base->new_count = 1;
    base->step.growth = sizeof(range_t);
    base->step.output.layout = to;
    return &base->step.output;
}
