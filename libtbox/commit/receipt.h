/* Receipts: which ids have published a file. dfile_transactions(7) has the stored format.
 *
 * A receipt vouches for one state of its file, by a fingerprint. Every commit to the file renews
 * that, in the same transaction. If the fingerprint no longer fitted, another program had changed
 * the file, and the ids so far become doubtful: their records may or may not be there.
 *
 * A partitioned output is looked up before its partitions are known. So its pattern has a receipt
 * too, with no fingerprint, which says how many files each id wrote. */
#ifndef TBOX_RECEIPT_H
#define TBOX_RECEIPT_H

#include "sidecar.h"

/* It has no inode, so that a file and its receipt may be copied together. */
typedef struct {
    uint64_t size;
    int64_t mtime;     /* 0 if it is not known */
    uint64_t checksum; /* of the first and the last 4,096 bytes */
} tbox_fingerprint_t;

typedef struct {
    const char *id, *job; /* the second is NULL unless the id is temporary */
    uint64_t files;
    bool is_doubtful;
} tbox_posting_t;

/* A zeroed one is empty. */
typedef struct {
    bool has_fingerprint;
    tbox_fingerprint_t fingerprint;
    tbox_posting_t *postings;
    size_t count, capacity;

    struct stat file;   /* the receipt's own; the mode is 0 if there is none */
    tbox_buffer_t text; /* the strings above may lie in it */
} tbox_receipt_t;

/* `target` has its links followed, or is a pattern. */
tbox_path_t tbox_receipt_path(const char *target);

/* Returns 1; 0 if there is none; TBOX_DAMAGED; or -1. Free the receipt in any case. */
int tbox_receipt_load(tbox_receipt_t *receipt, const char *target);

/* Reads receipt->text. Returns 0, TBOX_DAMAGED or -1. */
int tbox_receipt_parse(tbox_receipt_t *receipt);
int tbox_receipt_write(const tbox_receipt_t *receipt, int fd);
void tbox_receipt_free(tbox_receipt_t *receipt);

/* A posting is known by its id and its job together. Adding borrows the strings. */
tbox_posting_t *tbox_receipt_find(const tbox_receipt_t *receipt, const char *id, const char *job);
int tbox_receipt_add(tbox_receipt_t *receipt, tbox_posting_t posting);

/* Of the file at `path`; or, unless `added` is NULL, of that with the file at `added` after it. */
int tbox_take_fingerprint(tbox_fingerprint_t *fingerprint, const char *path, const char *added);

/* Returns 1 if the target is there, and is the file that the receipt vouches for. */
int tbox_receipt_fits(const tbox_receipt_t *receipt, const char *target);

/* The files that a pattern could name; and whether it could name this path. */
int tbox_list_partitions(const char *pattern, tbox_strings_t *paths);
bool tbox_is_partition(const char *pattern, const char *path);

#endif
