/* Which options of a dialect go together, and with which formats. */
#include "options.h"

/* One of the options that the entry has, and that only delimited text may have. */
static const char *any_option(const dfile_format_t *format)
{
    const dfile_dialect_t *dialect = &format->dialect;
    const bool is_fixed = format->syntax == DFILE_FIXED;
    const struct {
        const char *name;
        bool given;
    } options[] = {
        {"comment", dialect->comment.size > 0},
        {"excel", dialect->excel},
        {"crlf", dialect->crlf && !is_fixed},
        {"footer", dialect->footer > 0},
        {"null", dialect->null_count > 0},
        {"ragged", dialect->ragged && !is_fixed},
        {"sep", dialect->separator.size > 0},
        {"skip-empty", dialect->skip_empty},
        {"trim", dialect->trim},
    };
    for (size_t i = 0; i < TBOX_COUNT(options); i++)
        if (options[i].given)
            return options[i].name;
    return NULL;
}

static bool holds(const dfile_marker_t *marker, char byte)
{
    return memchr(marker->text, byte, marker->size) != NULL;
}

static int check_markers(const dfile_format_t *format)
{
    const dfile_dialect_t *dialect = &format->dialect;
    if (holds(&dialect->separator, format->record_separator) ||
        holds(&dialect->separator, format->escape) || holds(&dialect->separator, dialect->escape) ||
        (dialect->escape != '\0' && (dialect->escape == format->field_separator ||
                                     dialect->escape == format->record_separator)))
        return tbox_fail("the separators and the escape or quote character must all differ");
    for (size_t i = 0; i < dialect->null_count; i++) {
        const dfile_marker_t *null = &dialect->nulls[i];
        if (holds(null, format->field_separator) || holds(null, format->record_separator) ||
            (format->syntax == DFILE_CSV && holds(null, '"')))
            return tbox_fail("null=%s holds a separator or a quote, so no value can be that",
                             null->text);
    }
    return 0;
}

int dfile_settle_dialect(dfile_entry_t *entry)
{
    dfile_format_t *format = &entry->format;
    dfile_dialect_t *dialect = &format->dialect;
    format->warned = &entry->warned;
    dialect->crlf |= dialect->excel;
    if (entry->header && entry->no_header)
        return tbox_fail("header and no-header contradict each other; give one");
    if (!dfile_is_delimited(format) && any_option(format) != NULL)
        return tbox_fail("the option %s is for delimited text, and the format is %s",
                         any_option(format), dfile_format_name(format));
    if (dialect->crlf && !format->tolerant)
        return tbox_fail("%s needs records that end in a newline, and does not go with raw",
                         dialect->excel ? "excel" : "crlf");
    if (dialect->skip_empty && dialect->keep_empty)
        return tbox_fail("skip-empty and keep-empty contradict each other; give one");
    return check_markers(format);
}
