/* The records are laid out in a *grid*: a row for each, with a slot of a fixed size for each field.
 * So a column is filled by one tight loop, with no regard for how long its values are. Vector code
 * then translates the whole grid, and squeezes out the padding and the leading zeros:
 *
 *     | 00012.50|SMS  |       12.50|SMS|
 *     |-00000.07|VOICE|       -0.07|VOICE|
 *
 * A value that its loop declines, or that has no loop, is decoded on its own and put in its slot.
 * If it does not fit, the slot is widened and the grid is filled again. */
#include "fixed_grid.h"

enum { LARGEST_GRID = 256 << 10, MOVE_SIZE = 16 };

/* The bitmaps, which have a bit for each byte of the grid. */
enum {
    /* By the bytes' values. */
    SPACES,
    NULS,
    ZEROS,
    FOREIGN,

    /* By their places. */
    KEPT,
    SLOT_ENDS,
    LEADING,         /* these go if only zeros come before */
    TRAILING,        /* these go if only spaces follow */
    TRAILING_NULS,   /* or NULs */
    TRAILING_ACROSS, /* those of a slot that reaches the top of its word */

    /* What is found. */
    SOLID,
    DROPPED,
    ENDS,
    BITMAP_COUNT
};

typedef struct dfile_slot {
    enum { PASSED, GENERAL, TEXT, NUMBER } method;
    bool is_wanted;
    size_t at, size;           /* in a row; the byte that ends the value follows */
    uint64_t absent, declined; /* a bit for each row */
} slot_t;

static inline void mark(uint64_t bitmap[], size_t at, size_t size, bool is_set)
{
    for (size_t taken; size > 0; at += taken, size -= taken) {
        taken = tbox_min(size, 64 - at % 64);
        const uint64_t bits = UINT64_MAX >> (64 - taken) << at % 64;
        bitmap[at / 64] = is_set ? bitmap[at / 64] | bits : bitmap[at / 64] & ~bits;
    }
}

/* A number's sign counts as a text of one byte, and its last whole digit always stays. */
static void mark_slot(dfile_grid_t *self, const slot_t *slot, const dfile_column_t *column)
{
    uint64_t *const *const bitmaps = self->bitmaps;
    const size_t row_size = self->stretch.row_size;
    const size_t leading = dfile_quick_digits(column) - column->places - 1;
    for (size_t at = slot->at; at < self->most_rows * row_size; at += row_size) {
        mark(bitmaps[SLOT_ENDS], at + slot->size, 1, true);
        mark(bitmaps[KEPT], at + slot->size, 1, true);
        if (slot->method == TEXT) {
            mark(bitmaps[TRAILING], at, column->width, true);
            mark(bitmaps[TRAILING_NULS], at, column->width, column->trims_nul);
        } else if (slot->method == NUMBER && slot->is_wanted) {
            mark(bitmaps[TRAILING], at, column->is_signed, true);
            mark(bitmaps[LEADING], at + column->is_signed, leading, true);
            mark(bitmaps[KEPT], at + column->is_signed + leading,
                 1 + (column->places > 0) + column->places, true);
        }
    }
}

typedef uint64_t pair_t __attribute__((vector_size(16), aligned(8), may_alias));

/* In each word, each bit spreads down to the start of its run of `within`. */
static inline pair_t spread_down(pair_t bits, pair_t within)
{
#pragma GCC unroll 6
    for (unsigned step = 1; step < 64; step *= 2) {
        bits |= bits >> step & within;
        within &= within >> step;
    }
    return bits;
}

static inline pair_t *pair_at(const dfile_grid_t *self, size_t bitmap, size_t word)
{
    return (pair_t *)(self->bitmaps[bitmap] + word);
}

static void free_rows(dfile_grid_t *self)
{
    free(self->stretch.rows);
    free(self->bitmaps[0]);
}

