/* fixed2dfile: read fixed-length records. */
#include "fixed_file.h"
#include "job.h"

enum { PAD = TOOL_LONG_ONLY, RAW };

static const tool_t tool = {
    .name = "fixed2dfile",
    .usage = "-c CONTROL [-l LENGTH] -i FILE -o DFILE [OPTION...]",
    .summary = "Cut fixed-length records into fields, and write them to a dfile.",
    .example = "printf 'id:0:6:L\\nname:6:20:R\\n' >staff.ctl\n"
               "fixed2dfile -c staff.ctl -i staff.txt -o staff.csv",
    .options =
        (const tool_option_t[]){
            {'c', "control", "CONTROL", "the fields, one a line: FIELD:START:LENGTH:TRIM", false},
            {'i', "input", "FILE", "the file to read", false},
            {'o', "output", "DFILE", "the dfile to write", false},
            {'l', "length", "N", "the bytes in a record, with any newline (default: a line)",
             false},
            {PAD, "pad", NULL, "take a short line to end in spaces", false},
            {RAW, "raw", NULL, "make no allowance for a BOM, CR or empty line", false},
            {0},
        },
    .traits = TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
};

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    tool_read_options();
    const char *control = tool_required('c');
    const job_dfile_t from = job_dfile(tool_required('i'), tool_settings.input_filter);
    const job_dfile_t to = job_dfile(tool_required('o'), tool_settings.output_filter);
    if (tool_given(PAD) && tool_given('l'))
        tool_usage_error("--pad is for reading by lines, so it takes no -l");

    fixed_file_t file = {0};
    if (tool_given('l'))
        file.fixed.length = tool_count_argument('l', 1, DFILE_LONGEST_RECORD);
    fixed_file_load(&file, from.name, control);
    if (tool_given(PAD))
        file.fixed.shortest = 0;
    file.entry.raw = tool_given(RAW);
    file.entry.format.tolerant = !file.entry.raw;

    const job_input_t *input = job_open_input_entry(&from, &file.entry);
    dfile_writer_t *writer = job_open_output(&to, input->layout);
    const dfile_encoder_t *encoder = tool_need(dfile_writer_encoder(writer, input->layout));
    job_stream(input->reader, NULL, NULL, encoder, writer);

    int status = job_finish();
    fixed_file_free(&file);
    return status;
}
