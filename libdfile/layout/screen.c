/* A shape gives each of a value's first bytes a range, and all are tested at once. A number has a
 * shape for each size and sign: under ( decimal 2 ), six bytes must be
 *
 *     1-9  0-9  0-9  .  0-9  0-9
 *
 * A date or a time whose digits stand in known places has one shape. Its month, day and hour are
 * then checked, and it is converted by moving its digits into a copy of the new spelling.
 *
 * A batch's numbers and times are tried a strip of rows at a time, until a strip fails.
 *
 * A listed value of up to seven bytes is one word, with its size, and is looked for in one slot of
 * a table. A value that lost its slot to another is simply not passed. */
#include "screen.h"

#include <limits.h>

#include "tbox/decimal.h"

enum { SHAPE_SIZE = 16, LONGEST_KEY = 7, SLOT_BITS = 10, STRIP = 32 };
enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, PART_COUNT };

typedef unsigned char bytes_t __attribute__((vector_size(SHAPE_SIZE), aligned(1), may_alias));
typedef uint64_t words_t __attribute__((vector_size(SHAPE_SIZE)));

typedef struct {
    bytes_t least, range;
} shape_t;

struct dfile_screen {
    enum { PASSES_NONE, PASSES_FILLED, PASSES_LISTED, PASSES_NUMBERS, PASSES_TIMES } kind;
    size_t field;
    union {
        uint64_t slots[1 << SLOT_BITS];
        struct {
            uint32_t sizes[2]; /* for each sign, a bit for each size that a number may have */
            shape_t shapes[2][SHAPE_SIZE + 1];
        } number;
        struct {
            shape_t shapes[2];
            tbox_time_format_t from, to;
            bool converts;
        } time;
    };
};

static void allow(shape_t shapes[], size_t at, unsigned char least, unsigned char most)
{
    shapes[at / SHAPE_SIZE].least[at % SHAPE_SIZE] = least;
    shapes[at / SHAPE_SIZE].range[at % SHAPE_SIZE] = (unsigned char)(most - least);
}

/* All zeros if the bytes fit. */
static inline words_t misfits(const shape_t *shape, const char *bytes)
{
    return (words_t)((bytes_t)(*(const bytes_t *)bytes - shape->least) > shape->range);
}

static inline bool is_clear(words_t wrong)
{
    return (wrong[0] | wrong[1]) == 0;
}

static inline uint64_t key_of(tbox_slice_t value)
{
    return (tbox_load_word(value.data) & tbox_first_bytes(value.size)) | (value.size + 1) << 56;
}

static inline size_t slot_of(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
}

static void list_values(dfile_screen_t *self, const dfile_field_t *rules)
{
    self->kind = PASSES_LISTED;
    for (size_t i = 0; i < rules->value_count; i++) {
        const tbox_slice_t value = rules->values[i];
        if (value.size > 0 && value.size <= LONGEST_KEY)
            self->slots[slot_of(key_of(value))] = key_of(value);
    }
}

/* Minus zero is respelt, so no negative number that starts with 0 is passed. */
static void shape_numbers(dfile_screen_t *self, dfile_type_t type, bool may_be_empty)
{
    const size_t fraction = type.places > 0 ? type.places + 1U : 0;
    self->kind = PASSES_NUMBERS;
    self->number.sizes[false] = may_be_empty;
    for (size_t negative = 0; negative < 2; negative++) {
        for (size_t size = 0; size <= SHAPE_SIZE; size++) {
            shape_t *shape = &self->number.shapes[negative][size];
            for (size_t at = 0; at < SHAPE_SIZE; at++)
                allow(shape, at, at < size ? '0' : 0, at < size ? '9' : UCHAR_MAX);
            if (size <= fraction)
                continue;
            self->number.sizes[negative] |= UINT32_C(1) << size;
            if (fraction > 0)
                allow(shape, size - fraction, (unsigned char)type.point, (unsigned char)type.point);
            if (negative || size - fraction > 1)
                allow(shape, 0, '1', '9');
        }
    }
}

static int format_of(const dfile_spelling_t *spelling, dfile_kind_t kind,
                     tbox_time_format_t *format)
{
    if (spelling->format == NULL)
        return tbox_time_format_init(format, kind == DFILE_DATE ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S",
                                     true);
    *format = *spelling->format;
    return 0;
}

static size_t width_of(size_t part)
{
    return part == YEAR ? 4 : 2;
}

