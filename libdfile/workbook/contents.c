/* Parts have no fixed names. The package's relations lead to the workbook's part, and that part's
 * relations to the rest. */
#include "contents.h"

#include "tbox/text.h"

enum { MOST_SHEETS = 10000, MOST_STYLES = 1 << 20, FORMAT_IDS = 1 << 16, LONGEST_NAME = 1024 };

typedef struct {
    dfile_contents_t *contents;
    const char *workbook_part, *styles_part;
    tbox_slice_t folder; /* of the part whose relations are being read, with its slash */

    struct stated_format {
        bool is_stated;
        dfile_number_format_t format;
    } * by_id;
    enum { ELSEWHERE, IN_NUMBER_FORMATS, IN_CELL_STYLES } place;
} reading_t;

static int keep(reading_t *self, const char **place, tbox_slice_t text)
{
    if (text.size > LONGEST_NAME)
        return tbox_fail("a name is longer than the limit of %d bytes", LONGEST_NAME);
    return (*place = tbox_arena_string(&self->contents->arena, text)) != NULL ? 0 : -1;
}

static tbox_slice_t folder_of(tbox_slice_t path)
{
    while (path.size > 0 && path.data[path.size - 1] != '/')
        path.size--;
    return path;
}

/* Of several relations for one place, the first holds. */
static int keep_target(reading_t *self, const char **place, const char **attributes)
{
    if (*place != NULL)
        return 0;
    tbox_slice_t target = tbox_slice_of(dfile_xml_attribute(attributes, "Target"));
    if (tbox_slice_starts(target, "/"))
        return keep(self, place, tbox_slice_from(target, 1));
    tbox_slice_t folder = self->folder;
    for (; folder.size > 0 && tbox_slice_starts(target, "../"); target = tbox_slice_from(target, 3))
        folder = folder_of((tbox_slice_t){folder.data, folder.size - 1});
    target = tbox_slice_from(target, tbox_slice_starts(target, "./") ? 2 : 0);
    char *path = tbox_format("%.*s%s", (int)folder.size, folder.data, target.data);
    const int status = path != NULL ? keep(self, place, tbox_slice_of(path)) : -1;
    free(path);
    return status;
}

/* A type is a URL, whose start differs between the editions of the standard. */
static int take_relation(void *context, const char *name, const char **attributes)
{
    reading_t *self = context;
    dfile_contents_t *contents = self->contents;
    if (strcmp(name, "Relationship") != 0)
        return 0;
    const tbox_slice_t type = tbox_slice_of(dfile_xml_attribute(attributes, "Type"));
    if (tbox_ends_ignoring_case(type, "/officeDocument"))
        return keep_target(self, &self->workbook_part, attributes);
    if (tbox_ends_ignoring_case(type, "/styles"))
        return keep_target(self, &self->styles_part, attributes);
    if (tbox_ends_ignoring_case(type, "/sharedStrings"))
        return keep_target(self, &contents->strings_part, attributes);

    const char *id = dfile_xml_attribute(attributes, "Id");
    for (size_t i = 0; i < contents->sheet_count; i++) {
        dfile_listed_sheet_t *sheet = &contents->sheets[i];
        if (sheet->relation == NULL || strcmp(sheet->relation, id) != 0)
            continue;
        sheet->relation = NULL;
        return tbox_ends_ignoring_case(type, "/worksheet")
                   ? keep_target(self, &sheet->part, attributes)
                   : 0;
    }
    return 0;
}

static int take_sheet(void *context, const char *name, const char **attributes)
{
    reading_t *self = context;
    dfile_contents_t *contents = self->contents;
    if (strcmp(name, "workbookPr") == 0) {
        const char *value = dfile_xml_attribute(attributes, "date1904");
        contents->from_1904 |= strcmp(value, "1") == 0 || strcmp(value, "true") == 0;
    }
    if (strcmp(name, "sheet") != 0)
        return 0;
    if (contents->sheet_count == MOST_SHEETS)
        return tbox_fail("there are more sheets than the limit of %d", MOST_SHEETS);
    dfile_listed_sheet_t sheet = {0};
    if (TBOX_RESERVE(contents->sheets, contents->sheet_capacity, contents->sheet_count + 1) < 0 ||
        keep(self, &sheet.name, tbox_slice_of(dfile_xml_attribute(attributes, "name"))) < 0 ||
        keep(self, &sheet.relation, tbox_slice_of(dfile_xml_attribute(attributes, "id"))) < 0)
        return -1;
    contents->sheets[contents->sheet_count++] = sheet;
    return 0;
}

