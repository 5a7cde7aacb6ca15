/* Cutting a huge page into slices. Each is an uncompressed page of the second version. */
#include "slices.h"

#include "stream.h"
#include "tbox/file.h"

enum { BLOCKS_IN_A_PAGE = 32, BLOCKS_IN_A_SLICE = 4, AT_ONCE = 1024 };

struct parquet_slicer {
    parquet_stream_t stream;
    tbox_buffer_t level_bytes;
    parquet_runs_t levels, codes; /* booleans count as codes of one bit */
    uint32_t *numbers;            /* one slice's levels */
    size_t number_capacity;
    bool has_nulls;
};

bool dfile_parquet_is_sliced(const parquet_page_t *page, size_t block_size)
{
    const parquet_header_t *header = &page->header;
    return parquet_weight_of(header) > BLOCKS_IN_A_PAGE * block_size &&
           page->node->repetition == 0 &&
           (header->encoding == PARQUET_PLAIN || parquet_has_codes(header)) &&
           (header->type == PARQUET_DATA_PAGE_V2 || page->node->definition == 0 ||
            header->definition_encoding == PARQUET_RLE);
}

/* A code is 32 bits wide in a slice. */
void dfile_parquet_list_slice(parquet_page_t *slice, uint64_t entries_left, size_t block_size)
{
    const parquet_header_t *header = &slice->whole->header;
    const uint64_t code_bytes = parquet_has_codes(header) ? sizeof(uint32_t) * header->count : 0;
    const uint64_t count = tbox_min(header->count * BLOCKS_IN_A_SLICE * block_size /
                                            (parquet_weight_of(header) + code_bytes) +
                                        1,
                                    entries_left);
    slice->is_last_slice = count == entries_left;
    slice->header = (parquet_header_t){
        .type = PARQUET_DATA_PAGE_V2,
        .size = (code_bytes > 0 ? code_bytes : header->size) * count / header->count,
        .count = count,
        .encoding = header->encoding,
    };
}

static int need(parquet_slicer_t *self, size_t size)
{
    if (dfile_parquet_stream_fill(&self->stream, size) < 0)
        return -1;
    return self->stream.unread.size >= size ? 0 : parquet_refuse_values();
}

static tbox_slice_t take(parquet_slicer_t *self, size_t size)
{
    const tbox_slice_t taken = {self->stream.unread.data, size};
    self->stream.unread = tbox_slice_from(self->stream.unread, size);
    return taken;
}

/* A page's levels are small beside its values, so they are kept whole. */
static int keep_levels(parquet_slicer_t *self, const parquet_page_t *whole, int fd)
{
    const parquet_header_t *header = &whole->header;
    const unsigned present = whole->node->definition;
    tbox_buffer_t *bytes = &self->level_bytes;
    if (present == 0)
        return 0;
    if (header->type == PARQUET_DATA_PAGE_V2) {
        if (tbox_buffer_reserve(bytes, header->definition_size) < 0 ||
            tbox_read_at(fd, bytes->data, header->definition_size,
                         whole->offset + header->repetition_size) < 0)
            return -1;
        bytes->size = header->definition_size;
    } else {
        if (need(self, PARQUET_LENGTH_SIZE) < 0)
            return -1;
        const size_t size = parquet_load_32(take(self, PARQUET_LENGTH_SIZE).data);
        if (need(self, size) < 0 || tbox_buffer_add(bytes, take(self, size)) < 0)
            return -1;
    }
    self->levels = parquet_runs(tbox_buffer_slice(bytes), parquet_width_of(present));
    self->has_nulls = !dfile_parquet_runs_repeat(self->levels, present, header->count);
    return 0;
}

static int start(parquet_page_t *whole, const parquet_file_t *file)
{
    parquet_slicer_t *self = whole->slicer = tbox_new(1, sizeof *self);
    if (self == NULL || dfile_parquet_stream_open(&self->stream, whole, file) < 0 ||
        keep_levels(self, whole, file->fd) < 0)
        return -1;
    if (parquet_has_codes(&whole->header)) {
        if (dfile_parquet_stream_fill(&self->stream, 1) < 0)
            return -1;
        self->codes.width = self->stream.unread.size > 0 ? (unsigned char)*take(self, 1).data : 0;
    } else if (whole->node->element.type.physical == PARQUET_BIT) {
        if (dfile_parquet_stream_fill(&self->stream, whole->header.size) < 0)
            return -1;
        self->codes = parquet_bits(take(self, self->stream.unread.size));
    }
    return 0;
}

/* Returns how many of the entries are values, or -1. */
static ssize_t cut_levels(parquet_slicer_t *self, parquet_page_t *slice)
{
    const unsigned present = slice->node->definition;
    const size_t count = slice->header.count;
    if (!self->has_nulls) {
        char run[THRIFT_LONGEST_VARINT + 1];
        char *end = thrift_put_varint(run, count << 1);
        *end++ = (char)present;
        const tbox_slice_t levels = {run, present > 0 ? (size_t)(end - run) : 0};
        return tbox_buffer_add(&slice->bytes, levels) < 0 ? -1 : (ssize_t)count;
    }
    if (TBOX_RESERVE(self->numbers, self->number_capacity, count) < 0)
        return -1;
    if (!dfile_parquet_read_runs(&self->levels, self->numbers, count))
        return parquet_refuse_levels();
    ssize_t value_count = 0;
    for (size_t i = 0; i < count; i++)
        value_count += self->numbers[i] == present;
    return dfile_parquet_put_runs(&slice->bytes, self->numbers, count, self->levels.width) < 0
               ? -1
               : value_count;
}