static int shape_times(dfile_screen_t *self, const dfile_conversion_t *conversion)
{
    const dfile_kind_t kind = conversion->to.type.kind;
    tbox_time_format_t *from = &self->time.from, *to = &self->time.to;
    if (format_of(&conversion->from, kind, from) < 0 || format_of(&conversion->to, kind, to) < 0)
        return -1;
    const tbox_zone_t *zone = conversion->to.zone;
    if (kind == DFILE_TIME &&
        (conversion->to.shows_offset || (zone != NULL && conversion->from.zone != zone)))
        return 0;
    if (from->size == 0 || to->size == 0 || from->places[YEAR] < 0 || from->places[MONTH] < 0 ||
        from->places[DAY] < 0 || to->places[YEAR] < 0)
        return 0;
    self->kind = PASSES_TIMES;
    self->time.converts = strcmp(from->text, to->text) != 0;
    for (size_t at = 0; at < sizeof from->picture; at++) {
        const unsigned char byte = (unsigned char)from->picture[at];
        allow(self->time.shapes, at, at < from->size ? byte : 0,
              at < from->size ? byte : UCHAR_MAX);
    }
    for (size_t part = 0; part < PART_COUNT; part++) {
        for (size_t i = 0; i < width_of(part) && from->places[part] >= 0; i++)
            allow(self->time.shapes, (size_t)from->places[part] + i, '0',
                  i == 0 && part >= MINUTE ? '5' : '9');
        if (to->places[part] >= 0)
            memset(to->picture + to->places[part], '0', width_of(part));
    }
    allow(self->time.shapes, (size_t)from->places[YEAR], '1', '9');
    return 0;
}

dfile_screen_t *dfile_screen_new(const dfile_conversion_t *conversion)
{
    dfile_screen_t *self = tbox_new(1, sizeof *self);
    if (self == NULL)
        return NULL;
    self->field = conversion->field;
    const dfile_type_t to = conversion->to.type;
    const dfile_field_t *rules = conversion->rules;
    const bool is_listed = rules != NULL && rules->value_count > 0;

    if (to.kind == DFILE_UNTYPED || to.kind == DFILE_TEXT) {
        self->kind = PASSES_FILLED;
        if (is_listed)
            list_values(self, rules);
    } else if (to.kind == DFILE_NUMBER && !is_listed) {
        shape_numbers(self, to, rules == NULL || !rules->required);
    } else if (to.kind != DFILE_NUMBER && !is_listed && shape_times(self, conversion) < 0) {
        free(self);
        return NULL;
    }
    return self;
}

size_t dfile_screen_converted_size(const dfile_screen_t *screen)
{
    return screen->kind == PASSES_TIMES && screen->time.converts ? screen->time.to.size : 0;
}

static inline bool is_listed(const dfile_screen_t *self, tbox_slice_t value)
{
    return value.size <= LONGEST_KEY && self->slots[slot_of(key_of(value))] == key_of(value);
}

static inline bool is_number(const dfile_screen_t *self, tbox_slice_t value)
{
    const size_t negative = value.data[0] == '-', size = value.size - negative;
    return size <= SHAPE_SIZE && (self->number.sizes[negative] >> size & 1) &&
           is_clear(misfits(&self->number.shapes[negative][size], value.data + negative));
}

/* The two functions for a strip have no branch on the values. This one passes no sign. */
static inline bool are_numbers(const dfile_screen_t *self, const char *text, const uint32_t *starts,
                               size_t stride)
{
    words_t wrong = {0};
    uint32_t sizes = 0, size_bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STRIP; i++, starts += stride) {
        const uint32_t size = starts[1] - starts[0] - 1;
        sizes |= size;
        size_bits |= UINT32_C(1) << size % 32;
        wrong |= misfits(&self->number.shapes[false][size % SHAPE_SIZE], text + starts[0]);
    }
    return is_clear(wrong) && sizes < SHAPE_SIZE && (size_bits & ~self->number.sizes[false]) == 0;
}

/* It is below 166, whatever the bytes are. */
static inline unsigned two_digits(const char *digits)
{
    return (digits[0] & 15U) * 10 + (digits[1] & 15U);
}

