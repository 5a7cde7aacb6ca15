/* The packed form of a reject, in a list's bytes and in the scratch file. */
#ifndef DFILE_REJECT_LIST_H
#define DFILE_REJECT_LIST_H

#include "dfile/rejects.h"

struct dfile_listed_reject {
    uint64_t record;
    size_t offset, size;
};

/* Orders the items by record and drops the repeats. */
void dfile_reject_list_settle(dfile_reject_list_t *list);

/* Takes one reject off the front of the bytes, into which it then points. */
dfile_reject_t dfile_reject_unpack(tbox_slice_t *bytes);

/* Appends "FILE: record N (line N)", as far as those are known and differ. */
int dfile_reject_add_place(const dfile_reject_t *reject, tbox_buffer_t *text);

/* Adds all the rejects that are packed in the bytes. */
int dfile_reject_list_add_packed(dfile_reject_list_t *list, tbox_slice_t bytes);

#endif
