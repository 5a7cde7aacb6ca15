/* What an instance waits for: the end of a command, or a signal to stop. Both are kept blocked,
 * and are taken only here, so no system call is ever cut short. */
#ifndef EVENTS_H
#define EVENTS_H

void events_start(void);

/* Sleeps until an event, or for less than a second. Returns the signal if it was one to stop. */
int events_wait(double seconds);

/* A signal to stop that events_wait has yet to take, or 0. */
int events_stop_pending(void);

/* Ends the program as the signal would have. */
void events_succumb(int number);

#endif
