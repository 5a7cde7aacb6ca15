/* The journals that a commit's actions call for, in memory. */
#ifndef TBOX_COMPOSE_H
#define TBOX_COMPOSE_H

#include "publish.h"

/* Sorts the actions by folder and name, an order that every run agrees on, and makes a journal for
 * each folder; their steps, end to end, match the actions. Two with one target are refused. Free
 * the set whether or not it succeeds. */
int tbox_compose_journals(tbox_action_t actions[], size_t count, tbox_journal_t **set,
                          size_t *set_count);

#endif
