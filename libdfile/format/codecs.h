/* What formats give to their rows in codecs.c. format.h says what each is for. */
#ifndef DFILE_CODECS_H
#define DFILE_CODECS_H

#include "../stream/sink.h"
#include "../stream/source.h"
#include "format.h"

extern const dfile_parser_t dfile_json_parser;
dfile_encode_t dfile_json_encode;
int dfile_json_open_array(const dfile_layout_t *layout, tbox_buffer_t *opening);
dfile_source_t *dfile_json_array_source(dfile_source_t *below, dfile_layout_t *fields);
dfile_source_t *dfile_json_root_source(dfile_source_t *below, const char *root);

extern const dfile_parser_t dfile_pgcopy_parser;
dfile_encode_t dfile_pgcopy_encode;

extern const dfile_parser_t dfile_parquet_parser;
dfile_encode_t dfile_parquet_encode;
int dfile_parquet_open(const dfile_layout_t *layout, tbox_buffer_t *opening);
dfile_source_t *dfile_parquet_source(dfile_source_t *below, dfile_layout_t *fields);
int dfile_parquet_measure(const dfile_layout_t *layout, const dfile_batch_t *batch,
                          dfile_digits_t digits[]);
int dfile_parquet_convert(const dfile_layout_t *layout, const dfile_digits_t digits[], int spool,
                          dfile_sink_t *sink);

dfile_encode_t dfile_sheet_encode;

dfile_encode_t dfile_markdown_encode;
int dfile_markdown_open(const dfile_layout_t *layout, tbox_buffer_t *opening);

#endif
