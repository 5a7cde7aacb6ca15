/* dfile_info: list, explain and check the catalog. */
#include "info.h"

static const tool_t tool = {
    .name = "dfile_info",
    .usage = "[-n]\n[-f] [-t %x=VALUE]... DFILE...\n-c",
    .summary = "List the catalog, show what a dfile's name stands for, or check every entry.",
    .example = "dfile_info -t %p=3 usage.sorted",
    .options =
        (const tool_option_t[]){
            {'c', "check", NULL, "check every entry, and report all faults", false},
            {'f', "fields", NULL, "print only the dfile's fields, one a line", false},
            {'n', "names", NULL, "list only the names, one a line", false},
            {'t', "tag", "%x=VALUE", "fill the tag %x; any other matches all files", true},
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

int main(int argc, char *argv[])
{
    tool_start(&tool, argc, argv);
    dfile_tags_t tags = {0};
    for (int option; (option = tool_next_option()) != -1;)
        if (option == 't')
            set_tag(&tags, optarg);
    const bool check = tool_given('c'), fields_only = tool_given('f'), names_only = tool_given('n');
    const bool named = optind < argc;
    if (check + names_only + named > 1)
        tool_usage_error("give only one of -c, -n and the names of dfiles");
    if (fields_only && !named)
        tool_usage_error("-f needs the name of a dfile");

    size_t faults = named ? 0 : check ? check_catalog() : list_catalog(names_only);
    for (int i = optind; i < argc; i++) {
        if (i > optind && !fields_only)
            putchar('\n');
        show_entry(argv[i], &tags, fields_only);
    }
    tool_end();
    return faults > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
