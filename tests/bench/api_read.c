/* Times dfile_read beside the loop that a C programmer would write without it.
 * usage: api_read FILE   (from `gen usage ROWS`)
 * Each contestant gets all nine fields as strings, and adds up their first bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "dfile.h"

enum { FIELD_COUNT = 9, RUNS = 5 };

static const char *names[FIELD_COUNT] = {"id",    "sub", "ts",     "state", "kind",
                                         "phone", "qty", "charge", "note"};

static unsigned long use(char *const values[FIELD_COUNT])
{
    unsigned long sum = 1;
#pragma GCC unroll 9
    for (int i = 0; i < FIELD_COUNT; i++)
        sum += (unsigned char)values[i][0];
    return sum;
}

static unsigned long by_getline(const char *path)
{
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    char *line = NULL, *values[FIELD_COUNT];
    size_t capacity = 0;
    unsigned long sum = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0;) {
        char *rest = line;
        line[size - 1] = '\0';
        for (int i = 0; i < FIELD_COUNT; i++)
            values[i] = strsep(&rest, "|");
        if (values[FIELD_COUNT - 1] != NULL)
            sum += use(values);
    }
    free(line);
    fclose(file);
    return sum;
}

static unsigned long by_dfile_read(const char *path, unsigned short buffer_count)
{
    char *values[FIELD_COUNT] = {0};
    dfile_bind_t binds[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++)
        binds[i] = (dfile_bind_t){.field_name = names[i], .field_buffer = &values[i]};
    const dfile_cfg_t cfg = {.rec_attribute = {'|', '\n', '\0'},
                             .field = names,
                             .field_cnt = FIELD_COUNT,
                             .data_file_path = path};
    dfile_t *dfile = dfile_read_open(&cfg, binds, FIELD_COUNT, NULL, 0, 1, buffer_count);
    unsigned long sum = 0;
    while (dfile_read(dfile) == 0)
        sum += use(values);
    if (dfile_read_close(dfile) < 0)
        exit(EXIT_FAILURE);
    return sum;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char *argv[])
{
    static const char *const contestants[] = {"getline and strsep", "dfile_read, 1 buffer",
                                              "dfile_read, 2 buffers"};
    enum { COUNT = sizeof contestants / sizeof *contestants };
    if (argc != 2) {
        fputs("usage: api_read FILE\n", stderr);
        return 2;
    }
    const unsigned long expected = by_getline(argv[1]);
    double best[COUNT];
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < COUNT; i++) {
            double start = now();
            if ((i == 0 ? by_getline(argv[1]) : by_dfile_read(argv[1], i)) != expected) {
                fprintf(stderr, "%s: wrong answer\n", contestants[i]);
                return EXIT_FAILURE;
            }
            double seconds = now() - start;
            best[i] = run == 0 || seconds < best[i] ? seconds : best[i];
        }
    }
    for (int i = 0; i < COUNT; i++)
        printf("%-22s %6.3f s %5.1fx\n", contestants[i], best[i], best[0] / best[i]);
    return fclose(stdout) != 0;
}
