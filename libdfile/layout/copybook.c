/* A copybook becomes a layout in three steps. Its entries are made into a tree by their level
 * numbers. The tree is measured from the leaves up, and of each set of items that redefine one
 * another, one is chosen. Then the chosen leaves are listed, once for each occurrence:
 *
 *     01 REC.                                    field      start  width
 *        05 ID     PIC 9(4).                     ID             0      4
 *        05 MONTH  OCCURS 2.                     AMOUNT_1       4      3
 *           10 AMOUNT PIC S9(5) COMP-3.          AMOUNT_2       8      3
 *           10 FILLER PIC X.
 *
 * Measuring enforces the limits before anything is repeated, and links only the items that give
 * fields, so the listing takes time in proportion to the fields. */
#include "copybook.h"

#include <stdio.h>

#include "copybook_usage.h"
#include "tbox/text.h"

enum { MOST_NAMESAKES = 100 };

typedef struct node node_t;

struct node {
    dfile_item_t item;
    node_t *parent, *first_child, *last_child, *next;

    /* Of one occurrence. */
    size_t offset, size, field_count, table_count;
    size_t alignment; /* the largest that SYNC asks for within it */
    dfile_column_t column;
    node_t *first_listed, *next_listed; /* the children that give fields or tables */
    bool is_picked;                     /* redefine= names it, or an item within it */
    const node_t *earlier_number;       /* among the numbers that have been listed */
    const node_t *counter;              /* of a table, once it has been found */
    size_t last_field;                  /* one more than its latest listed occurrence's; or 0 */
};

typedef struct {
    const char *path;
    const dfile_copybook_options_t *options;
    dfile_words_t words;
    node_t root;
    dfile_section_t *section;
    dfile_layout_t *names, *repeated_names; /* two sets: of the fields' items */
    tbox_buffer_t subscripts, name;
    const node_t *last_number;
} copybook_t;

static int fail_at(const copybook_t *self, size_t line, const char *name)
{
    if (name != NULL)
        tbox_prefix_error("%s", name);
    return tbox_fail_within("%s:%zu", self->path, line);
}

static int fail_at_node(const copybook_t *self, const node_t *node)
{
    return fail_at(self, tbox_max(node->item.line, 1), node->item.name);
}

static bool is_named(const node_t *node, const char *name)
{
    return node->item.name != NULL &&
           tbox_equal_ignoring_case(tbox_slice_of(node->item.name), tbox_slice_of(name));
}

static bool is_leaf(const node_t *node)
{
    return node->first_child == NULL && node->parent != NULL;
}

static void inherit(dfile_storage_t *own, const dfile_storage_t *group)
{
    if (own->usage == NULL) {
        own->usage = group->usage;
        own->is_unsigned = group->is_unsigned;
    }
    if (!own->has_sign) {
        own->sign_leads = group->sign_leads;
        own->sign_is_separate = group->sign_is_separate;
    }
    own->is_synchronized |= group->is_synchronized;
}

/* `last` is the node that was added before. */
static int attach(node_t *node, node_t *last)
{
    node_t *parent = last;
    while (parent->item.level >= node->item.level)
        parent = parent->parent;
    if (parent->item.picture != NULL)
        return tbox_fail("it stands under an item that has a picture; check its level number");
    node->parent = parent;
    inherit(&node->item.storage, &parent->item.storage);
    *(parent->last_child != NULL ? &parent->last_child->next : &parent->first_child) = node;
    parent->last_child = node;
    return 0;
}

static int build_tree(copybook_t *self, tbox_slice_t text, bool is_likely)
{
    dfile_words_free(&self->words);
    self->root = (node_t){0};
    if (dfile_words_read(&self->words, text, is_likely) < 0)
        return tbox_fail_within("%s", self->path);
    node_t *last = &self->root;
    for (const dfile_word_t *word = self->words.items; dfile_find_entry(&word);) {
        dfile_item_t item;
        if (dfile_item_read(&word, &item) < 0)
            return fail_at(self, word->line, item.name);
        if (item.level > DFILE_DEEPEST_LEVEL)
            continue;
        node_t *node = tbox_arena_new(&self->words.arena, 1, sizeof *node);
        if (node == NULL)
            return -1;
        node->item = item;
        if (attach(node, last) < 0)
            return fail_at_node(self, node);
        last = node;
    }
    return 0;
}

