/* Parsing one entry of a copybook. */
#include "copybook_item.h"

#include "copybook_usage.h"
#include "tbox/text.h"

enum { RENAMES_LEVEL = 66, LONE_LEVEL = 77, CONSTANT_LEVEL = 78, CONDITION_LEVEL = 88 };

typedef const dfile_word_t **cursor_t;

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
    if ((item->storage.usage = dfile_find_usage((*word)->text)) == NULL)
        return tbox_fail("USAGE %s is not supported", (*word)->text);
    ++*word;
    item->storage.is_unsigned = !take(word, "SIGNED") && take(word, "UNSIGNED");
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
    if ((item->has_range = take(word, "TO")) && take_operand(word, "the count after TO", &text) < 0)
        return -1;
    take(word, "TIMES");
    if (tbox_parse_count(tbox_slice_of(text), 1, DFILE_LONGEST_FIXED_RECORD, &count) < 0)
        return tbox_fail_within("OCCURS is past its limit, or no count");
    item->occurs = (size_t)count;
    return 0;
}

static int read_depending(cursor_t word, dfile_item_t *item)
{
    const char *name;
    take(word, "ON");
    item->counter = *word;
    for (item->qualifier_count = 0;; item->qualifier_count++) {
        if (take_operand(word, "the name after DEPENDING ON", &name) < 0)
            return -1;
        if (!take(word, "OF") && !take(word, "IN"))
            return 0;
    }
}

static int read_synchronized(cursor_t word, dfile_item_t *item)
{
    if (!take(word, "LEFT"))
        take(word, "RIGHT");
    item->storage.is_synchronized = true;
    return 0;
}

static int read_justified(cursor_t word, dfile_item_t *item)
{
    take(word, "RIGHT");
    item->is_justified = true;
    return 0;
}

static int read_blank(cursor_t word, dfile_item_t *item)
{
    take(word, "WHEN");
    item->blank_when_zero = take(word, "ZERO") || take(word, "ZEROS") || take(word, "ZEROES");
    return item->blank_when_zero ? 0 : tbox_fail("expected WHEN ZERO after BLANK");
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
    if (!take(word, "IS"))
        take(word, "ARE");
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
    {"PIC", read_picture, false},
    {"PICTURE", read_picture, false},
    {"USAGE", read_usage, false},
    {"DISPLAY-1", read_usage, true},
    {"SIGN", read_sign, false},
    {"LEADING", read_sign, true},
    {"TRAILING", read_sign, true},
    {"OCCURS", read_occurs, false},
    {"DEPENDING", read_depending, false},
    {"REDEFINES", read_redefines, false},
    {"SYNC", read_synchronized, false},
    {"SYNCHRONIZED", read_synchronized, false},
    {"SYNCHRONISED", read_synchronized, false},
    {"JUST", read_justified, false},
    {"JUSTIFIED", read_justified, false},
    {"BLANK", read_blank, false},
    {"VALUE", pass_value, false},
    {"VALUES", pass_value, false},
    {"ASCENDING", pass_names, false},
    {"DESCENDING", pass_names, false},
    {"INDEXED", pass_names, false},
};

static const clause_t *find_clause(const char *text)
{
    static const clause_t bare_usage = {NULL, read_usage, true};
    for (size_t i = 0; i < TBOX_COUNT(clauses); i++)
        if (is(text, clauses[i].word))
            return &clauses[i];
    return dfile_find_usage(text) != NULL ? &bare_usage : NULL;
}

static bool starts_clause(const char *text)
{
    return find_clause(text) != NULL;
}

/* Takes a clause that says nothing of the item's bytes, and whose first word could be a name. */
static bool pass_remark(cursor_t word)
{
    if (!is((*word)->text, "DATE") || !is((*word)[1].text, "FORMAT"))
        return take(word, "IS") || take(word, "EXTERNAL") || take(word, "GLOBAL") ||
               take(word, "VOLATILE");
    *word += 2;
    take(word, "IS");
    *word += !is_end(*word);
    return true;
}

int dfile_item_read_clauses(const dfile_word_t **word, dfile_item_t *item)
{
    while (!is_end(*word)) {
        if (pass_remark(word))
            continue;
        const clause_t *clause = find_clause((*word)->text);
        if (clause == NULL)
            return tbox_fail("%s is not a supported clause; check for a missing period",
                             tbox_show(tbox_slice_of((*word)->text)).text);
        *word += !clause->is_operand;
        if (clause->read(word, item) < 0)
            return -1;
    }
    if (item->counter != NULL ? item->occurs == 0 : item->has_range)
        return tbox_fail("a table of varying size has both OCCURS and DEPENDING ON");
    return 0;
}

/* Stops short at a clause that shows that it has run into the next entry. */
static void pass_to_period(cursor_t word)
{
    while (!is_end(*word) && !is((*word)->text, "PIC") && !is((*word)->text, "PICTURE") &&
           !is((*word)->text, "OCCURS") && !is((*word)->text, "REDEFINES") &&
           dfile_find_usage((*word)->text) == NULL)
        ++*word;
}

bool dfile_find_entry(const dfile_word_t **word)
{
    while ((*word)->text[0] != '\0') {
        const char *const next = (*word)[1].text;
        if (take(word, "EXEC")) {
            while ((*word)->text[0] != '\0' && !take(word, "END-EXEC"))
                ++*word;
        } else if (take(word, "TITLE")) {
            *word += !is_end(*word);
        } else if (take(word, "FD") || take(word, "SD")) {
            pass_to_period(word);
        } else if (is(next, "SECTION") || (is((*word)->text, "DATA") && is(next, "DIVISION"))) {
            *word += 2;
        } else if (!take(word, ".") && !take(word, "EJECT") && !take(word, "SKIP1") &&
                   !take(word, "SKIP2") && !take(word, "SKIP3")) {
            return true;
        }
    }
    return false;
}

static int read_level(const char *text, unsigned *level)
{
    uint64_t number;
    if (tbox_parse_count(tbox_slice_of(text), 1, CONDITION_LEVEL, &number) < 0)
        return is(text, "COPY") ? tbox_fail("COPY is not supported; put the copied text here")
                                : tbox_fail("expected a level number, not %s",
                                            tbox_show(tbox_slice_of(text)).text);
    if (number > DFILE_DEEPEST_LEVEL && number != RENAMES_LEVEL && number != LONE_LEVEL &&
        number != CONSTANT_LEVEL && number != CONDITION_LEVEL)
        return tbox_fail("there is no level %s", text);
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
    if (item->level > DFILE_DEEPEST_LEVEL && item->level != LONE_LEVEL)
        pass_to_period(word);
    else if (dfile_item_read_clauses(word, item) < 0)
        return -1;
    if (take(word, "."))
        return 0;
    --*word;
    return tbox_fail("the entry does not end in a period");
}
