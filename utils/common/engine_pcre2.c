/* Regular expressions through PCRE2's JIT compiler, where its answer must be that of POSIX.
 *
 * PCRE2 backtracks and takes the first match that it comes to; POSIX asks for the longest. Both try
 * every possibility, so they agree on whether there is a match. They also agree on where it and its
 * groups lie if the pattern is a chain: a row of one-character items, each perhaps repeated, with
 * no alternation and no repeated group. For take two ways to match a chain from one start, and end
 * each item at the later of its two ends. Its characters are some that it took in one way, and no
 * fewer than it took in one of them, so this is a match too. Hence there is one match in which
 * every item ends latest: POSIX's longest, and the first that greedy backtracking comes to.
 *
 * So a chain is left to PCRE2 entirely, and for other patterns it says only yes or no. The pattern
 * is spelled out afresh, a character at a time, and declined at anything unusual: a back-reference,
 * an anchor in the middle, a repeated repetition, a collating element, an escape such as \w. Which
 * characters beyond ASCII are in a class such as [:alpha:] is left to the C library too. */
#include "engines.h"

#ifdef HAVE_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "tbox/utf8.h"

/* Backtracking can take exponential time; past this many steps, a text is left to regexec. */
enum { MOST_STEPS = 10000 };

/* The proof is of plain backtracking. PCRE2's short cuts are off: in 10.42 they lose matches. */
#define NO_SHORT_CUTS (PCRE2_NO_START_OPTIMIZE | PCRE2_NO_AUTO_POSSESS)

typedef enum { BRANCH_START, CHARACTER, GROUP, OTHER } item_t;

typedef struct {
    const char *rest;
    bool extended, is_utf8;
    size_t depth;
    item_t last;
    bool is_chain, has_class, failed;
    tbox_buffer_t text;
} translation_t;

typedef struct {
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    const PCRE2_SIZE *offsets;
    bool is_chain, needs_ascii;
} program_t;

static void put(translation_t *self, const char *text, size_t size)
{
    self->failed |= tbox_buffer_add(&self->text, (tbox_slice_t){text, size}) < 0;
}

static void put_item(translation_t *self, const char *text, item_t item)
{
    put(self, text, strlen(text));
    self->last = item;
}

static void copy_character(translation_t *self)
{
    const unsigned code =
        self->is_utf8 ? tbox_utf8_take(&self->rest) : (unsigned char)*self->rest++;
    self->failed |= tbox_buffer_format(&self->text, "\\x{%x}", code) < 0;
    self->last = CHARACTER;
}

/* The size of the operator, one of ( ) { } | + ?, if it is at `at`; or else 0. */
static size_t operator_size(const translation_t *self, const char *at, char sign)
{
    if (self->extended)
        return at[0] == sign;
    return at[0] == '\\' && at[1] == sign ? 2 : 0;
}

static bool take_operator(translation_t *self, char sign)
{
    size_t size = operator_size(self, self->rest, sign);
    self->rest += size;
    return size > 0;
}

static bool take(translation_t *self, char sign)
{
    if (*self->rest != sign)
        return false;
    self->rest++;
    return true;
}

static void copy_bracket(translation_t *self)
{
    const char *last = self->rest + tbox_bracket_size(self->rest) - 1;
    self->rest++;
    put_item(self, take(self, '^') ? "[^" : "[", OTHER);
    while (self->rest < last && !self->failed) {
        const char *at = self->rest;
        if (at[0] == '[' && strchr(":.=", at[1]) != NULL) {
            self->failed = at[1] != ':';
            self->has_class |= strncmp(at, "[:digit:]", strlen("[:digit:]")) != 0;
            self->rest = strchr(at, ']') + 1;
            put(self, at, (size_t)(self->rest - at));
            continue;
        }
        copy_character(self);
        if (self->rest + 1 < last && take(self, '-')) {
            self->failed |= *self->rest == '[';
            put(self, "-", 1);
            copy_character(self);
        }
    }
    self->rest = last + 1;
    put_item(self, "]", CHARACTER);
}

static void put_repetition(translation_t *self, const char *text)
{
    self->failed |= self->last != CHARACTER && self->last != GROUP;
    self->is_chain &= self->last == CHARACTER;
    put_item(self, text, OTHER);
}

