/* How many records each node gives. The estimates choose between plans that give the same answer,
 * so a poor one costs only time.
 *
 * A file's number of records comes from its size and a preview, on which its filters are also tried
 * and its keys counted. A join is taken to find its keys spread evenly. */
#include "../execution/state.h"
#include "plan.h"
#include "tbox/table.h"

/* A pipe might be of any size. Taking it for large leaves it the input, which is not held. */
#define UNKNOWN_RECORDS 1e8
#define UNKNOWN_DOMAIN 1e3
#define UNKNOWN_SELECTIVITY (1.0 / 3)
#define TELLING_PAIRS 3 /* where so many equal pairs are due, a preview seldom has none */

static void mark_fields(const flow_plan_t *plan, const flow_source_t *source, flow_fields_t fields,
                        bool used[])
{
    for (size_t i = 0; i < fields.count; i++)
        if (plan->fields[fields.ids[i]].source == source)
            used[plan->fields[fields.ids[i]].field] = true;
}

/* Estimates look only at keys, and at what filters test. */
static const bool *find_used(const flow_plan_t *plan, const flow_source_t *source)
{
    bool *used = flow_allocate(plan->run, source->input->layout->count, sizeof *used);
    for (size_t i = 0; used != NULL && i < plan->node_count; i++) {
        const flow_node_t *node = plan->nodes[i];
        mark_fields(plan, source, flow_key_ids(node->by), used);
        mark_fields(plan, source, flow_key_ids(node->keys[FLOW_SIDE]), used);
        mark_fields(plan, source, flow_key_ids(node->keys[FLOW_INPUT]), used);
        for (size_t term = 0; term < node->filter.count; term++)
            mark_fields(plan, source, node->filter.terms[term].uses, used);
    }
    return used;
}

/* The more files a flow has, the less is read of each. */
const dfile_preview_t *flow_preview_of(const flow_plan_t *plan, flow_source_t *source)
{
    enum { IN_ALL = 4 << 20, FEWEST_BYTES = 16 << 10, MOST_BYTES = 512 << 10 };
    const size_t bytes =
        tbox_min(tbox_max(IN_ALL / plan->run->opened_count, FEWEST_BYTES), MOST_BYTES);
    if (!source->is_made && ((source->preview.used = find_used(plan, source)) == NULL ||
                             flow_preview_input(source->input, bytes, &source->preview) < 0))
        return NULL;
    source->is_made = true;
    if (source->preview.record_count < 0)
        source->preview.record_count = UNKNOWN_RECORDS;
    return &source->preview;
}

double flow_source_records(const flow_plan_t *plan, flow_id_t id, double otherwise)
{
    const flow_source_t *source = plan->fields[id].source;
    return source != NULL && source->is_made ? source->preview.record_count : otherwise;
}

/* Among n values drawn from D, about n^2 / 2D pairs are equal. A run of one value is one draw, as
 * files are often in the order of a key. */
static double count_distinct(const dfile_preview_t *preview, size_t field)
{
    const dfile_batch_t *batch = preview->batch;
    tbox_table_t counts;
    double draws = 0, pairs = 0, seen = 0;
    int status = tbox_table_init(&counts);
    for (size_t i = 0; i < batch->count && status >= 0; i++) {
        const tbox_slice_t value = dfile_batch_value(batch, i, field);
        bool added;
        void *count;
        if ((i > 0 && tbox_padded_equal(value, dfile_batch_value(batch, i - 1, field))) ||
            (status = tbox_table_lookup(&counts, value, sizeof(double), &added, &count)) < 0)
            continue;
        *(double *)count = added ? 0 : *(double *)count + 1;
        pairs += *(double *)count;
        seen += added;
        draws++;
    }
    tbox_table_free(&counts);
    const double most = batch->count > 0 ? preview->record_count * draws / (double)batch->count
                                         : preview->record_count;
    if (status < 0)
        return -1;
    return flow_larger(pairs > 0 ? flow_smaller(draws * (draws - 1) / (2 * pairs), most) : most,
                       flow_larger(seen, 1));
}

/* Returns 0 if it is not a file's field, or -1. */
static double distinct_in_source(flow_plan_t *plan, flow_id_t id)
{
    const flow_field_t *field = &plan->fields[id];
    if (field->source == NULL)
        return 0;
    flow_column_t *column = &field->source->columns[field->field];
    if (column->distinct > 0)
        return column->distinct;
    const dfile_preview_t *preview = flow_preview_of(plan, field->source);
    return column->distinct = preview != NULL ? count_distinct(preview, field->field) : -1;
}

/* A field that never repeats is taken for the key that the others refer to, and its file's size is
 * then better than any estimate. A large file's field can seem so by chance, so the smallest such
 * file counts, unless another field plainly has more values. */
