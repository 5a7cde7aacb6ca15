/* Each entry of a column has two levels. Its definition level says how far down the schema it is
 * there, and its repetition level which list above it has gone on to another item:
 *
 *     rows           [1,null]     []     null
 *     definition      3  2        1      0
 *     repetition      0  1        0      0
 *
 * A row is written by walking the schema. The first column below a node speaks for that node. */
#include "nested.h"

#include <stdio.h>

enum { MOST_ROWS = 4096, FULL_PAGE = 256 << 10, LONGEST_ESCAPE = 6 };

typedef struct {
    const parquet_page_t *page; /* NULL until its entry is looked at */
    size_t entry, value;        /* the next, in the page */
    parquet_runs_t codes;
    uint64_t left; /* in the row group */
} cursor_t;

struct parquet_nested {
    const parquet_file_t *file;
    const parquet_node_t *node;
    parquet_queues_t *queues;
    size_t group;
    tbox_buffer_t *text, key;
    size_t row_start;
    tbox_stack_t stack;
    cursor_t cursors[];
};

parquet_nested_t *dfile_parquet_nested_new(const parquet_file_t *file, const parquet_node_t *node,
                                           parquet_queues_t *queues)
{
    parquet_nested_t *self = tbox_new(1, sizeof *self + node->column_count * sizeof(cursor_t));
    if (self != NULL) {
        self->file = file;
        self->node = node;
        self->queues = queues;
    }
    return self;
}

void dfile_parquet_nested_free(parquet_nested_t *nested)
{
    if (nested == NULL)
        return;
    tbox_buffer_free(&nested->key);
    tbox_stack_free(&nested->stack);
    free(nested);
}

static int refuse_levels(const parquet_nested_t *self, size_t column)
{
    tbox_set_error("the chunk is damaged: its levels do not make whole rows");
    return parquet_fail_in(self->group, self->file->columns[column]);
}

static cursor_t *cursor_of(parquet_nested_t *self, size_t column)
{
    return &self->cursors[column - self->node->first_column];
}

/* The column's cursor, on an entry; or NULL. */
static cursor_t *look(parquet_nested_t *self, size_t column)
{
    cursor_t *cursor = cursor_of(self, column);
    if (cursor->left == 0) {
        (void)refuse_levels(self, column);
        return NULL;
    }
    if (cursor->page == NULL) {
        if ((cursor->page = dfile_parquet_front(self->queues, column)) == NULL)
            return NULL;
        cursor->entry = cursor->value = 0;
        if (cursor->page->dictionary != NULL)
            cursor->codes = cursor->page->codes[0];
    }
    return cursor;
}

/* These two return a level of the column's next entry, or -1. */
static int definition_of(parquet_nested_t *self, size_t column)
{
    const cursor_t *cursor = look(self, column);
    if (cursor == NULL)
        return -1;
    const parquet_page_t *page = cursor->page;
    return page->definitions != NULL ? page->definitions[cursor->entry]
                                     : (int)page->node->definition;
}

static int repetition_of(parquet_nested_t *self, size_t column)
{
    if (cursor_of(self, column)->left == 0)
        return 0;
    const cursor_t *cursor = look(self, column);
    if (cursor == NULL)
        return -1;
    return cursor->page->repetitions != NULL ? cursor->page->repetitions[cursor->entry] : 0;
}

static void pass_entry(parquet_nested_t *self, size_t column)
{
    cursor_t *cursor = cursor_of(self, column);
    cursor->left--;
    if (++cursor->entry == cursor->page->header.count) {
        cursor->page = NULL;
        dfile_parquet_drop_front(self->queues, column);
    }
}

/* Returns 1 if the node is there; or 0, having passed the entry that says that it is not; or -1. */
static int is_present(parquet_nested_t *self, const parquet_node_t *node)
{
    const size_t end = node->first_column + node->column_count;
    for (size_t column = node->first_column; column < end; column++) {
        const int level = definition_of(self, column);
        if (level < 0)
            return -1;
        if ((unsigned)level >= node->definition)
            return column == node->first_column ? 1 : refuse_levels(self, column);
        pass_entry(self, column);
    }
    return 0;
}

static int add_text(parquet_nested_t *self, tbox_slice_t text)
{
    if (self->text->size + text.size - self->row_start <= DFILE_LONGEST_RECORD)
        return tbox_buffer_add(self->text, text);
    tbox_set_error("a value is longer than the limit of %d MiB", DFILE_LONGEST_RECORD >> 20);
    return parquet_fail_in(self->group, self->node);
}

