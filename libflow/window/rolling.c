/* running and rolling. Each record has a place: its number, or its time. A value is remembered with
 * its place until that is at or below a later record's cutoff.
 *
 * A total takes off each value that leaves. A maximum remembers only the values that no later one
 * beats, as just those can come to be the greatest; so they fall from the oldest to the newest, and
 * the oldest is the answer. With 5 3 4 it remembers 5 4. */
#include "scan.h"

typedef struct __attribute__((packed)) {
    __int128_t place, units;
    int scale;
} term_t;

/* The value's text follows. */
typedef struct {
    dfile_rank_t rank;
    __int128_t place;
} candidate_t;

/* A day that the earlier month lacks has all of that month out of reach, so cutoffs never fall. */
static __int128_t find_cutoff(const flow_operation_t *operation, tbox_instant_t time,
                              int64_t offset)
{
    const int64_t count = (int64_t)operation->reach;
    if (operation->unit < TBOX_MONTHS)
        return tbox_nanoseconds(time.seconds - offset - count * tbox_unit_size(operation->unit),
                                time.nanosecond);
    tbox_instant_t earlier = time;
    if (!tbox_add_time(&earlier, -count, operation->unit))
        return tbox_nanoseconds(-TBOX_MORE_THAN_ALL_SECONDS, 0);
    if (tbox_time_of_instant(earlier).day == tbox_time_of_instant(time).day)
        return tbox_nanoseconds(earlier.seconds - offset, time.nanosecond);
    return tbox_nanoseconds((tbox_day_of(earlier.seconds) + 1) * TBOX_DAY_SECONDS - offset, -1);
}

/* As in time-between, a zone's day is a day of the calendar, however many hours it has. */
static dfile_verdict_t place_time(const flow_operation_t *operation, dfile_value_t value,
                                  dfile_rank_t *place, __int128_t *cutoff)
{
    const tbox_zone_t *zone = operation->unit >= TBOX_DAYS ? dfile_zone_of(&value) : NULL;
    int64_t offset = 0;
    if (zone == NULL)
        dfile_find_offset(&value, &offset);
    else if (dfile_move_time(value.text, &value.time, zone, zone) != DFILE_ACCEPTED)
        return DFILE_REFUSED;
    *place = (dfile_rank_t){tbox_nanoseconds(value.time.seconds - offset, value.time.nanosecond), 0,
                            DFILE_RANK_UTC_TIME};
    *cutoff = find_cutoff(operation, value.time, offset);
    return dfile_check_zones(&value);
}

static int place_records(flow_scan_t *scan)
{
    if (!scan->operation->has_unit)
        return 0;
    const dfile_key_t *order = scan->window->order;
    const size_t field = order->parts->field;
    dfile_frame_t *frame = scan->frame;
    dfile_interpreter_t interpreter = dfile_interpreter(order->layout->types[field], frame);
    dfile_rank_t *places = tbox_stack_push(frame->stack, frame->extent, sizeof *places);
    __int128_t *cutoffs = tbox_stack_push(frame->stack, frame->extent, sizeof *cutoffs);
    if (places == NULL || cutoffs == NULL || dfile_vector_print(&frame->vectors[field], frame) < 0)
        return -1;
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        dfile_value_t value = {TBOX_IS_TIME, dfile_text_at(frame->vectors[field].texts, row),
                               .notation = interpreter.type.notation};
        dfile_verdict_t verdict = dfile_read_time(&interpreter, value.text, row, &value.time);
        places[row].kind = DFILE_RANK_EMPTY;
        if (verdict == DFILE_ACCEPTED && value.time.form != TBOX_NO_TIME)
            verdict = place_time(scan->operation, value, &places[row], &cutoffs[row]);
        if (verdict == DFILE_ACCEPTED)
            frame->rows[kept++] = row;
        else
            dfile_frame_judge(frame, row, order->layout->names[field], verdict);
    }
    frame->count = kept;
    scan->places = places;
    scan->cutoffs = cutoffs;
    return 0;
}

