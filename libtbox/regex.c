/* POSIX regular expressions, matched in the cheapest way that gives the C library's answer.
 *
 * 1. A pattern that is only a string, such as ^abc, is compared or searched for directly.
 * 2. Another, such as ^[0-9]{3}, goes to the faster engine, if the program has one and the text
 *    can be taken as bytes. The engine may decline a pattern, or be unsure of a text.
 * 3. All else goes to regexec: as characters if the pattern knows UTF-8 and either it or the text
 *    is not ASCII, and otherwise as bytes.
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

struct tbox_regex {
    char *pattern;
    bool extended, knows_utf8;
    bool is_ascii;
    bool looks_back; /* it has a ^, so it cannot be given the rest of a text alone */
    size_t group_count;

    bool is_literal, at_start, at_end;
    tbox_buffer_t literal;

    pthread_mutex_t lock;
    tbox_matcher_t *idle;
};

typedef enum { BYTES, CHARACTERS } unit_t;

struct tbox_matcher {
    const tbox_regex_t *regex;
    regex_t compiled[2]; /* for each unit, once it is needed */
    bool is_compiled[2];
    void *program; /* the engine's, or NULL */

    unit_t unit; /* of the text last given */
    bool is_copied;
    tbox_buffer_t subject;
    tbox_matcher_t *next;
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

static bool is_ascii(tbox_slice_t text)
{
    unsigned bits = 0;
    for (size_t i = 0; i < text.size; i++)
        bits |= (unsigned char)text.data[i];
    return bits < 0x80;
}

static bool looks_back(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at += tbox_max(tbox_bracket_size(at), 1))
        if (*at == '^' || (*at == '\\' && at[1] == '['))
            return true;
    return false;
}

/* regcomp and regexec go by the thread's locale. Returns the one to go back to, or 0. */
static locale_t enter_locale(unit_t unit)
{
    if (unit == BYTES)
        return uselocale((locale_t)0);
    const locale_t utf8 = tbox_utf8_locale();
    return utf8 != (locale_t)0 ? uselocale(utf8) : utf8;
}

static int compile(tbox_matcher_t *matcher, unit_t unit)
{
    const tbox_regex_t *regex = matcher->regex;
    regex_t *compiled = &matcher->compiled[unit];
    const locale_t own = enter_locale(unit);
    if (own == (locale_t)0)
        return -1;
    const int error = regcomp(compiled, regex->pattern, regex->extended ? REG_EXTENDED : 0);
    uselocale(own);
    if ((matcher->is_compiled[unit] = error == 0))
        return 0;
    char cause[128];
    regerror(error, compiled, cause, sizeof cause);
    return tbox_fail("bad regular expression %s: %s", tbox_show(tbox_slice_of(regex->pattern)).text,
                     cause);
}

static void discard(tbox_matcher_t *matcher, unit_t unit)
{
    if (matcher->is_compiled[unit])
        regfree(&matcher->compiled[unit]);
    matcher->is_compiled[unit] = false;
}

static unit_t usual_unit(const tbox_regex_t *regex)
{
    return regex->knows_utf8 && !regex->is_ascii ? CHARACTERS : BYTES;
}

static tbox_matcher_t *new_matcher(const tbox_regex_t *regex)
{
    tbox_matcher_t *matcher = tbox_new(1, sizeof *matcher);
    if (matcher == NULL)
        return NULL;
    matcher->regex = regex;
    if (regex->is_literal)
        return matcher;
    if (compile(matcher, usual_unit(regex)) < 0) {
        free(matcher);
        return NULL;
    }
    if (tbox_regex_engine != NULL && usual_unit(regex) == BYTES)
        matcher->program = tbox_regex_engine->compile(regex->pattern, regex->extended);
    return matcher;
}

static void free_matcher(tbox_matcher_t *matcher)
{
    discard(matcher, BYTES);
    discard(matcher, CHARACTERS);
    if (matcher->program != NULL)
        tbox_regex_engine->release(matcher->program);
    tbox_buffer_free(&matcher->subject);
    free(matcher);
}

