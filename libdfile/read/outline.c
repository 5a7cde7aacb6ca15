/* Cutting a file's first lines into cells, with a trial separator. */
#include "outline.h"

#include "cell.h"

enum { MOST_CELLS = 64, LONGEST_OUTLINED = 8 << 10, RECORDS_FOR_COLUMNS = 10 };

void dfile_trial_start(dfile_trial_t *self, dfile_head_t head, char separator)
{
    self->format = *head.format;
    self->format.field_separator = separator;
    self->final = head.final;
    dfile_tokenizer_start(&self->tokenizer, &self->format, head.text, head.final);
}

int dfile_trial_take_line(dfile_trial_t *self)
{
    if (!dfile_next_record(&self->tokenizer, NULL, &self->record))
        return self->final ? 0 : DFILE_UNDECIDED;
    if (self->record.span.flaw != DFILE_UNCLOSED)
        return 1;
    self->record.span.raw.size++; /* it has no line end to leave out */
    return self->final ? 1 : DFILE_UNDECIDED;
}

int dfile_trial_take_record(dfile_trial_t *self)
{
    int taken;
    do
        taken = dfile_trial_take_line(self);
    while (taken > 0 && dfile_is_passed_over(&self->format, &self->record, 0));
    return taken;
}

bool dfile_trial_fits(const dfile_trial_t *self, size_t width)
{
    const dfile_tokens_t *record = &self->record;
    if (record->span.flaw == DFILE_TEXT_AFTER_QUOTE)
        return false;
    if (record->span.field_count < width)
        return self->format.dialect.ragged;
    return record->span.field_count == width || (record->closed && record->filled <= width);
}

/* The plain format leaves the quotes that a spreadsheet has put on. */
static tbox_slice_t bare(tbox_slice_t text)
{
    text = tbox_slice_trim(text);
    const bool quoted = text.size > 1 && text.data[0] == '"' && text.data[text.size - 1] == '"';
    return quoted ? (tbox_slice_t){text.data + 1, text.size - 2} : text;
}

/* Whether the bits are two or more, side by side. */
static bool is_run(uint64_t bits)
{
    const uint64_t lowest = bits & -bits;
    return bits != lowest && (bits & (bits + lowest)) == 0;
}

dfile_outline_t dfile_trial_outline(const dfile_trial_t *self)
{
    char text[LONGEST_OUTLINED + MOST_CELLS + TBOX_PADDING];
    uint32_t starts[MOST_CELLS + 1] = {0};
    tbox_slice_t raw = self->record.span.raw;
    raw.size -= raw.size > 0 && raw.data[raw.size - 1] == '\r';
    const bool is_cut = raw.size > LONGEST_OUTLINED;
    raw.size = tbox_min(raw.size, LONGEST_OUTLINED);

    dfile_tokenizer_t tokenizer = self->tokenizer;
    dfile_tokens_t tokens = {0};
    tokenizer.at = raw.data;
    tokenizer.end = raw.data + raw.size;
    dfile_next_record(&tokenizer, &(dfile_values_t){text, starts, MOST_CELLS}, &tokens);
    const size_t whole_cells = tokens.span.field_count - (is_cut && tokens.span.field_count > 0);

    dfile_outline_t outline = {0};
    dfile_cell_t last = {.kind = TBOX_IS_EMPTY};
    bool values_rise = true, bytes_rise = true; /* a pivot orders its columns either way */
    for (size_t i = 0; i < tbox_min(whole_cells, MOST_CELLS); i++) {
        const dfile_cell_t cell =
            dfile_read_cell(bare(dfile_record_value((dfile_record_t){text, starts}, i)));
        outline.texts |= (uint64_t)(cell.kind == TBOX_IS_TEXT) << i;
        outline.numbers |= (uint64_t)(cell.kind == TBOX_IS_NUMBER) << i;
        outline.times |= (uint64_t)(cell.kind == TBOX_IS_TIME) << i;
        if (cell.kind != TBOX_IS_NUMBER && cell.kind != TBOX_IS_TIME)
            continue;
        if (last.kind == cell.kind) {
            values_rise &= tbox_decimal_compare(last.values[0], cell.values[0]) < 0;
            bytes_rise &= tbox_slice_compare(last.text, cell.text) < 0;
        }
        last = cell;
    }
    const uint64_t values = outline.numbers | outline.times;
    outline.are_names = values == 0 || ((outline.numbers == 0 || outline.times == 0) &&
                                        is_run(values) && (values_rise || bytes_rise));
    return outline;
}

dfile_outline_t dfile_trial_columns(dfile_trial_t trial, size_t width)
{
    dfile_outline_t met = {0};
    int taken = 1;
    for (size_t i = 0; i < RECORDS_FOR_COLUMNS && (taken = dfile_trial_take_record(&trial)) > 0;
         i++) {
        if (!dfile_trial_fits(&trial, width))
            continue;
        /* What comes first decides, so a total's label or a stray n/a changes nothing. */
        const dfile_outline_t record = dfile_trial_outline(&trial);
        const uint64_t open = ~(met.texts | met.numbers | met.times);
        met.texts |= record.texts & open;
        met.numbers |= record.numbers & open;
        met.times |= record.times & open;
    }
    met.is_settled = taken != DFILE_UNDECIDED;
    return met;
}