/* Returns false for a record that has no time. Those come first, and count in no result. */
static inline bool find_span(const flow_scan_t *scan, const flow_memory_t *memory, uint32_t row,
                             __int128_t *place, __int128_t *cutoff)
{
    if (scan->places != NULL && scan->places[row].kind == DFILE_RANK_EMPTY)
        return false;
    *place = scan->places != NULL ? scan->places[row].units : memory->record;
    *cutoff = scan->places != NULL ? scan->cutoffs[row] : *place - scan->operation->reach;
    return true;
}

static inline bool add_term(tbox_decimal_t *sum, tbox_decimal_t term)
{
    __int128_t units;
    if (sum->scale != term.scale || __builtin_add_overflow(sum->units, term.units, &units))
        return tbox_decimal_add(sum, term);
    sum->units = units;
    return true;
}

/* For a count, each value is a 0. */
static inline bool find_term(const flow_scan_t *scan, uint32_t row, tbox_decimal_t *term)
{
    const dfile_vector_t *argument = &scan->argument;
    if (scan->operation->aggregate != &flow_count)
        return dfile_number_at(&argument->numbers, row, term);
    const bool has_value =
        scan->operation->arguments[0] == NULL ||
        (argument->texts.text != NULL ? dfile_text_at(argument->texts, row).size > 0
                                      : dfile_number_at(&argument->numbers, row, term));
    *term = (tbox_decimal_t){0};
    return has_value;
}

/* Returns 1, 0 if the sum overflows, or -1. */
static inline int roll_total(const flow_scan_t *scan, flow_memory_t *memory, uint32_t row)
{
    __int128_t place, cutoff;
    tbox_slice_t element;
    tbox_decimal_t term;
    int status;
    if (!find_span(scan, memory, row, &place, &cutoff))
        return 1;
    while ((status = flow_deque_oldest(&memory->deque, &element)) > 0) {
        const term_t *oldest = (const term_t *)element.data;
        if (oldest->place > cutoff)
            break;
        if (!add_term(&memory->number, (tbox_decimal_t){-oldest->units, oldest->scale}))
            return 0;
        flow_deque_drop_oldest(&memory->deque, element);
        memory->count--;
    }
    if (status < 0 || !find_term(scan, row, &term))
        return status < 0 ? -1 : 1;
    if (scan->operation->reach > 0) {
        term_t *newest = (term_t *)flow_deque_push(&memory->deque, sizeof *newest);
        if (newest == NULL)
            return -1;
        *newest = (term_t){place, term.units, term.scale};
    }
    if (memory->count++ > 0)
        return add_term(&memory->number, term);
    memory->number = term;
    return 1;
}

static int advance_total(flow_scan_t *scan, flow_memory_t *memory)
{
    const bool counts = scan->operation->aggregate == &flow_count;
    for (size_t position = 0; position < scan->frame->count; position++) {
        const uint32_t row = scan->frame->rows[position];
        if (flow_scan_enter(scan, memory, position)) {
            flow_deque_clear(&memory->deque);
            memory->count = 0;
        }
        const int status = roll_total(scan, memory, row);
        if (status < 0)
            return -1;
        const tbox_decimal_t sum =
            memory->count > 0 ? memory->number : (tbox_decimal_t){0, DFILE_EMPTY_SCALE};
        if (status == 0 || (sum.units != (int64_t)sum.units && !tbox_decimal_fits(sum))) {
            tbox_set_error("the sum overflows the %d digits that a number may have",
                           TBOX_DECIMAL_DIGITS);
            return flow_scan_fault(scan, position);
        }
        scan->numbers[row] = counts ? (tbox_decimal_t){memory->count, 0} : sum;
        if (scan->divisors != NULL)
            scan->divisors[row] = (tbox_decimal_t){memory->count, 0};
    }
    return 0;
}

static dfile_type_t type_of(const flow_scan_t *scan)
{
    return where_expression_type(scan->operation->arguments[0]);
}

/* Text and dates go by their bytes, and need no ranks. */
static int rank_values(flow_scan_t *scan)
{
    const dfile_type_t type = type_of(scan);
    scan->argument.ranks = NULL;
    if (type.kind != DFILE_TEXT && type.kind != DFILE_DATE &&
        dfile_vector_rank(&scan->argument, type,
                          type.kind == DFILE_NUMBER ? TBOX_IS_NUMBER : TBOX_IS_TEXT, scan->frame,
                          NULL) < 0)
        return -1;
    return place_records(scan);
}

