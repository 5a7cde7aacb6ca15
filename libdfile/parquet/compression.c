/* Each codec but gzip comes from its own library, which is loaded when a page first needs it. So a
 * program that links libdfile reads the same files as the utilities, with nothing more on its link
 * line, and one that reads no Parquet does not wait for Snappy's C++ runtime. */
#include "compression.h"

#include <dlfcn.h>
#include <pthread.h>

#include "dfile/gzip.h"
#include "tbox/text.h"
#include "thrift.h"

/* Where these are not in the C library, or it is linked statically, there is only gzip. */
#pragma weak dlopen
#pragma weak dlsym

enum { ZSTD_LEVEL = 1, SNAPPY_OK = 0, BROTLI_SUCCESS = 1, HADOOP_HEADER_SIZE = 8 };
enum { SNAPPY_FRAGMENT = 64 << 10 };

/* What is asked of a codec's library. */
typedef enum { DECOMPRESS, COMPRESS, NEW_STREAM, STREAM, FREE_STREAM, ENTRY_COUNT } entry_t;

/* ZSTD_inBuffer and ZSTD_outBuffer. */
typedef struct {
    const void *bytes;
    size_t size, done;
} zstd_buffer_t;

typedef union {
    void *address;
    size_t (*zstd_decompress)(void *to, size_t room, const void *from, size_t size);
    size_t (*zstd_compress)(void *to, size_t room, const void *from, size_t size, int level);
    void *(*zstd_new)(void);
    size_t (*zstd_stream)(void *stream, zstd_buffer_t *to, zstd_buffer_t *from);
    size_t (*zstd_free)(void *stream);
    int (*snappy)(const char *from, size_t size, char *to, size_t *room);
    int (*lz4)(const char *from, char *to, int size, int room);
    int (*brotli)(size_t size, const void *from, size_t *room, void *to);
} function_t;

typedef struct {
    const char *name;
    size_t greatest_ratio; /* that any input can have; 0 if there is none to speak of */
    const char *library, *package, *entries[ENTRY_COUNT];
} codec_t;

static const codec_t codecs[] = {
    [PARQUET_UNCOMPRESSED] = {"none", .greatest_ratio = 1},
    [PARQUET_SNAPPY] =
        {"snappy", 32, "libsnappy.so.1", "libsnappy1v5", {"snappy_uncompress", "snappy_compress"}},
    [PARQUET_GZIP] = {"gzip", .greatest_ratio = 1032},
    [PARQUET_LZO] = {.name = "LZO"},
    [PARQUET_BROTLI] =
        {"Brotli", 0, "libbrotlidec.so.1", "libbrotli1", {"BrotliDecoderDecompress"}},
    [PARQUET_HADOOP_LZ4] = {"lz4", 255, "liblz4.so.1", "liblz4-1", {"LZ4_decompress_safe"}},
    [PARQUET_ZSTD] = {"zstd",
                      0,
                      "libzstd.so.1",
                      "libzstd1",
                      {"ZSTD_decompress", "ZSTD_compress", "ZSTD_createDStream",
                       "ZSTD_decompressStream", "ZSTD_freeDStream"}},
    [PARQUET_LZ4] =
        {"lz4", 255, "liblz4.so.1", "liblz4-1", {"LZ4_decompress_safe", "LZ4_compress_default"}},
};

/* Sets *function, if the codec has a library. Libraries stay loaded. */
static int load(parquet_codec_t number, entry_t entry, function_t *function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static function_t loaded[TBOX_COUNT(codecs)][ENTRY_COUNT];
    const codec_t *codec = &codecs[number];
    if (codec->library == NULL)
        return 0;
    pthread_mutex_lock(&lock);
    function_t *kept = &loaded[number][entry];
    void *library =
        kept->address == NULL && dlopen != NULL ? dlopen(codec->library, RTLD_LAZY) : NULL;
    if (library != NULL)
        kept->address = dlsym(library, codec->entries[entry]);
    *function = *kept;
    pthread_mutex_unlock(&lock);
    if (function->address != NULL)
        return 0;
    return tbox_fail("the compression %s needs the library %s, which cannot be loaded; on Debian, "
                     "install %s",
                     codec->name, codec->library, codec->package);
}

