/* Giving each record of a lexed block exactly its fields.
 *
 * The values are copied once more, a record at a time. A record that only lacks its last fields, or
 * has empty ones to spare, is mended in that copy. With three fields:
 *
 *     lexed      a,b\n      c,d,e,,\n      ,,\n      f,"g"h,i\n
 *     copied     a,b,\n     c,d,e\n
 *
 * Any other is odd: it may be a comment, a blank line or row, or flawed. It alone is read again by
 * the tokenizer, so the rules for all of those stand in one place. */
#include "reshape.h"

#include <assert.h>

#include "dialect.h"

enum { GROUP = 4 }; /* offsets are set so many at a time, past the end if need be */

/* For each lexed record, and one before the first: where it ends in the block, and among the
 * values. */
typedef struct {
    uint32_t *offsets, *ranks;
} record_ends_t;

static int find_record_ends(dfile_index_t *index, const dfile_lexed_t *lexed, record_ends_t *ends)
{
    const size_t room = index->record_count + 1 + TBOX_SCAN_SPARE_OFFSETS;
    if (tbox_buffer_reserve(&index->reshaping.lists, 2 * room * sizeof(uint32_t)) < 0)
        return -1;
    ends->offsets = (uint32_t *)(void *)index->reshaping.lists.data;
    ends->ranks = ends->offsets + room;
    ends->offsets[0] = ends->ranks[0] = 0;
    tbox_scanner()->rank(lexed->ends, lexed->record_separators, lexed->words, ends->offsets + 1,
                         ends->ranks + 1);
    return 0;
}

/* Moves the lexed values aside, and makes room for the copy in their place. */
static int make_room(dfile_index_t *index, size_t value_count)
{
    struct dfile_reshaping *lexed = &index->reshaping;
    uint32_t *const starts = index->starts;
    const size_t capacity = index->starts_capacity;
    index->starts = lexed->starts;
    index->starts_capacity = lexed->starts_capacity;
    lexed->starts = starts;
    lexed->starts_capacity = capacity;
    tbox_buffer_swap(&index->squeezed, &lexed->text);

    const size_t field_count = index->field_count;
    const size_t added = index->format->dialect.ragged ? index->record_count * field_count : 0;
    const size_t size = index->end - index->begin + added + field_count;
    if (dfile_check_text_size(size) < 0 || tbox_buffer_reserve(&index->squeezed, size) < 0 ||
        TBOX_RESERVE(index->starts, index->starts_capacity,
                     tbox_max(value_count, added) + field_count + 1 + DFILE_SPARE_STARTS) < 0 ||
        TBOX_RESERVE(lexed->starts, lexed->starts_capacity, value_count + field_count + 1 + GROUP) <
            0)
        return -1;
    index->text = index->squeezed.data;
    index->starts[0] = 0;
    return 0;
}

/* Whether a record can be taken as it was lexed. */
static inline bool is_ordinary(dfile_record_t record, size_t count, size_t field_count,
                               dfile_widths_t widths)
{
    const size_t kept = tbox_min(count, field_count);
    const size_t data_size = record.starts[count] - record.starts[0] - count;
    const char first = record.text[record.starts[0]];
    const size_t mark_size = first == '"' ? strlen(DFILE_EMPTY_RECORD_MARK) : 0;
    const bool may_be_nothing =
        (data_size == mark_size) | ((count == 1) & ((unsigned char)first <= ' '));
    return (count >= widths.fewest) & (count <= widths.most) & !may_be_nothing &
           (record.starts[count] - record.starts[kept] == count - kept);
}

/* Copies the record's first `count` values to the text, from starts[0] on, and adds empty ones up
 * to `field_count`. No loop's length depends on `count`, which is hard to predict. */
