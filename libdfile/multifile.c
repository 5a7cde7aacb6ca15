#include "multifile.h"

#include <sys/stat.h>

static dfile_member_t *open_as(const dfile_multifile_t *self, const dfile_entry_t *entry,
                               size_t number)
{
    const dfile_source_options_t options = {self->member_name, self->entry->encoding,
                                            .cancelled = &self->cancelled};
    return dfile_member_open(entry, self->paths[number], &options);
}

static dfile_member_t *open_member(const dfile_multifile_t *self, size_t number)
{
    return open_as(self, self->entry, number);
}

/* Frees the member if it fails. */
static dfile_member_t *make_ready(const dfile_multifile_t *self, size_t number,
                                  dfile_member_t *member)
{
    if (member != NULL && dfile_member_match(member, self->entry, self->all_fields) == 0 &&
        dfile_share_narrow(&self->share, number, member) == 0)
        return member;
    dfile_member_free(member);
    return NULL;
}

static int add_fields_of(const dfile_multifile_t *self, const dfile_member_t *member)
{
    dfile_layout_t *all = self->entry->layout, *own = dfile_member_layout(member, self->entry);
    int status = own != NULL ? 0 : -1;
    for (size_t field = 0; status == 0 && field < own->count; field++) {
        const tbox_slice_t name = tbox_slice_of(own->names[field]);
        if (dfile_layout_find(all, name) < 0)
            status = dfile_layout_add_typed(all, name, own->types[field]);
    }
    dfile_layout_free(own);
    return status;
}

/* These members will be opened again for their records, which only a regular file can bear. */
static int add_later_fields(const dfile_multifile_t *self, size_t first)
{
    dfile_entry_t unknown = *self->entry; /* a JSON file lists its keys only if it is asked to */
    unknown.layout = NULL;
    for (size_t number = first; number < self->path_count; number++) {
        const char *path = self->paths[number];
        struct stat file;
        if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
            return tbox_fail("%s: the fields of a pipe cannot be known in advance; name it first, "
                             "or as a dfile of its own",
                             path);
        dfile_member_t *member = open_as(self, &unknown, number);
        int status = member == NULL ? -1 : 0;
        if (status == 0 && member->header.count > 0)
            status = add_fields_of(self, member);
        dfile_member_free(member);
        if (status < 0)
            return -1;
    }
    return 0;
}

/* The first member that is not empty names the fields, for every share alike. */
static int learn_layout(dfile_multifile_t *self)
{
    dfile_entry_t *entry = self->entry;
    size_t number = 0;
    while ((self->held = open_member(self, number)) != NULL && self->held->header.count == 0 &&
           number + 1 < self->path_count) {
        dfile_member_free(self->held);
        number++;
    }
    if (self->held == NULL)
        return -1;
    if (self->held->header.count == 0)
        return tbox_fail("%s: the file is empty, so no %s its fields", self->held->name,
                         entry->header ? "header names" : "record shows");
    if ((entry->layout = dfile_member_layout(self->held, entry)) == NULL ||
        (self->all_fields && add_later_fields(self, number + 1) < 0))
        return -1;
    dfile_member_advice(self->held, entry->header_note.advice);
    for (size_t field = 0; field < entry->layout->count; field++)
        entry->layout->types[field].header = &entry->header_note;
    if (self->all_fields && dfile_parser_of(&entry->format)->find_fields != NULL)
        tbox_strings_free(&self->held->header); /* its records are read by name, not by column */

    if (number < self->next || number >= dfile_share_end(&self->share)) {
        dfile_member_free(self->held);
        self->held = NULL;
        return 0;
    }
    self->next = number + 1;
    return (self->held = make_ready(self, number, self->held)) != NULL ? 0 : -1;
}

static dfile_member_t *open_next(dfile_multifile_t *self)
{
    const size_t number = self->next++;
    return make_ready(self, number, open_member(self, number));
}

int dfile_multifile_open(dfile_multifile_t *self, dfile_entry_t *entry, char *const paths[],
                         size_t path_count, const dfile_reader_options_t *options)
{
    const bool has_names =
        entry->header || dfile_codec_of(&entry->format)->header == DFILE_HEADER_INNATE;
    *self = (dfile_multifile_t){entry, paths, path_count,
                                .all_fields =
                                    options->all_fields && has_names && entry->layout == NULL};
    if ((entry->member && !(self->member_name = dfile_expand(entry->member, options->tags))) ||
        dfile_share_plan(&self->share, entry, options->tags, paths, path_count) < 0)
        return -1;
    self->next = self->share.from.member;
    if (entry->layout == NULL)
        return learn_layout(self);
    if (entry->header && dfile_multifile_has_more(self))
        return (self->held = open_next(self)) != NULL ? 0 : -1;
    return 0;
}

/* By now the run has asked for all the fields that it names. */
dfile_member_t *dfile_multifile_next(dfile_multifile_t *self)
{
    dfile_member_t *member = self->held != NULL ? self->held : open_next(self);
    self->held = NULL;
    if (member == NULL || member->doubt == NULL || self->entry->header_note.is_named)
        return member;
    tbox_set_error("%s: %s", member->name, member->doubt);
    dfile_member_free(member);
    return NULL;
}

void dfile_multifile_close(dfile_multifile_t *self)
{
    dfile_member_free(self->held);
    free(self->member_name);
}
