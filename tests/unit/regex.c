/* Whichever way a pattern goes, the answer is regexec's. */
#include "support.h"

#include "engines.h"
#include "tbox/unicode.h"
#include "tbox/utf8.h"

enum { PATTERNS = 6000, TEXTS = 40, MOST_GROUPS = 10 };

#define ANY_OF(choices) ((choices)[draw(TBOX_COUNT(choices))])

typedef struct {
    tbox_buffer_t text;
    bool extended, chain;
} pattern_t;

/* `text` is in the extended syntax, with no escapes. */
static void add_operator(pattern_t *pattern, const char *text)
{
    for (; *text != '\0'; text++) {
        bool escaped = !pattern->extended && strchr("(){}|+?", *text) != NULL;
        require(tbox_buffer_format(&pattern->text, "%s%c", escaped ? "\\" : "", *text) == 0);
    }
}

/* A group that is repeated never matches the empty text: glibc's regexec can loop for ever on one.
 */
static void add_items(pattern_t *pattern, int depth, bool may_be_empty)
{
    static const char *const bytes[] = {"a",
                                        "a",
                                        "a",
                                        "b",
                                        "b",
                                        "1",
                                        ".",
                                        "\\.",
                                        "\\\\",
                                        "\xd7",
                                        "\n",
                                        "[ab]",
                                        "[^a]",
                                        "[a-c1]",
                                        "[]a]",
                                        "[^]-]",
                                        "[--1b]",
                                        "[\\a]",
                                        "[a^[]",
                                        "[[:digit:]]",
                                        "[^[:alpha:]\n]",
                                        "[a-\xe0]",
                                        "[^\xa0-\xd7]",
                                        "[[:space:][:punct:]]"};
    static const char *const repetitions[] = {"+", "{2}", "{1,}",  "{1,3}", "*",
                                              "*", "?",   "{0,2}", "{,2}",  "{0,1}"};
    enum { AT_LEAST_ONCE = 4 }; /* the first of those */
    bool is_branch_filled = false;
    for (size_t count = 1 + draw(4); count > 0; count--) {
        const bool group = depth < 2 && draw(4) == 0;
        const bool repeats = draw(2) == 0 && !(group && (pattern->chain || depth > 0));
        const bool may_be_absent = may_be_empty || is_branch_filled;
        if (group) {
            add_operator(pattern, "(");
            add_items(pattern, depth + 1, may_be_absent && !repeats);
            add_operator(pattern, ")");
        } else {
            require(tbox_buffer_add(&pattern->text, tbox_slice_of(ANY_OF(bytes))) == 0);
        }
        if (repeats)
            add_operator(
                pattern,
                repetitions[draw(may_be_absent ? TBOX_COUNT(repetitions) : AT_LEAST_ONCE)]);
        is_branch_filled = count == 1 || pattern->chain || draw(4) > 0;
        if (!is_branch_filled)
            add_operator(pattern, "|");
    }
}

static pattern_t draw_pattern(bool chain)
{
    pattern_t pattern = {.extended = draw(2), .chain = chain};
    add_operator(&pattern, draw(3) == 0 ? "^" : "");
    add_items(&pattern, 0, true);
    add_operator(&pattern, draw(3) == 0 ? "$" : "");
    return pattern;
}

/* Without this flag, the C library cannot be given a NUL to match. */
#ifndef REG_STARTEND
#define REG_STARTEND 0
#endif

static tbox_slice_t draw_text(char text[16], const char *likely)
{
    static const char others[] = "c.-]\\^$*[{ \n\xd7"; /* and NUL */
    size_t size = draw(12);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(draw(5) > 0 ? likely[draw(strlen(likely))] : ANY_OF(others));
    text[size] = '\0';
    return (tbox_slice_t){text, size};
}

