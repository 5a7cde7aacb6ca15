/* The encoding= option: the file is in that encoding, and the records are in UTF-8. */
#include <assert.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

#include "dfile/catalog.h"
#include "sink.h"
#include "source.h"

enum { BUFFER_SIZE = 64 << 10 };

typedef struct {
    iconv_t state;
    const char *from;
    tbox_slice_t unconverted; /* in `input` */
    uint64_t offset;          /* of that, in the whole stream */
    char input[BUFFER_SIZE], output[BUFFER_SIZE];
} converter_t;

static int open_converter(iconv_t *state, const char *to, const char *from, const char *named)
{
    *state = iconv_open(to, from);
    if ((intptr_t)*state != -1)
        return 0;
    if (errno == EINVAL)
        return tbox_fail("unknown encoding %s; iconv -l lists those there are",
                         tbox_show(tbox_slice_of(named)).text);
    return tbox_fail_errno("cannot convert %s", named);
}

/* Moves what is left to the front of `input`, and returns the room after it. */
static size_t make_room(converter_t *converter)
{
    size_t left = converter->unconverted.size;
    if (left > 0)
        memmove(converter->input, converter->unconverted.data, left);
    converter->unconverted.data = converter->input;
    return BUFFER_SIZE - left;
}

#ifdef __GLIBC__
#define iconv_exactly iconv
#else
/* Where glibc stops at a character that the encoding lacks, musl writes '*' and only counts it, and
 * the count is lost if the call then fails. So each call is given just enough for one character. */
static size_t iconv_exactly(iconv_t state, char **from, size_t *left, char **to, size_t *room)
{
    for (size_t size = 1; *left > 0;) {
        char *next_from = *from, *next_to = *to;
        size_t untaken = size, next_room = *room;
        const size_t inexact = iconv(state, &next_from, &untaken, &next_to, &next_room);
        if (inexact == (size_t)-1 && untaken == size) {
            if (errno != EINVAL || size++ == *left)
                return inexact;
        } else if (inexact != (size_t)-1 && inexact > 0) {
            errno = EILSEQ;
            return (size_t)-1;
        } else {
            *left -= size - untaken;
            *from = next_from;
            *to = next_to;
            *room = next_room;
            size = 1;
        }
    }
    return 0;
}
#endif

/* Converts as much as is whole and fits in `output`. False if it met a character that cannot be. */
static bool convert(converter_t *converter, tbox_slice_t *converted)
{
    char *from = (char *)converter->unconverted.data, *to = converter->output;
    size_t left = converter->unconverted.size, room = BUFFER_SIZE;
    bool valid = left == 0 ||
                 iconv_exactly(converter->state, &from, &left, &to, &room) != (size_t)-1 ||
                 errno != EILSEQ;
    converter->offset += converter->unconverted.size - left;
    converter->unconverted = (tbox_slice_t){from, left};
    *converted = (tbox_slice_t){converter->output, BUFFER_SIZE - room};
    return valid;
}

/* What the converter holds back: a letter that an accent might have followed, or the return to the
 * first shift state. */
static tbox_slice_t flush(converter_t *converter)
{
    char *to = converter->output;
    size_t room = BUFFER_SIZE;
    iconv(converter->state, NULL, NULL, &to, &room);
    return (tbox_slice_t){converter->output, BUFFER_SIZE - room};
}

typedef struct {
    dfile_source_t source;
    dfile_source_t *below;
    tbox_slice_t ready;
    bool nl_becomes_lf;
    bool has_ended; /* the source below, before this layer was put on it */
    converter_t converter;
} iconv_source_t;

/* Every EBCDIC page has these two at the same places, and no pair of bytes includes them. */
enum { EBCDIC_NL = 0x15, EBCDIC_LF = 0x25 };

static bool is_ebcdic(iconv_t state)
{
    char lf = EBCDIC_LF, converted[8], *from = &lf, *to = converted;
    size_t left = 1, room = sizeof converted;
    iconv(state, &from, &left, &to, &room);
    iconv(state, NULL, NULL, NULL, NULL);
    return to == converted + 1 && converted[0] == '\n';
}

static void turn_nl_into_lf(char *bytes, size_t size)
{
    for (char *at = bytes; (at = memchr(at, EBCDIC_NL, size - (size_t)(at - bytes))) != NULL;)
        *at++ = EBCDIC_LF;
}

static ssize_t read_converted(dfile_source_t *source, char *bytes, size_t room)
{
    iconv_source_t *self = (iconv_source_t *)source;
    converter_t *converter = &self->converter;
    while (self->ready.size == 0) {
        if (!convert(converter, &self->ready))
            return tbox_fail("byte %" PRIu64 " is not valid %s; check the encoding= option",
                             converter->offset + 1, converter->from);
        if (self->ready.size > 0)
            break;
        size_t space = make_room(converter);
        ssize_t size =
            self->has_ended
                ? 0
                : self->below->read(self->below, converter->input + BUFFER_SIZE - space, space);
        if (size == 0 && converter->unconverted.size > 0)
            return tbox_fail("the file ends in the middle of a %s character", converter->from);
        if (size < 0 || (size == 0 && (self->ready = flush(converter)).size == 0))
            return size;
        if (self->nl_becomes_lf)
            turn_nl_into_lf(converter->input + BUFFER_SIZE - space, (size_t)size);
        converter->unconverted.size += (size_t)size;
    }
    size_t size = tbox_min(room, self->ready.size);
    memcpy(bytes, self->ready.data, size);
    self->ready = tbox_slice_from(self->ready, size);
    return (ssize_t)size;
}