int dfile_parquet_choose_codec(const char *name)
{
    static const parquet_codec_t choices[] = {PARQUET_ZSTD, PARQUET_SNAPPY, PARQUET_GZIP,
                                              PARQUET_LZ4, PARQUET_UNCOMPRESSED};
    function_t function;
    if (name == NULL)
        return load(PARQUET_ZSTD, COMPRESS, &function) == 0 ? PARQUET_ZSTD : PARQUET_GZIP;
    for (size_t i = 0; i < TBOX_COUNT(choices); i++)
        if (tbox_is_keyword(tbox_slice_of(name), codecs[choices[i]].name))
            return load(choices[i], COMPRESS, &function) < 0 ? -1 : (int)choices[i];
    return tbox_fail("the option compression= is zstd, snappy, gzip, lz4 or none, not %s",
                     tbox_show(tbox_slice_of(name)).text);
}

/* The engine's blocks are not final, so an empty one follows them. */
static int compress_gzip(tbox_slice_t input, tbox_buffer_t *output)
{
    static const char header[] = {0x1f, (char)0x8b, 8, 0, 0, 0, 0, 0, 0, (char)0xff};
    char ending[2 + 8] = {3, 0};
    uint32_t crc;
    if (tbox_buffer_add(output, (tbox_slice_t){header, sizeof header}) < 0 ||
        dfile_gzip_engine->deflate(input, output, &crc) < 0)
        return -1;
    tbox_store_word(ending + 2, (uint64_t)input.size << 32 | crc);
    return tbox_buffer_add(output, (tbox_slice_t){ending, sizeof ending});
}

int dfile_parquet_compress(parquet_codec_t codec, tbox_slice_t input, tbox_buffer_t *output)
{
    if (codec == PARQUET_UNCOMPRESSED || codec == PARQUET_GZIP)
        return codec == PARQUET_GZIP ? compress_gzip(input, output)
                                     : tbox_buffer_add(output, input);
    const size_t room = input.size + input.size / 6 + 1024; /* above each library's own bound */
    function_t function = {0};
    if (load(codec, COMPRESS, &function) < 0 || tbox_buffer_reserve(output, room) < 0)
        return -1;
    char *to = output->data + output->size;
    size_t size = room;
    if (codec == PARQUET_ZSTD)
        size = function.zstd_compress(to, room, input.data, input.size, ZSTD_LEVEL);
    else if (codec == PARQUET_LZ4)
        size = (size_t)function.lz4(input.data, to, (int)input.size, (int)room);
    else if (function.snappy(input.data, input.size, to, &size) != SNAPPY_OK)
        size = 0;
    if (size == 0 || size > room)
        return tbox_fail("%s could not compress a page", codecs[codec].name);
    output->size += size;
    return 0;
}

/* A page may have several members. The spare byte of room shows one that gives too much. */
static int decompress_gzip(tbox_slice_t input, char *to, size_t size)
{
    void *inflater = dfile_gzip_engine->new_inflater();
    if (inflater == NULL)
        return -1;
    size_t done = 0;
    int status = 0;
    for (bool moves = true; moves && status >= 0 && done <= size && (input.size > 0 || !status);) {
        const size_t before = input.size;
        size_t made = 0;
        status = dfile_gzip_engine->inflate(inflater, &input, to + done, size + 1 - done, &made);
        done += made;
        moves = made > 0 || input.size < before;
    }
    dfile_gzip_engine->free_inflater(inflater);
    return status < 0 ? -1 : status == 1 && done == size && input.size == 0;
}

