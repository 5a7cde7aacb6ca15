/* Opening each join's dfile or cache, finding its keys, and declaring the orders. */
#include "joins.h"

#include "tbox/text.h"

/* The pair of input and join fields that has this name on that side, or NULL. */
static const mapping_t *find_key_mapping(const mappings_t *mappings, side_t side, const char *name)
{
    for (const mapping_t *pair = mappings->items; pair < mappings->items + mappings->count; pair++)
        if (pair->names[OUTPUT_SIDE] == NULL &&
            tbox_equal_ignoring_case(tbox_slice_of(pair->names[side]), tbox_slice_of(name)))
            return pair;
    return NULL;
}

/* INPUT=JOIN. A suffix on either name holds for both. */
static int add_key_pair(dfile_key_t *input_key, dfile_key_t *key, const char *text)
{
    const char *equals = strchr(text, '=');
    if (dfile_key_parse_part(input_key, (tbox_slice_t){text, (size_t)(equals - text)}) < 0 ||
        dfile_key_parse_part(key, tbox_slice_of(equals + 1)) < 0)
        return -1;
    dfile_key_part_t *left = &input_key->parts[key->count - 1],
                     *right = &key->parts[key->count - 1];
    if (left->stated && right->stated && left->method != right->method)
        return tbox_fail("the suffixes in the key %s disagree",
                         tbox_show(tbox_slice_of(text)).text);
    left->descending = right->descending |= left->descending;
    if (left->stated || right->stated)
        left->method = right->method = left->stated ? left->method : right->method;
    return 0;
}

/* A key that is mapped may go by either of its names. */
static int add_key_part(const mappings_t *mappings, dfile_key_t *input_key, dfile_key_t *key,
                        const char *text)
{
    const mapping_t *pair = find_key_mapping(mappings, INPUT_SIDE, text);
    if (pair != NULL && find_key_mapping(mappings, JOIN_SIDE, text) == NULL &&
        dfile_layout_find(key->layout, tbox_slice_of(text)) < 0)
        text = pair->names[JOIN_SIDE];
    if (dfile_key_parse_part(key, tbox_slice_of(text)) < 0)
        return strchr(text, '=') != NULL ? add_key_pair(input_key, key, text) : -1;

    dfile_key_part_t part = key->parts[key->count - 1];
    const char *name = key->layout->names[part.field];
    if ((pair = find_key_mapping(mappings, JOIN_SIDE, name)) != NULL)
        name = pair->names[INPUT_SIDE];
    const ssize_t field = dfile_layout_require(input_key->layout, tbox_slice_of(name));
    part.field = (size_t)field;
    return field < 0 ? -1 : dfile_key_add(input_key, part);
}

static void find_keys(flow_run_t *run, join_t *join, const dfile_layout_t *input)
{
    const join_request_t *request = join->request;
    const mappings_t *mappings = &request->mappings;
    dfile_key_t *input_key = tool_need(flow_new_key(run, input));
    dfile_key_t *key = tool_need(flow_new_key(run, join->dfile->layout));
    for (size_t i = 0; i < request->keys.count; i++)
        if (add_key_part(mappings, input_key, key, request->keys.items[i]) < 0)
            front_fail_at(request->dfile.clause);
    dfile_key_agree(input_key, key);
    join->plan.input_key = input_key;
    join->plan.side_key = key;

    for (const mapping_t *pair = mappings->items; pair < mappings->items + mappings->count;
         pair++) {
        bool used = pair->names[OUTPUT_SIDE] != NULL;
        for (size_t i = 0; i < key->count && !used; i++)
            used = pair ==
                   find_key_mapping(mappings, JOIN_SIDE, key->layout->names[key->parts[i].field]);
        if (!used)
            tool_check(sexpr_fail(pair->clause, "%s is not a key field, or is mapped already",
                                  tbox_show(tbox_slice_of(pair->names[JOIN_SIDE])).text));
    }
}

static void release_cache(void *cache)
{
    cache_close(cache);
}

static void open_cache(flow_run_t *run, join_t *join)
{
    const key_t key = join->request->ipc_key;
    flow_dfile_t dfile = join->request->dfile;
    if (dfile.name == NULL)
        dfile.name = tool_need(flow_own(run, tbox_format("0x%x", (unsigned)key), free));
    join->cache = tool_need(flow_own(run, flow_allocate(run, 1, sizeof(cache_t)), release_cache));
    tool_check(cache_open(join->cache, dfile.name, key));
    join->plan.shared_count = join->cache->count;
    join->dfile = front_need(flow_adopt_input(run, &dfile, join->cache->layout));
}

/* The input can be in only one order: that of the longest key of a merge. */
static void order_input(flow_input_t *input, const join_t joins[], size_t count)
{
    const join_t *longest = NULL;
    for (const join_t *join = joins; join < joins + count; join++)
        if (join->request->method == BY_MERGE &&
            (longest == NULL || join->plan.input_key->count > longest->plan.input_key->count))
            longest = join;
    if (longest == NULL)
        return;
    flow_declare_order(input, longest->plan.input_key, "use -H");
    for (const join_t *join = joins; join < joins + count; join++)
        if (join->request->method == BY_MERGE &&
            !dfile_key_starts(input->order, join->plan.input_key))
            tool_check(sexpr_fail(join->request->dfile.clause,
                                  "the input cannot be in the order of both this key and that of "
                                  "%s; make one of them a ( hash-join )",
                                  longest->request->dfile.name));
}

join_t *joins_open(flow_run_t *run, const request_t *request, flow_input_t *input)
{
    join_t *joins = tool_need(flow_allocate(run, request->join_count, sizeof *joins));
    for (size_t i = 0; i < request->join_count; i++) {
        const join_request_t *wanted = &request->joins[i];
        join_t *join = &joins[i];
        *join = (join_t){
            wanted, .plan = {.mode = wanted->mode, .choice = wanted->choice, .is_pinned = true}};
        if (wanted->method == BY_CACHE)
            open_cache(run, join);
        else
            join->dfile = front_open_input(&wanted->dfile);
        find_keys(run, join, input->layout);
        if (wanted->method != BY_HASH)
            flow_declare_order(join->dfile, join->plan.side_key, "use -H");
    }
    order_input(input, joins, request->join_count);
    return joins;
}

flow_stream_t *join_add_step(const join_t *join, flow_stream_t *input)
{
    flow_run_t *run = input->step->run;
    const cache_t *cache = join->cache;
    flow_stream_t *side =
        cache != NULL
            ? flow_read_flat(run, (tbox_slice_t){cache->records, cache->size}, join->dfile)
            : flow_read(run, join->dfile);
    return flow_join(input, side, &join->plan);
}
