/* A dry run is a real one but for its commit, so it meets the faults that the real one would. */
#include <inttypes.h>

#include "../execution/state.h"
#include "../language/parser.h"
#include "flow/inspect.h"
#include "visit.h"

static int report_output(const flow_opened_t *output, tbox_buffer_t *report)
{
    const dfile_layout_t *layout = dfile_writer_layout(output->writer);
    const uint64_t count = dfile_writer_counts(output->writer).written;
    int status = tbox_buffer_format(report, "%s: %" PRIu64 " record%s would be %s, with ",
                                    output->input.name, count, tbox_plural(count),
                                    dfile_writer_appends(output->writer) ? "appended" : "written");
    for (size_t field = 0; field < layout->count && status == 0; field++)
        status = flow_show_value(report, tbox_slice_of(layout->names[field])) < 0
                     ? -1
                     : tbox_buffer_format(report, "%s", field + 1 < layout->count ? ", " : "\n");
    return status;
}

static int report_rejects(const flow_input_t *input, tbox_buffer_t *report)
{
    const uint64_t count = input->counts.rejected;
    return count > 0 ? tbox_buffer_format(report, "%s: %" PRIu64 " record%s would be rejected\n",
                                          input->name, count, tbox_plural(count))
                     : 0;
}

int flow_dry_run(flow_parser_t *parser, tbox_buffer_t *report)
{
    flow_run_t *run = parser->run;
    run->is_rehearsal = true;
    if (flow_bind(parser) < 0 || flow_parse_execute(parser) < 0 || flow_check_outcome(run) < 0)
        return -1;
    for (size_t i = 0; i < run->opened_count; i++) {
        const flow_opened_t *opened = run->opened[i];
        if ((opened->writer != NULL ? report_output(opened, report)
                                    : report_rejects(&opened->input, report)) < 0)
            return -1;
    }
    return 0;
}
