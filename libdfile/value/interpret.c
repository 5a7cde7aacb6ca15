/* Reading a value as its field's notation has it. */
#include "notation.h"

/* What a place wants of a value. */
typedef enum { ANY_VALUE, NUMBER_IF_POSSIBLE, NUMBER } need_t;

enum { ALL_SCALES = 0xff, AMBIGUOUS_SCALE = 3, WHOLE = 1 };

void dfile_frame_judge(const dfile_frame_t *frame, uint32_t row, const char *field,
                       dfile_verdict_t verdict)
{
    (verdict == DFILE_REFUSED ? dfile_frame_refuse : dfile_frame_fault)(frame, row, field);
}

static bool has_mixed_options(const dfile_notation_t *notation)
{
    return notation != NULL && notation->has_mixed_options;
}

/* A strict run takes what an option allows, even where only some of a field's inputs have it. */
static bool is_strict(dfile_type_t type)
{
    return tbox_is_strict() && !has_mixed_options(type.notation);
}

/* Whether the decimal mark is known without the sample. */
static bool is_stated(dfile_type_t type)
{
    return type.point != '.' || type.kind == DFILE_NUMBER || is_strict(type);
}

dfile_interpreter_t dfile_interpreter(dfile_type_t type, const dfile_frame_t *frame)
{
    const bool is_settled = is_stated(type) || type.notation == NULL;
    return (dfile_interpreter_t){type, frame, tbox_decimal_mark(type.point),
                                 .plain_scales = is_settled ? ALL_SCALES : WHOLE};
}

dfile_verdict_t dfile_find_mark(dfile_type_t type, char *mark)
{
    const int sign = is_stated(type) || type.notation == NULL
                         ? 0
                         : dfile_sampled_sign(type.notation, DFILE_DECIMAL_MARK);
    *mark = (char)(sign > 0 ? sign : tbox_decimal_mark(type.point));
    return sign < 0 ? DFILE_FATAL : DFILE_ACCEPTED;
}

/* Returns whether a file's sample has only numbers and empty values; or -1. */
static int holds_numbers(dfile_notation_t *notation)
{
    if (notation == NULL)
        return 0;
    const dfile_tally_t *first = dfile_tally(notation);
    if (first == NULL || (first->numbers > 0 && first->dates + first->times + first->texts == 0))
        return first != NULL ? 1 : -1;
    const dfile_survey_t *survey = dfile_survey(notation);
    return survey != NULL ? survey->has_file_of_numbers : -1;
}

/* The sign that an ambiguous value is to follow, 0 if there is none, or -1. Where the sample does
 * not speak against it, that is `customary`. */
static int settle(dfile_notation_t *notation, dfile_convention_t convention, int customary)
{
    const int sign = notation != NULL ? dfile_sampled_sign(notation, convention) : 0;
    if (sign <= 0)
        return sign < 0 ? -1 : customary;
    const int is_doubted = sign == customary ? dfile_is_opposed(notation, convention) : 1;
    if (is_doubted <= 0)
        return is_doubted < 0 ? -1 : customary;
    const dfile_survey_t *survey = dfile_survey(notation);
    return survey == NULL ? -1 : survey->is_divided[convention] ? 0 : sign;
}

/* Ends a reason with the options that would settle it, unless the inputs have theirs already. */
static void advise(const dfile_notation_t *notation, dfile_convention_t convention,
                   const char *remedy)
{
    if (!has_mixed_options(notation))
        tbox_set_error("%s; %s", tbox_error(), remedy);
    else
        tbox_set_error("%s; the inputs of this field differ in their options, so give them the "
                       "same, or first read each in a stream of its own, with %s",
                       tbox_error(),
                       convention == DFILE_DATE_ORDER ? "( add-time X 0 days )" : "( number X )");
}