static void copy_interval(translation_t *self)
{
    size_t size = strspn(self->rest, "0123456789,");
    put_repetition(self, self->rest[0] == ',' ? "{0" : "{");
    put(self, self->rest, size);
    put(self, "}", 1);
    self->rest += size;
    self->failed |= !take_operator(self, '}');
}

static void translate_next(translation_t *self)
{
    if (take_operator(self, '(')) {
        self->depth++;
        put_item(self, "(", BRANCH_START);
    } else if (take_operator(self, ')')) {
        self->failed |= self->depth-- == 0;
        put_item(self, ")", GROUP);
    } else if (take_operator(self, '|')) {
        self->is_chain = false;
        put_item(self, "|", BRANCH_START);
    } else if (take_operator(self, '{')) {
        copy_interval(self);
    } else if (take_operator(self, '+')) {
        put_repetition(self, "+");
    } else if (take_operator(self, '?')) {
        put_repetition(self, "?");
    } else if (take(self, '*')) {
        put_repetition(self, "*");
    } else if (take(self, '^')) {
        self->failed |= self->depth > 0 || self->last != BRANCH_START;
        put_item(self, "\\A", OTHER);
    } else if (take(self, '$')) {
        self->failed |= self->depth > 0 || (*self->rest && !operator_size(self, self->rest, '|'));
        put_item(self, "\\z", OTHER);
    } else if (take(self, '.')) {
        put_item(self, "[^\\x00]", CHARACTER);
    } else if (*self->rest == '[') {
        copy_bracket(self);
    } else {
        if (take(self, '\\'))
            self->failed |=
                strchr(self->extended ? ".[]\\*^$/-(){}|+?" : ".[]\\*^$/-", *self->rest) == NULL;
        copy_character(self);
    }
}

static pcre2_code *compile_code(program_t *program, const char *pattern, bool extended,
                                bool is_utf8)
{
    translation_t self = {
        .rest = pattern, .extended = extended, .is_utf8 = is_utf8, .is_chain = true};
    while (*self.rest != '\0' && !self.failed)
        translate_next(&self);
    program->is_chain = self.is_chain;
    program->needs_ascii = is_utf8 && self.has_class;

    int error;
    PCRE2_SIZE error_offset;
    tbox_slice_t text = tbox_buffer_slice(&self.text);
    pcre2_code *code = NULL;
    if (!self.failed)
        code =
            pcre2_compile((PCRE2_SPTR)text.data, text.size,
                          NO_SHORT_CUTS | (is_utf8 ? PCRE2_UTF : 0), &error, &error_offset, NULL);
    tbox_buffer_free(&self.text);
    return code;
}

static void release(void *program)
{
    program_t *self = program;
    pcre2_match_context_free(self->limits);
    pcre2_match_data_free(self->data);
    pcre2_code_free(self->code);
    free(self);
}

static void *compile(const char *pattern, bool extended, bool is_utf8)
{
    program_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    if ((self->code = compile_code(self, pattern, extended, is_utf8)) == NULL ||
        pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE) < 0 ||
        (self->data = pcre2_match_data_create_from_pattern(self->code, NULL)) == NULL ||
        (self->limits = pcre2_match_context_create(NULL)) == NULL) {
        release(self);
        return NULL;
    }
    pcre2_set_match_limit(self->limits, MOST_STEPS);
    self->offsets = pcre2_get_ovector_pointer(self->data);
    return self;
}

static int match(void *program, tbox_slice_t text, regmatch_t groups[], size_t count)
{
    const program_t *self = program;
    if (self->needs_ascii && !tbox_utf8_is_ascii(text))
        return TBOX_UNSURE;
    int result = pcre2_jit_match(self->code, (PCRE2_SPTR)text.data, text.size, 0, 0, self->data,
                                 self->limits);
    if (result == PCRE2_ERROR_NOMATCH)
        return 0;
    if (result < 0 || (count > 0 && !self->is_chain))
        return TBOX_UNSURE;
    for (size_t i = 0; i < count; i++)
        groups[i] = (regmatch_t){.rm_so = (regoff_t)self->offsets[2 * i],
                                 .rm_eo = (regoff_t)self->offsets[2 * i + 1]};
    return 1;
}

const tbox_regex_engine_t engine_pcre2 = {compile, release, match};
#endif
