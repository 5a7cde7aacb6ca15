/* "Did you mean": the names nearest to one that is unknown. */
#include "tbox/text.h"

enum { COMPARED_BYTES = 64, MOST_OFFERED = 4, MOST_LISTED = 16 };

/* The edits that turn one name into the other, ignoring case. */
static size_t distance(tbox_slice_t a, tbox_slice_t b)
{
    size_t rows = tbox_min(a.size, COMPARED_BYTES), columns = tbox_min(b.size, COMPARED_BYTES);
    size_t cost[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= columns; j++)
        cost[j] = j;
    for (size_t i = 1; i <= rows; i++) {
        size_t diagonal = cost[0]++;
        for (size_t j = 1; j <= columns; j++) {
            size_t replace = diagonal + (tbox_lower(a.data[i - 1]) != tbox_lower(b.data[j - 1]));
            diagonal = cost[j];
            cost[j] = tbox_min(replace, tbox_min(cost[j], cost[j - 1]) + 1);
        }
    }
    return cost[columns];
}

/* A name is near if few edits lead to it, or if one of the two is the other cut short. */
static bool is_near(tbox_slice_t word, tbox_slice_t name, size_t edits)
{
    size_t shorter = tbox_min(word.size, name.size), longer = tbox_max(word.size, name.size);
    return (edits < longer && edits <= 2 + word.size / 6) ||
           (shorter >= 3 && edits == longer - shorter);
}

static void list_name(char *list, size_t room, const char *name)
{
    size_t used = strlen(list);
    snprintf(list + used, room - used, "%s%s", used > 0 ? ", " : "", name);
}

int tbox_fail_unknown(const char *kind, tbox_slice_t word, const char *const names[], size_t count)
{
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t edits = distance(word, tbox_slice_of(names[i]));
        if (is_near(word, tbox_slice_of(names[i]), edits))
            fewest = tbox_min(fewest, edits);
    }

    char list[TBOX_ERROR_SIZE / 2] = "";
    if (fewest != SIZE_MAX) {
        for (size_t edits = fewest, offered = 0; edits <= fewest + 1; edits++)
            for (size_t i = 0; i < count && offered < MOST_OFFERED; i++)
                if (distance(word, tbox_slice_of(names[i])) == edits &&
                    is_near(word, tbox_slice_of(names[i]), edits)) {
                    list_name(list, sizeof list, names[i]);
                    offered++;
                }
        return tbox_fail("unknown %s %s; did you mean %s?", kind, tbox_show(word).text, list);
    }
    if (count == 0 || count > MOST_LISTED)
        return tbox_fail("unknown %s %s", kind, tbox_show(word).text);
    for (size_t i = 0; i < count; i++)
        list_name(list, sizeof list, names[i]);
    return tbox_fail("unknown %s %s; choose from %s", kind, tbox_show(word).text, list);
}
