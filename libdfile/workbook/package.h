/* A workbook's package: a zip archive of XML parts, each of which is parsed as it is inflated. */
#ifndef DFILE_PACKAGE_H
#define DFILE_PACKAGE_H

#include "dfile/workbook.h"

/* A regular file. Whoever gave the descriptor closes it. */
typedef struct {
    int fd;
    uint64_t size;
} dfile_package_t;

/* Fails unless the program has an engine, and the engine its libraries. */
int dfile_require_workbooks(bool for_writing);

/* Fails unless the file starts as a zip archive, and then says what it is if it can. */
int dfile_package_check(dfile_package_t package);

/* Returns 1 if it has a part of this name, or 0. */
int dfile_package_has(dfile_package_t package, const char *name);

/* A part that is being parsed. A zeroed one may be closed. */
typedef struct {
    dfile_zipped_t zipped;
    void *parser;
    bool has_ended;
} dfile_xml_t;

int dfile_xml_open(dfile_xml_t *xml, dfile_package_t package, const char *name,
                   const dfile_xml_handlers_t *handlers, void *context);

/* Parses some more of a part that has not ended. */
int dfile_xml_advance(dfile_xml_t *xml);
void dfile_xml_close(dfile_xml_t *xml);

/* All three, for a whole part. */
int dfile_xml_parse(dfile_package_t package, const char *name, const dfile_xml_handlers_t *handlers,
                    void *context);

/* The value of the attribute that has this name after any prefix; or an empty string. */
const char *dfile_xml_attribute(const char **attributes, const char *name);

/* Reads one to nine digits, and nothing else. */
static inline bool dfile_xml_count(const char *text, uint32_t *count)
{
    size_t size = 0;
    for (*count = 0; size < 9 && text[size] >= '0' && text[size] <= '9'; size++)
        *count = 10 * *count + (uint32_t)(text[size] - '0');
    return size > 0 && text[size] == '\0';
}

#endif
