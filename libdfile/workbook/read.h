/* Looking into a workbook that is about to be replaced. */
#ifndef DFILE_WORKBOOK_READ_H
#define DFILE_WORKBOOK_READ_H

#include "package.h"

/* Adds the names of the sheets that have data. */
int dfile_list_filled_sheets(dfile_package_t package, tbox_strings_t *names);

#endif
