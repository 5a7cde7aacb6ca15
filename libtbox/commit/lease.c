/* Taking and dropping leases, and sweeping up after those whose holders have died. */
#include "lease.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "lock.h"

enum { BUCKETS = 256, TRIES = 20, LEASE_DIGITS = 16 };

struct tbox_lease {
    tbox_lease_t *next, **link;
    char *directory, *leases, *path; /* the last two are DIRECTORY/.dfile-UID.runs and the file */
    pid_t owner;                     /* a child of fork has the list too */
    uint64_t number, names;
    size_t users;
    tbox_lock_t lock;
};

static tbox_lease_t *buckets[BUCKETS];

static tbox_path_t leases_in(const char *folder, uintmax_t user)
{
    return tbox_path("%s/.dfile-%ju.runs", tbox_or_here(folder), user);
}

static bool is_usable(const char *leases)
{
    struct stat directory;
    return lstat(leases, &directory) == 0 && S_ISDIR(directory.st_mode) &&
           tbox_sidecar_is_trusted(leases, NULL, directory.st_uid);
}

/* Another process may remove the directory, or take the file for a dead one before it is locked. */
static void register_lease(tbox_lease_t *lease)
{
    for (int tries = 0; tries < TRIES; tries++) {
        if (mkdir(lease->leases, S_IRWXU) < 0 && errno != EEXIST)
            return;
        if (!is_usable(lease->leases))
            continue;
        /* Each try has a new number, as the files of the last may be being swept. */
        lease->number = tbox_unique_number();
        snprintf(strrchr(lease->path, '/') + 1, LEASE_DIGITS + 1, "%016" PRIx64, lease->number);
        const int fd = open(lease->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (fd < 0 && errno != ENOENT)
            return;
        if (fd < 0)
            continue;
        close(fd);
        struct stat file;
        const int status = tbox_lock(&lease->lock, lease->path, TBOX_WRITE, NULL, &file);
        if (status != TBOX_BUSY && status != TBOX_GONE)
            return;
    }
}

static void free_lease(tbox_lease_t *lease)
{
    free(lease->directory);
    free(lease->leases);
    free(lease->path);
    free(lease);
}

/* The file is closed before the directory goes, as NFS keeps an open file under another name. */
static void unregister_lease(tbox_lease_t *lease)
{
    if (lease->owner != getpid())
        return;
    unlink(lease->path);
    tbox_unlock(&lease->lock);
    rmdir(lease->leases);
}

tbox_lease_t *tbox_lease_take(const char *directory)
{
    tbox_lease_t **bucket =
        &buckets[tbox_checksum(TBOX_CHECKSUM_START, tbox_slice_of(directory)) % BUCKETS];
    tbox_lease_t *lease = *bucket;
    while (lease != NULL && (strcmp(lease->directory, directory) != 0 || lease->owner != getpid()))
        lease = lease->next;
    if (lease != NULL) {
        lease->users++;
        return lease;
    }

    if ((lease = tbox_new(1, sizeof *lease)) == NULL)
        return NULL;
    *lease = (tbox_lease_t){*bucket, bucket, .owner = getpid(), .number = tbox_unique_number(),
                            .users = 1};
    if (!(lease->directory = tbox_string(tbox_slice_of(directory))) ||
        !(lease->leases = tbox_string(tbox_slice_of(leases_in(directory, geteuid()).text))) ||
        !(lease->path = tbox_format("%s/%016" PRIx64, lease->leases, lease->number))) {
        free_lease(lease);
        return NULL;
    }
    if (tbox_may_keep_lock())
        register_lease(lease);
    if (lease->lock.holder == 0) /* an unlocked lease would pass for a dead one */
        unregister_lease(lease);
    if (*bucket != NULL)
        (*bucket)->link = &lease->next;
    return *bucket = lease;
}

void tbox_lease_drop(tbox_lease_t *lease)
{
    if (--lease->users > 0)
        return;
    unregister_lease(lease);
    *lease->link = lease->next;
    if (lease->next != NULL)
        lease->next->link = lease->link;
    free_lease(lease);
}

char *tbox_lease_name(tbox_lease_t *lease)
{
    return tbox_format("%s/.dfile-%ju-%016" PRIx64 "-%" PRIu64 ".tmp", lease->directory,
                       (uintmax_t)geteuid(), lease->number, lease->names++);
}

void tbox_leases_drop_all(void)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (tbox_lease_t *lease = buckets[i]; lease != NULL; lease = lease->next)
            unregister_lease(lease);
}

/* If `name` is .dfile-UID and then `sign`, returns what follows; otherwise NULL. */
static const char *after_user(const char *name, char sign, uintmax_t *user)
{
    static const char prefix[] = ".dfile-";
    if (!tbox_slice_starts(tbox_slice_of(name), prefix))
        return NULL;
    char *end;
    *user = strtoumax(name + strlen(prefix), &end, 10);
    return end > name + strlen(prefix) && *end == sign ? end + 1 : NULL;
}

/* If `name` is a temporary file's, returns the digits of its lease; otherwise NULL. */
static const char *lease_of(const char *name, uintmax_t *user)
{
    const char *lease = after_user(name, '-', user);
    if (lease == NULL || strspn(lease, "0123456789abcdef") != LEASE_DIGITS ||
        lease[LEASE_DIGITS] != '-')
        return NULL;
    const char *serial = lease + LEASE_DIGITS + 1;
    return strcmp(serial + strspn(serial, "0123456789"), ".tmp") == 0 ? lease : NULL;
}

static void remove_files(const char *folder, const char *lease)
{
    DIR *listing = opendir(tbox_or_here(folder));
    if (listing == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        uintmax_t user;
        const char *own = lease_of(entry->d_name, &user);
        if (own != NULL && strncmp(own, lease, LEASE_DIGITS) == 0)
            unlink(tbox_path("%s/%s", tbox_or_here(folder), entry->d_name).text);
    }
    closedir(listing);
}

/* A dead lease goes after its files, so that a sweep that is cut short is done again. */
static bool sweep_leases(const char *folder, uintmax_t user)
{
    const tbox_path_t leases = leases_in(folder, user);
    DIR *listing = is_usable(leases.text) ? opendir(leases.text) : NULL;
    if (listing == NULL)
        return false;
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        const tbox_path_t path = tbox_path("%s/%s", leases.text, entry->d_name);
        tbox_lock_t lock = {0};
        struct stat file;
        if (strlen(entry->d_name) != LEASE_DIGITS ||
            tbox_lock(&lock, path.text, TBOX_WRITE, NULL, &file) != TBOX_LOCKED)
            continue;
        found = true;
        remove_files(folder, entry->d_name);
        unlink(path.text);
        tbox_unlock(&lock);
    }
    closedir(listing);
    rmdir(leases.text);
    return found;
}

bool tbox_sweep(const char *folder)
{
    return sweep_leases(folder, geteuid());
}

/* A lease is made before its files and outlasts them, but a power cut may keep only the files. */
void tbox_sweep_thoroughly(const char *folder)
{
    DIR *listing = opendir(tbox_or_here(folder));
    if (listing == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        uintmax_t user;
        struct stat file;
        const char *rest = after_user(entry->d_name, '.', &user);
        if (rest != NULL && strcmp(rest, "runs") == 0)
            sweep_leases(folder, user);
        else if ((rest = lease_of(entry->d_name, &user)) != NULL &&
                 tbox_look(tbox_path("%s/%.16s", leases_in(folder, user).text, rest).text, &file) ==
                     0)
            unlink(tbox_path("%s/%s", tbox_or_here(folder), entry->d_name).text);
    }
    closedir(listing);
}