/* 29 February is left to the calendar. */
static inline bool is_in_calendar(const int8_t places[], const char *time)
{
    static const unsigned char month_days[166] = {0,  31, 28, 31, 30, 31, 30,
                                                  31, 31, 30, 31, 30, 31};
    const bool has_day =
        two_digits(time + places[DAY]) - 1 < month_days[two_digits(time + places[MONTH])];
    const bool has_hour = places[HOUR] < 0 || two_digits(time + places[HOUR]) < 24;
    return has_day & has_hour;
}

static inline words_t time_misfits(const shape_t shapes[2], const char *time)
{
    return misfits(&shapes[0], time) | misfits(&shapes[1], time + SHAPE_SIZE);
}

static inline bool is_time(const dfile_screen_t *self, tbox_slice_t value)
{
    return value.size == self->time.from.size &&
           is_clear(time_misfits(self->time.shapes, value.data)) &&
           is_in_calendar(self->time.from.places, value.data);
}

static inline bool are_times(const dfile_screen_t *self, const char *text, const uint32_t *starts,
                             size_t stride)
{
    words_t wrong = {0};
    bool are_right = true;
    for (size_t i = 0; i < STRIP; i++, starts += stride) {
        wrong |= time_misfits(self->time.shapes, text + starts[0]);
        are_right &= (starts[1] - starts[0] - 1 == self->time.from.size) &
                     is_in_calendar(self->time.from.places, text + starts[0]);
    }
    return is_clear(wrong) && are_right;
}

/* A part that either spelling lacks has the start of the year moved again in its place. */
static size_t convert_times(const dfile_screen_t *self, dfile_batch_t batch, size_t position,
                            char *to)
{
    const tbox_time_format_t source = self->time.from, target = self->time.to;
    size_t from_places[PART_COUNT], to_places[PART_COUNT];
    for (size_t part = 0; part < PART_COUNT; part++) {
        const size_t moved = source.places[part] >= 0 && target.places[part] >= 0 ? part : YEAR;
        from_places[part] = (size_t)source.places[moved];
        to_places[part] = (size_t)target.places[moved];
    }
    for (; position < batch.count; position++, to += target.size) {
        const tbox_slice_t value = dfile_batch_value(&batch, position, self->field);
        if (!is_time(self, value))
            break;
        memcpy(to, target.picture, sizeof target.picture);
#pragma GCC unroll 6
        for (size_t part = 0; part < PART_COUNT; part++)
            memcpy(to + to_places[part], value.data + from_places[part], width_of(part));
    }
    return position;
}

/* Whether a whole strip of rows is selected, from this position on. */
static inline bool starts_strip(const dfile_batch_t *batch, size_t position)
{
    return position + STRIP <= batch->count && dfile_batch_is_unbroken(batch, position, STRIP);
}

#define PASS_STRIPS_WHILE(test)                                                                \
    for (const bool is_early = position < STRIP;                                               \
         is_early && starts_strip(batch, position) &&                                          \
         test(screen, batch->text, dfile_batch_record(batch, position).starts + screen->field, \
              batch->field_count);)                                                            \
        position += STRIP;

#define PASS_WHILE(test)                                                              \
    for (; position < batch->count; position++) {                                     \
        const tbox_slice_t value = dfile_batch_value(batch, position, screen->field); \
        if (!(test))                                                                  \
            break;                                                                    \
    }

size_t dfile_screen_pass(const dfile_converting_t *converting, const dfile_batch_t *batch,
                         size_t position, char *to)
{
    const dfile_screen_t *screen = converting->conversion->screen;
    const dfile_type_t *type = &converting->conversion->to.type;
    if (!converting->has_met_local_time)
        return position;
    if (dfile_screen_converted_size(screen) > 0 && to != NULL)
        return convert_times(screen, *batch, position, to);
    switch (screen->kind) {
    case PASSES_FILLED:
        PASS_WHILE(value.size > 0)
        break;
    case PASSES_LISTED:
        PASS_WHILE(is_listed(screen, value))
        break;
    case PASSES_NUMBERS:
        if (dfile_takes_plain(converting, type->point, type->places)) {
            PASS_STRIPS_WHILE(are_numbers)
            PASS_WHILE(is_number(screen, value))
        } else if (screen->number.sizes[false] & 1) {
            PASS_WHILE(value.size == 0)
        }
        break;
    case PASSES_TIMES:
        PASS_STRIPS_WHILE(are_times)
        PASS_WHILE(is_time(screen, value))
        break;
    case PASSES_NONE:
        break;
    }
    return position;
}
