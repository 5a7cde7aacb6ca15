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
            {'c', "control", "FILE", "the fields, one a line: FIELD:START:LENGTH:TRIM", false},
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

typedef struct {
    const char *control, *input, *output;
    size_t length;
    bool pad, raw;
} options_t;

static options_t read_options(void)
{
    options_t options = {0};
    for (int option; (option = tool_next_option()) != -1;) {
        switch (option) {
        case 'c':
            options.control = optarg;
            break;
        case 'i':
            options.input = optarg;
            break;
        case 'o':
            options.output = optarg;
            break;
        case 'l':
            options.length = tool_count_argument(1, DFILE_LONGEST_RECORD);
            break;
        case PAD:
            options.pad = true;
            break;
        default:
            options.raw = true;
        }
    }
    tool_require(options.control, "-c CONTROL");
    tool_require(options.input, "-i FILE");
    tool_require(options.output, "-o DFILE");
    if (options.pad && options.length > 0)
        tool_usage_error("--pad is for reading by lines, so it takes no -l");
    return options;
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    const options_t options = read_options();
    fixed_file_t file = {.fixed = {.length = options.length, .pads = options.pad}};
    fixed_file_load(&file, options.input, options.control);
    file.entry.raw = options.raw;
    file.entry.format.tolerant = !options.raw;

    const job_dfile_t from = job_dfile(options.input, tool_settings.input_filter);
    const job_dfile_t to = job_dfile(options.output, tool_settings.output_filter);
    const job_input_t *input = job_open_input_entry(&from, &file.entry);
    dfile_writer_t *writer = job_open_output(&to, input->layout);
    const dfile_encoder_t *encoder = tool_need(dfile_writer_encoder(writer, input->layout));
    job_stream(input->reader, NULL, NULL, encoder, writer);

    int status = job_finish();
    fixed_file_free(&file);
    return status;
}