/* Filling a slot spoils some bytes after it, which must not be those of the next row. */
static int lay_out(dfile_grid_t *self)
{
    _Static_assert(BITMAP_COUNT == TBOX_COUNT(self->bitmaps), "each bitmap has its place");
    const size_t field_count = self->index->field_count;
    size_t at = 0, row_size = 0;
    for (slot_t *slot = self->slots; slot < self->slots + field_count; slot++) {
        const size_t spoiled = slot->method == TEXT ? -slot->size % MOVE_SIZE
                               : slot->size > 0     ? MOVE_SIZE
                                                    : 0;
        slot->at = at;
        row_size = tbox_max(row_size, at + slot->size + tbox_max(spoiled, 1));
        at += slot->size + 1;
    }
    self->stretch.row_size = row_size;
    const size_t words = tbox_bitmap_words(self->most_rows * row_size) + 1;
    free_rows(self);
    self->stretch.rows = tbox_new(words, 64);
    self->bitmaps[0] = tbox_new(BITMAP_COUNT * words, sizeof(uint64_t));
    if (self->stretch.rows == NULL || self->bitmaps[0] == NULL)
        return -1;
    for (size_t i = 1; i < BITMAP_COUNT; i++)
        self->bitmaps[i] = self->bitmaps[0] + i * words;
    for (size_t field = 0; field < field_count; field++)
        mark_slot(self, &self->slots[field], &self->decoder.fixed->columns[field]);
    for (size_t word = 0; word + 1 < words; word += 2) {
        const pair_t trailing = *pair_at(self, TRAILING, word);
        *pair_at(self, TRAILING_ACROSS, word) = spread_down(trailing >> 63 << 63, trailing);
    }
    return 0;
}

static slot_t choose_slot(const dfile_index_t *index, size_t field)
{
    const dfile_column_t *column = &index->format->fixed->columns[field];
    const bool is_wanted = dfile_is_wanted(index, field);
    const size_t digits = dfile_quick_digits(column);
    if (!dfile_is_decoded(index, field))
        return (slot_t){.method = PASSED};
    if (digits > 0)
        return (slot_t){NUMBER, is_wanted,
                        .size = is_wanted ? column->is_signed + digits + (column->places > 0) : 0};
    const bool is_plain = column->usage == DFILE_CHARACTERS && column->trim_right &&
                          !column->trim_left && !column->is_national;
    return (slot_t){is_plain ? TEXT : GENERAL, is_wanted, .size = is_wanted ? column->width : 0};
}

int dfile_grid_open(dfile_grid_t *self, dfile_index_t *index)
{
    const dfile_fixed_t *fixed = index->format->fixed;
    const size_t fitting = LARGEST_GRID / (fixed->extent + index->field_count + 1);
    *self = (dfile_grid_t){tbox_max(tbox_min(fitting, TBOX_COUNT(self->stretch.records)), 1),
                           .index = index};
    if (dfile_decoder_open(&self->decoder, fixed, index->field_count) < 0 ||
        (self->slots = tbox_new(index->field_count, sizeof *self->slots)) == NULL)
        return -1;
    for (size_t field = 0; field < index->field_count; field++)
        self->slots[field] = choose_slot(index, field);
    return lay_out(self);
}

void dfile_grid_close(dfile_grid_t *self)
{
    dfile_decoder_close(&self->decoder);
    free(self->slots);
    free_rows(self);
    tbox_buffer_free(&self->fulls);
    tbox_buffer_free(&self->value);
}

static void put_texts(const dfile_stretch_t *stretch, const dfile_column_t *column, char *to)
{
    const size_t count = stretch->count, row_size = stretch->row_size;
    for (size_t at = 0; at < column->width; at += MOVE_SIZE) {
        const size_t start = column->start + at;
#pragma GCC unroll 4
        for (size_t row = 0; row < count; row++)
            memcpy(to + at + row * row_size, stretch->records[row] + start, MOVE_SIZE);
    }
}

static void fill_columns(dfile_grid_t *self)
{
    const dfile_fixed_t *fixed = self->decoder.fixed;
    const dfile_stretch_t *stretch = &self->stretch;
    for (size_t field = 0; field < self->index->field_count; field++) {
        slot_t *slot = &self->slots[field];
        slot->declined = slot->method == GENERAL ? UINT64_MAX >> (64 - stretch->count) : 0;
        if (slot->method == TEXT)
            put_texts(stretch, &fixed->columns[field], stretch->rows + slot->at);
        else if (slot->method == NUMBER)
            slot->declined = dfile_put_quick_numbers(fixed, &fixed->columns[field], stretch,
                                                     slot->is_wanted ? (ssize_t)slot->at : -1);
    }
}

/* What makes a byte stay is a solid one after it in its slot, or a figure before it. The first
 * spreads down, and the second up, as a carry does. Returns whether some text is not ASCII. */
