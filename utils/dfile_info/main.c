/* dfile_info: list, explain and check the catalog, and describe a dfile's data. */
#include "engines.h"
#include "info.h"
#include "tbox/commit.h"

enum { PROFILE = TOOL_LONG_ONLY, GUESS_LAYOUT, RECOVER, KEEP };

static const tool_t tool = {
    .name = "dfile_info",
    .usage = "[-n]\n[-f] [-t %x=VALUE]... DFILE...\n--profile|--guess-layout [-t %x=VALUE]... "
             "DFILE\n-c\n"
             "[--keep] --recover DIRECTORY",
    .summary = "List or check the catalog, or show what a dfile is and what it holds.",
    .example = "dfile_info -t %p=3 usage.sorted",
    .options =
        (const tool_option_t[]){
            {'c', "check", NULL, "check every entry, and report all faults", false},
            {'f', "fields", NULL, "print only the dfile's fields, one a line", false},
            {'n', "names", NULL, "list only the names, one a line", false},
            {'t', "tag", "%x=VALUE", "fill the tag %x; any other matches all files", true},
            {PROFILE, "profile", NULL, "read the data, and describe each field's values", false},
            {GUESS_LAYOUT, "guess-layout", NULL, "print a typed layout that the data passes",
             false},
            {RECOVER, "recover", "DIRECTORY", "put back the files of runs that were cut short",
             false},
            {KEEP, "keep", NULL, "accept as they are those that cannot be put back", false},
            {0},
        },
    .traits = TOOL_TAKES_OPERANDS,
};

static void set_tag(dfile_tags_t *tags, const char *setting)
{
    if (strcspn(setting, "=") != 2 || setting[2] != '=' ||
        dfile_tags_set(tags, (char[]){setting[0], setting[1], '\0'}, setting + 3) < 0)
        tool_usage_error("-t: %s is not of the form %%x=VALUE",
                         tbox_show(tbox_slice_of(setting)).text);
}

static void read_data(int name_count, char *names[], const dfile_tags_t *tags)
{
    if (tool_given(PROFILE) + tool_given(GUESS_LAYOUT) + tool_given('f') > 1)
        tool_usage_error("give only one of --profile, --guess-layout and -f");
    if (name_count != 1)
        tool_usage_error("--profile and --guess-layout take the name of one dfile");
    if (tool_given(PROFILE))
        show_profile(names[0], tags);
    else
        guess_layout(names[0], tags);
}

static void recover(const char *directory)
{
    const int count = tool_check(tbox_recover_directory(directory, tool_given(KEEP)));
    if (count > 0)
        printf("%s: settled %d run%s that had not finished\n", directory, count,
               tbox_plural((uint64_t)count));
}

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    engines_install();
    dfile_tags_t tags = {0};
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 't')
            set_tag(&tags, optarg);
    const bool check = tool_given('c'), fields_only = tool_given('f'), names_only = tool_given('n');
    const bool named = optind < argc;
    if (check + names_only + named + tool_given(RECOVER) > 1)
        tool_usage_error("give only one of -c, -n, --recover and the names of dfiles");
    if (tool_given(KEEP) && !tool_given(RECOVER))
        tool_usage_error("--keep needs --recover DIRECTORY");
    if (fields_only && !named)
        tool_usage_error("-f needs the name of a dfile");

    if (tool_given(PROFILE) || tool_given(GUESS_LAYOUT)) {
        read_data(argc - optind, argv + optind, &tags);
        return tool_end();
    }
    if (tool_given(RECOVER)) {
        recover(tool_argument(RECOVER));
        return tool_end();
    }

    size_t faults = named ? 0 : check ? check_catalog() : list_catalog(names_only);
    for (int i = optind; i < argc; i++) {
        if (i > optind && !fields_only)
            putchar('\n');
        show_entry(argv[i], &tags, fields_only);
    }
    tool_end();
    return faults > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
