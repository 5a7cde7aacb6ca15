/* Text. It is counted in UTF-8 characters, and a byte that is not part of one counts as one. */
#include "tbox/text.h"
#include "call.h"
#include "evaluate.h"
#include "functions.h"
#include "sexpr/clause.h"
#include "tbox/replace.h"
#include "tbox/unicode.h"
#include "tbox/utf8.h"

enum { LEFT, RIGHT, ANYWHERE };
enum { LOWER, UPPER };
enum { WIDEST_PADDING = 32767 };

/* Moves past up to `most` characters, and returns how many there were. */
static inline uint64_t skip(tbox_slice_t *text, uint64_t most)
{
    uint64_t count = 0;
    while (text->size > 0 && count < most) {
        const size_t ahead = tbox_min(tbox_min(text->size, 8), most - count);
        const uint64_t high = tbox_load_word(text->data) & tbox_repeat_byte(0x80);
        const size_t ascii = tbox_min(high != 0 ? (size_t)__builtin_ctzll(high) / 8 : 8, ahead);
        *text = tbox_slice_from(*text, ascii > 0 ? ascii : tbox_max(tbox_utf8_size(*text), 1));
        count += tbox_max(ascii, 1);
    }
    return count;
}

static int64_t length_of(tbox_slice_t text)
{
    return (int64_t)skip(&text, UINT64_MAX);
}

/* Text that is made from ( text X ) still goes by bytes. */
static int keep_options(where_expression_t *expression, where_node_t *node)
{
    if (node->arguments->type.kind == DFILE_TEXT && node->arguments->constant == NULL)
        node->type.kind = DFILE_TEXT;
    return where_keep_options(expression, node);
}

/* The value is still its field's, so the field's sample speaks for it. */
static int keep_notation(where_expression_t *expression, where_node_t *node)
{
    const dfile_type_t from = node->arguments->type;
    if (keep_options(expression, node) < 0)
        return -1;
    if (from.kind <= DFILE_TEXT && from.notation != NULL)
        node->type.notation = from.notation;
    return 0;
}

static bool has_any(tbox_slice_t text, const char *bytes)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '\0' && strchr(bytes, text.data[i]) != NULL)
            return true;
    return false;
}

static bool has_letter_or_digit(tbox_slice_t text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned)(tbox_lower(text.data[i]) - 'a') < 26 || (unsigned)(text.data[i] - '0') < 10)
            return true;
    return false;
}

/* Constants that are put into one value, or taken out, leave its decimal mark as it was, unless
 * they hold a mark. If they are only signs and spaces, the field's sample still speaks for it too.
 */
static int keep_marks(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *source = NULL;
    bool changes_words = false;
    for (const where_node_t *each = node->arguments; each < node->arguments + node->count; each++) {
        if (each->constant != NULL ? has_any(each->constant->text, ".,") : source != NULL)
            return 0;
        if (each->constant != NULL)
            changes_words |= has_letter_or_digit(each->constant->text);
        else
            source = each;
    }
    if (source == NULL || source->type.kind != DFILE_UNTYPED)
        return 0;
    node->type.point = source->type.point;
    node->type.notation = source->type.notation;
    return changes_words ? dfile_derive_notation(&node->type, &expression->arena) : 0;
}

static int same_texts(where_run_t *run, const where_node_t *node, dfile_texts_t *result)
{
    return where_texts(run, node->arguments, result);
}

static int concat(where_call_t *call)
{
    size_t size = 0;
    for (size_t i = 0; i < call->node->count; i++)
        size += call->arguments[i].text.size;
    int status = where_check_size(size);
    for (size_t i = 0; status == 0 && i < call->node->count; i++)
        status = where_add_text(call->text, call->arguments[i].text);
    return status;
}

static int length(where_call_t *call)
{
    call->whole = length_of(call->arguments[0].text);
    return 0;
}

