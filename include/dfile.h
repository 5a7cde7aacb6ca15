/* Reading and writing dfiles a record at a time. See dfile(3).
 *
 *     dfile_cfg -> dfile_read_open  -> dfile_read...  -> dfile_read_close
 *               -> dfile_write_open -> dfile_write... -> dfile_write_close or dfile_write_abort
 *
 * dfile_open and dfile_create take the first two steps at once.
 *
 * A call that fails returns -1 or NULL and reports why: on stderr, or to the handler of tbox.h.
 * A handle that has failed stays failed, and must still be closed. Link with
 * -ldfile -ltbox -lz -lpthread. */
#ifndef DFILE_H
#define DFILE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All three are zero for the packed format. */
typedef struct {
    char field_separator;
    char record_separator;
    char separator_escape;
} dfile_rec_t;

/* As a length to write: the value ends at its NUL. */
#define DFILE_TERMINATED (~(size_t)0)

/* Ties a field to the program's variables. */
typedef struct {
    const char *field_name; /* in any letter case */
    char **field_buffer;
    size_t *field_length;        /* may be NULL */
    unsigned short field_offset; /* set by the library: the place in the layout, from 0 */
} dfile_bind_t;

/* A dfile's description. A program may change one, or fill in a zeroed one, before an open. */
typedef struct {
    const char *dfile_name;
    dfile_rec_t rec_attribute;
    const char *record_layout_path; /* NULL if a header names the fields */
    const char **field;
    dfile_bind_t *bind; /* one for each field, with variables that the library provides */
    unsigned short bind_cnt;
    void *bind_hash_table;      /* the library's own */
    const char *data_file_path; /* with its tags and variables */
    unsigned short field_cnt;
} dfile_cfg_t;

typedef struct {
    const char *tag; /* "%x" */
    const char *tag_value;
} dfile_tag_t;

typedef enum { Dfile_trunc, Dfile_append } dfile_open_mode_t;
typedef enum { Dfile_ok, Dfile_all_data_processed, Dfile_failed } dfile_error_t;

/* The visible start of a handle, for reading only. Only an open can make one. */
typedef struct {
    dfile_error_t error;
    dfile_bind_t *bind; /* the handle's copy of its binds, in their order */
    unsigned short bind_cnt;
    unsigned long file_rec_cnt; /* how many reads or writes have succeeded */
} dfile_t;

/* Describes a catalog entry, or a path such as "sales.csv". A failure leaves *cfg zeroed. */
int dfile_cfg(dfile_cfg_t *cfg, const char *dfile_name);

/* Releases what dfile_cfg allocated, and zeroes *cfg. Open handles are not affected. */
void dfile_cfg_free(dfile_cfg_t *cfg);

/* An open keeps nothing of its arguments but the addresses of the bound variables. With no
 * program_bind it takes those of the cfg. Buffers size themselves, whatever
 * blocks_per_buffer_count is; a buffer_count above 1 allows that many threads. */
dfile_t *dfile_read_open(const dfile_cfg_t *cfg, dfile_bind_t *program_bind,
                         unsigned short program_bind_count, const dfile_tag_t *file_name_tag,
                         unsigned short file_name_tag_count, unsigned short blocks_per_buffer_count,
                         unsigned short buffer_count);

/* Binds every field, as the layout or else the header has them, to the handle's own variables. */
dfile_t *dfile_read_open_dynamic(const dfile_cfg_t *cfg, const dfile_tag_t *file_name_tag,
                                 unsigned short file_name_tag_count, unsigned short buffer_count);

/* Opens a catalog entry, or a path with any options, such as "sales.txt:tsv,skip=2". With no binds,
 * every field is bound to the handle's own variables. It starts no thread. */
dfile_t *dfile_open(const char *dfile_name, dfile_bind_t *binds, unsigned short bind_count);

#define DFILE_NO_LIMIT (~0UL)

/* Has reads pass over bad records, up to `most`. dfile_read_close publishes them, in a text file
 * and in a dfile; one of the two may be NULL. Call it before the first read. */
int dfile_set_rejects(dfile_t *dfile, const char *path, const char *dfile_name, unsigned long most);

/* How many records have been set aside. It may run ahead of the reads until the last. */
unsigned long dfile_reject_count(const dfile_t *dfile);

/* Points the bound variables at the next record's values, which end in NUL and last until the next
 * read. At the end it returns -1 with `error` set to Dfile_all_data_processed. */
int dfile_read(dfile_t *dfile);

/* Publishes any rejects and frees the handle. Returns -1 if that fails, or the handle had. */
int dfile_read_close(dfile_t *dfile);

dfile_t *dfile_write_open(const dfile_cfg_t *cfg, const dfile_bind_t *program_bind,
                          unsigned short program_bind_count, const dfile_tag_t *file_name_tag,
                          unsigned short file_name_tag_count,
                          unsigned short blocks_per_buffer_count, unsigned short buffer_count,
                          dfile_open_mode_t open_mode);

/* The counterpart of dfile_open. A dfile that has no layout gets the fields of the binds. */
dfile_t *dfile_create(const char *dfile_name, const dfile_bind_t *binds, unsigned short bind_count,
                      dfile_open_mode_t open_mode);

/* Copies the bound variables' values into a record. Null and unbound fields are empty. */
int dfile_write(dfile_t *dfile);

/* Publishes the file and frees the handle. If it returns -1, the old file is as it was. */
int dfile_write_close(dfile_t *dfile);

/* Frees the handle, and leaves the old file as it was. */
void dfile_write_abort(dfile_t *dfile);

/* The handle's bind for a field, or NULL. That is an answer, not a failure: it is not reported. */
const dfile_bind_t *dfile_find_field(const dfile_t *dfile, const char *field_name);

typedef enum { Dfile_untyped, Dfile_text, Dfile_number, Dfile_date, Dfile_time } dfile_value_type_t;

typedef struct {
    const char *name; /* it lasts as long as the handle */
    dfile_value_type_t type;
    int places; /* after a number's decimal point; -1 if they may vary, or it is no number */
} dfile_field_info_t;

/* Describes a field, bound or not, by its place from 0. Returns 1, or 0 past the last, or -1 for a
 * handle that is NULL or has failed. */
int dfile_field_info(const dfile_t *dfile, size_t index, dfile_field_info_t *info);

/* Why the handle failed, as one line; "" if it has not. For NULL: why this thread's last call that
 * returned -1 or NULL did so. */
const char *dfile_error_text(const dfile_t *dfile);

#ifdef __cplusplus
}
#endif

#endif
