/* What the symbols of a COBOL picture add up to. */
#ifndef DFILE_COPYBOOK_PICTURE_H
#define DFILE_COPYBOOK_PICTURE_H

#include "../format/cobol_digits.h"

typedef struct {
    enum { DFILE_TEXT_PICTURE, DFILE_NUMERIC_PICTURE, DFILE_EDITED_PICTURE } kind;
    size_t size;                  /* in characters, as DISPLAY has it, less any separate sign */
    size_t digits, zeros, places; /* as a column has them */
    bool is_signed;
    bool is_national;                       /* its characters take two bytes */
    bool is_all_x;                          /* as the picture of a binary number may be */
    char symbols[DFILE_LONGEST_EDITED + 1]; /* of a number, for each character */
} dfile_picture_t;

/* `point` is the decimal mark. */
int dfile_picture_read(const char *text, char point, dfile_picture_t *picture);

#endif
