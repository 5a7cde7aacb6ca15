/* Fields whose names were nested keys go back into objects, each where its first field stands. A
 * field that was never nested joins such an object if its name leads there. A key cannot be both an
 * object and another value, so where a field has the object's name, the dot stays in the key. */
#include "json_outline.h"

/* The paths of the objects, and the member that each has become, or 0. */
typedef struct {
    dfile_layout_t *paths;
    size_t *members;
} objects_t;

static int list_objects(const dfile_layout_t *layout, size_t field, dfile_layout_t *paths)
{
    tbox_slice_t path = tbox_slice_of(layout->names[field]);
    for (unsigned nesting = layout->types[field].nesting; nesting != 0 && path.size-- > 0;) {
        if (path.data[path.size] != '.')
            continue;
        if (nesting & 1 && dfile_layout_find(layout, path) < 0 &&
            dfile_layout_find(paths, path) < 0 && dfile_layout_add(paths, path) < 0)
            return -1;
        nesting >>= 1;
    }
    return 0;
}

static ssize_t add_member(dfile_json_outline_t *outline, size_t parent, tbox_slice_t key,
                          size_t field)
{
    const size_t number = outline->count;
    if (TBOX_RESERVE(outline->members, outline->capacity, number + 1) < 0)
        return -1;
    outline->members[outline->count++] = (dfile_json_member_t){key, .field = field};
    dfile_json_member_t *object = &outline->members[parent];
    *(object->last != 0 ? &outline->members[object->last].next : &object->first) = number;
    return (ssize_t)(object->last = number);
}

static int place_field(const dfile_layout_t *layout, size_t field, const objects_t *objects,
                       dfile_json_outline_t *outline)
{
    const char *const name = layout->names[field], *key = name;
    size_t parent = 0;
    for (const char *dot = name; objects->paths->count > 0 && (dot = strchr(dot, '.')) != NULL;
         dot++) {
        const ssize_t object =
            dfile_layout_find(objects->paths, (tbox_slice_t){name, (size_t)(dot - name)});
        if (object < 0)
            continue;
        const ssize_t member =
            objects->members[object] != 0
                ? (ssize_t)objects->members[object]
                : add_member(outline, parent, (tbox_slice_t){key, (size_t)(dot - key)}, 0);
        if (member < 0)
            return -1;
        parent = objects->members[object] = (size_t)member;
        key = dot + 1;
    }
    return add_member(outline, parent, tbox_slice_of(key), field) < 0 ? -1 : 0;
}

static int make_outline(const dfile_layout_t *layout, objects_t *objects,
                        dfile_json_outline_t *outline)
{
    for (size_t field = 0; field < layout->count; field++)
        if (list_objects(layout, field, objects->paths) < 0)
            return -1;
    if ((objects->members = tbox_new(objects->paths->count + 1, sizeof(size_t))) == NULL ||
        add_member(outline, 0, tbox_slice_of(""), 0) < 0)
        return -1;
    for (size_t field = 0; field < layout->count; field++)
        if (place_field(layout, field, objects, outline) < 0)
            return -1;
    return 0;
}

int dfile_json_outline(const dfile_layout_t *layout, dfile_json_outline_t *outline)
{
    *outline = (dfile_json_outline_t){0};
    objects_t objects = {.paths = dfile_layout_new(layout->owner, '.')};
    const int status = objects.paths != NULL ? make_outline(layout, &objects, outline) : -1;
    dfile_layout_free(objects.paths);
    free(objects.members);
    return status;
}
