/* Ranking a vector's values. */
#include "dfile/rank.h"

#include "notation.h"

/* Whether digits are in the range of tbox_read_digit_time, given the power of ten of their year. */
static inline bool has_year(__int128_t units, int64_t year)
{
    return (units >= 1900 * year && units < 2200 * year) || units >= 9999 * year;
}

static inline dfile_rank_t rank_number(tbox_decimal_t number, size_t size)
{
    const dfile_rank_kind_t kind =
        size == 8 && number.scale == 0 && has_year(number.units, 10000) ? DFILE_RANK_EIGHT_DIGITS
        : size == 14 && number.scale == 0 && has_year(number.units, 10000000000)
            ? DFILE_RANK_FOURTEEN_DIGITS
            : DFILE_RANK_NUMBER;
    return (dfile_rank_t){number.units, number.scale, kind};
}

static dfile_verdict_t rank_time(const dfile_value_t *value, dfile_rank_t *rank)
{
    int64_t offset = 0;
    const bool is_date = value->time.form == TBOX_DATE;
    const bool is_placed = !is_date && dfile_find_offset(value, &offset);
    *rank = (dfile_rank_t){
        (__int128_t)(value->time.seconds - offset) * 1000000000 + value->time.nanosecond, 0,
        is_date       ? DFILE_RANK_DATE
        : !is_placed  ? DFILE_RANK_LOCAL_TIME
        : offset == 0 ? DFILE_RANK_UTC_TIME
                      : DFILE_RANK_OFFSET_TIME};
    return dfile_check_zones(value);
}

/* Once one text has been found to be no stray, none is. */
static dfile_verdict_t rank_any(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                bool *takes_text, dfile_rank_t *rank)
{
    dfile_value_t value;
    dfile_verdict_t verdict = dfile_read_value(interpreter, text, row, TBOX_IS_TEXT, &value);
    if (verdict != DFILE_ACCEPTED)
        return verdict;
    if (value.class == TBOX_IS_TIME)
        return rank_time(&value, rank);
    if (value.class == TBOX_IS_TEXT && !*takes_text)
        *takes_text = (verdict = dfile_check_stray_text(interpreter, text)) == DFILE_ACCEPTED;
    if (value.class == TBOX_IS_NUMBER)
        *rank = rank_number(value.number, text.size);
    else
        rank->kind = value.class == TBOX_IS_TEXT ? DFILE_RANK_TEXT : DFILE_RANK_EMPTY;
    return verdict;
}

static dfile_verdict_t rank_as_number(dfile_interpreter_t *interpreter, tbox_slice_t text,
                                      uint32_t row, dfile_rank_t *rank)
{
    tbox_decimal_t number;
    const dfile_verdict_t verdict = dfile_read_number(interpreter, text, row, &number);
    *rank =
        (dfile_rank_t){number.units, number.scale,
                       number.scale == DFILE_EMPTY_SCALE ? DFILE_RANK_EMPTY : DFILE_RANK_NUMBER};
    return verdict;
}

static dfile_verdict_t rank_as_time(dfile_interpreter_t *interpreter, tbox_slice_t text,
                                    uint32_t row, dfile_rank_t *rank)
{
    dfile_value_t value = {TBOX_IS_TIME, text, .notation = interpreter->type.notation};
    const dfile_verdict_t verdict = dfile_read_time(interpreter, text, row, &value.time);
    rank->kind = DFILE_RANK_EMPTY;
    return verdict != DFILE_ACCEPTED || value.time.form == TBOX_NO_TIME ? verdict
                                                                        : rank_time(&value, rank);
}

int dfile_vector_rank(dfile_vector_t *vector, dfile_type_t type, tbox_class_t only,
                      dfile_frame_t *frame, const char *name)
{
    dfile_rank_t *ranks = tbox_stack_push(frame->stack, frame->extent, sizeof *ranks);
    if (ranks == NULL)
        return -1;
    dfile_interpreter_t interpreter = dfile_interpreter(type, frame);
    const dfile_texts_t texts = vector->texts;
    const bool only_numbers = only == TBOX_IS_NUMBER;
    bool takes_text = frame->rejects_none;
    uint32_t *kept = frame->rows;
    for (const uint32_t *next = kept, *end = next + frame->count; next < end; next++) {
        const uint32_t row = *next;
        const tbox_slice_t text = dfile_text_at(texts, row);
        dfile_verdict_t verdict = DFILE_ACCEPTED;
        uint64_t units;
        int scale;
        if (only == TBOX_IS_TIME)
            verdict = rank_as_time(&interpreter, text, row, &ranks[row]);
        else if (dfile_read_short_number(&interpreter, text, &units, &scale))
            ranks[row] = rank_number((tbox_decimal_t){units, scale}, only_numbers ? 0 : text.size);
        else if (text.size == 0)
            ranks[row].kind = DFILE_RANK_EMPTY;
        else if (only_numbers)
            verdict = rank_as_number(&interpreter, text, row, &ranks[row]);
        else if (takes_text && !tbox_may_be_value(text))
            ranks[row].kind = DFILE_RANK_TEXT;
        else
            verdict = rank_any(&interpreter, text, row, &takes_text, &ranks[row]);
        if (verdict == DFILE_ACCEPTED)
            *kept++ = row;
        else
            dfile_frame_judge(frame, row, name, verdict);
    }
    frame->count = (size_t)(kept - frame->rows);
    vector->ranks = ranks;
    return 0;
}
