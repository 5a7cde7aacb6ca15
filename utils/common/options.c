/* The command line: one table gives both getopt_long's arguments and --help. */
#include "options.h"

#include <ctype.h>

#include "dfile/mark.h"
#include "engines.h"
#include "messages.h"
#include "tbox/commit.h"
#include "tbox/machine.h"
#include "tbox/scan.h"
#include "tbox/text.h"

enum { MOST_OPTIONS = 48, HELP_COLUMN = 28 };

enum {
    THREADS = 1024,
    MEMORY,
    STRICT,
    STATS,
    PROGRESS,
    REJECTS,
    REJECTS_TABLE,
    MAX_REJECTS,
    REPLACE_ALL,
    KEEP_OTHERS,
    ONCE,
    HELP,
    VERSION
};

static const struct {
    unsigned traits; /* offered to tools with any of these; 0 for all */
    tool_option_t option;
} common_options[] = {
    {TOOL_READS_RECORDS | TOOL_WRITES_RECORDS,
     {'t', "tag", "%x=VALUE", "fill the tag %x in data paths", true}},
    {TOOL_READS_RECORDS,
     {'x', "input-filter", "FILTER", "read only records that pass: a file, or '( where ... )'",
      false}},
    {TOOL_WRITES_RECORDS, {'z', "output-filter", "FILTER", "write only records that pass", false}},
    {TOOL_READS_RECORDS,
     {REJECTS, "rejects", "FILE", "set bad records aside in FILE and go on", false}},
    {TOOL_READS_RECORDS,
     {REJECTS_TABLE, "rejects-table", "DFILE", "the same, as a dfile that can be read back",
      false}},
    {TOOL_READS_RECORDS, {MAX_REJECTS, "max-rejects", "N", "fail after more than N", false}},
    {TOOL_WRITES_PARTITIONS,
     {REPLACE_ALL, "replace-all", NULL, "remove the partitions that this run does not write",
      false}},
    {TOOL_WRITES_PARTITIONS, {KEEP_OTHERS, "keep-others", NULL, "leave them", false}},
    {TOOL_WRITES_RECORDS | TOOL_WRITES_FILES,
     {ONCE, "once", "ID", "do nothing if a run with this ID has published", false}},
    {0, {THREADS, "threads", "N", "use N threads (default: DFILE_THREADS, or all CPUs)", true}},
    {0, {MEMORY, "memory", "SIZE", "bound sorting and hashing, as 100M or 4G", true}},
    {0, {STRICT, "strict", NULL, "take only plain numbers and ISO times, and no titles", false}},
    {0, {STATS, "stats", NULL, "print counts on stderr", false}},
    {0, {PROGRESS, "progress", NULL, "show progress even if stderr is no terminal", false}},
    {0, {HELP, "help", NULL, "print this help", false}},
    {0, {VERSION, "version", NULL, "print the version", false}},
};

tool_settings_t tool_settings = {.max_rejects = UINT64_MAX};

static const tool_t *tool;
static int argument_count;
static char **arguments;
static const char *last_word; /* as given, for getopt_long moves the words about */
static size_t memory;

static const tool_option_t *options[MOST_OPTIONS];
static const char *given[MOST_OPTIONS]; /* the argument, or "" if it takes none */
static size_t option_count;
static struct option long_options[MOST_OPTIONS + 1];
static size_t long_count;
static char short_options[2 * MOST_OPTIONS + 3];

static void offer(const tool_option_t *option)
{
    options[option_count++] = option;
    if (option->name != NULL)
        long_options[long_count++] = (struct option){
            option->name, option->argument ? required_argument : no_argument, NULL, option->code};
    if (option->code < TOOL_LONG_ONLY) {
        size_t used = strlen(short_options);
        snprintf(short_options + used, sizeof short_options - used, "%c%s", option->code,
                 option->argument ? ":" : "");
    }
}

static bool is_tag_setting(const char *text)
{
    return text[0] == '%' && isalpha((unsigned char)text[1]) && text[2] == '=';
}

/* A first look at the command line, so that even a fault in it fails the program that reads our
 * output. With no -o, the output may be standard output: by default, or by a control file. */
static void expect_outputs(void)
{
    char **words = tbox_new((size_t)argument_count + 1, sizeof *words);
    if (words == NULL) {
        dfile_expect_output("-", NULL);
        tool_die();
    }
    memcpy(words, arguments, (size_t)argument_count * sizeof *words);
    const char *flags = tool->outputs != NULL ? tool->outputs : "o", *names[MOST_OPTIONS];
    size_t count = 0;
    bool defaulted = strchr(flags, 'o') != NULL && !(tool->traits & TOOL_PRINTS);
    dfile_tags_t tags = {0};
    for (int code;
         (code = getopt_long(argument_count, words, short_options, long_options, NULL)) != -1;) {
        if (code == 't' && is_tag_setting(optarg))
            tags.of[(int)optarg[1]] = optarg + strlen("%x=");
        bool names_output =
            code < TOOL_LONG_ONLY ? strchr(flags, code) != NULL : code == REJECTS_TABLE;
        if (names_output && count < MOST_OPTIONS)
            names[count++] = optarg;
        defaulted &= code != 'o';
    }
    optind = 0; /* getopt_long starts afresh */
    free(words);
    for (size_t i = 0; i < count; i++)
        dfile_expect_output(names[i], &tags);
    if (defaulted)
        dfile_expect_output("-", NULL);
}

