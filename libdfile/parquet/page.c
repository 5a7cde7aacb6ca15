/* Reading a page. The numbers of fields are those of parquet.thrift. */
#include "page.h"

#include <inttypes.h>
#include <zlib.h>

#include "tbox/file.h"

enum { STRIDE = 1024, USUAL_HEADER = 256, LARGEST_HEADER = 256 << 20, MOST_ENTRIES = 1 << 28 };
enum { DATA_HEADER = 5, DICTIONARY_HEADER = 7, DATA_HEADER_V2 = 8 };

static void read_details(thrift_input_t *input, thrift_field_t outer, parquet_header_t *header)
{
    uint64_t *const members[][7] = {
        [DATA_HEADER] = {NULL, &header->count, &header->encoding, &header->definition_encoding,
                         &header->repetition_encoding},
        [DICTIONARY_HEADER] = {NULL, &header->count, &header->encoding},
        [DATA_HEADER_V2] = {NULL, &header->count, [4] = &header->encoding, &header->definition_size,
                            &header->repetition_size},
    };
    for (thrift_field_t field = dfile_thrift_enter(input, outer);
         dfile_thrift_next(input, &field);) {
        if ((size_t)field.id < TBOX_COUNT(members[0]) && members[outer.id][field.id] != NULL)
            *members[outer.id][field.id] = dfile_thrift_count(input, field);
        else if (outer.id == DATA_HEADER_V2 && field.id == 7)
            header->is_compressed = dfile_thrift_boolean(input, field);
        else
            dfile_thrift_skip(input, field);
    }
}

static parquet_header_t parse_header(thrift_input_t *input)
{
    parquet_header_t header = {.type = UINT64_MAX, .is_compressed = true};
    for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);) {
        header.has_checksum |= field.id == 4;
        if (field.id == 1)
            header.type = dfile_thrift_count(input, field);
        else if (field.id == 2)
            header.size = dfile_thrift_count(input, field);
        else if (field.id == 3)
            header.stored_size = dfile_thrift_count(input, field);
        else if (field.id == 4)
            header.checksum = (uint32_t)dfile_thrift_integer(input, field);
        else if (field.id == DATA_HEADER || field.id == DICTIONARY_HEADER ||
                 field.id == DATA_HEADER_V2)
            read_details(input, field, &header);
        else
            dfile_thrift_skip(input, field);
    }
    return header;
}

static int check_header(const parquet_header_t *header, uint64_t room)
{
    const uint64_t levels_size = header->definition_size + header->repetition_size;
    if (header->type == UINT64_MAX || header->stored_size > room || levels_size > header->size ||
        levels_size > header->stored_size ||
        (levels_size > 0 && header->type != PARQUET_DATA_PAGE_V2))
        return tbox_fail("a page's header is damaged");
    if (header->size > PARQUET_LARGEST_PAGE || header->stored_size > PARQUET_LARGEST_PAGE)
        return parquet_refuse_page_size();
    if (header->count > MOST_ENTRIES)
        return tbox_fail("a page has more values than the limit of %d", MOST_ENTRIES);
    return 0;
}

/* A header does not say how long it is, so more is read for as long as it seems cut short. */
int dfile_parquet_read_header(parquet_page_t *page, const parquet_file_t *file, uint64_t offset,
                              uint64_t end, tbox_buffer_t *scratch)
{
    const size_t most = tbox_min(end - offset, LARGEST_HEADER);
    for (size_t size = tbox_min(USUAL_HEADER, most);; size = tbox_min(16 * size, most)) {
        if (tbox_buffer_reserve(scratch, size) < 0 ||
            tbox_read_at(file->fd, scratch->data, size, offset) < 0)
            return -1;
        thrift_input_t input = thrift_input((tbox_slice_t){scratch->data, size});
        page->header = parse_header(&input);
        page->offset = offset + size - thrift_left(&input);
        if (!input.failed)
            return check_header(&page->header, end - page->offset);
        if (size == most)
            return tbox_fail("a page's header is damaged");
    }
}

/* The second version leaves its levels uncompressed. */
static int load(parquet_page_t *page, const parquet_file_t *file, tbox_buffer_t *scratch)
{
    const parquet_header_t *header = &page->header;
    const int codec = parquet_codec_of(page, file);
    const bool is_as_stored = codec == PARQUET_UNCOMPRESSED && header->size == header->stored_size;
    tbox_buffer_t *room = is_as_stored ? &page->bytes : scratch;
    page->bytes.size = 0;
    if (tbox_buffer_reserve(room, header->stored_size) < 0 ||
        tbox_read_at(file->fd, room->data, header->stored_size, page->offset) < 0)
        return -1;
    const tbox_slice_t stored = {room->data, header->stored_size};
    if (header->has_checksum &&
        crc32(0, (const Bytef *)stored.data, (uInt)stored.size) != header->checksum)
        return parquet_refuse_checksum();
    if (is_as_stored) {
        page->bytes.size = stored.size;
        return 0;
    }
    const size_t levels_size = header->definition_size + header->repetition_size;
    if (tbox_buffer_add(&page->bytes, (tbox_slice_t){stored.data, levels_size}) < 0)
        return -1;
    return dfile_parquet_decompress(codec, tbox_slice_from(stored, levels_size),
                                    header->size - levels_size, &page->bytes);
}