static void compare(const char *pattern, bool extended, const char *likely)
{
    regex_t reference;
    tbox_regex_t *regex = tbox_regex_new(pattern, extended);
    if (regex == NULL && strstr(tbox_error(), "has no \\a") != NULL)
        return;
    require((regcomp(&reference, pattern, extended ? REG_EXTENDED : 0) == 0) == (regex != NULL));
    if (regex == NULL)
        return;
    require(tbox_regex_groups(regex) == reference.re_nsub);
    tbox_matcher_t *matcher = tbox_regex_borrow(regex);
    for (int trial = 0; trial < TEXTS; trial++) {
        char bytes[16];
        tbox_slice_t text = draw_text(bytes, likely);
        if (REG_STARTEND == 0)
            text.size = strlen(bytes);
        size_t count = trial % 4 == 0 ? 0 : tbox_min(reference.re_nsub + 1, MOST_GROUPS);
        regmatch_t got[MOST_GROUPS], wanted[MOST_GROUPS] = {{.rm_eo = (regoff_t)text.size}};
        int found = regexec(&reference, text.data, count, wanted, REG_STARTEND) == 0;
        if (tbox_match(matcher, text, got, count) != found ||
            (found && memcmp(got, wanted, count * sizeof *got) != 0))
            fail_msg("%s %s on %s", extended ? "extended" : "basic",
                     tbox_show(tbox_slice_of(pattern)).text, tbox_show(text).text);
    }
    tbox_regex_give_back(regex, matcher);
    tbox_regex_free(regex);
    regfree(&reference);
}

static void well_formed_patterns(void **state)
{
    (void)state;
    for (int trial = 0; trial < PATTERNS; trial++) {
        pattern_t pattern = draw_pattern(trial % 3 > 0);
        compare(pattern.text.data, pattern.extended, "aaabb1");
        tbox_buffer_free(&pattern.text);
    }
}

/* Appends Latin-1 as UTF-8, but for the byte `stray`, and notes where each byte has gone. */
static void add_as_utf8(tbox_buffer_t *result, tbox_slice_t text, char stray, regoff_t places[])
{
    require(tbox_buffer_add(result, tbox_slice_of("")) == 0);
    for (size_t i = 0; i < text.size; i++) {
        char bytes[4] = {text.data[i]}, *end = bytes + 1;
        if (text.data[i] != stray)
            end = tbox_utf8_put(bytes, (unsigned char)text.data[i]);
        require(tbox_buffer_add(result, (tbox_slice_t){bytes, (size_t)(end - bytes)}) == 0);
        if (places != NULL)
            places[i + 1] = (regoff_t)result->size;
    }
}

/* Latin-1 has a byte for each character, so regexec on bytes gives the answer. A stray byte lies in
 * none of the ranges, and the signs beyond ASCII, like it, are in no class but [:punct:]. */
static void compare_with_latin_1(const char *pattern, bool extended)
{
    regex_t reference;
    tbox_buffer_t wide = {0};
    add_as_utf8(&wide, tbox_slice_of(pattern), '\0', NULL);
    tbox_regex_t *regex = tbox_regex_new(wide.data, extended);
    require(regex != NULL && regcomp(&reference, pattern, extended ? REG_EXTENDED : 0) == 0);
    tbox_matcher_t *matcher = tbox_regex_borrow(regex);
    const size_t count = tbox_min(reference.re_nsub + 1, MOST_GROUPS);
    for (int trial = 0; trial < TEXTS; trial++) {
        char text[12] = "";
        for (size_t i = 0, size = draw(sizeof text); i < size; i++)
            text[i] = "aab1\xd7\xd7\xa7\xf7\xff"[draw(trial % 2 ? 9 : 8)];
        regoff_t places[sizeof text] = {0};
        wide.size = 0;
        add_as_utf8(&wide, tbox_slice_of(text), '\xff', places);
        const size_t start = trial % 3 ? 0 : draw(strlen(text) + 1);
        regmatch_t got[MOST_GROUPS], wanted[MOST_GROUPS];
        const int found =
            regexec(&reference, text + start, count, wanted, start ? REG_NOTBOL : 0) == 0;
        for (size_t i = 0; found && i < count; i++)
            if (wanted[i].rm_so >= 0)
                wanted[i] = (regmatch_t){.rm_so = (places + start)[wanted[i].rm_so],
                                         .rm_eo = (places + start)[wanted[i].rm_eo]};
        int answer = tbox_match(matcher, tbox_buffer_slice(&wide), got, count);
        if (start > 0)
            answer = tbox_match_from(matcher, tbox_buffer_slice(&wide), (size_t)places[start], got,
                                     count);
        if (answer != found || (found && memcmp(got, wanted, count * sizeof *got) != 0))
            fail_msg("%s on %s from %zu", tbox_show(tbox_slice_of(pattern)).text,
                     tbox_show(tbox_slice_of(text)).text, start);
    }
    tbox_regex_give_back(regex, matcher);
    tbox_regex_free(regex);
    tbox_buffer_free(&wide);
    regfree(&reference);
}