static size_t load_big_endian(const char *bytes)
{
    return __builtin_bswap32((uint32_t)tbox_load_word(bytes));
}

/* Hadoop puts two sizes before each block. Some writers gave bare blocks this codec's number. */
static bool decompress_hadoop(function_t function, tbox_slice_t input, char *to, size_t size)
{
    while (input.size >= HADOOP_HEADER_SIZE) {
        const size_t whole = load_big_endian(input.data), stored = load_big_endian(input.data + 4);
        input = tbox_slice_from(input, HADOOP_HEADER_SIZE);
        if (whole > size || stored > input.size ||
            function.lz4(input.data, to, (int)stored, (int)whole) != (int)whole)
            return false;
        input = tbox_slice_from(input, stored);
        to += whole;
        size -= whole;
    }
    return input.size == 0 && size == 0;
}

/* Returns 1 if the input has given just `size` bytes, 0 if not, or -1. */
static int expand(parquet_codec_t codec, function_t function, tbox_slice_t input, char *to,
                  size_t size)
{
    size_t made = size;
    switch (codec) {
    case PARQUET_UNCOMPRESSED:
        memcpy(to, input.data, size);
        return input.size == size;
    case PARQUET_GZIP:
        return decompress_gzip(input, to, size);
    case PARQUET_SNAPPY:
        return function.snappy(input.data, input.size, to, &made) == SNAPPY_OK && made == size;
    case PARQUET_ZSTD:
        return function.zstd_decompress(to, size, input.data, input.size) == size;
    case PARQUET_BROTLI:
        return function.brotli(input.size, input.data, &made, to) == BROTLI_SUCCESS && made == size;
    default:
        return (codec == PARQUET_HADOOP_LZ4 && decompress_hadoop(function, input, to, size)) ||
               function.lz4(input.data, to, (int)input.size, (int)size) == (int)size;
    }
}

int dfile_parquet_decompress(int codec, tbox_slice_t input, size_t size, tbox_buffer_t *output)
{
    if (codec == PARQUET_LZO)
        return tbox_fail("the compression LZO cannot be read; have the file written with zstd");
    if (codec < 0 || (size_t)codec >= TBOX_COUNT(codecs))
        return tbox_fail("the compression number %d is not known", codec);
    const size_t ratio = codecs[codec].greatest_ratio;
    function_t function = {0};
    int status = 0;
    if (ratio == 0 || size <= input.size * ratio) {
        if (load(codec, DECOMPRESS, &function) < 0 || tbox_buffer_reserve(output, size) < 0)
            return -1;
        status = size == 0 ? 1 : expand(codec, function, input, output->data + output->size, size);
    }
    if (status == 0)
        return tbox_fail("a page is damaged: it does not give the %zu bytes that its header states",
                         size);
    output->size += status > 0 ? size : 0;
    return status < 0 ? -1 : 0;
}

static int decode_gzip(parquet_decoder_t *decoder, tbox_slice_t *input, char *to, size_t *size)
{
    if (decoder->state == NULL && (decoder->state = dfile_gzip_engine->new_inflater()) == NULL)
        return -1;
    const size_t room = *size;
    *size = 0;
    const int status = dfile_gzip_engine->inflate(decoder->state, input, to, room, size);
    decoder->is_at_end = status == 1;
    return status < 0 ? -1 : 1;
}

/* zstd's errors are the greatest values of size_t. */
static int decode_zstd(parquet_decoder_t *decoder, tbox_slice_t *input, char *to, size_t *size)
{
    function_t make = {0}, stream = {0};
    if (load(PARQUET_ZSTD, NEW_STREAM, &make) < 0 || load(PARQUET_ZSTD, STREAM, &stream) < 0)
        return -1;
    if (decoder->state == NULL && (decoder->state = make.zstd_new()) == NULL)
        return tbox_fail("zstd is out of memory");
    zstd_buffer_t from = {input->data, input->size, 0}, output = {to, *size, 0};
    const size_t hint = stream.zstd_stream(decoder->state, &output, &from);
    *input = tbox_slice_from(*input, from.done);
    *size = output.done;
    decoder->is_at_end = hint == 0;
    return hint <= SIZE_MAX / 2;
}

