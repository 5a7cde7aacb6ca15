/* From a batch to a frame, and back. */
#include "dfile/frame.h"

enum { WORD_TEXT_SIZE = 22 }; /* 19 digits, a sign, a point and a 0 */

static const char no_text[1 + TBOX_PADDING];
static const uint32_t no_starts[2 + DFILE_SPARE_STARTS] = {0, 1};
const dfile_vector_t dfile_empty_vector = {.texts = {no_text, no_starts, 0}};

int dfile_frame_view(dfile_frame_t *frame, const dfile_batch_t *batch)
{
    frame->vectors = tbox_stack_push(frame->stack, batch->field_count, sizeof *frame->vectors);
    if (frame->vectors == NULL)
        return -1;
    for (size_t field = 0; field < batch->field_count; field++)
        frame->vectors[field] = batch->columns != NULL
                                    ? batch->columns[field]
                                    : (dfile_vector_t){.texts = dfile_batch_texts(batch, field)};
    frame->rows = batch->rows;
    frame->count = batch->count;
    frame->extent = batch->count > 0 ? batch->rows[batch->count - 1] + 1 : 0;
    frame->origin_rows = NULL;
    frame->origin->records = batch;
    frame->origin->places = NULL;
    frame->origin->originals = NULL;
    frame->origin->number = batch->number;
    frame->origin->failed = false;
    return 0;
}

/* Writes the digits from the last to the first, and then moves them into place. */
static char *print_fine(char *to, uint64_t rest, int scale, bool keeps_zeros)
{
    char digits[2 * TBOX_PADDING], *const end = digits + TBOX_PADDING, *at = end;
    for (; !keeps_zeros && scale > 0 && rest % 10 == 0; scale--)
        rest /= 10;
    for (int place = 0; place < scale; place++, rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (scale > 0)
        *--at = '.';
    do
        *--at = (char)('0' + rest % 10);
    while ((rest /= 10) != 0);
    tbox_padded_copy(to, at, (size_t)(end - at));
    return to + (end - at);
}

/* For a scale below 8: writes the last eight digits as one word, with no branch on their values. */
static inline __attribute__((always_inline)) char *print_coarse(char *to, uint64_t magnitude,
                                                                int scale, bool keeps_zeros)
{
    const uint64_t limit = 100000000, digits = tbox_split_digits((uint32_t)(magnitude % limit));
    const uint64_t text = digits | tbox_repeat_byte('0');
    const int whole_count = 8 - scale;
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 8 * (whole_count - 1)) / 8;
    if (magnitude >= limit) {
        to = print_fine(to, magnitude / limit, 0, true);
        zeros = 0;
    }
    tbox_store_word(to, text >> 8 * zeros);
    to += whole_count - zeros;
    if (scale == 0)
        return to;
    tbox_store_word(to, (text >> 8 * (whole_count - 1) & ~UINT64_C(0xff)) | '.');
    const int places = keeps_zeros ? scale : scale - __builtin_clzll(digits | 1) / 8;
    return to + (places > 0 ? 1 + places : 0);
}

static inline __attribute__((always_inline)) char *print_units(char *to, int64_t units, int scale,
                                                               bool keeps_zeros)
{
    const uint64_t magnitude = units < 0 ? -(uint64_t)units : (uint64_t)units;
    *to = '-';
    to += units < 0;
    return scale < 8 ? print_coarse(to, magnitude, scale, keeps_zeros)
                     : print_fine(to, magnitude, scale, keeps_zeros);
}

static char *print_wide(char *to, tbox_decimal_t number, bool keeps_zeros)
{
    size_t size = tbox_decimal_print(number, '.', to);
    if (!keeps_zeros || number.scale == 0)
        return to + size;
    char *point = memchr(to, '.', size);
    if (point == NULL)
        *(point = to + size++) = '.';
    char *end = point + 1 + number.scale;
    memset(to + size, '0', (size_t)(end - to) - size);
    return end;
}