/* Brings in the next run whole, and reads its first code. The run's bytes stay where they are until
 * the stream is next filled. */
static int begin_run(parquet_slicer_t *self, uint32_t *code)
{
    parquet_stream_t *stream = &self->stream;
    const unsigned width = self->codes.width;
    for (size_t size = THRIFT_LONGEST_VARINT + sizeof *code; width <= 32;) {
        if (dfile_parquet_stream_fill(stream, size) < 0)
            return -1;
        thrift_input_t input = thrift_input(stream->unread);
        const uint64_t header = dfile_thrift_varint(&input);
        const size_t length = tbox_min(header >> 1, UINT32_MAX);
        const size_t whole = THRIFT_LONGEST_VARINT + (header & 1 ? length * width : 0);
        if (length == 0)
            dfile_thrift_take(&input, header & 1 ? 0 : (width + 7) / 8);
        if (input.failed)
            break;
        if (length == 0) {
            take(self, stream->unread.size - thrift_left(&input));
            continue;
        }
        if (size < whole) {
            size = whole;
            continue;
        }
        self->codes = parquet_runs(stream->unread, width);
        if (!dfile_parquet_read_runs(&self->codes, code, 1))
            break;
        take(self, stream->unread.size - thrift_left(&self->codes.input));
        return 0;
    }
    return parquet_refuse_values();
}

/* The codes become one packed run. */
static int cut_codes(parquet_slicer_t *self, size_t count, tbox_buffer_t *bytes)
{
    if (tbox_buffer_reserve(bytes, 1 + THRIFT_LONGEST_VARINT + count * sizeof(uint32_t)) < 0)
        return -1;
    char *to = bytes->data + bytes->size;
    *to++ = 32;
    to = thrift_put_varint(to, (count + 7) / 8 << 1 | 1);
    for (size_t taken; count > 0; count -= taken) {
        uint32_t codes[AT_ONCE];
        taken = tbox_max(tbox_min(tbox_min(count, self->codes.left), AT_ONCE), 1);
        if (self->codes.left > 0)
            dfile_parquet_read_runs(&self->codes, codes, taken);
        else if (begin_run(self, codes) < 0)
            return -1;
        to = mempcpy(to, codes, taken * sizeof *codes);
    }
    bytes->size = (size_t)(to - bytes->data);
    return 0;
}

static int cut_booleans(parquet_slicer_t *self, size_t count, tbox_buffer_t *bytes)
{
    if (count > self->codes.left)
        return parquet_refuse_values();
    for (uint32_t bits = 0; count > 0; count -= tbox_min(count, 32)) {
        const size_t bit = self->codes.bit;
        bits = (uint32_t)(tbox_load_word(self->codes.packed + bit / 8) >> bit % 8);
        dfile_parquet_read_runs(&self->codes, NULL, tbox_min(count, 32));
        if (tbox_buffer_add(bytes, (tbox_slice_t){(const char *)&bits, sizeof bits}) < 0)
            return -1;
    }
    return 0;
}

/* Values of no fixed size have their lengths before them. */
static int cut_plain(parquet_slicer_t *self, size_t count, size_t fixed_size, tbox_buffer_t *bytes)
{
    const tbox_slice_t *unread = &self->stream.unread;
    size_t size = count * fixed_size;
    for (; fixed_size == 0 && count > 0; count--) {
        if (size + PARQUET_LENGTH_SIZE > unread->size && need(self, size + PARQUET_LENGTH_SIZE) < 0)
            return -1;
        size += PARQUET_LENGTH_SIZE + (size_t)parquet_load_32(unread->data + size);
    }
    return need(self, size) < 0 ? -1 : tbox_buffer_add(bytes, take(self, size));
}

static int cut(parquet_slicer_t *self, parquet_page_t *slice)
{
    const parquet_type_t *type = &slice->node->element.type;
    slice->bytes.size = 0;
    const ssize_t count = tbox_buffer_reserve(&slice->bytes, 1) < 0 ? -1 : cut_levels(self, slice);
    if (count < 0)
        return -1;
    slice->header.definition_size = slice->bytes.size;
    if (parquet_has_codes(&slice->header))
        return cut_codes(self, (size_t)count, &slice->bytes);
    return type->physical == PARQUET_BIT
               ? cut_booleans(self, (size_t)count, &slice->bytes)
               : cut_plain(self, (size_t)count, type->size, &slice->bytes);
}

int dfile_parquet_cut_slice(parquet_page_t *slice, const parquet_file_t *file)
{
    parquet_page_t *whole = slice->whole;
    if ((whole->slicer == NULL && start(whole, file) < 0) || cut(whole->slicer, slice) < 0)
        return -1;
    return slice->is_last_slice ? dfile_parquet_stream_finish(&whole->slicer->stream) : 0;
}

void dfile_parquet_slicer_free(parquet_slicer_t *slicer)
{
    if (slicer == NULL)
        return;
    dfile_parquet_stream_close(&slicer->stream);
    tbox_buffer_free(&slicer->level_bytes);
    free(slicer->numbers);
    free(slicer);
}