/* Leaves the reason to give for a value that `settle` could not. */
static void explain_doubt(const dfile_notation_t *notation, dfile_convention_t convention,
                          tbox_slice_t text)
{
    const char *rival =
        notation != NULL && notation->is_surveyed && notation->survey.rivals[convention] != NULL
            ? notation->survey.rivals[convention]
            : "";
    tbox_set_error("%s can be read in two ways", tbox_show(text).text);
    if (*rival != '\0')
        tbox_set_error("%s, as %s and %s disagree", tbox_error(),
                       notation->customs[convention].example, rival);
    advise(notation, convention,
           convention == DFILE_DATE_ORDER
               ? "give the dfile the option dates=dmy if the day is first, or dates=mdy if the "
                 "month is"
               : "give the dfile the option accounting if its decimal mark is the point, or "
                 "decimal-comma if that is the comma");
}

static dfile_verdict_t check_currency(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                      uint32_t row, int currency)
{
    const int status = currency == 0 || interpreter->type.notation == NULL
                           ? 0
                           : dfile_note_sign(interpreter, DFILE_CURRENCY, currency, text, row);
    if (status > 0)
        tbox_set_error("%s is in another currency than %s; give each currency a field or a file of "
                       "its own, or take the signs off with the function replace",
                       tbox_show(text).text,
                       interpreter->type.notation->customs[DFILE_CURRENCY].example);
    return status == 0 ? DFILE_ACCEPTED : DFILE_FATAL;
}

/* A comma among points is one bad value. A point among commas may mean that a stray comma has
 * misled the sample, and so rejects nothing. */
static dfile_verdict_t check_mark(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                  uint32_t row, char mark)
{
    const int status = dfile_note_sign(interpreter, DFILE_DECIMAL_MARK, mark, text, row);
    if (status <= 0)
        return status == 0 ? DFILE_ACCEPTED : DFILE_FATAL;
    const dfile_custom_t *custom = &interpreter->type.notation->customs[DFILE_DECIMAL_MARK];
    tbox_set_error("%s has the decimal mark '%c', but %s has '%c'", tbox_show(text).text, mark,
                   custom->example, custom->sign);
    advise(interpreter->type.notation, DFILE_DECIMAL_MARK,
           "correct one of them, or say which is meant with the option accounting or "
           "decimal-comma");
    return custom->sampled == '.' ? DFILE_REFUSED : DFILE_FATAL;
}

/* Sets the numeral's `mark`, and its scale if the mark turns out to be the other one. */
static dfile_verdict_t choose_mark(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                   uint32_t row, tbox_numeral_t *numeral)
{
    const dfile_type_t type = interpreter->type;
    if (numeral->is_ambiguous) {
        const int sign = is_stated(type) ? tbox_decimal_mark(type.point)
                                         : settle(type.notation, DFILE_DECIMAL_MARK,
                                                  dfile_customary_mark(numeral));
        if (sign < 0)
            return DFILE_FATAL;
        if (sign == 0) {
            explain_doubt(type.notation, DFILE_DECIMAL_MARK, text);
            return DFILE_REFUSED;
        }
        numeral->mark = (char)sign;
        if (numeral->mark != numeral->point)
            numeral->number.scale = 0;
    }
    if (numeral->mark == '\0')
        return DFILE_ACCEPTED;
    if (!is_stated(type) && type.notation != NULL)
        return check_mark(interpreter, text, row, numeral->mark);
    return numeral->mark == tbox_decimal_mark(type.point) ? DFILE_ACCEPTED
                                                          : dfile_refuse_number(type, text);
}

/* Whether a numeral that has been accepted shows that 1.200 would be, with the same mark. Other
 * files are asked only once the field has three places. */
static bool settles_doubt(dfile_type_t type, const tbox_numeral_t *numeral)
{
    return numeral->is_ambiguous || is_stated(type) || type.notation == NULL ||
           (numeral->mark == '.' && numeral->number.scale == AMBIGUOUS_SCALE &&
            dfile_is_opposed(type.notation, DFILE_DECIMAL_MARK) == 0);
}

/* Lets through, from now on, the shapes of which this numeral has answered every question. */
static void learn(dfile_interpreter_t *interpreter, const tbox_numeral_t *numeral, bool is_plain)
{
    if (numeral->mark == '\0')
        return;
    interpreter->mark = numeral->mark;
    interpreter->plain_scales |= settles_doubt(interpreter->type, numeral)
                                     ? ALL_SCALES
                                     : ALL_SCALES & ~(1U << AMBIGUOUS_SCALE);
    if (!is_plain)
        interpreter->grouped_scales |= numeral->is_ambiguous ? ALL_SCALES : ALL_SCALES & ~WHOLE;
}

