/* The records are first turned into plain columns, a few hundred at a time so that they stay in
 * cache. Each column then gets a dictionary, if its values repeat enough, and is cut into pages.
 * The numbers of fields are those of parquet.thrift. */
#include "chunks.h"

#include <zlib.h>

#include "encodings.h"
#include "records.h"
#include "runs.h"
#include "tbox/table.h"

enum { TILE_ROWS = 256, PAGE_ROWS = 16 << 10, MOST_PAGES = PARQUET_GROUP_ROWS / PAGE_ROWS };
enum { SHORT_COPY = 16 };

/* A dictionary is given up once three in four values have been new, past the first of them. */
enum { FREE_ENTRIES = 1024, LARGEST_DICTIONARY = 1 << 20 };

typedef struct {
    tbox_buffer_t plain; /* a boolean is a byte */
    tbox_buffer_t nulls; /* the row of each, as a uint32_t */
    struct mark {
        size_t size, null_count;
    } marks[MOST_PAGES + 1]; /* of those two, where each page starts */
} column_t;

struct parquet_chunker {
    const parquet_type_t *types;
    size_t column_count, row_count;
    parquet_codec_t codec;
    tbox_table_t table;
    tbox_buffer_t dictionary, page, stored;
    uint32_t *codes;
    size_t codes_capacity, entry_count;
    uint32_t levels[PAGE_ROWS];
    column_t columns[];
};

parquet_chunker_t *dfile_parquet_chunker_new(const parquet_type_t types[], size_t column_count,
                                             parquet_codec_t codec)
{
    parquet_chunker_t *self = tbox_new(1, sizeof *self + column_count * sizeof(column_t));
    if (self == NULL)
        return NULL;
    self->types = types;
    self->column_count = column_count;
    self->codec = codec;
    if (tbox_table_init(&self->table) == 0)
        return self;
    dfile_parquet_chunker_free(self);
    return NULL;
}

void dfile_parquet_chunker_free(parquet_chunker_t *chunker)
{
    if (chunker == NULL)
        return;
    for (size_t i = 0; i < chunker->column_count; i++) {
        tbox_buffer_free(&chunker->columns[i].plain);
        tbox_buffer_free(&chunker->columns[i].nulls);
    }
    tbox_table_free(&chunker->table);
    tbox_buffer_free(&chunker->dictionary);
    tbox_buffer_free(&chunker->page);
    tbox_buffer_free(&chunker->stored);
    free(chunker->codes);
    free(chunker);
}

/* Takes the next value of each record in a tile. */
static int take_values(column_t *column, size_t header, const char *places[], size_t count,
                       size_t first_row)
{
    tbox_buffer_t *plain = &column->plain;
    const size_t short_room = count * (PARQUET_LENGTH_SIZE + SHORT_COPY);
    if (tbox_buffer_reserve(plain, short_room) < 0)
        return -1;
    char *to = plain->data + plain->size;
    for (size_t i = 0; i < count; i++) {
        const char *at = places[i];
        size_t size = (unsigned char)*at++;
        if (size <= SHORT_COPY) {
            tbox_store_word(to, size);
            memcpy(to + header, at, SHORT_COPY);
        } else if (size == PARQUET_NULL) {
            const uint32_t row = (uint32_t)(first_row + i);
            if (tbox_buffer_add(&column->nulls, (tbox_slice_t){(const char *)&row, sizeof row}) < 0)
                return -1;
            places[i] = at;
            continue;
        } else {
            if (size == PARQUET_LONG) {
                size = parquet_load_32(at);
                at += PARQUET_SIZE_BYTES;
            }
            plain->size = (size_t)(to - plain->data);
            if (tbox_buffer_reserve(plain, size + short_room) < 0)
                return -1;
            tbox_store_word(to = plain->data + plain->size, size);
            tbox_padded_copy(to + header, at, size);
        }
        to += header + size;
        places[i] = at + size;
    }
    plain->size = (size_t)(to - plain->data);
    return 0;
}

static void mark_page(parquet_chunker_t *self, size_t page)
{
    for (column_t *column = self->columns; column < self->columns + self->column_count; column++)
        column->marks[page] =
            (struct mark){column->plain.size, column->nulls.size / sizeof(uint32_t)};
}

static size_t page_count(const parquet_chunker_t *self)
{
    return (self->row_count + PAGE_ROWS - 1) / PAGE_ROWS;
}

