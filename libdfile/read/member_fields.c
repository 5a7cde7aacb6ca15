/* From the columns of a member's header to the fields of its entry. */
#include <inttypes.h>

#include "../format/json.h"
#include "../layout/feed.h"
#include "../layout/headings.h"
#include "member.h"
#include "tbox/text.h"

/* A header read with the wrong separator is one long name. One that was guessed is not wrong. */
static int check_separator(const dfile_member_t *member, const dfile_entry_t *entry)
{
    const char *name = member->header.items[0], *found = strpbrk(name, DFILE_USUAL_SEPARATORS);
    if (member->header.count > 1 || found == NULL || *found == entry->format.field_separator ||
        member->guessed_separator || !dfile_is_delimited(&member->format))
        return 0;
    return tbox_fail("%s: the header is one column, %s; name its separator with the option sep=%c",
                     member->name, tbox_show(tbox_slice_of(name)).text,
                     dfile_spell_separator(*found));
}

static dfile_layout_t *columns_of(const dfile_member_t *member, const dfile_entry_t *entry)
{
    if (member->fields == NULL)
        return dfile_layout_from_headings(&member->header, entry->name, entry->point);
    dfile_layout_t *layout = dfile_layout_new(entry->name, entry->point);
    if (layout == NULL || dfile_layout_add_all(layout, member->fields) < 0) {
        dfile_layout_free(layout);
        return NULL;
    }
    for (size_t field = 0; field < layout->count; field++)
        if (layout->types[field].kind == DFILE_UNTYPED && !layout->types[field].has_json_numbers)
            layout->types[field].point = entry->point;
    return layout;
}

dfile_layout_t *dfile_member_layout(const dfile_member_t *member, const dfile_entry_t *entry)
{
    if (check_separator(member, entry) < 0)
        return NULL;
    dfile_layout_t *layout = columns_of(member, entry);
    if (layout != NULL && dfile_add_folder_fields(member, layout) == 0)
        return layout;
    tbox_prefix_error("%s: the header", member->name);
    dfile_layout_free(layout);
    return NULL;
}

void dfile_member_advice(const dfile_member_t *member, char advice[DFILE_ADVICE_SIZE])
{
    advice[0] = '\0';
    if (member->likely_skip > 0)
        snprintf(advice, DFILE_ADVICE_SIZE,
                 "if the header is on line %" PRIu64 ", give the option skip=%" PRIu64 "%s",
                 member->likely_skip + 1, member->likely_skip,
                 member->header.items[0][0] == '#' ? " or comment=#" : "");
    else if (member->header_fault != NULL && !member->has_titles)
        snprintf(advice, DFILE_ADVICE_SIZE,
                 "if the first line is a record, give the option no-header");
    else if (member->has_titles)
        snprintf(
            advice, DFILE_ADVICE_SIZE,
            "the first line was taken for a title; if it is the header, give the option skip=0");
    else if (dfile_parser_of(&member->format)->find_fields != NULL && member->path == NULL)
        snprintf(advice, DFILE_ADVICE_SIZE,
                 "if the key comes late in the pipe, " DFILE_LATE_KEY_ADVICE);
}

void dfile_member_advise_skip(const dfile_member_t *member)
{
    char advice[DFILE_ADVICE_SIZE];
    dfile_member_advice(member, advice);
    if (advice[0] != '\0')
        tbox_set_error("%s; %s", tbox_error(), advice);
}

static int refuse_missing(const dfile_member_t *member, const dfile_entry_t *entry,
                          const dfile_layout_t *columns, const char *field)
{
    if (check_separator(member, entry) < 0)
        return -1;
    tbox_fail_unknown("column", tbox_slice_of(field), columns->names, columns->count);
    dfile_member_advise_skip(member);
    tbox_fail_remedy("if it is to be empty, give the option fill-empty");
    return tbox_fail_within("%s: the header lacks a field of %s", member->name, entry->name);
}

