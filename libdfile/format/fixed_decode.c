/* Each column has a plan, made once for a block: a quick way to read its usual values, or to check
 * them if the field is not used. Whatever that declines goes to the general code, which alone can
 * say that a value is wrong. */
#include "fixed_decode.h"

#include "cobol_number.h"
#include "cobol_quick.h"
#include "fixed_tables.h"
#include "tbox/utf8.h"

enum { NEGATIVE_DIGIT = 0x80, NO_DIGIT = 0x7f, MINUS_SIGNS = 1 << 0xb | 1 << 0xd };

typedef struct dfile_column_plan {
    enum { GENERAL, PASS, COPY, TRANSLATE, ZONED, PACKED, BINARY } method;
    uint32_t start, width, places;
    bool is_used, is_signed;
    uint16_t signs;     /* a bit for each that a packed number may have */
    uint64_t limit;     /* above a number's digits or magnitude */
    uint64_t pad, kept; /* a text's word is padding if it differs from the first in no such bit */
} plan_t;

static bool is_padding(const dfile_decoder_t *self, const dfile_column_t *column, char byte)
{
    return byte == self->space || (byte == '\0' && column->trims_nul);
}

/* A space is one bit, in ASCII and in EBCDIC, so one mask passes over it and NUL alike. */
static void plan_text(const dfile_decoder_t *self, const dfile_column_t *column, plan_t *plan)
{
    const uint64_t spaces = tbox_repeat_byte((unsigned char)self->space);
    plan->pad = spaces;
    plan->kept = column->trims_nul ? ~spaces : UINT64_MAX;
    if (!plan->is_used)
        plan->method = PASS;
    else if (column->trim_right && !column->trim_left && !column->is_national && column->width > 0)
        plan->method = self->fixed->charset != NULL ? TRANSLATE : COPY;
}

static void plan_number(const dfile_column_t *column, plan_t *plan)
{
    if (column->places > DFILE_QUICK_PLACES || column->zeros > 0 || column->lowest_first)
        return;
    if (column->usage == DFILE_ZONED && column->width <= DFILE_QUICK_DIGITS &&
        !column->sign_leads && !column->sign_is_separate) {
        plan->method = ZONED;
    } else if (column->usage == DFILE_PACKED_DECIMAL && column->width <= sizeof(uint64_t)) {
        plan->method = PACKED;
        plan->limit = UINT64_C(1) << 4 * column->digits;
        plan->signs = 0xfc00 & ~(column->is_signed ? 0 : MINUS_SIGNS);
    } else if (column->usage == DFILE_BINARY && column->width <= sizeof(uint64_t)) {
        plan->method = BINARY;
        plan->limit =
            tbox_word_powers[column->fills_bytes ? DFILE_QUICK_DIGITS
                                                 : tbox_min(column->digits, DFILE_QUICK_DIGITS)];
    }
}

static size_t room_for(const dfile_fixed_t *fixed, const dfile_column_t *column)
{
    if (column->usage != DFILE_CHARACTERS)
        return DFILE_COBOL_NUMBER_ROOM;
    return fixed->charset != NULL || column->is_national
               ? DFILE_MOST_UTF8_GROWTH * (column->width + 1)
               : column->width;
}

static dfile_decoder_t new_decoder(const dfile_fixed_t *fixed)
{
    return (dfile_decoder_t){fixed, .space = dfile_charset_space(fixed->charset),
                             .transcoder.charset = fixed->charset};
}