static int transpose(parquet_chunker_t *self, const char *record)
{
    for (size_t i = 0; i < self->column_count; i++)
        self->columns[i].plain.size = self->columns[i].nulls.size = 0;
    for (size_t row = 0; row < self->row_count; row += TILE_ROWS) {
        const char *places[TILE_ROWS];
        const size_t count = tbox_min(self->row_count - row, TILE_ROWS);
        if (row % PAGE_ROWS == 0)
            mark_page(self, row / PAGE_ROWS);
        for (size_t i = 0; i < count; i++, record += parquet_load_32(record))
            places[i] = record + PARQUET_SIZE_BYTES;
        for (size_t i = 0; i < self->column_count; i++)
            if (take_values(&self->columns[i], self->types[i].size == 0 ? PARQUET_LENGTH_SIZE : 0,
                            places, count, row) < 0)
                return -1;
    }
    mark_page(self, page_count(self));
    return 0;
}

/* Returns 1 with a code for each value, 0 if a dictionary is not worth having, or -1. */
static int make_dictionary(parquet_chunker_t *self, const parquet_type_t *type, tbox_slice_t plain,
                           size_t count)
{
    if (type->physical == PARQUET_BIT || count == 0)
        return 0;
    tbox_table_t *table = &self->table;
    self->dictionary.size = 0;
    if (tbox_table_restart(table, FREE_ENTRIES) < 0 ||
        TBOX_RESERVE(self->codes, self->codes_capacity, count) < 0)
        return -1;
    const tbox_seed_t seed = table->seed;
    const size_t fixed_size = type->size;
    uint32_t *const codes = self->codes;
    const char *at = plain.data;
    for (size_t i = 0; i < count; i++) {
        const tbox_slice_t value = {at, fixed_size > 0 ? fixed_size
                                                       : PARQUET_LENGTH_SIZE + parquet_load_32(at)};
        const uint64_t hash = tbox_hash(seed, value);
        tbox_entry_t *entry = tbox_table_find(table, value, hash);
        if (entry == NULL) {
            if (table->count > FREE_ENTRIES + i / 4 * 3 ||
                self->dictionary.size + value.size > LARGEST_DICTIONARY)
                return 0;
            if ((entry = tbox_table_add(table, value, hash, sizeof *codes)) == NULL ||
                tbox_buffer_add(&self->dictionary, value) < 0)
                return -1;
            *(uint32_t *)tbox_entry_value(entry) = (uint32_t)table->count - 1;
        }
        codes[i] = *(const uint32_t *)tbox_entry_value(entry);
        at += value.size;
    }
    self->entry_count = table->count;
    return self->dictionary.size + count * parquet_width_of((uint32_t)table->count) / 8 <
           plain.size;
}

static int put_page(parquet_chunker_t *self, tbox_slice_t page, parquet_page_type_t type,
                    parquet_encoding_t encoding, size_t count, tbox_buffer_t *pages,
                    parquet_summary_t *summary)
{
    self->stored.size = 0;
    if (dfile_parquet_compress(self->codec, page, &self->stored) < 0)
        return -1;
    const tbox_slice_t stored = tbox_buffer_slice(&self->stored);
    const size_t start = pages->size;
    thrift_output_t output = {.bytes = pages};
    dfile_thrift_put_integer(&output, 1, THRIFT_I32, type);
    dfile_thrift_put_integer(&output, 2, THRIFT_I32, (int64_t)page.size);
    dfile_thrift_put_integer(&output, 3, THRIFT_I32, (int64_t)stored.size);
    dfile_thrift_put_integer(&output, 4, THRIFT_I32,
                             (int32_t)crc32(0, (const Bytef *)stored.data, (uInt)stored.size));
    dfile_thrift_begin(&output, type == PARQUET_DATA_PAGE ? 5 : 7);
    dfile_thrift_put_integer(&output, 1, THRIFT_I32, (int64_t)count);
    dfile_thrift_put_integer(&output, 2, THRIFT_I32, encoding);
    if (type == PARQUET_DATA_PAGE) {
        dfile_thrift_put_integer(&output, 3, THRIFT_I32, PARQUET_RLE);
        dfile_thrift_put_integer(&output, 4, THRIFT_I32, PARQUET_RLE);
    }
    dfile_thrift_end(&output);
    if (dfile_thrift_finish(&output) < 0)
        return -1;
    summary->size += pages->size - start + page.size;
    return tbox_buffer_add(pages, stored);
}

