/* --profile and --guess-layout: one pass over a dfile's records, and what it shows of each field.
 */
#include <inttypes.h>

#include "dfile/reader.h"
#include "info.h"
#include "likely_type.h"
#include "tally.h"
#include "tbox/text.h"

/* More would seldom make a count exact that is of interest, and would slow the rest. */
enum { MOST_MEMORY = 128 << 20, LEAST_MEMORY = 1 << 20 };

typedef struct {
    dfile_entry_t *entry;
    uint64_t record_count;
    likely_type_t *types;
    bool is_tallied;
    tally_t tally;
} profile_t;

static void add_batch(profile_t *profile, const dfile_batch_t *batch)
{
    profile->record_count += batch->count;
    for (size_t field = 0; field < batch->field_count; field++) {
        for (size_t position = 0; position < batch->count; position++) {
            const tbox_slice_t value = dfile_batch_value(batch, position, field);
            if (value.size == 0)
                continue;
            likely_type_add(&profile->types[field], value);
            if (profile->is_tallied)
                tally_add(&profile->tally, field, value);
        }
    }
}

static void read_records(profile_t *profile, const dfile_tags_t *tags)
{
    tbox_strings_t paths = {0};
    tool_check(dfile_entry_inputs(profile->entry, tags, &paths));
    const dfile_reader_options_t options = {tags, .threads = tool_settings.threads};
    dfile_reader_t *reader =
        tool_need(dfile_reader_open(profile->entry, paths.items, paths.count, &options));

    const dfile_layout_t *layout = profile->entry->layout;
    profile->types = tool_need(tbox_new(layout->count, sizeof *profile->types));
    for (size_t field = 0; field < layout->count; field++)
        likely_type_start(&profile->types[field], layout->types[field]);
    const size_t memory = tbox_min(tool_memory(), MOST_MEMORY);
    if (profile->is_tallied)
        tally_start(&profile->tally, layout->count, tbox_max(memory, LEAST_MEMORY));

    for (dfile_batch_t *batch; tool_check(dfile_reader_next(reader, &batch)) > 0;)
        add_batch(profile, batch);
    dfile_reader_close(reader);
    tbox_strings_free(&paths);
}

static void free_profile(profile_t *profile)
{
    for (size_t field = 0; field < profile->entry->layout->count; field++)
        likely_type_free(&profile->types[field]);
    free(profile->types);
    tally_free(&profile->tally);
    dfile_entry_free(profile->entry);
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
static void print_commonest(const field_tally_t *tally, bool is_text)
{
    for (size_t i = 0; i < COMMONEST_SHOWN && tally->commonest[i].count > 1; i++) {
        print_label(i == 0 ? "commonest" : "");
        print_value(tally->commonest[i].value, is_text);
        printf(" (%s%" PRIu64 ")\n", tally->is_estimate ? "at least " : "",
               tally->commonest[i].count);
    }
}

static void print_field(const profile_t *profile, size_t field)
{
    const likely_type_t *type = &profile->types[field];
    const field_tally_t *tally = &profile->tally.fields[field];
    const type_verdict_t verdict = likely_type_verdict(type);
    printf("\n%s\n", profile->entry->layout->names[field]);
    print_label("type");
    printf("%s%s\n", verdict.text,
           verdict.is_ambiguous ? " (dates, with the day first or the month)" : "");
    print_label("empty");
    printf("%" PRIu64 "\n", profile->record_count - type->count);
    print_label("distinct");
    printf("%s%" PRIu64 "\n", tally->is_estimate ? "about " : "",
           tally->distinct < type->count ? tally->distinct : type->count);
    for (int greatest = 0; greatest < 2 && type->count > 0; greatest++) {
        print_label(greatest ? "greatest" : "least");
        print_value(tbox_buffer_slice(&verdict.extremes->texts[greatest]), verdict.is_text);
        putchar('\n');
    }
    print_commonest(tally, verdict.is_text);
}

void show_profile(const char *name, const dfile_tags_t *tags)
{
    profile_t profile = {tool_need(dfile_entry_find(name)), .is_tallied = true};
    read_records(&profile, tags);
    tally_finish(&profile.tally);
    printf("%s: %" PRIu64 " record%s\n", profile.entry->name, profile.record_count,
           tbox_plural(profile.record_count));
    for (size_t field = 0; field < profile.entry->layout->count; field++)
        print_field(&profile, field);
    free_profile(&profile);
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
    profile_t profile = {.entry = tool_need(dfile_entry_find(name))};
    if (profile.entry->schema != NULL)
        tool_fail("%s has a typed layout already: %s", profile.entry->name,
                  profile.entry->layout_path);
    read_records(&profile, tags);
    puts("( layout");
    for (size_t field = 0; field < profile.entry->layout->count; field++) {
        const likely_type_t *type = &profile.types[field];
        const type_verdict_t verdict = likely_type_verdict(type);
        if (verdict.is_ambiguous)
            puts("  ; The next field holds dates, but the day could be first, or the month.");
        fputs("  ( field ", stdout);
        print_name(profile.entry->layout->names[field]);
        if (!verdict.is_text)
            printf(" ( %s )", verdict.text);
        const bool is_always_there = type->count > 0 && type->count == profile.record_count;
        puts(is_always_there ? " ( required ) )" : " )");
    }
    puts(")");
    free_profile(&profile);
}
