/* In fixed form, a line's first six columns hold a sequence number, the seventh marks a comment or
 * a continuation, and those past the 72nd are ignored:
 *
 *     000100*A COMMENT
 *     000200 05  AMOUNT  PIC S9(7)V99 COMP-3.                                 CUSTREC
 *
 * In free form there are no margins. A copybook does not say which it is. It is taken to be fixed
 * if every line could be: its mark is a known one, and cutting the margins off loses no level
 * number, and no text past the 80th column. */
#include "copybook_words.h"

#include "tbox/text.h"

enum { MARK_COLUMN = 6, CODE_END = 72, CARD_END = 80, TAB_STOP = 8 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Gives the next line with its tabs as spaces, less any comment that starts it. */
static int next_line(tbox_lines_t *lines, tbox_buffer_t *line)
{
    tbox_slice_t raw;
    if (!tbox_next_raw_line(lines, &raw))
        return 0;
    line->size = 0;
    if (tbox_buffer_reserve(line, TAB_STOP * raw.size + 1) < 0)
        return -1;
    const tbox_slice_t trimmed = tbox_slice_trim(raw);
    if (tbox_slice_starts(trimmed, "*") || tbox_slice_starts(trimmed, ">>"))
        return 1;
    for (size_t at = 0; at < raw.size; at++) {
        const bool is_blank =
            raw.data[at] == '\t' || raw.data[at] == '\f' || raw.data[at] == '\x1a';
        do
            line->data[line->size++] = (char)(is_blank ? ' ' : raw.data[at]);
        while (raw.data[at] == '\t' && line->size % TAB_STOP != 0);
    }
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    return 1;
}

static bool starts_with_level(tbox_slice_t text)
{
    text = tbox_slice_trim(text);
    size_t digits = 0;
    while (digits < text.size && is_digit(text.data[digits]))
        digits++;
    return digits > 0 && digits <= 2 && (digits == text.size || text.data[digits] == ' ');
}

static bool is_comment_mark(char mark)
{
    return mark == '*' || mark == '/' || mark == 'D' || mark == 'd';
}

static bool could_be_fixed(tbox_slice_t line)
{
    if (line.size <= MARK_COLUMN)
        return true;
    const char mark = line.data[MARK_COLUMN];
    if (mark == '*' || mark == '/')
        return true;
    if (starts_with_level((tbox_slice_t){line.data, MARK_COLUMN + 1}) &&
        !starts_with_level(tbox_slice_from(line, MARK_COLUMN)))
        return false;
    const bool is_numbered = is_digit(line.data[0]);
    return (mark == ' ' || mark == '-' || is_comment_mark(mark)) &&
           (line.size <= CARD_END || is_numbered || memmem(line.data, CODE_END, "*>", 2) != NULL);
}

static int is_fixed_form(tbox_slice_t text, tbox_buffer_t *line)
{
    tbox_lines_t lines = {.rest = text};
    int status;
    while ((status = next_line(&lines, line)) > 0)
        if (!could_be_fixed(tbox_buffer_slice(line)))
            return false;
    return status < 0 ? -1 : true;
}

static int add_word(dfile_words_t *words, tbox_slice_t text, size_t line)
{
    const char *kept = tbox_arena_string(&words->arena, text);
    if (kept == NULL || TBOX_RESERVE(words->items, words->capacity, words->count + 1) < 0)
        return -1;
    words->items[words->count++] = (dfile_word_t){kept, line};
    return 0;
}

/* A literal may hold spaces. One that is not closed goes on in the next line, as another word. */
static size_t word_size(tbox_slice_t text)
{
    char quote = '\0';
    size_t size = 0;
    for (; size < text.size && (quote != '\0' || text.data[size] != ' '); size++) {
        if (text.data[size] == quote)
            quote = '\0';
        else if (quote == '\0' && (text.data[size] == '"' || text.data[size] == '\''))
            quote = text.data[size];
    }
    const char last = text.data[size - 1];
    return size - (quote == '\0' && size > 1 && (last == '.' || last == ',' || last == ';'));
}

static int add_words(dfile_words_t *words, tbox_slice_t code, size_t line)
{
    while ((code = tbox_slice_trim(code)).size > 0 && !tbox_slice_starts(code, "*>")) {
        const tbox_slice_t word = {code.data, word_size(code)};
        const bool is_separator = word.size == 1 && (word.data[0] == ',' || word.data[0] == ';');
        if (!is_separator && add_word(words, word, line) < 0)
            return -1;
        code = tbox_slice_from(code, word.size);
    }
    return 0;
}

static int add_fixed_line(dfile_words_t *words, tbox_slice_t line, size_t number)
{
    if (line.size <= MARK_COLUMN || is_comment_mark(line.data[MARK_COLUMN]))
        return 0;
    line.size = tbox_min(line.size, CODE_END);
    const tbox_slice_t code = tbox_slice_trim(tbox_slice_from(line, MARK_COLUMN + 1));
    if (line.data[MARK_COLUMN] == '-' && !tbox_slice_starts(code, "\"") &&
        !tbox_slice_starts(code, "'"))
        return tbox_fail("a word that is continued from the line before is not supported");
    return add_words(words, code, number);
}

int dfile_words_read(dfile_words_t *words, tbox_slice_t text, const char *path)
{
    tbox_buffer_t line = {0};
    tbox_lines_t lines = {.rest = text};
    const int is_fixed = is_fixed_form(text, &line);
    int status = is_fixed;
    while (status >= 0 && (status = next_line(&lines, &line)) > 0)
        status =
            (is_fixed ? add_fixed_line : add_words)(words, tbox_buffer_slice(&line), lines.number);
    tbox_buffer_free(&line);
    if (status < 0)
        return tbox_fail_within("%s:%zu", path, lines.number);
    return add_word(words, tbox_slice_of(""), lines.number);
}

int dfile_words_read_line(dfile_words_t *words, tbox_slice_t line)
{
    return add_words(words, line, 1) < 0 ? -1 : add_word(words, tbox_slice_of(""), 1);
}

void dfile_words_free(dfile_words_t *words)
{
    free(words->items);
    tbox_arena_free(&words->arena);
    *words = (dfile_words_t){0};
}
