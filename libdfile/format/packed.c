/* The packed format, where a byte of length comes before each value.
 *
 * Each length leads to the next, so a plain walk waits on one load after another, and cannot be
 * shared among threads. But a walk that starts at a wrong place soon lands on a true length by
 * chance, and is right from there on:
 *
 *     bytes          3  7  1  9  2  8  8  1  6  0
 *     true walk      ^           ^        ^     ^
 *     a wrong start        ^     ^        ^     ^
 *
 * So the survey, on any thread, cuts the block into eight stripes and walks them side by side,
 * each from its first byte. The cut, which knows a true start, walks each stripe only until it
 * meets the survey's walk; the rest is copied later, on any thread. If they never meet, it walks
 * the whole stripe.
 *
 * A walk is kept as the offset just past each length: those are the starts that a batch needs. */
#include <assert.h>

#include "encode.h"

/* Stripes a power of two apart would contend for the same lines of the cache. */
enum { STRIPE_STAGGER = 200, SHORTEST_STRIPE = 1024 };

enum { LONGEST_PACKED_VALUE = 255 };

/* The survey takes so many steps between looks at the stripes' ends. The last of them starts within
 * the margin of the first. */
enum { STEPS_AT_ONCE = 4, STRIPE_MARGIN = (STEPS_AT_ONCE - 1) * (LONGEST_PACKED_VALUE + 1) };

static inline size_t next_start(const char *base, size_t start)
{
    return start + (unsigned char)base[start - 1] + 1;
}

static_assert(SHORTEST_STRIPE - STRIPE_STAGGER > STRIPE_MARGIN,
              "a stripe is wider than its margin");

static int survey(dfile_index_t *index)
{
    size_t size = index->end - index->begin;
    if (size < (size_t)DFILE_PACKED_STRIPES * SHORTEST_STRIPE)
        return 0;
    if (TBOX_RESERVE(index->guesses, index->guesses_capacity, size) < 0)
        return -1;

    const char *const base = index->base;
    uint32_t *const guesses = index->guesses;
    const size_t width = size / DFILE_PACKED_STRIPES - STRIPE_STAGGER;
    size_t at[DFILE_PACKED_STRIPES];
    for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++)
        at[stripe] = index->begin + stripe * width + 1;

    size_t steps = 0;
    for (const size_t first_end = index->begin + width - STRIPE_MARGIN;; steps += STEPS_AT_ONCE) {
        bool all_inside = true;
#pragma GCC unroll 8
        for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++)
            all_inside = all_inside && at[stripe] <= first_end + stripe * width;
        if (!all_inside)
            break;
#pragma GCC unroll 8
        for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++) {
#pragma GCC unroll 4
            for (size_t step = 0; step < STEPS_AT_ONCE; step++) {
                guesses[stripe * width + steps + step] = (uint32_t)at[stripe];
                at[stripe] = next_start(base, at[stripe]);
            }
        }
    }

    for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++) {
        size_t first = stripe * width, count = steps;
        size_t end = stripe + 1 < DFILE_PACKED_STRIPES ? index->begin + first + width : index->end;
        for (size_t start = at[stripe]; start <= end; start = next_start(base, start))
            guesses[first + count++] = (uint32_t)start;
        index->stripes[stripe].first = first;
        index->stripes[stripe].count = count;
        index->stripes[stripe].end = end;
    }
    index->surveyed = true;
    return 0;
}

/* Carries the walk, whose last start is starts[count], through a stripe. Returns the new count. */
static size_t walk_stripe(dfile_index_t *index, size_t stripe, size_t count)
{
    assert(index->surveyed && stripe < DFILE_PACKED_STRIPES);
    uint32_t *const starts = index->starts;
    const uint32_t *guess = index->guesses + index->stripes[stripe].first;
    const uint32_t *const last_guess = guess + index->stripes[stripe].count - 1;
    for (; starts[count] <= index->stripes[stripe].end; count++) {
        while (guess < last_guess && *guess < starts[count])
            guess++;
        if (*guess == starts[count]) {
            const size_t rest = (size_t)(last_guess - guess);
            index->true_guesses[stripe] =
                (struct dfile_true_guesses){(size_t)(guess - index->guesses), rest, count};
            starts[count += rest] = *last_guess;
        }
        starts[count + 1] = (uint32_t)next_start(index->base, starts[count]);
    }
    return count;
}

