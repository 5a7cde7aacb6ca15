/* Records on their way to a Parquet file. Sorting and partitioning need each to stand alone, so
 * they are rows, and become columns only in the sink. Their values are checked and plain already.
 *
 *     a record    its whole size, in 4 bytes | a value | a value ...
 *     a value     PARQUET_NULL; or its size in 1 byte, or PARQUET_LONG and 4 bytes; then its bytes
 *
 * Nothing is ever stored in this form. */
#ifndef DFILE_PARQUET_RECORDS_H
#define DFILE_PARQUET_RECORDS_H

enum { PARQUET_SIZE_BYTES = 4, PARQUET_LONG = 0xfe, PARQUET_NULL = 0xff };

#endif
