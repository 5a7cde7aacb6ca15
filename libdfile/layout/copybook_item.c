#include "copybook_item.h"

#include "tbox/decimal.h"
#include "tbox/text.h"

enum { DEEPEST_LEVEL = 49, MOST_BINARY_DIGITS = 18 };

typedef const dfile_word_t **cursor_t;

typedef struct {
    const char *word;
    dfile_usage_t usage;
    bool is_native; /* its bytes are in the order of the machine that wrote it */
} usage_t;

static const usage_t usages[] = {
    {"DISPLAY", DFILE_ZONED, false},
    {"COMP-3", DFILE_PACKED_DECIMAL, false},
    {"COMPUTATIONAL-3", DFILE_PACKED_DECIMAL, false},
    {"PACKED-DECIMAL", DFILE_PACKED_DECIMAL, false},
    {"BINARY", DFILE_BINARY, false},
    {"COMP", DFILE_BINARY, false},
    {"COMPUTATIONAL", DFILE_BINARY, false},
    {"COMP-4", DFILE_BINARY, false},
    {"COMPUTATIONAL-4", DFILE_BINARY, false},
    {"COMP-5", DFILE_BINARY, true},
    {"COMPUTATIONAL-5", DFILE_BINARY, true},
};

/* Words that can start a clause, and so cannot be a name, though we refuse them. */
static const char *const unsupported[] = {
    "BINARY-CHAR", "BINARY-DOUBLE", "BINARY-LONG",  "BINARY-SHORT", "BLANK",
    "COMP-1",      "COMP-2",        "COMP-6",       "COMP-X",       "COMPUTATIONAL-1",
    "DEPENDING",   "DISPLAY-1",     "FLOAT-LONG",   "FLOAT-SHORT",  "COMPUTATIONAL-2",
    "INDEX",       "JUST",          "JUSTIFIED",    "NATIONAL",     "POINTER",
    "RENAMES",     "SYNC",          "SYNCHRONIZED",
};

static bool is(const char *text, const char *keyword)
{
    return tbox_equal_ignoring_case(tbox_slice_of(text), tbox_slice_of(keyword));
}

static bool take(cursor_t word, const char *keyword)
{
    const bool found = is((*word)->text, keyword);
    *word += found;
    return found;
}

static bool is_end(const dfile_word_t *word)
{
    return word->text[0] == '\0' || is(word->text, ".");
}

static int take_operand(cursor_t word, const char *what, const char **operand)
{
    if (is_end(*word))
        return tbox_fail("%s is missing", what);
    *operand = (*word)++->text;
    return 0;
}

static const usage_t *find_usage(const char *text)
{
    for (size_t i = 0; i < TBOX_COUNT(usages); i++)
        if (is(text, usages[i].word))
            return &usages[i];
    return NULL;
}

static bool is_unsupported(const char *text)
{
    for (size_t i = 0; i < TBOX_COUNT(unsupported); i++)
        if (is(text, unsupported[i]))
            return true;
    return false;
}

static bool starts_clause(const char *text);

static bool is_name(const dfile_word_t *word)
{
    const char *text = word->text;
    return !is_end(word) && !starts_clause(text) && text[strspn(text, "0123456789")] != '\0' &&
           strpbrk(text, "\"'") == NULL;
}

static int read_picture(cursor_t word, dfile_item_t *item)
{
    take(word, "IS");
    if (item->picture != NULL)
        return tbox_fail("the item has two pictures; check for a missing period");
    return take_operand(word, "the picture", &item->picture);
}

static int read_usage(cursor_t word, dfile_item_t *item)
{
    take(word, "IS");
    if (find_usage((*word)->text) == NULL)
        return tbox_fail("USAGE %s is not supported", (*word)->text);
    item->storage.usage = (*word)++->text;
    return 0;
}

static int read_sign(cursor_t word, dfile_item_t *item)
{
    take(word, "IS");
    item->storage.has_sign = true;
    item->storage.sign_leads = take(word, "LEADING");
    if (!item->storage.sign_leads && !take(word, "TRAILING"))
        return tbox_fail("expected LEADING or TRAILING after SIGN");
    if ((item->storage.sign_is_separate = take(word, "SEPARATE")))
        take(word, "CHARACTER");
    return 0;
}

