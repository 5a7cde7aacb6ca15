#include "tbox/regex.h"

#include <errno.h>
#include <pthread.h>

#include "tbox/memory.h"

struct tbox_matcher {
    regex_t compiled;
    tbox_buffer_t subject;
    tbox_matcher_t *next;
};

struct tbox_regex {
    char *pattern;
    int flags;
    pthread_mutex_t lock;
    tbox_matcher_t *idle;
};

static tbox_matcher_t *new_matcher(const tbox_regex_t *regex)
{
    tbox_matcher_t *matcher = tbox_new(1, sizeof *matcher);
    if (matcher == NULL)
        return NULL;
    int error = regcomp(&matcher->compiled, regex->pattern, regex->flags);
    if (error == 0)
        return matcher;
    char cause[128];
    regerror(error, &matcher->compiled, cause, sizeof cause);
    tbox_set_error("bad regular expression %s: %s", tbox_show(tbox_slice_of(regex->pattern)).text,
                   cause);
    free(matcher);
    return NULL;
}

tbox_regex_t *tbox_regex_new(const char *pattern, bool extended)
{
    tbox_regex_t *regex = tbox_new(1, sizeof *regex);
    if (regex == NULL)
        return NULL;
    *regex = (tbox_regex_t){.pattern = tbox_string(tbox_slice_of(pattern)),
                            .flags = extended ? REG_EXTENDED : 0,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (regex->pattern == NULL || (regex->idle = new_matcher(regex)) == NULL) {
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
        regfree(&matcher->compiled);
        tbox_buffer_free(&matcher->subject);
        free(matcher);
    }
    pthread_mutex_destroy(&regex->lock);
    free(regex->pattern);
    free(regex);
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

int tbox_match(tbox_matcher_t *matcher, tbox_slice_t text, regmatch_t groups[], size_t count)
{
    /* REG_STARTEND lets the text hold NUL, but sanitizers still expect one at its end. */
    matcher->subject.size = 0;
    if (tbox_buffer_add(&matcher->subject, text) < 0)
        return -1;
    regmatch_t whole, *bounds = count > 0 ? groups : &whole;

    /* Out of memory, glibc answers "no match", and only errno tells. But malloc may also set that
     * on its way to success, so there is a second try. */
    for (int tries = 0; tries < 2; tries++) {
        *bounds = (regmatch_t){.rm_so = 0, .rm_eo = (regoff_t)text.size};
        errno = 0;
        int result =
            regexec(&matcher->compiled, matcher->subject.data, count, bounds, REG_STARTEND);
        if (errno != ENOMEM && (result == 0 || result == REG_NOMATCH))
            return result == 0;
    }
    return tbox_fail("out of memory");
}
