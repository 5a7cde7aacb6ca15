/* An entry's options, as they stand in a catalog line or after a path. */
#ifndef DFILE_OPTIONS_H
#define DFILE_OPTIONS_H

#include "../format/format.h"

enum { DFILE_UNSET = -1 };

/* An entry in the making. Its format is settled once all columns and options are read. */
typedef struct {
    dfile_entry_t *entry;
    int field_separator, record_separator, escape; /* each may be DFILE_UNSET */
    const dfile_codec_t *codec;                    /* the format that was named, if one was */
    const dfile_codec_t *separated_as;             /* tsv or psv, if one was named */
} dfile_draft_t;

int dfile_read_options(dfile_draft_t *draft, tbox_slice_t text);
bool dfile_is_option(tbox_slice_t name);

/* Does as the format's option would. */
int dfile_choose_codec(dfile_draft_t *draft, const dfile_codec_t *codec);

/* Checks the dialect against the rest of the entry, whose format is otherwise settled. */
int dfile_settle_dialect(dfile_entry_t *entry);

/* One character or a byte's value; nothing gives DFILE_UNSET. `role` is for the reason. */
int dfile_read_character(tbox_slice_t text, const char *role, int *character);

/* Sets one of the entry's strings to a copy of the text. */
static inline int dfile_entry_keep(dfile_entry_t *entry, const char **place, tbox_slice_t text)
{
    return (*place = tbox_arena_string(&entry->arena, text)) != NULL ? 0 : -1;
}

/* The offset of the first of these characters at or after `from`, or else of the end. */
static inline size_t dfile_span_until(tbox_slice_t text, size_t from, const char *stops)
{
    while (from < text.size && strchr(stops, text.data[from]) == NULL)
        from++;
    return from;
}

#endif
