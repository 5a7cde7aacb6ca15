/* fixed2dfile: read fixed-length records. */
#include "fixed_file.h"
#include "front.h"

enum { PAD = TOOL_LONG_ONLY, RAW, ALLOW_EMPTY };

static const tool_t tool = {
    .name = "fixed2dfile",
    .usage = "-c CONTROL [-l LENGTH] [-i FILE] [-o DFILE] [OPTION...]",
    .summary = "Cut fixed-length records into fields, and write them to a dfile.",
    .example = "printf 'id:0:6:L\\nname:6:20:R\\n' >staff.ctl\n"
               "fixed2dfile -c staff.ctl -i staff.txt -o staff.csv",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the fields, one a line: FIELD:START:LENGTH:TRIM", false},
            {'i', "input", "FILE", "the file to read (default: -)", false},
            {'o', "output", "DFILE", "the dfile to write (default: -)", false},
            {'l', "length", "N", "the bytes in a record, with any newline (default: a line)",
             false},
            {PAD, "pad", NULL, "take a short line to end in spaces", false},
            {RAW, "raw", NULL, "make no allowance for a BOM, CR or empty line", false},
            {ALLOW_EMPTY, "allow-empty", NULL, "let a pipe with no bytes empty the output", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    const char *path = tool_given('i') ? tool_argument('i') : "-";
    if (tool_given(PAD) && tool_given('l'))
        tool_usage_error("--pad is for reading by lines, so it takes no -l");

    fixed_file_t file = {0};
    if (tool_given('l'))
        file.fixed.length = tool_count_argument('l', 1, DFILE_LONGEST_RECORD);
    fixed_file_load(&file, path, control);
    if (tool_given(PAD))
        file.fixed.shortest = 0;
    file.entry.raw = tool_given(RAW);
    file.entry.allow_empty = tool_given(ALLOW_EMPTY);
    file.entry.format.tolerant = !file.entry.raw;

    flow_run_t *run = front_start();
    flow_dfile_t from = front_input();
    const flow_dfile_t to = front_output();
    from.entry = &file.entry;
    tool_need(flow_write_dfile(tool_need(flow_read(run, front_open_input(&from))), &to));

    int status = front_finish();
    fixed_file_free(&file);
    return status;
}