/* Returns 1 if a numeral is to be read as the notation has it, 0 if it stands as it is (a number if
 * it is plain, and otherwise text), or -1. */
static int follows_notation(dfile_type_t type, const tbox_numeral_t *numeral, bool is_plain,
                            need_t need)
{
    if (type.point & TBOX_ACCOUNTING || need != ANY_VALUE)
        return 1;
    if (!is_plain)
        return holds_numbers(type.notation);
    if (numeral->point == '\0' || is_stated(type) || type.notation == NULL)
        return 1;

    /* Among text, 1.200.300 is no reason to doubt 1.200. */
    const int sign = dfile_sampled_sign(type.notation, DFILE_DECIMAL_MARK);
    const int is_doubted = sign == '.' && numeral->is_ambiguous
                               ? dfile_is_opposed(type.notation, DFILE_DECIMAL_MARK)
                               : sign == ',';
    return sign < 0 || is_doubted < 0 ? -1 : is_doubted ? holds_numbers(type.notation) : 1;
}

/* The value's class is text if it is neither a number nor empty. */
static dfile_verdict_t read_numeral(dfile_interpreter_t *interpreter, tbox_slice_t text,
                                    uint32_t row, need_t need, dfile_value_t *value)
{
    tbox_numeral_t numeral;
    const tbox_reading_t reading = tbox_read_numeral(text, &numeral);
    value->class = reading == TBOX_NO_NUMBER ? TBOX_IS_EMPTY : TBOX_IS_TEXT;
    if (reading != TBOX_NUMBER ||
        (numeral.is_code && need != NUMBER && !interpreter->type.was_json_number))
        return DFILE_ACCEPTED;
    const bool is_plain =
        !numeral.is_formatted &&
        (numeral.point == '\0' || numeral.point == tbox_decimal_mark(interpreter->type.point));
    const int follows = follows_notation(interpreter->type, &numeral, is_plain, need);
    if (follows < 0)
        return DFILE_FATAL;
    if (follows && !is_plain && is_strict(interpreter->type) &&
        !(interpreter->type.point & TBOX_ACCOUNTING))
        return dfile_refuse_number(interpreter->type, text);
    if (follows) {
        dfile_verdict_t verdict = choose_mark(interpreter, text, row, &numeral);
        if (verdict != DFILE_ACCEPTED ||
            (verdict = check_currency(interpreter, text, row, numeral.currency)) != DFILE_ACCEPTED)
            return verdict;
        learn(interpreter, &numeral, is_plain);
    }
    if (follows || is_plain)
        value->class = TBOX_IS_NUMBER;
    value->number = numeral.number;
    value->is_label = numeral.is_label;
    return DFILE_ACCEPTED;
}

/* Digits of one word or two, or groups; and a minus before them. */
static inline bool read_quickly(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                tbox_decimal_t *number)
{
    const bool is_negative = text.size > 0 && text.data[0] == '-';
    uint64_t units;
    int scale;
    text = tbox_slice_from(text, is_negative);
    if (interpreter->grouped_scales != 0 &&
        tbox_read_grouped(text, interpreter->mark, &units, &scale)) {
        if (!(interpreter->grouped_scales >> scale & 1))
            return false;
    } else if (!dfile_read_long_number(interpreter, text, &units, &scale)) {
        return false;
    }
    *number = (tbox_decimal_t){is_negative ? -(__int128_t)units : units, scale};
    return true;
}

bool dfile_read_usual_number(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                             tbox_decimal_t *number)
{
    return read_quickly(interpreter, text, number);
}

dfile_verdict_t dfile_read_number(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                  tbox_decimal_t *number)
{
    if (read_quickly(interpreter, text, number))
        return DFILE_ACCEPTED;
    dfile_value_t value;
    const dfile_verdict_t verdict = read_numeral(interpreter, text, row, NUMBER, &value);
    *number = verdict == DFILE_ACCEPTED && value.class == TBOX_IS_NUMBER
                  ? value.number
                  : (tbox_decimal_t){.scale = DFILE_EMPTY_SCALE};
    return verdict == DFILE_ACCEPTED && value.class == TBOX_IS_TEXT
               ? dfile_refuse_number(interpreter->type, text)
               : verdict;
}

