/* In fixed form, a line's first six columns hold a sequence number, the seventh marks a comment or
 * a continuation, and those past the 72nd are ignored:
 *
 *     000100*A COMMENT
 *     000200 05  AMOUNT  PIC S9(7)V99 COMP-3.                                 CUSTREC
 *
 * In free form there are no margins, and some copybooks have just one of the two. The left one is
 * there if every line could have it: its mark is a known one, and cutting it off loses no level
 * number. The right one is likely if the left is there, and no text goes past the 80th column. */
#include "copybook_words.h"

#include <stdio.h>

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
    return mark == '*' || mark == '/' || mark == 'D' || mark == 'd' || mark == '$';
}

static bool could_have_left_margin(tbox_slice_t line)
{
    if (line.size <= MARK_COLUMN)
        return true;
    const char mark = line.data[MARK_COLUMN];
    if (mark == '*' || mark == '/')
        return true;
    if (starts_with_level(tbox_slice_from(line, MARK_COLUMN)))
        return mark == ' ' || tbox_slice_trim((tbox_slice_t){line.data, MARK_COLUMN}).size == 0;
    return !starts_with_level((tbox_slice_t){line.data, MARK_COLUMN + 1}) &&
           (mark == ' ' || mark == '-' || is_comment_mark(mark));
}

static bool could_have_right_margin(tbox_slice_t line)
{
    return line.size <= CARD_END || is_comment_mark(line.data[MARK_COLUMN]) ||
           is_digit(line.data[0]) || memmem(line.data, CODE_END, "*>", 2) != NULL;
}

typedef struct {
    bool left, right;
} margins_t;

static int guess_margins(tbox_slice_t text, tbox_buffer_t *line, margins_t *margins)
{
    tbox_lines_t lines = {.rest = text};
    int status;
    *margins = (margins_t){true, true};
    while ((status = next_line(&lines, line)) > 0) {
        margins->left &= could_have_left_margin(tbox_buffer_slice(line));
        margins->right &= margins->left && could_have_right_margin(tbox_buffer_slice(line));
    }
    return status;
}

static int add_word(dfile_words_t *words, tbox_slice_t text, size_t line)
{
    const char *kept = tbox_arena_string(&words->arena, text);
    if (kept == NULL || TBOX_RESERVE(words->items, words->capacity, words->count + 1) < 0)
        return -1;
    words->items[words->count++] = (dfile_word_t){kept, line};
    return 0;
}

/* Lengthens the last word. */
static int extend_word(dfile_words_t *words, tbox_slice_t text)
{
    enum { LONGEST_WORD = 1000 };
    dfile_word_t *last = &words->items[words->count - 1];
    char joined[LONGEST_WORD + 1];
    if (strlen(last->text) + text.size > LONGEST_WORD)
        return tbox_fail("a continued word is longer than the limit of %d bytes", LONGEST_WORD);
    snprintf(joined, sizeof joined, "%s%.*s", last->text, (int)text.size, text.data);
    return (last->text = tbox_arena_string(&words->arena, tbox_slice_of(joined))) != NULL ? 0 : -1;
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

/* A picture's count may stand apart from its symbol. */
static int add_words(dfile_words_t *words, tbox_slice_t code, size_t line, bool continues_word)
{
    while ((code = tbox_slice_trim(code)).size > 0 && !tbox_slice_starts(code, "*>")) {
        const tbox_slice_t word = {code.data, word_size(code)};
        const bool is_separator = word.size == 1 && (word.data[0] == ',' || word.data[0] == ';');
        const bool extends = words->count > 0 && (continues_word || word.data[0] == '(');
        if (!is_separator && (extends ? extend_word(words, word) : add_word(words, word, line)) < 0)
            return -1;
        code = tbox_slice_from(code, word.size);
        continues_word = false;
    }
    return 0;
}

static int add_line(dfile_words_t *words, tbox_slice_t line, size_t number, margins_t margins)
{
    if (margins.right)
        line.size = tbox_min(line.size, CODE_END);
    if (!margins.left)
        return add_words(words, line, number, false);
    if (line.size <= MARK_COLUMN || is_comment_mark(line.data[MARK_COLUMN]))
        return 0;
    const char mark = line.data[MARK_COLUMN];
    const tbox_slice_t code = tbox_slice_trim(tbox_slice_from(line, MARK_COLUMN + !is_digit(mark)));
    const char *const last = words->count > 0 ? words->items[words->count - 1].text : "";
    if (tbox_slice_starts(code, "*") && !tbox_is_keyword(tbox_slice_of(last), "PIC"))
        return 0;
    return add_words(words, code, number,
                     mark == '-' && code.size > 0 && strchr("\"'.", code.data[0]) == NULL);
}

int dfile_words_read(dfile_words_t *words, tbox_slice_t text, bool is_likely)
{
    tbox_buffer_t line = {0};
    tbox_lines_t lines = {.rest = text};
    margins_t margins;
    int status = guess_margins(text, &line, &margins);
    margins.right = margins.right == is_likely;
    while (status >= 0 && (status = next_line(&lines, &line)) > 0)
        status = add_line(words, tbox_buffer_slice(&line), lines.number, margins);
    tbox_buffer_free(&line);
    return status < 0 ? -1 : add_word(words, tbox_slice_of(""), lines.number);
}

int dfile_words_read_line(dfile_words_t *words, tbox_slice_t line)
{
    return add_words(words, line, 1, false) < 0 ? -1 : add_word(words, tbox_slice_of(""), 1);
}

void dfile_words_free(dfile_words_t *words)
{
    free(words->items);
    tbox_arena_free(&words->arena);
    *words = (dfile_words_t){0};
}
