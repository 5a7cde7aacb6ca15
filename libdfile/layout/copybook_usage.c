/* From a usage and a picture to a column. */
#include "copybook_usage.h"

#include "copybook_picture.h"
#include "tbox/text.h"

enum {
    NATIVE = 1,       /* its bytes are in the order of the machine that wrote it, and all count */
    FEWEST_BYTES = 2, /* it has no more than its digits need, and all count */
    NATIONAL = 4,
    ADDRESS = 8, /* its size is known only of a mainframe */
};

typedef struct dfile_cobol_usage {
    const char *word;
    dfile_usage_t usage;
    unsigned traits;
    size_t width; /* of one that takes no picture */
} usage_t;

static const usage_t usages[] = {
    {"DISPLAY", DFILE_ZONED, 0, 0},
    {"NATIONAL", DFILE_ZONED, NATIONAL, 0},
    {"PACKED-DECIMAL", DFILE_PACKED_DECIMAL, 0, 0},
    {"BINARY", DFILE_BINARY, 0, 0},
    {"COMP", DFILE_BINARY, 0, 0},
    {"COMP-1", DFILE_IBM_FLOAT, 0, 4},
    {"COMP-2", DFILE_IBM_FLOAT, 0, 8},
    {"COMP-3", DFILE_PACKED_DECIMAL, 0, 0},
    {"COMP-4", DFILE_BINARY, 0, 0},
    {"COMP-5", DFILE_BINARY, NATIVE, 0},
    {"COMP-6", DFILE_PACKED_DIGITS, 0, 0},
    {"COMP-X", DFILE_BINARY, FEWEST_BYTES, 0},
    {"BINARY-CHAR", DFILE_BINARY, NATIVE, 1},
    {"BINARY-SHORT", DFILE_BINARY, NATIVE, 2},
    {"BINARY-LONG", DFILE_BINARY, NATIVE, 4},
    {"BINARY-DOUBLE", DFILE_BINARY, NATIVE, 8},
    {"FLOAT-SHORT", DFILE_IEEE_FLOAT, 0, 4},
    {"FLOAT-LONG", DFILE_IEEE_FLOAT, 0, 8},
    {"INDEX", DFILE_BINARY, NATIVE, 4},
    {"POINTER", DFILE_BINARY, NATIVE | ADDRESS, 4},
};

/* COMPUTATIONAL is COMP in full. */
const usage_t *dfile_find_usage(const char *word)
{
    const tbox_slice_t full = tbox_slice_of("COMPUTATIONAL"), given = tbox_slice_of(word);
    const bool is_full =
        given.size >= full.size && tbox_equal_ignoring_case((tbox_slice_t){word, full.size}, full);
    for (size_t i = 0; i < TBOX_COUNT(usages); i++) {
        const tbox_slice_t known = tbox_slice_of(usages[i].word);
        if (is_full ? tbox_slice_starts(known, "COMP") &&
                          tbox_equal_ignoring_case(tbox_slice_from(given, full.size),
                                                   tbox_slice_from(known, strlen("COMP")))
                    : tbox_equal_ignoring_case(given, known))
            return &usages[i];
    }
    return NULL;
}

static size_t fewest_bytes(size_t digits, bool is_signed)
{
    size_t width = 1;
    for (__int128_t most = (tbox_power_of_ten((int)digits) - 1) >> (8 - is_signed); most > 0;
         most >>= 8)
        width++;
    return width;
}

static size_t binary_width(const usage_t *usage, const dfile_picture_t *picture, bool small_binary)
{
    if (usage->traits & FEWEST_BYTES)
        return fewest_bytes(picture->digits, picture->is_signed);
    if (picture->digits <= 4)
        return picture->digits <= 2 && small_binary ? 1 : 2;
    return picture->digits <= 9    ? 4
           : picture->digits <= 18 ? 8
                                   : fewest_bytes(picture->digits, true);
}

static void settle_bytes(const usage_t *usage, const dfile_copybook_options_t *options,
                         dfile_column_t *column)
{
    if (column->usage == DFILE_IBM_FLOAT && options->ieee_floats)
        column->usage = DFILE_IEEE_FLOAT;
    column->lowest_first =
        options->lowest_first && (usage->traits & NATIVE || column->usage == DFILE_IEEE_FLOAT);
    column->fills_bytes = column->usage == DFILE_BINARY &&
                          (usage->traits & (NATIVE | FEWEST_BYTES) || options->trunc_bin);
}