static inline void copy_record(dfile_record_t record, size_t count, size_t field_count, char *text,
                               uint32_t *restrict starts)
{
    const uint32_t start = starts[0], shift = start - record.starts[0];
    const uint32_t end = record.starts[count] + shift;
    tbox_padded_copy(text + start, record.text + record.starts[0], end - start);
    for (size_t at = 0; at < field_count - count + 1; at += 16)
        memset(text + end + at, 0, 16);
    for (size_t field = 1; field <= field_count; field += GROUP)
        for (size_t i = 0; i < GROUP; i++)
            starts[field + i] = record.starts[field + i] + shift;
    size_t added = 0;
    do {
        for (uint32_t i = 1; i <= GROUP; i++)
            starts[count + added + i] = end + (uint32_t)added + i;
    } while (count + (added += GROUP) < field_count);
}

int dfile_reshape(dfile_index_t *index, const dfile_lexed_t *lexed, size_t value_count)
{
    const char *const lexed_text = index->text;
    record_ends_t ends;
    if (find_record_ends(index, lexed, &ends) < 0 || make_room(index, value_count) < 0)
        return -1;
    dfile_tokenizer_t tokenizer;
    dfile_tokenizer_start(&tokenizer, index->format, lexed->text, true);
    const dfile_widths_t widths = dfile_widths_of(index);
    const size_t field_count = index->field_count, record_count = index->record_count;
    const dfile_record_t from = {lexed_text, index->reshaping.starts};
    char *const text = index->text;
    uint32_t *starts = index->starts;

    bool any_flawed = false;
    size_t next_odd = lexed->has_odd ? dfile_next_bit(lexed->odd, lexed->words, 0) : SIZE_MAX;
    for (size_t number = 0; number < record_count; number++) {
        const dfile_record_t record = {from.text, from.starts + ends.ranks[number]};
        const size_t count = ends.ranks[number + 1] - ends.ranks[number];
        if (next_odd >= ends.offsets[number + 1] &&
            is_ordinary(record, count, field_count, widths)) {
            copy_record(record, tbox_min(count, field_count), field_count, text, starts);
            starts += field_count;
            continue;
        }
        if (next_odd < ends.offsets[number + 1])
            next_odd = dfile_next_bit(lexed->odd, lexed->words, ends.offsets[number + 1]);
        dfile_span_t span;
        tokenizer.at = lexed->text.data + ends.offsets[number];
        if (dfile_dialect_take(index, &tokenizer, &(dfile_values_t){text, starts, field_count},
                               &span)) {
            starts += field_count;
        } else {
            span.number = (uint32_t)number;
            any_flawed |= span.flaw != DFILE_SOUND;
            if (dfile_spans_add(&index->reshaping.left_out, span) < 0)
                return -1;
        }
        assert(tokenizer.at == lexed->text.data + ends.offsets[number + 1]);
    }
    index->record_count -= index->reshaping.left_out.count;
    return any_flawed ? dfile_list_records(index, lexed) : 0;
}

int dfile_list_records(dfile_index_t *index, const dfile_lexed_t *lexed)
{
    const dfile_spans_t *left_out = &index->reshaping.left_out;
    size_t begin = 0, lexed_count = 0, left_out_count = 0;
    uint32_t line = 0, first_line = 0;
    index->sound.count = index->flawed.count = 0;
    for (size_t word = 0; word < lexed->words; word++) {
        for (uint64_t rest = lexed->record_separators[word]; rest != 0; rest &= rest - 1) {
            const size_t last = 64 * word + (size_t)__builtin_ctzll(rest);
            line++;
            if (!dfile_bit(lexed->ends, last))
                continue;
            const bool is_left_out = left_out_count < left_out->count &&
                                     left_out->items[left_out_count].number == lexed_count;
            dfile_span_t span = is_left_out
                                    ? left_out->items[left_out_count++]
                                    : (dfile_span_t){.field_count = (uint32_t)index->field_count};
            span.raw = (tbox_slice_t){lexed->text.data + begin, last - begin};
            span.number = (uint32_t)(index->sound.count + index->flawed.count);
            span.line = first_line;
            if ((!is_left_out || span.flaw != DFILE_SOUND) &&
                dfile_spans_add(span.flaw ? &index->flawed : &index->sound, span) < 0)
                return -1;
            lexed_count++;
            begin = last + 1;
            first_line = line;
        }
    }
    index->described = true;
    return 0;
}
