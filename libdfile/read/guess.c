/* Guessing a delimited file's dialect from its first lines. */
#include "guess.h"

#include "tbox/text.h"

enum {
    SEPARATOR_COUNT = sizeof DFILE_USUAL_SEPARATORS - 1,
    RECORDS_TO_FIT = 100,
    LINES_WITHOUT_LF = 10,
    BYTES_TO_SHOW_QUOTES = 256 << 10,
    BYTES_TO_SHOW_VALUES = 256 << 10,
};

int dfile_guess_cr_ends_lines(dfile_head_t head, bool starts_with_header, size_t field_count)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, head.format->field_separator);
    trial.format.dialect.cr_ends_lines = true;
    /* Any value with CRs in it looks like lines of one field. */
    const size_t enough = field_count > 1 ? LINES_WITHOUT_LF : SIZE_MAX;
    bool any_cr = false;
    for (size_t records = 0; records < enough; any_cr = true) {
        dfile_tokens_t line;
        const bool taken = dfile_next_record(&trial.tokenizer, NULL, &line);
        const bool ended = taken && line.span.flaw != DFILE_UNCLOSED;
        if (!ended && !head.final)
            return DFILE_UNDECIDED;
        const bool has_lf = ended && line.span.raw.data[line.span.raw.size] == '\n';
        if (starts_with_header)
            return ended && (!has_lf || tbox_ends_ignoring_case(line.span.raw, "\r\r"));
        const bool is_record = taken && !dfile_is_passed_over(&trial.format, &line, 0);
        if (has_lf || (is_record && field_count > 0 && line.span.field_count != field_count))
            return 0;
        if (!ended)
            break;
        records += is_record;
    }
    return any_cr;
}

static bool is_closed(const dfile_tokens_t *record, size_t field_count)
{
    return record->closed && record->span.field_count == field_count + 1;
}

int dfile_guess_closed(dfile_head_t head, size_t field_count)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, head.format->field_separator);
    int taken = dfile_trial_take_record(&trial);
    return taken > 0 ? is_closed(&trial.record, field_count) : taken;
}

static bool is_well_quoted(const dfile_tokens_t *record)
{
    return record->span.flaw != DFILE_TEXT_AFTER_QUOTE;
}

/* A bit for each separator that the header has. Where some of them give it quoted names, the others
 * stand inside those. */
static int find_candidates(dfile_trial_t trials[], size_t field_counts[], dfile_head_t head)
{
    int candidates = 0, with_quotes = 0;
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        const dfile_tokens_t *header = &trials[i].record;
        dfile_trial_start(&trials[i], head, DFILE_USUAL_SEPARATORS[i]);
        int taken = dfile_trial_take_record(&trials[i]);
        if (taken == DFILE_UNDECIDED)
            return DFILE_UNDECIDED;
        if (taken == 0 || header->span.field_count == 1 || !is_well_quoted(header))
            continue;
        field_counts[i] = header->span.field_count;
        candidates |= 1 << i;
        with_quotes |= header->quoted << i;
    }
    return with_quotes != 0 ? with_quotes : candidates;
}

/* Each record rules out the candidates that it does not fit, unless it fits none. */
int dfile_guess_separator(dfile_head_t head, char *rival)
{
    dfile_trial_t trials[SEPARATOR_COUNT];
    size_t field_counts[SEPARATOR_COUNT] = {0};
    int candidates = find_candidates(trials, field_counts, head);
    if (candidates == DFILE_UNDECIDED)
        return DFILE_UNDECIDED;
    bool any_fits = false;
    for (size_t count = 0; count < RECORDS_TO_FIT && (candidates & (candidates - 1)); count++) {
        int fitting = 0;
        for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
            const dfile_tokens_t *record = &trials[i].record;
            int taken = candidates >> i & 1 ? dfile_trial_take_record(&trials[i]) : 0;
            if (taken == DFILE_UNDECIDED)
                return DFILE_UNDECIDED;
            if (taken > 0 && is_well_quoted(record) &&
                (record->span.field_count == field_counts[i] || is_closed(record, field_counts[i])))
                fitting |= 1 << i;
        }
        any_fits |= fitting != 0;
        candidates = fitting != 0 ? fitting : candidates;
    }
    const int others = candidates & (candidates - 1);
    *rival = '\0';
    if (others != 0 && any_fits)
        *rival = DFILE_USUAL_SEPARATORS[__builtin_ctz((unsigned)others)];
    return DFILE_USUAL_SEPARATORS[candidates != 0 ? __builtin_ctz((unsigned)candidates) : 0];
}

size_t dfile_separator_line_size(tbox_slice_t text, char *separator)
{
    const tbox_slice_t key = tbox_slice_of("sep=");
    const bool quoted = tbox_slice_starts(text, "\"");
    tbox_slice_t rest = tbox_slice_from(text, quoted);
    if (rest.size <= key.size ||
        !tbox_equal_ignoring_case((tbox_slice_t){rest.data, key.size}, key))
        return 0;
    *separator = rest.data[key.size];
    rest = tbox_slice_from(rest, key.size + 1);
    if (strchr("\"\r\n", *separator) != NULL || (quoted && !tbox_slice_starts(rest, "\"")))
        return 0;
    rest = tbox_slice_from(rest, quoted);
    if (tbox_slice_starts(rest, "\r\n"))
        return text.size - rest.size + 2;
    return tbox_slice_starts(rest, "\n") || tbox_slice_starts(rest, "\r")
               ? text.size - rest.size + 1
               : 0;
}

