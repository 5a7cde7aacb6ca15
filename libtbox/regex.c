/* POSIX regular expressions, matched in the cheapest way that gives the C library's answer.
 *
 * 1. A pattern that is only a string, such as ^abc, is compared or searched for directly.
 * 2. Another, such as ^[0-9]{3}, goes to the faster engine, if the program has one. The engine may
 *    decline a pattern, or be unsure of a text.
 * 3. All else goes to regexec.
 *
 * Both of those are quicker on bytes than on characters, so a pattern is compiled for each unit,
 * and bytes are used wherever the answer must be the same. Neither can match a stray byte, which is
 * part of no character. So in a copy of such a text, each is widened to an unassigned character.
 *
 * The C library locks a compiled pattern while it matches. So each thread borrows a matcher, which
 * has compiled copies of its own. */
#include "tbox/regex.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>

#include "regex_syntax.h"
#include "tbox/unicode.h"
#include "tbox/utf8.h"

const tbox_regex_engine_t *tbox_regex_engine;

typedef enum { BYTES, CHARACTERS } unit_t;

enum { FIRST_STAND_IN = 0xd0000, STAND_IN_GROWTH = 3 }; /* for a stray byte; one takes four bytes */

struct tbox_regex {
    char *pattern;
    bool extended;
    unit_t unit_of_ascii, unit_of_other; /* for each kind of text */
    bool looks_back; /* it has a ^, so it cannot be given the rest of a text alone */
    size_t group_count;
    locale_t c_locale;

    bool is_literal, at_start, at_end;
    tbox_buffer_t literal;

    pthread_mutex_t lock;
    tbox_matcher_t *idle;
};

/* The pattern for one unit. Each form is made when it is first needed. */
typedef struct {
    regex_t compiled;
    void *program; /* the engine's, or NULL */
    bool is_compiled, is_offered;
} forms_t;

struct tbox_matcher {
    const tbox_regex_t *regex;
    forms_t forms[2];
    tbox_matcher_t *next;

    /* These are of the text last given. */
    unit_t unit;
    bool is_copied;
    tbox_buffer_t copy;
    size_t *strays; /* the offsets of its stray bytes */
    size_t stray_count, stray_capacity;
};

/* Notes whether the pattern is only a string, perhaps between ^ and $. */
static int read_literal(tbox_regex_t *regex)
{
    const char *special = regex->extended ? ".[\\*^$(){}|+?" : ".[\\*^$";
    regex->at_start = regex->pattern[0] == '^';
    for (const char *at = regex->pattern + regex->at_start; *at != '\0'; at++) {
        if (at[0] == '$' && at[1] == '\0') {
            regex->at_end = true;
            break;
        }
        if (at[0] == '\\' && at[1] != '\0' && strchr(special, at[1]) != NULL)
            at++;
        else if (strchr(special, *at) != NULL)
            return 0;
        if (tbox_buffer_add(&regex->literal, (tbox_slice_t){at, 1}) < 0)
            return -1;
    }
    regex->is_literal = true;
    return 0;
}

/* regcomp and regexec go by the thread's locale. Returns the one to go back to, or 0. */
static locale_t enter_locale(const tbox_regex_t *regex, unit_t unit)
{
    const locale_t locale = unit == BYTES ? regex->c_locale : tbox_utf8_locale();
    return locale != (locale_t)0 ? uselocale(locale) : locale;
}

static int compile_in_locale(const tbox_regex_t *regex, unit_t unit, regex_t *compiled)
{
    const int flags = regex->extended ? REG_EXTENDED : 0;
    int error = regcomp(compiled, regex->pattern, flags);
    if (error == REG_ECOLLATE && unit == CHARACTERS) { /* glibc has no order beyond ASCII here */
        tbox_buffer_t spelt = {0};
        error = tbox_spell_ranges(regex->pattern, &spelt) < 0
                    ? -1
                    : regcomp(compiled, spelt.data, flags);
        tbox_buffer_free(&spelt);
    }
    if (error <= 0)
        return error;
    char cause[128];
    regerror(error, compiled, cause, sizeof cause);
    return tbox_fail("%s", cause);
}

