/* Naming fields after a file's headings, and headings after fields. */
#include "headings.h"

typedef struct {
    dfile_layout_t *layout;
    dfile_layout_t *given; /* each distinct heading */
    size_t *repeats;       /* by field of that, the last number that was tried after it */
    tbox_buffer_t name;
} naming_t;

static bool is_taken(const naming_t *self, tbox_slice_t name)
{
    return dfile_layout_find(self->given, name) >= 0 || dfile_layout_find(self->layout, name) >= 0;
}

static int add_invented(naming_t *self, const char *heading)
{
    const tbox_slice_t stem = tbox_slice_of(heading);
    size_t *repeats = &self->repeats[dfile_layout_find(self->given, stem)];
    if (stem.size == 0 || *repeats == 0)
        *repeats = stem.size > 0;
    do {
        self->name.size = 0;
        if ((stem.size > 0
                 ? tbox_buffer_add(&self->name, stem)
                 : tbox_buffer_format(&self->name, "column_%zu", self->layout->count + 1)) < 0 ||
            (++*repeats > 1 && tbox_buffer_format(&self->name, "_%zu", *repeats) < 0))
            return -1;
    } while (is_taken(self, tbox_buffer_slice(&self->name)));
    return dfile_layout_add_typed(
        self->layout, tbox_buffer_slice(&self->name),
        (dfile_type_t){.point = self->layout->point,
                       .invented = (uint8_t)(self->name.size - stem.size)});
}

static int name_all(naming_t *self, const tbox_strings_t *headings)
{
    for (size_t i = 0; i < headings->count; i++) {
        tbox_slice_t heading = tbox_slice_of(headings->items[i]);
        if (dfile_layout_find(self->given, heading) < 0 &&
            dfile_layout_add(self->given, heading) < 0)
            return -1;
    }
    for (size_t i = 0; i < headings->count; i++) {
        tbox_slice_t heading = tbox_slice_of(headings->items[i]);
        bool serves = heading.size > 0 && dfile_layout_find(self->layout, heading) < 0;
        if ((serves ? dfile_layout_add(self->layout, heading)
                    : add_invented(self, headings->items[i])) < 0)
            return -1;
    }
    return 0;
}

dfile_layout_t *dfile_layout_from_headings(const tbox_strings_t *headings, const char *owner,
                                           char point)
{
    naming_t self = {dfile_layout_new(owner, point), dfile_layout_new(owner, point),
                     .repeats = tbox_new(headings->count, sizeof *self.repeats)};
    if (!self.layout || !self.given || !self.repeats || name_all(&self, headings) < 0) {
        dfile_layout_free(self.layout);
        self.layout = NULL;
    }
    dfile_layout_free(self.given);
    free(self.repeats);
    tbox_buffer_free(&self.name);
    return self.layout;
}

static int list_names(const dfile_layout_t *layout, bool as_they_stood, tbox_strings_t *names)
{
    for (size_t field = 0; field < layout->count; field++) {
        tbox_slice_t name = tbox_slice_of(layout->names[field]);
        if (as_they_stood)
            name.size -= tbox_min(layout->types[field].invented, name.size);
        if (tbox_strings_add(names, name) < 0)
            return -1;
    }
    return 0;
}

int dfile_layout_headings(const dfile_layout_t *layout, tbox_strings_t *headings)
{
    dfile_layout_t *again = NULL;
    if (list_names(layout, true, headings) < 0 ||
        (again = dfile_layout_from_headings(headings, layout->owner, layout->point)) == NULL)
        return -1;
    bool same = dfile_layout_equal(again, layout);
    dfile_layout_free(again);
    if (same)
        return 0;
    tbox_strings_free(headings);
    return list_names(layout, false, headings);
}