/* A wrong guess at the right margin loses periods, or gains words that are no clauses. */
static int parse(copybook_t *self, tbox_slice_t text)
{
    char reason[TBOX_ERROR_SIZE];
    if (build_tree(self, text, true) == 0)
        return 0;
    snprintf(reason, sizeof reason, "%s", tbox_error());
    return build_tree(self, text, false) == 0 ? 0 : tbox_fail("%s", reason);
}

/* Records at level 01 share their storage, as they do in a file's description. */
static bool shares_storage(const node_t *node)
{
    return node->item.redefines != NULL ||
           (node->item.level == 1 && node != node->parent->first_child);
}

static bool has_other_definitions(const node_t *node)
{
    return shares_storage(node) || (node->next != NULL && shares_storage(node->next));
}

/* Returns whether the name is that of a definition in the tree. */
static bool pick(node_t *node, const char *name)
{
    bool found = node->parent != NULL && is_named(node, name) && has_other_definitions(node);
    for (node_t *child = node->first_child; child != NULL; child = child->next)
        found |= pick(child, name);
    node->is_picked |= found;
    return found;
}

static int pick_definitions(copybook_t *self)
{
    const tbox_strings_t *names = self->options->redefinitions;
    for (size_t i = 0; names != NULL && i < names->count; i++)
        if (!pick(&self->root, names->items[i]))
            return tbox_fail("%s: redefine=%s names no item that redefines another", self->path,
                             names->items[i]);
    return 0;
}

static size_t occurrences(const node_t *node)
{
    return tbox_max(node->item.occurs, 1);
}

static int check_redefinition(const node_t *first, const node_t *node)
{
    const char *target = node->item.redefines;
    if (target == NULL)
        return 0;
    for (const node_t *earlier = first; earlier != node; earlier = earlier->next)
        if (is_named(earlier, target))
            return 0;
    return tbox_fail("it redefines %s, which is not the item before it", target);
}

static int find_columns(copybook_t *self, node_t *node)
{
    node->alignment = 1;
    if (is_leaf(node)) {
        if (dfile_item_column(&node->item, self->options, &node->column) < 0)
            return fail_at_node(self, node);
        if (node->item.storage.is_synchronized)
            node->alignment = dfile_column_alignment(&node->column, self->options);
    }
    for (node_t *child = node->first_child; child != NULL; child = child->next) {
        if (find_columns(self, child) < 0)
            return -1;
        node->alignment = tbox_max(node->alignment, child->alignment);
    }
    return 0;
}

static size_t slack(size_t offset, size_t alignment)
{
    return (alignment - offset % alignment) % alignment;
}

/* The slack bytes that a group's first item needs stand before the group. */
static size_t slack_before(const node_t *node, size_t start)
{
    while (node->first_child != NULL)
        node = node->first_child;
    return slack(start, node->alignment);
}

static int measure(copybook_t *self, node_t *node, size_t start);

/* Measures the definitions of one stretch of storage, which start with *child, and moves past them.
 * Returns the chosen one, or NULL. */
static node_t *measure_definitions(copybook_t *self, node_t **child, size_t start, size_t *size)
{
    node_t *const first = *child, *chosen = first, *unannounced = NULL;
    *size = 0;
    for (node_t *node = first; node != NULL && (node == first || shares_storage(node));
         *child = node = node->next) {
        const bool clashes = node->is_picked && node != first && chosen->is_picked;
        if (clashes)
            tbox_set_error("redefine= picks both this and another definition of the same bytes");
        if (clashes || check_redefinition(first, node) < 0) {
            fail_at_node(self, node);
            return NULL;
        }
        if (measure(self, node, start) < 0)
            return NULL;
        *size = tbox_max(*size, node->size * occurrences(node));
        if (node->is_picked)
            chosen = node;
        if (node != first && node->item.redefines == NULL && unannounced == NULL)
            unannounced = node;
    }
    if (unannounced == NULL || chosen->is_picked)
        return chosen;
    tbox_set_error("this is a second record at level 01; say which to read with the option "
                   "redefine=NAME");
    fail_at_node(self, unannounced);
    return NULL;
}