static bool find_dropped(const dfile_grid_t *grid, size_t words)
{
    const dfile_grid_t self = *grid;
    pair_t foreign = {0};
    for (size_t word = 0; word < words; word += 2) {
        const pair_t trailing = *pair_at(&self, TRAILING, word);
        const pair_t padding = *pair_at(&self, SPACES, word) |
                               (*pair_at(&self, NULS, word) & *pair_at(&self, TRAILING_NULS, word));
        *pair_at(&self, SOLID, word) = spread_down(trailing & ~padding, trailing);
        foreign |= *pair_at(&self, FOREIGN, word) & trailing;
    }
    uint64_t *const solid = self.bitmaps[SOLID];
    for (size_t word = words, above = 0; word-- > 0;)
        above = solid[word] |= -(above & 1) & self.bitmaps[TRAILING_ACROSS][word];
    for (size_t word = 0, carry = 0; word < words; word++) {
        const uint64_t leading = self.bitmaps[LEADING][word],
                       figures = leading & ~self.bitmaps[ZEROS][word];
        const uint64_t digits = figures | (leading & ~(leading + figures + carry));
        carry = digits >> 63;
        self.bitmaps[DROPPED][word] = ~(self.bitmaps[KEPT][word] | solid[word] | digits);
    }
    return (foreign[0] | foreign[1]) != 0;
}

static void decline_foreign(dfile_grid_t *self)
{
    const dfile_stretch_t *stretch = &self->stretch;
    for (size_t field = 0; field < self->index->field_count; field++) {
        slot_t *slot = &self->slots[field];
        for (size_t row = 0; row < stretch->count && slot->method == TEXT; row++)
            if (memchr(stretch->rows + row * stretch->row_size + slot->at, DFILE_NOT_ASCII,
                       self->decoder.fixed->columns[field].width) != NULL)
                slot->declined |= UINT64_C(1) << row;
    }
}

/* Adds the rows whose value is wrong to *flawed. Returns 1, 0 if the slot had to grow, or -1. */
static int put_declined(dfile_grid_t *self, size_t field, uint64_t *flawed)
{
    const dfile_column_t *column = &self->decoder.fixed->columns[field];
    const dfile_stretch_t *stretch = &self->stretch;
    slot_t *slot = &self->slots[field];
    const size_t room = slot->size;
    if (tbox_buffer_reserve(&self->value, dfile_decoder_room(self->decoder.fixed, column)) < 0)
        return -1;
    char *const value = self->value.data;
    for (uint64_t rows = (slot->declined | slot->absent) & ~*flawed; rows != 0; rows &= rows - 1) {
        const size_t row = (size_t)__builtin_ctzll(rows), at = row * stretch->row_size + slot->at;
        const bool is_absent = slot->absent >> row & 1;
        const char *end =
            is_absent ? NULL
                      : dfile_decoder_read(&self->decoder, column, stretch->records[row], value);
        const size_t size = end != NULL && slot->is_wanted ? (size_t)(end - value) : 0;
        *flawed |= (uint64_t)(end == NULL && !is_absent) << row;
        if (size > room) {
            slot->size = tbox_max(slot->size, size + size / 4);
            continue;
        }
        memcpy(stretch->rows + at, value, size);
        mark(self->bitmaps[DROPPED], at, size, false);
        mark(self->bitmaps[DROPPED], at + size, room - size, true);
    }
    return slot->size == room;
}

/* Returns as put_declined does, for all the slots. */
static int fill(dfile_grid_t *self, uint64_t *flawed)
{
    const dfile_charset_t *charset = self->decoder.fixed->charset;
    const tbox_slice_t grid = {self->stretch.rows, self->stretch.count * self->stretch.row_size};
    fill_columns(self);
    if (charset != NULL)
        tbox_scanner()->translate(self->stretch.rows, grid.size, charset->ascii);
    tbox_scanner()->mark(grid, (tbox_wanted_t){{' ', '\0', '0', (char)DFILE_NOT_ASCII}},
                         self->bitmaps);
    if (find_dropped(self, tbox_bitmap_words(grid.size)) && charset != NULL)
        decline_foreign(self);
    int all_fit = 1;
    for (size_t field = 0; field < self->index->field_count; field++) {
        const slot_t *slot = &self->slots[field];
        const int fits =
            (slot->declined | slot->absent) != 0 ? put_declined(self, field, flawed) : 1;
        if (fits < 0)
            return -1;
        all_fit &= fits;
    }
    return all_fit;
}