double flow_estimate_domain(flow_plan_t *plan, const flow_id_t ids[], size_t count)
{
    double largest = 0, unique = 0, least = 0;
    for (size_t i = 0; i < count; i++) {
        const double distinct = distinct_in_source(plan, ids[i]);
        if (distinct < 0)
            return -1;
        if (distinct == 0)
            continue;
        const dfile_preview_t *preview = &plan->fields[ids[i]].source->preview;
        const double seen = (double)preview->batch->count;
        largest = flow_larger(largest, distinct);
        least = flow_larger(least, flow_smaller(distinct, seen * seen / (2 * TELLING_PAIRS)));
        if (distinct >= 0.99 * preview->record_count && (unique == 0 || distinct < unique))
            unique = distinct;
    }
    if (unique > 0)
        return least > 1.3 * unique ? least : unique;
    return largest > 0 ? largest : UNKNOWN_DOMAIN;
}

static bool link_same_files(const flow_plan_t *plan, const flow_link_t *a, const flow_link_t *b)
{
    return plan->fields[a->ids[0]].source == plan->fields[b->ids[0]].source &&
           plan->fields[a->ids[1]].source == plan->fields[b->ids[1]].source;
}

/* Parts that link the same two files are taken for one key, which the smaller file bounds. */
double flow_count_keys(const flow_plan_t *plan, const flow_link_t links[], size_t count)
{
    double product = 1;
    for (const flow_link_t *link = links; link < links + count; link++) {
        double shared = 1;
        for (const flow_link_t *earlier = links; earlier < link; earlier++)
            shared *= link_same_files(plan, link, earlier) ? earlier->domain : 1;
        product *= shared > 1 ? flow_larger(flow_smaller(link->domain, link->records / shared), 1)
                              : link->domain;
    }
    return product;
}

double flow_estimate_keys(flow_plan_t *plan, const flow_node_t *join, const flow_node_key_t keys[2])
{
    enum { MOST_PARTS = 8 }; /* any more tell nothing new */
    flow_link_t links[MOST_PARTS];
    const size_t count = tbox_min(keys->count, MOST_PARTS);
    for (size_t i = 0; i < count; i++) {
        flow_link_t *link = &links[i];
        *link = (flow_link_t){.ids = {keys[0].ids[i], keys[1].ids[i]}};
        if ((link->domain = flow_estimate_domain(plan, link->ids, 2)) < 0)
            return -1;
        link->records =
            flow_smaller(flow_source_records(plan, link->ids[0], join->inputs[0]->records),
                         flow_source_records(plan, link->ids[1], join->inputs[1]->records));
    }
    return flow_count_keys(plan, links, count);
}

/* The one file on whose preview a term is to be tried, or NULL. */
static flow_source_t *source_of(const flow_plan_t *plan, const flow_term_t *term)
{
    const flow_fields_t uses = term->uses;
    if (uses.count == 0 || term->is_copied || term->must_stay)
        return NULL;
    for (size_t i = 1; i < uses.count; i++)
        if (plan->fields[uses.ids[i]].source != plan->fields[uses.ids[0]].source)
            return NULL;
    return plan->fields[uses.ids[0]].source;
}

/* Narrows the frame, which is of the source's preview, by one term. */
static int try_term(flow_plan_t *plan, const flow_filter_t *filter, flow_term_t *term,
                    dfile_frame_t *frame)
{
    flow_filter_t alone = *filter;
    const flow_fields_t fields = {
        tbox_stack_push(frame->stack, frame->layout->count, sizeof(flow_id_t)),
        frame->layout->count};
    if (fields.ids == NULL)
        return -1;
    memset(fields.ids, 0, fields.count * sizeof *fields.ids);
    for (const flow_id_t *id = term->uses.ids; id < term->uses.ids + term->uses.count; id++)
        fields.ids[plan->fields[*id].field] = *id;
    if (!flow_has_ids(fields, term->uses))
        return 0; /* it compares a field with the same field of another branch */
    alone.terms = term;
    alone.count = 1;
    const where_expression_t *condition =
        flow_filter_compile(plan->run, &alone, term->text, fields, true);
    return condition == NULL || where_select(condition, frame, NULL) < 0 ? -1 : 0;
}

/* Narrows the frame by all the filter's terms about the source. */
static int try_terms(flow_plan_t *plan, const flow_filter_t *filter, const flow_source_t *source,
                     dfile_frame_t *frame)
{
    for (flow_term_t *term = filter->terms; term < filter->terms + filter->count; term++)
        if (source_of(plan, term) == source && try_term(plan, filter, term, frame) < 0)
            return -1;
    return 0;
}

/* The share of a source's records that pass the filter, among those that have passed the filters
 * just below it, as the two ends of a range may be written apart; or -1. The longer a flow is, the
 * fewer records each of its filters is tried on. */