static int change_case(where_call_t *call)
{
    return tbox_change_case(call->arguments[0].text, call->node->function->variant == UPPER,
                            call->text);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int trim(where_call_t *call)
{
    tbox_slice_t text = call->arguments[0].text;
    while (text.size > 0 && is_space(text.data[0]))
        text = tbox_slice_from(text, 1);
    while (text.size > 0 && is_space(text.data[text.size - 1]))
        text.size--;
    return where_add_text(call->text, text);
}

static const char counting_from_one[] = "counting starts at 1, or at -1 from the end, never at 0";

static int prepare_position(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *position = &node->arguments[node->function->variant];
    if (position->constant != NULL && position->constant->units == 0)
        return sexpr_fail(position->source, "%s", counting_from_one);
    return keep_options(expression, node);
}

/* A start before the first character is the first. */
static int substring(where_call_t *call)
{
    tbox_slice_t text = call->arguments[0].text;
    const int64_t start = call->arguments[1].whole;
    const int64_t count = call->node->count > 2 ? call->arguments[2].whole : INT64_MAX;
    if (start == 0)
        return where_call_fail(call, 1, WHERE_REFUSED, "%s", counting_from_one);
    if (count < 0)
        return where_call_fail(call, 2, WHERE_REFUSED, "a substring cannot have %lld characters",
                               (long long)count);
    const int64_t before = start > 0 ? start - 1 : length_of(text) + start;
    skip(&text, before > 0 ? (uint64_t)before : 0);
    tbox_slice_t rest = text;
    skip(&rest, (uint64_t)count);
    return where_add_text(call->text, (tbox_slice_t){text.data, text.size - rest.size});
}

static int prepare_pad(where_expression_t *expression, where_node_t *node)
{
    const where_node_t *filler = &node->arguments[node->count - 1];
    if (node->count > 2 && length_of(filler->constant->text) != 1)
        return sexpr_fail(filler->source, "expected one character to pad with, not %s",
                          tbox_show(filler->constant->text).text);
    const where_constant_t *width = node->arguments[1].constant;
    const size_t most = width != NULL && width->units >= 0 ? (size_t)width->units : SIZE_MAX;
    node->added_size =
        tbox_min(most, WIDEST_PADDING) * (node->count > 2 ? filler->constant->text.size : 1);
    return keep_options(expression, node);
}

/* Text that is too wide already is never cut. */
static int pad(where_call_t *call)
{
    static const char space[1 + TBOX_PADDING] = " ";
    const tbox_slice_t text = call->arguments[0].text;
    const tbox_slice_t filler =
        call->node->count > 2 ? call->arguments[2].text : (tbox_slice_t){space, 1};
    const int64_t width = call->arguments[1].whole;
    if (width > WIDEST_PADDING)
        return where_call_fail(call, 1, WHERE_REFUSED, "a width of %lld is past the limit of %d",
                               (long long)width, WIDEST_PADDING);
    const bool on_left = call->node->function->variant == LEFT;
    if (!on_left && where_add_text(call->text, text) < 0)
        return -1;
    for (int64_t count = length_of(text); count < width; count++)
        if (where_add_text(call->text, filler) < 0)
            return -1;
    return on_left ? where_add_text(call->text, text) : 0;
}

static int replace(where_call_t *call)
{
    const where_argument_t *arguments = call->arguments;
    return where_end_replacing(call, tbox_replace_text(arguments[0].text, arguments[1].text,
                                                       arguments[2].text, DFILE_LONGEST_RECORD,
                                                       call->text));
}

/* Takes the text before the next separator. After the last part, the rest has no data. */
static tbox_slice_t take_part(tbox_slice_t *rest, tbox_slice_t separator)
{
    const char *found = memmem(rest->data, rest->size, separator.data, separator.size);
    const tbox_slice_t part = {rest->data,
                               found != NULL ? (size_t)(found - rest->data) : rest->size};
    *rest = found != NULL ? tbox_slice_from(*rest, part.size + separator.size) : (tbox_slice_t){0};
    return part;
}

static int split(where_call_t *call)
{
    const tbox_slice_t separator = call->arguments[1].text;
    int64_t wanted = call->arguments[2].whole;
    if (wanted == 0)
        return where_call_fail(call, 2, WHERE_REFUSED, "%s", counting_from_one);
    if (wanted < 0) {
        wanted++;
        for (tbox_slice_t rest = call->arguments[0].text; rest.data != NULL; wanted++)
            take_part(&rest, separator);
    }
    for (tbox_slice_t rest = call->arguments[0].text; rest.data != NULL && wanted > 0;) {
        const tbox_slice_t part = take_part(&rest, separator);
        if (--wanted == 0)
            return where_add_text(call->text, part);
    }
    return 0;
}

static int has_part(where_call_t *call)
{
    const tbox_slice_t text = call->arguments[0].text, part = call->arguments[1].text;
    const int where = call->node->function->variant;
    if (part.size > text.size)
        call->whole = false;
    else if (where == ANYWHERE)
        call->whole = memmem(text.data, text.size, part.data, part.size) != NULL;
    else
        call->whole = tbox_padded_equal(
            (tbox_slice_t){text.data + (where == LEFT ? 0 : text.size - part.size), part.size},
            part);
    return 0;
}

/* The variant of `substring` and `split` is their argument that is a position. */
const where_function_t where_text[] = {
    {"text", "X", "t", DFILE_TEXT, keep_notation, .texts = same_texts},
    {"concat", "X...", "e*", DFILE_UNTYPED, keep_marks, WHERE_GIVES_TEXT(concat)},
    {"length", "X", "e", DFILE_NUMBER, WHERE_GIVES_WHOLE(length)},
    {"upper", "X", "t", DFILE_UNTYPED, keep_notation, WHERE_GIVES_TEXT(change_case),
     .variant = UPPER},
    {"lower", "X", "t", DFILE_UNTYPED, keep_notation, WHERE_GIVES_TEXT(change_case),
     .variant = LOWER},
    {"trim", "X", "t", DFILE_UNTYPED, keep_notation, WHERE_GIVES_TEXT(trim)},
    {"substring", "X START [COUNT]", "tw[w", DFILE_UNTYPED, prepare_position,
     WHERE_GIVES_TEXT(substring), .variant = 1},
    {"split", "X SEPARATOR N", "ttw", DFILE_UNTYPED, prepare_position, WHERE_GIVES_TEXT(split),
     .variant = 2},
    {"pad-left", "X WIDTH [CHAR]", "tw[k", DFILE_UNTYPED, prepare_pad, WHERE_GIVES_TEXT(pad),
     .variant = LEFT},
    {"pad-right", "X WIDTH [CHAR]", "tw[k", DFILE_UNTYPED, prepare_pad, WHERE_GIVES_TEXT(pad),
     .variant = RIGHT},
    {"replace", "X OLD NEW", "tee", DFILE_UNTYPED, keep_marks, WHERE_GIVES_TEXT(replace)},
    {"starts-with", "X PREFIX", "tt", WHERE_GIVES_TRUTH(has_part), .variant = LEFT,
     .is_sure = true},
    {"ends-with", "X SUFFIX", "tt", WHERE_GIVES_TRUTH(has_part), .variant = RIGHT, .is_sure = true},
    {"contains", "X PART", "tt", WHERE_GIVES_TRUTH(has_part), .variant = ANYWHERE, .is_sure = true},
    {0},
};
