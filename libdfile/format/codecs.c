/* The table of formats. A new one is a file in this folder, a dfile_syntax_t and a row here. */
#include "codecs.h"

#include "dfile/compression.h"
#include "tbox/text.h"

#define DELIMITED &dfile_delimited_parser, .encode = dfile_delimited_encode, .can_be_cut = true

const dfile_codec_t dfile_codecs[] = {
    [DFILE_PACKED] = {"packed", DFILE_PACKED, &dfile_packed_parser, .encode = dfile_packed_encode},
    [DFILE_PLAIN] = {"delimited", DFILE_PLAIN, DELIMITED},
    [DFILE_ESCAPED] = {"escaped", DFILE_ESCAPED, DELIMITED},
    [DFILE_CSV] = {"csv", DFILE_CSV, DELIMITED, .is_option = true, .suffixes = {".csv"},
                   .field_separator = ',', .escape = '"'},
    [DFILE_UNLOAD] = {"unload", DFILE_UNLOAD, DELIMITED, .is_option = true, .field_separator = '|',
                      .escape = '\\', .has_indicators = true},
    [DFILE_DISPLAY] = {"display", DFILE_DISPLAY, .encode = dfile_delimited_encode},
    [DFILE_FIXED] = {"fixed", DFILE_FIXED, &dfile_fixed_parser, .encode = dfile_fixed_encode,
                     .is_option = true, .header = DFILE_HEADER_RARE, .can_be_cut = true},
    [DFILE_JSON_LINES] = {"jsonl", DFILE_JSON_LINES, &dfile_json_parser, dfile_json_encode,
                          .is_option = true, .suffixes = {".jsonl", ".ndjson"}, .can_be_cut = true,
                          .header = DFILE_HEADER_INNATE, .record_separator = '\n',
                          .keeps_types = true, .has_indicators = true},
    [DFILE_JSON] = {"json", DFILE_JSON, &dfile_json_parser, dfile_json_encode, .is_option = true,
                    .suffixes = {".json"}, .open = dfile_json_open_array, .closing = "\n]\n",
                    .joint_size = 1, .header = DFILE_HEADER_INNATE,
                    .record_separator = DFILE_JSON_ITEM_END, .keeps_types = true,
                    .has_indicators = true,
                    .append_remedy = "use jsonl, which has an object on each line",
                    .open_source = dfile_json_array_source},
    [DFILE_PGCOPY] = {"pgcopy", DFILE_PGCOPY, &dfile_pgcopy_parser, dfile_pgcopy_encode,
                      .is_option = true, .suffixes = {".pgcopy"}, .can_be_cut = true,
                      .field_separator = '\t', .escape = '\\', .header = DFILE_HEADER_RARE,
                      .keeps_types = true, .has_indicators = true},
    [DFILE_PARQUET] = {"parquet", DFILE_PARQUET, &dfile_columns_parser, dfile_parquet_encode,
                       .is_option = true, .suffixes = {".parquet"}, .open = dfile_parquet_open,
                       .header = DFILE_HEADER_INNATE, .record_separator = '\n', .keeps_types = true,
                       .append_remedy =
                           "write a file for each run, and read them all with a pattern",
                       .can_be_cut = true, .is_columnar = true, .has_indicators = true,
                       .encode_frame = dfile_parquet_encode_frame, .open_sink = dfile_parquet_sink,
                       .sink_memory = dfile_parquet_sink_memory},
    [DFILE_MARKDOWN] = {"markdown", DFILE_MARKDOWN, .encode = dfile_markdown_encode,
                        .is_option = true, .suffixes = {".md", ".markdown"},
                        .open = dfile_markdown_open, .header = DFILE_HEADER_INNATE,
                        .record_separator = '\n',
                        .append_remedy = "append to a CSV file, and make the table from that"},
    [DFILE_XLSX] = {"xlsx", DFILE_CSV, &dfile_delimited_parser, dfile_sheet_encode,
                    .is_option = true, .suffixes = {".xlsx", ".xlsm"}, .keeps_types = true,
                    .has_indicators = true,
                    .append_remedy = "append to a CSV file, and make the workbook from that"},

    /* These only name a separator, so they go together with csv or unload. */
    [DFILE_SYNTAX_COUNT] = {"tsv", DFILE_PLAIN, .is_option = true, .suffixes = {".tsv"},
                            .field_separator = '\t'},
    {"psv", DFILE_PLAIN, .is_option = true, .suffixes = {".psv"}, .field_separator = '|'},
    {0},
};

const char *dfile_format_name(const dfile_format_t *format)
{
    return dfile_codec_of(format)->name;
}

const dfile_codec_t *dfile_codec_for_option(tbox_slice_t name)
{
    for (const dfile_codec_t *codec = dfile_codecs; codec->name != NULL; codec++)
        if (codec->is_option && tbox_is_keyword(name, codec->name))
            return codec;
    return tbox_is_keyword(name, "ndjson") ? &dfile_codecs[DFILE_JSON_LINES] : NULL;
}

const dfile_codec_t *dfile_codec_for_path(tbox_slice_t path)
{
    const dfile_compression_t *compression = dfile_compression_of(path);
    if (compression != NULL)
        path.size -= strlen(compression->suffix);
    for (const dfile_codec_t *codec = dfile_codecs; codec->name != NULL; codec++)
        for (size_t i = 0; i < TBOX_COUNT(codec->suffixes) && codec->suffixes[i] != NULL; i++)
            if (tbox_ends_ignoring_case(path, codec->suffixes[i]))
                return codec;
    return NULL;
}
