/* dfile_sort: sorts and merges dfiles into one. */
#include "byte_order.h"
#include "request.h"

enum { OPTION_APPEND = TOOL_LONG_ONLY, OPTION_LIMIT };

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.t|.h],...", false},
    {'i', "input", "DFILE", "an input to sort; may repeat (default: -)", true},
    {'m', "merge", "DFILE", "an input that is in order already; may repeat", true},
    {'o', "output", "DFILE", "the output (default: -)", false},
    {OPTION_LIMIT, "limit", "N", "write only the first N records", false},
    {OPTION_APPEND, "append", NULL, "add to the output in place of replacing it", false},
    {'a', "algorithm", "I|S|M|Q|H", "insertion, Shell, merge, quick or heap sort, not radix",
     false},
    {'c', "control", "FILE", "take the key, inputs and output from a control file", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_sort",
    .usage = "[OPTION...] -k FIELDS [-i DFILE | -m DFILE]... [-o DFILE]\n"
             "[OPTION...] -c FILE",
    .summary =
        "Sort and merge dfiles. Ties keep the order of the inputs. A key field is ascending\n"
        "(.a) or descending (.d), and compared by bytes (.a), as a number (.n), as a time (.t),\n"
        "or by bytes with empty highest (.h).",
    .example = "dfile_sort -k city,balance.d.n -i people.csv -o sorted.csv",
    .options = options,
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

/* Dfiles get their tags and filters only once all the options are known. */
static void complete_request(request_t *request)
{
    request->key = tool_required('k');
    if (request->input_count == 0)
        request_add_input(request, front_input(), false);
    for (size_t i = 0; i < request->input_count; i++) {
        flow_dfile_t *dfile = &request->inputs[i].dfile;
        *dfile = front_dfile(dfile->name, tool_settings.input_filter);
    }
    request->output = front_output();
}

static void read_options(request_t *request)
{
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 'i' || option == 'm')
            request_add_input(request, (flow_dfile_t){.name = optarg}, option == 'm');
    request->run = front_start();
    if (tool_given('a'))
        request->algorithm = TBOX_INSERTION_SORT + tool_letter_argument('a', "ISMQH");
    if (!tool_given('c')) {
        complete_request(request);
    } else {
        tool_refuse_beside('c', "kimo");
        request_read_control(request, tool_argument('c'));
    }
    request->output.append |= tool_given(OPTION_APPEND);
}

/* An ascending sort may be only to bring equal keys together, so it may misplace numbers. All the
 * inputs share a check, as their values meet. */
static void check_part(const request_t *request, flow_sort_input_t inputs[], size_t index)
{
    dfile_misorder_t *misorder = NULL;
    for (flow_sort_input_t *input = inputs; input < inputs + request->input_count; input++) {
        const dfile_key_part_t *part = &input->key->parts[index];
        const flow_input_t *dfile = flow_input_behind(input->stream);
        if (part->field >= dfile->layout->count || !byte_order_is_assumed(dfile, part))
            continue;
        dfile_misorder_plan_t plan = byte_order_plan(dfile, part);
        plan.dfile = request->input_count > 1 ? "the inputs" : plan.dfile;
        plan.only_late_years = !part->descending && !tool_given(OPTION_LIMIT);
        if (request->order_by != NULL) {
            plan.advice_for_numbers = "give it the method ( numeric ), or ( ascii ) for bytes";
            plan.advice_for_times = "give it the method ( time ), or ( ascii ) for bytes";
        }
        if (misorder == NULL)
            misorder = byte_order_start(request->run, plan);
        input->misorders[index] = misorder;
    }
}

/* Gives the stream the fields that it lacks, so that they can be in its key. */
static flow_stream_t *fill_empty(flow_stream_t *stream, const dfile_layout_t *all)
{
    static const sexpr_t empty = {"", .quoted = true, .source = "fill-empty"};
    for (size_t field = 0; field < all->count; field++)
        if (dfile_layout_find(stream->layout, tbox_slice_of(all->names[field])) < 0)
            stream =
                tool_need(flow_compute(stream, &(flow_assignment_t){all->names[field], &empty}, 1));
    return stream;
}

int main(int argc, char *argv[])
{
    request_t request = {0};
    tool_start(&tool, argc, argv);
    read_options(&request);
    const uint64_t limit =
        tool_given(OPTION_LIMIT) ? tool_count_argument(OPTION_LIMIT, 0, UINT64_MAX) : UINT64_MAX;

    const size_t count = request.input_count;
    flow_sort_input_t *inputs = tool_need(flow_allocate(request.run, count, sizeof *inputs));
    dfile_key_t **keys = tool_need(flow_allocate(request.run, count, sizeof *keys));
    flow_input_t **opened = tool_need(flow_allocate(request.run, count, sizeof *opened));
    dfile_layout_t *all = NULL;
    for (size_t i = 0; i < count; i++) {
        opened[i] = front_open_input(&request.inputs[i].dfile);
        if (all == NULL)
            all = tool_need(flow_new_layout(request.run, opened[i]->layout));
        tool_check(dfile_layout_add_missing(all, opened[i]->layout));
    }
    for (size_t i = 0; i < count; i++) {
        flow_input_t *input = opened[i];
        const bool fills = input->fill_empty && !request.inputs[i].in_order;
        flow_stream_t *stream =
            fills ? fill_empty(tool_need(flow_read(request.run, input)), all) : NULL;
        dfile_key_t *key = request_key(&request, fills ? stream->layout : input->layout);
        if (request.inputs[i].in_order)
            tool_check(
                flow_declare_order_by_file(input, key, "have it sorted here, with -i or ( sort )"));
        if (!fills)
            stream = tool_need(flow_read(request.run, input));
        keys[i] = key;
        inputs[i] = (flow_sort_input_t){
            stream, key,
            tool_need(flow_allocate(request.run, key->count, sizeof(dfile_misorder_t *)))};
    }

    /* A key part that is numeric in any input must be numeric in all: gather into the first key,
     * then spread from it. */
    for (size_t i = 0; i < 2 * count; i++)
        dfile_key_agree(keys[0], keys[i % count]);
    for (size_t i = 0; i < inputs[0].key->count && limit > 0; i++)
        check_part(&request, inputs, i);
    dfile_writer_t *writer = front_open_output(&request.output, all);
    tool_check(flow_write_sorted(inputs, count, request.algorithm, writer, limit));
    free(request.inputs);
    return front_finish();
}
