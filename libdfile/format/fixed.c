/* Parsing the fixed format. A record is a line, a stated number of bytes, or what follows a
 * mainframe's record descriptor. fixed_grid.c makes the text of its columns. */
#include "descriptor.h"
#include "fixed_grid.h"

size_t dfile_fixed_line_size(const dfile_format_t *format, tbox_slice_t text)
{
    const char usual = format->record_separator, other = dfile_other_line_end(format);
    if (other == usual) {
        const char *end = memchr(text.data, usual, text.size);
        return end != NULL ? (size_t)(end + 1 - text.data) : 0;
    }
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == usual || text.data[at] == other)
            return at + 1;
    return 0;
}

size_t dfile_fixed_line_end_size(const dfile_format_t *format, tbox_slice_t text)
{
    if (text.size == 0)
        return 0;
    const char last = text.data[text.size - 1];
    if (last != format->record_separator && last != dfile_other_line_end(format))
        return 0;
    return text.size > 1 && text.data[text.size - 2] == '\r' ? 2 : 1;
}

/* A bad descriptor counts as the last record, so that it is blamed with its number. */
static size_t cut_described(const dfile_framing_t *framing, tbox_slice_t text)
{
    size_t whole = 0;
    while (text.size - whole >= DFILE_DESCRIPTOR_SIZE) {
        const size_t size = dfile_described_size(framing, text.data + whole);
        if (size == 0)
            return whole + DFILE_DESCRIPTOR_SIZE;
        if (size > text.size - whole)
            break;
        whole += size;
    }
    return whole;
}

static ssize_t cut(dfile_index_t *index)
{
    const dfile_format_t *format = index->format;
    tbox_slice_t text = dfile_index_bytes(index);
    if (format->fixed->length > 0)
        return (ssize_t)(text.size - text.size % format->fixed->length);
    if (format->fixed->has_descriptors)
        return (ssize_t)cut_described(&format->fixed->framing, text);
    while (text.size > 0 && dfile_fixed_line_end_size(format, text) == 0)
        text.size--;
    return (ssize_t)text.size;
}

bool dfile_fixed_is_blank(const dfile_fixed_t *fixed, tbox_slice_t text)
{
    const char space = dfile_charset_space(fixed->charset);
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] != space && (text.data[at] != '\0' || !fixed->has_descriptors))
            return false;
    return true;
}

static dfile_flaw_t check_size(const dfile_format_t *format, tbox_slice_t record)
{
    const dfile_fixed_t *fixed = format->fixed;
    if (record.size <= fixed->extent)
        return record.size < fixed->shortest && fixed->table_count == 0 ? DFILE_SHORT_LINE
                                                                        : DFILE_SOUND;
    const tbox_slice_t rest = tbox_slice_from(record, fixed->extent);
    if (format->tolerant && memchr(rest.data, '\r', rest.size - 1) != NULL)
        return DFILE_LONE_CR;
    if (fixed->from_layout && !dfile_fixed_is_blank(fixed, rest))
        return DFILE_LONG_LINE;
    return DFILE_SOUND;
}

/* Takes the next record off the text, which holds whole ones. */
static inline __attribute__((always_inline)) void
take_record(const dfile_index_t *index, tbox_slice_t *text, dfile_span_t *span)
{
    const dfile_format_t *format = index->format;
    const dfile_fixed_t *fixed = format->fixed;
    tbox_slice_t raw = {text->data, fixed->length};
    dfile_flaw_t flaw = DFILE_SOUND;
    if (raw.size > 0) {
        const size_t due = dfile_fixed_due_line_end(index);
        *text = tbox_slice_from(*text, raw.size);
        if (due > 0 && dfile_fixed_line_end_size(format, raw) < due)
            flaw = DFILE_OUT_OF_STEP;
        else
            raw.size = tbox_max(raw.size - due, fixed->extent);
    } else if (fixed->has_descriptors) {
        const size_t size = dfile_described_size(&fixed->framing, text->data);
        raw.size = tbox_max(size, DFILE_DESCRIPTOR_SIZE);
        *text = tbox_slice_from(*text, raw.size);
        raw = tbox_slice_from(raw, size > 0 ? DFILE_DESCRIPTOR_SIZE : 0);
        flaw = size > 0 ? check_size(format, raw) : DFILE_OUT_OF_STEP;
    } else {
        raw.size = dfile_fixed_line_size(format, *text);
        *text = tbox_slice_from(*text, raw.size);
        const bool is_shifted = format->dialect.line_length > 0 &&
                                dfile_fixed_is_shifted(fixed, raw, format->dialect.line_length);
        raw.size -= format->tolerant ? dfile_fixed_line_end_size(format, raw) : 1;
        flaw = is_shifted ? DFILE_SHIFTED_LINE : check_size(format, raw);
    }
    *span = (dfile_span_t){raw, (uint32_t)(index->sound.count + index->flawed.count),
                           (uint32_t)index->line_count, .flaw = flaw};
}

/* Spaces enough to fill the fields are a record. */
static inline bool is_empty_line(const dfile_index_t *index, tbox_slice_t record)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    return record.size < fixed->extent && index->format->tolerant &&
           (index->field_count > 1 || (fixed->from_layout && record.size < fixed->shortest)) &&
           tbox_slice_trim(record).size == 0;
}

/* Moves the flawed spans, among the sound ones from `first` on, to their own list. */
static int set_flawed_apart(dfile_index_t *index, size_t first)
{
    dfile_spans_t *const sound = &index->sound;
    const dfile_span_t *const end = sound->items + sound->count;
    if (index->record_count == sound->count)
        return 0;
    sound->count = first;
    for (const dfile_span_t *span = sound->items + first; span < end; span++) {
        if (span->flaw == DFILE_SOUND)
            sound->items[sound->count++] = *span;
        else if (dfile_spans_add(&index->flawed, *span) < 0)
            return -1;
    }
    return 0;
}

static int add_records(dfile_index_t *index, dfile_grid_t *grid)
{
    dfile_spans_t *const sound = &index->sound;
    for (tbox_slice_t text = dfile_index_bytes(index); text.size > 0;) {
        const size_t first = sound->count, end = first + grid->most_rows;
        if (TBOX_RESERVE(sound->items, sound->capacity, end) < 0)
            return -1;
        for (; text.size > 0 && sound->count < end; index->line_count++) {
            dfile_span_t *span = &sound->items[sound->count];
            take_record(index, &text, span);
            sound->count += !is_empty_line(index, span->raw);
        }
        if (dfile_grid_add(grid, sound->items + first, sound->count - first) < 0 ||
            set_flawed_apart(index, first) < 0)
            return -1;
    }
    return 0;
}

static int parse(dfile_index_t *index)
{
    dfile_grid_t grid;
    index->found.undescribed = false;
    const bool failed = dfile_grid_open(&grid, index) < 0 || dfile_index_start_copy(index) < 0 ||
                        add_records(index, &grid) < 0;
    dfile_grid_close(&grid);
    index->text = index->squeezed.data;
    return failed ? -1 : 0;
}

static int parse_first(dfile_index_t *index)
{
    for (tbox_slice_t text = dfile_index_bytes(index); text.size > 0;) {
        const char *start = text.data;
        dfile_span_t span;
        take_record(index, &text, &span);
        if (is_empty_line(index, span.raw))
            continue;
        index->begin = (size_t)(start - index->base);
        index->end = (size_t)(text.data - index->base);
        return parse(index) < 0 ? -1 : 1;
    }
    return 0;
}

const dfile_parser_t dfile_fixed_parser = {.cut = cut, .parse = parse, .parse_first = parse_first};
