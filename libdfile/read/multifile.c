/* Opening an input's members in turn. */
#include "multifile.h"

#include <sys/stat.h>

#include "../value/sample.h"
#include "late_keys.h"

static dfile_source_options_t source_options(const dfile_multifile_t *self)
{
    return (dfile_source_options_t){
        self->member_name, self->entry->encoding, .cancelled = &self->cancelled,
        .has_folder_fields = !self->entry->no_folders, .transaction = self->transaction};
}

static dfile_member_t *open_member(const dfile_multifile_t *self, size_t number)
{
    const dfile_entry_t *entry = self->entry;
    dfile_source_options_t options = source_options(self);
    if (self->sampling == NULL)
        return dfile_sample_open_member(entry, number, self->paths[number], options);
    options.member = self->sampling->member;
    options.replay = self->sampling->replay;
    options.is_cut_off = &self->sampling->is_cut_off;
    dfile_member_t *member = dfile_member_open(entry, self->paths[number], &options);
    if (member != NULL)
        member->is_sampled = !self->sampling->converts;
    return member;
}

/* Frees the member if it fails. */
static dfile_member_t *make_ready(const dfile_multifile_t *self, size_t number,
                                  dfile_member_t *member)
{
    if (member != NULL && dfile_member_match(member, self->entry) == 0 &&
        dfile_share_narrow(&self->share, number, member) == 0)
        return member;
    dfile_member_free(member);
    return NULL;
}

static int add_fields_of(const dfile_multifile_t *self, const dfile_member_t *member)
{
    dfile_layout_t *own = dfile_member_layout(member, self->entry);
    dfile_layout_t *all = self->entry->layout;
    const int status = own != NULL ? dfile_layout_add_missing(all, own) : -1;
    for (size_t i = 0; status == 0 && member->scan != NULL && i < own->count; i++)
        dfile_merge_storage(&all->types[dfile_layout_find(all, tbox_slice_of(own->names[i]))],
                            own->types[i]);
    dfile_layout_free(own);
    return status;
}

static bool may_be_reopened(const char *path)
{
    struct stat file;
    return strcmp(path, "-") != 0 && (stat(path, &file) != 0 || S_ISREG(file.st_mode));
}

/* These members will be opened again for their records, which only a regular file can bear. */
static int add_later_fields(const dfile_multifile_t *self, size_t first)
{
    dfile_entry_t unknown = *self->entry; /* a JSON file lists its keys only if it is asked to */
    unknown.layout = NULL;
    unknown.only_names = true;
    const dfile_source_options_t options = source_options(self);
    for (size_t number = first; number < self->path_count; number++) {
        if (!may_be_reopened(self->paths[number]))
            continue;
        dfile_member_t *member = dfile_member_open(&unknown, self->paths[number], &options);
        int status = member == NULL ? -1 : 0;
        if (status == 0 && member->header.count > 0)
            status = add_fields_of(self, member);
        dfile_member_free(member);
        if (status < 0)
            return -1;
    }
    return 0;
}

static bool has_named_fields(const dfile_entry_t *entry)
{
    const tbox_strings_t *named = entry->named_fields;
    for (size_t i = 0; named != NULL && i < named->count; i++)
        if (dfile_layout_find(entry->layout, tbox_slice_of(named->items[i])) < 0)
            return false;
    return named != NULL;
}

/* A JSON file's first records need not have all its keys. Only a regular file can be searched. */
static int add_late_keys(const dfile_multifile_t *self, size_t first, unsigned threads)
{
    dfile_entry_t *entry = self->entry;
    if (dfile_parser_of(&entry->format)->find_fields == NULL || has_named_fields(entry))
        return 0;
    for (size_t number = first; number < self->path_count; number++) {
        if (!may_be_reopened(self->paths[number]))
            continue;
        dfile_member_t *member = open_member(self, number);
        const int status =
            member != NULL ? dfile_add_late_keys(member, entry->layout, threads) : -1;
        dfile_member_free(member);
        if (status < 0)
            return -1;
    }
    return 0;
}