static void characters_are_as_bytes_were_with_the_engine_and_without(void **state)
{
    (void)state;
    const tbox_regex_engine_t *engine = tbox_regex_engine;
    for (int trial = 0; trial < PATTERNS / 3; trial++) {
        tbox_regex_engine = trial % 2 ? engine : NULL;
        pattern_t pattern = draw_pattern(trial % 3 > 0);
        if (strstr(pattern.text.data, "[:punct:]") == NULL)
            compare_with_latin_1(pattern.text.data, pattern.extended);
        tbox_buffer_free(&pattern.text);
    }
    tbox_regex_engine = engine;
}

static void the_callers_locale_does_not_count(void **state)
{
    (void)state;
    const locale_t own = uselocale(tbox_utf8_locale());
    tbox_regex_t *regex = tbox_regex_new("^[\xc3\xff].$", true);
    require(regex != NULL);
    tbox_matcher_t *matcher = tbox_regex_borrow(regex);
    const tbox_regex_engine_t *engine = tbox_regex_engine;
    tbox_regex_engine = NULL;
    assert_int_equal(tbox_match(matcher, tbox_slice_of("\xc3\xa9"), NULL, 0), 1);
    tbox_regex_engine = engine;
    assert_ptr_equal(uselocale(own), tbox_utf8_locale());
    tbox_regex_give_back(regex, matcher);
    tbox_regex_free(regex);
}

static void jumbles_of_special_characters(void **state)
{
    (void)state;
    static const char signs[] = "aaab1,-:.[]]\\\\\\*^$(){}|+?";
    for (int trial = 0; trial < 2 * PATTERNS; trial++) {
        char pattern[8] = "";
        for (size_t i = 0, size = draw(sizeof pattern); i < size; i++)
            pattern[i] = signs[draw(strlen(signs))];
        compare(pattern, draw(2), pattern[0] != '\0' ? pattern : "a");
    }
}

#ifdef HAVE_PCRE2
static int ask_engine(const char *pattern, const char *text, size_t count)
{
    void *program = engine_pcre2.compile(pattern, true, false);
    require(program != NULL);
    regmatch_t whole;
    int answer = engine_pcre2.match(program, tbox_slice_of(text), &whole, count);
    engine_pcre2.release(program);
    return answer;
}
#endif

/* Without this, an engine that declined everything would pass. */
static void the_engine_answers_what_it_can_prove(void **state)
{
    (void)state;
#ifdef HAVE_PCRE2
    for (int trial = 0; trial < 200; trial++) {
        pattern_t pattern = draw_pattern(true);
        if (pattern.extended)
            assert_int_not_equal(ask_engine(pattern.text.data, "aab1", 1), TBOX_UNSURE);
        tbox_buffer_free(&pattern.text);
    }
    assert_int_equal(ask_engine("a|ab", "ab", 0), 1);
    assert_int_equal(ask_engine("a|ab", "b", 1), 0);
    assert_int_equal(ask_engine("a|ab", "ab", 1), TBOX_UNSURE);
    assert_int_equal(ask_engine("a?(ab)?", "ab", 1), TBOX_UNSURE);
    assert_int_equal(ask_engine("^(a|aa)*$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab", 0),
                     TBOX_UNSURE);
    assert_int_equal(ask_engine("(a(..|b)x*){1,3}.$", "1ababb", 0), 1);
    void *program = engine_pcre2.compile("^[À-ÿ].$", true, true);
    require(program != NULL);
    assert_int_equal(engine_pcre2.match(program, tbox_slice_of("é€"), NULL, 0), 1);
    engine_pcre2.release(program);
    assert_null(engine_pcre2.compile("(a)\\1", true, false));
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(well_formed_patterns),
        cmocka_unit_test(characters_are_as_bytes_were_with_the_engine_and_without),
        cmocka_unit_test(the_callers_locale_does_not_count),
        cmocka_unit_test(jumbles_of_special_characters),
        cmocka_unit_test(the_engine_answers_what_it_can_prove),
    };
    engines_install();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
