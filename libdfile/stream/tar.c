/* Asking tar which files an archive has. */
#include "tar.h"

#include "dfile/compression.h"
#include "tbox/text.h"

typedef struct {
    char type;          /* as ls -l gives it, or 'h' for a hard link */
    const char *target; /* of a link */
} member_t;

/* The arrays run in step, in the archive's order, and point into the lines of its listing. */
typedef struct {
    const char **names;
    member_t *members;
    size_t count;
} listing_t;

/* Takes the next C string from a line, in place. Returns NULL if there is none. */
static const char *take_string(char **rest)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    char *const start = strchr(*rest, '"');
    if (start == NULL)
        return NULL;
    char *from = start + 1, *to = start;
    for (; *from != '"' && *from != '\0'; from++) {
        if (from[0] != '\\' || from[1] == '\0') {
            *to++ = *from;
        } else if (strspn(++from, "01234567") >= 3) {
            *to++ = (char)((from[0] - '0') << 6 | (from[1] - '0') << 3 | (from[2] - '0'));
            from += 2;
        } else {
            const char *letter = strchr(letters, *from);
            *to++ = *(letter != NULL ? &controls[letter - letters] : from);
        }
    }
    *rest = from + (*from == '"');
    *to = '\0';
    return start;
}

/* A line starts with the type. Its only strings are the name and a link's target, so neither the
 * columns nor the language of the listing matter. */
static void add_member(listing_t *listing, char *line)
{
    const char type = line[0], *name = take_string(&line), *target = take_string(&line);
    if (name == NULL)
        return;
    listing->names[listing->count] = name;
    listing->members[listing->count++] = (member_t){type, target != NULL ? target : ""};
}

static int list_members(listing_t *listing, const tbox_strings_t *lines)
{
    if ((listing->names = tbox_new(lines->count, sizeof *listing->names)) == NULL ||
        (listing->members = tbox_new(lines->count, sizeof *listing->members)) == NULL)
        return -1;
    for (size_t i = 0; i < lines->count; i++)
        add_member(listing, lines->items[i]);
    return 0;
}

static tbox_slice_t without_dot_slash(const char *name)
{
    return tbox_slice_of(strncmp(name, "./", 2) == 0 ? name + 2 : name);
}

static bool is_same_name(const char *a, const char *b)
{
    return tbox_slice_equal(without_dot_slash(a), without_dot_slash(b));
}

static ssize_t choose_member(const listing_t *listing, const char *wanted)
{
    ssize_t chosen = -1;
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        tbox_slice_t bare = without_dot_slash(name);
        const dfile_compression_t *compression = dfile_compression_of(bare);
        if (compression != NULL)
            bare.size -= strlen(compression->suffix);
        if (listing->members[i].type == 'd' ||
            !(is_same_name(name, wanted) || tbox_slice_equal(bare, without_dot_slash(wanted))))
            continue;
        if (chosen >= 0 && strcmp(listing->names[chosen], name) != 0)
            return tbox_fail("the archive holds both %s and %s", listing->names[chosen], name);
        chosen = (ssize_t)i;
    }
    if (chosen < 0)
        tbox_fail_unknown("archive member", tbox_slice_of(wanted), listing->names, listing->count);
    return chosen;
}

/* A hard link holds no data: that is with the latest member before it that has its target's name.
 */
static ssize_t find_data(const listing_t *listing, size_t index)
{
    const char *name = listing->names[index];
    while (listing->members[index].type == 'h') {
        const char *target = listing->members[index].target;
        do {
            if (index == 0)
                return tbox_fail("%s is a link to %s, which the archive lacks", name, target);
        } while (!is_same_name(listing->names[--index], target));
    }
    const member_t *member = &listing->members[index];
    if (member->type == 'l')
        return tbox_fail("%s is a symbolic link; name the member that it leads to, %s", name,
                         member->target);
    if (member->type != '-' && member->type != 'C')
        return tbox_fail("%s is not a regular file", name);
    return (ssize_t)index;
}

static int add_command(const listing_t *listing, size_t index, const char *archive,
                       tbox_strings_t *argv)
{
    const char *name = listing->names[index];
    size_t number = 0;
    for (size_t i = 0; i <= index; i++)
        number += strcmp(listing->names[i], name) == 0;
    char occurrence[48];
    snprintf(occurrence, sizeof occurrence, "--occurrence=%zu", number);
    const char *const words[] = {"tar",      "--force-local", "--no-unquote", "--no-recursion",
                                 occurrence, "-xOf",          archive,        "--",
                                 name};
    for (size_t i = 0; i < TBOX_COUNT(words); i++)
        if (tbox_strings_add(argv, tbox_slice_of(words[i])) < 0)
            return -1;
    return 0;
}

int dfile_tar_command(const char *archive, const tbox_strings_t *lines, const char *name,
                      tbox_strings_t *argv, char **found)
{
    listing_t listing = {0};
    ssize_t chosen = list_members(&listing, lines) == 0 ? choose_member(&listing, name) : -1;
    ssize_t data = chosen >= 0 ? find_data(&listing, (size_t)chosen) : -1;
    *found = NULL;
    if (data >= 0 && add_command(&listing, (size_t)data, archive, argv) == 0)
        *found = tbox_string(tbox_slice_of(listing.names[chosen]));
    free(listing.members);
    free(listing.names);
    return *found != NULL ? 0 : -1;
}