int dfile_decoder_open(dfile_decoder_t *self, const dfile_fixed_t *fixed, size_t field_count,
                       const bool used[])
{
    *self = new_decoder(fixed);
    self->field_count = field_count;
    if ((self->plans = tbox_new(field_count, sizeof *self->plans)) == NULL ||
        (fixed->table_count > 0 && !(self->is_absent = tbox_new(field_count, sizeof(bool)))))
        return -1;
    size_t covered = 0;
    for (size_t field = 0; field < field_count; field++) {
        const dfile_column_t *column = &fixed->columns[field];
        plan_t *plan = &self->plans[field];
        *plan = (plan_t){GENERAL,
                         (uint32_t)column->start,
                         (uint32_t)column->width,
                         column->places,
                         used == NULL || used[field] || column->is_checked,
                         .is_signed = column->is_signed};
        if (column->usage == DFILE_CHARACTERS)
            plan_text(self, column, plan);
        else
            plan_number(column, plan);
        self->most += room_for(fixed, column);
        covered += column->width;
    }
    self->has_fillers = fixed->from_layout && covered < fixed->extent;
    for (unsigned byte = 0; byte < sizeof self->last_digits; byte++) {
        bool negative;
        const unsigned digit = dfile_read_overpunch(fixed, (unsigned char)byte, &negative);
        self->last_digits[byte] =
            (unsigned char)(digit > 9 ? NO_DIGIT : digit | (negative ? NEGATIVE_DIGIT : 0));
    }
    return 0;
}

void dfile_decoder_close(dfile_decoder_t *self)
{
    dfile_transcoder_close(&self->transcoder);
    tbox_buffer_free(&self->full);
    free(self->plans);
    free(self->is_absent);
}

/* The general code. These return the end of the value, or NULL; only text leaves a reason. */

static char *decode_national(tbox_slice_t value, char *to)
{
    for (size_t at = 0; at < value.size; at += 2) {
        uint32_t code = (uint32_t)dfile_load_number(value.data + at, 2);
        const uint32_t next = at + 2 < value.size ? dfile_load_number(value.data + at + 2, 2) : 0;
        if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        } else if (code >> 11 == 0xd800 >> 11) {
            tbox_set_error("character %zu is half of a surrogate pair of UTF-16", at / 2 + 1);
            return NULL;
        }
        to = tbox_utf8_put(to, code);
    }
    return to;
}

static tbox_slice_t trim_national(const dfile_column_t *column, tbox_slice_t value)
{
    while (value.size > 0 && (dfile_load_number(value.data + value.size - 2, 2) | ' ') == ' ')
        value.size -= 2;
    while (column->trim_left && value.size > 0 && (dfile_load_number(value.data, 2) | ' ') == ' ')
        value = tbox_slice_from(value, 2);
    return value;
}

static char *decode(dfile_decoder_t *self, const dfile_column_t *column, const char *record,
                    char *to)
{
    tbox_slice_t value = {record + column->start, column->width};
    self->bad_byte = 0;
    if (column->usage != DFILE_CHARACTERS)
        return dfile_cobol_number_read(self->fixed, column, value.data, to, &self->bad_byte);
    if (column->is_national)
        return decode_national(trim_national(column, value), to);
    while (column->trim_right && value.size > 0 &&
           is_padding(self, column, value.data[value.size - 1]))
        value.size--;
    while (column->trim_left && value.size > 0 && is_padding(self, column, value.data[0]))
        value = tbox_slice_from(value, 1);
    if (self->transcoder.charset == NULL) {
        tbox_padded_copy(to, value.data, value.size);
        return to + value.size;
    }
    const ssize_t size = dfile_transcoder_decode(&self->transcoder, value, to);
    return size >= 0 ? to + size : NULL;
}

/* The quick ways. These too return the end of the value, or NULL. */

static inline size_t trimmed_size(const plan_t *plan, const char *bytes)
{
    size_t at = (plan->width - 1) & ~(size_t)7;
    uint64_t rest = (tbox_load_word(bytes + at) ^ plan->pad) & plan->kept &
                    UINT64_MAX >> 8 * (-plan->width & 7);
    while (at > 0 && rest == 0)
        rest = (tbox_load_word(bytes + (at -= 8)) ^ plan->pad) & plan->kept;
    return rest != 0 ? at + 8 - (size_t)__builtin_clzll(rest) / 8 : 0;
}

/* It goes by words, since the end of a loop over bytes could not be predicted. */
static inline char *translate(const unsigned char ascii[], const char *bytes, size_t size, char *to)
{
    const unsigned char *from = (const unsigned char *)bytes;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            word |= (uint64_t)ascii[from[at + i]] << 8 * i;
        tbox_store_word(to + at, word);
        if ((word & tbox_repeat_byte(DFILE_NOT_ASCII)) << (64 - 8 * tbox_min(size - at, 8)) != 0)
            return NULL;
    }
    return to + size;
}