/* Starts a page with its levels: 1 for a value, and 0 for a null. */
static int put_levels(parquet_chunker_t *self, const column_t *column, size_t page, size_t count)
{
    tbox_buffer_t *bytes = &self->page;
    const size_t first = column->marks[page].null_count, end = column->marks[page + 1].null_count;
    bytes->size = 0;
    if (tbox_buffer_reserve(bytes, PARQUET_LENGTH_SIZE + THRIFT_LONGEST_VARINT + 1) < 0)
        return -1;
    bytes->size = PARQUET_LENGTH_SIZE;
    if (first == end) {
        char *to = thrift_put_varint(bytes->data + PARQUET_LENGTH_SIZE, count << 1);
        *to++ = 1;
        bytes->size = (size_t)(to - bytes->data);
    } else {
        for (size_t i = 0; i < count; i++)
            self->levels[i] = 1;
        for (size_t i = first; i < end; i++)
            self->levels[((const uint32_t *)(void *)column->nulls.data)[i] % PAGE_ROWS] = 0;
        if (dfile_parquet_put_runs(bytes, self->levels, count, 1) < 0)
            return -1;
    }
    for (size_t i = 0; i < PARQUET_LENGTH_SIZE; i++)
        bytes->data[i] = (char)((bytes->size - PARQUET_LENGTH_SIZE) >> 8 * i);
    return 0;
}

static int put_bits(tbox_buffer_t *page, tbox_slice_t booleans)
{
    const size_t size = (booleans.size + 7) / 8;
    if (tbox_buffer_reserve(page, size) < 0)
        return -1;
    unsigned char *to = memset(page->data + page->size, 0, size);
    for (size_t i = 0; i < booleans.size; i++)
        to[i / 8] |= (unsigned char)(booleans.data[i] << i % 8);
    page->size += size;
    return 0;
}

/* Some readers take no codes of no bits. */
static int put_codes(parquet_chunker_t *self, size_t first, size_t count)
{
    const unsigned width = parquet_width_of((uint32_t)(self->entry_count - 1) | 1);
    if (tbox_buffer_add(&self->page, (tbox_slice_t){&(char){(char)width}, 1}) < 0)
        return -1;
    return dfile_parquet_put_runs(&self->page, self->codes + first, count, width);
}

static int put_data_pages(parquet_chunker_t *self, size_t field, bool has_codes,
                          tbox_buffer_t *pages, parquet_summary_t *summary)
{
    const column_t *column = &self->columns[field];
    for (size_t page = 0; page < page_count(self); page++) {
        const struct mark from = column->marks[page], to = column->marks[page + 1];
        const size_t row = page * PAGE_ROWS, count = tbox_min(self->row_count - row, PAGE_ROWS);
        const tbox_slice_t plain = {column->plain.data + from.size, to.size - from.size};
        int status = put_levels(self, column, page, count);
        if (status == 0 && has_codes)
            status =
                put_codes(self, row - from.null_count, count - (to.null_count - from.null_count));
        else if (status == 0)
            status = self->types[field].physical == PARQUET_BIT
                         ? put_bits(&self->page, plain)
                         : tbox_buffer_add(&self->page, plain);
        if (status < 0 ||
            put_page(self, tbox_buffer_slice(&self->page), PARQUET_DATA_PAGE,
                     has_codes ? PARQUET_RLE_DICTIONARY : PARQUET_PLAIN, count, pages, summary) < 0)
            return -1;
    }
    return 0;
}

static int put_chunk(parquet_chunker_t *self, size_t field, tbox_buffer_t *pages,
                     parquet_summary_t *summary)
{
    const column_t *column = &self->columns[field];
    const parquet_type_t *type = &self->types[field];
    *summary =
        (parquet_summary_t){pages->size, .null_count = column->nulls.size / sizeof(uint32_t)};
    const int has_codes = make_dictionary(self, type, tbox_buffer_slice(&column->plain),
                                          self->row_count - summary->null_count);
    const tbox_slice_t values = tbox_buffer_slice(has_codes ? &self->dictionary : &column->plain);
    if (has_codes < 0 ||
        (has_codes && put_page(self, values, PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN,
                               self->entry_count, pages, summary) < 0))
        return -1;
    dfile_parquet_find_bounds(type, values, summary);
    summary->data_start = pages->size;
    if (put_data_pages(self, field, has_codes, pages, summary) < 0)
        return -1;
    summary->stored_size = pages->size - summary->start;
    return 0;
}

int dfile_parquet_make_chunks(parquet_chunker_t *chunker, tbox_buffer_t *bytes, size_t row_count,
                              parquet_summary_t summaries[])
{
    chunker->row_count = row_count;
    int status = transpose(chunker, bytes->data);
    bytes->size = 0;
    for (size_t field = 0; field < chunker->column_count && status == 0; field++)
        status = put_chunk(chunker, field, bytes, &summaries[field]);
    return status;
}