static inline __attribute__((always_inline)) void
print_all(dfile_numbers_t numbers, const dfile_frame_t *frame, char *text, uint32_t starts[])
{
    char *to = text;
    for (const uint32_t *next = frame->rows, *const end = next + frame->count; next < end; next++) {
        const uint32_t row = *next;
        starts[row] = (uint32_t)(to - text);
        if (numbers.wide == NULL && numbers.units[row] != DFILE_EMPTY_UNITS)
            to = print_units(to, numbers.units[row], numbers.scale, numbers.keeps_zeros);
        else if (numbers.wide != NULL && numbers.wide[row].scale != DFILE_EMPTY_SCALE)
            to = print_wide(to, numbers.wide[row], numbers.keeps_zeros);
        if (numbers.keeps_point && numbers.units[row] != DFILE_EMPTY_UNITS &&
            numbers.units[row] % (int64_t)tbox_word_powers[numbers.scale] == 0)
            to = mempcpy(to, ".0", 2);
        starts[row + 1] = (uint32_t)(++to - text);
    }
}

int dfile_vector_print(dfile_vector_t *vector, const dfile_frame_t *frame)
{
    if (vector->texts.text != NULL)
        return 0;
    const dfile_numbers_t numbers = vector->numbers;
    const size_t longest = numbers.wide != NULL ? TBOX_DECIMAL_TEXT_SIZE
                                                : tbox_max(WORD_TEXT_SIZE, numbers.scale + 3U);
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent + 1, sizeof *starts);
    char *text = tbox_stack_push(frame->stack, frame->count, longest + 1);
    if (starts == NULL || text == NULL)
        return -1;
    /* The commonest scales have loops of their own. */
    const bool is_usual = numbers.wide == NULL && !numbers.keeps_point;
    if (is_usual && numbers.scale == 0)
        print_all((dfile_numbers_t){.units = numbers.units}, frame, text, starts);
    else if (is_usual && numbers.scale == 2)
        print_all((dfile_numbers_t){numbers.units, NULL, 2, numbers.keeps_zeros, false}, frame,
                  text, starts);
    else
        print_all(numbers, frame, text, starts);
    vector->texts = (dfile_texts_t){text, starts, 1};
    return 0;
}

int dfile_vector_of_decimals(dfile_vector_t *vector, tbox_decimal_t wide[], dfile_type_t type,
                             const dfile_frame_t *frame)
{
    const uint32_t *const end = frame->rows + frame->count;
    int64_t *units = tbox_stack_push(frame->stack, frame->extent, sizeof *units);
    if (units == NULL)
        return -1;
    int scale = type.has_places ? type.places : 0;
    for (const uint32_t *row = frame->rows; row < end; row++)
        scale = wide[*row].scale > scale ? wide[*row].scale : scale;
    bool fit = scale <= TBOX_INT64_DIGITS;
    for (const uint32_t *row = frame->rows; row < end; row++) {
        tbox_decimal_t *number = &wide[*row];
        units[*row] = DFILE_EMPTY_UNITS;
        if (number->scale == DFILE_EMPTY_SCALE)
            continue;
        if (type.has_places && number->scale < scale)
            *number =
                (tbox_decimal_t){number->units * tbox_power_of_ten(scale - number->scale), scale};
        fit = fit && number->units == (int64_t)number->units &&
              !__builtin_mul_overflow((int64_t)number->units,
                                      (int64_t)tbox_word_powers[scale - number->scale],
                                      &units[*row]) &&
              units[*row] != DFILE_EMPTY_UNITS;
    }
    *vector = (dfile_vector_t){
        .numbers = {fit ? units : NULL, fit ? NULL : wide, scale, type.has_places, false}};
    return 0;
}