static int check_limits(const copybook_t *self, const node_t *node)
{
    if (node->size > DFILE_LONGEST_FIXED_RECORD / occurrences(node))
        tbox_set_error("the record is longer than the limit of %d bytes",
                       DFILE_LONGEST_FIXED_RECORD);
    else if (node->field_count > DFILE_MOST_FIELDS / occurrences(node))
        tbox_set_error("there are more fields than the limit of %d", DFILE_MOST_FIELDS);
    else if (node->table_count > DFILE_MOST_FIELDS / occurrences(node))
        tbox_set_error("there are more tables than the limit of %d", DFILE_MOST_FIELDS);
    else
        return 0;
    return fail_at_node(self, node);
}

/* `start` is where its first occurrence is in the record. Each later one is aligned as that is. */
static int measure(copybook_t *self, node_t *node, size_t start)
{
    node->size = node->column.width;
    node->field_count = is_leaf(node) && node->item.name != NULL;
    node->table_count = node->item.counter != NULL;
    node_t **link = &node->first_listed;
    for (node_t *child = node->first_child; child != NULL;) {
        size_t size;
        node->size += slack_before(child, start + node->size);
        node_t *chosen = measure_definitions(self, &child, start + node->size, &size);
        if (chosen == NULL)
            return -1;
        chosen->offset = node->size;
        node->size += size;
        node->field_count += chosen->field_count * occurrences(chosen);
        node->table_count += chosen->table_count * occurrences(chosen);
        if (chosen->field_count + chosen->table_count > 0) {
            *link = chosen;
            link = &chosen->next_listed;
        }
    }
    if (node->item.occurs > 1)
        node->size += slack(node->size, node->alignment);
    return check_limits(self, node);
}

static int note_names(copybook_t *self, const node_t *node)
{
    if (is_leaf(node) && node->item.name != NULL) {
        const tbox_slice_t name = tbox_slice_of(node->item.name);
        dfile_layout_t *set =
            dfile_layout_find(self->names, name) < 0 ? self->names : self->repeated_names;
        return dfile_layout_find(set, name) < 0 ? dfile_layout_add(set, name) : 0;
    }
    for (const node_t *child = node->first_listed; child != NULL; child = child->next_listed)
        if (note_names(self, child) < 0)
            return -1;
    return 0;
}

/* A name that several items have gets those of its groups before it, short of the record's. */
static int add_qualifiers(tbox_buffer_t *name, const node_t *group)
{
    if (group->item.level <= 1)
        return 0;
    if (add_qualifiers(name, group->parent) < 0)
        return -1;
    return group->item.name != NULL ? tbox_buffer_format(name, "%s_", group->item.name) : 0;
}

/* Items that no group tells apart are numbered from the second on. */
static int spell_name(copybook_t *self, const node_t *node)
{
    const tbox_slice_t own = tbox_slice_of(node->item.name);
    tbox_buffer_t *name = &self->name;
    name->size = 0;
    if ((dfile_layout_find(self->repeated_names, own) >= 0 &&
         add_qualifiers(name, node->parent) < 0) ||
        tbox_buffer_add(name, own) < 0 ||
        tbox_buffer_add(name, tbox_buffer_slice(&self->subscripts)) < 0)
        return -1;
    const size_t size = name->size;
    for (size_t number = 2; dfile_layout_find(self->section->layout, tbox_buffer_slice(name)) >= 0;
         number++) {
        name->size = size;
        if (number > MOST_NAMESAKES)
            return tbox_fail("more items have this name than the limit of %d", MOST_NAMESAKES);
        if (tbox_buffer_format(name, "_%zu", number) < 0)
            return -1;
    }
    return 0;
}

static int add_field(copybook_t *self, node_t *node, size_t start)
{
    dfile_column_t column = node->column;
    column.start = start;
    const bool is_text = column.usage == DFILE_CHARACTERS;
    const dfile_field_t field = {.type = is_text ? (dfile_type_t){DFILE_TEXT, .point = '.'}
                                                 : dfile_number_type(&column)};
    if (spell_name(self, node) < 0 ||
        dfile_section_add(self->section, tbox_buffer_slice(&self->name), field, column) < 0)
        return fail_at_node(self, node);
    if (node->last_field == 0 && !is_text && column.usage < DFILE_IBM_FLOAT && column.places == 0) {
        node->earlier_number = self->last_number;
        self->last_number = node;
    }
    node->last_field = self->section->layout->count;
    return 0;
}

