/* dfile_sort: sorts and merges dfiles into one. */
#include <inttypes.h>

#include "feed.h"
#include "request.h"

enum { OPTION_APPEND = TOOL_LONG_ONLY };

enum { MOST_OPEN_MEMBERS = 128 };

static const tool_option_t options[] = {
    {'k', "key", "FIELDS", "the key: FIELD[.a|.d][.a|.n|.h],...", false},
    {'i', "input", "DFILE", "an input to sort; may repeat", true},
    {'m', "merge", "DFILE", "an input that is in order already; may repeat", true},
    {'o', "output", "DFILE", "the output", false},
    {OPTION_APPEND, "append", NULL, "add to the output in place of replacing it", false},
    {'a', "algorithm", "I|S|M|Q|H", "insertion, Shell, merge, quick or heap sort, not radix",
     false},
    {'c', "control", "FILE", "take the key, inputs and output from a control file", false},
    {0},
};

static const tool_t tool = {
    .name = "dfile_sort",
    .usage = "[OPTION...] -k FIELDS {-i DFILE | -m DFILE}... -o DFILE\n"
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
        tool_usage_error("-i DFILE or -m DFILE is required");
    for (size_t i = 0; i < request->input_count; i++) {
        job_dfile_t *dfile = &request->inputs[i].dfile;
        *dfile = job_dfile(dfile->name, tool_settings.input_filter);
    }
    request->output = job_dfile(tool_required('o'), tool_settings.output_filter);
}

static void read_options(request_t *request)
{
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 'i' || option == 'm')
            request_add_input(request, (job_dfile_t){.name = optarg}, option == 'm');
    if (tool_given('a'))
        request->algorithm = TBOX_INSERTION_SORT + tool_letter_argument('a', "ISMQH");
    if (!tool_given('c')) {
        complete_request(request);
    } else {
        if (tool_given('k') || request->input_count > 0 || tool_given('o'))
            tbox_warn("-k, -i, -m and -o are ignored beside -c");
        request->input_count = 0;
        request_read_control(request, tool_argument('c'));
    }
    request->output.append |= tool_given(OPTION_APPEND);
}

static tbox_sorter_t *new_sorter(const request_t *request, size_t memory)
{
    const tbox_sort_plan_t plan = {
        .memory = memory - tbox_min(job_reader_memory(tool_settings.threads), memory / 2),
        .threads = tool_settings.threads,
        .algorithm = request->algorithm,
        .most_open_sources = tbox_min(job_most_open_files(), MOST_OPEN_MEMBERS),
    };
    return tool_need(tbox_sorter_new(&plan));
}

static feed_t *open_inputs(const request_t *request)
{
    feed_t *feeds = tool_need(tbox_new(request->input_count, sizeof *feeds));
    for (size_t i = 0; i < request->input_count; i++) {
        feeds[i].input = job_open_input(&request->inputs[i].dfile);
        feeds[i].key = request_key(request, feeds[i].input->layout);
        if (request->inputs[i].in_order)
            feed_set_aside(&feeds[i]);
    }
    return feeds;
}

/* The files of a merge are read side by side, so each needs fewer threads the more there are. */
static unsigned threads_for_a_member(const request_t *request, const feed_t feeds[], size_t memory)
{
    size_t members = 0;
    for (size_t i = 0; i < request->input_count; i++)
        members += request->inputs[i].in_order ? feeds[i].input->paths.count : 0;
    members = tbox_max(members, 2);
    return job_threads_within(memory / members, 1,
                              (unsigned)tbox_max(2 * tool_settings.threads / members, 1));
}

static void write_sorted(tbox_sorter_t *sorter, dfile_writer_t *writer)
{
    tool_check(tbox_sorter_finish(sorter, TBOX_BY_BLOCK));
    for (tbox_sorted_block_t block; tool_check(tbox_sorter_next_block(sorter, &block)) > 0;) {
        tool_check(dfile_writer_write(writer, block.bytes, block.count));
        tool_progress("%" PRIu64 " records written", dfile_writer_counts(writer).written);
    }
}

int main(int argc, char *argv[])
{
    request_t request = {0};
    tool_start(&tool, argc, argv);
    read_options(&request);
    size_t memory = tool_memory();
    tool_settings.threads = job_threads_within(memory, 2, tool_settings.threads);

    feed_t *feeds = open_inputs(&request);
    dfile_writer_t *writer = job_open_output(&request.output, feeds[0].input->layout);
    for (size_t i = 0; i < request.input_count; i++)
        feeds[i].encoder = tool_need(dfile_writer_encoder(writer, feeds[i].input->layout));

    tbox_sorter_t *sorter = new_sorter(&request, memory);
    unsigned member_threads = threads_for_a_member(&request, feeds, memory);
    for (size_t i = 0; i < request.input_count; i++) {
        if (request.inputs[i].in_order)
            feed_sorted(&feeds[i], sorter, member_threads);
        else
            feed_unsorted(&feeds[i], sorter);
    }
    write_sorted(sorter, writer);

    tbox_sorter_free(sorter);
    for (size_t i = 0; i < request.input_count; i++)
        feed_free(&feeds[i]);
    free(feeds);
    free(request.inputs);
    return job_finish();
}
