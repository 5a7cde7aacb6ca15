/* From a schema's list of elements to its tree, and from that to fields. */
#include "file.h"

enum { DEEPEST = 100, LONGEST_PATH = 4096, MOST_REPEATS = 1000 };

static int refuse_schema(void)
{
    return tbox_fail("the footer is damaged: its schema is not a tree");
}

static int name_node(parquet_file_t *file, parquet_node_t *node)
{
    const tbox_slice_t name = node->element.name;
    const size_t above = node->parent != file->nodes ? strlen(node->parent->path) + 1 : 0;
    if (above + name.size > LONGEST_PATH)
        return tbox_fail("a column's name is longer than the limit of %d bytes", LONGEST_PATH);
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '\0')
            return tbox_fail("the name of the column %s holds a NUL byte", tbox_show(name).text);
    char *path = tbox_arena_new(&file->arena, above + name.size + 1, 1);
    if ((node->path = path) == NULL)
        return -1;
    if (above > 0) {
        memcpy(path, node->parent->path, above - 1);
        path[above - 1] = '.';
    }
    memcpy(path + above, name.data, name.size);
    return 0;
}

static int link_node(parquet_file_t *file, parquet_node_t *node, unsigned depth)
{
    if (depth > DEEPEST)
        return tbox_fail("the schema is nested more than the limit of %d deep", DEEPEST);
    node->first_column = file->column_count;
    node->next = node + 1;
    if (node->element.is_leaf)
        file->columns[file->column_count++] = node;
    for (size_t i = 0; i < node->element.child_count; i++) {
        if (node->next == file->nodes + file->node_count)
            return refuse_schema();
        parquet_node_t *child = node + (node->next - node);
        child->parent = node;
        child->definition = node->definition + (child->element.repetition != PARQUET_REQUIRED);
        child->repetition = node->repetition + (child->element.repetition == PARQUET_REPEATED);
        if (name_node(file, child) < 0 || link_node(file, child, depth + 1) < 0)
            return -1;
        node->next = child->next;
    }
    node->column_count = file->column_count - node->first_column;
    return 0;
}

int dfile_parquet_link_schema(parquet_file_t *file)
{
    if (file->node_count < 2)
        return tbox_fail("the file has no columns");
    file->columns = tbox_arena_new(&file->arena, file->node_count, sizeof *file->columns);
    if (file->columns == NULL || link_node(file, file->nodes, 0) < 0)
        return -1;
    return file->nodes->next == file->nodes + file->node_count ? 0 : refuse_schema();
}

static bool is_field(const parquet_node_t *node, const dfile_layout_t *wanted)
{
    const parquet_element_t *element = &node->element;
    return element->is_leaf || element->refusal != NULL || node->repetition > 0 ||
           element->type.meaning == PARQUET_LIST || element->type.meaning == PARQUET_MAP ||
           (wanted != NULL && dfile_layout_find(wanted, tbox_slice_of(node->path)) >= 0);
}

/* Which dots of its path stand for structs; see dfile_type_t. */
static uint16_t nesting_of(const parquet_node_t *node)
{
    unsigned nesting = node->parent->parent != NULL ? nesting_of(node->parent) * 2U + 1 : 0;
    for (size_t i = 0; i < node->element.name.size; i++)
        nesting <<= node->element.name.data[i] == '.';
    return (uint16_t)nesting;
}

/* Fields are matched ignoring case, so the second of a and A is A_1. */
static int add_field(dfile_layout_t *fields, const parquet_node_t *node, tbox_buffer_t *name)
{
    name->size = 0;
    int status = node->path[0] != '\0' ? tbox_buffer_add(name, tbox_slice_of(node->path))
                                       : tbox_buffer_format(name, "C%zu", fields->count);
    const size_t size = name->size;
    for (int repeat = 1; status == 0 && repeat <= MOST_REPEATS &&
                         dfile_layout_find(fields, tbox_buffer_slice(name)) >= 0;
         repeat++) {
        name->size = size;
        status = tbox_buffer_format(name, "_%d", repeat);
    }
    dfile_type_t type = parquet_is_flat(node) ? dfile_parquet_field_type(&node->element.type)
                                              : (dfile_type_t){DFILE_UNTYPED, .point = '.'};
    const parquet_meaning_t meaning = node->element.type.meaning;
    type.was_json_text =
        !parquet_is_flat(node) || meaning == PARQUET_JSON || meaning == PARQUET_BOOLEAN;
    type.nesting = nesting_of(node);
    return status < 0 ? -1 : dfile_layout_add_typed(fields, tbox_buffer_slice(name), type);
}

int dfile_parquet_list_fields(parquet_file_t *file, const dfile_layout_t *wanted,
                              dfile_layout_t *fields, const parquet_node_t ***nodes)
{
    if ((*nodes = tbox_arena_new(&file->arena, file->column_count, sizeof **nodes)) == NULL)
        return -1;
    tbox_buffer_t name = {0};
    int status = 0;
    for (const parquet_node_t *node = file->nodes + 1; node < file->nodes->next && status == 0;) {
        if (node->column_count == 0 || !is_field(node, wanted)) {
            node++;
            continue;
        }
        (*nodes)[fields->count] = node;
        status = add_field(fields, node, &name);
        node = node->next;
    }
    tbox_buffer_free(&name);
    return status;
}
