#include "guess.h"

#include <inttypes.h>

#include "format/tokenizer.h"
#include "tbox/text.h"

enum {
    SEPARATOR_COUNT = sizeof DFILE_USUAL_SEPARATORS - 1,
    RECORDS_TO_FIT = 100,
    LINES_WITHOUT_LF = 10,
    MOST_TITLE_LINES = 30,
    RECORDS_TO_AGREE = 3,
};

/* The sample as it reads with one separator. It must not be moved. */
typedef struct {
    dfile_format_t format;
    dfile_tokenizer_t tokenizer;
    bool final;
    dfile_tokens_t record; /* the one last taken */
} reading_t;

static void start_reading(reading_t *self, dfile_sample_t sample, char separator)
{
    self->format = *sample.format;
    self->format.field_separator = separator;
    self->final = sample.final;
    dfile_tokenizer_start(&self->tokenizer, &self->format, sample.text, sample.final);
}

/* Returns 1, 0 at the end of the file, or DFILE_UNDECIDED. The last line end may be missing. */
static int take_record(reading_t *self)
{
    while (dfile_next_record(&self->tokenizer, NULL, &self->record)) {
        if (self->record.span.flaw == DFILE_UNCLOSED && !self->final)
            return DFILE_UNDECIDED;
        if (!dfile_is_passed_over(&self->format, &self->record, 0))
            return 1;
    }
    return self->final ? 0 : DFILE_UNDECIDED;
}

