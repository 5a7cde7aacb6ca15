/* A picture is gone through twice: its symbols are counted, which shows its kind; and for a number,
 * their order then shows where the point is. */
#include "copybook_picture.h"

#include "schema.h"
#include "tbox/text.h"

typedef struct {
    char symbol; /* in upper case, but for the B of DB */
    uint64_t count;
} run_t;

/* Takes a symbol, and any count in parentheses. `before` is the symbol before. */
static int take_run(const char **at, char before, run_t *run)
{
    const char symbol = *(*at)++;
    *run = (run_t){(char)(symbol >= 'a' && symbol <= 'z' ? symbol - 'a' + 'A' : symbol), 1};
    if (strchr("XAN9SVPZ*+-$,.B0/ECRD", run->symbol) == NULL ||
        (before == 'C') != (run->symbol == 'R') || (before == 'D' && run->symbol != 'B') ||
        ((run->symbol == 'C' || run->symbol == 'D') && (**at == '\0' || **at == '(')))
        return tbox_fail("the symbol %s is not supported there",
                         tbox_show((tbox_slice_t){&symbol, 1}).text);
    if (before == 'D')
        run->symbol = 'b';
    if (**at != '(')
        return 0;
    const tbox_slice_t digits = {*at + 1, strcspn(*at + 1, ")")};
    if (digits.data[digits.size] != ')')
        return tbox_fail("a parenthesis is not closed");
    *at = digits.data + digits.size + 1;
    if (tbox_parse_count(digits, 1, DFILE_LONGEST_FIXED_RECORD, &run->count) < 0)
        return tbox_fail_within("a count is past its limit, or no count");
    return 0;
}

typedef struct {
    size_t of[128];
} counts_t;

static size_t count_of(const counts_t *counts, const char *symbols)
{
    size_t count = 0;
    for (; *symbols != '\0'; symbols++)
        count += counts->of[(unsigned char)*symbols];
    return count;
}

/* A date such as 99/99/99, and a number with an exponent, are kept as they are written. */
static int settle_text(const counts_t *counts, dfile_picture_t *picture)
{
    if (count_of(counts, "SVP") > 0)
        return tbox_fail("S, V and P go with 9, and not with X, A, N, E or /");
    picture->kind = DFILE_TEXT_PICTURE;
    picture->is_national = counts->of['N'] > 0;
    picture->is_all_x = counts->of['X'] == picture->size;
    return 0;
}

static bool floats(const counts_t *counts, char symbol)
{
    return strchr("+-$", symbol) != NULL && counts->of[(unsigned char)symbol] > 1;
}

static int check_number(const counts_t *counts, const char *text, char point)
{
    const size_t signs = (counts->of['+'] > 0) + (counts->of['-'] > 0) + count_of(counts, "SCD");
    const size_t suppressions = (size_t)(counts->of['Z'] > 0) + (counts->of['*'] > 0) +
                                floats(counts, '+') + floats(counts, '-') + floats(counts, '$');
    const char *const first_point = strchr(text, point);
    if (first_point != NULL && (counts->of[(unsigned char)point] > 1 ||
                                strchr(first_point, point == '.' ? ',' : '.') != NULL))
        return tbox_fail("a point or a comma follows the decimal mark; if the copybook's is a %s, "
                         "%s the option decimal-comma",
                         point == '.' ? "comma" : "point", point == '.' ? "give" : "leave out");
    if (signs > 1 || counts->of['V'] + counts->of[(unsigned char)point] > 1 || suppressions > 1 ||
        (counts->of['S'] > 0 && tbox_lower(text[0]) != 's'))
        return tbox_fail("a number has one sign, one point and one way to hide zeros at most, and "
                         "an S comes first");
    if (counts->of['S'] > 0 && count_of(counts, "Z*$,.B0") > 0)
        return tbox_fail("an edited number has + or - for its sign, and not S");
    return 0;
}

/* P stands for a zero that is not stored: after the point and before all the digits, or else after
 * all the digits. */
static int settle_number(const counts_t *counts, const char *text, char point,
                         dfile_picture_t *picture)
{
    if (picture->size > DFILE_LONGEST_EDITED)
        return tbox_fail("there are more digits than the limit of %d", TBOX_DECIMAL_DIGITS);
    bool is_past_point = false, has_floated = false;
    size_t size = 0;
    for (run_t run = {0}; *text != '\0' && take_run(&text, run.symbol, &run) == 0;) {
        size_t digits = strchr("9Z*", run.symbol) != NULL ? run.count : 0;
        if (floats(counts, run.symbol)) {
            if (!has_floated && (picture->digits > 0 || is_past_point))
                return tbox_fail(
                    "a sign or a $ that floats starts before the digits and the point");
            digits = run.count - !has_floated;
            has_floated = true;
        }
        if ((digits > 0 && picture->zeros > 0) ||
            (run.symbol == 'P' && picture->digits > 0 && is_past_point))
            return tbox_fail("P stands before all the digits, or after them and before the point");
        is_past_point |=
            run.symbol == 'V' || run.symbol == point || (run.symbol == 'P' && picture->digits == 0);
        if (run.symbol == 'P')
            *(is_past_point ? &picture->places : &picture->zeros) += run.count;
        picture->digits += digits;
        picture->places += is_past_point ? digits : 0;
        if (strchr("SVP", run.symbol) == NULL) {
            memset(picture->symbols + size, run.symbol, run.count);
            size += run.count;
        }
    }
    if (picture->digits == 0)
        return tbox_fail("the picture has no digit");
    if (tbox_max(picture->digits + picture->zeros, picture->places) > TBOX_DECIMAL_DIGITS)
        return tbox_fail("there are more digits than the limit of %d", TBOX_DECIMAL_DIGITS);
    picture->kind = counts->of['9'] == size ? DFILE_NUMERIC_PICTURE : DFILE_EDITED_PICTURE;
    picture->is_signed = count_of(counts, "S+-CD") > 0;
    return 0;
}

int dfile_picture_read(const char *text, char point, dfile_picture_t *picture)
{
    counts_t counts = {0};
    *picture = (dfile_picture_t){0};
    run_t run = {0};
    for (const char *at = text; *at != '\0';) {
        if (take_run(&at, run.symbol, &run) < 0)
            return -1;
        counts.of[(unsigned char)run.symbol] += run.count;
        picture->size += strchr("SVP", run.symbol) == NULL ? run.count : 0;
    }
    if (count_of(&counts, "XANE/") > 0)
        return settle_text(&counts, picture);
    return check_number(&counts, text, point) < 0 ? -1
                                                  : settle_number(&counts, text, point, picture);
}
