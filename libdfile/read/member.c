/* Opening a member, reading it and closing it. preamble.c reads what comes before its records. */
#include "member.h"

#include <sys/stat.h>

#include "../format/codecs.h"
#include "../format/fixed_format.h"
#include "../layout/feed.h"
#include "../workbook/sheet.h"
#include "lookahead.h"
#include "preamble.h"

static int open_source(dfile_member_t *member, const dfile_entry_t *entry, const char *path,
                       const dfile_source_options_t *options)
{
    const dfile_codec_t *codec = dfile_codec_of(&member->format);
    if (codec->parser == NULL)
        return tbox_fail("the format %s can be written, but not read", codec->name);
    if (codec->header == DFILE_HEADER_INNATE &&
        (member->fields = dfile_layout_new(member->name, '.')) == NULL)
        return -1;
    struct stat file;
    if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
        (member->path = tbox_string(tbox_slice_of(path))) == NULL)
        return -1;
    member->source = dfile_source_open(path, options);
    if (member->source != NULL && member->format.dialect.is_sheet)
        return dfile_sheet_open(member, entry);
    if (entry->root != NULL)
        member->source = dfile_json_root_source(member->source, entry->root);
    if (dfile_is_framed(&member->format))
        member->source = dfile_unframing_source(member->source, &member->format.fixed->framing);
    if (member->source != NULL && codec->open_source != NULL)
        member->source = codec->open_source(member->source, member->fields);
    return member->source != NULL ? 0 : -1;
}

static int open_scan(dfile_member_t *member, const dfile_entry_t *entry)
{
    member->scan = dfile_scan_open(
        member->source, entry->layout_path != NULL ? entry->layout : NULL, member->fields);
    member->offset = 1; /* it is not an empty file */
    return member->scan != NULL ? dfile_read_head_of_columns(member, entry) : -1;
}

dfile_member_t *dfile_member_open(const dfile_entry_t *entry, const char *path,
                                  const dfile_source_options_t *options)
{
    dfile_member_t *member = tbox_new(1, sizeof *member);
    if (member == NULL)
        return NULL;
    member->format = entry->format;
    member->headed = entry->header;
    member->literal = entry->literal;
    dfile_source_options_t own = *options;
    own.patience = &member->patience;
    own.nl_ends_lines = entry->format.tolerant && dfile_record_length(&entry->format) == 0;

    const char *file = strcmp(path, "-") == 0 ? "standard input" : path;
    member->name = options->member != NULL ? tbox_format("%s(%s)", file, options->member)
                                           : tbox_format("%s", file);
    if (member->name != NULL &&
        (!options->has_folder_fields || dfile_read_folders(member, path) == 0) &&
        open_source(member, entry, path, &own) == 0) {
        member->unchecked = member->source->unchecked;
        if ((dfile_codec_of(&member->format)->is_columnar
                 ? open_scan(member, entry)
                 : dfile_read_preamble(member, entry, &own)) == 0)
            return member;
    }
    tbox_prefix_error("%s", member->name != NULL ? member->name : file);
    dfile_member_free(member);
    return NULL;
}

ssize_t dfile_member_read(dfile_member_t *member, char *bytes, size_t room)
{
    member->patience.paused = false;
    if (member->awaits_record && dfile_await_record(member) < 0)
        return tbox_fail_within("%s", member->name);
    if (member->awaits_record)
        return 0;
    ssize_t size = dfile_take_into(member, bytes, room);
    return size < 0 ? tbox_fail_within("%s", member->name) : size;
}

void dfile_member_close_source(dfile_member_t *member)
{
    if (member->scan != NULL && member->source != NULL)
        dfile_scan_close_file(member->scan);
    if (member->source != NULL)
        member->source->close(member->source);
    member->source = NULL;
}

void dfile_member_free(dfile_member_t *member)
{
    if (member == NULL || member->sharers-- > 0)
        return;
    dfile_member_close_source(member);
    dfile_scan_free(member->scan);
    tbox_strings_free(&member->header);
    tbox_strings_free(&member->folder_names);
    dfile_builder_free(&member->folder_values);
    dfile_layout_free(member->fields);
    dfile_map_free(&member->to_layout);
    dfile_feed_free(member->feed);
    tbox_buffer_free(&member->ahead);
    free(member->header_fault);
    free(member->path);
    free(member->name);
    free(member);
}