static bool is_counter_of(const node_t *node, const dfile_item_t *table)
{
    if (!is_named(node, table->counter->text))
        return false;
    size_t matched = 0;
    for (node = node->parent; node != NULL && matched < table->qualifier_count; node = node->parent)
        matched += is_named(node, table->counter[2 * (matched + 1)].text);
    return matched == table->qualifier_count;
}

/* A counter that is itself in a table is that of the same entry. */
static int add_table(copybook_t *self, node_t *node, size_t start)
{
    const node_t *counter = node->counter != NULL ? node->counter : self->last_number;
    while (counter != NULL && !is_counter_of(counter, &node->item))
        counter = counter->earlier_number;
    if ((node->counter = counter) == NULL) {
        tbox_set_error("it depends on %s, which is not an integer among the fields before it",
                       node->item.counter->text);
        return fail_at_node(self, node);
    }
    dfile_section_t *section = self->section;
    dfile_fixed_t *fixed = &section->fixed;
    if (TBOX_RESERVE(fixed->tables, section->tables_capacity, fixed->table_count + 1) < 0)
        return -1;
    fixed->tables[fixed->table_count++] = (dfile_table_t){start,
                                                          section->layout->count,
                                                          node->size,
                                                          node->field_count,
                                                          node->item.occurs,
                                                          counter->last_field - 1};
    return 0;
}

static int list_fields(copybook_t *self, node_t *node, size_t start)
{
    const size_t outer_subscripts = self->subscripts.size;
    if (node->item.counter != NULL && add_table(self, node, start) < 0)
        return -1;
    const bool has_parts = node->field_count > 0 || node->first_listed != NULL;
    for (size_t i = 0; has_parts && i < occurrences(node); i++, start += node->size) {
        if ((node->item.occurs > 0 && tbox_buffer_format(&self->subscripts, "_%zu", i + 1) < 0) ||
            (is_leaf(node) && add_field(self, node, start) < 0))
            return -1;
        for (node_t *child = node->first_listed; child != NULL; child = child->next_listed)
            if (list_fields(self, child, start + child->offset) < 0)
                return -1;
        self->subscripts.size = outer_subscripts;
    }
    return 0;
}

static int read_copybook(copybook_t *self, tbox_slice_t text)
{
    if (text.size > DFILE_LARGEST_COPYBOOK)
        return tbox_fail("%s: the copybook is larger than the limit of %d MiB", self->path,
                         DFILE_LARGEST_COPYBOOK >> 20);
    if (parse(self, text) < 0 || pick_definitions(self) < 0 ||
        find_columns(self, &self->root) < 0 || measure(self, &self->root, 0) < 0)
        return -1;
    if (self->root.field_count == 0)
        return tbox_fail("%s: the copybook names no field", self->path);
    self->section->fixed.extent = self->root.size;
    if ((self->names = dfile_layout_new(self->path, '.')) == NULL ||
        (self->repeated_names = dfile_layout_new(self->path, '.')) == NULL ||
        note_names(self, &self->root) < 0)
        return -1;
    return list_fields(self, &self->root, 0);
}

int dfile_copybook_read(dfile_section_t *section, tbox_slice_t text, const char *path,
                        const dfile_copybook_options_t *options)
{
    copybook_t self = {path, options, .section = section};
    int status = read_copybook(&self, text);
    dfile_words_free(&self.words);
    dfile_layout_free(self.names);
    dfile_layout_free(self.repeated_names);
    tbox_buffer_free(&self.subscripts);
    tbox_buffer_free(&self.name);
    return status;
}

int dfile_copybook_read_picture(const char *text, const dfile_copybook_options_t *options,
                                dfile_column_t *column)
{
    dfile_words_t words = {0};
    int status = dfile_words_read_line(&words, tbox_slice_of(text));
    if (status == 0) {
        const bool has_picture = words.count > 1 && dfile_find_usage(words.items[0].text) == NULL;
        const dfile_word_t *word = words.items + has_picture;
        dfile_item_t item = {.picture = has_picture ? words.items[0].text : NULL};
        status = dfile_item_read_clauses(&word, &item);
        if (status == 0 && (item.occurs > 0 || item.redefines != NULL || word->text[0] != '\0'))
            status = tbox_fail("only a usage and a sign may follow the picture");
        if (status == 0)
            status = dfile_item_column(&item, options, column);
    }
    dfile_words_free(&words);
    return status;
}
