/* From a catalog entry to a dfile_cfg_t, and back. The program may change the members between the
 * two, so they are what counts; the entry only supplies the options that they cannot express. */
#include "../catalog/entry.h"
#include "../layout/schema.h"
#include "api.h"

/* What bind_hash_table points at. */
typedef struct {
    dfile_entry_t *entry;
    dfile_bind_t *binds;
    dfile_variables_t *variables;
    const char *no_fields[1];
} backing_t;

static dfile_rec_t attributes_of(const dfile_format_t *format)
{
    bool quotes = format->syntax == DFILE_CSV;
    return (dfile_rec_t){format->field_separator, format->record_separator,
                         (char)(quotes ? '\0' : format->escape)};
}

static int describe(dfile_cfg_t *cfg, backing_t *backing, const char *name)
{
    dfile_entry_t *entry = backing->entry = dfile_entry_find(name);
    if (entry == NULL)
        return -1;
    cfg->dfile_name = entry->name;
    cfg->rec_attribute = attributes_of(&entry->format);
    cfg->record_layout_path = entry->layout_path;
    cfg->data_file_path = entry->path;

    /* The file may be an output, or need tags; if it is a bad input, the open will say so. */
    dfile_entry_peek(entry, &(dfile_tags_t){0});
    if (entry->layout == NULL) {
        backing->no_fields[0] = ""; /* programs take it that there is a first */
        cfg->field = backing->no_fields;
        return 0;
    }
    backing->variables = dfile_variables_new(entry->layout, &backing->binds);
    cfg->field = entry->layout->names;
    cfg->bind = backing->binds;
    cfg->field_cnt = cfg->bind_cnt = (unsigned short)entry->layout->count;
    return backing->variables != NULL ? 0 : -1;
}

int dfile_cfg(dfile_cfg_t *cfg, const char *dfile_name)
{
    *cfg = (dfile_cfg_t){0};
    if (dfile_name == NULL)
        tbox_set_error("dfile_cfg: the name is a null pointer");
    else if ((cfg->bind_hash_table = tbox_new(1, sizeof(backing_t))) != NULL &&
             describe(cfg, cfg->bind_hash_table, dfile_name) == 0)
        return 0;
    dfile_cfg_free(cfg);
    tbox_report();
    return -1;
}

void dfile_cfg_free(dfile_cfg_t *cfg)
{
    if (cfg == NULL)
        return;
    backing_t *backing = cfg->bind_hash_table;
    if (backing != NULL) {
        dfile_variables_release(backing->variables);
        free(backing->binds);
        dfile_entry_free(backing->entry);
        free(backing);
    }
    *cfg = (dfile_cfg_t){0};
}

dfile_variables_t *dfile_cfg_share_variables(const dfile_cfg_t *cfg)
{
    const backing_t *backing = cfg->bind_hash_table;
    if (backing == NULL || backing->variables == NULL)
        return NULL;
    backing->variables->users++;
    return backing->variables;
}

/* Gives the entry its own copy of each string that it has borrowed. */
static int own_strings(dfile_entry_t *entry)
{
    const char **const strings[] = {&entry->name,     &entry->origin, &entry->layout_path,
                                    &entry->path,     &entry->member, &entry->archive,
                                    &entry->encoding, &entry->part,   &entry->root};
    for (size_t i = 0; i < TBOX_COUNT(strings); i++)
        if (*strings[i] != NULL &&
            (*strings[i] = tbox_arena_string(&entry->arena, tbox_slice_of(*strings[i]))) == NULL)
            return -1;
    return 0;
}

static int take_fields(dfile_entry_t *entry, const dfile_cfg_t *cfg)
{
    size_t count = cfg->field != NULL && cfg->field_cnt > 0 ? cfg->field_cnt : cfg->bind_cnt;
    if (count == 0 || (cfg->field == NULL && cfg->bind == NULL))
        return entry->header || entry->no_header ? 0 : tbox_fail("the cfg names no field");
    if ((entry->layout = dfile_layout_new(entry->name, entry->point)) == NULL)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const char *name = cfg->field != NULL ? cfg->field[i] : cfg->bind[i].field_name;
        if (name == NULL)
            return tbox_fail("field %zu of the cfg has no name", i);
        const dfile_field_t *typed = dfile_schema_field(entry->schema, name);
        if ((typed != NULL ? dfile_layout_add_typed(entry->layout, tbox_slice_of(name), typed->type)
                           : dfile_layout_add(entry->layout, tbox_slice_of(name))) < 0)
            return -1;
    }
    if (entry->format.syntax == DFILE_FIXED &&
        !dfile_layout_equal(entry->layout, entry->schema->data.layout))
        return tbox_fail("the format is fixed, so the cfg's fields must be the layout's");
    return 0;
}

static int take_members(dfile_entry_t *entry, const dfile_cfg_t *cfg, bool keep_header_fields)
{
    entry->path = cfg->data_file_path;
    entry->name = cfg->dfile_name != NULL ? cfg->dfile_name : entry->path;
    if (!entry->header && !entry->no_header && entry->layout_path == NULL)
        entry->layout_path = "the cfg";
    if (own_strings(entry) < 0)
        return -1;

    const dfile_rec_t wanted = cfg->rec_attribute, had = attributes_of(&entry->format);
    if (memcmp(&wanted, &had, sizeof wanted) != 0 &&
        dfile_entry_reformat(entry, wanted.field_separator, wanted.record_separator,
                             wanted.separator_escape) < 0)
        return -1;
    return entry->layout_path != NULL || keep_header_fields ? take_fields(entry, cfg) : 0;
}

dfile_entry_t *dfile_cfg_entry(const dfile_cfg_t *cfg, bool keep_header_fields)
{
    if (cfg == NULL || cfg->data_file_path == NULL) {
        tbox_set_error("cannot open: the cfg has no data_file_path; fill it in with dfile_cfg");
        return NULL;
    }
    dfile_entry_t *entry = tbox_new(1, sizeof *entry);
    if (entry == NULL)
        return NULL;
    const backing_t *backing = cfg->bind_hash_table;
    *entry = backing != NULL ? *backing->entry : (dfile_entry_t){.point = '.'};
    entry->layout = NULL;
    entry->sample = NULL;
    dfile_schema_share(entry->schema);
    entry->arena = (tbox_arena_t){0};
    if (take_members(entry, cfg, keep_header_fields) == 0)
        return entry;
    tbox_prefix_error("dfile %s", cfg->dfile_name != NULL ? cfg->dfile_name : cfg->data_file_path);
    dfile_entry_free(entry);
    return NULL;
}
