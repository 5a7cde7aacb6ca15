/* A catalog, a layout file, a key and a dfile's name, with form feeds between. */
#include "dfile/key.h"
#include "harness.h"

static void check_layout(const dfile_layout_t *layout, const char *key_text)
{
    for (size_t field = 0; field < layout->count; field++)
        require(dfile_layout_find(layout, tbox_slice_of(layout->names[field])) == (ssize_t)field);

    dfile_key_t key = {.layout = layout};
    tbox_buffer_t spelling = {0};
    if (dfile_key_parse(&key, key_text) < 0)
        fuzz_check_reason();
    else
        require(dfile_key_spell(&key, &spelling) == 0);
    tbox_buffer_free(&spelling);
    dfile_key_free(&key);
}

static void check_entry(dfile_entry_t *entry, const char *key_text)
{
    if (entry == NULL) {
        fuzz_check_reason();
        return;
    }
    const dfile_format_t *format = &entry->format;
    require(format->syntax == DFILE_PACKED || format->field_separator != format->record_separator);
    require(entry->layout != NULL ? entry->layout->count > 0 : entry->header);
    if (entry->layout != NULL)
        check_layout(entry->layout, key_text);

    char *path = dfile_entry_output(entry, &(dfile_tags_t){.of['p'] = "%p${V}"});
    if (path == NULL)
        fuzz_check_reason();
    free(path);
    dfile_entry_free(entry);
}

static int visit(void *key_text, const dfile_catalog_line_t *line)
{
    check_entry(dfile_entry_parse(line), key_text);
    return 0;
}

void fuzz_one(tbox_slice_t input)
{
    tbox_slice_t catalog = fuzz_take_part(&input);
    /* Layout files are opened, so none may lie outside the private directory. */
    if (memchr(catalog.data, '/', catalog.size) != NULL ||
        memmem(catalog.data, catalog.size, "CFGPATH", strlen("CFGPATH")) != NULL)
        return;
    require(setenv("V", "layout", true) == 0);
    fuzz_file("dfile.cfg", catalog);
    fuzz_file("layout", fuzz_take_part(&input));
    char *key_text = tbox_string(fuzz_take_part(&input));
    require(key_text != NULL);
    if (dfile_catalog_walk(visit, key_text) < 0)
        fuzz_check_reason();
    check_entry(dfile_entry_find(input.data), key_text);
    free(key_text);
}