dfile_verdict_t dfile_find_date_order(dfile_type_t type, dfile_dates_t *order)
{
    const dfile_dates_t dates = dfile_field_dates(type);
    const int sign = dates == DFILE_DMY || dates == DFILE_MDY ? (int)dates
                     : type.notation != NULL ? dfile_sampled_sign(type.notation, DFILE_DATE_ORDER)
                                             : 0;
    *order = sign > 0 ? (dfile_dates_t)sign : DFILE_DATES_UNSTATED;
    return sign < 0 ? DFILE_FATAL : DFILE_ACCEPTED;
}

static const char *describe_order(int order)
{
    return order == DFILE_DMY ? "day" : "month";
}

/* Returns whether text outnumbers times in the sample; or -1. */
static int holds_text(dfile_notation_t *notation)
{
    const dfile_tally_t *tally = notation != NULL ? dfile_tally(notation) : &(dfile_tally_t){0};
    return tally != NULL ? tally->texts + tally->numbers > tally->dates + tally->times : -1;
}

/* Where any value will do, a fault in a date is no fault in a field of other text. Otherwise it is
 * refused, and the caller leaves the reason. */
static dfile_verdict_t pardon(const dfile_interpreter_t *interpreter, bool is_needed)
{
    const int is_text = is_needed ? 0 : holds_text(interpreter->type.notation);
    return is_text < 0 ? DFILE_FATAL : is_text ? DFILE_ACCEPTED : DFILE_REFUSED;
}

/* The order that the option dates= gives, or 0. */
static int stated_order(dfile_type_t type)
{
    const dfile_dates_t dates = dfile_field_dates(type);
    return dates == DFILE_DMY || dates == DFILE_MDY ? (int)dates : 0;
}

/* Returns the order of a date that ends with its year, 0 if that is in doubt, or -1. The time has
 * been read with its day first, if it can be. */
static int choose_order(dfile_type_t type, tbox_time_spelling_t spelling, tbox_time_t *time)
{
    if (dfile_date_order_of(spelling) != 0)
        return dfile_date_order_of(spelling);
    const int order = stated_order(type) != 0 ? stated_order(type)
                                              : settle(type.notation, DFILE_DATE_ORDER,
                                                       dfile_customary_order(spelling));
    if (order == DFILE_MDY) {
        const int month = time->day;
        time->day = time->month;
        time->month = month;
    }
    return order;
}

static dfile_verdict_t check_order(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                   uint32_t row, bool is_needed, int order)
{
    dfile_notation_t *notation = interpreter->type.notation;
    const int stated = stated_order(interpreter->type);
    if (stated != 0 && order != stated) {
        tbox_set_error("%s is an impossible date with its %s first, as the option dates= has it; "
                       "correct the value or the option",
                       tbox_show(text).text, describe_order(stated));
        return DFILE_REFUSED;
    }
    const int status = stated != 0 || notation == NULL
                           ? 0
                           : dfile_note_sign(interpreter, DFILE_DATE_ORDER, order, text, row);
    if (status <= 0)
        return status == 0 ? DFILE_ACCEPTED : DFILE_FATAL;
    const dfile_verdict_t verdict = pardon(interpreter, is_needed);
    if (verdict != DFILE_REFUSED)
        return verdict;
    tbox_set_error("%s has its %s first, but %s has not", tbox_show(text).text,
                   describe_order(order), notation->customs[DFILE_DATE_ORDER].example);
    advise(notation, DFILE_DATE_ORDER,
           "correct one of them, or say which is meant with the option dates=dmy or dates=mdy");
    return DFILE_FATAL;
}

static bool takes_only_iso(dfile_type_t type)
{
    return is_strict(type) && dfile_field_dates(type) == DFILE_DATES_UNSTATED;
}

/* For a date whose order or century is unknown, or that a strict run does not take. If it is
 * pardoned, it stays text. */
