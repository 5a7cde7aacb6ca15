/* Times as integers, and the quick way to them from the ISO spellings. */
#include "tbox/value.h"

tbox_instant_t tbox_instant_of(const tbox_time_t *time)
{
    const tbox_time_form_t form = time->is_zulu      ? TBOX_UTC_TIME
                                  : time->has_offset ? TBOX_OFFSET_TIME
                                  : time->has_clock  ? TBOX_LOCAL_TIME
                                                     : TBOX_DATE;
    return (tbox_instant_t){tbox_time_seconds(time), time->nanosecond, (int16_t)(time->offset / 60),
                            (uint8_t)time->places, (uint8_t)form};
}

tbox_time_t tbox_time_of_instant(tbox_instant_t instant)
{
    tbox_time_t time = {.nanosecond = instant.nanosecond,
                        .offset = instant.offset * 60,
                        .has_clock = instant.form != TBOX_DATE,
                        .has_offset = tbox_has_offset(instant),
                        .is_zulu = instant.form == TBOX_UTC_TIME,
                        .places = instant.places};
    tbox_time_of_seconds(instant.seconds, &time);
    return time;
}

size_t tbox_instant_print(tbox_instant_t instant, char text[TBOX_INSTANT_SIZE])
{
    const tbox_time_t time = tbox_time_of_instant(instant);
    char *to = text + tbox_time_print(&time, text);
    if (instant.places > 0)
        *to++ = '.';
    for (int place = 0, unit = 100000000; place < instant.places; place++, unit /= 10)
        *to++ = (char)('0' + instant.nanosecond / unit % 10);
    if (instant.form == TBOX_UTC_TIME)
        *to++ = 'Z';
    if (instant.form == TBOX_OFFSET_TIME) {
        const int minutes = abs(instant.offset);
        const char offset[] = {instant.offset < 0 ? '-' : '+',  (char)('0' + minutes / 600),
                               (char)('0' + minutes / 60 % 10), ':',
                               (char)('0' + minutes % 60 / 10), (char)('0' + minutes % 10)};
        to = (char *)memcpy(to, offset, sizeof offset) + sizeof offset;
    }
    return (size_t)(to - text);
}

/* A picture of eight bytes has a 0 for each digit. XORing text with it leaves the digits' values,
 * and 0 where the other bytes agree; `others` marks those. */
static inline bool fits(uint64_t word, uint64_t others)
{
    return (tbox_non_digits(word) | (word & others)) == 0;
}

/* Each byte becomes the number that it and the next digit make. */
static inline uint64_t pair_digits(uint64_t word)
{
    return word * 10 + (word >> 8);
}

static inline int byte_at(uint64_t word, int index)
{
    return (int)(word >> 8 * index & 0xff);
}

static inline bool set_day(int year, int month, int day, tbox_instant_t *instant)
{
    static const unsigned char usual_days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year == 0 || (unsigned)month - 1 >= 12 || day == 0 ||
        (day > usual_days[month] && day > tbox_days_in_month(year, month)))
        return false;
    *instant =
        (tbox_instant_t){tbox_days_of(year, month, day) * TBOX_DAY_SECONDS, .form = TBOX_DATE};
    return true;
}

static inline bool add_clock(int hour, int minute, int second, tbox_instant_t *instant)
{
    instant->seconds += (hour * 60 + minute) * 60 + second;
    instant->form = TBOX_LOCAL_TIME;
    return (hour < 24) & (minute < 60) & (second < 60);
}

static inline bool read_digits(tbox_slice_t text, tbox_instant_t *instant)
{
    const uint64_t date = tbox_load_word(text.data) ^ tbox_repeat_byte('0');
    uint64_t pairs = pair_digits(date);
    if (!fits(date, 0) || !set_day(byte_at(pairs, 0) * 100 + byte_at(pairs, 2), byte_at(pairs, 4),
                                   byte_at(pairs, 6), instant))
        return false;
    if (text.size == 8)
        return true;
    const uint64_t clock = tbox_load_word(text.data + 6) ^ tbox_repeat_byte('0');
    pairs = pair_digits(clock);
    return fits(clock, 0) &&
           add_clock(byte_at(pairs, 2), byte_at(pairs, 4), byte_at(pairs, 6), instant);
}

/* Reads what follows the seconds: a fraction, and then Z or an offset such as +01:00. */
static inline bool read_tail(tbox_slice_t text, tbox_instant_t *instant)
{
    if (text.data[0] == '.') {
        const uint64_t word = tbox_load_word(text.data + 1) ^ tbox_repeat_byte('0');
        const size_t places = tbox_min(
            (size_t)__builtin_ctzll(tbox_non_digits(word) | 1ULL << 63) / 8, text.size - 1);
        instant->nanosecond = (int32_t)tbox_join_digits(word & tbox_first_bytes(places)) * 10;
        instant->places = (uint8_t)places;
        text = tbox_slice_from(text, places + 1);
        if (places == 0 || text.size == 0)
            return places > 0;
    }
    if (text.size == 1) {
        instant->form = TBOX_UTC_TIME;
        return text.data[0] == 'Z';
    }
    const uint64_t word = (tbox_load_word(text.data) ^ tbox_load_word("+00:00\0")) << 16;
    const uint64_t pairs = pair_digits(word);
    const int hours = byte_at(pairs, 3), minutes = byte_at(pairs, 6);
    instant->offset = (int16_t)((hours * 60 + minutes) * (text.data[0] == '-' ? -1 : 1));
    instant->form = TBOX_OFFSET_TIME;
    return (text.size == 6) & ((text.data[0] == '+') | (text.data[0] == '-')) &
           fits(word, 0xffULL << 40) & (hours < 24) & (minutes < 60);
}

bool tbox_instant_parse_quickly(tbox_slice_t text, tbox_instant_t *instant)
{
    if (text.size == 8 || text.size == 14)
        return read_digits(text, instant);
    if (text.size != TBOX_DATE_SIZE && text.size < TBOX_TIME_SIZE)
        return false;
    const uint64_t head = tbox_load_word(text.data) ^ tbox_load_word("0000-00-");
    const uint64_t day = (tbox_load_word(text.data + 8) ^ tbox_repeat_byte('0')) & 0xffff;
    uint64_t pairs = pair_digits(head);
    if (!fits(head, 0xff0000ffULL << 32) || !fits(day, 0) ||
        !set_day(byte_at(pairs, 0) * 100 + byte_at(pairs, 2), byte_at(pairs, 5),
                 byte_at(pair_digits(day), 0), instant))
        return false;
    if (text.size == TBOX_DATE_SIZE)
        return true;
    const uint64_t clock = tbox_load_word(text.data + 11) ^ tbox_load_word("00:00:00");
    pairs = pair_digits(clock);
    return ((text.data[10] == ' ') | (text.data[10] == 'T')) && fits(clock, 0xff0000ff0000ULL) &&
           add_clock(byte_at(pairs, 0), byte_at(pairs, 3), byte_at(pairs, 6), instant) &&
           (text.size == TBOX_TIME_SIZE ||
            read_tail(tbox_slice_from(text, TBOX_TIME_SIZE), instant));
}