static int squeeze(dfile_grid_t *self, uint64_t flawed)
{
    dfile_index_t *index = self->index;
    const size_t row_size = self->stretch.row_size;
    const tbox_slice_t grid = {self->stretch.rows, self->stretch.count * row_size};
    uint64_t *const dropped = self->bitmaps[DROPPED], *const ends = self->bitmaps[ENDS];
    const uint64_t *const slot_ends = self->bitmaps[SLOT_ENDS];
    const size_t first = index->record_count * index->field_count + 1;
    index->record_count += self->stretch.count - (size_t)__builtin_popcountll(flawed);
    if (dfile_index_reserve_record(index, grid.size) < 0 ||
        TBOX_RESERVE(index->starts, index->starts_capacity,
                     index->record_count * index->field_count + 1 + TBOX_SCAN_SPARE_OFFSETS) < 0)
        return -1;
    mark(dropped, grid.size, -grid.size % 64, true);
    for (; flawed != 0; flawed &= flawed - 1)
        mark(dropped, (size_t)__builtin_ctzll(flawed) * row_size, row_size, true);
    for (size_t word = 0; word < tbox_bitmap_words(grid.size); word++)
        ends[word] = slot_ends[word] & ~dropped[word];

    typedef uint32_t four_t __attribute__((vector_size(16), aligned(4), may_alias));
    uint32_t *const starts = index->starts + first;
    const uint32_t earlier = (uint32_t)index->squeezed.size;
    const size_t count =
        tbox_scanner()->squeeze(grid, dropped, ends, index->squeezed.data + earlier, starts);
    for (size_t i = 0; i < count; i += 4)
        *(four_t *)(starts + i) += earlier;
    index->squeezed.size = index->starts[first + count - 1];
    return 0;
}

/* Whether a layout's fillers hold more than spaces and zeros. Its columns are in the order of their
 * bytes. A space is one bit, in ASCII and in EBCDIC. */
static bool has_filled_filler(const dfile_grid_t *self, uint64_t flawed)
{
    const dfile_fixed_t *fixed = self->decoder.fixed;
    const size_t field_count = self->index->field_count;
    uint64_t bits = 0;
    for (size_t field = 0, at = 0; field <= field_count; field++) {
        const size_t end = field < field_count ? fixed->columns[field].start : fixed->extent;
        for (; at < end; at += 8) {
            const uint64_t mask = UINT64_MAX >> (64 - 8 * tbox_min(end - at, 8));
            for (size_t row = 0; row < self->stretch.count; row++)
                bits |=
                    flawed >> row & 1 ? 0 : tbox_load_word(self->stretch.records[row] + at) & mask;
        }
        at = field < field_count ? end + fixed->columns[field].width : end;
    }
    return (bits & ~tbox_repeat_byte((unsigned char)self->decoder.space)) != 0;
}

/* Gives the next row a full record made from the span's, or the span a flaw. */
static int complete(dfile_grid_t *self, dfile_span_t *span)
{
    const size_t extent = self->decoder.fixed->extent, row = self->stretch.count;
    const bool *is_absent = self->decoder.is_absent;
    if (tbox_buffer_reserve(&self->fulls, self->most_rows * extent) < 0)
        return -1;
    char *full = self->fulls.data + row * extent;
    self->stretch.records[row] = full;
    if ((span->flaw = dfile_decoder_complete(&self->decoder, span->raw, full)) != DFILE_SOUND)
        return 0;
    for (size_t field = 0; is_absent != NULL && field < self->index->field_count; field++)
        if (is_absent[field] &&
            (self->slots[field].method == NUMBER || self->slots[field].method == GENERAL))
            self->slots[field].absent |= UINT64_C(1) << row;
    return 0;
}

int dfile_grid_add(dfile_grid_t *self, dfile_span_t spans[], size_t count)
{
    const dfile_fixed_t *fixed = self->decoder.fixed;
    const size_t shortest_full = fixed->table_count > 0 ? SIZE_MAX : fixed->extent;
    dfile_stretch_t *stretch = &self->stretch;
    stretch->count = 0;
    for (size_t field = 0; field < self->index->field_count; field++)
        self->slots[field].absent = 0;
    for (dfile_span_t *span = spans; span < spans + count; span++) {
        stretch->records[stretch->count] = span->raw.data;
        if (span->raw.size < shortest_full && span->flaw == DFILE_SOUND && complete(self, span) < 0)
            return -1;
        stretch->count += span->flaw == DFILE_SOUND;
    }
    if (stretch->count == 0)
        return 0;

    uint64_t flawed = 0;
    int status;
    while ((status = fill(self, &flawed)) == 0)
        if (lay_out(self) < 0)
            return -1;
    if (status < 0 || squeeze(self, flawed) < 0)
        return -1;
    if (fixed->from_layout && !self->index->found.undescribed)
        self->index->found.undescribed = has_filled_filler(self, flawed);
    for (dfile_span_t *span = spans; flawed != 0; span++) {
        if (span->flaw != DFILE_SOUND)
            continue;
        span->flaw = flawed & 1 ? DFILE_BAD_COLUMN : DFILE_SOUND;
        flawed >>= 1;
    }
    return 0;
}
