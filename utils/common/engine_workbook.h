/* The parts of the engine for workbooks. dfile/workbook.h has the contracts that are not here. */
#ifndef ENGINE_WORKBOOK_H
#define ENGINE_WORKBOOK_H

#include "dfile/workbook.h"

int engine_load_minizip(void);
int engine_open_zipped(int fd, uint64_t file_size, const char *name, dfile_zipped_t *zipped);
ssize_t engine_read_zipped(dfile_zipped_t *zipped, char *bytes, size_t room);
void engine_close_zipped(dfile_zipped_t *zipped);

int engine_list_zipped(int fd, uint64_t file_size, tbox_strings_t *names);

/* A file for an archive: some bytes, the start of a regular file, and some more. */
typedef struct {
    const char *name;
    tbox_slice_t head, tail;
    int fd;
    uint64_t size;
} engine_spliced_t;

/* Writes an archive to an empty regular file, through the engine for gzip. */
int engine_zip(int fd, const engine_spliced_t files[], size_t count);

int engine_load_expat(void);
void *engine_new_parser(const dfile_xml_handlers_t *handlers, void *context);
int engine_parse(void *parser, tbox_slice_t bytes);
void engine_free_parser(void *parser);

#endif
