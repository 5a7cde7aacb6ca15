/* The header is the last line of two or more names that has only titles above it:
 *
 *     # exported on Monday           a comment
 *     Statement,,                    a title, as it has one cell that is not empty
 *     Account,12345,                 a title, as it has fewer than the header,
 *     ,,                                 and a blank line comes before the header
 *     day,payee,amount               the header
 *     2026-01-05,Ann,12.50           a record, which must fit it
 *
 * The separator is not known yet, so each is tried. Passing over a record would lose it silently,
 * so lines that look like a table of their own are never titles: a later record is then refused. */
#include "titles.h"

enum { MOST_TITLE_LINES = 50, RECORDS_TO_TRY = 10 };

/* A line that may be the header. */
typedef struct {
    const char *start; /* NULL if there is none */
    size_t width;
    bool is_first, is_full;
    char separator;
    size_t records, misfits; /* among the next few */
    bool has_values;         /* some column below holds numbers or times */
    bool is_doubtful;        /* the file can as well be one column */
} candidate_t;

/* The lines so far, taken as titles. */
typedef struct {
    size_t count, most_filled;
    tbox_slice_t first;
    bool lacks_blank;  /* below one of several cells */
    bool is_set_apart; /* by a blank line, padding, or a remark at the top */
    bool is_padded, ends_in_blank;

    /* The last lines of one width, if the first of them is names. */
    size_t table_lines, table_width;
    uint64_t table_values; /* the columns in which each of the others has a number or a time */
    bool starts_as_table;

    candidate_t comment; /* the first of the # lines just above that have as many cells */
} titles_t;

static bool is_comment(const dfile_trial_t *trial)
{
    return tbox_slice_starts(trial->record.span.raw, "#");
}

static bool has_any(tbox_slice_t text, const char *bytes)
{
    for (; *bytes != '\0'; bytes++)
        if (memchr(text.data, *bytes, text.size) != NULL)
            return true;
    return false;
}

/* Cells of spaces count as empty, and a column may well be called NA. */
static dfile_format_t for_names(const dfile_format_t *format)
{
    dfile_format_t names = *format;
    names.dialect.trim = true;
    names.dialect.null_count = 0;
    return names;
}

/* A quote in a # line opens nothing, so such a line is first read as a comment. */
static int take_line(dfile_trial_t *trial)
{
    const dfile_marker_t given = trial->format.dialect.comment;
    const tbox_slice_t rest = {trial->tokenizer.at,
                               (size_t)(trial->tokenizer.end - trial->tokenizer.at)};
    if (!tbox_slice_starts(rest, "#") || given.text[0] == '#')
        return dfile_trial_take_line(trial);
    dfile_trial_t cells = *trial;
    trial->format.dialect.comment = (dfile_marker_t){"#", 1};
    const int taken = dfile_trial_take_line(trial);
    trial->format.dialect.comment = given;
    cells.tokenizer.end = trial->tokenizer.at;
    dfile_trial_take_line(&cells);
    trial->record = cells.record;
    return taken;
}

static candidate_t candidate_at(const dfile_trial_t *trial, const titles_t *above)
{
    const dfile_tokens_t *line = &trial->record;
    return (candidate_t){line->span.raw.data, line->span.field_count, above->first.data == NULL,
                         .is_full = line->filled == line->span.field_count,
                         .separator = trial->format.field_separator};
}

static bool is_names(const dfile_trial_t *trial)
{
    return trial->record.filled > 1 && trial->record.span.flaw != DFILE_TEXT_AFTER_QUOTE &&
           dfile_trial_outline(trial).are_names;
}

/* Returns whether the first record below fits, if there is one; or DFILE_UNDECIDED. */
static int try_records(dfile_trial_t below, candidate_t *candidate)
{
    for (int taken; candidate->records < RECORDS_TO_TRY;) {
        if ((taken = dfile_trial_take_record(&below)) <= 0)
            return taken == 0 ? 1 : DFILE_UNDECIDED;
        if (below.record.filled == 0)
            continue;
        candidate->misfits += !dfile_trial_fits(&below, candidate->width);
        if (++candidate->records == 1 && candidate->misfits > 0)
            return 0;
    }
    return 1;
}

static bool heads_values(const dfile_trial_t *header, size_t width)
{
    const dfile_outline_t columns = dfile_trial_columns(*header, width);
    return (columns.numbers | columns.times) != 0;
}

static bool are_one_column(const titles_t *titles)
{
    return titles->count > 0 && !titles->is_padded && titles->most_filled <= 1;
}

