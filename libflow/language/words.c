/* The words that many steps take: fields, keys and counts. */
#include "flow/parse.h"
#include "tbox/text.h"

/* People write a field as they do in expressions. A name that really starts with $ comes first. */
static tbox_slice_t name_in(const dfile_layout_t *layout, const sexpr_t *word)
{
    const tbox_slice_t name = tbox_slice_of(word->text);
    const bool is_marked = word->bare > 0 && name.data[0] == '$' && name.size > 1;
    return is_marked && dfile_layout_find(layout, name) < 0 ? tbox_slice_from(name, 1) : name;
}

ssize_t flow_parse_field(const dfile_layout_t *layout, const sexpr_t *word)
{
    if (sexpr_atom(word, "a field's name") == NULL)
        return -1;
    const ssize_t field = dfile_layout_require(layout, name_in(layout, word));
    return field < 0 ? sexpr_fail_within(word) : field;
}

ssize_t flow_parse_unused_field(const dfile_layout_t *layout, const sexpr_t *word)
{
    if (sexpr_atom(word, "a field's name") == NULL)
        return -1;
    const ssize_t field = dfile_layout_find(layout, name_in(layout, word));
    return field >= 0 ? field : flow_parse_field(layout, word);
}

const char *flow_parse_name(const sexpr_t *word)
{
    if (sexpr_atom(word, "a field's name") == NULL)
        return NULL;
    if (word->text[0] == '\0' || (word->bare > 0 && word->text[0] == '$')) {
        sexpr_fail(word, "expected a name for the field, with no $ before it");
        return NULL;
    }
    return word->text;
}

int flow_parse_key_part(dfile_key_t *key, const sexpr_t *word)
{
    if (sexpr_atom(word, "a key, such as charge.d.n") == NULL)
        return -1;
    if (dfile_key_parse_part(key, name_in(key->layout, word)) == 0)
        return 0;
    if (word->text[0] == '-' || sexpr_is(word, "desc") || sexpr_is(word, "descending"))
        return sexpr_fail(word, "unknown field %s; a key that descends is written FIELD.d",
                          tbox_show(tbox_slice_of(word->text)).text);
    return sexpr_fail_within(word);
}

dfile_key_t *flow_parse_key(const flow_stream_t *stream, const sexpr_t *list, size_t first)
{
    dfile_key_t *key = flow_new_key(stream->step->run, stream->layout);
    for (size_t i = first; key != NULL && list != NULL && i < list->count; i++)
        if (flow_parse_key_part(key, &list->items[i]) < 0)
            return NULL;
    return key;
}

dfile_key_t *flow_parse_order(const flow_stream_t *stream, const sexpr_t *list, bool ranks)
{
    dfile_key_t *key = flow_new_key(stream->step->run, stream->layout);
    for (size_t i = 1; key != NULL && list != NULL && i < list->count; i++) {
        if (flow_parse_key_part(key, &list->items[i]) < 0 || dfile_key_order_by_value(&key, 1) < 0)
            return NULL;
        key->parts[key->count - 1].ranks = ranks;
    }
    return key;
}

int flow_parse_count(const sexpr_t *word, uint64_t least, uint64_t most, uint64_t *count)
{
    if (sexpr_atom(word, "a whole number") == NULL)
        return -1;
    if (tbox_parse_count(tbox_slice_of(word->text), least, most, count) < 0)
        return sexpr_fail_within(word);
    return 0;
}
