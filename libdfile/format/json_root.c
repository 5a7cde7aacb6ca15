/* A layer that leaves only the array that root= names, and the newlines around it, by which lines
 * are counted. Of the rest it follows only quotes and brackets, and the keys on the way. */
#include "codecs.h"
#include "json.h"
#include "tbox/text.h"

enum { LONGEST_KEY = 1000 };

typedef struct {
    dfile_source_t source, *below;
    const char *root;
    size_t depth;
    bool in_string, in_escape;

    /* The outermost objects are on the way to the array. For each, how much of the root leads to
     * it. */
    size_t way[DFILE_JSON_DEEPEST], way_count;
    size_t coming; /* the same for the value that comes next; or 0 if that is off the way */
    enum { SEEKING, IN_ARRAY, PAST_ARRAY } stage;
    bool has_begun;

    char key[LONGEST_KEY]; /* the last string in the innermost of those objects, with its quotes */
    size_t key_size;
} rooted_t;

static int refuse(const rooted_t *self, const char *reason)
{
    return tbox_fail("root=%s: %s", self->root, reason);
}

/* A key may hold dots of its own. */
static void match_key(rooted_t *self)
{
    const size_t matched = self->way[self->way_count - 1];
    const tbox_slice_t rest = tbox_slice_of(self->root + matched);
    char unescaped[LONGEST_KEY], *room = unescaped;
    dfile_json_cursor_t cursor = {self->key, .end = self->key + self->key_size};
    tbox_slice_t key;
    if (dfile_json_value(&cursor, &key, &room) == 0 && key.size <= rest.size &&
        (key.size == rest.size || rest.data[key.size] == '.') &&
        tbox_equal_ignoring_case(key, (tbox_slice_t){rest.data, key.size}))
        self->coming = matched + key.size + 1;
}

/* Takes the first byte of a value that the root leads to, or through. */
static int arrive(rooted_t *self, char c)
{
    const bool is_last = self->root[self->coming - 1] == '\0';
    if (is_last && c != '[')
        return refuse(self, "the value there is not an array");
    if (is_last && self->stage != SEEKING)
        return refuse(self, "the file has this key twice");
    if (is_last)
        self->stage = IN_ARRAY;
    else if (c == '{' && self->way_count < DFILE_JSON_DEEPEST)
        self->way[self->way_count++] = self->coming;
    self->coming = 0;
    return 0;
}

/* For a byte outside strings, other than white space. */
static int follow(rooted_t *self, char c)
{
    if (self->depth == 0) {
        if (!self->has_begun && memchr(TBOX_UTF8_BOM, c, strlen(TBOX_UTF8_BOM)) != NULL)
            return 0;
        if (self->has_begun || c != '{')
            return refuse(self, self->has_begun ? "text follows the end of the file's object"
                                                : "the file does not start a JSON object");
        self->has_begun = true;
        self->way_count = 1;
    }
    if (self->coming > 0 && arrive(self, c) < 0)
        return -1;
    if (c == '"') {
        self->in_string = true;
        self->key_size = 0;
    } else if (c == ':' && self->depth == self->way_count) {
        match_key(self);
    } else if (c == '{' || c == '[') {
        self->depth++;
    } else if (c == '}' || c == ']') {
        self->way_count = tbox_min(self->way_count, --self->depth);
        if (self->stage == IN_ARRAY && self->depth == self->way_count)
            self->stage = PAST_ARRAY;
    }
    return 0;
}

/* Returns how many of the bytes are kept. */
static ssize_t sift(rooted_t *self, char *bytes, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++) {
        const char c = bytes[at];
        const bool was_in_array = self->stage == IN_ARRAY, was_in_string = self->in_string;
        if (was_in_string) {
            self->in_string = self->in_escape || c != '"';
            self->in_escape = !self->in_escape && c == '\\';
        } else if (c != ' ' && c != '\n' && c != '\r' && c != '\t' && follow(self, c) < 0) {
            return -1;
        }
        if (was_in_array || self->stage == IN_ARRAY || (c == '\n' && self->stage == SEEKING))
            bytes[kept++] = c;
        else if ((was_in_string || self->in_string) && self->key_size < LONGEST_KEY)
            self->key[self->key_size++] = c;
    }
    return (ssize_t)kept;
}

static ssize_t read_rooted(dfile_source_t *source, char *bytes, size_t room)
{
    rooted_t *self = (rooted_t *)source;
    ssize_t size;
    while ((size = self->below->read(self->below, bytes, room)) > 0)
        if ((size = sift(self, bytes, (size_t)size)) != 0)
            return size;
    if (size == 0 && self->depth > 0)
        return tbox_fail("the file ends before its object does: it is truncated, or a bracket is "
                         "missing");
    return size == 0 && self->has_begun && self->stage == SEEKING
               ? refuse(self, "the file has no such key")
               : size;
}

static void close_rooted(dfile_source_t *source)
{
    rooted_t *self = (rooted_t *)source;
    self->below->close(self->below);
    free(self);
}

dfile_source_t *dfile_json_root_source(dfile_source_t *below, const char *root)
{
    if (below == NULL)
        return NULL;
    rooted_t *self = tbox_new(1, sizeof *self);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->source = (dfile_source_t){.read = read_rooted, .close = close_rooted, .fd = -1};
    self->below = below;
    self->root = root;
    return &self->source;
}