/* Returns false if the two have no order. */
static bool compare(const flow_scan_t *scan, const dfile_rank_t *rank, tbox_slice_t text,
                    tbox_slice_t element, int *order)
{
    dfile_rank_t other;
    memcpy(&other, element.data, sizeof other);
    const tbox_slice_t texts[] = {text, tbox_slice_from(element, sizeof(candidate_t))};
    if (rank->kind == other.kind) {
        *order = rank->kind == DFILE_RANK_TEXT ? tbox_padded_compare(text, texts[1])
                                               : dfile_compare_ranks(rank, &other);
        return true;
    }
    dfile_interpreter_t interpreter = dfile_interpreter(type_of(scan), NULL);
    dfile_value_t values[2];
    for (size_t i = 0; i < 2; i++)
        if (dfile_read_value(&interpreter, texts[i], 0, TBOX_IS_TEXT, &values[i]) != DFILE_ACCEPTED)
            return false;
    return dfile_compare_in_order(&values[0], &values[1], order) == DFILE_ACCEPTED;
}

/* Of equal values the earliest wins. Returns 1, 0 if two have no order, or -1. */
static int offer(const flow_scan_t *scan, flow_deque_t *deque, uint32_t row, __int128_t place)
{
    const tbox_slice_t text = dfile_text_at(scan->argument.texts, row);
    const candidate_t candidate = {scan->argument.ranks != NULL
                                       ? scan->argument.ranks[row]
                                       : (dfile_rank_t){.kind = DFILE_RANK_TEXT},
                                   place};
    if (text.size == 0 || candidate.rank.kind == DFILE_RANK_EMPTY)
        return 1;
    tbox_slice_t element;
    int status, order;
    for (; (status = flow_deque_newest(deque, &element)) > 0;
         flow_deque_drop_newest(deque, element)) {
        if (!compare(scan, &candidate.rank, text, element, &order))
            return 0;
        if (scan->operation->aggregate == &flow_max ? order <= 0 : order >= 0)
            break;
    }
    if (status < 0 || (status > 0 && scan->operation->reach == 0))
        return status;
    char *newest = flow_deque_push(deque, sizeof candidate + text.size);
    if (newest == NULL)
        return -1;
    memcpy(mempcpy(newest, &candidate, sizeof candidate), text.data, text.size);
    return 1;
}

/* Returns as `offer` does. The result is set again only when the oldest value may have changed. */
static int roll_extreme(flow_scan_t *scan, flow_memory_t *memory, uint32_t row)
{
    flow_deque_t *deque = &memory->deque;
    __int128_t place, cutoff;
    tbox_slice_t element;
    candidate_t oldest;
    int status = 0;
    bool has_left = false;
    if (!find_span(scan, memory, row, &place, &cutoff))
        return 1;
    while (scan->operation->reach > 0 && (status = flow_deque_oldest(deque, &element)) > 0 &&
           (memcpy(&oldest, element.data, sizeof oldest), oldest.place <= cutoff)) {
        flow_deque_drop_oldest(deque, element);
        has_left = true;
    }
    if (status < 0 || (status = offer(scan, deque, row, place)) <= 0)
        return status;
    if (!has_left && deque->count > 1)
        return 1;
    if ((status = flow_deque_oldest(deque, &element)) <= 0) {
        flow_scan_clear(scan);
        return status < 0 ? -1 : 1;
    }
    const tbox_slice_t best = tbox_slice_from(element, sizeof oldest);
    return tbox_padded_equal(best, flow_scan_last(scan)) || flow_scan_set(scan, best, '\0') == 0
               ? 1
               : -1;
}

static int advance_extreme(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        const uint32_t row = scan->frame->rows[position];
        if (flow_scan_enter(scan, memory, position)) {
            flow_deque_clear(&memory->deque);
            flow_scan_clear(scan);
        }
        const int status = roll_extreme(scan, memory, row);
        if (status <= 0)
            return status < 0 ? -1 : flow_scan_fault(scan, position);
        flow_scan_give(scan, row);
    }
    return 0;
}

const flow_scanner_t flow_rolling_total = {false, place_records, .advance = advance_total};
const flow_scanner_t flow_rolling_extreme = {true, rank_values, .advance = advance_extreme};