static size_t start_of_value(const dfile_index_t *index, size_t value)
{
    for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++) {
        const struct dfile_true_guesses guesses = index->true_guesses[stripe];
        if (value >= guesses.place && value < guesses.place + guesses.count)
            return index->guesses[guesses.first + value - guesses.place];
    }
    return index->starts[value];
}

static ssize_t cut(dfile_index_t *index)
{
    size_t most_starts = index->end - index->begin + 1 + TBOX_SCAN_SPARE_OFFSETS;
    if (TBOX_RESERVE(index->starts, index->starts_capacity, most_starts) < 0)
        return -1;
    uint32_t *const starts = index->starts;
    size_t count = 0;
    starts[0] = (uint32_t)index->begin + 1;
    memset(index->true_guesses, 0, sizeof index->true_guesses);
    for (size_t stripe = 0; index->surveyed && stripe < DFILE_PACKED_STRIPES; stripe++)
        count = walk_stripe(index, stripe, count);
    for (; starts[count] <= index->end; count++)
        starts[count + 1] = (uint32_t)next_start(index->base, starts[count]);

    size_t whole_values = count - (starts[count] - 1 > index->end);
    index->record_count = whole_values / index->field_count;
    return (ssize_t)(start_of_value(index, index->record_count * index->field_count) - 1 -
                     index->begin);
}

static int parse(dfile_index_t *index)
{
    for (size_t stripe = 0; stripe < DFILE_PACKED_STRIPES; stripe++) {
        const struct dfile_true_guesses guesses = index->true_guesses[stripe];
        if (guesses.count > 0)
            memcpy(index->starts + guesses.place, index->guesses + guesses.first,
                   guesses.count * sizeof *index->starts);
    }
    index->text = index->base;
    index->line_count = index->record_count;
    index->described = false;
    return 0;
}

static int describe(dfile_index_t *index)
{
    index->sound.count = 0;
    for (uint32_t record = 0; record < index->record_count; record++) {
        const uint32_t *starts = index->starts + record * index->field_count;
        tbox_slice_t raw = {index->base + starts[0] - 1, starts[index->field_count] - starts[0]};
        if (dfile_spans_add(&index->sound, (dfile_span_t){raw, record, .line = record}) < 0)
            return -1;
    }
    index->described = true;
    return 0;
}

/* A packed record cannot say how many fields it has, so the layout's count stands. */
static int parse_first(dfile_index_t *index)
{
    index->end = start_of_value(index, index->field_count) - 1;
    index->record_count = 1;
    return parse(index) < 0 ? -1 : 1;
}

const dfile_parser_t dfile_packed_parser = {survey, cut, parse, describe,
                                            .parse_first = parse_first};

static int refuse_long_value(const dfile_encoding_t *self, size_t position)
{
    size_t field = 0;
    while (dfile_batch_value(&self->batch, position, field).size <= LONGEST_PACKED_VALUE)
        field++;
    tbox_set_error("a value of %zu bytes is too long for the packed dfile %s, whose limit is %d; "
                   "give that a delimited format",
                   dfile_batch_value(&self->batch, position, field).size, self->layout->owner,
                   LONGEST_PACKED_VALUE);
    return dfile_fail_at(&self->batch, position, self->layout->names[field]);
}

static ssize_t copy_packed(dfile_encoding_t self)
{
    const size_t field_count = self.batch.field_count;
    size_t size = 0;
    for (size_t position = 0; position < self.batch.count; position++) {
        dfile_record_t record = dfile_batch_record(&self.batch, position);
        const size_t first = record.starts[0], record_size = record.starts[field_count] - first;
        self.offsets[position] = (uint32_t)size;
        tbox_padded_copy(self.base + size + 1, record.text + first, record_size);
        size_t all_lengths = 0, start = first;
        for (size_t field = 1; field <= field_count; field++) {
            size_t next = record.starts[field], length = next - start - 1;
            self.base[size + start - first] = (char)length;
            all_lengths |= length;
            start = next;
        }
        if (all_lengths > LONGEST_PACKED_VALUE) {
            const dfile_encoding_t copy = self;
            return refuse_long_value(&copy, position);
        }
        size += record_size;
    }
    return (ssize_t)size;
}

/* A record is one copy, moved up a byte, with the lengths stored into the gaps between values. */
ssize_t dfile_packed_encode(dfile_encoding_t *self)
{
    if (dfile_encoding_reserve(self, dfile_batch_extent(&self->batch) + 1) < 0)
        return -1;
    return copy_packed(*self);
}
