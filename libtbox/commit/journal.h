/* A journal: what a commit will do in one folder. dfile_transactions(7) has the stored format.
 *
 * It has a name for each of its steps, the sidecar of that step's target. The journal of the first
 * folder is the master: it lists the others, and its commit record is the one that counts. */
#ifndef TBOX_JOURNAL_H
#define TBOX_JOURNAL_H

#include "sidecar.h"

typedef enum { TBOX_CREATE, TBOX_REPLACE, TBOX_EXTEND, TBOX_REMOVE } tbox_step_kind_t;

/* What recovery finds of a step. */
typedef enum {
    TBOX_MOOT, /* nothing is left to undo, and the target says nothing of the others */
    TBOX_NOT_DONE,
    TBOX_DONE,
    TBOX_PARTLY_DONE,
    TBOX_FINAL,   /* it was done and cannot be undone: the target or the old file has changed */
    TBOX_MUDDLED, /* it was partly done, and the target has changed since */
} tbox_progress_t;

typedef struct {
    tbox_step_kind_t kind;
    const char *name; /* in the journal's folder */
    tbox_version_t old, new;

    bool has_sidecar; /* the journal stands beside the target, which is therefore ours */
    tbox_progress_t progress;
} tbox_step_t;

/* A zeroed one is empty. Other journals' paths are relative to its folder. */
typedef struct {
    uint64_t run;
    uint64_t inode;        /* its own, by which a copy is told from the original */
    const char *see;       /* for a stand-in where there are no hard links: the real one's name */
    const char *master;    /* NULL in the master */
    tbox_strings_t others; /* in the master */
    tbox_step_t *steps;
    size_t step_count, step_capacity;

    /* These are not in the text. */
    char *path, *folder;
    struct stat file;
    uint64_t end; /* of the text; the commit record or a lone extend's bytes come next */
    bool committed;
    tbox_buffer_t text; /* the strings above may lie in it */
} tbox_journal_t;

#define TBOX_COMMIT_RECORD "committed\n"

/* A lone extend has no commit record, and its bytes are in the journal. */
static inline bool tbox_is_lone_extend(const tbox_journal_t *journal)
{
    return journal->step_count == 1 && journal->steps[0].kind == TBOX_EXTEND &&
           journal->master == NULL && journal->others.count == 0;
}

static inline bool tbox_journal_is_copy(const tbox_journal_t *journal)
{
    return journal->inode != journal->file.st_ino;
}

int tbox_journal_set_path(tbox_journal_t *journal, const char *path);
int tbox_journal_write(tbox_journal_t *journal, int fd);

/* Returns 1; 0 if there is none; TBOX_DAMAGED; or -1. Free the journal in any case. */
int tbox_journal_load(tbox_journal_t *journal, const char *path);

/* Reads journal->text. Returns 0, TBOX_DAMAGED or -1. */
int tbox_journal_parse(tbox_journal_t *journal);
void tbox_journal_free(tbox_journal_t *journal);

/* Returns 1 if the file at `path` is this journal, a copy of it or a stand-in for it. */
int tbox_journal_is_at(const tbox_journal_t *journal, const char *path);

tbox_path_t tbox_step_target(const tbox_journal_t *journal, const tbox_step_t *step);
tbox_path_t tbox_step_sidecar(const tbox_journal_t *journal, const tbox_step_t *step);

/* A step's own files are .dfile-RUN-STEP and one of these. */
#define TBOX_STAGED ".new"  /* the new file, or the bytes that an extend adds */
#define TBOX_LINKED ".old"  /* a second name for the old file */
#define TBOX_MOVED ".moved" /* the old file, when it has left its target's name empty */
tbox_path_t tbox_step_file(const tbox_journal_t *journal, const tbox_step_t *step,
                           const char *suffix);

/* Whether `name` is such a file's. */
bool tbox_is_step_file(const char *name);

#endif