/* Adds the fields that only members after the held one have. */
static int widen_layout(dfile_multifile_t *self, size_t held, unsigned threads)
{
    dfile_entry_t *entry = self->entry;
    dfile_layout_t *layout = entry->layout;
    const size_t own_count = layout->count;
    if (!entry->header && dfile_codec_of(&entry->format)->header != DFILE_HEADER_INNATE)
        return 0;
    if (add_later_fields(self, held + 1) < 0 || add_late_keys(self, held, threads) < 0)
        return -1;
    if (layout->count == own_count)
        return 0;
    /* JSON is read by name and not by column, and any record may leave a key out. */
    if (dfile_parser_of(&entry->format)->find_fields != NULL) {
        tbox_strings_free(&self->held->header);
        return 0;
    }
    const char *name = tbox_arena_string(&entry->arena, tbox_slice_of(self->held->name));
    for (size_t field = own_count; field < layout->count && !entry->fill_empty; field++)
        layout->types[field].lacked_by = name;
    return name != NULL ? 0 : -1;
}

/* Only an entry's first reader changes anything. A layout file does not say which of a JSON field's
 * dots stand for objects, so all are taken to. */
static void note_indicators(const dfile_entry_t *entry)
{
    const dfile_codec_t *codec = dfile_codec_of(&entry->format);
    for (size_t field = 0; field < entry->layout->count && codec->has_indicators; field++) {
        dfile_type_t *type = &entry->layout->types[field];
        if (type->nulls != DFILE_NO_NULLS)
            continue;
        type->nulls = DFILE_INDICATED;
        if (entry->layout_path != NULL && codec->parser->find_fields != NULL)
            type->nesting = UINT16_MAX;
    }
}

/* The first member that is not empty names the first fields, for every share alike. */
static int learn_layout(dfile_multifile_t *self, unsigned threads)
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
        widen_layout(self, number, threads) < 0 || dfile_sample_attach(entry) < 0)
        return -1;
    note_indicators(entry);
    dfile_member_advice(self->held, entry->header_note.advice);
    for (size_t field = 0; field < entry->layout->count; field++)
        entry->layout->types[field].header = &entry->header_note;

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
    *self = (dfile_multifile_t){entry, paths, path_count, .sampling = options->sampling,
                                .transaction = options->transaction};
    const bool keeps_sample = options->sampling == NULL && !options->only_header && !entry->literal;
    if ((entry->member && options->sampling == NULL &&
         !(self->member_name = dfile_expand(entry->member, options->tags))) ||
        (keeps_sample &&
         dfile_sample_start(entry, paths, path_count, self->member_name, self->transaction) < 0) ||
        dfile_share_plan(&self->share, entry, options->tags, paths, path_count) < 0)
        return -1;
    self->share.is_rough = options->sampling != NULL;
    self->next = self->share.from.member;
    if (entry->layout == NULL)
        return learn_layout(self, tbox_max(options->threads, 1));
    if (keeps_sample)
        note_indicators(entry);
    if (keeps_sample && dfile_sample_attach(entry) < 0)
        return -1;
    if (entry->header && dfile_multifile_has_more(self))
        return (self->held = open_next(self)) != NULL ? 0 : -1;
    return 0;
}

/* By now the run has asked for all the fields that it names. */
dfile_member_t *dfile_multifile_next(dfile_multifile_t *self)
{
    dfile_member_t *member = self->held != NULL ? self->held : open_next(self);
    self->held = NULL;
    if (member == NULL || member->header_fault == NULL || self->entry->header_note.is_named)
        return member;
    tbox_set_error("%s: %s", member->name, member->header_fault);
    dfile_member_free(member);
    return NULL;
}

void dfile_multifile_close(dfile_multifile_t *self)
{
    dfile_member_free(self->held);
    free(self->member_name);
}
