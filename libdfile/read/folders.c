/* The fields that a file's path gives it: a folder named month=2026-01 gives the field month, as in
 * the tables of Hive and Spark. */
#include "member.h"
#include "tbox/text.h"

#define NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"

/* A name is letters, digits and underscores, and does not start with a digit. */
static size_t name_size(tbox_slice_t folder)
{
    size_t size = 0;
    for (; size < folder.size && folder.data[size] != '='; size++) {
        const char c = tbox_lower(folder.data[size]);
        if ((c < 'a' || c > 'z') && c != '_' && (unsigned char)c < 0x80 &&
            (size == 0 || c < '0' || c > '9'))
            return 0;
    }
    return size < folder.size ? size : 0;
}

/* A byte that a folder's name cannot hold is written as %2F is. */
static int add_value(dfile_builder_t *values, tbox_slice_t text)
{
    if (tbox_slice_equal(text, tbox_slice_of(NULL_FOLDER)))
        text.size = 0;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '%' && i + 2 < text.size &&
            strspn(text.data + i + 1, "0123456789abcdefABCDEF") >= 2) {
            byte = (char)strtol((char[]){text.data[i + 1], text.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        if (dfile_builder_add_part(values, (tbox_slice_t){&byte, 1}) < 0)
            return -1;
    }
    return dfile_builder_add(values, tbox_slice_of(""));
}

/* The folders that the file lies in, from the outermost. ".." leaves the one before it. */
static int list_folders(const char *path, tbox_strings_t *folders)
{
    for (const char *slash; (slash = strchr(path, '/')) != NULL; path = slash + 1) {
        const tbox_slice_t name = {path, (size_t)(slash - path)};
        if (tbox_slice_equal(name, tbox_slice_of("..")) && folders->count > 0)
            free(folders->items[--folders->count]);
        else if (name.size > 0 && !tbox_slice_equal(name, tbox_slice_of(".")) &&
                 tbox_strings_add(folders, name) < 0)
            return -1;
    }
    return 0;
}

/* Of two folders that name one field, the inner counts. */
static int add_folder(dfile_member_t *member, const tbox_strings_t *folders, size_t number)
{
    const tbox_slice_t folder = tbox_slice_of(folders->items[number]);
    const size_t size = name_size(folder);
    for (size_t inner = number + 1; size > 0 && inner < folders->count; inner++)
        if (strncasecmp(folders->items[inner], folder.data, size + 1) == 0)
            return 0;
    if (size == 0)
        return 0;
    if ((member->folder_names.count == 0 &&
         dfile_builder_start(&member->folder_values, 0, NULL) < 0) ||
        tbox_strings_add(&member->folder_names, (tbox_slice_t){folder.data, size}) < 0)
        return -1;
    return add_value(&member->folder_values, tbox_slice_from(folder, size + 1));
}

int dfile_read_folders(dfile_member_t *member, const char *path)
{
    tbox_strings_t folders = {0};
    int status = strchr(path, '=') != NULL ? list_folders(path, &folders) : 0;
    for (size_t i = 0; i < folders.count && status == 0; i++)
        status = add_folder(member, &folders, i);
    tbox_strings_free(&folders);
    return status;
}

int dfile_add_folder_fields(const dfile_member_t *member, dfile_layout_t *layout)
{
    for (size_t i = 0; i < member->folder_names.count; i++) {
        const tbox_slice_t name = tbox_slice_of(member->folder_names.items[i]);
        if (dfile_layout_find(layout, name) < 0 && dfile_layout_add(layout, name) < 0)
            return -1;
    }
    return 0;
}

ssize_t dfile_find_folder(const dfile_member_t *member, const char *field)
{
    for (size_t i = 0; i < member->folder_names.count; i++)
        if (strcasecmp(member->folder_names.items[i], field) == 0)
            return (ssize_t)i;
    return -1;
}

static dfile_record_t values_of(const dfile_member_t *member)
{
    return (dfile_record_t){member->folder_values.text.data, member->folder_values.starts};
}

void dfile_folder_vectors(const dfile_member_t *member, dfile_vector_t vectors[])
{
    const dfile_map_t *map = &member->to_layout;
    const dfile_record_t values = values_of(member);
    for (size_t i = 0; i < map->count; vectors += map->runs[i++].count)
        for (size_t j = 0; map->runs[i].source == DFILE_FROM_FOLDERS && j < map->runs[i].count; j++)
            vectors[j].texts =
                (dfile_texts_t){values.text, values.starts + map->runs[i].first + j, 0};
}

bool dfile_folder_ranges(const dfile_member_t *member, dfile_range_t ranges[])
{
    const dfile_map_t *map = &member->to_layout;
    bool has_any = false;
    memset(ranges, 0, member->layout->count * sizeof *ranges);
    for (size_t i = 0; i < map->count; ranges += map->runs[i++].count) {
        for (size_t j = 0; map->runs[i].source == DFILE_FROM_FOLDERS && j < map->runs[i].count;
             j++) {
            ranges[j].kind = DFILE_ONE_VALUE;
            ranges[j].least = dfile_record_value(values_of(member), map->runs[i].first + j);
            has_any = true;
        }
    }
    return has_any;
}

dfile_batch_t *dfile_member_project(const dfile_member_t *member, const dfile_batch_t *batch,
                                    dfile_builder_t *builder)
{
    if (member->folder_names.count == 0)
        return dfile_project(builder, &member->to_layout, batch);
    if (dfile_builder_start(builder, member->layout->count, batch) < 0)
        return NULL;
    for (size_t position = 0; position < batch->count; position++) {
        const dfile_record_t sources[] = {
            dfile_batch_record(batch, position), [DFILE_FROM_FOLDERS] = values_of(member)};
        if (dfile_builder_add_mapped(builder, &member->to_layout, sources, position) < 0)
            return NULL;
    }
    return dfile_builder_batch(builder);
}