/* The most elements at the start of `input` that give whole fragments, and no more than *size
 * bytes; or all of them. Sets *size to what they give. The format is in Snappy's
 * format_description.txt. */
static size_t measure_fragments(tbox_slice_t input, size_t *size)
{
    const size_t room = *size;
    size_t found = *size = 0;
    for (size_t at = 0, made = 0; at < input.size;) {
        const uint64_t word = tbox_load_word(input.data + at);
        const unsigned kind = word & 3, length = (word & 0xff) >> 2;
        size_t gives = kind == 1 ? length % 8 + 4 : length + 1;
        if (kind == 0 && length >= 60) {
            gives = (word >> 8 & tbox_first_bytes(length - 59)) + 1;
            at += length - 59;
        }
        at += 1 + (kind == 0 ? gives : (size_t)1 << (kind - 1));
        if ((made += gives) > room || at > input.size)
            break;
        if (made % SNAPPY_FRAGMENT == 0 || at == input.size) {
            found = at;
            *size = made;
        }
    }
    return found;
}

/* Snappy has no steps of its own. But its compressors take 64 KiB at a time, and refer to nothing
 * before them; so whole fragments, with their size in front, are a block. The library refuses any
 * that do look further back. */
static int decode_snappy(parquet_decoder_t *decoder, tbox_slice_t *input, char *to, size_t *size)
{
    if (!decoder->has_begun) {
        thrift_input_t rest = thrift_input(*input);
        dfile_thrift_varint(&rest);
        *input = dfile_thrift_take(&rest, thrift_left(&rest));
    }
    const size_t taken = measure_fragments(*input, size);
    function_t function = {0};
    char *block = load(PARQUET_SNAPPY, DECOMPRESS, &function) < 0
                      ? NULL
                      : tbox_new(THRIFT_LONGEST_VARINT + taken, 1);
    if (block == NULL)
        return -1;
    const char *end = mempcpy(thrift_put_varint(block, *size), input->data, taken);
    const int status = function.snappy(block, (size_t)(end - block), to, size);
    free(block);
    *input = tbox_slice_from(*input, taken);
    decoder->is_at_end = true;
    return status == SNAPPY_OK;
}

int dfile_parquet_decode(parquet_decoder_t *decoder, tbox_slice_t *input, size_t room,
                         tbox_buffer_t *output)
{
    if (tbox_buffer_reserve(output, room) < 0)
        return -1;
    char *to = output->data + output->size;
    const size_t before = input->size;
    size_t size = room;
    int status = 0;
    if (decoder->codec == PARQUET_UNCOMPRESSED) {
        memcpy(to, input->data, size = tbox_min(room, input->size));
        *input = tbox_slice_from(*input, size);
        status = decoder->is_at_end = true;
    } else if (decoder->codec == PARQUET_GZIP) {
        status = decode_gzip(decoder, input, to, &size);
    } else if (decoder->codec == PARQUET_ZSTD) {
        status = decode_zstd(decoder, input, to, &size);
    } else if (decoder->codec == PARQUET_SNAPPY) {
        status = decode_snappy(decoder, input, to, &size);
    }
    decoder->has_begun = true;
    output->size += status > 0 ? size : 0;
    return status > 0 ? size > 0 || input->size < before : status;
}

void dfile_parquet_decoder_free(parquet_decoder_t *decoder)
{
    function_t function = {0};
    if (decoder->state != NULL && decoder->codec == PARQUET_GZIP)
        dfile_gzip_engine->free_inflater(decoder->state);
    else if (decoder->state != NULL && load(PARQUET_ZSTD, FREE_STREAM, &function) == 0)
        function.zstd_free(decoder->state);
}
