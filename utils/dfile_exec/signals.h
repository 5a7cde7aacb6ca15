/* The signals that ask the runner to stop. It must outlive them, to pass them on and to log how
 * its units end. */
#ifndef SIGNALS_H
#define SIGNALS_H

/* From now on they are only counted, and cut short a call that blocks. */
void signals_catch(void);

/* How many have come, and the latest. */
int signals_count(void);
int signals_latest(void);
void signals_forget(void);

/* Sleeps until a child ends, the count is other than `seen`, or the time has passed. */
void signals_wait(int seen, double seconds);

/* Ends the program as the signal would have. */
void signals_succumb(int number);

/* The seconds that a unit has between being asked to end and being killed. */
double signals_grace(void);

#endif