static int read_occurs(cursor_t word, dfile_item_t *item)
{
    const char *text;
    uint64_t count;
    if (take_operand(word, "the count of OCCURS", &text) < 0)
        return -1;
    take(word, "TIMES");
    if (is((*word)->text, "TO") || is((*word)->text, "DEPENDING"))
        return tbox_fail("OCCURS DEPENDING ON is not supported");
    if (tbox_parse_count(tbox_slice_of(text), 1, DFILE_LONGEST_FIXED_RECORD, &count) < 0)
        return tbox_fail_within("OCCURS is past its limit, or no count");
    item->occurs = (size_t)count;
    return 0;
}

static int read_redefines(cursor_t word, dfile_item_t *item)
{
    return take_operand(word, "the name after REDEFINES", &item->redefines);
}

/* A table's keys and indexes take no room in the record. */
static int pass_names(cursor_t word, dfile_item_t *item)
{
    (void)item;
    while (is_name(*word))
        ++*word;
    return 0;
}

/* A literal that is continued comes as several words. */
static int pass_value(cursor_t word, dfile_item_t *item)
{
    (void)item;
    const char *value;
    take(word, "IS");
    take(word, "ALL");
    if (take_operand(word, "the value", &value) < 0)
        return -1;
    while (strpbrk((*word)->text, "\"'&") != NULL)
        ++*word;
    return 0;
}

typedef struct {
    const char *word;
    int (*read)(cursor_t word, dfile_item_t *item);
    bool is_operand; /* the clause's own keyword was left out */
} clause_t;

static const clause_t clauses[] = {
    {"PIC", read_picture, false},      {"PICTURE", read_picture, false},
    {"USAGE", read_usage, false},      {"SIGN", read_sign, false},
    {"LEADING", read_sign, true},      {"TRAILING", read_sign, true},
    {"OCCURS", read_occurs, false},    {"REDEFINES", read_redefines, false},
    {"VALUE", pass_value, false},      {"ASCENDING", pass_names, false},
    {"DESCENDING", pass_names, false}, {"INDEXED", pass_names, false},
};

static const clause_t *find_clause(const char *text)
{
    static const clause_t bare_usage = {NULL, read_usage, true};
    for (size_t i = 0; i < TBOX_COUNT(clauses); i++)
        if (is(text, clauses[i].word))
            return &clauses[i];
    return find_usage(text) != NULL ? &bare_usage : NULL;
}

static bool starts_clause(const char *text)
{
    return find_clause(text) != NULL || is_unsupported(text);
}

int dfile_item_read_clauses(const dfile_word_t **word, dfile_item_t *item)
{
    while (!is_end(*word)) {
        const char *text = (*word)->text;
        const clause_t *clause = find_clause(text);
        if (clause == NULL && is_unsupported(text))
            return tbox_fail("%s is not supported", is(text, "BLANK") ? "BLANK WHEN ZERO" : text);
        if (clause == NULL)
            return tbox_fail("%s is not a supported clause; check for a missing period",
                             tbox_show(tbox_slice_of(text)).text);
        *word += !clause->is_operand;
        if (clause->read(word, item) < 0)
            return -1;
    }
    return 0;
}

static int read_level(const char *text, unsigned *level)
{
    uint64_t number;
    if (tbox_parse_count(tbox_slice_of(text), 1, DFILE_CONDITION_LEVEL, &number) < 0)
        return is(text, "COPY") ? tbox_fail("COPY is not supported; put the copied text here")
                                : tbox_fail("expected a level number, not %s",
                                            tbox_show(tbox_slice_of(text)).text);
    if (number > DEEPEST_LEVEL && number != DFILE_CONDITION_LEVEL)
        return tbox_fail("level %s%s is not supported", text, is(text, "66") ? " (RENAMES)" : "");
    *level = (unsigned)number;
    return 0;
}

int dfile_item_read(const dfile_word_t **word, dfile_item_t *item)
{
    *item = (dfile_item_t){.line = (*word)->line};
    if (read_level((*word)->text, &item->level) < 0)
        return -1;
    ++*word;
    if (!take(word, "FILLER") && is_name(*word))
        item->name = (*word)++->text;

    /* Any clause but VALUE in a condition shows that it has run into the next entry. */
    while (item->level == DFILE_CONDITION_LEVEL && !is_end(*word) &&
           (!starts_clause((*word)->text) || is((*word)->text, "VALUE")))
        ++*word;
    if (item->level != DFILE_CONDITION_LEVEL && dfile_item_read_clauses(word, item) < 0)
        return -1;
    if (take(word, "."))
        return 0;
    --*word;
    return tbox_fail("the entry does not end in a period; in fixed form, text must end by "
                     "column 72");
}