void options_start(const tool_t *described, int argc, char *argv[])
{
    tool = described;
    argument_count = argc;
    arguments = argv;
    last_word = argv[argc - 1];
    snprintf(short_options, sizeof short_options,
             "%s:", tool->traits & TOOL_TAKES_COMMAND ? "+" : "");
    for (const tool_option_t *option = tool->options; option->code != 0; option++)
        offer(option);
    for (size_t i = 0; i < TBOX_COUNT(common_options); i++)
        if (common_options[i].traits == 0 || (common_options[i].traits & tool->traits))
            offer(&common_options[i].option);
    if (tool->traits & TOOL_WRITES_RECORDS)
        expect_outputs();
}

static void print_lines(const char *text, const char *first_lead, const char *lead, bool named)
{
    tbox_lines_t lines = {.rest = tbox_slice_of(text)};
    for (tbox_slice_t line; tbox_next_raw_line(&lines, &line);)
        printf("%s%s%s%.*s\n", lines.number == 1 ? first_lead : lead, named ? tool->name : "",
               named ? " " : "", (int)line.size, line.data);
}

static void print_help(void)
{
    print_lines(tool->usage, "usage: ", "       ", true);
    printf("\n%s\n\n", tool->summary);
    for (size_t i = 0; i < option_count; i++) {
        const tool_option_t *option = options[i];
        int width = option->code < TOOL_LONG_ONLY
                        ? printf("  -%c%s", option->code, option->name ? ", " : "")
                        : printf("      ");
        if (option->name != NULL)
            width += printf("--%s", option->name);
        if (option->argument != NULL)
            width += printf(" %s", option->argument);
        printf("%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
    }
    if (tool->traits & (TOOL_READS_RECORDS | TOOL_WRITES_RECORDS))
        puts(
            "\nA filter is written '( where ( > $price 500 ) )'. Its operators are = != < <= > >=\n"
            "and or not in between empty is-number starts-with ends-with contains like matches.\n"
            "dfile_expression(5) has them, and the functions for numbers, text and times.");
    puts("\nexample:");
    print_lines(tool->example, "  ", "  ", false);
    printf("\nSee %s(1).\n", tool->name);
}

/* The option's place in the table, or else option_count. */
static size_t find_option(int code)
{
    size_t index = 0;
    while (index < option_count && options[index]->code != code)
        index++;
    return index;
}

/* The option as a user would write it. */
static const char *spelling(int code)
{
    static char text[32];
    if (code < TOOL_LONG_ONLY)
        snprintf(text, sizeof text, "-%c", code);
    else
        snprintf(text, sizeof text, "--%s", options[find_option(code)]->name);
    return text;
}

static void check_argument(int code, int status)
{
    if (status < 0)
        tool_usage_error("%s: %s", spelling(code), tbox_error());
}

const char *tool_argument(int code)
{
    return given[find_option(code)];
}

bool tool_given(int code)
{
    return tool_argument(code) != NULL;
}

const char *tool_required(int code)
{
    const char *argument = tool_argument(code);
    if (argument == NULL)
        tool_usage_error("%s %s is required", spelling(code), options[find_option(code)]->argument);
    return argument;
}

void tool_refuse_beside(int code, const char *flags)
{
    for (const char *flag = flags; *flag != '\0'; flag++)
        if (tool_given(*flag))
            tool_usage_error("-%c cannot go with %s, whose file says what to do; leave one out",
                             *flag, spelling(code));
}

uint64_t tool_count_argument(int code, uint64_t least, uint64_t most)
{
    uint64_t count;
    check_argument(code, tbox_parse_count(tbox_slice_of(tool_required(code)), least, most, &count));
    return count;
}

size_t tool_letter_argument(int code, const char *letters)
{
    const char *argument = tool_required(code);
    for (size_t i = 0; letters[i] != '\0'; i++)
        if (tbox_lower(argument[0]) == tbox_lower(letters[i]) && argument[1] == '\0')
            return i;
    tool_usage_error("%s: %s is not one of the letters %s", spelling(code),
                     tbox_show(tbox_slice_of(argument)).text, letters);
}

static void add_tag(const char *tag)
{
    if (!is_tag_setting(tag))
        tool_usage_error("-t: %s is not of the form %%x=VALUE", tbox_show(tbox_slice_of(tag)).text);
    tool_check(tbox_strings_add(&tool_settings.tags, tbox_slice_of(tag)));
}

static void take_common_option(int code)
{
    switch (code) {
    case 't':
        add_tag(optarg);
        break;
    case 'x':
        tool_settings.input_filter = optarg;
        break;
    case 'z':
        tool_settings.output_filter = optarg;
        break;
    case REJECTS:
        tool_settings.rejects = optarg;
        break;
    case REJECTS_TABLE:
        tool_settings.rejects_table = optarg;
        break;
    case MAX_REJECTS:
        tool_settings.max_rejects = tool_count_argument(code, 0, UINT64_MAX);
        break;
    case ONCE:
        if (optarg[0] == '\0' || strlen(optarg) > TBOX_LONGEST_ID)
            tool_usage_error("--once: an ID has from 1 to %d bytes", TBOX_LONGEST_ID);
        tool_settings.once = optarg;
        tool_settings.once_is_option = true;
        break;
    case THREADS:
        tool_settings.threads = (unsigned)tool_count_argument(code, 1, TBOX_MOST_THREADS);
        break;
    case MEMORY:
        check_argument(code, tbox_parse_size(tbox_slice_of(optarg), &memory));
        break;
    case STRICT:
        /* The programs that this one runs are strict too. */
        if (setenv("DFILE_STRICT", "1", 1) < 0)
            tool_fail("out of memory");
        break;
    case REPLACE_ALL:
        tool_settings.replace_all = true;
        break;
    case KEEP_OTHERS:
        tool_settings.keep_others = true;
        break;
    case STATS:
        tool_settings.stats = true;
        break;
    case PROGRESS:
        tool_settings.progress = true;
        break;
    case HELP:
        print_help();
        exit(tool_end());
    default:
        printf("%s (DFILE Tools) %s\n", tool->name, DFILE_VERSION);
        printf("workbooks: %s\n", ENGINE_FOR_WORKBOOKS);
        printf("gzip: %s\nregular expressions: %s\nvector instructions: %s\n", ENGINE_FOR_GZIP,
               ENGINE_FOR_REGEX, tbox_scanner()->name);
        exit(tool_end());
    }
}

static bool is_strict(void)
{
    const char *setting = getenv("DFILE_STRICT");
    if (setting == NULL || setting[0] == '\0' || strcmp(setting, "0") == 0)
        return false;
    if (strcmp(setting, "1") != 0)
        tool_fail("DFILE_STRICT: %s is neither 0 nor 1", tbox_show(tbox_slice_of(setting)).text);
    return true;
}

static void finish_options(void)
{
    tool_settings.strict = is_strict();
    if (tool_settings.strict)
        tbox_set_strict();
    if (optind < argument_count && !(tool->traits & (TOOL_TAKES_OPERANDS | TOOL_TAKES_COMMAND)))
        tool_usage_error("unexpected argument %s",
                         tbox_show(tbox_slice_of(arguments[optind])).text);
    if (tool_settings.max_rejects != UINT64_MAX && !tool_given(REJECTS) &&
        !tool_given(REJECTS_TABLE))
        tool_usage_error("--max-rejects needs --rejects FILE");
    if (tool_settings.replace_all && tool_settings.keep_others)
        tool_usage_error("give only one of --replace-all and --keep-others");
    const char *once = getenv("DFILE_ONCE");
    if (!tool_given(ONCE) && find_option(ONCE) < option_count && once != NULL && once[0] != '\0')
        tool_settings.once = once;
    if (tool_settings.threads == 0)
        tool_settings.threads = (unsigned)tool_check(tbox_default_threads());
}

static noreturn void refuse_option(int code)
{
    if (code == ':')
        tool_usage_error("%s needs an argument", last_word);
    const char *word = arguments[optind - 1];
    if (optopt == ':' && (tool->traits & TOOL_TAKES_OPERANDS))
        tool_usage_error("unknown option -:; for standard input with options, write -- before it");
    if (optopt > 0 && optopt < TOOL_LONG_ONLY && strncmp(word, "--", 2) != 0)
        tool_usage_error("unknown option -%c", optopt);
    tool_usage_error("unknown option %s", word);
}

static bool is_common(const tool_option_t *option)
{
    for (size_t i = 0; i < TBOX_COUNT(common_options); i++)
        if (option == &common_options[i].option)
            return true;
    return false;
}

int tool_next_option(void)
{
    for (int code; (code = getopt_long(argument_count, arguments, short_options, long_options,
                                       NULL)) != -1;) {
        size_t index = find_option(code);
        if (index == option_count)
            refuse_option(code);
        const tool_option_t *option = options[index];
        if (given[index] != NULL && option->argument != NULL && !option->repeats)
            tool_usage_error("%s may be given only once", spelling(code));
        given[index] = option->argument != NULL ? optarg : "";
        if (!is_common(option))
            return code;
        take_common_option(code);
    }
    finish_options();
    return -1;
}

void tool_read_options(void)
{
    while (tool_next_option() != -1)
        continue;
}

size_t tool_memory(void)
{
    if (memory == 0)
        tool_check(tbox_default_memory(&memory));
    return memory;
}
