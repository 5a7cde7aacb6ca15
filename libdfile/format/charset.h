/* The encoding of a fixed-length file. Widths count the file's own bytes, and some of those are no
 * text at all, so each field is converted on its own. */
#ifndef DFILE_CHARSET_H
#define DFILE_CHARSET_H

#include <iconv.h>
#include <sys/types.h>

#include "tbox/memory.h"

enum { DFILE_NOT_ASCII = 0x80 };
enum { DFILE_MOST_UTF8_GROWTH = 4 }; /* bytes of UTF-8 for each byte of a file */

typedef struct dfile_charset {
    const char *name;
    bool is_ebcdic;
    char space, plus, minus, next_line; /* the last is EBCDIC's NL */

    /* What iconv makes of each byte on its own, and of each ASCII character. A size of 0, or a
     * negative byte, means that iconv must see the whole value. */
    struct {
        char text[DFILE_MOST_UTF8_GROWTH - 1];
        unsigned char size;
    } decoded[256];
    short encoded[128];
    unsigned char ascii[256]; /* what each byte is, or else DFILE_NOT_ASCII */
} dfile_charset_t;

/* The name is borrowed. Fails unless each ASCII digit is one byte in the encoding. */
int dfile_charset_load(dfile_charset_t *charset, const char *name);

static inline char dfile_charset_space(const dfile_charset_t *charset)
{
    return (char)(charset != NULL ? charset->space : ' ');
}

/* Converts values in one direction, on one thread. Start with {.charset = charset}. */
typedef struct {
    const dfile_charset_t *charset;
    iconv_t state;
    bool is_open;
} dfile_transcoder_t;

/* Both return the size of the result, or -1. Decoding needs room for the most growth, and one more
 * character. Encoding returns more than `room` if the value does not fit. */
ssize_t dfile_transcoder_decode(dfile_transcoder_t *transcoder, tbox_slice_t bytes, char *to);
ssize_t dfile_transcoder_encode(dfile_transcoder_t *transcoder, tbox_slice_t text, char *to,
                                size_t room);

void dfile_transcoder_close(dfile_transcoder_t *transcoder);

#endif