static int start_style(void *context, const char *name, const char **attributes)
{
    reading_t *self = context;
    dfile_contents_t *contents = self->contents;
    if (strcmp(name, "numFmts") == 0)
        self->place = IN_NUMBER_FORMATS;
    if (strcmp(name, "cellXfs") == 0)
        self->place = IN_CELL_STYLES;
    if (self->place == ELSEWHERE || (strcmp(name, "numFmt") != 0 && strcmp(name, "xf") != 0))
        return 0;

    uint32_t id = 0;
    const char *given = dfile_xml_attribute(attributes, "numFmtId");
    if (*given != '\0' && (!dfile_xml_count(given, &id) || id >= FORMAT_IDS))
        return tbox_fail("%s is not the id of a number format",
                         tbox_show(tbox_slice_of(given)).text);
    struct stated_format *stated = &self->by_id[id];
    if (self->place == IN_NUMBER_FORMATS) {
        *stated = (struct stated_format){
            true, dfile_read_number_format(dfile_xml_attribute(attributes, "formatCode"))};
        return 0;
    }
    if (contents->style_count == MOST_STYLES)
        return tbox_fail("there are more styles than the limit of %d", MOST_STYLES);
    if (TBOX_RESERVE(contents->formats, contents->style_capacity, contents->style_count + 1) < 0)
        return -1;
    contents->formats[contents->style_count++] =
        stated->is_stated ? stated->format : dfile_built_in_number_format(id);
    return 0;
}

static int end_style(void *context, const char *name)
{
    if (strcmp(name, "numFmts") == 0 || strcmp(name, "cellXfs") == 0)
        ((reading_t *)context)->place = ELSEWHERE;
    return 0;
}

static const dfile_xml_handlers_t relations = {.start = take_relation},
                                  sheets = {.start = take_sheet},
                                  styles = {.start = start_style, .end = end_style};

static int find_workbook(reading_t *self, dfile_package_t package)
{
    const int has_relations = dfile_package_has(package, "_rels/.rels");
    if (has_relations < 0 ||
        (has_relations && dfile_xml_parse(package, "_rels/.rels", &relations, self) < 0))
        return -1;
    if (self->workbook_part == NULL)
        return tbox_fail("%s",
                         dfile_package_has(package, "content.xml") > 0
                             ? "this is an OpenDocument file, which cannot be read; save it "
                               "as .xlsx"
                             : "this zip archive is no workbook; unzip it, and read its files");
    if (tbox_ends_ignoring_case(tbox_slice_of(self->workbook_part), ".bin"))
        return tbox_fail("this is a workbook in the binary .xlsb format, which cannot be read; "
                         "save it as .xlsx");
    return 0;
}

static int find_parts(reading_t *self, dfile_package_t package)
{
    const dfile_contents_t *contents = self->contents;
    if (dfile_xml_parse(package, self->workbook_part, &sheets, self) < 0)
        return -1;
    if (contents->sheet_count == 0)
        return tbox_fail("this document has no sheets, and so is no workbook");
    const tbox_slice_t folder = self->folder = folder_of(tbox_slice_of(self->workbook_part));
    char *name = tbox_format("%.*s_rels/%s.rels", (int)folder.size, folder.data,
                             self->workbook_part + folder.size);
    int status = name != NULL ? dfile_xml_parse(package, name, &relations, self) : -1;
    free(name);
    for (size_t i = 0; i < contents->sheet_count && status == 0; i++)
        if (contents->sheets[i].relation != NULL)
            status = tbox_fail("the workbook is damaged: nothing leads to the sheet %s",
                               tbox_show(tbox_slice_of(contents->sheets[i].name)).text);
    return status;
}

int dfile_contents_read(dfile_contents_t *contents, dfile_package_t package)
{
    *contents = (dfile_contents_t){.package = package};
    reading_t self = {contents, .folder = {"", 0}};
    if (dfile_package_check(package) < 0 || find_workbook(&self, package) < 0 ||
        find_parts(&self, package) < 0)
        return -1;
    if (self.styles_part == NULL)
        return 0;
    self.by_id = tbox_new(FORMAT_IDS, sizeof *self.by_id);
    const int status =
        self.by_id != NULL ? dfile_xml_parse(package, self.styles_part, &styles, &self) : -1;
    free(self.by_id);
    return status;
}

void dfile_contents_free(dfile_contents_t *contents)
{
    free(contents->sheets);
    free(contents->formats);
    tbox_arena_free(&contents->arena);
}
