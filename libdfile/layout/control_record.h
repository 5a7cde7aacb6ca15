/* Control records: a file's header and its trailer. Their values are kept in standard spelling. */
#ifndef DFILE_CONTROL_RECORD_H
#define DFILE_CONTROL_RECORD_H

#include "../format/format.h"
#include "totals.h"

/* The format of a control record, in a file whose data has this one. */
dfile_format_t dfile_control_format(const dfile_section_t *section, const dfile_format_t *format);

/* Fails if a variable that the schema's control records need is not set, or is of the wrong type.
 */
int dfile_controls_check_variables(const dfile_schema_t *schema);

/* Checks the record that the index has parsed as its first, and adds its values to `values`. The
 * index is NULL if the file has no record left to be this one. */
int dfile_control_read(const dfile_schema_t *schema, const dfile_section_t *section,
                       const dfile_index_t *index, tbox_strings_t *values);

/* Fails, with both figures, unless the values that were read agree with the totals. */
int dfile_control_check_totals(const dfile_schema_t *schema, const dfile_section_t *section,
                               const tbox_strings_t *values, const dfile_totals_t *totals);

/* Appends the record for these totals. A field for which the layout gives no value has its `old`
 * one, if there are any, or is empty. */
int dfile_control_write(const dfile_schema_t *schema, const dfile_section_t *section,
                        const dfile_format_t *format, const dfile_totals_t *totals,
                        const tbox_strings_t *old, tbox_buffer_t *bytes);

static inline bool dfile_section_has_totals(const dfile_section_t *section)
{
    for (size_t field = 0; section->layout != NULL && field < section->layout->count; field++)
        if (section->fields[field].total != DFILE_NO_TOTAL)
            return true;
    return false;
}

#endif