static int add(parquet_nested_t *self, const char *text)
{
    return add_text(self, tbox_slice_of(text));
}

/* Leaves the quotes to the caller. */
static int add_escaped(parquet_nested_t *self, tbox_slice_t text)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    for (size_t plain = 0;; plain = 0) {
        while (plain < text.size && (unsigned char)text.data[plain] >= ' ' &&
               text.data[plain] != '"' && text.data[plain] != '\\')
            plain++;
        if (add_text(self, (tbox_slice_t){text.data, plain}) < 0)
            return -1;
        if (plain == text.size)
            return 0;
        char escape[LONGEST_ESCAPE + 1];
        const char *found = memchr(special, text.data[plain], sizeof special - 1);
        if (found != NULL)
            snprintf(escape, sizeof escape, "\\%c", letters[found - special]);
        else
            snprintf(escape, sizeof escape, "\\u%04X", (unsigned char)text.data[plain]);
        if (add(self, escape) < 0)
            return -1;
        text = tbox_slice_from(text, plain + 1);
    }
}

static int add_string(parquet_nested_t *self, tbox_slice_t text, const char *ending)
{
    return add(self, "\"") < 0 || add_escaped(self, text) < 0 ? -1 : add(self, ending);
}

/* JSON has no infinity and no NaN, so those are strings. */
static int add_scalar(parquet_nested_t *self, const parquet_type_t *type, tbox_slice_t text)
{
    const char last = (char)(text.size > 0 ? text.data[text.size - 1] : '\0');
    if (parquet_is_exact(type) || type->meaning == PARQUET_BOOLEAN ||
        (type->meaning == PARQUET_JSON && text.size > 0) ||
        (parquet_is_float(type) && last >= '0' && last <= '9'))
        return add_text(self, text);
    const bool is_instant = type->meaning >= PARQUET_TIME_MILLIS && type->is_in_utc && last != 'y';
    return add_string(self, text, is_instant ? "+00\"" : "\"");
}

static int add_leaf(parquet_nested_t *self, const parquet_node_t *node)
{
    const size_t column = node->first_column;
    const int level = definition_of(self, column);
    if (level != (int)node->definition)
        return level < 0 ? -1 : refuse_levels(self, column);
    cursor_t *cursor = cursor_of(self, column);
    uint32_t number = (uint32_t)cursor->value++;
    if (cursor->page->dictionary != NULL) {
        dfile_parquet_read_runs(&cursor->codes, &number, 1);
        if (dfile_parquet_check_codes(cursor->page, &number, 1) < 0)
            return parquet_fail_in(self->group, node);
    }
    tbox_slice_t text;
    tbox_stack_pop_to(&self->stack, (tbox_mark_t){0});
    if (dfile_parquet_value_text(parquet_values_of(cursor->page), number, &self->stack, &text) <
            0 ||
        add_scalar(self, &node->element.type, text) < 0)
        return -1;
    pass_entry(self, column);
    return 0;
}

typedef int adder_t(parquet_nested_t *self, const parquet_node_t *node);
static adder_t add_member, add_present;

static int add_items(parquet_nested_t *self, const parquet_node_t *repeated, adder_t *add_item,
                     const char brackets[2])
{
    int more = add_text(self, (tbox_slice_t){brackets, 1}) < 0 ? -1 : is_present(self, repeated);
    while (more > 0) {
        const int level =
            add_item(self, repeated) < 0 ? -1 : repetition_of(self, repeated->first_column);
        more = level < 0 ? -1 : (unsigned)level == repeated->repetition;
        if (more > 0 && add(self, ",") < 0)
            return -1;
    }
    return more < 0 ? -1 : add_text(self, (tbox_slice_t){brackets + 1, 1});
}

static int add_only_child(parquet_nested_t *self, const parquet_node_t *node)
{
    return add_member(self, node + 1);
}

/* A key that is no string is made one. */
static int add_pair(parquet_nested_t *self, const parquet_node_t *pair)
{
    const parquet_node_t *key = pair + 1;
    const size_t start = self->text->size;
    if (add_member(self, key) < 0)
        return -1;
    if (self->text->data[start] != '"') {
        self->key.size = 0;
        if (tbox_buffer_add(&self->key, tbox_slice_from(tbox_buffer_slice(self->text), start)) < 0)
            return -1;
        self->text->size = start;
        if (add_string(self, tbox_buffer_slice(&self->key), "\"") < 0)
            return -1;
    }
    return add(self, ":") < 0 ? -1 : add_member(self, key->next);
}

