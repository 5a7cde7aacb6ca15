/* interpolate. The survey remembers the point that ends each gap, and the scan the one before it.
 * The value at t between (t0, y0) and (t1, y1) is kept as a quotient, and so is exact:
 *
 *     y0 * (t1 - t) + y1 * (t - t0)   over   t1 - t0 */
#include "scan.h"
#include "tbox/fraction.h"

typedef struct {
    uint64_t key, record;
    tbox_decimal_t place, number;
} point_t;

static const tbox_decimal_t no_number = {0, DFILE_EMPTY_SCALE};

static int place_records(flow_scan_t *scan)
{
    const dfile_key_t *order = scan->window->order;
    const dfile_key_part_t *part = order->parts;
    const char *name = order->layout->names[part->field];
    dfile_frame_t *frame = scan->frame;
    const tbox_class_t only = part->method == DFILE_BY_NUMBER  ? TBOX_IS_NUMBER
                              : part->method == DFILE_BY_VALUE ? TBOX_IS_TEXT
                                                               : TBOX_IS_TIME;
    if (dfile_vector_print(&frame->vectors[part->field], frame) < 0)
        return -1;
    dfile_vector_t key = frame->vectors[part->field];
    if (dfile_vector_rank(&key, order->layout->types[part->field], only, frame, name) < 0)
        return -1;
    scan->places = key.ranks;
    size_t kept = 0;
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        const dfile_rank_kind_t kind = key.ranks[row].kind;
        if (kind == DFILE_RANK_TEXT) {
            tbox_set_error("%s is neither a number nor a time to interpolate along",
                           tbox_show(dfile_text_at(key.texts, row)).text);
            dfile_frame_refuse(frame, row, name);
        } else if (kind == DFILE_RANK_EIGHT_DIGITS || kind == DFILE_RANK_FOURTEEN_DIGITS) {
            tbox_set_error("%s may be a time or a number; order by %s.t or %s.n",
                           tbox_show(dfile_text_at(key.texts, row)).text, name, name);
            dfile_frame_fault(frame, row, name);
        } else {
            frame->rows[kept++] = row;
        }
    }
    frame->count = kept;
    return 0;
}

/* A time's place is in seconds. Either may be empty. */
static point_t point_at(const flow_scan_t *scan, const flow_memory_t *memory, uint32_t row)
{
    const dfile_rank_t *rank = &scan->places[row];
    point_t point = {memory->key, memory->record, .place = no_number};
    if (rank->kind != DFILE_RANK_EMPTY)
        point.place =
            (tbox_decimal_t){rank->units, rank->kind == DFILE_RANK_NUMBER ? rank->scale : 9};
    if (!dfile_number_at(&scan->argument.numbers, row, &point.number))
        point.number = no_number;
    return point;
}

static bool is_known(tbox_decimal_t number)
{
    return number.scale != DFILE_EMPTY_SCALE;
}

/* The memory's count is of the records in the present gap. */
static int survey(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        if (flow_scan_enter(scan, memory, position))
            memory->count = 0;
        const point_t point = point_at(scan, memory, scan->frame->rows[position]);
        if (!is_known(point.place))
            continue;
        if (is_known(point.number) && memory->count > 0) {
            char *element = flow_deque_push(&memory->deque, sizeof point);
            if (element == NULL)
                return -1;
            memcpy(element, &point, sizeof point);
        }
        memory->count = is_known(point.number) ? 0 : memory->count + 1;
    }
    return 0;
}

/* Returns 1 with the first point after this record, 0 if its key has none, or -1. */
static int find_end(flow_memory_t *memory, point_t *end)
{
    tbox_slice_t element;
    int status;
    for (; (status = flow_deque_oldest(&memory->deque, &element)) > 0;
         flow_deque_drop_oldest(&memory->deque, element)) {
        memcpy(end, element.data, sizeof *end);
        if (end->key > memory->key || (end->key == memory->key && end->record > memory->record))
            return end->key == memory->key;
    }
    return status;
}

/* Sets it to (a - b) * factor. Decimals are too short to overflow a fraction. */
static void weigh(tbox_fraction_t *result, tbox_decimal_t a, tbox_decimal_t b,
                  tbox_decimal_t factor)
{
    tbox_fraction_t other;
    tbox_fraction_set(result, a, 1);
    tbox_fraction_set(&other, b, 1);
    tbox_fraction_subtract(result, &other);
    tbox_fraction_set(&other, factor, 1);
    tbox_fraction_multiply(result, &other);
}

/* Between two at one place, the value is the first one's. */
static bool draw_line(const flow_memory_t *start, const point_t *end, tbox_decimal_t place,
                      tbox_decimal_t *number, tbox_decimal_t *divisor)
{
    tbox_fraction_t sum, term, span;
    *number = start->number;
    weigh(&span, end->place, start->place, (tbox_decimal_t){1, 0});
    if (tbox_fraction_sign(&span) == 0)
        return true;
    weigh(&sum, end->place, place, start->number);
    weigh(&term, place, start->place, end->number);
    tbox_fraction_add(&sum, &term);
    return tbox_fraction_round(&sum, TBOX_DECIMAL_DIGITS, TBOX_UNROUNDED, number) &&
           tbox_fraction_round(&span, TBOX_DECIMAL_DIGITS, TBOX_UNROUNDED, divisor);
}

static int advance(flow_scan_t *scan, flow_memory_t *memory)
{
    for (size_t position = 0; position < scan->frame->count; position++) {
        const uint32_t row = scan->frame->rows[position];
        if (flow_scan_enter(scan, memory, position))
            memory->number = no_number;
        point_t point = point_at(scan, memory, row), end;
        scan->numbers[row] = point.number;
        scan->divisors[row] = (tbox_decimal_t){1, 0};
        if (is_known(point.place) && is_known(point.number)) {
            memory->place = point.place;
            memory->number = point.number;
        } else if (is_known(point.place) && is_known(memory->number)) {
            const int status = find_end(memory, &end);
            if (status < 0)
                return -1;
            if (status > 0 &&
                !draw_line(memory, &end, point.place, &scan->numbers[row], &scan->divisors[row])) {
                tbox_set_error("the interpolation overflows the %d digits that a number may have",
                               TBOX_DECIMAL_DIGITS);
                return flow_scan_fault(scan, position);
            }
        }
    }
    return 0;
}

const flow_scanner_t flow_interpolation = {false, place_records, survey, advance};
