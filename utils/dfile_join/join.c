#include "join.h"

#include "tbox/text.h"

static bool same_name(const char *a, const char *b)
{
    return tbox_equal_ignoring_case(tbox_slice_of(a), tbox_slice_of(b));
}

/* The pair of input and join fields that has this name on that side, or NULL. */
static const mapping_t *find_key_mapping(const mappings_t *mappings, side_t side, const char *name)
{
    for (const mapping_t *pair = mappings->items; pair < mappings->items + mappings->count; pair++)
        if (pair->names[OUTPUT_SIDE] == NULL && same_name(pair->names[side], name))
            return pair;
    return NULL;
}

/* A key that is mapped may go by either of its names. */
static int add_key_part(join_t *join, const char *text)
{
    const mappings_t *mappings = &join->request->mappings;
    const mapping_t *pair = find_key_mapping(mappings, INPUT_SIDE, text);
    if (pair != NULL && find_key_mapping(mappings, JOIN_SIDE, text) == NULL &&
        dfile_layout_find(join->key.layout, tbox_slice_of(text)) < 0)
        text = pair->names[JOIN_SIDE];
    if (dfile_key_parse_part(&join->key, tbox_slice_of(text)) < 0)
        return -1;

    dfile_key_part_t part = join->key.parts[join->key.count - 1];
    const char *name = join->key.layout->names[part.field];
    if ((pair = find_key_mapping(mappings, JOIN_SIDE, name)) != NULL)
        name = pair->names[INPUT_SIDE];
    ssize_t field = dfile_layout_require(join->input_key.layout, tbox_slice_of(name));
    part.field = (size_t)field;
    return field < 0 ? -1 : dfile_key_add(&join->input_key, part);
}

static void find_keys(join_t *join)
{
    const join_request_t *request = join->request;
    for (size_t i = 0; i < request->keys.count; i++)
        if (add_key_part(join, request->keys.items[i]) < 0)
            job_fail_at(request->dfile.clause);

    for (size_t i = 0; i < request->mappings.count; i++) {
        const mapping_t *pair = &request->mappings.items[i];
        bool used = pair->names[OUTPUT_SIDE] != NULL;
        for (size_t j = 0; j < join->key.count && !used; j++)
            used = pair == find_key_mapping(&request->mappings, JOIN_SIDE,
                                            join->key.layout->names[join->key.parts[j].field]);
        if (!used)
            tool_check(sexpr_fail(pair->clause, "%s is not a key field, or is mapped already",
                                  tbox_show(tbox_slice_of(pair->names[JOIN_SIDE])).text));
    }
}

static void open_cache(join_t *join)
{
    job_dfile_t dfile = join->request->dfile;
    if (dfile.name == NULL)
        dfile.name = join->cache_name =
            tool_need(tbox_format("0x%x", (unsigned)join->request->ipc_key));
    tool_check(cache_open(&join->cache, dfile.name, join->request->ipc_key));
    join->dfile = job_adopt_input(&dfile, join->cache.layout);
}

void join_open(join_t *join, const join_request_t *request, const dfile_layout_t *input)
{
    *join = (join_t){.request = request,
                     .choice = request->kind == ANTI ? FIRST_MATCH : request->choice};
    if (request->method == BY_CACHE)
        open_cache(join);
    else
        join->dfile = job_open_input(&request->dfile);
    join->key.layout = join->dfile->layout;
    join->input_key.layout = input;
    find_keys(join);

    size_t field_count = join->dfile->layout->count;
    uint32_t *starts = tool_need(tbox_new(field_count + 1 + DFILE_SPARE_STARTS, sizeof *starts));
    for (size_t field = 0; field <= field_count; field++)
        starts[field] = (uint32_t)field;
    join->blank = (dfile_record_t){(const char *)starts, starts}; /* any padded text will do */
}

size_t join_keep_field(join_t *join, size_t field)
{
    return join->request->method == BY_CACHE ? field : shelf_keep_field(&join->shelf, field);
}