/* Whether the line is likelier to be one value that lacks its quotes, in the column that the titles
 * start: 1,5 or Lee, Ann; or any words, below a name and other values. */
static bool is_one_value(const dfile_trial_t *trial, const candidate_t *candidate,
                         const titles_t *above)
{
    if (!are_one_column(above) || above->ends_in_blank)
        return false;
    if (candidate->width == 2 && dfile_trial_outline(trial).texts == 0)
        return true;
    const tbox_slice_t line = trial->record.span.raw;
    const char spaced[] = {candidate->separator, ' '};
    return !candidate->has_values && (memmem(line.data, line.size, spaced, sizeof spaced) != NULL ||
                                      (above->count > 1 && !has_any(above->first, " ")));
}

/* Whether the titles may as well be a header and its records, and the candidate one more. */
static bool may_be_record(const candidate_t *candidate, const titles_t *above, bool is_usual)
{
    /* A file of one column need not quote another separator, so it takes more to be sure. */
    const bool may_be_one_column = !is_usual && !above->is_padded && above->most_filled <= 1;
    if (candidate->records > 0)
        return may_be_one_column && !candidate->has_values &&
               (candidate->misfits > 0 || !(above->is_set_apart || has_any(above->first, " ")));
    if (above->is_set_apart)
        return above->starts_as_table;
    return may_be_one_column || above->count > 1 || has_any(above->first, DFILE_USUAL_SEPARATORS);
}

static bool is_under_hash_header(const titles_t *above, const dfile_tokens_t *line)
{
    return above->comment.start != NULL && above->comment.width == line->span.field_count;
}

static void add_comment(titles_t *titles, const dfile_trial_t *trial)
{
    if (!is_under_hash_header(titles, &trial->record))
        titles->comment = is_names(trial) ? candidate_at(trial, titles) : (candidate_t){0};
    titles->is_set_apart |= titles->count == 0 && has_any(trial->record.span.raw, " ");
}

static void add_blank(titles_t *titles)
{
    titles->comment.start = NULL;
    titles->table_lines = 0;
    titles->lacks_blank = false;
    titles->is_set_apart = titles->ends_in_blank = true;
}

static void add_title(titles_t *titles, const dfile_trial_t *trial)
{
    const dfile_tokens_t *line = &trial->record;
    const size_t filled =
        is_under_hash_header(titles, line) ? line->span.field_count : line->filled;
    titles->count++;
    titles->ends_in_blank = false;
    titles->most_filled = tbox_max(titles->most_filled, filled);
    titles->lacks_blank |= filled > 1;
    titles->is_padded |= line->closed;
    titles->is_set_apart |= line->closed;
    titles->comment.start = NULL;

    if (titles->table_lines > 0 && line->span.field_count == titles->table_width) {
        if (titles->table_values != 0) {
            const dfile_outline_t outline = dfile_trial_outline(trial);
            titles->table_values &= outline.numbers | outline.times;
        }
        titles->starts_as_table |= ++titles->table_lines == titles->count;
    } else {
        const char label_end[] = {':', trial->format.field_separator};
        titles->table_lines = is_names(trial) && memmem(line->span.raw.data, line->span.raw.size,
                                                        label_end, sizeof label_end) == NULL;
        titles->table_width = line->span.field_count;
        titles->table_values = UINT64_MAX;
    }
}

/* A header with one name has one cell that is not empty, as a title has. It is the likelier if it
 * lacks only the name of an index column, or if the line just below has no text. */
static bool is_under_sparse_header(const dfile_trial_t *trial, const titles_t *above,
                                   const candidate_t *best)
{
    const char *below_first = above->first.data + above->first.size + 1;
    if (!best->is_first || trial->record.span.raw.data != below_first)
        return false;
    return (best->width == 2 && above->first.data[0] == trial->format.field_separator) ||
           dfile_trial_outline(trial).texts == 0;
}

