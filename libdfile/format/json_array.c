/* A layer that makes a JSON array into records that can be cut apart anywhere in the file.
 *
 * Which commas are the array's own can only be told by reading from its start, so that is done
 * here, as the bytes go by. Each of them, and the closing bracket, becomes DFILE_JSON_ITEM_END,
 * which is nowhere else in sound JSON; the opening bracket becomes a space. Only quotes and
 * brackets are followed. The parser checks the items. */
#include <inttypes.h>

#include "codecs.h"
#include "json.h"
#include "tbox/text.h"

typedef enum { BEFORE_ARRAY, BEFORE_ITEM, IN_ITEM, IN_STRING, IN_ESCAPE, AFTER_ARRAY } place_t;

typedef struct {
    place_t place;
    uint64_t depth;        /* within the item */
    uint64_t items, lines; /* that have ended */
} progress_t;

typedef struct {
    dfile_source_t source, *below;
    progress_t progress;
} array_t;

static int refuse(const progress_t *progress, const char *reason)
{
    if (progress->place == BEFORE_ARRAY || progress->place == AFTER_ARRAY)
        return tbox_fail("line %" PRIu64 ": %s", progress->lines + 1, reason);
    return tbox_fail("record %" PRIu64 " (line %" PRIu64 "): %s", progress->items + 1,
                     progress->lines + 1, reason);
}

static inline int follow_item(progress_t *progress, char *byte)
{
    const char c = *byte;
    if (c == '"') {
        progress->place = IN_STRING;
    } else if (c == '{' || c == '[') {
        progress->depth++;
    } else if ((c == '}' || c == ']') && progress->depth > 0) {
        progress->depth--;
    } else if ((c == ',' || c == ']') && progress->depth == 0) {
        progress->place = c == ',' ? BEFORE_ITEM : AFTER_ARRAY;
        progress->items++;
        *byte = DFILE_JSON_ITEM_END;
    } else if (c == DFILE_JSON_ITEM_END) {
        return refuse(progress, "a control character stands between values");
    }
    return 0;
}

/* For all but white space. */
static int follow_between_items(progress_t *progress, char *byte)
{
    const char c = *byte;
    if (progress->place == AFTER_ARRAY)
        return refuse(progress, "text follows the end of the array");
    if (progress->place == BEFORE_ITEM) {
        if (c == ',' || (c == ']' && progress->items > 0))
            return refuse(progress, "the array has a comma too many");
        progress->place = IN_ITEM;
        return follow_item(progress, byte);
    }
    if (c == '[') {
        progress->place = BEFORE_ITEM;
        *byte = ' ';
        return 0;
    }
    if (memchr(TBOX_UTF8_BOM, c, strlen(TBOX_UTF8_BOM)) != NULL)
        return 0;
    if (c == '\0' || (unsigned char)c >= 0xfe)
        return tbox_fail("the file looks like UTF-16; give the option encoding=UTF-16");
    return refuse(
        progress,
        c == '{' ? "this is an object, not an array of them; if there is one "
                   "on each line, give the option jsonl, and if the array is within it, root=KEY"
                 : "the file does not start a JSON array");
}

static int follow(progress_t *progress, char *at, const char *end)
{
    for (; at < end; at++) {
        const char c = *at;
        if (progress->place == IN_STRING || progress->place == IN_ESCAPE) {
            if (c == '\n' || c == DFILE_JSON_ITEM_END)
                return refuse(progress, "a string lacks its closing quote, or holds a control "
                                        "character with no escape");
            if (progress->place == IN_ESCAPE)
                progress->place = IN_STRING;
            else if (c == '"' || c == '\\')
                progress->place = c == '"' ? IN_ITEM : IN_ESCAPE;
        } else if (c == ' ' || c == '\n' || c == '\r' || c == '\t') {
            progress->lines += c == '\n';
        } else if ((progress->place == IN_ITEM ? follow_item(progress, at)
                                               : follow_between_items(progress, at)) < 0) {
            return -1;
        }
    }
    return 0;
}

static ssize_t read_array(dfile_source_t *source, char *bytes, size_t room)
{
    array_t *self = (array_t *)source;
    progress_t progress = self->progress;
    const ssize_t size = self->below->read(self->below, bytes, room);
    if (size == 0 && progress.place != BEFORE_ARRAY && progress.place != AFTER_ARRAY)
        return refuse(&progress, "the file ends before the array does: it is truncated, or a "
                                 "bracket is missing");
    if (size < 0 || follow(&progress, bytes, bytes + size) < 0)
        return -1;
    self->progress = progress;
    return size;
}

static void close_array(dfile_source_t *source)
{
    array_t *self = (array_t *)source;
    self->below->close(self->below);
    free(self);
}

dfile_source_t *dfile_json_array_source(dfile_source_t *below, dfile_layout_t *fields)
{
    (void)fields;
    array_t *self = tbox_new(1, sizeof *self);
    if (self == NULL) {
        below->close(below);
        return NULL;
    }
    self->source = (dfile_source_t){.read = read_array, .close = close_array, .fd = -1};
    self->below = below;
    return &self->source;
}