/* In the lists of older writers the repeated node is itself the item. */
static bool wraps_item(const parquet_node_t *list, const parquet_node_t *repeated)
{
    const tbox_slice_t name = repeated->element.name, own = list->element.name;
    const bool is_tuple =
        name.size > own.size && memcmp(name.data, own.data, own.size) == 0 &&
        tbox_slice_equal(tbox_slice_from(name, own.size), tbox_slice_of("_tuple"));
    return repeated->element.child_count == 1 && !is_tuple &&
           repeated[1].element.repetition != PARQUET_REPEATED &&
           !tbox_slice_equal(name, tbox_slice_of("array"));
}

static int add_present(parquet_nested_t *self, const parquet_node_t *node)
{
    if (node->element.is_leaf)
        return add_leaf(self, node);
    const parquet_meaning_t meaning = node->element.type.meaning;
    const parquet_node_t *child = node + 1;
    if ((meaning == PARQUET_LIST || meaning == PARQUET_MAP) && node->element.child_count == 1 &&
        child->element.repetition == PARQUET_REPEATED) {
        if (meaning == PARQUET_MAP && child->element.child_count == 2)
            return add_items(self, child, add_pair, "{}");
        return add_items(self, child, wraps_item(node, child) ? add_only_child : add_present, "[]");
    }
    for (; child < node->next; child = child->next)
        if (add(self, child == node + 1 ? "{" : ",") < 0 ||
            add_string(self, child->element.name, "\":") < 0 || add_member(self, child) < 0)
            return -1;
    return add(self, "}");
}

static int add_member(parquet_nested_t *self, const parquet_node_t *node)
{
    if (node->element.repetition == PARQUET_REPEATED)
        return add_items(self, node, add_present, "[]");
    const int status = is_present(self, node);
    return status < 0 ? -1 : status > 0 ? add_present(self, node) : add(self, "null");
}

/* A row that is null, or whose struct is, has no text. */
static int add_row(parquet_nested_t *self)
{
    const parquet_node_t *node = self->node;
    for (size_t i = 0; i < node->column_count; i++) {
        const int level = repetition_of(self, node->first_column + i);
        if (level != 0)
            return level < 0 ? -1 : refuse_levels(self, node->first_column + i);
    }
    if (tbox_buffer_add(self->text, (tbox_slice_t){"\0\0\0", PARQUET_LENGTH_SIZE}) < 0)
        return -1;
    self->row_start = self->text->size;
    const bool is_bare_list = node->element.repetition == PARQUET_REPEATED;
    int status = is_bare_list ? 1 : is_present(self, node);
    if (status > 0)
        status = is_bare_list ? add_member(self, node) : add_present(self, node);
    const size_t size = self->text->size - self->row_start;
    for (size_t i = 0; i < PARQUET_LENGTH_SIZE; i++)
        self->text->data[self->row_start - PARQUET_LENGTH_SIZE + i] = (char)(size >> 8 * i);
    return status;
}

static int fill(parquet_nested_t *self, parquet_page_t *page, uint64_t row)
{
    static const parquet_type_t string = {PARQUET_JSON, .physical = PARQUET_BYTE_ARRAY};
    const parquet_node_t *node = self->node;
    const uint64_t rows_left = self->file->groups[self->group].row_count - row;
    for (size_t i = 0; row == 0 && i < node->column_count; i++)
        self->cursors[i].left =
            parquet_chunk(self->file, self->group, node->first_column + i)->value_count;
    size_t count = 0;
    self->text = &page->bytes;
    for (self->text->size = 0;
         count < tbox_min(rows_left, MOST_ROWS) && self->text->size < FULL_PAGE; count++)
        if (add_row(self) < 0)
            return -1;
    for (size_t i = 0; count == rows_left && i < node->column_count; i++)
        if (self->cursors[i].left > 0)
            return refuse_levels(self, node->first_column + i);
    page->node = node;
    page->group = self->group;
    page->header.count = page->value_count = count;
    return dfile_parquet_read_values(&page->values, &string, tbox_buffer_slice(self->text), count);
}

parquet_page_t *dfile_parquet_assemble(parquet_nested_t *nested, size_t group, uint64_t row)
{
    nested->group = group;
    parquet_page_t *page = dfile_parquet_new_page(nested->queues, nested->node->first_column);
    if (page != NULL && fill(nested, page, row) < 0) {
        dfile_parquet_release(nested->queues, page);
        return NULL;
    }
    return page;
}
