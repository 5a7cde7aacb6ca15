/* Adding a layout's fields, and finding them by name. */
#include "dfile/layout.h"

#include "tbox/text.h"

dfile_layout_t *dfile_layout_new(const char *owner, char point)
{
    dfile_layout_t *layout = tbox_new(1, sizeof *layout);
    if (layout == NULL)
        return NULL;
    layout->point = point;
    if ((layout->owner = tbox_arena_string(&layout->arena, tbox_slice_of(owner))) == NULL) {
        free(layout);
        return NULL;
    }
    return layout;
}

void dfile_layout_free(dfile_layout_t *layout)
{
    if (layout == NULL)
        return;
    free(layout->names);
    free(layout->types);
    free(layout->by_name);
    tbox_arena_free(&layout->arena);
    free(layout);
}

static int compare_names(tbox_slice_t name, const char *other)
{
    for (size_t i = 0; i < name.size; i++) {
        if (other[i] == '\0')
            return 1;
        if (tbox_lower(name.data[i]) != tbox_lower(other[i]))
            return tbox_lower(name.data[i]) - tbox_lower(other[i]);
    }
    return other[name.size] == '\0' ? 0 : -1;
}

/* Sets *rank to where the name is in by_name, or else where it belongs. */
static bool search(const dfile_layout_t *layout, tbox_slice_t name, size_t *rank)
{
    size_t low = 0, high = layout->count;
    while (low < high) {
        *rank = low + (high - low) / 2;
        int order = compare_names(name, layout->names[layout->by_name[*rank]]);
        if (order == 0)
            return true;
        if (order < 0)
            high = *rank;
        else
            low = *rank + 1;
    }
    *rank = low;
    return false;
}

int dfile_layout_add_typed(dfile_layout_t *layout, tbox_slice_t name, dfile_type_t type)
{
    size_t rank, count = layout->count;
    if (memchr(name.data, '\0', name.size) != NULL)
        return tbox_fail("the field name %s holds a NUL byte", tbox_show(name).text);
    if (search(layout, name, &rank))
        return tbox_fail("the field %s is named twice", tbox_show(name).text);
    if (count == DFILE_MOST_FIELDS)
        return tbox_fail("there are more fields than the limit of %d", DFILE_MOST_FIELDS);
    if (TBOX_RESERVE(layout->names, layout->names_capacity, count + 1) < 0 ||
        TBOX_RESERVE(layout->types, layout->types_capacity, count + 1) < 0 ||
        TBOX_RESERVE(layout->by_name, layout->by_name_capacity, count + 1) < 0 ||
        (layout->names[count] = tbox_arena_string(&layout->arena, name)) == NULL)
        return -1;
    layout->types[count] = type;
    memmove(layout->by_name + rank + 1, layout->by_name + rank,
            (count - rank) * sizeof *layout->by_name);
    layout->by_name[rank] = (uint16_t)layout->count++;
    return 0;
}

int dfile_layout_add(dfile_layout_t *layout, tbox_slice_t name)
{
    return dfile_layout_add_typed(layout, name,
                                  (dfile_type_t){DFILE_UNTYPED, .point = layout->point});
}

int dfile_layout_add_all(dfile_layout_t *layout, const dfile_layout_t *other)
{
    for (size_t i = 0; i < other->count; i++)
        if (dfile_layout_add_typed(layout, tbox_slice_of(other->names[i]), other->types[i]) < 0)
            return -1;
    return 0;
}

int dfile_layout_add_missing(dfile_layout_t *layout, const dfile_layout_t *other)
{
    for (size_t i = 0; i < other->count; i++) {
        const tbox_slice_t name = tbox_slice_of(other->names[i]);
        if (dfile_layout_find(layout, name) < 0 &&
            dfile_layout_add_typed(layout, name, other->types[i]) < 0)
            return -1;
    }
    return 0;
}

void dfile_layout_note_lacking(dfile_layout_t *layout, const dfile_layout_t *own, const char *input)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->types[i].lacked_by == NULL &&
            dfile_layout_find(own, tbox_slice_of(layout->names[i])) < 0)
            layout->types[i].lacked_by = input;
}

int dfile_layout_read(dfile_layout_t *layout, tbox_slice_t text, const char *path)
{
    tbox_lines_t lines = {.rest = text};
    for (tbox_slice_t line; tbox_next_line(&lines, &line);)
        if (dfile_layout_add(layout, tbox_slice_trim(line)) < 0)
            return tbox_fail_within("%s:%zu", path, lines.number);
    return layout->count == 0 ? tbox_fail("%s: the layout names no field", path) : 0;
}

ssize_t dfile_layout_find(const dfile_layout_t *layout, tbox_slice_t name)
{
    size_t rank;
    return search(layout, name, &rank) ? layout->by_name[rank] : -1;
}

bool dfile_layout_has_prefix(const dfile_layout_t *layout, tbox_slice_t prefix)
{
    size_t rank;
    search(layout, prefix, &rank);
    const char *name = rank < layout->count ? layout->names[layout->by_name[rank]] : "";
    return tbox_equal_ignoring_case((tbox_slice_t){name, strnlen(name, prefix.size)}, prefix);
}

static void add_advice(const dfile_layout_t *layout)
{
    for (size_t field = 0; field < layout->count; field++) {
        const dfile_header_note_t *header = layout->types[field].header;
        if (header != NULL && header->advice[0] != '\0') {
            tbox_set_error("%s; %s", tbox_error(), header->advice);
            return;
        }
    }
}

ssize_t dfile_layout_require(const dfile_layout_t *layout, tbox_slice_t name)
{
    ssize_t field = dfile_layout_find(layout, name);
    if (field >= 0 && layout->types[field].lacked_by != NULL)
        return tbox_fail("%s lacks the field %s; if it is to be empty there, give that input the "
                         "option fill-empty",
                         layout->types[field].lacked_by, tbox_show(name).text);
    if (field >= 0) {
        dfile_note_named(layout->types[field]);
        return field;
    }
    const char **shown = tbox_new(layout->count + 1, sizeof *shown);
    if (shown == NULL)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (!layout->types[i].is_hidden)
            shown[count++] = layout->names[i];
    tbox_fail_unknown("field", name, shown, count);
    free(shown);
    add_advice(layout);
    return tbox_fail_within("%s", layout->owner);
}

int dfile_take_field(tbox_strings_t *items, const char **list)
{
    const char *start = *list, *end = start + strcspn(start, ",");
    while (*end == ',' && end > start && end[-1] == '\\')
        end += 1 + strcspn(end + 1, ",");
    if (tbox_strings_add(items, (tbox_slice_t){start, (size_t)(end - start)}) < 0)
        return -1;
    char *to = items->items[items->count - 1];
    for (const char *from = start; from < end; from++)
        if (from[0] != '\\' || from[1] != ',')
            *to++ = *from;
    *to = '\0';
    *list = *end == ',' ? end + 1 : NULL;
    return 0;
}

int dfile_split_fields(tbox_strings_t *items, const char *list)
{
    while (list != NULL)
        if (dfile_take_field(items, &list) < 0)
            return -1;
    return 0;
}

bool dfile_layout_equal(const dfile_layout_t *a, const dfile_layout_t *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (compare_names(tbox_slice_of(a->names[i]), b->names[i]) != 0)
            return false;
    return true;
}