static inline __attribute__((always_inline)) char *read_zoned(const dfile_decoder_t *self,
                                                              const plan_t *plan, const char *bytes,
                                                              uint64_t zeros, char *to)
{
    const size_t width = plan->width, low_width = tbox_min(width, 8);
    uint64_t low =
        dfile_load_number(bytes + width - low_width, low_width) ^ zeros >> (64 - 8 * low_width);
    const uint64_t high =
        width > 8 ? dfile_load_number(bytes, width - 8) ^ zeros >> (128 - 8 * width) : 0;
    unsigned last = 0;
    if (plan->is_signed) {
        last = self->last_digits[(unsigned char)bytes[width - 1]];
        low = (low & ~UINT64_C(0xff)) | (last & NO_DIGIT);
    }
    if ((tbox_non_digits(low) | tbox_non_digits(high)) != 0)
        return NULL;
    if (!plan->is_used)
        return to;
    return dfile_put_quick_number(to,
                                  dfile_nibbles_of_bytes(high) << 32 | dfile_nibbles_of_bytes(low),
                                  last >= NEGATIVE_DIGIT, plan->places);
}

static inline __attribute__((always_inline)) char *read_packed(const plan_t *plan,
                                                               const char *bytes, char *to)
{
    const uint64_t word = dfile_load_number(bytes, plan->width), nibbles = word >> 4;
    const unsigned sign = word & 0xf;
    if (!dfile_are_digits(nibbles) || nibbles >= plan->limit || !(plan->signs >> sign & 1))
        return NULL;
    return plan->is_used
               ? dfile_put_quick_number(to, nibbles, MINUS_SIGNS >> sign & 1, plan->places)
               : to;
}

static inline __attribute__((always_inline)) char *read_binary(const plan_t *plan,
                                                               const char *bytes, char *to)
{
    enum { EIGHT_DIGITS = 100000000 };
    const uint64_t word = dfile_load_number(bytes, plan->width);
    const bool negative = plan->is_signed & ((unsigned char)bytes[0] >> 7);
    const uint64_t magnitude = negative ? -word & UINT64_MAX >> (64 - 8 * plan->width) : word;
    if (magnitude >= plan->limit)
        return NULL;
    if (!plan->is_used)
        return to;
    const uint64_t nibbles = magnitude < EIGHT_DIGITS
                                 ? dfile_nibbles_of_number(magnitude)
                                 : dfile_nibbles_of_number(magnitude / EIGHT_DIGITS) << 32 |
                                       dfile_nibbles_of_number(magnitude % EIGHT_DIGITS);
    return dfile_put_quick_number(to, nibbles, negative, plan->places);
}

static inline __attribute__((always_inline)) char *read_quickly(const dfile_decoder_t *self,
                                                                const plan_t *plan,
                                                                const char *bytes, uint64_t zeros,
                                                                char *to)
{
    switch (plan->method) {
    case COPY: {
        const size_t size = trimmed_size(plan, bytes);
        tbox_padded_copy(to, bytes, size);
        return to + size;
    }
    case TRANSLATE:
        return translate(self->fixed->charset->ascii, bytes, trimmed_size(plan, bytes), to);
    case ZONED:
        return read_zoned(self, plan, bytes, zeros, to);
    case PACKED:
        return read_packed(plan, bytes, to);
    case BINARY:
        return read_binary(plan, bytes, to);
    default:
        return NULL;
    }
}

static uint64_t zeros_of(const dfile_decoder_t *self)
{
    return tbox_repeat_byte(self->space == ' ' ? '0' : 0xf0);
}

/* The plan is a copy whose method is a constant here, so each method gets a tight loop. */
static inline __attribute__((always_inline)) bool all_pass(const dfile_decoder_t *self, plan_t plan,
                                                           int method, tbox_slice_t records)
{
    const uint64_t zeros = zeros_of(self);
    char nowhere[DFILE_COBOL_NUMBER_ROOM];
    plan.method = method;
    plan.is_used = false;
    for (size_t at = plan.start, length = self->fixed->length; at < records.size; at += length)
        if (read_quickly(self, &plan, records.data + at, zeros, nowhere) == NULL)
            return false;
    return true;
}

