/* Replacing a text's occurrences of another, or its matches of a pattern. */
#include "tbox/replace.h"

#include <ctype.h>

#include "tbox/utf8.h"

enum { NO_GROUP = -1 };

/* Some text, and then perhaps a group of the match. */
typedef struct tbox_replacement_part {
    tbox_slice_t text;
    int group;
} part_t;

/* Reads one character of a replacement, or one escape. Returns the group that it stands for, or
 * else leaves the byte. */
static int next_in_replacement(const char **at, char *byte)
{
    if ((*byte = *(*at)++) != '\\')
        return *byte == '&' ? 0 : NO_GROUP;
    char escaped = *(*at)++;
    *byte = (char)(escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped);
    return isdigit((unsigned char)escaped) ? escaped - '0' : NO_GROUP;
}

int tbox_replacement_parse(tbox_replacement_t *replacement, const char *text,
                           const tbox_regex_t *regex, tbox_arena_t *arena)
{
    char *bytes = tbox_arena_new(arena, strlen(text) + 1, 1);
    part_t *part = tbox_arena_new(arena, strlen(text) + 1, sizeof *part);
    if (bytes == NULL || part == NULL)
        return -1;
    *replacement = (tbox_replacement_t){part, .groups_used = 1};
    *part = (part_t){{bytes, 0}, NO_GROUP};
    for (const char *at = text; *at != '\0';) {
        if (at[0] == '\\' &&
            (at[1] == '\0' || (isalpha((unsigned char)at[1]) && !strchr("nt", at[1]))))
            return tbox_fail("the replacement has the unknown escape '%.2s'; a backslash is \\\\",
                             at);
        const int group = next_in_replacement(&at, bytes);
        if (group == NO_GROUP) {
            bytes++;
            part->text.size++;
            continue;
        }
        if ((size_t)group > tbox_regex_groups(regex))
            return tbox_fail("the replacement has \\%d, but the search has no such group; in this "
                             "kind of pattern, a group is %s",
                             group, tbox_regex_is_extended(regex) ? "( )" : "\\( \\)");
        replacement->groups_used = tbox_max(replacement->groups_used, (size_t)group + 1);
        part++->group = group;
        *part = (part_t){{bytes, 0}, NO_GROUP};
    }
    replacement->part_count = (size_t)(part - replacement->parts) + 1;
    return 0;
}

/* A new text at the end of a buffer. Once its status is not 1, nothing more is added. The buffer's
 * size is set only at the end, so that the place to write at can stay in a register. */
typedef struct {
    tbox_buffer_t *buffer;
    size_t longest;
    char *to;
    size_t room; /* before the buffer must grow, or the text is too long */
    int status;
} output_t;

static output_t make_room(tbox_buffer_t *buffer, size_t longest, size_t made, size_t extra)
{
    output_t output = {buffer, longest, .status = -1};
    if (made + extra > longest) {
        tbox_set_error("the new value is longer than the limit of %zu MiB a record", longest >> 20);
        output.status = TBOX_TOO_LONG;
        return output;
    }
    buffer->size += made;
    const int status = tbox_buffer_reserve(buffer, extra);
    buffer->size -= made;
    if (status == 0) {
        output.to = buffer->data + buffer->size + made;
        output.room = tbox_min(buffer->capacity - buffer->size, longest) - made;
        output.status = 1;
    }
    return output;
}

static inline size_t size_made(const output_t *output)
{
    return (size_t)(output->to - output->buffer->data) - output->buffer->size;
}

static inline void add(output_t *output, const char *text, size_t size)
{
    if (size > output->room && output->status == 1)
        *output = make_room(output->buffer, output->longest, size_made(output), size);
    if (output->status != 1)
        return;
    tbox_padded_copy(output->to, text, size);
    output->to += size;
    output->room -= size;
}

static inline int finish(const output_t *output)
{
    if (output->status == 1)
        output->buffer->size += size_made(output);
    return output->status;
}

int tbox_replace_text(tbox_slice_t text, tbox_slice_t old, tbox_slice_t new, size_t longest,
                      tbox_buffer_t *result)
{
    const char *found = old.size > 0 ? memmem(text.data, text.size, old.data, old.size) : NULL;
    if (found == NULL)
        return 0;
    output_t output = make_room(result, longest, 0, 0);
    do {
        const size_t before = (size_t)(found - text.data);
        add(&output, text.data, before);
        add(&output, new.data, new.size);
        text = tbox_slice_from(text, before + old.size);
    } while ((found = memmem(text.data, text.size, old.data, old.size)) != NULL);
    add(&output, text.data, text.size);
    return finish(&output);
}

static inline void add_replacement(output_t *output, const tbox_replacement_t *replacement,
                                   const char *text, const regmatch_t groups[])
{
    for (size_t i = 0; i < replacement->part_count; i++) {
        const part_t *part = &replacement->parts[i];
        add(output, part->text.data, part->text.size);
        if (part->group != NO_GROUP && groups[part->group].rm_eo > groups[part->group].rm_so)
            add(output, text + groups[part->group].rm_so,
                (size_t)(groups[part->group].rm_eo - groups[part->group].rm_so));
    }
}

/* As in sed, an empty match does not count where the last one ended, and the search goes on from
 * the next character. */
int tbox_replace_matches(tbox_slice_t text, tbox_matcher_t *matcher,
                         const tbox_replacement_t *replacement, size_t longest,
                         tbox_buffer_t *result)
{
    regmatch_t groups[TBOX_MOST_GROUPS];
    int matched = tbox_match(matcher, text, groups, replacement->groups_used);
    if (matched <= 0)
        return matched;
    output_t output = make_room(result, longest, 0, 0);
    size_t done = 0;
    for (bool first = true; matched > 0 && output.status == 1; first = false) {
        const size_t start = (size_t)groups[0].rm_so, end = (size_t)groups[0].rm_eo;
        if (first || end > done) {
            add(&output, text.data + done, start - done);
            add_replacement(&output, replacement, text.data, groups);
            done = end;
        }
        if (!replacement->every_match || end == text.size)
            break;
        const size_t step =
            start == end ? tbox_max(tbox_utf8_size(tbox_slice_from(text, end)), 1) : 0;
        matched = tbox_match_from(matcher, text, end + step, groups, replacement->groups_used);
    }
    add(&output, text.data + done, text.size - done);
    return matched < 0 ? -1 : finish(&output);
}
