/* The engine behind .xlsx files: zip archives, XML, and the writing of a workbook. The library has
 * none of its own, so a program that installs none refuses workbooks. */
#ifndef DFILE_WORKBOOK_H
#define DFILE_WORKBOOK_H

#include <sys/types.h>

#include "tbox/memory.h"

/* One file of a zip archive. Its sizes are as the archive states them. */
typedef struct {
    void *state;
    uint64_t size, compressed_size;
} dfile_zipped_t;

/* An element's name comes without its prefix. Attributes are names and values in turn, up to a
 * NULL. A handler that fails ends the parsing, with its reason. Only `start` must be given. */
typedef struct {
    int (*start)(void *context, const char *name, const char **attributes);
    int (*end)(void *context, const char *name);
    int (*text)(void *context, tbox_slice_t text);
} dfile_xml_handlers_t;

typedef struct {
    const char *number_format;
    bool is_heading, is_flush_right;
} dfile_cell_style_t;

typedef struct {
    const char
        *text; /* NULL for a number, and empty, with a style, for a cell that has only that */
    double number;
    void *style; /* or NULL */
} dfile_book_cell_t;

typedef struct {
    /* Comes before the rest. It fails if a library is missing. */
    int (*load)(bool for_writing);

    /* Returns 1, or 0 if the archive has no such file. The descriptor stays the caller's. */
    int (*open_zipped)(int fd, uint64_t file_size, const char *name, dfile_zipped_t *zipped);

    /* Gives no more than the stated size in all, and then 0 if the checksum is right. */
    ssize_t (*read_zipped)(dfile_zipped_t *zipped, char *bytes, size_t room);
    void (*close_zipped)(dfile_zipped_t *zipped);

    void *(*new_parser)(const dfile_xml_handlers_t *handlers, void *context);
    int (*parse)(void *parser, tbox_slice_t bytes); /* no bytes end the document */
    void (*free_parser)(void *parser);

    /* Writing, in which rows and columns count from 0, and cells come in order:
     *
     *     new_book -> (add_sheet -> put... -> end_sheet)... -> finish_book -> free_book
     */
    void *(*new_book)(void);
    void *(*new_style)(void *book, dfile_cell_style_t style);
    int (*add_sheet)(void *book, const char *name);
    int (*put)(void *book, uint32_t row, size_t column, const dfile_book_cell_t *cell);
    int (*end_sheet)(void *book, const uint8_t widths[], size_t count, uint32_t frozen_rows);
    int (*finish_book)(void *book); /* returns the book's descriptor of the file, at its start */
    void (*free_book)(void *book);
} dfile_workbook_engine_t;

/* Set it, if at all, before opening any dfile. */
extern const dfile_workbook_engine_t *dfile_workbook_engine;

#endif