static dfile_verdict_t refuse_doubtful_date(const dfile_interpreter_t *interpreter,
                                            tbox_slice_t text, bool is_needed,
                                            tbox_time_spelling_t spelling)
{
    const dfile_verdict_t verdict = pardon(interpreter, is_needed);
    if (verdict != DFILE_REFUSED)
        return verdict;
    if (spelling == TBOX_SHORT_YEAR || takes_only_iso(interpreter->type))
        return dfile_refuse_time(text);
    explain_doubt(interpreter->type.notation, DFILE_DATE_ORDER, text);
    return DFILE_FATAL;
}

/* Changes the class of a value that is text so far, if it is a time. That never depends on which
 * other values have been met, and so not on the threads. */
static dfile_verdict_t read_written_time(const dfile_interpreter_t *interpreter, tbox_slice_t text,
                                         uint32_t row, bool is_needed, dfile_value_t *value)
{
    tbox_time_t time;
    const tbox_time_spelling_t spelling = tbox_read_time(text, &time);
    if (spelling == TBOX_NOT_A_TIME)
        return DFILE_ACCEPTED;
    if (spelling == TBOX_SHORT_YEAR ||
        (spelling != TBOX_ISO_TIME && takes_only_iso(interpreter->type)))
        return refuse_doubtful_date(interpreter, text, is_needed, spelling);
    if (spelling > TBOX_CLEAR_TIME) {
        const int order = choose_order(interpreter->type, spelling, &time);
        if (order <= 0)
            return order < 0 ? DFILE_FATAL
                             : refuse_doubtful_date(interpreter, text, is_needed, spelling);
        const dfile_verdict_t verdict = check_order(interpreter, text, row, is_needed, order);
        if (verdict != DFILE_ACCEPTED)
            return verdict;
    }
    value->class = TBOX_IS_TIME;
    value->time = tbox_instant_of(&time);
    return DFILE_ACCEPTED;
}

dfile_verdict_t dfile_read_time(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                tbox_instant_t *time)
{
    if (tbox_instant_parse_quickly(text, time))
        return DFILE_ACCEPTED;
    *time = (tbox_instant_t){0};
    if (tbox_slice_trim(text).size == 0)
        return DFILE_ACCEPTED;
    dfile_value_t value = {TBOX_IS_TEXT, text, .notation = interpreter->type.notation};
    dfile_verdict_t verdict = read_written_time(interpreter, text, row, true, &value);
    if (verdict == DFILE_ACCEPTED && value.class == TBOX_IS_TEXT &&
        dfile_field_dates(interpreter->type) == DFILE_EXCEL)
        verdict = read_numeral(interpreter, text, row, NUMBER_IF_POSSIBLE, &value);
    if (verdict != DFILE_ACCEPTED)
        return verdict;
    if (value.class == TBOX_IS_TIME)
        *time = value.time;
    else if (value.class == TBOX_IS_TEXT || !dfile_number_as_time(&value, time))
        return dfile_refuse_time(text);
    return DFILE_ACCEPTED;
}

dfile_verdict_t dfile_read_value(dfile_interpreter_t *interpreter, tbox_slice_t text, uint32_t row,
                                 tbox_class_t beside, dfile_value_t *value)
{
    *value = (dfile_value_t){TBOX_IS_TEXT, text, .notation = interpreter->type.notation};
    if (!tbox_may_be_value(text))
        return DFILE_ACCEPTED;
    if (text.size >= TBOX_DATE_SIZE && text.data[4] == '-' &&
        tbox_instant_parse_quickly(text, &value->time)) {
        value->class = TBOX_IS_TIME;
        return DFILE_ACCEPTED;
    }
    if (read_quickly(interpreter, text, &value->number)) {
        const char *first = text.data + (text.data[0] == '-');
        value->class = TBOX_IS_NUMBER;
        value->is_label =
            first[0] == '0' && first + 1 < text.data + text.size && first[1] != interpreter->mark;
        return DFILE_ACCEPTED;
    }
    const dfile_verdict_t verdict = read_numeral(
        interpreter, text, row, beside == TBOX_IS_NUMBER ? NUMBER_IF_POSSIBLE : ANY_VALUE, value);
    if (verdict != DFILE_ACCEPTED || value->class != TBOX_IS_TEXT)
        return verdict;
    return read_written_time(interpreter, text, row, beside == TBOX_IS_TIME, value);
}