static int text_column(const dfile_item_t *item, const usage_t *usage,
                       const dfile_picture_t *picture, dfile_column_t *column)
{
    if (usage->traits & (NATIVE | FEWEST_BYTES) && picture->is_all_x &&
        picture->size <= sizeof(uint64_t)) {
        *column = (dfile_column_t){.width = picture->size, .usage = DFILE_BINARY};
        return 0;
    }
    if (usage->usage != DFILE_ZONED || (usage->traits & NATIONAL && !picture->is_national))
        return tbox_fail("%s with PIC %s is not supported", usage->word, item->picture);
    *column = (dfile_column_t){.width = picture->size << picture->is_national,
                               .trim_left = item->is_justified,
                               .trim_right = true,
                               .aligns_right = item->is_justified,
                               .trims_nul = true,
                               .is_national = picture->is_national};
    return 0;
}

static int edited_column(const dfile_item_t *item, const dfile_picture_t *picture,
                         const dfile_copybook_options_t *options, dfile_column_t *column)
{
    column->usage = DFILE_EDITED;
    column->width = picture->size;
    column->point = options->point;
    column->blank_is_zero = item->blank_when_zero || strpbrk(picture->symbols, "9*") == NULL;
    column->symbols = tbox_arena_string(options->arena, tbox_slice_of(picture->symbols));
    return column->symbols != NULL ? 0 : -1;
}

static int number_column(const dfile_item_t *item, const usage_t *usage,
                         const dfile_picture_t *picture, const dfile_copybook_options_t *options,
                         dfile_column_t *column)
{
    const bool is_edited = picture->kind == DFILE_EDITED_PICTURE;
    if (usage->traits & NATIONAL ||
        ((is_edited || item->blank_when_zero) && usage->usage != DFILE_ZONED))
        return tbox_fail("%s with PIC %s is not supported", usage->word, item->picture);
    if (item->blank_when_zero && !is_edited && picture->is_signed)
        return tbox_fail("BLANK WHEN ZERO does not go with S");
    *column = (dfile_column_t){.usage = usage->usage,
                               .digits = (unsigned char)picture->digits,
                               .zeros = (unsigned char)picture->zeros,
                               .places = (unsigned char)picture->places,
                               .is_signed = picture->is_signed};
    if (is_edited || item->blank_when_zero)
        return edited_column(item, picture, options, column);
    if (column->usage == DFILE_PACKED_DIGITS && column->is_signed)
        column->usage = DFILE_PACKED_DECIMAL;
    if (column->usage == DFILE_ZONED) {
        column->sign_leads = column->is_signed && item->storage.sign_leads;
        column->sign_is_separate = column->is_signed && item->storage.sign_is_separate;
        column->width = picture->digits + column->sign_is_separate;
    } else if (column->usage == DFILE_BINARY) {
        column->width = binary_width(usage, picture, options->small_binary);
    } else {
        column->width = (picture->digits + 1 + (column->usage == DFILE_PACKED_DECIMAL)) / 2;
    }
    return 0;
}

/* Some copybooks give a float a picture, which says nothing of its bytes. */
int dfile_item_column(const dfile_item_t *item, const dfile_copybook_options_t *options,
                      dfile_column_t *column)
{
    const usage_t *usage = item->storage.usage != NULL ? item->storage.usage : &usages[0];
    dfile_picture_t picture;
    if (usage->traits & ADDRESS && !options->is_ebcdic)
        return tbox_fail("%s is not supported but in an EBCDIC file, as its size depends on the "
                         "machine",
                         usage->word);
    if (usage->width > 0)
        *column =
            (dfile_column_t){.width = usage->width,
                             .usage = usage->usage,
                             .is_signed = !item->storage.is_unsigned && !(usage->traits & ADDRESS)};
    else if (item->picture == NULL)
        return tbox_fail("the item has neither a picture nor items under it");
    else if (dfile_picture_read(item->picture, options->point, &picture) < 0)
        return tbox_fail_within("PIC %s", item->picture);
    else if ((picture.kind == DFILE_TEXT_PICTURE
                  ? text_column(item, usage, &picture, column)
                  : number_column(item, usage, &picture, options, column)) < 0)
        return -1;
    settle_bytes(usage, options, column);
    return 0;
}

/* IBM's compilers put a binary number of eight bytes on a boundary of four. */
size_t dfile_column_alignment(const dfile_column_t *column, const dfile_copybook_options_t *options)
{
    const size_t width = column->width;
    if (column->usage < DFILE_BINARY || (width != 2 && width != 4 && width != 8))
        return 1;
    return column->usage == DFILE_BINARY && options->is_ebcdic ? tbox_min(width, 4) : width;
}
