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

extern const dfile_parser_t dfile_columns_parser;
dfile_encode_t dfile_parquet_encode;
int dfile_parquet_encode_frame(const dfile_layout_t *layout, dfile_frame_t *frame,
                               const size_t fields[], dfile_chunk_t *chunk);
int dfile_parquet_open(const dfile_layout_t *layout, tbox_buffer_t *opening);
dfile_sink_t *dfile_parquet_sink(dfile_sink_t *below, const dfile_entry_t *entry,
                                 const dfile_layout_t *layout, unsigned threads);
size_t dfile_parquet_sink_memory(const dfile_layout_t *layout, unsigned threads);

dfile_encode_t dfile_sheet_encode;

dfile_encode_t dfile_markdown_encode;
int dfile_markdown_open(const dfile_layout_t *layout, tbox_buffer_t *opening);

#endif