static void close_source(dfile_source_t *source)
{
    iconv_source_t *self = (iconv_source_t *)source;
    iconv_close(self->converter.state);
    self->below->close(self->below);
    free(self);
}

dfile_source_t *dfile_iconv_source(dfile_source_t *below, const dfile_source_options_t *options)
{
    const char *encoding = options->encoding;
    if (below == NULL)
        return NULL;
    iconv_source_t *self = tbox_new(1, sizeof *self);
    if (self == NULL || open_converter(&self->converter.state, "UTF-8", encoding, encoding) < 0) {
        below->close(below);
        free(self);
        return NULL;
    }
    self->source = (dfile_source_t){read_converted, close_source, .unchecked = below->unchecked};
    self->below = below;
    self->converter.from = encoding;
    self->nl_becomes_lf = options->nl_ends_lines && is_ebcdic(self->converter.state);
    return &self->source;
}

dfile_source_t *dfile_iconv_source_after(dfile_source_t *below,
                                         const dfile_source_options_t *options, tbox_slice_t read,
                                         bool has_ended)
{
    assert(read.size <= BUFFER_SIZE);
    iconv_source_t *self = (iconv_source_t *)dfile_iconv_source(below, options);
    if (self == NULL)
        return NULL;
    memcpy(self->converter.input, read.data, read.size);
    self->converter.unconverted = (tbox_slice_t){self->converter.input, read.size};
    self->has_ended = has_ended;
    return &self->source;
}

typedef struct {
    dfile_sink_t sink;
    dfile_sink_t *below;
    const char *encoding;
    converter_t converter;
} iconv_sink_t;

static int refuse_unconverted(const iconv_sink_t *self)
{
    return tbox_fail("the text at %s is not UTF-8, or cannot be written in %s",
                     tbox_show(self->converter.unconverted).text, self->encoding);
}

static int write_converted(dfile_sink_t *sink, tbox_slice_t bytes)
{
    iconv_sink_t *self = (iconv_sink_t *)sink;
    converter_t *converter = &self->converter;
    for (tbox_slice_t converted = bytes; bytes.size > 0 || converted.size > 0;) {
        size_t size = tbox_min(bytes.size, make_room(converter));
        memcpy(converter->input + converter->unconverted.size, bytes.data, size);
        converter->unconverted.size += size;
        bytes = tbox_slice_from(bytes, size);
        if (!convert(converter, &converted))
            return refuse_unconverted(self);
        if (self->below->write(self->below, converted) < 0)
            return -1;
    }
    return 0;
}

static int finish_sink(dfile_sink_t *sink)
{
    iconv_sink_t *self = (iconv_sink_t *)sink;
    if (self->converter.unconverted.size > 0)
        return refuse_unconverted(self);
    tbox_slice_t ending = flush(&self->converter);
    return self->below->write(self->below, ending) < 0 ? -1 : self->below->finish(self->below);
}

static void close_sink(dfile_sink_t *sink)
{
    iconv_sink_t *self = (iconv_sink_t *)sink;
    iconv_close(self->converter.state);
    self->below->close(self->below);
    free(self);
}

/* The size of a newline as it would be written next: the first comes after any mark. */
static size_t convert_newline(iconv_t state)
{
    char newline = '\n', converted[32], *from = &newline, *to = converted;
    size_t left = 1, room = sizeof converted;
    iconv(state, &from, &left, &to, &room);
    return sizeof converted - room;
}

size_t dfile_convert_text(const char *encoding, tbox_slice_t text, char *converted, size_t room)
{
    iconv_t state;
    if (open_converter(&state, encoding, "UTF-8", encoding) < 0)
        return 0;
    convert_newline(state);
    char *from = (char *)text.data, *to = converted;
    iconv(state, &from, &text.size, &to, &room);
    iconv_close(state);
    return text.size == 0 ? (size_t)(to - converted) : 0;
}

/* Whether a reader takes its byte order from a mark. The bytes suit both UTF-16 and UTF-32. */
static int reads_mark(const char *encoding)
{
    iconv_t state;
    if (open_converter(&state, "UTF-8", encoding, encoding) < 0)
        return -1;
    char marked[] = {'\xff', '\xfe', 0, 0}, converted[32] = "", *from = marked, *to = converted;
    size_t left = sizeof marked, room = sizeof converted;
    iconv(state, &from, &left, &to, &room);
    iconv_close(state);
    return left == 0 && converted[0] == '\0';
}

int dfile_encoding_has_mark(const char *encoding)
{
    iconv_t state;
    if (open_converter(&state, encoding, "UTF-8", encoding) < 0)
        return -1;
    size_t first = convert_newline(state), second = convert_newline(state);
    iconv_close(state);
    return first != second ? 1 : reads_mark(encoding); /* musl reads a mark, but writes none */
}

int dfile_encoding_check(const char *encoding)
{
    return dfile_encoding_has_mark(encoding) < 0 ? -1 : 0;
}

dfile_sink_t *dfile_iconv_sink(dfile_sink_t *below, const char *encoding, bool resumed)
{
    if (below == NULL)
        return NULL;
    iconv_sink_t *self = tbox_new(1, sizeof *self);
    if (self == NULL || open_converter(&self->converter.state, encoding, "UTF-8", encoding) < 0) {
        below->close(below);
        free(self);
        return NULL;
    }
    self->sink = (dfile_sink_t){write_converted, finish_sink, close_sink, NULL};
    self->below = below;
    self->encoding = encoding;
    if (resumed)
        convert_newline(self->converter.state);
    return &self->sink;
}
