/* A call of iconv for each field would cost more than all the rest of reading, so its answers for
 * single bytes are kept in tables. */
#include "charset.h"

#include <errno.h>

#include "dfile/catalog.h"

static int open_state(dfile_transcoder_t *self, const char *to, const char *from)
{
    if (self->is_open)
        return 0;
    self->state = iconv_open(to, from);
    self->is_open = (intptr_t)self->state != -1;
    return self->is_open ? 0 : tbox_fail_errno("cannot convert %s", self->charset->name);
}

void dfile_transcoder_close(dfile_transcoder_t *transcoder)
{
    if (transcoder->is_open)
        iconv_close(transcoder->state);
    transcoder->is_open = false;
}

/* Converts a whole value, from the first shift state and back to it. Returns the size, or -1 with
 * errno set. A conversion that is not exact counts as impossible. */
static ssize_t convert(iconv_t state, tbox_slice_t value, char *to, size_t room)
{
    char *from = (char *)value.data, *end = to;
    iconv(state, NULL, NULL, NULL, NULL);
    errno = EILSEQ;
    if (iconv(state, &from, &value.size, &end, &room) != 0 ||
        iconv(state, NULL, NULL, &end, &room) != 0)
        return -1;
    return end - to;
}

/* A byte that shifts, or that starts a longer character, gives nothing on its own. */
static void fill_decoded(dfile_charset_t *charset, iconv_t state)
{
    for (size_t code = 0; code < TBOX_COUNT(charset->decoded); code++) {
        const char byte = (char)code;
        ssize_t size = convert(state, (tbox_slice_t){&byte, 1}, charset->decoded[code].text,
                               sizeof charset->decoded[code].text);
        charset->decoded[code].size = (unsigned char)(size > 0 ? size : 0);
        charset->ascii[code] =
            size == 1 ? (unsigned char)charset->decoded[code].text[0] : DFILE_NOT_ASCII;
    }
}

static void fill_encoded(dfile_charset_t *charset, iconv_t state)
{
    for (size_t code = 0; code < TBOX_COUNT(charset->encoded); code++) {
        char character = (char)code, byte;
        bool is_one_byte = convert(state, (tbox_slice_t){&character, 1}, &byte, 1) == 1;
        charset->encoded[code] = (short)(is_one_byte ? (unsigned char)byte : -1);
    }
}

int dfile_charset_load(dfile_charset_t *charset, const char *name)
{
    enum { EBCDIC_ZERO = 0xf0, EBCDIC_NL = 0x15 };
    *charset = (dfile_charset_t){.name = name};
    dfile_transcoder_t reading = {.charset = charset}, writing = {.charset = charset};
    const bool opened = dfile_encoding_check(name) == 0 &&
                        open_state(&reading, "UTF-8", name) == 0 &&
                        open_state(&writing, name, "UTF-8") == 0;
    if (opened) {
        fill_decoded(charset, reading.state);
        fill_encoded(charset, writing.state);
    }
    dfile_transcoder_close(&reading);
    dfile_transcoder_close(&writing);
    if (!opened)
        return -1;

    charset->is_ebcdic = charset->encoded['0'] == EBCDIC_ZERO;
    if (!charset->is_ebcdic && charset->encoded['0'] != '0')
        return tbox_fail("a fixed-length file cannot be in %s, whose digits are not one byte each; "
                         "convert it with iconv",
                         name);
    charset->space = (char)charset->encoded[' '];
    charset->plus = (char)charset->encoded['+'];
    charset->minus = (char)charset->encoded['-'];
    charset->next_line = EBCDIC_NL;
    return 0;
}

ssize_t dfile_transcoder_decode(dfile_transcoder_t *transcoder, tbox_slice_t bytes, char *to)
{
    const dfile_charset_t *charset = transcoder->charset;
    size_t size = 0, at = 0;
    for (; at < bytes.size; at++) {
        const unsigned char byte = (unsigned char)bytes.data[at];
        const size_t added = charset->decoded[byte].size;
        if (added == 0)
            break;
        memcpy(to + size, &charset->decoded[byte], sizeof charset->decoded[byte]);
        size += added;
    }
    if (at == bytes.size)
        return (ssize_t)size;

    if (open_state(transcoder, "UTF-8", charset->name) < 0)
        return -1;
    ssize_t converted = convert(transcoder->state, bytes, to, DFILE_MOST_UTF8_GROWTH * bytes.size);
    return converted >= 0 ? converted
                          : tbox_fail("%s is not valid %s; check the encoding= option",
                                      tbox_show(bytes).text, charset->name);
}

ssize_t dfile_transcoder_encode(dfile_transcoder_t *transcoder, tbox_slice_t text, char *to,
                                size_t room)
{
    const dfile_charset_t *charset = transcoder->charset;
    size_t at = 0;
    for (; at < tbox_min(text.size, room); at++) {
        const unsigned char character = (unsigned char)text.data[at];
        if (character >= TBOX_COUNT(charset->encoded) || charset->encoded[character] < 0)
            break;
        to[at] = (char)charset->encoded[character];
    }
    if (at == text.size)
        return (ssize_t)at;

    if (open_state(transcoder, charset->name, "UTF-8") < 0)
        return -1;
    ssize_t size = convert(transcoder->state, text, to, room);
    if (size < 0 && errno == E2BIG)
        return (ssize_t)room + 1;
    return size >= 0 ? size
                     : tbox_fail("%s is not UTF-8, or cannot be written in %s",
                                 tbox_show(text).text, charset->name);
}
