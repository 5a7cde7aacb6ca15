/* What became of each step of a commit, and how it is taken back.
 *
 * Nothing is taken on trust: users restore, edit and delete these files with other programs. A
 * target is touched only if it is exactly what the step made of it.
 *
 *     step      is done if                           and is undone by
 *     create    the target is the new version        removing it
 *     replace   the same                             renaming the old file back
 *     remove    the old file has been moved aside    the same
 *     extend    the bytes past the old size are      cutting them off
 *               the start of those to be added
 */
#include "undo.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { COMPARE_STEP = 8 << 10 };

/* From the best match to the worst. After a power cut, NUL bytes may stand for unwritten ones. */
typedef enum { EQUAL, EQUAL_OR_NUL, UNEQUAL } likeness_t;

typedef struct {
    const char *path;
    uint64_t offset;
} place_t;

static int compare_open(const int fds[2], const place_t places[2], uint64_t size)
{
    likeness_t likeness = EQUAL;
    for (uint64_t done = 0; done < size; done += COMPARE_STEP) {
        char bytes[2][COMPARE_STEP];
        const size_t step = tbox_min(COMPARE_STEP, size - done);
        for (size_t side = 0; side < 2; side++)
            if (tbox_read_at(fds[side], bytes[side], step, places[side].offset + done) < 0)
                return tbox_fail_within("%s", places[side].path);
        if (memcmp(bytes[0], bytes[1], step) == 0)
            continue;
        likeness = EQUAL_OR_NUL;
        for (size_t i = 0; i < step; i++)
            if (bytes[0][i] != bytes[1][i] && bytes[0][i] != '\0')
                return UNEQUAL;
    }
    return likeness;
}

