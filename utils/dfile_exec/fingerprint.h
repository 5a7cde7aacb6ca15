/* What tells whether a unit that is done must run again: hashes of its command and of the state of
 * its files. Only steps with `reads` or `writes` have them; edits.h sees to every step's command.
 *
 *     running a unit:   fingerprint_begin -> the unit runs -> fingerprint_end -> the log
 *     on a restart:     the log -> fingerprint_compare
 */
#ifndef FINGERPRINT_H
#define FINGERPRINT_H

#include "command.h"
#include "tbox/table.h"

typedef struct {
    uint64_t command;
    uint64_t read;    /* the files that it only reads, as they were before it started */
    uint64_t updated; /* those that it reads and writes, as it left them */
    uint64_t written_names, written_count;
} fingerprint_t;

/* In place of `command`, where the user has kept a unit despite an edit. */
enum { FINGERPRINT_ANY_COMMAND = 0 };

/* The hash of a unit's command, as its START has it. `partition` is "" for none. */
uint64_t fingerprint_command(const step_t *step, const char *partition);

/* The time that a file would get if it were changed now; and a sleep until that is past `change`.
 */
int64_t fingerprint_clock(void);
void fingerprint_outlast(int64_t change);

/* What a unit declares. A zeroed one declares nothing. */
typedef struct {
    uint64_t command;             /* its hash */
    tbox_strings_t reads, writes; /* patterns */
} declaration_t;

void declaration_build(declaration_t *declaration, const step_t *step, partition_t partition);
void declaration_free(declaration_t *declaration);

/* It may sleep for a tick of the file system's clock. */
fingerprint_t fingerprint_begin(const declaration_t *declaration);

/* Fails if a file that the unit writes is missing. With `sync` it puts those files on disk. */
int fingerprint_end(fingerprint_t *fingerprint, const declaration_t *declaration, bool sync);

/* The form that the log holds. */
typedef struct {
    char text[96];
} fingerprint_text_t;

fingerprint_text_t fingerprint_print(const fingerprint_t *fingerprint);
bool fingerprint_parse(const char *text, fingerprint_t *fingerprint);

/* The files of the units that run again. Their readers run again too. A zeroed one is empty. */
typedef struct {
    tbox_table_t existing; /* by device and inode */
    tbox_strings_t patterns;
} rewritten_t;

/* A dry run makes no files, so it must `foresee` them from their patterns. */
void rewritten_add(rewritten_t *rewritten, const declaration_t *declaration, bool foresee);
void rewritten_free(rewritten_t *rewritten);

/* Returns whether a unit whose successful attempt began at `started` is still up to date; if not,
 * the current reason says why. `logged` is NULL if that attempt has no fingerprint.
 * If one of its tools `has_posted` to a file that it reads and writes, others may post there too.
 */
bool fingerprint_compare(const fingerprint_t *logged, int64_t started, bool has_posted,
                         const declaration_t *declaration, rewritten_t *rewritten);

#endif