char *dfile_vector_indicate(dfile_vector_t *vector, const dfile_type_t *type,
                            const dfile_frame_t *frame)
{
    if (dfile_vector_print(vector, frame) < 0)
        return NULL;
    size_t size = 0;
    for (size_t position = 0; position < frame->count; position++)
        size += dfile_text_at(vector->texts, frame->rows[position]).size + 1;
    uint32_t *starts = tbox_stack_push(frame->stack, frame->extent + 1, sizeof *starts), at = 0;
    char *text = dfile_check_text_size(size) < 0 ? NULL : tbox_stack_push(frame->stack, size, 1);
    if (starts == NULL || text == NULL)
        return NULL;
    for (const uint32_t *row = frame->rows, *end = row + frame->count; row < end; row++) {
        const tbox_slice_t value = dfile_text_at(vector->texts, *row);
        tbox_padded_copy(text + (starts[*row] = at), value.data, value.size);
        at += (uint32_t)value.size;
        text[at] = (char)dfile_indicator(type, value);
        starts[*row + 1] = ++at;
    }
    vector->texts = (dfile_texts_t){text, starts, 1};
    return text;
}

ssize_t dfile_frame_spans(dfile_frame_t *frame, const size_t fields[], size_t field_count,
                          dfile_field_span_t spans[])
{
    dfile_field_span_t *next = spans;
    for (size_t i = 0; i < field_count; i++) {
        dfile_vector_t *vector = &frame->vectors[fields != NULL ? fields[i] : i];
        if (dfile_vector_print(vector, frame) < 0)
            return -1;
        const dfile_texts_t texts = vector->texts;
        if (next > spans && texts.text == next[-1].first.text &&
            texts.stride == next[-1].first.stride &&
            texts.starts == next[-1].first.starts + next[-1].count)
            next[-1].count++;
        else
            *next++ = (dfile_field_span_t){texts, 1};
    }
    return next - spans;
}

static bool is_whole(const dfile_field_span_t *span, const dfile_batch_t *batch)
{
    return span->first.text == batch->text && span->first.starts == batch->starts &&
           span->count == batch->field_count;
}

static int copy_spans(const dfile_frame_t *frame, const dfile_field_span_t spans[],
                      size_t span_count, dfile_builder_t *builder)
{
    for (size_t position = 0; position < frame->count; position++) {
        const uint32_t row = frame->rows[position];
        for (const dfile_field_span_t *span = spans; span < spans + span_count; span++) {
            const dfile_record_t record = {span->first.text,
                                           span->first.starts + row * span->first.stride};
            if (dfile_builder_add_fields(builder, record, 0, span->count) < 0)
                return -1;
        }
        if (dfile_builder_end_record(builder, position) < 0)
            return -1;
    }
    return 0;
}

/* Makes `view` the origin's batch with the frame's selection. */
static int view_origin(const dfile_frame_t *frame, dfile_batch_t *view)
{
    *view = frame->origin->records != NULL ? *frame->origin->records : (dfile_batch_t){0};
    view->rows = frame->rows;
    view->count = frame->count;
    if (frame->origin_rows == NULL)
        return 0;
    if ((view->rows = tbox_stack_push(frame->stack, frame->count, sizeof *view->rows)) == NULL)
        return -1;
    for (size_t position = 0; position < frame->count; position++)
        view->rows[position] = frame->origin_rows[frame->rows[position]];
    return 0;
}

dfile_batch_t *dfile_frame_batch(dfile_frame_t *frame, const size_t fields[], size_t field_count,
                                 dfile_builder_t *builder, dfile_batch_t *view)
{
    dfile_field_span_t *spans = tbox_stack_push(frame->stack, field_count, sizeof *spans);
    ssize_t span_count = spans != NULL ? dfile_frame_spans(frame, fields, field_count, spans) : -1;
    if (span_count < 0 || view_origin(frame, view) < 0)
        return NULL;
    if (span_count == 1 && frame->origin_rows == NULL && is_whole(spans, view))
        return view;
    if (dfile_builder_start(builder, field_count, view) < 0 ||
        copy_spans(frame, spans, (size_t)span_count, builder) < 0)
        return NULL;
    return dfile_builder_batch(builder);
}
