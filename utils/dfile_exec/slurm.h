/* Units on a Slurm cluster.
 *
 * srun's exit code does not tell how a unit ended: it is 0 even if the node dies. So srun starts
 * dfile_exec itself on the node, which runs the unit and says how it ended in a "record", a file
 * that both can see. The node's processes hold a lock on the record while they live. */
#ifndef SLURM_H
#define SLURM_H

#include "launch.h"

#define SLURM_NODE_OPTION "on-node"

/* Beside the log or, if that is NULL, in the working directory; to free. */
char *slurm_record_path(const char *log_path, uint64_t attempt);

/* As launch_start, but the one process is srun. */
void slurm_start(launch_t *launch, const step_t *step, const command_t *command, const char *record,
                 unsigned flags);

/* The CPUs that the command's options ask srun for: 1 unless they say. */
size_t slurm_cpu_count(const command_t *command);

/* Once srun has ended, puts the statuses of the unit's own stages in the place of srun's. */
void slurm_collect(launch_t *launch, size_t stage_count, const char *record);

/* Tells what is left of the unit to end. Returns 1 while something is; otherwise it removes the
 * record, if there is one, and returns 0. */
int slurm_dismiss(const char *record);

/* The node's part: `words` are the arguments that slurm_start gave srun for it. */
void slurm_serve(const char *record, char *const words[]);

#endif