void dfile_decoder_check_unused(dfile_decoder_t *self, tbox_slice_t records)
{
    if (self->fixed->length == 0 || self->fixed->table_count > 0)
        return;
    for (plan_t *plan = self->plans; plan < self->plans + self->field_count; plan++)
        if (!plan->is_used && ((plan->method == ZONED && all_pass(self, *plan, ZONED, records)) ||
                               (plan->method == PACKED && all_pass(self, *plan, PACKED, records)) ||
                               (plan->method == BINARY && all_pass(self, *plan, BINARY, records))))
            plan->method = PASS;
}

/* A stored record on its way to being a full one. */
typedef struct {
    tbox_slice_t rest;
    size_t filled, reached; /* in the full one; stored bytes have gone as far as the second */
    bool slides;
} filling_t;

static void fill_up_to(dfile_decoder_t *self, filling_t *filling, size_t end)
{
    if (end <= filling->filled)
        return;
    const size_t size = tbox_min(end - filling->filled, filling->rest.size);
    char *const to = self->full.data + filling->filled;
    memcpy(to, filling->rest.data, size);
    memset(to + size, self->space, end - filling->filled - size);
    filling->rest = tbox_slice_from(filling->rest, size);
    if (size > 0)
        filling->reached = filling->filled + size;
    filling->filled = end;
}

/* Leaves the reason why a value could not be decoded. */
static int refuse_value(dfile_decoder_t *self, size_t field, const char *record)
{
    const dfile_column_t *column = &self->fixed->columns[field];
    self->bad_field = field;
    if (column->usage != DFILE_CHARACTERS)
        dfile_cobol_number_explain(self->fixed, column, record + column->start);
    return tbox_fail_within("byte %zu", column->start + self->bad_byte + 1);
}

static int count_entries(dfile_decoder_t *self, dfile_gaps_t *gaps, const dfile_table_t *table)
{
    char text[DFILE_COBOL_NUMBER_ROOM];
    const char *end = decode(self, &self->fixed->columns[table->counter], self->full.data, text);
    if (end == NULL)
        return refuse_value(self, table->counter, self->full.data);
    self->bad_field = table->counter;
    return dfile_gaps_count(gaps, table, (tbox_slice_t){text, (size_t)(end - text)});
}

/* Makes the full record as far as `end`, which has room. Fails for a table's bad count. A record
 * whose own length is the full one has kept the room of its unused entries. */
static int fill(dfile_decoder_t *self, tbox_slice_t record, size_t end, filling_t *filling)
{
    const dfile_fixed_t *fixed = self->fixed;
    *filling = (filling_t){record, .slides = !fixed->tables_keep_room &&
                                             (fixed->length > 0 || record.size < fixed->extent)};
    dfile_gaps_t gaps;
    dfile_gaps_start(&gaps, fixed);
    dfile_gap_t gap;
    for (dfile_gap_event_t event;
         filling->filled < end && (event = dfile_gaps_next(&gaps, &gap)) != DFILE_NO_MORE_GAPS;) {
        fill_up_to(self, filling, event == DFILE_GAP ? gap.start : gap.table->start);
        if (event == DFILE_TABLE) {
            if (filling->filled < end && count_entries(self, &gaps, gap.table) < 0)
                return -1;
            continue;
        }
        if (self->is_absent != NULL)
            memset(self->is_absent + gap.first_field, true, gap.end_field - gap.first_field);
        if (!filling->slides)
            filling->rest =
                tbox_slice_from(filling->rest, tbox_min(gap.end - gap.start, filling->rest.size));
        memset(self->full.data + gap.start, self->space, gap.end - gap.start);
        filling->filled = gap.end;
    }
    fill_up_to(self, filling, end);
    return 0;
}

/* Without tables, the size has been checked already. */
static dfile_flaw_t check_filling(const dfile_decoder_t *self, const filling_t *filling)
{
    const dfile_fixed_t *fixed = self->fixed;
    if (self->is_absent == NULL || fixed->length > 0)
        return DFILE_SOUND;
    if (!dfile_fixed_is_blank(fixed, filling->rest))
        return DFILE_MISCOUNTED;
    for (size_t field = self->field_count; fixed->shortest > 0 && field-- > 0;) {
        const dfile_column_t *column = &fixed->columns[field];
        if (!self->is_absent[field] && column->usage != DFILE_CHARACTERS)
            return column->start + column->width > filling->reached ? DFILE_MISCOUNTED
                                                                    : DFILE_SOUND;
    }
    return DFILE_SOUND;
}

