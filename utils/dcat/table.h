/* dcat -p: records as a table with aligned columns, for people to read. */
#ifndef TABLE_H
#define TABLE_H

#include "dfile/writer.h"

typedef struct table table_t;

/* The table has the writer's fields, and goes to it as text. These end the program on failure. */
table_t *table_new(dfile_writer_t *writer);

/* The map leads from the record to the table's fields. */
void table_add(table_t *table, const dfile_map_t *map, dfile_record_t record);

/* Writes what is held back, and frees the table. */
void table_finish(table_t *table);

#endif