/* Makes *best the line last taken, or the # line above it, if that can be the header. */
static int consider(const dfile_trial_t *trial, const titles_t *above, bool is_usual,
                    candidate_t *best)
{
    const dfile_tokens_t *line = &trial->record;
    candidate_t candidate = candidate_at(trial, above);
    if (above->lacks_blank || candidate.width < 2)
        return 0;
    dfile_trial_t below = *trial;
    if (is_under_hash_header(above, line)) {
        candidate = above->comment;
        below.tokenizer.at = line->span.raw.data;
        if (candidate.width - !candidate.is_full <= above->most_filled)
            return 0; /* a title has fewer cells than the header */
    } else if (!candidate.is_first && (line->filled <= above->most_filled || !is_names(trial) ||
                                       is_under_sparse_header(trial, above, best))) {
        return 0;
    }
    const int fits = try_records(below, &candidate);
    if (fits <= 0)
        return fits;
    if (!candidate.is_first || candidate.misfits > 0) /* or else nothing will ask */
        candidate.has_values = heads_values(&below, candidate.width);
    candidate.is_doubtful =
        !is_usual && !candidate.has_values && are_one_column(above) && !above->is_set_apart;
    if (candidate.is_first ||
        !(is_one_value(trial, &candidate, above) || may_be_record(&candidate, above, is_usual)))
        *best = candidate;
    return 0;
}

/* Under a # line that may be the header, another may be a record with a line end in quotes. */
static int take_line_under(dfile_trial_t *trial, const titles_t *above)
{
    if (above->comment.start == NULL)
        return take_line(trial);
    const dfile_tokenizer_t before = trial->tokenizer;
    if (dfile_trial_take_line(trial) > 0 && is_under_hash_header(above, &trial->record))
        return 1;
    trial->tokenizer = before;
    return take_line(trial);
}

static int find_with(dfile_head_t head, char separator, candidate_t *best)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, separator);
    titles_t titles = {0};
    while (titles.count < MOST_TITLE_LINES && (titles.table_lines < 3 || !titles.table_values)) {
        const int taken = take_line_under(&trial, &titles);
        const dfile_tokens_t *line = &trial.record;
        if (taken == 0 && titles.count == 0) /* every line starts with # */
            *best = titles.comment;
        if (taken <= 0)
            return taken;
        if (line->filled == 0) {
            if (titles.first.data != NULL || !dfile_is_passed_over(&trial.format, line, 0))
                add_blank(&titles);
            if (dfile_is_passed_over(&trial.format, line, 0))
                continue;
        } else if (is_comment(&trial)) {
            add_comment(&titles, &trial);
        } else {
            if (consider(&trial, &titles, separator == head.format->field_separator, best) < 0)
                return DFILE_UNDECIDED;
            add_title(&titles, &trial);
        }
        if (titles.first.data == NULL)
            titles.first = line->span.raw;
    }
    return 0;
}

static bool is_better(const candidate_t *a, const candidate_t *b)
{
    if (a->start == NULL || b->start == NULL)
        return a->start != NULL;
    const candidate_t *upper = a->start < b->start ? a : b;
    const bool starts_table = upper->is_first && upper->is_full && upper->has_values;
    if (a->misfits == b->misfits || (starts_table && a->separator != b->separator))
        return upper == a;
    return a->misfits < b->misfits;
}

static int try_separators(dfile_head_t head, bool any_separator, candidate_t *best)
{
    const char only[] = {head.format->field_separator};
    const tbox_slice_t separators =
        any_separator ? tbox_slice_of(DFILE_USUAL_SEPARATORS) : (tbox_slice_t){only, 1};
    for (size_t i = 0; i < separators.size; i++) {
        candidate_t found = {0};
        if (find_with(head, separators.data[i], &found) < 0)
            return DFILE_UNDECIDED;
        if (is_better(&found, best))
            *best = found;
        if (best->is_first && best->misfits == 0) /* nothing can be better */
            return 0;
    }
    if (!has_any(separators, "|") || head.format->dialect.separator.size > 0)
        return 0;
    const dfile_format_t doubled = dfile_with_two_pipes(head.format);
    head.format = &doubled;
    candidate_t found = {0};
    const int status = find_with(head, '|', &found);
    if (!found.is_first && is_better(&found, best)) /* a title's padding reads as such names */
        *best = found;
    return status;
}

/* Plain text may yet turn out to have been quoted. */
static int find_best(dfile_head_t head, bool any_separator, candidate_t *best)
{
    if (try_separators(head, any_separator, best) < 0)
        return DFILE_UNDECIDED;
    if (head.format->syntax != DFILE_PLAIN || !has_any(head.text, "\""))
        return 0;
    const dfile_format_t csv = dfile_with_quotes(head.format);
    head.format = &csv;
    return try_separators(head, any_separator, best);
}

/* Whether it starts with one word, on a line that has another below it. */
static bool starts_one_column(dfile_head_t head)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, head.format->field_separator);
    return dfile_trial_take_record(&trial) > 0 &&
           !has_any(trial.record.span.raw, "# " DFILE_USUAL_SEPARATORS) &&
           dfile_trial_take_record(&trial) > 0;
}

