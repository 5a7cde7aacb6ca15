/* A table's gap comes after its entries, and so after the tables within them: it waits on a stack.
 */
#include "fixed_tables.h"

#include <assert.h>

#include "tbox/text.h"

dfile_gap_event_t dfile_gaps_next(dfile_gaps_t *gaps, dfile_gap_t *gap)
{
    const dfile_fixed_t *fixed = gaps->fixed;
    while (gaps->next_table < fixed->table_count &&
           fixed->tables[gaps->next_table].start < gaps->passed)
        gaps->next_table++;
    const bool has_table = gaps->next_table < fixed->table_count;
    if (gaps->depth > 0 && (!has_table || gaps->waiting[gaps->depth - 1].start <=
                                              fixed->tables[gaps->next_table].start)) {
        *gap = gaps->waiting[--gaps->depth];
        gaps->passed = gap->end;
        return DFILE_GAP;
    }
    if (!has_table)
        return DFILE_NO_MORE_GAPS;
    gap->table = &fixed->tables[gaps->next_table++];
    return DFILE_TABLE;
}

int dfile_gaps_count(dfile_gaps_t *gaps, const dfile_table_t *table, tbox_slice_t value)
{
    uint64_t count;
    if (tbox_parse_count(value, 0, table->most, &count) < 0)
        return tbox_fail("%s is the count of a table that can have 0 to %zu entries",
                         tbox_show(value).text, table->most);
    if (count == table->most)
        return 0;
    assert(gaps->depth < TBOX_COUNT(gaps->waiting));
    gaps->waiting[gaps->depth++] = (dfile_gap_t){
        table->start + count * table->entry_size, table->start + table->most * table->entry_size,
        table->first_field + count * table->entry_fields,
        table->first_field + table->most * table->entry_fields, table};
    return 0;
}
