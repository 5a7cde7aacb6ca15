/* Writing a footer. The numbers of fields are those of parquet.thrift. */
#include "contents.h"

#include "encodings.h"
#include "file.h"

static void put_size(thrift_output_t *output, int id, uint64_t size)
{
    dfile_thrift_put_integer(output, id, THRIFT_I64, (int64_t)size);
}

static void put_statistics(thrift_output_t *output, const parquet_summary_t *summary)
{
    dfile_thrift_begin(output, 12);
    put_size(output, 3, summary->null_count);
    if (summary->has_bounds) {
        dfile_thrift_put_binary(output, 5,
                                (tbox_slice_t){summary->greatest.bytes, summary->greatest.size});
        dfile_thrift_put_binary(output, 6,
                                (tbox_slice_t){summary->least.bytes, summary->least.size});
        dfile_thrift_put_boolean(output, 7, true);
        dfile_thrift_put_boolean(output, 8, true);
    }
    dfile_thrift_end(output);
}

static void put_chunk(thrift_output_t *output, const parquet_contents_t *contents, size_t field,
                      uint64_t start, size_t row_count, const parquet_summary_t *summary)
{
    static const parquet_encoding_t encodings[] = {PARQUET_PLAIN, PARQUET_RLE,
                                                   PARQUET_RLE_DICTIONARY};
    const bool has_dictionary = summary->data_start > summary->start;
    const size_t encoding_count = TBOX_COUNT(encodings) - !has_dictionary;
    dfile_thrift_begin(output, THRIFT_ELEMENT);
    put_size(output, 2, 0);
    dfile_thrift_begin(output, 3);
    dfile_thrift_put_integer(output, 1, THRIFT_I32, contents->types[field].physical);
    dfile_thrift_put_list(output, 2, THRIFT_I32, encoding_count);
    for (size_t i = 0; i < encoding_count; i++)
        dfile_thrift_put_integer(output, THRIFT_ELEMENT, THRIFT_I32, encodings[i]);
    dfile_thrift_put_list(output, 3, THRIFT_BINARY, 1);
    dfile_thrift_put_binary(output, THRIFT_ELEMENT, tbox_slice_of(contents->layout->names[field]));
    dfile_thrift_put_integer(output, 4, THRIFT_I32, contents->codec);
    put_size(output, 5, row_count);
    put_size(output, 6, summary->size);
    put_size(output, 7, summary->stored_size);
    put_size(output, 9, start + summary->data_start);
    if (has_dictionary)
        put_size(output, 11, start + summary->start);
    put_statistics(output, summary);
    dfile_thrift_end(output);
    dfile_thrift_end(output);
}

int dfile_parquet_note_group(parquet_contents_t *contents, uint64_t start, size_t row_count,
                             const parquet_summary_t summaries[])
{
    thrift_output_t output = {.bytes = &contents->groups};
    uint64_t size = 0, stored_size = 0;
    dfile_thrift_put_list(&output, 1, THRIFT_STRUCT, contents->layout->count);
    for (size_t field = 0; field < contents->layout->count; field++) {
        put_chunk(&output, contents, field, start, row_count, &summaries[field]);
        size += summaries[field].size;
        stored_size += summaries[field].stored_size;
    }
    put_size(&output, 2, size);
    put_size(&output, 3, row_count);
    put_size(&output, 5, start);
    put_size(&output, 6, stored_size);
    contents->group_count++;
    contents->row_count += row_count;
    return dfile_thrift_finish(&output);
}

static void put_schema(thrift_output_t *output, const parquet_contents_t *contents)
{
    const dfile_layout_t *layout = contents->layout;
    dfile_thrift_put_list(output, 2, THRIFT_STRUCT, layout->count + 1);
    dfile_thrift_begin(output, THRIFT_ELEMENT);
    dfile_thrift_put_binary(output, 4, tbox_slice_of("schema"));
    dfile_thrift_put_integer(output, 5, THRIFT_I32, (int64_t)layout->count);
    dfile_thrift_end(output);
    for (size_t field = 0; field < layout->count; field++)
        dfile_parquet_put_element(output, layout->names[field], &contents->types[field]);
}

static void put_trimmed(thrift_output_t *output, const parquet_contents_t *contents)
{
    tbox_buffer_t list = {0};
    for (size_t field = 0; field < contents->layout->count; field++)
        if (contents->types[field].is_trimmed && tbox_buffer_format(&list, "%zu ", field) < 0)
            output->failed = true;
    if (list.size > 0) {
        dfile_thrift_put_list(output, 5, THRIFT_STRUCT, 1);
        dfile_thrift_begin(output, THRIFT_ELEMENT);
        dfile_thrift_put_binary(output, 1, tbox_slice_of(PARQUET_TRIMMED_KEY));
        dfile_thrift_put_binary(output, 2, tbox_buffer_slice(&list));
        dfile_thrift_end(output);
    }
    tbox_buffer_free(&list);
}

/* Without these, readers may not trust the bounds. */
static void put_orders(thrift_output_t *output, size_t count)
{
    dfile_thrift_put_list(output, 7, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        dfile_thrift_begin(output, THRIFT_ELEMENT);
        dfile_thrift_begin(output, 1);
        dfile_thrift_end(output);
        dfile_thrift_end(output);
    }
}

int dfile_parquet_put_footer(const parquet_contents_t *contents, tbox_buffer_t *bytes)
{
    const size_t start = bytes->size;
    thrift_output_t output = {.bytes = bytes};
    dfile_thrift_put_integer(&output, 1, THRIFT_I32, 1);
    put_schema(&output, contents);
    put_size(&output, 3, contents->row_count);
    dfile_thrift_put_list(&output, 4, THRIFT_STRUCT, contents->group_count);
    dfile_thrift_put_encoded(&output, tbox_buffer_slice(&contents->groups));
    put_trimmed(&output, contents);
    dfile_thrift_put_binary(&output, 6, tbox_slice_of("dfile version " DFILE_VERSION));
    put_orders(&output, contents->layout->count);
    if (dfile_thrift_finish(&output) < 0)
        return -1;
    if (bytes->size - start > PARQUET_LARGEST_FOOTER)
        return tbox_fail("the footer would be larger than the limit of %d MiB; write several files",
                         PARQUET_LARGEST_FOOTER >> 20);
    char ending[sizeof(uint64_t)];
    tbox_store_word(ending, bytes->size - start);
    memcpy(ending + sizeof ending - PARQUET_MAGIC_SIZE, PARQUET_MAGIC, PARQUET_MAGIC_SIZE);
    return tbox_buffer_add(bytes, (tbox_slice_t){ending, sizeof ending});
}
