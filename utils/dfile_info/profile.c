/* --profile and --guess-layout: one pass over a dfile's records, and what it shows of each field.
 */
#include <inttypes.h>

#include "flow/profile.h"
#include "front.h"
#include "info.h"
#include "tbox/text.h"

/* More would seldom make a count exact that is of interest, and would slow the rest. */
enum { MOST_MEMORY = 128 << 20, LEAST_MEMORY = 1 << 20 };

/* The profile lasts until front_abandon. */
static const flow_profile_t *make_profile(dfile_entry_t *entry, const dfile_tags_t *tags,
                                          size_t tally_memory)
{
    flow_run_t *run = front_start();
    const flow_dfile_t from = {entry->name, entry, .tags = *tags};
    const flow_profile_t *profile =
        tool_need(flow_profile(flow_read(run, front_open_input(&from)), tally_memory));
    tool_check(flow_execute(run));
    tool_clear_progress();
    return profile;
}

static void print_label(const char *label)
{
    printf("  %-9s  ", label);
}

/* Text is in quotes, so that its spaces and control characters show. */
static void print_value(tbox_slice_t value, bool is_text)
{
    if (is_text)
        fputs(tbox_show(value).text, stdout);
    else
        printf("%.*s", (int)value.size, value.data);
}

/* A value that was seen once is no commoner than any other. */
static void print_commonest(const flow_field_profile_t *field)
{
    for (size_t i = 0; i < FLOW_COMMONEST_COUNT && field->commonest[i].count > 1; i++) {
        print_label(i == 0 ? "commonest" : "");
        print_value(field->commonest[i].value, field->is_text);
        printf(" (%s%" PRIu64 ")\n", field->is_estimate ? "at least " : "",
               field->commonest[i].count);
    }
}

static void print_field(const flow_profile_t *profile, size_t index)
{
    const flow_field_profile_t *field = &profile->fields[index];
    printf("\n%s\n", profile->layout->names[index]);
    print_label("type");
    printf("%s%s\n", field->type,
           field->is_ambiguous ? " (dates, with the day first or the month)" : "");
    print_label("empty");
    printf("%" PRIu64 "\n", profile->record_count - field->count);
    print_label("distinct");
    printf("%s%" PRIu64 "\n", field->is_estimate ? "about " : "", field->distinct);
    for (int greatest = 0; greatest < 2 && field->count > 0; greatest++) {
        print_label(greatest ? "greatest" : "least");
        print_value(field->extremes[greatest], field->is_text);
        putchar('\n');
    }
    print_commonest(field);
}

void show_profile(const char *name, const dfile_tags_t *tags)
{
    dfile_entry_t *entry = tool_need(dfile_entry_find(name));
    const size_t memory = tbox_max(tbox_min(tool_memory(), MOST_MEMORY), LEAST_MEMORY);
    const flow_profile_t *profile = make_profile(entry, tags, memory);
    printf("%s: %" PRIu64 " record%s\n", entry->name, profile->record_count,
           tbox_plural(profile->record_count));
    for (size_t field = 0; field < profile->layout->count; field++)
        print_field(profile, field);
    front_abandon();
    dfile_entry_free(entry);
}

static void print_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    if (name[0] != '\0' && name[strspn(name, plain)] == '\0') {
        fputs(name, stdout);
        return;
    }
    if (tbox_ends_ignoring_case(tbox_slice_of(name), "\\"))
        tool_fail("a typed layout cannot name the field %s, which ends in a backslash", name);
    putchar('"');
    for (; *name != '\0'; name++) {
        if (*name == '"')
            putchar('\\');
        putchar(*name);
    }
    putchar('"');
}

void guess_layout(const char *name, const dfile_tags_t *tags)
{
    dfile_entry_t *entry = tool_need(dfile_entry_find(name));
    if (entry->schema != NULL)
        tool_fail("%s has a typed layout already: %s", entry->name, entry->layout_path);
    const flow_profile_t *profile = make_profile(entry, tags, 0);
    puts("( layout");
    for (size_t i = 0; i < profile->layout->count; i++) {
        const flow_field_profile_t *field = &profile->fields[i];
        if (field->is_ambiguous)
            puts("  ; The next field holds dates, but the day could be first, or the month.");
        fputs("  ( field ", stdout);
        print_name(profile->layout->names[i]);
        if (!field->is_text)
            printf(" ( %s )", field->type);
        const bool is_always_there = field->count > 0 && field->count == profile->record_count;
        puts(is_always_there ? " ( required ) )" : " )");
    }
    puts(")");
    front_abandon();
    dfile_entry_free(entry);
}
