/* Inflating and parsing the parts of a workbook. */
#include "package.h"

#include "tbox/file.h"

/* Deflate can reach a thousand to one; the parts of real workbooks seldom pass thirty. */
enum { MOST_INFLATION = 200, ALWAYS_INFLATED = 16 << 20, STEP = 16 << 10 };

const dfile_workbook_engine_t *dfile_workbook_engine;

int dfile_require_workbooks(bool for_writing)
{
    if (dfile_workbook_engine == NULL)
        return tbox_fail("this program was built without libxlsxwriter, minizip and expat, which "
                         "workbooks need; use CSV, or build the tools where those are installed");
    return dfile_workbook_engine->load(for_writing);
}

/* An .xls workbook is a compound file, and so is an encrypted one of any kind. The latter has a
 * stream of this name, in a directory whose entries are aligned, so no step cuts one. */
static int refuse_compound_file(dfile_package_t package)
{
    static const char name[] = "E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k\0a\0g\0e";
    char bytes[STEP];
    for (uint64_t at = 0; at < package.size; at += sizeof bytes) {
        const size_t size = tbox_min(sizeof bytes, package.size - at);
        if (tbox_read_at(package.fd, bytes, size, at) < 0)
            return -1;
        if (memmem(bytes, size, name, sizeof name) != NULL)
            return tbox_fail("the workbook is encrypted; save it without a password");
    }
    return tbox_fail("this is a workbook in the old .xls format, which cannot be read; save it as "
                     ".xlsx");
}

int dfile_package_check(dfile_package_t package)
{
    char bytes[8];
    const tbox_slice_t start = {bytes, tbox_min(sizeof bytes, package.size)};
    if (tbox_read_at(package.fd, bytes, start.size, 0) < 0)
        return -1;
    if (tbox_slice_starts(start, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"))
        return refuse_compound_file(package);
    if (start.size == 0)
        return tbox_fail("the file is empty, and so is no workbook");
    if (!tbox_slice_starts(start, "PK"))
        return tbox_fail("the file is no workbook: it starts with %s, and not as a zip archive; "
                         "if it is CSV, give the option csv",
                         tbox_show(start).text);
    return 0;
}

int dfile_package_has(dfile_package_t package, const char *name)
{
    dfile_zipped_t zipped;
    const int found = dfile_workbook_engine->open_zipped(package.fd, package.size, name, &zipped);
    if (found > 0)
        dfile_workbook_engine->close_zipped(&zipped);
    return found;
}

int dfile_xml_open(dfile_xml_t *xml, dfile_package_t package, const char *name,
                   const dfile_xml_handlers_t *handlers, void *context)
{
    *xml = (dfile_xml_t){0};
    dfile_zipped_t *zipped = &xml->zipped;
    const int found = dfile_workbook_engine->open_zipped(package.fd, package.size, name, zipped);
    if (found <= 0)
        return found < 0 ? -1
                         : tbox_fail("the workbook is damaged: it lacks its part %s",
                                     tbox_show(tbox_slice_of(name)).text);
    if (zipped->size > ALWAYS_INFLATED &&
        zipped->size / MOST_INFLATION > tbox_min(zipped->compressed_size, package.size))
        return tbox_fail("the part %s inflates past the limit of %d times its size",
                         tbox_show(tbox_slice_of(name)).text, MOST_INFLATION);
    return (xml->parser = dfile_workbook_engine->new_parser(handlers, context)) != NULL ? 0 : -1;
}

int dfile_xml_advance(dfile_xml_t *xml)
{
    char bytes[STEP];
    const ssize_t size = dfile_workbook_engine->read_zipped(&xml->zipped, bytes, sizeof bytes);
    xml->has_ended = size == 0;
    return size < 0
               ? -1
               : dfile_workbook_engine->parse(xml->parser, (tbox_slice_t){bytes, (size_t)size});
}

void dfile_xml_close(dfile_xml_t *xml)
{
    if (xml->parser != NULL)
        dfile_workbook_engine->free_parser(xml->parser);
    if (xml->zipped.state != NULL)
        dfile_workbook_engine->close_zipped(&xml->zipped);
    *xml = (dfile_xml_t){0};
}

int dfile_xml_parse(dfile_package_t package, const char *name, const dfile_xml_handlers_t *handlers,
                    void *context)
{
    dfile_xml_t xml;
    int status = dfile_xml_open(&xml, package, name, handlers, context);
    while (status == 0 && !xml.has_ended)
        if (dfile_xml_advance(&xml) < 0)
            status = tbox_fail_within("the part %s", tbox_show(tbox_slice_of(name)).text);
    dfile_xml_close(&xml);
    return status;
}

const char *dfile_xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes != NULL; attributes += 2) {
        const char *colon = strchr(attributes[0], ':');
        if (strcmp(colon != NULL ? colon + 1 : attributes[0], name) == 0 &&
            strncmp(attributes[0], "xmlns", strlen("xmlns")) != 0)
            return attributes[1];
    }
    return "";
}
