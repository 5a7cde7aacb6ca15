#include "tbox/regex.h"

#include <errno.h>
#include <pthread.h>

#include "tbox/memory.h"

const tbox_regex_engine_t *tbox_regex_engine;

struct tbox_regex {
    char *pattern;
    bool extended;
    size_t group_count;

    bool is_literal, at_start, at_end;
    tbox_buffer_t literal;

    pthread_mutex_t lock;
    tbox_matcher_t *idle;
};

struct tbox_matcher {
    const tbox_regex_t *regex;
    regex_t compiled; /* unless the pattern is a literal */
    void *program;    /* the engine's, or NULL */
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

static int compile(tbox_matcher_t *matcher)
{
    const tbox_regex_t *regex = matcher->regex;
    int error = regcomp(&matcher->compiled, regex->pattern, regex->extended ? REG_EXTENDED : 0);
    if (error != 0) {
        char cause[128];
        regerror(error, &matcher->compiled, cause, sizeof cause);
        return tbox_fail("bad regular expression %s: %s",
                         tbox_show(tbox_slice_of(regex->pattern)).text, cause);
    }
    if (tbox_regex_engine != NULL)
        matcher->program = tbox_regex_engine->compile(regex->pattern, regex->extended);
    return 0;
}

static tbox_matcher_t *new_matcher(const tbox_regex_t *regex)
{
    tbox_matcher_t *matcher = tbox_new(1, sizeof *matcher);
    if (matcher == NULL)
        return NULL;
    matcher->regex = regex;
    if (regex->is_literal || compile(matcher) == 0)
        return matcher;
    free(matcher);
    return NULL;
}

static void free_matcher(tbox_matcher_t *matcher)
{
    if (!matcher->regex->is_literal)
        regfree(&matcher->compiled);
    if (matcher->program != NULL)
        tbox_regex_engine->release(matcher->program);
    tbox_buffer_free(&matcher->subject);
    free(matcher);
}

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended)
{
    tbox_regex_t *regex = tbox_new(1, sizeof *regex);
    if (regex == NULL)
        return NULL;
    *regex = (tbox_regex_t){.pattern = tbox_string(tbox_slice_of(pattern)),
                            .extended = extended,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (regex->pattern == NULL || read_literal(regex) < 0 ||
        (regex->idle = new_matcher(regex)) == NULL) {
        tbox_regex_free(regex);
        return NULL;
    }
    regex->group_count = regex->idle->compiled.re_nsub;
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
    pthread_mutex_destroy(&regex->lock);
    tbox_buffer_free(&regex->literal);
    free(regex->pattern);
    free(regex);
}

size_t tbox_regex_groups(const tbox_regex_t *regex)
{
    return regex->group_count;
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

/* A match that ran out of memory leaves wrong states in the compiled pattern. */
static bool compile_afresh(tbox_matcher_t *matcher)
{
    regex_t fresh;
    if (regcomp(&fresh, matcher->regex->pattern, matcher->regex->extended ? REG_EXTENDED : 0) != 0)
        return false;
    regfree(&matcher->compiled);
    matcher->compiled = fresh;
    return true;
}

static int match_by_libc(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t *bounds,
                         size_t count)
{
    /* REG_STARTEND lets the text hold NUL, but sanitizers still expect one at its end. */
    matcher->subject.size = 0;
    if (tbox_buffer_add(&matcher->subject, text) < 0)
        return -1;

    /* Out of memory, glibc answers "no match", and only errno tells. But malloc may also set that
     * on its way to success, so there is a second try. */
    for (int tries = 0; tries < 2; tries++) {
        *bounds = (regmatch_t){.rm_so = 0, .rm_eo = (regoff_t)text.size};
        errno = 0;
        int result =
            regexec(&matcher->compiled, matcher->subject.data, count, bounds, REG_STARTEND);
        if (errno != ENOMEM && (result == 0 || result == REG_NOMATCH))
            return result == 0;
        if (!compile_afresh(matcher))
            break;
    }
    return tbox_fail("out of memory");
}

int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count)
{
    regmatch_t whole, *bounds = count > 0 ? groups : &whole;
    if (matcher->regex->is_literal)
        return match_literal(matcher->regex, text, bounds);
    if (matcher->program != NULL) {
        int answer = tbox_regex_engine->match(matcher->program, text, groups, count);
        if (answer != TBOX_UNSURE)
            return answer;
    }
    return match_by_libc(matcher, text, bounds, count);
}

size_t tbox_bracket_size(const char *pattern)
{
    if (pattern[0] != '[')
        return 0;
    const char *at = pattern + 1 + (pattern[1] == '^');
    for (at += *at == ']'; *at != ']'; at++) {
        if (at[0] == '[' && at[1] != '\0' && strchr(":.=", at[1]) != NULL) {
            const char *close = strstr(at + 2, (const char[]){at[1], ']', '\0'});
            at = close != NULL ? close + 1 : at;
        }
        if (*at == '\0')
            return 0;
    }
    return (size_t)(at + 1 - pattern);
}