static tbox_regex_t *new_regex(const char *pattern, bool extended, bool knows_utf8)
{
    tbox_regex_t *regex = tbox_new(1, sizeof *regex);
    if (regex == NULL)
        return NULL;
    *regex = (tbox_regex_t){.pattern = tbox_string(tbox_slice_of(pattern)),
                            .extended = extended,
                            .knows_utf8 = knows_utf8,
                            .is_ascii = is_ascii(tbox_slice_of(pattern)),
                            .looks_back = looks_back(pattern),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (regex->pattern == NULL || tbox_check_escapes(pattern) < 0 || read_literal(regex) < 0 ||
        (regex->idle = new_matcher(regex)) == NULL) {
        tbox_regex_free(regex);
        return NULL;
    }
    regex->group_count = regex->idle->compiled[usual_unit(regex)].re_nsub;
    return regex;
}

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended)
{
    return new_regex(pattern, extended, false);
}

tbox_regex_t *tbox_regex_new_utf8(const char *pattern)
{
    const tbox_slice_t text = tbox_slice_of(pattern);
    return new_regex(pattern, true, tbox_utf8_valid_size(text) == text.size);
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
    assert(!matcher->regex->is_literal && start <= text.size);
#ifndef REG_STARTEND
    if (memchr(text.data, '\0', text.size) != NULL)
        return tbox_fail(
            "%s holds a NUL byte, which this C library's regular expressions cannot match",
            tbox_show(text).text);
#endif
    if (!matcher->is_copied) { /* regexec needs a NUL at the end */
        matcher->subject.size = 0;
        if (tbox_buffer_add(&matcher->subject, text) < 0)
            return -1;
        matcher->is_copied = true;
    }

    /* When memory runs out, glibc answers "no match", and only errno shows it. But malloc may set
     * errno and still succeed, so there is a second try. The pattern is compiled anew for that, as
     * the failure may have left wrong states cached in it. */
    for (int tries = 0; tries < 2; tries++, discard(matcher, unit)) {
        if (!matcher->is_compiled[unit] && compile(matcher, unit) < 0)
            return -1;
        const locale_t own = enter_locale(unit);
        errno = 0;
        const int result = execute(&matcher->compiled[unit], tbox_buffer_slice(&matcher->subject),
                                   start, bounds, count);
        const bool sure = errno != ENOMEM && (result == 0 || result == REG_NOMATCH);
        uselocale(own);
        if (sure)
            return result == 0;
    }
    return tbox_fail("out of memory");
}

static inline __attribute__((always_inline)) int
match(tbox_matcher_t *matcher, tbox_slice_t text, size_t start, regmatch_t groups[], size_t count)
{
    const tbox_regex_t *regex = matcher->regex;
    const tbox_slice_t rest = tbox_slice_from(text, start);
    regmatch_t whole, *bounds = count > 0 ? groups : &whole;
    int answer = TBOX_UNSURE;
    if (regex->is_literal)
        answer = start > 0 && regex->at_start ? 0 : match_literal(regex, rest, bounds);
    else if (matcher->program != NULL && matcher->unit == BYTES &&
             (start == 0 || !regex->looks_back))
        answer = tbox_regex_engine->match(matcher->program, rest, groups, count);
    if (answer == TBOX_UNSURE)
        return match_by_libc(matcher, text, start, bounds, count);
    shift(groups, answer > 0 ? count : 0, start);
    return answer;
}

int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count)
{
    const tbox_regex_t *regex = matcher->regex;
    const bool characters = regex->knows_utf8 && !regex->is_literal &&
                            !(regex->is_ascii && is_ascii(text)) &&
                            tbox_utf8_valid_size(text) == text.size;
    matcher->unit = characters ? CHARACTERS : BYTES;
    matcher->is_copied = false;
    return match(matcher, text, 0, groups, count);
}

int tbox_match_from(tbox_matcher_t *matcher, tbox_slice_t text, size_t start, regmatch_t groups[],
                    size_t count)
{
    return match(matcher, text, start, groups, count);
}
