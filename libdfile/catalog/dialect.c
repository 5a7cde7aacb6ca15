/* Which options of a dialect go together, and with which formats. */
#include <inttypes.h>

#include "options.h"

static int add_option(tbox_strings_t *options, const char *name, const char *value)
{
    char *option = tbox_format("%s%s", name, value);
    int status = option != NULL ? tbox_strings_add(options, tbox_slice_of(option)) : -1;
    free(option);
    return status;
}

int dfile_dialect_options(const dfile_dialect_t *dialect, tbox_strings_t *options)
{
    char footer[24];
    snprintf(footer, sizeof footer, "%" PRIu64, dialect->footer);
    const struct {
        bool given;
        const char *name, *value;
    } all[] = {
        {dialect->separator.size > 0, "sep=", dialect->separator.text},
        {dialect->escape != '\0', "escape=", (const char[]){dialect->escape, '\0'}},
        {dialect->comment.size > 0, "comment=", dialect->comment.text},
        {dialect->footer > 0, "footer=", footer},
        {dialect->ragged, "ragged", ""},
        {dialect->trim, "trim", ""},
        {dialect->skip_empty, "skip-empty", ""},
        {dialect->keep_empty, "keep-empty", ""},
        {dialect->lossy, "lossy", ""},
        {dialect->crlf || dialect->excel, dialect->excel ? "excel" : "crlf", ""},
    };
    for (size_t i = 0; i < TBOX_COUNT(all); i++)
        if (all[i].given && add_option(options, all[i].name, all[i].value) < 0)
            return -1;
    for (size_t i = 0; i < dialect->null_count; i++)
        if (add_option(options, "null=", dialect->nulls[i].text) < 0)
            return -1;
    return 0;
}

/* For a format that is not delimited. */
static int refuse_options(const dfile_format_t *format)
{
    dfile_dialect_t dialect = format->dialect;
    dialect.lossy = false;
    if (format->syntax == DFILE_FIXED)
        dialect.crlf = dialect.ragged = false;
    tbox_strings_t options = {0};
    int status = dfile_dialect_options(&dialect, &options);
    if (status == 0 && options.count > 0)
        status = tbox_fail("the option %s is for delimited text, and the format is %s",
                           options.items[0], dfile_format_name(format));
    tbox_strings_free(&options);
    return status;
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
    dialect->crlf |= dialect->excel;
    if (entry->header && entry->no_header)
        return tbox_fail("header and no-header contradict each other; give one");
    if (!dfile_is_delimited(format) && refuse_options(format) < 0)
        return -1;
    if (dialect->crlf && !format->tolerant)
        return tbox_fail("%s needs records that end in a newline, and does not go with raw",
                         dialect->excel ? "excel" : "crlf");
    if (dialect->skip_empty && dialect->keep_empty)
        return tbox_fail("skip-empty and keep-empty contradict each other; give one");
    return check_markers(format);
}