/* What a picture's symbols add up to. */
typedef struct {
    size_t letters, digits, places;
    bool is_signed, has_point;
} picture_t;

/* Takes a count in parentheses, if there is one. */
static int take_repeat(const char **at, uint64_t *count)
{
    *count = 1;
    if (**at != '(')
        return 0;
    const tbox_slice_t digits = {*at + 1, strcspn(*at + 1, ")")};
    if (digits.data[digits.size] != ')')
        return tbox_fail("a parenthesis is not closed");
    *at = digits.data + digits.size + 1;
    if (tbox_parse_count(digits, 1, DFILE_LONGEST_FIXED_RECORD, count) < 0)
        return tbox_fail_within("a count is past its limit, or no count");
    return 0;
}

static int add_up_picture(const char *text, picture_t *picture)
{
    for (const char *at = text; *at != '\0';) {
        const bool is_first = at == text;
        const char symbol = *at++, lower = tbox_lower(symbol);
        uint64_t count;
        if (take_repeat(&at, &count) < 0)
            return -1;
        if (lower == 'x' || lower == 'a') {
            picture->letters += count;
        } else if (lower == '9') {
            picture->digits += count;
            picture->places += picture->has_point ? count : 0;
        } else if (lower == 's' && is_first && count == 1) {
            picture->is_signed = true;
        } else if (lower == 'v' && !picture->has_point && count == 1) {
            picture->has_point = true;
        } else {
            return tbox_fail("the symbol %s is not supported there; to read an edited field as "
                             "text, give it a picture of X",
                             tbox_show((tbox_slice_t){&symbol, 1}).text);
        }
    }
    if (picture->letters > 0 ? picture->is_signed || picture->has_point : picture->digits == 0)
        return tbox_fail("S and V go with 9, and with no other symbol");
    if (picture->letters == 0 && picture->digits > TBOX_DECIMAL_DIGITS)
        return tbox_fail("there are more digits than the limit of %d", TBOX_DECIMAL_DIGITS);
    return 0;
}

static size_t binary_width(size_t digits, bool small_binary)
{
    if (digits <= 4)
        return digits <= 2 && small_binary ? 1 : 2;
    return digits <= 9 ? 4 : 8;
}

int dfile_item_column(const dfile_item_t *item, const dfile_copybook_options_t *options,
                      dfile_column_t *column)
{
    const dfile_storage_t *storage = &item->storage;
    const usage_t *usage = storage->usage != NULL ? find_usage(storage->usage) : &usages[0];
    picture_t picture = {0};
    if (add_up_picture(item->picture, &picture) < 0)
        return tbox_fail_within("PIC %s", item->picture);
    if (picture.letters > 0 && usage->usage != DFILE_ZONED)
        return tbox_fail("%s with PIC %s is not supported", usage->word, item->picture);
    if (picture.letters > 0) {
        *column = (dfile_column_t){.width = picture.letters + picture.digits, .trim_right = true};
        return 0;
    }
    if (usage->is_native && !options->is_ebcdic)
        return tbox_fail("%s is not supported but in an EBCDIC file, as the order of its bytes "
                         "depends on the machine",
                         usage->word);
    if (usage->usage == DFILE_BINARY && picture.digits > MOST_BINARY_DIGITS)
        return tbox_fail("%s has a limit of %d digits", usage->word, MOST_BINARY_DIGITS);

    const bool shows_sign = picture.is_signed && usage->usage == DFILE_ZONED;
    *column = (dfile_column_t){.usage = usage->usage,
                               .digits = (unsigned char)picture.digits,
                               .places = (unsigned char)picture.places,
                               .is_signed = picture.is_signed,
                               .sign_leads = shows_sign && storage->sign_leads,
                               .sign_is_separate = shows_sign && storage->sign_is_separate};
    if (usage->usage == DFILE_ZONED)
        column->width = picture.digits + column->sign_is_separate;
    else if (usage->usage == DFILE_PACKED_DECIMAL)
        column->width = picture.digits / 2 + 1;
    else
        column->width = binary_width(picture.digits, options->small_binary);
    return 0;
}
