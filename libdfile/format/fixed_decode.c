/* Decoding any one column of a fixed-length record. This alone can say that a value is wrong. */
#include "fixed_decode.h"

#include "cobol_number.h"
#include "cobol_quick.h"
#include "fixed_tables.h"
#include "tbox/utf8.h"

static dfile_decoder_t new_decoder(const dfile_fixed_t *fixed)
{
    return (dfile_decoder_t){fixed, .space = dfile_charset_space(fixed->charset),
                             .transcoder.charset = fixed->charset};
}

int dfile_decoder_open(dfile_decoder_t *self, const dfile_fixed_t *fixed, size_t field_count)
{
    *self = new_decoder(fixed);
    self->field_count = field_count;
    return fixed->table_count > 0 && !(self->is_absent = tbox_new(field_count, sizeof(bool))) ? -1
                                                                                              : 0;
}

void dfile_decoder_close(dfile_decoder_t *self)
{
    dfile_transcoder_close(&self->transcoder);
    free(self->is_absent);
}

size_t dfile_decoder_room(const dfile_fixed_t *fixed, const dfile_column_t *column)
{
    if (column->usage != DFILE_CHARACTERS)
        return DFILE_COBOL_NUMBER_ROOM;
    return fixed->charset != NULL || column->is_national
               ? DFILE_MOST_UTF8_GROWTH * (column->width + 1)
               : column->width;
}

static bool is_padding(const dfile_decoder_t *self, const dfile_column_t *column, char byte)
{
    return byte == self->space || (byte == '\0' && column->trims_nul);
}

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

char *dfile_decoder_read(dfile_decoder_t *self, const dfile_column_t *column, const char *record,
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

/* A stored record on its way to being a full one. */
typedef struct {
    tbox_slice_t rest;
    char *full;
    size_t filled, reached; /* in the full one; stored bytes have gone as far as the second */
    bool slides;
} filling_t;

static void fill_up_to(const dfile_decoder_t *self, filling_t *filling, size_t end)
{
    if (end <= filling->filled)
        return;
    const size_t size = tbox_min(end - filling->filled, filling->rest.size);
    char *const to = filling->full + filling->filled;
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

static int count_entries(dfile_decoder_t *self, dfile_gaps_t *gaps, const dfile_table_t *table,
                         const char *full)
{
    char text[DFILE_COBOL_NUMBER_ROOM];
    const char *end = dfile_decoder_read(self, &self->fixed->columns[table->counter], full, text);
    if (end == NULL)
        return refuse_value(self, table->counter, full);
    self->bad_field = table->counter;
    return dfile_gaps_count(gaps, table, (tbox_slice_t){text, (size_t)(end - text)});
}

/* Makes the full record as far as `end`, which has room. Fails for a table's bad count. A record
 * whose own length is the full one has kept the room of its unused entries. */
static int fill(dfile_decoder_t *self, tbox_slice_t record, char *full, size_t end,
                filling_t *filling)
{
    const dfile_fixed_t *fixed = self->fixed;
    *filling = (filling_t){record, full,
                           .slides = !fixed->tables_keep_room &&
                                     (fixed->length > 0 || record.size < fixed->extent)};
    dfile_gaps_t gaps;
    dfile_gaps_start(&gaps, fixed);
    dfile_gap_t gap;
    for (dfile_gap_event_t event;
         filling->filled < end && (event = dfile_gaps_next(&gaps, &gap)) != DFILE_NO_MORE_GAPS;) {
        fill_up_to(self, filling, event == DFILE_GAP ? gap.start : gap.table->start);
        if (event == DFILE_TABLE) {
            if (filling->filled < end && count_entries(self, &gaps, gap.table, full) < 0)
                return -1;
            continue;
        }
        if (self->is_absent != NULL)
            memset(self->is_absent + gap.first_field, true, gap.end_field - gap.first_field);
        if (!filling->slides)
            filling->rest =
                tbox_slice_from(filling->rest, tbox_min(gap.end - gap.start, filling->rest.size));
        memset(full + gap.start, self->space, gap.end - gap.start);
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

dfile_flaw_t dfile_decoder_complete(dfile_decoder_t *self, tbox_slice_t record, char *full)
{
    filling_t filling;
    if (self->is_absent != NULL)
        memset(self->is_absent, false, self->field_count);
    return fill(self, record, full, self->fixed->extent, &filling) < 0
               ? DFILE_BAD_COLUMN
               : check_filling(self, &filling);
}

static int add_value(dfile_decoder_t *self, const char *full, size_t field, tbox_buffer_t *text)
{
    const dfile_column_t *column = &self->fixed->columns[field];
    if (tbox_buffer_reserve(text, dfile_decoder_room(self->fixed, column)) < 0)
        return -1;
    const char *end = dfile_decoder_read(self, column, full, text->data + text->size);
    if (end == NULL)
        return refuse_value(self, field, full);
    text->size = (size_t)(end - text->data);
    return 0;
}

const char *dfile_fixed_explain_column(const dfile_index_t *index, tbox_slice_t record)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    dfile_decoder_t decoder;
    tbox_buffer_t full = {0}, text = {0};
    const bool is_open = dfile_decoder_open(&decoder, fixed, index->field_count) == 0 &&
                         tbox_buffer_reserve(&full, fixed->extent) == 0;
    bool is_sound = is_open && dfile_decoder_complete(&decoder, record, full.data) == DFILE_SOUND;
    for (size_t field = 0; field < index->field_count && is_sound; field++)
        if (dfile_is_decoded(index, field) &&
            !(decoder.is_absent != NULL && decoder.is_absent[field]))
            is_sound = add_value(&decoder, full.data, field, &text) == 0;
    dfile_decoder_close(&decoder);
    tbox_buffer_free(&full);
    tbox_buffer_free(&text);
    return is_open ? fixed->names[decoder.bad_field] : NULL;
}

bool dfile_fixed_value(const dfile_fixed_t *fixed, tbox_slice_t record, size_t field,
                       tbox_buffer_t *text)
{
    const dfile_column_t *column = &fixed->columns[field];
    dfile_decoder_t decoder = new_decoder(fixed);
    tbox_buffer_t full = {0};
    filling_t filling;
    const bool is_read =
        tbox_buffer_reserve(&full, fixed->extent) == 0 &&
        fill(&decoder, record, full.data, column->start + column->width, &filling) == 0 &&
        add_value(&decoder, full.data, field, text) == 0;
    dfile_decoder_close(&decoder);
    tbox_buffer_free(&full);
    return is_read;
}