/* A pipe that has stalled is judged on its whole lines, so that its records can be passed on. That
 * is safe for a header with no empty cell: only a wider line could have taken its place, and such
 * a record is refused. */
static int find_in_stalled(dfile_head_t head, bool any_separator, candidate_t *best)
{
    while (head.text.size > 0 && !strchr("\r\n", head.text.data[head.text.size - 1]))
        head.text.size--;
    head.final = true;
    *best = (candidate_t){0};
    find_best(head, any_separator, best);
    return (best->start != NULL ? best->is_full : starts_one_column(head)) ? 0 : DFILE_UNDECIDED;
}

int dfile_find_titles(dfile_head_t head, bool any_separator, dfile_titles_t *titles)
{
    const dfile_format_t names = for_names(head.format);
    head.format = &names;
    candidate_t best = {0};
    int status = find_best(head, any_separator, &best);
    if (status == DFILE_UNDECIDED && head.stalled)
        status = find_in_stalled(head, any_separator, &best);
    *titles = best.start != NULL && !best.is_first
                  ? (dfile_titles_t){(size_t)(best.start - head.text.data), best.is_doubtful}
                  : (dfile_titles_t){0};
    return status;
}

/* Whether the line last taken has words, and so have two or more below it, which all fit it. */
static bool starts_table_of_words(const dfile_trial_t *trial, const candidate_t *candidate)
{
    const dfile_outline_t cells = dfile_trial_outline(trial);
    return candidate->records > 1 && candidate->misfits == 0 && (cells.numbers | cells.times) == 0;
}

/* The first line below with more cells than any above it, if the next fits it. */
static dfile_rival_header_t find_wider(dfile_head_t head, char separator)
{
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, separator);
    for (size_t count = 0, most_filled = 0; count < MOST_TITLE_LINES && take_line(&trial) > 0;) {
        const dfile_tokens_t *line = &trial.record;
        if (dfile_is_passed_over(&trial.format, line, 0))
            continue;
        candidate_t candidate = {.width = line->span.field_count};
        if (count++ > 0 && line->filled > tbox_max(most_filled, 1) && !is_comment(&trial) &&
            (most_filled == 0 || (dfile_trial_outline(&trial).texts & 1)) &&
            try_records(trial, &candidate) != 0)
            return (dfile_rival_header_t){line->span.line,
                                          separator != head.format->field_separator && count == 2 &&
                                              starts_table_of_words(&trial, &candidate)};
        most_filled = tbox_max(most_filled, is_comment(&trial) ? 0 : line->filled);
    }
    return (dfile_rival_header_t){0};
}

dfile_rival_header_t dfile_find_rival_header(dfile_head_t head, bool any_separator)
{
    const dfile_format_t names = for_names(head.format);
    head.format = &names;
    dfile_trial_t trial;
    dfile_trial_start(&trial, head, names.field_separator);
    int taken;
    do
        taken = take_line(&trial);
    while (taken > 0 && dfile_is_passed_over(&names, &trial.record, 0));
    if (taken <= 0)
        return (dfile_rival_header_t){0};
    const dfile_tokens_t first = trial.record;
    const size_t width = first.span.field_count;
    const bool under_comment = is_comment(&trial);

    do
        taken = take_line(&trial);
    while (taken > 0 && (trial.record.filled == 0 || (under_comment && is_comment(&trial))));
    const dfile_tokens_t *next = &trial.record;
    if (taken > 0 && next->span.field_count == width && next->filled == width) {
        const dfile_outline_t cells = dfile_trial_outline(&trial);
        const bool is_text = (cells.numbers | cells.times) == 0;
        const bool has_values = is_text && heads_values(&trial, width);
        const bool has_words = has_any(tbox_slice_trim(first.span.raw), " ");
        const bool is_apart = next->span.line > first.span.line + 1;
        const bool is_remark = has_words ? under_comment || is_apart : is_apart && has_values;
        const bool has_index = first.span.raw.data[0] == names.field_separator;
        const bool groups_names = has_values && first.filled + has_index < width;
        if (is_text && (has_values || under_comment || is_remark))
            return (dfile_rival_header_t){next->span.line, width == 1 ? is_remark : groups_names};
    }

    any_separator &= width == 1 || next->span.field_count != width;
    dfile_rival_header_t rival = find_wider(head, names.field_separator);
    for (const char *other = DFILE_USUAL_SEPARATORS;
         any_separator && *other != '\0' && rival.lines_above == 0; other++)
        rival = find_wider(head, *other);
    rival.is_likelier &= width == 1;
    return rival;
}
