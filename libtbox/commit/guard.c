/* The process's notes of the files that it has read. */
#include "guard.h"

#include <errno.h>
#include <pthread.h>

#include "tbox/table.h"

/* A folder that is removed leaves its inode number to another. The route tells the two apart. */
typedef struct {
    tbox_version_t version;
    uint64_t route;
} note_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_table;
static tbox_table_t places; /* each has its note's number, from 1 */
static note_t *notes;
static size_t note_count, note_capacity;

int tbox_find_place(tbox_place_t *place, const char *target)
{
    const char *name = tbox_name_of(target);
    const tbox_slice_t folder = {target, (size_t)(name - target)};
    if (!place->is_set || !tbox_slice_equal(folder, tbox_slice_of(place->folder.text))) {
        struct stat directory;
        place->folder = tbox_folder_of(target);
        place->route = 0;
        if (!(place->is_set = stat(tbox_or_here(place->folder.text), &directory) == 0))
            return errno == ENOENT || errno == EACCES
                       ? 0
                       : tbox_fail_errno("%s: cannot examine", target);
        tbox_file_key(&place->key.folder, &directory);
    }
    snprintf(place->key.name, sizeof place->key.name, "%s", name);
    return 1;
}

tbox_slice_t tbox_place_key(const tbox_place_t *place)
{
    return (tbox_slice_t){(const char *)&place->key,
                          sizeof place->key.folder + strlen(place->key.name)};
}

static int find_route(tbox_place_t *place)
{
    tbox_path_t path;
    if (place->route != 0)
        return 0;
    if (tbox_resolve_folder(place->folder.text, &path) < 0)
        return -1;
    place->route = tbox_checksum(TBOX_CHECKSUM_START, tbox_slice_of(path.text));
    return 0;
}

static int add_note(const tbox_place_t *place, const struct stat *file)
{
    if (!has_table && tbox_table_init(&places) < 0) {
        tbox_table_free(&places);
        return -1;
    }
    has_table = true;
    bool added;
    void *value;
    if (TBOX_RESERVE(notes, note_capacity, note_count + 1) < 0 ||
        tbox_table_lookup(&places, tbox_place_key(place), sizeof(size_t), &added, &value) < 0)
        return -1;
    size_t *note = value;
    if (added)
        *note = ++note_count;
    notes[*note - 1] = (note_t){tbox_version_of(file), place->route};
    return 0;
}

int tbox_guard_note(tbox_place_t *place, const struct stat *file)
{
    if (find_route(place) < 0)
        return -1;
    pthread_mutex_lock(&mutex);
    const int status = add_note(place, file);
    pthread_mutex_unlock(&mutex);
    return status;
}

int tbox_guard_refuse(const char *name)
{
    return tbox_fail("%s: it has been changed since this program read it, so nothing is published; "
                     "run it again",
                     name);
}

int tbox_guard_check(tbox_place_t *place, const char *name, const struct stat *file, size_t *note)
{
    const tbox_version_t now = tbox_version_of(file);
    void *value;
    pthread_mutex_lock(&mutex);
    int status = has_table ? tbox_table_lookup(&places, tbox_place_key(place), 0, NULL, &value) : 0;
    *note = status > 0 ? *(const size_t *)value : 0;
    const note_t noted = status > 0 ? notes[*note - 1] : (note_t){now, 0};
    pthread_mutex_unlock(&mutex);
    if (status < 0 || file->st_mode == 0 || memcmp(&noted.version, &now, sizeof now) == 0)
        return status < 0 ? -1 : 0;
    *note = 0;
    if (find_route(place) < 0)
        return -1;
    return place->route == noted.route ? tbox_guard_refuse(name) : 0;
}

void tbox_guard_renew(size_t note, const struct stat *file)
{
    pthread_mutex_lock(&mutex);
    if (note > 0)
        notes[note - 1].version = tbox_version_of(file);
    pthread_mutex_unlock(&mutex);
}
