/* Prints one field of the records that pass a filter: dfile, field and filter chosen at run time.
 *     cc column.c -lwhere -lsexpr -ldfile -ltbox -lz -lpthread */
#include <stdio.h>
#include <stdlib.h>

#include "dfile.h"
#include "where.h"

static int print_column(dfile_t *input, const char *name, const char *filter)
{
    const dfile_bind_t *field = dfile_find_field(input, name);
    if (field == NULL) {
        fprintf(stderr, "%s\n", dfile_error_text(NULL));
        return -1;
    }
    if (filter != NULL && where_apply(input, where_compile(input, filter)) < 0)
        return -1;
    while (dfile_read(input) == 0) {
        fwrite(*field->field_buffer, 1, *field->field_length, stdout);
        putchar('\n');
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("standard output");
        return -1;
    }
    return input->error == Dfile_all_data_processed ? 0 : -1;
}

int main(int argc, char *argv[])
{
    if (argc < 3 || argc > 4) {
        fputs("usage: column DFILE FIELD [FILTER]\n", stderr);
        return 2;
    }
    dfile_cfg_t cfg;
    if (dfile_cfg(&cfg, argv[1]) < 0)
        return EXIT_FAILURE;
    dfile_t *input = dfile_read_open_dynamic(&cfg, NULL, 0, 2);
    dfile_cfg_free(&cfg);
    int status = input != NULL ? print_column(input, argv[2], argv[3]) : -1;
    dfile_read_close(input);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