/* An old encoding, with the highest bit first. */
static int unpack_levels(thrift_input_t *input, unsigned greatest, size_t count,
                         tbox_buffer_t *levels)
{
    const unsigned width = parquet_width_of(greatest);
    const tbox_slice_t bits = dfile_thrift_take(input, (count * width + 7) / 8);
    if (input->failed || tbox_buffer_reserve(levels, count) < 0)
        return input->failed ? parquet_refuse_levels() : -1;
    for (size_t bit = 0; levels->size < count; bit += width) {
        const uint64_t level =
            __builtin_bswap64(tbox_load_word(bits.data + bit / 8)) << bit % 8 >> (64 - width);
        if (level > greatest)
            return parquet_refuse_levels();
        levels->data[levels->size++] = (char)level;
    }
    return 0;
}

/* Leaves `levels` empty if they plainly say that no entry is null, or that none repeats. */
static int read_levels(const parquet_page_t *page, thrift_input_t *input, bool are_definitions,
                       tbox_buffer_t *levels)
{
    const parquet_header_t *header = &page->header;
    const unsigned greatest = are_definitions ? page->node->definition : page->node->repetition;
    uint64_t size = are_definitions ? header->definition_size : header->repetition_size;
    levels->size = 0;
    if (header->type == PARQUET_DATA_PAGE && greatest > 0) {
        const uint64_t encoding =
            are_definitions ? header->definition_encoding : header->repetition_encoding;
        if (encoding == PARQUET_BIT_PACKED)
            return unpack_levels(input, greatest, header->count, levels);
        if (encoding != PARQUET_RLE)
            return tbox_fail("the encoding number %" PRIu64 " is not known for levels", encoding);
        size = parquet_load_32(dfile_thrift_take(input, sizeof(uint32_t)).data);
    }
    parquet_runs_t runs = parquet_runs(dfile_thrift_take(input, size), parquet_width_of(greatest));
    if (greatest == 0 ||
        dfile_parquet_runs_repeat(runs, are_definitions ? greatest : 0, header->count))
        return 0;
    while (levels->size < header->count) {
        uint32_t numbers[STRIDE], highest = 0;
        const size_t taken = tbox_min(header->count - levels->size, STRIDE);
        if (!dfile_parquet_read_runs(&runs, numbers, taken))
            return parquet_refuse_levels();
        if (tbox_buffer_reserve(levels, taken) < 0)
            return -1;
        char *to = levels->data + levels->size;
        for (size_t i = 0; i < taken; i++) {
            to[i] = (char)numbers[i];
            highest = numbers[i] > highest ? numbers[i] : highest;
        }
        if (highest > greatest)
            return parquet_refuse_levels();
        levels->size += taken;
    }
    return 0;
}

static size_t count_values(const parquet_page_t *page, size_t first, size_t count)
{
    const unsigned char *levels = page->definitions + first;
    const unsigned present = page->node->definition;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += levels[i] == present;
    return found;
}

static int read_both_levels(parquet_page_t *page, thrift_input_t *input)
{
    tbox_buffer_t *repetitions = &page->levels[0], *definitions = &page->levels[1];
    if (read_levels(page, input, false, repetitions) < 0 ||
        read_levels(page, input, true, definitions) < 0)
        return -1;
    page->repetitions = repetitions->size > 0 ? (unsigned char *)repetitions->data : NULL;
    if (definitions->size == 0)
        return 0;
    const size_t count = page->header.count;
    if (TBOX_RESERVE(page->counts, page->counts_capacity, count / STRIDE + 1) < 0)
        return -1;
    page->definitions = (unsigned char *)definitions->data;
    page->value_count = 0;
    for (size_t first = 0; first < count; first += STRIDE) {
        page->counts[first / STRIDE] = (uint32_t)page->value_count;
        page->value_count += count_values(page, first, tbox_min(count - first, STRIDE));
    }
    if (page->value_count == count)
        page->definitions = NULL;
    return 0;
}