static int compile(tbox_matcher_t *matcher, unit_t unit)
{
    const tbox_regex_t *regex = matcher->regex;
    forms_t *forms = &matcher->forms[unit];
    const locale_t own = enter_locale(regex, unit);
    if (own == (locale_t)0)
        return -1;
    forms->is_compiled = compile_in_locale(regex, unit, &forms->compiled) == 0;
    uselocale(own);
    return forms->is_compiled ? 0
                              : tbox_fail_within("bad regular expression %s",
                                                 tbox_show(tbox_slice_of(regex->pattern)).text);
}

static void discard(forms_t *forms)
{
    if (forms->is_compiled)
        regfree(&forms->compiled);
    forms->is_compiled = false;
}

static tbox_matcher_t *new_matcher(const tbox_regex_t *regex)
{
    tbox_matcher_t *matcher = tbox_new(1, sizeof *matcher);
    if (matcher != NULL)
        matcher->regex = regex;
    return matcher;
}

static void free_matcher(tbox_matcher_t *matcher)
{
    for (size_t unit = 0; unit < TBOX_COUNT(matcher->forms); unit++) {
        discard(&matcher->forms[unit]);
        if (matcher->forms[unit].program != NULL)
            tbox_regex_engine->release(matcher->forms[unit].program);
    }
    tbox_buffer_free(&matcher->copy);
    free(matcher->strays);
    free(matcher);
}