/* Returns a likeness_t, or -1. */
static int compare(place_t found, place_t expected, uint64_t size)
{
    const place_t places[] = {found, expected};
    int fds[] = {-1, -1}, status = 0;
    for (size_t side = 0; side < 2 && status == 0; side++)
        if ((fds[side] = open(places[side].path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) <
            0)
            status = tbox_fail_errno("%s: cannot open", places[side].path);
    if (status == 0)
        status = compare_open(fds, places, size);
    for (size_t side = 0; side < 2; side++)
        if (fds[side] >= 0)
            close(fds[side]);
    return status;
}

/* A step as it is found. The mode of a file that is not there is 0. */
typedef struct {
    const tbox_journal_t *journal;
    const tbox_step_t *step;
    struct stat target, staged, kept;
    bool was_moved; /* the old file is kept under TBOX_MOVED, and not under TBOX_LINKED */
} scene_t;

static int look_at(scene_t *scene, const tbox_journal_t *journal, const tbox_step_t *step)
{
    *scene = (scene_t){journal, step, .was_moved = false};
    if (tbox_look(tbox_step_target(journal, step).text, &scene->target) < 0 ||
        tbox_look(tbox_step_file(journal, step, TBOX_STAGED).text, &scene->staged) < 0)
        return -1;
    const int moved = tbox_look(tbox_step_file(journal, step, TBOX_MOVED).text, &scene->kept);
    scene->was_moved = moved > 0;
    return moved != 0 ? moved
                      : tbox_look(tbox_step_file(journal, step, TBOX_LINKED).text, &scene->kept);
}

static tbox_path_t kept_path(const scene_t *scene)
{
    return tbox_step_file(scene->journal, scene->step, scene->was_moved ? TBOX_MOVED : TBOX_LINKED);
}

/* In a copied folder every inode is another. */
static bool has_inode(const scene_t *scene, const struct stat *file, tbox_version_t version)
{
    return file->st_mode != 0 &&
           (file->st_ino == version.inode || tbox_journal_is_copy(scene->journal));
}

static bool is_version(const scene_t *scene, const struct stat *file, tbox_version_t version)
{
    const tbox_version_t found = tbox_version_of(file);
    return has_inode(scene, file, version) && found.size == version.size &&
           found.mtime == version.mtime;
}

/* The target is neither version. A user who has restored the old bytes has undone the step. */
static int judge_stranger(const scene_t *scene)
{
    if (!S_ISREG(scene->target.st_mode) || !S_ISREG(scene->kept.st_mode) ||
        scene->target.st_size != scene->kept.st_size)
        return TBOX_FINAL;
    const int likeness =
        compare((place_t){tbox_step_target(scene->journal, scene->step).text, 0},
                (place_t){kept_path(scene).text, 0}, (uint64_t)scene->kept.st_size);
    return likeness < 0 ? -1 : likeness == EQUAL ? TBOX_NOT_DONE : TBOX_FINAL;
}

static int judge_create(const scene_t *scene)
{
    if (is_version(scene, &scene->target, scene->step->new))
        return TBOX_DONE;
    if (scene->staged.st_mode != 0)
        return TBOX_NOT_DONE;
    return scene->target.st_mode == 0 ? TBOX_MOOT : TBOX_FINAL;
}

static int judge_replace(const scene_t *scene)
{
    const tbox_step_t *step = scene->step;
    const bool can_undo = has_inode(scene, &scene->kept, step->old);
    if (is_version(scene, &scene->target, step->new) &&
        !is_version(scene, &scene->target, step->old))
        return can_undo ? TBOX_DONE : TBOX_FINAL;
    if (scene->target.st_mode == 0 && scene->was_moved && scene->staged.st_mode != 0)
        return can_undo ? TBOX_PARTLY_DONE : TBOX_MUDDLED;
    if (scene->staged.st_mode != 0 || is_version(scene, &scene->target, step->old))
        return TBOX_NOT_DONE;
    return scene->target.st_mode == 0 || scene->kept.st_mode == 0 ? TBOX_MOOT
                                                                  : judge_stranger(scene);
}

static int judge_remove(const scene_t *scene)
{
    if (!scene->was_moved)
        return is_version(scene, &scene->target, scene->step->old) ? TBOX_NOT_DONE : TBOX_MOOT;
    return scene->target.st_mode == 0 ? TBOX_DONE : judge_stranger(scene);
}

static int judge_extend(const scene_t *scene)
{
    const tbox_journal_t *journal = scene->journal;
    const tbox_step_t *step = scene->step;
    const bool is_lone = tbox_is_lone_extend(journal);
    const uint64_t size = (uint64_t)scene->target.st_size;
    if (scene->target.st_mode == 0 || step->new.size == step->old.size)
        return TBOX_MOOT;
    if (size == step->old.size)
        return TBOX_NOT_DONE;
    if (!S_ISREG(scene->target.st_mode) || !has_inode(scene, &scene->target, step->old) ||
        size < step->old.size || (!is_lone && !S_ISREG(scene->staged.st_mode)))
        return TBOX_FINAL;

    const tbox_path_t target = tbox_step_target(journal, step),
                      staged = tbox_step_file(journal, step, TBOX_STAGED);
    const place_t found = {target.text, step->old.size};
    const place_t added =
        is_lone ? (place_t){journal->path, journal->end} : (place_t){staged.text, 0};
    int likeness = compare(found, added, tbox_min(size, step->new.size) - step->old.size);
    if (likeness < 0)
        return -1;
    if (likeness == EQUAL && size >= step->new.size)
        return size == step->new.size ? TBOX_DONE : TBOX_FINAL;
    if (likeness != UNEQUAL && size <= step->new.size)
        return TBOX_PARTLY_DONE;
    /* Another program has added to the file. If its bytes come first, none of ours got there. */
    if ((likeness = compare(found, added, 1)) < 0)
        return -1;
    return likeness == UNEQUAL ? TBOX_NOT_DONE : TBOX_MUDDLED;
}

int tbox_survey(tbox_journal_t set[], size_t count)
{
    static int (*const judges[])(const scene_t *) = {[TBOX_CREATE] = judge_create,
                                                     [TBOX_REPLACE] = judge_replace,
                                                     [TBOX_EXTEND] = judge_extend,
                                                     [TBOX_REMOVE] = judge_remove};
    for (tbox_journal_t *journal = set; journal < set + count; journal++) {
        for (size_t i = 0; i < journal->step_count; i++) {
            tbox_step_t *step = &journal->steps[i];
            scene_t scene;
            int progress = TBOX_MOOT;
            if (step->has_sidecar &&
                (look_at(&scene, journal, step) < 0 || (progress = judges[step->kind](&scene)) < 0))
                return -1;
            step->progress = (tbox_progress_t)progress;
        }
    }
    return 0;
}

/* The old time comes back too, for the file's receipt vouches for it; but only its owner may set
 * that. An undo that was cut short may have left only the time to mend. */
static int cut_back(const tbox_journal_t *journal, tbox_step_t *step)
{
    const tbox_path_t target = tbox_step_target(journal, step);
    const int fd = open(target.text, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return tbox_fail_errno("%s: cannot open", target.text);
    struct stat file;
    int status = 0;
    if (step->progress != TBOX_NOT_DONE && ftruncate(fd, (off_t)step->old.size) == 0)
        step->progress = TBOX_NOT_DONE;
    if (step->progress != TBOX_NOT_DONE || fstat(fd, &file) < 0)
        status = tbox_fail_errno("%s: cannot cut off the unfinished append", target.text);
    else if (file.st_ino == step->old.inode && (uint64_t)file.st_size == step->old.size &&
             tbox_set_mtime(fd, step->old.mtime) < 0 && errno != EPERM)
        status = tbox_fail_within("%s", target.text);
    if (status == 0 && tbox_sync(fd) < 0)
        status = tbox_fail_within("%s", target.text);
    close(fd);
    return status;
}

static int put_back(const tbox_journal_t *journal, const tbox_step_t *step)
{
    const tbox_path_t target = tbox_step_target(journal, step);
    if (step->kind == TBOX_CREATE)
        return tbox_remove(target.text);
    scene_t scene;
    if (look_at(&scene, journal, step) < 0)
        return -1;
    return rename(kept_path(&scene).text, target.text) < 0
               ? tbox_fail_errno("%s: cannot put the old file back", target.text)
               : 0;
}

/* Extends were done last, and are undone first: until they wholly are, another step is still done,
 * and so the next recovery comes here again. */
int tbox_undo(tbox_journal_t set[], size_t count)
{
    for (int extends = 1; extends >= 0; extends--) {
        for (const tbox_journal_t *journal = set; journal < set + count; journal++) {
            for (size_t i = 0; i < journal->step_count; i++) {
                tbox_step_t *step = &journal->steps[i];
                const bool began =
                    step->progress == TBOX_DONE || step->progress == TBOX_PARTLY_DONE;
                if ((step->kind == TBOX_EXTEND) != extends)
                    continue;
                if (extends && (began || step->progress == TBOX_NOT_DONE) &&
                    cut_back(journal, step) < 0)
                    return -1;
                if (!extends && began && put_back(journal, step) < 0)
                    return -1;
            }
        }
    }
    return 0;
}

static int sync_file(const char *path)
{
    const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : tbox_fail_errno("%s: cannot open", path);
    const int status = tbox_sync(fd) < 0 ? tbox_fail_within("%s", path) : 0;
    close(fd);
    return status;
}

int tbox_sync_set(const tbox_journal_t set[], size_t count)
{
    for (const tbox_journal_t *journal = set; journal < set + count; journal++) {
        if ((journal->committed && sync_file(journal->path) < 0) ||
            (tbox_is_lone_extend(journal) && journal->steps->progress != TBOX_MOOT &&
             sync_file(tbox_step_target(journal, journal->steps).text) < 0) ||
            tbox_sync_folder(journal->folder) < 0)
            return -1;
    }
    return 0;
}

static int remove_step_files(const tbox_journal_t *journal, const tbox_step_t *step)
{
    /* The staged file goes last: while it is there, it shows that the step was not done. */
    static const char *const suffixes[] = {TBOX_MOVED, TBOX_LINKED, TBOX_STAGED};
    for (size_t i = 0; i < TBOX_COUNT(suffixes); i++)
        if (tbox_remove(tbox_step_file(journal, step, suffixes[i]).text) < 0)
            return -1;
    return 0;
}

int tbox_clear_away(const tbox_journal_t set[], size_t count)
{
    for (const tbox_journal_t *journal = set; journal < set + count; journal++)
        for (size_t i = 0; i < journal->step_count; i++)
            if (remove_step_files(journal, &journal->steps[i]) < 0)
                return -1;
    for (size_t j = count; j-- > 0;) {
        const tbox_journal_t *journal = &set[j];
        for (size_t i = journal->step_count; i-- > 0;)
            if (journal->steps[i].has_sidecar &&
                tbox_remove(tbox_step_sidecar(journal, &journal->steps[i]).text) < 0)
                return -1;
        if (j > 0 && tbox_sync_folder(journal->folder) < 0)
            return -1;
    }
    return 0;
}
