/* Units that have been edited since they ran: in their command, or in a control file that their
 * tools read. They run again, with all steps that depend on them.
 *
 *     edits_find -> edits_apply
 *
 * All of that is decided before anything runs, so that a restart which would be unsafe can stop
 * with nothing changed. */
#ifndef EDITS_H
#define EDITS_H

#include "history.h"

typedef struct {
    const job_t *job;
    history_t *history;
    bool keeps;                /* --keep-done */
    struct step_edit *steps;   /* by number */
    tbox_table_t fingerprints; /* of the control files as they are now, by path */
} edits_t;

/* Ends the program if a unit would have to run again that cannot safely do so. The steps that are
 * `excused`, by number, are not looked at. */
void edits_find(edits_t *edits, const job_t *job, history_t *history, const bool excused[],
                bool keeps);

/* Whether a unit with this past can safely run again. If not, the current reason says why, in words
 * that follow its name. */
bool edits_may_repeat(const step_t *step, const past_t *past);

/* Logs what is to run again, or is kept as it is, and frees the edits. */
void edits_apply(edits_t *edits);

#endif
