/* Writing files that have a header or a trailer. Each call does nothing for any other file.
 *
 *     writer: open -> for each part (take... -> finish, or join for an append) -> close
 */
#ifndef DFILE_FEED_OUTPUT_H
#define DFILE_FEED_OUTPUT_H

#include "../write/output.h"
#include "feed.h"

/* Once the preamble has its title lines: adds the header, if that does not depend on the records.
 */
int dfile_feed_output_open(dfile_writer_t *writer);
void dfile_feed_output_close(dfile_writer_t *writer);

/* Adds encoded records to the part's totals. Returns 1 if it has also kept them, to be written once
 * the header can be; 0 if they are the caller's to write; or -1. */
int dfile_feed_output_take(dfile_part_t *part, tbox_slice_t bytes, size_t count);

/* Whether the part's records are being kept, so that it has no stream until it is finished. */
bool dfile_feed_output_keeps(const dfile_part_t *part);

/* Writes the trailer; or, if the records were kept, the whole file. `old` is the file that they are
 * appended to, read to its end; or NULL. Reasons do not name the file. */
int dfile_feed_output_finish(const dfile_part_t *part, const dfile_feed_t *old, dfile_sink_t *sink);

void dfile_feed_output_free_part(dfile_part_t *part);

#endif