/* A layout file chooses the fields it wants; the members' headers do not. */
static int note_spare(dfile_member_t *member, const dfile_entry_t *entry,
                      const dfile_layout_t *columns)
{
    for (size_t column = 0; column < columns->count; column++) {
        const tbox_slice_t name = tbox_slice_of(columns->names[column]);
        if (dfile_layout_find(entry->layout, name) >= 0)
            continue;
        if (entry->layout_path == NULL)
            return tbox_fail("%s: the header has a field %s that was not known in advance, as a "
                             "pipe's cannot be; name the pipe first, or as a dfile of its own",
                             member->name, tbox_show(name).text);
        member->has_spare_column = true;
    }
    return 0;
}

/* In a format that states types, the first file's stand for all, so a later file must agree. */
static int check_types(const dfile_member_t *member, const dfile_layout_t *layout,
                       const dfile_layout_t *columns)
{
    for (size_t field = 0; field < layout->count; field++) {
        const ssize_t column = dfile_layout_find(columns, tbox_slice_of(layout->names[field]));
        const dfile_type_t first = layout->types[field];
        const dfile_type_t here = column >= 0 ? columns->types[column] : first;
        if (first.kind >= DFILE_NUMBER &&
            (here.kind != first.kind ||
             (first.is_trimmed && !here.is_trimmed && !(here.has_places && here.places == 0)) ||
             (first.has_places && (!here.has_places || here.places != first.places))))
            return tbox_fail("%s: the field %s has another type, or other decimal places, than in "
                             "the first file; give the types in a layout file, with layout=FILE",
                             member->name, layout->names[field]);
    }
    return 0;
}

/* A field comes from a folder only if the file lacks it. Records that name their own values are
 * read in the layout's order. */
static int map_fields(dfile_member_t *member, const dfile_layout_t *columns, bool are_named)
{
    const dfile_layout_t *layout = member->layout;
    int status = 0;
    for (size_t field = 0; field < layout->count && status == 0; field++) {
        const ssize_t column = dfile_layout_find(columns, tbox_slice_of(layout->names[field]));
        const ssize_t folder = column < 0 ? dfile_find_folder(member, layout->names[field]) : -1;
        if (folder >= 0)
            status = dfile_map_add(&member->to_layout, DFILE_FROM_FOLDERS, (size_t)folder);
        else if (are_named || column >= 0)
            status = dfile_map_add(&member->to_layout, 0, are_named ? field : (size_t)column);
        else
            status = dfile_map_add(&member->to_layout, DFILE_NO_SOURCE, 0);
    }
    return status;
}

static int map_columns(dfile_member_t *member, const dfile_entry_t *entry,
                       const dfile_layout_t *columns)
{
    const dfile_layout_t *layout = entry->layout;
    for (size_t field = 0; field < layout->count && !entry->fill_empty; field++)
        if (layout->types[field].lacked_by == NULL &&
            dfile_layout_find(columns, tbox_slice_of(layout->names[field])) < 0 &&
            dfile_find_folder(member, layout->names[field]) < 0)
            return refuse_missing(member, entry, columns, layout->names[field]);
    if (entry->layout_path == NULL && member->fields != NULL &&
        check_types(member, layout, columns) < 0)
        return -1;
    if (note_spare(member, entry, columns) < 0)
        return -1;
    return dfile_layout_equal(columns, layout) ? 0 : map_fields(member, columns, false);
}

int dfile_member_match(dfile_member_t *member, const dfile_entry_t *entry)
{
    if (member->feed != NULL) {
        member->feed->records_start = member->offset;
        if (dfile_feed_bind(member->feed, entry->layout, &member->to_layout) < 0)
            return -1;
    }
    member->layout = entry->layout;
    if (member->folder_names.count > 0 && dfile_parser_of(&member->format)->find_fields != NULL) {
        member->field_count = entry->layout->count;
        return map_fields(member, member->fields, true);
    }
    member->field_count = member->header.count > 0 ? member->header.count : entry->layout->count;
    if (member->header.count == 0)
        return 0;
    dfile_layout_t *columns = columns_of(member, entry);
    int status = columns != NULL ? map_columns(member, entry, columns) : -1;
    dfile_layout_free(columns);
    return status;
}