/* Whether some cell of the line starts and ends with a quote. */
static bool has_quoted_cell(tbox_slice_t line, char separator)
{
    line.size -= tbox_ends_ignoring_case(line, "\r");
    for (size_t start = 0, end; start < line.size; start = end + 1) {
        const char *found = memchr(line.data + start, separator, line.size - start);
        end = found != NULL ? (size_t)(found - line.data) : line.size;
        const tbox_slice_t cell = tbox_slice_trim((tbox_slice_t){line.data + start, end - start});
        if (cell.size > 1 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"')
            return true;
    }
    return false;
}

/* A last record may lack its line end, but not its closing quote. */
static bool closes_quotes(const dfile_tokens_t *record)
{
    bool is_open = false;
    for (size_t i = 0; record->span.flaw == DFILE_UNCLOSED && i < record->span.raw.size; i++)
        is_open ^= record->span.raw.data[i] == '"';
    return !is_open;
}

int dfile_guess_quoted(dfile_head_t head)
{
    if (head.text.size >= BYTES_TO_SHOW_QUOTES)
        head.text.size = BYTES_TO_SHOW_QUOTES;
    const bool is_all = head.final || head.stalled || head.text.size == BYTES_TO_SHOW_QUOTES;
    if (memchr(head.text.data, '"', head.text.size) == NULL)
        return is_all ? 0 : DFILE_UNDECIDED;

    const char separator = head.format->field_separator;
    const dfile_format_t csv = dfile_with_quotes(head.format);
    head.final &= head.text.size < BYTES_TO_SHOW_QUOTES;
    dfile_trial_t plain, quoted;
    dfile_trial_start(&plain, head, separator);
    head.format = &csv;
    dfile_trial_start(&quoted, head, separator);

    for (size_t width = 0; dfile_trial_take_record(&quoted) > 0;) {
        const dfile_tokens_t *record = &quoted.record;
        const bool is_header = width == 0;
        if (is_header)
            width = record->span.field_count;
        bool plain_fits = true;
        while (plain.tokenizer.at < quoted.tokenizer.at && dfile_trial_take_record(&plain) > 0)
            plain_fits &= dfile_trial_fits(&plain, width);
        if (record->quoted && dfile_trial_fits(&quoted, width) && closes_quotes(record) &&
            (!plain_fits || (is_header && has_quoted_cell(record->span.raw, separator))))
            return 1;
    }
    return is_all ? 0 : DFILE_UNDECIDED;
}

int dfile_guess_doubled(dfile_head_t head)
{
    const dfile_format_t doubled = dfile_with_two_pipes(head.format);
    dfile_trial_t singly, doubly;
    dfile_trial_start(&singly, head, '|');
    head.format = &doubled;
    dfile_trial_start(&doubly, head, '|');

    int taken = dfile_trial_take_record(&singly);
    if (taken <= 0 || (taken = dfile_trial_take_record(&doubly)) <= 0)
        return taken;
    const size_t width = doubly.record.span.field_count;
    if (doubly.record.filled < 2 || singly.record.span.field_count != 2 * width - 1)
        return 0;
    if ((taken = dfile_trial_take_record(&doubly)) <= 0)
        return taken == 0 || head.stalled ? 1 : DFILE_UNDECIDED;
    return dfile_trial_fits(&doubly, width);
}

int dfile_guess_padded(dfile_head_t head)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, head.format->field_separator);
    const int taken = dfile_trial_take_record(&trial);
    if (taken <= 0)
        return taken;
    const tbox_slice_t separator = dfile_separator_of(head.format);
    tbox_slice_t rest = trial.record.span.raw;
    bool in_quotes = false, has_space = false;
    for (; rest.size > separator.size; rest = tbox_slice_from(rest, 1)) {
        in_quotes ^= rest.data[0] == '"' && head.format->syntax == DFILE_CSV;
        if (in_quotes || memcmp(rest.data, separator.data, separator.size) != 0)
            continue;
        const char next = rest.data[separator.size];
        if (next != ' ' && next != '"' && next != '\r' && next != separator.data[0])
            return 0;
        has_space |= next == ' ';
    }
    return has_space;
}

int dfile_guess_width(dfile_head_t head)
{
    dfile_format_t names = *head.format;
    names.dialect.null_count = 0; /* a column may well be called NA */
    head.format = &names;
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, names.field_separator);
    int taken = dfile_trial_take_record(&trial);
    if (taken <= 0)
        return taken;
    const size_t cells = tbox_min(trial.record.span.field_count, DFILE_MOST_FIELDS);
    size_t width = tbox_max(trial.record.width, 1);
    while (width < cells && trial.tokenizer.at - head.text.data < BYTES_TO_SHOW_VALUES &&
           (taken = dfile_trial_take_record(&trial)) > 0)
        width = tbox_max(width, trial.record.width);
    return taken == DFILE_UNDECIDED && !head.stalled ? taken : (int)tbox_min(width, cells);
}

int dfile_guess_data_column(dfile_head_t head)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, head.format->field_separator);
    const int taken = dfile_trial_take_record(&trial);
    if (taken <= 0)
        return taken;
    const dfile_outline_t cells = dfile_trial_outline(&trial);
    if (cells.are_names)
        return 0;
    const dfile_outline_t columns = dfile_trial_columns(trial, trial.record.span.field_count);
    const uint64_t alike = (cells.numbers & columns.numbers) | (cells.times & columns.times);
    const uint64_t unseen =
        (cells.numbers | cells.times) & ~(columns.texts | columns.numbers | columns.times);
    if (alike == 0 && unseen != 0 && !columns.is_settled)
        return DFILE_UNDECIDED;
    return __builtin_ffsll((long long)alike);
}
