/* A line is the fixed fields, then any details, and last the CRC-32 of all before it. Tabs separate
 * them. In text, control characters and the percent sign are written as %xx. */
#include "joblog/event.h"

#include <inttypes.h>
#include <limits.h>
#include <zlib.h>

#include "tbox/text.h"

const char *const JOBLOG_DETAIL_NAMES[JOBLOG_DETAIL_COUNT] = {
    "reason",    "stderr", "fingerprint", "command",  "only-tools", "file",
    "directory", "offset", "id",          "units",    "after",      "tool",
    "dfile",     "read",   "filtered",    "rejected", "written"};

static const char *const ACTIONS[] = {"START", "CALL",   "CONTROL", "UPDATE", "WITHDRAW",
                                      "COUNT", "OUTPUT", "END",     "LOST",   "STALE",
                                      "RESET", "KEEP",   "STEP",    "BEGIN",  "FINISH"};
static const char *const OUTCOMES[] = {"", "succeeded", "failed", "timed-out"};
static const char HEX_DIGITS[] = "0123456789abcdef";

enum { ACTION, TIME, STARTED, ATTEMPT, RUN, JOB, STEP, PARTITION, PID, EXIT, SIGNAL, OUTCOME };
enum { FIELD_COUNT = OUTCOME + 1, CHECKSUM_SIZE = 8 };

/* Times stop at the year 9999, so that their sums and differences cannot overflow. */
static const uint64_t LATEST_TIME = UINT64_C(253402214400) * JOBLOG_SECOND;

int64_t joblog_time(struct timespec time)
{
    return (int64_t)time.tv_sec * JOBLOG_SECOND + time.tv_nsec / 1000;
}

int64_t joblog_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return joblog_time(now);
}

static void write_checksum(char text[CHECKSUM_SIZE + 1], const char *bytes, size_t size)
{
    snprintf(text, CHECKSUM_SIZE + 1, "%08" PRIx32,
             (uint32_t)crc32_z(0, (const Bytef *)bytes, size));
}

static int add_text(tbox_buffer_t *line, const char *text)
{
    if (tbox_buffer_reserve(line, 3 * strlen(text) + 1) < 0)
        return -1;
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte >= ' ' && byte != '%' && byte != 0x7f) {
            line->data[line->size++] = *text;
        } else {
            line->data[line->size++] = '%';
            line->data[line->size++] = HEX_DIGITS[byte / 16];
            line->data[line->size++] = HEX_DIGITS[byte % 16];
        }
    }
    line->data[line->size++] = '\t';
    return 0;
}

static int add_number(tbox_buffer_t *line, int64_t number)
{
    return number < 0 ? add_text(line, "") : tbox_buffer_format(line, "%" PRId64 "\t", number);
}

static int add_detail(tbox_buffer_t *line, joblog_detail_t detail, const char *value)
{
    if (tbox_buffer_format(line, "%s=", JOBLOG_DETAIL_NAMES[detail]) < 0)
        return -1;
    return add_text(line, value);
}

int joblog_encode(const joblog_event_t *event, tbox_buffer_t *line)
{
    line->size = 0;
    if (add_text(line, ACTIONS[event->action]) < 0 || add_number(line, event->time) < 0 ||
        add_number(line, event->started) < 0 || add_number(line, (int64_t)event->attempt) < 0 ||
        add_text(line, event->run) < 0 || add_text(line, event->job) < 0 ||
        add_text(line, event->step) < 0 || add_text(line, event->partition) < 0 ||
        add_number(line, event->pid) < 0 || add_number(line, event->exit_code) < 0 ||
        add_number(line, event->signal) < 0 || add_text(line, OUTCOMES[event->outcome]) < 0)
        return -1;
    for (joblog_detail_t i = 0; i < JOBLOG_DETAIL_COUNT; i++)
        if (event->details[i] != NULL && add_detail(line, i, event->details[i]) < 0)
            return -1;

    char checksum[CHECKSUM_SIZE + 1];
    write_checksum(checksum, line->data, line->size);
    checksum[CHECKSUM_SIZE] = '\n';
    return tbox_buffer_add(line, (tbox_slice_t){checksum, sizeof checksum});
}

bool joblog_is_intact(const char *line, size_t size)
{
    if (size <= CHECKSUM_SIZE)
        return false;
    char checksum[CHECKSUM_SIZE + 1];
    write_checksum(checksum, line, size - CHECKSUM_SIZE);
    return memcmp(checksum, line + size - CHECKSUM_SIZE, CHECKSUM_SIZE) == 0;
}

static const char *decode_text(char *text)
{
    char *to = text;
    for (const char *from = text; *from != '\0'; from++) {
        if (*from == '%' && strspn(from + 1, HEX_DIGITS) >= 2) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

static int64_t decode_number(const char *text, uint64_t most)
{
    uint64_t number;
    if (text[0] == '\0' || tbox_parse_count(tbox_slice_of(text), 0, most, &number) < 0)
        return JOBLOG_NONE;
    return (int64_t)number;
}

static int decode_word(const char *text, const char *const words[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, words[i]) == 0)
            return (int)i;
    return JOBLOG_NONE;
}

static void decode_details(char *fields, joblog_event_t *event)
{
    while (fields != NULL) {
        char *value = strsep(&fields, "\t");
        int detail = decode_word(strsep(&value, "="), JOBLOG_DETAIL_NAMES, JOBLOG_DETAIL_COUNT);
        if (detail >= 0 && value != NULL)
            event->details[detail] = decode_text(value);
    }
}

int64_t joblog_detail_number(const joblog_event_t *event, joblog_detail_t detail)
{
    const char *text = event->details[detail];
    return text != NULL ? decode_number(text, INT64_MAX) : JOBLOG_NONE;
}

bool joblog_decode(char *line, joblog_event_t *event)
{
    char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        fields[i] = strsep(&line, "\t");
        if (line == NULL)
            return false;
    }
    int action = decode_word(fields[ACTION], ACTIONS, TBOX_COUNT(ACTIONS));
    int outcome = decode_word(fields[OUTCOME], OUTCOMES, TBOX_COUNT(OUTCOMES));
    int64_t attempt = decode_number(fields[ATTEMPT], INT64_MAX / 2);
    *event = (joblog_event_t){
        .action = (joblog_action_t)action,
        .time = decode_number(fields[TIME], LATEST_TIME),
        .started = decode_number(fields[STARTED], LATEST_TIME),
        .attempt = (uint64_t)attempt,
        .run = decode_text(fields[RUN]),
        .job = decode_text(fields[JOB]),
        .step = decode_text(fields[STEP]),
        .partition = decode_text(fields[PARTITION]),
        .pid = (long)decode_number(fields[PID], INT_MAX),
        .exit_code = (int)decode_number(fields[EXIT], INT_MAX),
        .signal = (int)decode_number(fields[SIGNAL], INT_MAX),
        .outcome = outcome < 0 ? JOBLOG_FAILED : (joblog_outcome_t)outcome,
    };
    decode_details(line, event);
    return action >= 0 && attempt >= 0 && event->time >= 0 && event->started >= 0 &&
           event->pid >= 0;
}