static void load(join_t *join, size_t *memory)
{
    const dfile_layout_t *layout = join->dfile->layout;
    for (size_t i = 0; i < join->key.count; i++) {
        dfile_key_part_t part = join->key.parts[i];
        part.field = shelf_keep_field(&join->shelf, part.field);
        part.stated = true;
        tool_check(dfile_key_add(&join->shelf_key, part));
        if (part.method == DFILE_BY_NUMBER) /* so that a bad one is found where it has a place */
            dfile_reader_set_key(join->dfile->reader, &join->key);
    }
    join->shelf_key.layout = join->shelf_layout =
        tool_need(dfile_layout_new(layout->owner, layout->point));
    for (size_t i = 0; i < join->shelf.field_count; i++)
        tool_check(dfile_layout_add(join->shelf_layout,
                                    tbox_slice_of(layout->names[join->shelf.fields[i]])));

    /* Chains of two are the worst: three links for two records. */
    size_t overhead =
        INDEX_BYTES_A_RECORD + (join->choice == EVERY_MATCH) * sizeof(match_t) * 3 / 2;
    shelf_load(&join->shelf, join->dfile, *memory, overhead,
               "raise --memory, or sort both dfiles and join them without -H");
    *memory -= join->shelf.size + join->shelf.count * overhead;
    join->index = (index_t){join->shelf.region.data, join->shelf.count, &join->shelf_key,
                            .choice = join->choice};
}

void join_start(join_t *join, size_t *memory)
{
    if (join->request->method == BY_MERGE) {
        join->memory = tool_memory();
        join->links = &join->shelved_links;
        join->cursor.reader = join->dfile->reader;
        dfile_reader_require_order(join->cursor.reader, &join->key, "use -H");
        job_advance(&join->cursor);
        return;
    }
    if (join->request->method == BY_HASH)
        load(join, memory);
    else
        join->index = (index_t){join->cache.records, join->cache.count, &join->key, join->choice,
                                .cache = join->dfile};
    tool_check(index_build(&join->index));
    join->records = join->index.records;
    join->links = &join->index.links;
}

static int shelve_match(join_t *join)
{
    shelf_t *shelf = &join->shelf;
    links_t *links = &join->shelved_links;
    if (join->shelved.place == NO_PLACE || join->choice == LAST_MATCH) {
        join->shelved.place = shelf->size = links->count = 0;
    } else if (join->choice == FIRST_MATCH) {
        return 0;
    } else {
        size_t link = links_add(links, (match_t){shelf->size, 0});
        if (link == 0)
            return -1;
        (link == 1 ? &join->shelved : &links->items[link - 1])->next = link;
        if (shelf->size + link * sizeof(match_t) > join->memory) {
            tool_refuse_memory("the group of records with this key", join->memory,
                               "raise --memory, or make this dfile the input");
            return dfile_fail_at(join->cursor.batch, join->cursor.position, NULL);
        }
    }
    return shelf_add(shelf, dfile_cursor_record(&join->cursor));
}

int join_advance(join_t *join, tbox_slice_t key)
{
    join->shelved = (match_t){NO_PLACE, 0};
    join->shelved_key.size = 0;
    if (tbox_buffer_add(&join->shelved_key, key) < 0)
        return -1;
    while (join->cursor.batch != NULL) {
        int order = tbox_padded_compare(dfile_cursor_key(&join->cursor), key);
        if (order > 0)
            break;
        if ((order == 0 && shelve_match(join) < 0) || dfile_cursor_next(&join->cursor) < 0)
            return -1;
    }
    join->records = join->shelf.region.data;
    return 0;
}

void join_finish(join_t *join)
{
    if (join->request->method == BY_MERGE)
        job_drain(join->cursor.reader);
}

void join_free(join_t *join)
{
    dfile_key_free(&join->key);
    dfile_key_free(&join->input_key);
    dfile_key_free(&join->shelf_key);
    dfile_layout_free(join->shelf_layout);
    shelf_free(&join->shelf);
    free((void *)join->blank.starts);
    tbox_buffer_free(&join->shelved_key);
    free(join->shelved_links.items);
    index_free(&join->index);
    cache_close(&join->cache);
    free(join->cache_name);
}
