/* The parts of the engine for workbooks that read. dfile/workbook.h has their contracts. */
#ifndef ENGINE_WORKBOOK_H
#define ENGINE_WORKBOOK_H

#include "dfile/workbook.h"

int engine_load_minizip(void);
int engine_open_zipped(int fd, uint64_t file_size, const char *name, dfile_zipped_t *zipped);
ssize_t engine_read_zipped(dfile_zipped_t *zipped, char *bytes, size_t room);
void engine_close_zipped(dfile_zipped_t *zipped);

int engine_load_expat(void);
void *engine_new_parser(const dfile_xml_handlers_t *handlers, void *context);
int engine_parse(void *parser, tbox_slice_t bytes);
void engine_free_parser(void *parser);

#endif
