/* Records as a table with aligned columns, for people to read. */
#ifndef FLOW_TABLE_H
#define FLOW_TABLE_H

#include "dfile/writer.h"

typedef struct flow_table flow_table_t;

/* The table has the writer's fields, as each record must, and goes to it as text. */
flow_table_t *flow_table_new(dfile_writer_t *writer);
int flow_table_add(flow_table_t *table, dfile_record_t record);

/* Writes what is held back. */
int flow_table_finish(flow_table_t *table);
void flow_table_free(flow_table_t *table);

#endif
