/* For a tool that runs other programs: waiting for them, and for the signals that ask it to stop.
 * It must outlive those, to pass them on and to record how its children end. */
#ifndef SIGNALS_H
#define SIGNALS_H

/* From now on HUP, INT, QUIT and TERM are only counted, and cut short a call that blocks. Those
 * that the tool was started to ignore stay ignored. */
void signals_catch(void);

/* A script starts its background jobs with INT ignored, to shield them from the keyboard. This
 * counts an INT that a process sends all the same. Children then lose the shield, so it is for a
 * tool that keeps them out of the terminal's process group. */
void signals_catch_sent_interrupt(void);

/* How many have come, and the latest. */
int signals_count(void);
int signals_latest(void);
void signals_forget(void);

/* Sleeps until a child ends, the count is other than `seen`, or the time has passed. */
void signals_wait(int seen, double seconds);

/* Ends the program as the signal would have. */
void signals_reraise(int number);

#endif