static double try_filter(flow_plan_t *plan, const flow_filter_t *filter, const flow_node_t *below,
                         flow_source_t *source)
{
    enum { MOST_BELOW = 3, SHORT_PLAN = 64 };
    const dfile_preview_t *preview = flow_preview_of(plan, source);
    if (preview == NULL || preview->batch->count == 0)
        return preview == NULL ? -1 : UNKNOWN_SELECTIVITY;
    tbox_stack_t stack = {0};
    dfile_batch_t batch = *preview->batch;
    dfile_frame_t frame = {source->input->layout, .stack = &stack, .origin = &(dfile_origin_t){0}};
    int status =
        (batch.rows = tbox_stack_push(&stack, batch.count, sizeof *batch.rows)) != NULL ? 0 : -1;
    if (status == 0) {
        const size_t stride = 1 + plan->node_count / SHORT_PLAN;
        batch.count = (batch.count + stride - 1) / stride;
        for (size_t i = 0; i < batch.count; i++)
            batch.rows[i] = preview->batch->rows[i * stride];
        status = dfile_frame_view(&frame, &batch);
    }
    for (int i = 0; i < MOST_BELOW && below != NULL && below->op == FLOW_FILTER && status == 0;
         i++, below = below->inputs[0])
        status = try_terms(plan, &below->filter, source, &frame);
    const double before = flow_larger((double)frame.count, 1);
    if (status == 0)
        status = try_terms(plan, filter, source, &frame);
    tbox_stack_free(&stack);
    return status < 0 ? -1 : flow_larger((double)frame.count, 0.5) / before;
}

/* Returns it, or -1. Terms about different files are taken to be independent. */
static double estimate_selectivity(flow_plan_t *plan, const flow_filter_t *filter,
                                   const flow_node_t *below)
{
    double selectivity = 1;
    for (const flow_term_t *term = filter->terms; term < filter->terms + filter->count; term++) {
        flow_source_t *source = source_of(plan, term);
        const flow_term_t *earlier = filter->terms;
        while (earlier < term && (source == NULL || source_of(plan, earlier) != source))
            earlier++;
        if (term->is_copied || earlier < term)
            continue;
        const double share =
            source != NULL ? try_filter(plan, filter, below, source) : UNKNOWN_SELECTIVITY;
        if (share < 0)
            return -1;
        selectivity *= share;
    }
    return selectivity;
}

double flow_estimate_term(flow_plan_t *plan, const flow_filter_t *filter, flow_term_t term)
{
    const flow_filter_t alone = {&term, 1, .layout = filter->layout, .scope = filter->scope};
    return estimate_selectivity(plan, &alone, NULL);
}

static double count_groups(flow_plan_t *plan, const flow_node_t *node)
{
    const double records = flow_last_input(node)->records;
    double groups = 1;
    for (size_t i = 0; i < node->by.count; i++) {
        const double distinct = distinct_in_source(plan, node->by.ids[i]);
        if (distinct < 0)
            return -1;
        groups = flow_smaller(groups * (distinct > 0 ? distinct : UNKNOWN_DOMAIN), records);
    }
    return groups;
}

/* A sift has already taken from one side the share that the other would not match. */
static double count_joined(flow_plan_t *plan, const flow_node_t *node)
{
    const double side = node->inputs[FLOW_SIDE]->records, input = node->inputs[FLOW_INPUT]->records;
    const double key_count = flow_estimate_keys(plan, node, node->keys);
    if (key_count < 0)
        return -1;
    if (node->is_sifted)
        return node->records;
    const double matched = input * flow_smaller(side / key_count, 1);
    const bool pairs_all =
        node->join.choice == FLOW_EVERY_MATCH && node->join.search == FLOW_NO_SEARCH;
    const double pairs = pairs_all ? input * side / key_count : matched;
    switch (node->join.mode) {
    case FLOW_INNER:
        return pairs;
    case FLOW_SEMI:
        return matched;
    case FLOW_ANTI:
        return flow_larger(input - matched, input * UNKNOWN_SELECTIVITY);
    default:
        return flow_larger(pairs, input);
    }
}

static double count_records(flow_plan_t *plan, flow_node_t *node)
{
    double sum = node->input_count > 0 ? 0 : UNKNOWN_RECORDS;
    for (size_t i = node->op == FLOW_STACK || node->input_count == 0 ? 0 : node->input_count - 1;
         i < node->input_count; i++)
        sum += node->inputs[i]->records;
    switch (node->op) {
    case FLOW_READ: {
        const dfile_preview_t *preview =
            flow_preview_of(plan, plan->fields[node->fields.ids[0]].source);
        return preview != NULL ? preview->record_count : -1;
    }
    case FLOW_FILTER:
        if (node->filter.selectivity == 0)
            node->filter.selectivity = estimate_selectivity(plan, &node->filter, node->inputs[0]);
        return node->filter.selectivity < 0 ? -1 : sum * node->filter.selectivity;
    case FLOW_SIFT:
        return sum * node->filter.selectivity;
    case FLOW_LIMIT:
        return flow_smaller(sum, (double)node->limit);
    case FLOW_TOP: {
        const double groups = count_groups(plan, node);
        return groups < 0 ? -1 : flow_smaller(sum, groups * (double)node->limit);
    }
    case FLOW_UNIQUE:
    case FLOW_GROUP:
        return count_groups(plan, node);
    case FLOW_MERGE_JOIN:
        return node->records;
    case FLOW_JOIN:
        return count_joined(plan, node);
    default:
        return sum;
    }
}

int flow_estimate(flow_plan_t *plan, flow_node_t *node)
{
    const double records = count_records(plan, node);
    node->records = flow_smaller(records, 1e18);
    return records < 0 ? -1 : 0;
}
