/* dfile_sort: sorts and merges dfiles into one. */
#include "request.h"

enum { OPTION_APPEND = TOOL_LONG_ONLY, OPTION_LIMIT };

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.h],...", false},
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
        "(.a) or descending (.d), and compared by bytes (.a), as a number (.n), or by bytes\n"
        "with empty highest (.h).",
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

int main(int argc, char *argv[])
{
    request_t request = {0};
    tool_start(&tool, argc, argv);
    read_options(&request);
    const uint64_t limit =
        tool_given(OPTION_LIMIT) ? tool_count_argument(OPTION_LIMIT, 0, UINT64_MAX) : UINT64_MAX;

    const size_t count = request.input_count;
    flow_sort_input_t *inputs = tool_need(flow_allocate(request.run, count, sizeof *inputs));
    dfile_layout_t *all = NULL;
    for (size_t i = 0; i < count; i++) {
        flow_input_t *input = front_open_input(&request.inputs[i].dfile);
        inputs[i] = (flow_sort_input_t){input, request_key(&request, input->layout),
                                        request.inputs[i].in_order};
        if (all == NULL)
            all = tool_need(flow_new_layout(request.run, input->layout));
        tool_check(dfile_layout_add_missing(all, input->layout));
    }
    dfile_writer_t *writer = front_open_output(&request.output, all);
    tool_check(flow_sort_dfiles(request.run, inputs, count, request.algorithm, writer, limit));
    free(request.inputs);
    return front_finish();
}