static int mark_codes(parquet_page_t *page, tbox_slice_t bytes)
{
    const unsigned width = bytes.size > 0 ? (unsigned char)bytes.data[0] : 0;
    parquet_runs_t runs = parquet_runs(tbox_slice_from(bytes, bytes.size > 0), width);
    for (size_t first = 0; first <= page->value_count; first += STRIDE) {
        const size_t count = tbox_min(page->value_count - first, STRIDE);
        if (TBOX_RESERVE(page->codes, page->codes_capacity, first / STRIDE + 1) < 0)
            return -1;
        page->codes[first / STRIDE] = runs;
        if ((width > 32 && count > 0) || !dfile_parquet_read_runs(&runs, NULL, count))
            return parquet_refuse_values();
    }
    return 0;
}

int dfile_parquet_prepare(parquet_page_t *page, const parquet_file_t *file, tbox_buffer_t *scratch)
{
    const parquet_header_t *header = &page->header;
    const parquet_type_t *type = &page->node->element.type;
    page->definitions = page->repetitions = NULL;
    static _Atomic uint64_t last_serial;
    page->serial = ++last_serial;
    page->value_count = header->count;
    if (page->whole == NULL && load(page, file, scratch) < 0)
        return -1;
    thrift_input_t input = thrift_input(tbox_buffer_slice(&page->bytes));
    if (header->type != PARQUET_DICTIONARY_PAGE && read_both_levels(page, &input) < 0)
        return -1;
    tbox_slice_t bytes = dfile_thrift_take(&input, thrift_left(&input));
    if (parquet_has_codes(header))
        return mark_codes(page, bytes);
    const uint64_t encoding =
        header->encoding == PARQUET_PLAIN_DICTIONARY ? PARQUET_PLAIN : header->encoding;
    if (encoding != PARQUET_PLAIN || type->physical == PARQUET_BIT) {
        if (dfile_parquet_make_plain(encoding, type, bytes, page->value_count, &page->plain) < 0)
            return -1;
        bytes = tbox_buffer_slice(&page->plain);
    }
    return dfile_parquet_read_values(&page->values, type, bytes, page->value_count);
}

int dfile_parquet_check_codes(const parquet_page_t *page, const uint32_t codes[], size_t count)
{
    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    const uint32_t limit = (uint32_t)parquet_values_of(page)->count;
    four_t past = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        past |= (four_t)(*(const four_t *)(codes + i) >= limit);
    for (; i < count; i++)
        past[0] |= codes[i] >= limit;
    if ((past[0] | past[1] | past[2] | past[3]) != 0)
        return tbox_fail("a page is damaged: it refers to a value that its dictionary lacks");
    return 0;
}

/* The values' numbers move up to their entries, from the last. A null gets the number of the value
 * that follows them all. */
static void place_nulls(const parquet_page_t *page, size_t first, size_t count, size_t value_count,
                        uint32_t numbers[])
{
    const unsigned char *levels = page->definitions + first;
    const unsigned present = page->node->definition;
    const uint32_t null = (uint32_t)parquet_values_of(page)->count;
    while (count-- > 0) {
        const bool is_present = levels[count] == present;
        value_count -= is_present;
        numbers[count] = is_present ? numbers[value_count] : null;
    }
}

int dfile_parquet_vector(const parquet_page_t *page, size_t first, size_t count,
                         tbox_stack_t *stack, dfile_vector_t *vector)
{
    size_t first_value = first, value_count = count;
    if (page->definitions != NULL) {
        first_value = page->counts[first / STRIDE] +
                      count_values(page, first - first % STRIDE, first % STRIDE);
        value_count = count_values(page, first, count);
    }
    if (page->dictionary == NULL && value_count == count) {
        *vector = dfile_parquet_values_from(&page->values, first_value);
        return 0;
    }
    uint32_t *numbers = tbox_stack_push(stack, count, sizeof *numbers);
    if (numbers == NULL)
        return -1;
    if (page->dictionary != NULL) {
        parquet_runs_t codes = page->codes[first_value / STRIDE];
        dfile_parquet_read_runs(&codes, NULL, first_value % STRIDE);
        dfile_parquet_read_runs(&codes, numbers, value_count);
        if (dfile_parquet_check_codes(page, numbers, value_count) < 0)
            return -1;
    } else {
        for (size_t i = 0; i < value_count; i++)
            numbers[i] = (uint32_t)(first_value + i);
    }
    if (value_count < count)
        place_nulls(page, first, count, value_count, numbers);
    if (dfile_parquet_gather(parquet_values_of(page), numbers, count, stack, vector) < 0)
        return -1;
    if (page->dictionary != NULL)
        vector->codes = (dfile_codes_t){numbers, (uint32_t)page->dictionary->values.count + 1,
                                        page->dictionary->serial};
    return 0;
}

void dfile_parquet_page_free(parquet_page_t *page)
{
    dfile_parquet_values_free(&page->values);
    free(page->counts);
    free(page->codes);
    tbox_buffer_free(&page->bytes);
    tbox_buffer_free(&page->plain);
    tbox_buffer_free(&page->levels[0]);
    tbox_buffer_free(&page->levels[1]);
    free(page->failure);
    free(page);
}