/* Points *record at the bytes of all the columns, or gives the span its flaw. */
static int complete(dfile_decoder_t *self, dfile_span_t *span, const char **record)
{
    filling_t filling;
    if (tbox_buffer_reserve(&self->full, self->fixed->extent) < 0)
        return -1;
    if (self->is_absent != NULL)
        memset(self->is_absent, false, self->field_count);
    span->flaw = fill(self, span->raw, self->fixed->extent, &filling) < 0
                     ? DFILE_BAD_COLUMN
                     : check_filling(self, &filling);
    *record = self->full.data;
    return 0;
}

/* A layout's columns are in the order of their bytes. */
static bool has_filled_filler(const dfile_decoder_t *self, const char *record)
{
    for (size_t field = 0, end = 0; field <= self->field_count; field++) {
        const bool is_last = field == self->field_count;
        const size_t start = is_last ? self->fixed->extent : self->plans[field].start;
        const plan_t filler = {.width = (uint32_t)(start - end),
                               .kept = ~tbox_repeat_byte((unsigned char)self->space)};
        if (start > end && trimmed_size(&filler, record + end) > 0)
            return true;
        end = is_last ? start : start + self->plans[field].width;
    }
    return false;
}

int dfile_decoder_add(dfile_decoder_t *self, dfile_index_t *index, dfile_span_t *span)
{
    const size_t field_count = self->field_count;
    const char *record = span->raw.data;
    const bool *const is_absent = self->is_absent;
    if ((is_absent != NULL || span->raw.size < self->fixed->extent) &&
        complete(self, span, &record) < 0)
        return -1;
    if (span->flaw != DFILE_SOUND)
        return 0;
    if (dfile_index_reserve_record(index, self->most) < 0)
        return -1;

    const plan_t *const plans = self->plans;
    const uint64_t zeros = zeros_of(self);
    uint32_t *const starts = index->starts + index->record_count * field_count + 1;
    char *const base = index->squeezed.data, *to = base + index->squeezed.size;
    for (size_t field = 0; field < field_count; field++) {
        char *end = plans[field].method == PASS || (is_absent != NULL && is_absent[field])
                        ? to
                        : read_quickly(self, &plans[field], record + plans[field].start, zeros, to);
        if (__builtin_expect(end == NULL, false) &&
            (end = decode(self, &self->fixed->columns[field], record, to)) == NULL) {
            span->flaw = DFILE_BAD_COLUMN;
            if (self->explains)
                refuse_value(self, field, record);
            return 0;
        }
        starts[field] = (uint32_t)((to = end + 1) - base);
    }
    index->squeezed.size = (size_t)(to - base);
    index->record_count++;
    if (self->has_fillers && !self->met_filled_filler)
        self->met_filled_filler = has_filled_filler(self, record);
    return 0;
}

static int add_value(dfile_decoder_t *self, tbox_slice_t raw, size_t field, tbox_buffer_t *text)
{
    const dfile_column_t *column = &self->fixed->columns[field];
    filling_t filling;
    if (tbox_buffer_reserve(&self->full, self->fixed->extent) < 0 ||
        tbox_buffer_reserve(text, room_for(self->fixed, column)) < 0 ||
        fill(self, raw, column->start + column->width, &filling) < 0)
        return -1;
    const char *end = decode(self, column, self->full.data, text->data + text->size);
    if (end == NULL)
        return -1;
    text->size = (size_t)(end - text->data);
    return 0;
}

bool dfile_fixed_value(const dfile_fixed_t *fixed, tbox_slice_t record, size_t field,
                       tbox_buffer_t *text)
{
    dfile_decoder_t decoder = new_decoder(fixed);
    const int status = add_value(&decoder, record, field, text);
    dfile_decoder_close(&decoder);
    return status == 0;
}