/* Finds the pattern's faults now, and not at some record. */
static int prepare(tbox_regex_t *regex)
{
    if (tbox_check_escapes(regex->pattern) < 0 || read_literal(regex) < 0)
        return -1;
    if (regex->is_literal)
        return 0;
    const tbox_slice_t pattern = tbox_slice_of(regex->pattern);
    if (tbox_utf8_is_ascii(pattern))
        regex->unit_of_other = tbox_pattern_sees_characters(pattern.data) ? CHARACTERS : BYTES;
    else if (tbox_utf8_valid_size(pattern) == pattern.size)
        regex->unit_of_ascii = regex->unit_of_other = CHARACTERS;
    regex->looks_back = tbox_pattern_looks_back(pattern.data);

    if ((regex->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)) == (locale_t)0)
        return tbox_fail_errno("cannot load the locale C");
    if ((regex->idle = new_matcher(regex)) == NULL ||
        compile(regex->idle, regex->unit_of_ascii) < 0)
        return -1;
    regex->group_count = regex->idle->forms[regex->unit_of_ascii].compiled.re_nsub;
    return 0;
}

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended)
{
    tbox_regex_t *regex = tbox_new(1, sizeof *regex);
    if (regex == NULL)
        return NULL;
    *regex = (tbox_regex_t){.pattern = tbox_string(tbox_slice_of(pattern)),
                            .extended = extended,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (regex->pattern == NULL || prepare(regex) < 0) {
        tbox_regex_free(regex);
        return NULL;
    }
    return regex;
}

void tbox_regex_free(tbox_regex_t *regex)
{
    if (regex == NULL)
        return;
    while (regex->idle != NULL) {
        tbox_matcher_t *matcher = regex->idle;
        regex->idle = matcher->next;
        free_matcher(matcher);
    }
    if (regex->c_locale != (locale_t)0)
        freelocale(regex->c_locale);
    pthread_mutex_destroy(&regex->lock);
    tbox_buffer_free(&regex->literal);
    free(regex->pattern);
    free(regex);
}

size_t tbox_regex_groups(const tbox_regex_t *regex)
{
    return regex->group_count;
}

bool tbox_regex_is_extended(const tbox_regex_t *regex)
{
    return regex->extended;
}

tbox_matcher_t *tbox_regex_borrow(tbox_regex_t *regex)
{
    pthread_mutex_lock(&regex->lock);
    tbox_matcher_t *matcher = regex->idle;
    if (matcher != NULL)
        regex->idle = matcher->next;
    pthread_mutex_unlock(&regex->lock);
    return matcher != NULL ? matcher : new_matcher(regex);
}

void tbox_regex_give_back(tbox_regex_t *regex, tbox_matcher_t *matcher)
{
    assert(matcher->regex == regex);
    pthread_mutex_lock(&regex->lock);
    matcher->next = regex->idle;
    regex->idle = matcher;
    pthread_mutex_unlock(&regex->lock);
}

static int match_literal(const tbox_regex_t *regex, tbox_slice_t text, regmatch_t *whole)
{
    const tbox_slice_t literal = tbox_buffer_slice(&regex->literal);
    if (text.size < literal.size || (regex->at_start && regex->at_end && text.size > literal.size))
        return 0;
    const char *found = regex->at_end ? text.data + text.size - literal.size : text.data;
    if (!regex->at_start && !regex->at_end)
        found = memmem(text.data, text.size, literal.data, literal.size);
    else if (memcmp(found, literal.data, literal.size) != 0)
        found = NULL;
    if (found == NULL)
        return 0;
    whole->rm_so = (regoff_t)(found - text.data);
    whole->rm_eo = whole->rm_so + (regoff_t)literal.size;
    return 1;
}

static void shift(regmatch_t groups[], size_t count, size_t start)
{
    for (regmatch_t *group = groups; start > 0 && group < groups + count; group++)
        if (group->rm_so >= 0)
            *group = (regmatch_t){.rm_so = group->rm_so + (regoff_t)start,
                                  .rm_eo = group->rm_eo + (regoff_t)start};
}

/* REG_STARTEND lets the text hold NUL. musl lacks it, and there such text is refused. */
static int execute(const regex_t *compiled, tbox_slice_t text, size_t start, regmatch_t *bounds,
                   size_t count)
{
    const int flags = start > 0 ? REG_NOTBOL : 0;
#ifdef REG_STARTEND
    *bounds = (regmatch_t){.rm_so = (regoff_t)start, .rm_eo = (regoff_t)text.size};
    return regexec(compiled, text.data, count, bounds, flags | REG_STARTEND);
#else
    const int result = regexec(compiled, text.data + start, count, bounds, flags);
    shift(bounds, result == 0 ? count : 0, start);
    return result;
#endif
}

static int match_by_libc(tbox_matcher_t *matcher, tbox_slice_t text, size_t start,
                         regmatch_t *bounds, size_t count)
{
    const unit_t unit = matcher->unit;
    forms_t *forms = &matcher->forms[unit];
    assert(!matcher->regex->is_literal && start <= text.size);
#ifndef REG_STARTEND
    if (memchr(text.data, '\0', text.size) != NULL)
        return tbox_fail(
            "%s holds a NUL byte, which this C library's regular expressions cannot match",
            tbox_show(text).text);
#endif
    if (!matcher->is_copied) { /* regexec needs a NUL at the end */
        matcher->copy.size = 0;
        if (tbox_buffer_add(&matcher->copy, text) < 0)
            return -1;
        matcher->is_copied = true;
    }

    /* When memory runs out, glibc answers "no match", and only errno shows it. But malloc may set
     * errno and still succeed, so there is a second try. The pattern is compiled anew for that, as
     * the failure may have left wrong states cached in it. */
    for (int tries = 0; tries < 2; tries++, discard(forms)) {
        if (!forms->is_compiled && compile(matcher, unit) < 0)
            return -1;
        const locale_t own = enter_locale(matcher->regex, unit);
        errno = 0;
        const int result =
            execute(&forms->compiled, tbox_buffer_slice(&matcher->copy), start, bounds, count);
        const bool sure = errno != ENOMEM && (result == 0 || result == REG_NOMATCH);
        uselocale(own);
        if (sure)
            return result == 0;
    }
    return tbox_fail("out of memory");
}

static inline void *engine_program(tbox_matcher_t *matcher)
{
    const tbox_regex_t *regex = matcher->regex;
    forms_t *forms = &matcher->forms[matcher->unit];
    if (!forms->is_offered && tbox_regex_engine != NULL) {
        forms->is_offered = true;
        forms->program = tbox_regex_engine->compile(regex->pattern, regex->extended,
                                                    matcher->unit == CHARACTERS);
    }
    return forms->program;
}

static inline __attribute__((always_inline)) int
match(tbox_matcher_t *matcher, tbox_slice_t text, size_t start, regmatch_t groups[], size_t count)
{
    const tbox_regex_t *regex = matcher->regex;
    const tbox_slice_t rest = tbox_slice_from(text, start);
    regmatch_t whole, *bounds = count > 0 ? groups : &whole;
    int answer = TBOX_UNSURE;
    void *program;
    if (regex->is_literal)
        answer = start > 0 && regex->at_start ? 0 : match_literal(regex, rest, bounds);
    else if ((start == 0 || !regex->looks_back) && (program = engine_program(matcher)) != NULL)
        answer = tbox_regex_engine->match(program, rest, groups, count);
    if (answer == TBOX_UNSURE)
        return match_by_libc(matcher, text, start, bounds, count);
    shift(groups, answer > 0 ? count : 0, start);
    return answer;
}

/* If the text has stray bytes, notes them and makes the widened copy. */
static int widen(tbox_matcher_t *matcher, tbox_slice_t text)
{
    tbox_buffer_t *copy = &matcher->copy;
    copy->size = 0;
    size_t at = 0;
    for (size_t valid; (valid = tbox_utf8_valid_size(tbox_slice_from(text, at))) < text.size - at;
         at += valid + 1) {
        char stand_in[1 + STAND_IN_GROWTH];
        tbox_utf8_put(stand_in, FIRST_STAND_IN + (unsigned char)text.data[at + valid]);
        if (TBOX_RESERVE(matcher->strays, matcher->stray_capacity, matcher->stray_count + 1) < 0 ||
            tbox_buffer_add(copy, (tbox_slice_t){text.data + at, valid}) < 0 ||
            tbox_buffer_add(copy, (tbox_slice_t){stand_in, sizeof stand_in}) < 0)
            return -1;
        matcher->strays[matcher->stray_count++] = at + valid;
    }
    matcher->is_copied = at > 0;
    return at > 0 ? tbox_buffer_add(copy, tbox_slice_from(text, at)) : 0;
}

/* How much longer the copy is than the text, up to an offset in the one or the other. */
static size_t growth_before(const tbox_matcher_t *matcher, size_t offset, bool is_in_copy)
{
    size_t low = 0, high = matcher->stray_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (matcher->strays[middle] + (is_in_copy ? middle * STAND_IN_GROWTH : 0) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low * STAND_IN_GROWTH;
}

static int match_widened(tbox_matcher_t *matcher, size_t start, regmatch_t groups[], size_t count)
{
    const int answer = match(matcher, tbox_buffer_slice(&matcher->copy),
                             start + growth_before(matcher, start, false), groups, count);
    for (size_t i = 0; answer > 0 && i < count; i++) {
        if (groups[i].rm_so < 0)
            continue;
        groups[i].rm_so -= (regoff_t)growth_before(matcher, (size_t)groups[i].rm_so, true);
        groups[i].rm_eo -= (regoff_t)growth_before(matcher, (size_t)groups[i].rm_eo, true);
    }
    return answer;
}

int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count)
{
    const tbox_regex_t *regex = matcher->regex;
    matcher->is_copied = false;
    matcher->stray_count = 0;
    matcher->unit = regex->unit_of_ascii;
    if (regex->unit_of_other == BYTES || tbox_utf8_is_ascii(text))
        return match(matcher, text, 0, groups, count);
    matcher->unit = CHARACTERS;
    return widen(matcher, text) < 0 ? -1 : tbox_match_from(matcher, text, 0, groups, count);
}

int tbox_match_from(tbox_matcher_t *matcher, tbox_slice_t text, size_t start, regmatch_t groups[],
                    size_t count)
{
    return matcher->stray_count > 0 ? match_widened(matcher, start, groups, count)
                                    : match(matcher, text, start, groups, count);
}
