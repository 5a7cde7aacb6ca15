/* Writing groups from a sorter. Each payload is a piece of a group: a state, and then its text. */
#ifndef PIECES_H
#define PIECES_H

#include "plan.h"
#include "tbox/sorter.h"

/* Finishes the sorter, merges the pieces of each key, and writes the results. */
void write_pieces(const plan_t *plan, tbox_sorter_t *sorter);

#endif
