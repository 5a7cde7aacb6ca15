/* Making a key: its parts, as they are written and as their fields' types have them. */
#include "dfile/key.h"

#include "../value/ordering.h"
#include "tbox/text.h"

int dfile_key_add(dfile_key_t *key, dfile_key_part_t part)
{
    if (TBOX_RESERVE(key->parts, key->capacity, key->count + 1) < 0)
        return -1;
    if (!part.stated && part.method == DFILE_BY_BYTES && key->layout != NULL &&
        key->layout->types[part.field].kind == DFILE_NUMBER)
        part.method = DFILE_BY_NUMBER;
    if (part.method >= DFILE_BY_TIME && part.ordering == NULL &&
        !(part.ordering = dfile_ordering_new(&key->layout->types[part.field], 1, 1, &key->arena)))
        return -1;
    key->parts[key->count++] = part;
    return 0;
}

static dfile_key_part_t *last_part(const dfile_key_t *key)
{
    return &key->parts[key->count - 1];
}

/* Dates alone are in order as bytes, which is quicker. */
int dfile_key_order_by_value(dfile_key_t *const keys[], size_t count)
{
    dfile_type_t types[DFILE_MOST_ORDERED];
    size_t sought = 0;
    dfile_method_t method = last_part(keys[0])->method;
    bool has_text = false, has_only_dates = true;
    for (size_t i = 0; i < count; i++) {
        types[i] = keys[i]->layout->types[last_part(keys[i])->field];
        sought += !last_part(keys[i])->is_bound;
        has_text |= types[i].kind == DFILE_TEXT;
        has_only_dates &= types[i].kind == DFILE_DATE;
    }
    if (method == DFILE_BY_BYTES && !last_part(keys[0])->stated && !has_text && !has_only_dates)
        method = DFILE_BY_VALUE;
    if (method < DFILE_BY_TIME)
        return 0;
    dfile_ordering_t *ordering = dfile_ordering_new(types, count, sought, &keys[0]->arena);
    for (size_t i = 0; i < count; i++) {
        last_part(keys[i])->method = method;
        last_part(keys[i])->ordering = ordering;
    }
    return ordering != NULL ? 0 : -1;
}

/* Takes a last ".x" off the name, if x is one of the letters, and returns x. A field's own name
 * may end that way too; then it stays whole. */
static char take_suffix(const dfile_layout_t *layout, tbox_slice_t *name, const char *letters)
{
    if (name->size < 3 || name->data[name->size - 2] != '.' ||
        dfile_layout_find(layout, *name) >= 0)
        return '\0';
    char letter = tbox_lower(name->data[name->size - 1]);
    if (strchr(letters, letter) == NULL)
        return '\0';
    name->size -= 2;
    return letter;
}

int dfile_key_parse_part(dfile_key_t *key, tbox_slice_t text)
{
    tbox_slice_t name = tbox_slice_trim(text);
    char method = take_suffix(key->layout, &name, "anht");
    char direction = take_suffix(key->layout, &name, "ad");
    ssize_t field = dfile_layout_require(key->layout, name);
    if (field < 0) {
        const char *dot = memchr(name.data, '.', name.size);
        tbox_slice_t stem = {name.data, dot != NULL ? (size_t)(dot - name.data) : 0};
        if (dot != NULL && dfile_layout_find(key->layout, stem) >= 0)
            return tbox_fail("the key %s has a bad suffix; write FIELD[.a|.d][.a|.n|.t|.h]",
                             tbox_show(text).text);
        return -1;
    }
    dfile_key_part_t part = {.field = (size_t)field, .descending = direction == 'd'};
    part.stated = method != '\0' && (method != 'a' || direction != '\0'); /* .a alone: ascending */
    part.method = method == 'n'   ? DFILE_BY_NUMBER
                  : method == 't' ? DFILE_BY_TIME
                  : method == 'h' ? DFILE_BY_HIGH_EMPTY
                                  : DFILE_BY_BYTES;
    return dfile_key_add(key, part);
}

int dfile_key_parse(dfile_key_t *key, const char *text)
{
    tbox_strings_t parts = {0};
    int status = dfile_split_fields(&parts, text);
    for (size_t i = 0; i < parts.count && status == 0; i++)
        status = dfile_key_parse_part(key, tbox_slice_of(parts.items[i]));
    tbox_strings_free(&parts);
    return status;
}

void dfile_key_agree(dfile_key_t *a, dfile_key_t *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        dfile_key_part_t *first = &a->parts[i], *second = &b->parts[i];
        if (first->method == DFILE_BY_TIME || second->method == DFILE_BY_TIME) {
            first->ordering = second->ordering =
                (first->ordering != NULL ? first : second)->ordering;
            first->method = second->method = DFILE_BY_TIME;
        } else if (first->method == DFILE_BY_NUMBER || second->method == DFILE_BY_NUMBER) {
            first->method = second->method = DFILE_BY_NUMBER;
        }
    }
}

int dfile_key_spell(const dfile_key_t *key, tbox_buffer_t *text)
{
    static const char *const suffixes[][2] = {
        [DFILE_BY_BYTES] = {"", ".d"},
        [DFILE_BY_NUMBER] = {".a.n", ".d.n"},
        [DFILE_BY_HIGH_EMPTY] = {".a.h", ".d.h"},
        [DFILE_BY_TIME] = {".a.t", ".d.t"},
        [DFILE_BY_VALUE] = {"", ".d"},
    };
    for (size_t i = 0; i < key->count; i++) {
        const dfile_key_part_t *part = &key->parts[i];
        const char *suffix = suffixes[part->method][part->descending];
        if (part->stated && part->method == DFILE_BY_BYTES)
            suffix = part->descending ? ".d.a" : ".a.a";
        if (tbox_buffer_format(text, "%s%s%s", i > 0 ? "," : "", key->layout->names[part->field],
                               suffix) < 0)
            return -1;
    }
    return 0;
}

void dfile_key_free(dfile_key_t *key)
{
    free(key->parts);
    tbox_arena_free(&key->arena);
    *key = (dfile_key_t){0};
}

bool dfile_key_starts(const dfile_key_t *key, const dfile_key_t *start)
{
    for (size_t i = 0; i < start->count; i++)
        if (i == key->count || key->parts[i].field != start->parts[i].field ||
            key->parts[i].descending != start->parts[i].descending ||
            key->parts[i].method != start->parts[i].method)
            return false;
    return true;
}

size_t dfile_key_text_count(const dfile_key_t *key)
{
    size_t count = 0;
    while (count < key->count && dfile_key_part_is_plain(&key->parts[count]))
        count++;
    return count;
}
