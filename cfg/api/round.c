/* Rounds each call up to whole minutes: fields bound by name, from one dfile to another.
 *     cc round.c -ldfile -ltbox -lz -lpthread */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dfile.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static char *sub, *started, *seconds, *minutes;

/* The two dfiles share variables, so sub and started pass through with no code. */
static dfile_bind_t call_fields[] = {
    {.field_name = "sub", .field_buffer = &sub},
    {.field_name = "started", .field_buffer = &started},
    {.field_name = "seconds", .field_buffer = &seconds},
};
static const dfile_bind_t rounded_fields[] = {
    {.field_name = "sub", .field_buffer = &sub},
    {.field_name = "started", .field_buffer = &started},
    {.field_name = "minutes", .field_buffer = &minutes},
};

static int round_calls(dfile_t *calls, dfile_t *rounded)
{
    static char text[24];
    minutes = text;
    while (dfile_read(calls) == 0) {
        size_t digits = strspn(seconds, "0123456789");
        if (digits == 0 || digits > 9 || seconds[digits] != '\0') {
            fprintf(stderr, "call: record %lu: '%s' is not a duration\n", calls->file_rec_cnt,
                    seconds);
            return -1;
        }
        snprintf(text, sizeof text, "%ld", (strtol(seconds, NULL, 10) + 59) / 60);
        if (dfile_write(rounded) < 0)
            return -1;
    }
    return calls->error == Dfile_all_data_processed ? 0 : -1;
}

int main(int argc, char *argv[])
{
    if (argc != 2) {
        fputs("usage: round OUTPUT_DIRECTORY\n", stderr);
        return 2;
    }
    const dfile_tag_t directory = {"%d", argv[1]};
    dfile_t *calls = NULL, *rounded = NULL;
    dfile_cfg_t cfg;
    if (dfile_cfg(&cfg, "call") == 0)
        calls = dfile_read_open(&cfg, call_fields, COUNT(call_fields), NULL, 0, 1, 1);
    dfile_cfg_free(&cfg);
    if (calls != NULL && dfile_cfg(&cfg, "rounded") == 0)
        rounded = dfile_write_open(&cfg, rounded_fields, COUNT(rounded_fields), &directory, 1, 1, 2,
                                   Dfile_trunc);
    dfile_cfg_free(&cfg);

    /* The library has reported any failure of its own. Only a whole result is published. */
    int status = rounded != NULL ? round_calls(calls, rounded) : -1;
    if (status == 0)
        status = dfile_write_close(rounded);
    else
        dfile_write_abort(rounded);
    dfile_read_close(calls);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