int dfile_guess_cr_ends_lines(dfile_sample_t sample, bool starts_with_header, size_t field_count)
{
    reading_t reading;
    start_reading(&reading, sample, sample.format->field_separator);
    reading.format.dialect.cr_ends_lines = true;
    /* Any value with CRs in it looks like lines of one field. */
    const size_t enough = field_count > 1 ? LINES_WITHOUT_LF : SIZE_MAX;
    bool any_cr = false;
    for (size_t records = 0; records < enough; any_cr = true) {
        dfile_tokens_t line;
        const bool taken = dfile_next_record(&reading.tokenizer, NULL, &line);
        const bool ended = taken && line.span.flaw != DFILE_UNCLOSED;
        if (!ended && !sample.final)
            return DFILE_UNDECIDED;
        const bool has_lf = ended && line.span.raw.data[line.span.raw.size] == '\n';
        if (starts_with_header)
            return ended && (!has_lf || tbox_ends_ignoring_case(line.span.raw, "\r\r"));
        const bool is_record = taken && !dfile_is_passed_over(&reading.format, &line, 0);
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

int dfile_guess_closed(dfile_sample_t sample, size_t field_count)
{
    reading_t reading;
    start_reading(&reading, sample, sample.format->field_separator);
    int taken = take_record(&reading);
    return taken > 0 ? is_closed(&reading.record, field_count) : taken;
}

static bool is_well_quoted(const dfile_tokens_t *record)
{
    return record->span.flaw != DFILE_TEXT_AFTER_QUOTE;
}

/* A bit for each separator that the header has. Where some of them give it quoted names, the others
 * stand inside those. */
static int find_candidates(reading_t readings[], size_t field_counts[], dfile_sample_t sample)
{
    int candidates = 0, with_quotes = 0;
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        const dfile_tokens_t *header = &readings[i].record;
        start_reading(&readings[i], sample, DFILE_USUAL_SEPARATORS[i]);
        int taken = take_record(&readings[i]);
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
int dfile_guess_separator(dfile_sample_t sample, char *rival)
{
    reading_t readings[SEPARATOR_COUNT];
    size_t field_counts[SEPARATOR_COUNT] = {0};
    int candidates = find_candidates(readings, field_counts, sample);
    if (candidates == DFILE_UNDECIDED)
        return DFILE_UNDECIDED;
    bool any_fits = false;
    for (size_t count = 0; count < RECORDS_TO_FIT && (candidates & (candidates - 1)); count++) {
        int fitting = 0;
        for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
            const dfile_tokens_t *record = &readings[i].record;
            int taken = candidates >> i & 1 ? take_record(&readings[i]) : 0;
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

/* Whether some value starts as a number or a date does. */
static bool has_numbers(const reading_t *reading)
{
    const tbox_slice_t raw = reading->record.span.raw;
    bool at_start = true;
    for (size_t i = 0; i < raw.size; i++) {
        if (at_start && raw.data[i] >= '0' && raw.data[i] <= '9')
            return true;
        at_start = raw.data[i] == reading->format.field_separator ||
                   (at_start && strchr("\" -$(", raw.data[i]) != NULL);
    }
    return false;
}

/* Whether the record last taken is all names, and the next few have as many fields. */
static bool heads_a_table(const reading_t *reading, bool *numbers_follow)
{
    const size_t field_count = reading->record.span.field_count;
    if (reading->record.filled < field_count || has_numbers(reading))
        return false;
    reading_t ahead = *reading; /* its tokenizer goes on using the original's format */
    *numbers_follow = false;
    for (size_t count = 0; count < RECORDS_TO_AGREE && take_record(&ahead) > 0; count++) {
        if (ahead.record.span.field_count != field_count)
            return count > 0 && *numbers_follow;
        *numbers_follow |= has_numbers(&ahead);
    }
    return true;
}

/* A line that looks more like a header than the one that was taken for it. */
typedef struct {
    bool found;
    size_t lines_before; /* in the sample */
    bool unnoticed;      /* those lines and this one pass for records */
    bool has_numbers;    /* the records after it have */
} better_header_t;

static size_t count_named(const tbox_strings_t *headings)
{
    size_t named = 0;
    for (size_t i = 0; i < headings->count; i++)
        named += headings->items[i][0] != '\0';
    return named;
}

static better_header_t find_with(dfile_sample_t sample, char separator,
                                 const tbox_strings_t *headings)
{
    const size_t named = count_named(headings);
    reading_t reading, as_read;
    start_reading(&reading, sample, separator);
    start_reading(&as_read, sample, sample.format->field_separator);
    better_header_t header = {.unnoticed = true};
    while (reading.tokenizer.line < MOST_TITLE_LINES && take_record(&reading) > 0) {
        const size_t field_count = reading.record.span.field_count;
        header.unnoticed &=
            take_record(&as_read) > 0 && as_read.record.span.field_count == headings->count;
        header.lines_before = reading.record.span.line;
        header.found = field_count > tbox_max(named, 1) && field_count >= headings->count &&
                       heads_a_table(&reading, &header.has_numbers);
        if (header.found)
            break;
    }
    return header;
}

/* A spreadsheet pads a title with separators to the table's width. A title that has none makes each
 * line one value, if the table has another separator. */
static bool looks_like_title(const tbox_strings_t *headings, better_header_t better)
{
    const bool has_words = strchr(headings->items[0], ' ') != NULL;
    if (headings->count == 1)
        return better.has_numbers && (has_words || better.lines_before > 0);
    return count_named(headings) == (headings->items[0][0] != '\0') &&
           (has_words || headings->count > 2);
}

static bool has_quoted_heading(const tbox_strings_t *headings)
{
    for (size_t i = 0; i < headings->count; i++) {
        const tbox_slice_t heading = tbox_slice_of(headings->items[i]);
        if (heading.size > 1 && heading.data[0] == '"' && heading.data[heading.size - 1] == '"')
            return true;
    }
    return false;
}

/* Split at one of its two bytes, a||b||c has an unnamed column between each two names. */
static bool has_doubled_separator(const tbox_strings_t *headings)
{
    bool alternates = headings->count > 2 && headings->count % 2 == 1;
    for (size_t i = 0; i < headings->count && alternates; i++)
        alternates = (headings->items[i][0] == '\0') == i % 2;
    return alternates;
}

uint64_t dfile_review_header(dfile_sample_t sample, const tbox_strings_t *headings,
                             const char *file, uint64_t line_count, bool any_separator)
{
    const dfile_format_t *format = sample.format;
    if (format->syntax == DFILE_PLAIN && format->tolerant && has_quoted_heading(headings) &&
        dfile_should_warn(format, DFILE_WARN_QUOTED_HEADER))
        tbox_warn("%s: the header has quotes, which are data in this format; if they are not, give "
                  "the option csv",
                  file);
    if (any_separator && format->field_separator == '|' && has_doubled_separator(headings) &&
        dfile_should_warn(format, DFILE_WARN_SEPARATOR))
        tbox_warn("%s: every second column has no name; give the option sep=|| if that is the "
                  "separator, or else sep=|",
                  file);

    better_header_t better = find_with(sample, format->field_separator, headings);
    for (size_t i = 0; i < SEPARATOR_COUNT && any_separator && !better.found; i++)
        better = find_with(sample, DFILE_USUAL_SEPARATORS[i], headings);
    if (!better.found)
        return 0;
    const uint64_t skip = line_count + better.lines_before;
    if (better.unnoticed && looks_like_title(headings, better) &&
        dfile_should_warn(format, DFILE_WARN_TITLE))
        tbox_warn("%s: the header looks like a title; if the true one is on line %" PRIu64
                  ", give the option skip=%" PRIu64,
                  file, skip + 1, skip);
    return skip;
}
