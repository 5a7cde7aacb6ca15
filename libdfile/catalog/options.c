/* The table of options. A new one is a row here. A format's name is an option too: see codecs.c. */
#include "options.h"

#include <limits.h>
#include <stddef.h>

#include "tbox/decimal.h"
#include "tbox/text.h"
#include "tbox/zone.h"

typedef enum {
    NO_VALUE,
    VALUE,
    ANY_VALUE, /* it may start with a comma, or be a space */
} takes_t;

typedef struct option option_t;

struct option {
    const char *name;
    takes_t takes;
    int (*apply)(dfile_draft_t *draft, const option_t *option, tbox_slice_t value);
    size_t offset; /* of the entry's member that `apply` sets, if it serves several options */
};

static void *member_of(dfile_draft_t *draft, const option_t *option)
{
    return (char *)draft->entry + option->offset;
}

static int set_switch(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)value;
    *(bool *)member_of(draft, option) = true;
    return 0;
}

static int set_text(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    return dfile_entry_keep(draft->entry, member_of(draft, option), value);
}

static int set_count(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    if (tbox_parse_count(value, 0, UINT16_MAX, member_of(draft, option)) < 0)
        return tbox_fail_within("%s", option->name);
    return 0;
}

static int set_bytes(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    if (tbox_parse_count(value, 0, DFILE_LONGEST_RECORD, member_of(draft, option)) < 0)
        return tbox_fail_within("%s", option->name);
    return 0;
}

static int set_skip(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    draft->entry->stated.skip = true;
    return set_count(draft, option, value);
}

static int set_footer(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    draft->entry->stated.footer = true;
    return set_count(draft, option, value);
}

static int set_layout(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)option;
    if (draft->entry->layout_path != NULL)
        return tbox_fail("the layout is given twice");
    return dfile_entry_keep(draft->entry, &draft->entry->layout_path, value);
}

static int add_name(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    const char **names = member_of(draft, option);
    tbox_buffer_t all = {0};
    const bool failed = (*names != NULL && tbox_buffer_format(&all, "%s ", *names) < 0) ||
                        tbox_buffer_add(&all, value) < 0 ||
                        dfile_entry_keep(draft->entry, names, tbox_buffer_slice(&all)) < 0;
    tbox_buffer_free(&all);
    return failed ? -1 : 0;
}

static int set_decimal_comma(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)option, (void)value;
    draft->entry->point = (char)(',' | (draft->entry->point & TBOX_ACCOUNTING));
    return 0;
}

static int set_accounting(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)option, (void)value;
    draft->entry->point |= TBOX_ACCOUNTING;
    return 0;
}

static int set_dates(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    static const char *const names[] = {
        [DFILE_DMY] = "dmy", [DFILE_MDY] = "mdy", [DFILE_EXCEL] = "excel"};
    for (dfile_dates_t dates = DFILE_DMY; dates <= DFILE_EXCEL; dates++) {
        if (tbox_is_keyword(value, names[dates])) {
            draft->entry->dates = dates;
            return 0;
        }
    }
    return tbox_fail("the option %s= is dmy, mdy or excel, not %s", option->name,
                     tbox_show(value).text);
}

static int set_zone(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)option;
    return tbox_zone_find(value, &draft->entry->zone) > 0 ? 0 : -1;
}

static int keep_marker(dfile_marker_t *marker, const option_t *option, tbox_slice_t value)
{
    if (value.size > DFILE_LONGEST_MARKER)
        return tbox_fail("the value of %s= is longer than the limit of %d bytes", option->name,
                         DFILE_LONGEST_MARKER);
    *marker = (dfile_marker_t){.size = (uint8_t)value.size};
    memcpy(marker->text, value.data, value.size);
    return 0;
}

static int set_separator(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    dfile_marker_t *several = &draft->entry->format.dialect.separator;
    *several = (dfile_marker_t){0};
    if (tbox_slice_equal(value, tbox_slice_of("\\t")))
        value = tbox_slice_of("\t");
    if (dfile_read_character(value, "separator", &draft->field_separator) == 0)
        return 0;
    /* Such a value is more likely a separator's name, or a mistake, than the separator itself. */
    for (size_t i = 0; i < value.size; i++) {
        const char c = tbox_lower(value.data[i]);
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || strchr(" \"\\\r\n", c) != NULL)
            return tbox_fail_remedy("one of several bytes has no letter, digit, space, quote or "
                                    "backslash");
    }
    draft->field_separator = (unsigned char)value.data[0];
    return keep_marker(several, option, value);
}

static int set_escape(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)option;
    return dfile_read_character(value, "escape character", &draft->escape);
}

static int set_comment(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    return keep_marker(&draft->entry->format.dialect.comment, option, value);
}

static int add_null(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    dfile_dialect_t *dialect = &draft->entry->format.dialect;
    if (dialect->null_count == DFILE_MOST_NULLS)
        return tbox_fail("null= is given more than the limit of %d times", DFILE_MOST_NULLS);
    return keep_marker(&dialect->nulls[dialect->null_count++], option, value);
}

static int set_format(dfile_draft_t *draft, const option_t *option, tbox_slice_t value)
{
    (void)value;
    return dfile_choose_codec(draft, dfile_codec_for_option(tbox_slice_of(option->name)));
}

/* These set a bool and a string of the entry. */
#define SWITCH(member) NO_VALUE, set_switch, offsetof(dfile_entry_t, member)
#define TEXT(member) VALUE, set_text, offsetof(dfile_entry_t, member)

static const option_t options[] = {
    {"accounting", NO_VALUE, .apply = set_accounting},
    {"allow-empty", SWITCH(allow_empty)},
    {"archive", TEXT(archive)},
    {"big-endian", SWITCH(fixed.big_endian)},
    {"command", SWITCH(command)},
    {"comment", VALUE, .apply = set_comment},
    {"compression", TEXT(compression)},
    {"crlf", SWITCH(format.dialect.crlf)},
    {"dates", VALUE, .apply = set_dates},
    {"decimal-comma", NO_VALUE, .apply = set_decimal_comma},
    {"encoding", TEXT(encoding)},
    {"escape", VALUE, .apply = set_escape},
    {"excel", SWITCH(format.dialect.excel)},
    {"fill-empty", SWITCH(fill_empty)},
    {"fixed-occurs", SWITCH(fixed.fixed_occurs)},
    {"footer", VALUE, set_footer, offsetof(dfile_entry_t, format.dialect.footer)},
    {"footer-bytes", VALUE, set_bytes, offsetof(dfile_entry_t, fixed.footer_bytes)},
    {"header", SWITCH(header)},
    {"ibm-signs", SWITCH(fixed.ibm_signs)},
    {"ieee-floats", SWITCH(fixed.ieee_floats)},
    {"keep-empty", SWITCH(format.dialect.keep_empty)},
    {"layout", VALUE, .apply = set_layout},
    {"list", SWITCH(list)},
    {"lossy", SWITCH(format.dialect.lossy)},
    {"member", TEXT(member)},
    {"no-folders", SWITCH(no_folders)},
    {"no-header", SWITCH(no_header)},
    {"null", VALUE, .apply = add_null},
    {"part", TEXT(part)},
    {"ragged", SWITCH(format.dialect.ragged)},
    {"raw", SWITCH(raw)},
    {"rdw", VALUE, add_name, offsetof(dfile_entry_t, fixed.rdw)},
    {"record", TEXT(fixed.record)},
    {"redefine", VALUE, add_name, offsetof(dfile_entry_t, fixed.redefine)},
    {"root", TEXT(root)},
    {"select", TEXT(fixed.select)},
    {"sep", ANY_VALUE, .apply = set_separator},
    {"sheet", TEXT(sheet)},
    {"skip", VALUE, set_skip, offsetof(dfile_entry_t, skip)},
    {"skip-bytes", VALUE, set_bytes, offsetof(dfile_entry_t, fixed.skip_bytes)},
    {"skip-empty", SWITCH(format.dialect.skip_empty)},
    {"small-binary", SWITCH(fixed.small_binary)},
    {"sorted", TEXT(sorted)},
    {"trim", SWITCH(format.dialect.trim)},
    {"trunc-bin", SWITCH(fixed.trunc_bin)},
    {"zone", VALUE, .apply = set_zone},
};

/* One with nothing to apply if there is none. */
static option_t find_option(tbox_slice_t name)
{
    for (size_t i = 0; i < TBOX_COUNT(options); i++)
        if (tbox_is_keyword(name, options[i].name))
            return options[i];
    const dfile_codec_t *codec = dfile_codec_for_option(name);
    return codec != NULL ? (option_t){codec->name, NO_VALUE, .apply = set_format} : (option_t){0};
}

bool dfile_is_option(tbox_slice_t name)
{
    return find_option(tbox_slice_trim(name)).apply != NULL;
}

static int refuse_unknown(tbox_slice_t name)
{
    tbox_strings_t known = {0};
    int status = 0;
    for (size_t i = 0; i < TBOX_COUNT(options) && status == 0; i++)
        status = tbox_strings_add(&known, tbox_slice_of(options[i].name));
    for (const dfile_codec_t *codec = dfile_codecs; codec->name != NULL && status == 0; codec++)
        if (codec->is_option)
            status = tbox_strings_add(&known, tbox_slice_of(codec->name));
    if (status == 0)
        tbox_fail_unknown("option", name, (const char *const *)known.items, known.count);
    tbox_strings_free(&known);
    return -1;
}

int dfile_choose_codec(dfile_draft_t *draft, const dfile_codec_t *codec)
{
    const dfile_codec_t **choice =
        codec->syntax == DFILE_PLAIN ? &draft->separated_as : &draft->codec;
    if (*choice != NULL && *choice != codec)
        return tbox_fail("%s and %s are different formats; give one", (*choice)->name, codec->name);
    *choice = codec;
    return 0;
}

int dfile_read_character(tbox_slice_t text, const char *role, int *character)
{
    uint64_t value;
    if (text.size == 0)
        *character = DFILE_UNSET;
    else if (tbox_parse_count(text, 0, UCHAR_MAX, &value) == 0)
        *character = (int)value;
    else if (text.size == 1)
        *character = (unsigned char)text.data[0];
    else if (tbox_slice_equal(text, tbox_slice_of("\\:")))
        *character = ':';
    else
        return tbox_fail("the %s %s is neither one character nor a byte value; TAB is 9 and "
                         "newline is 10",
                         role, tbox_show(text).text);
    return 0;
}

int dfile_read_options(dfile_draft_t *draft, tbox_slice_t text)
{
    for (size_t start = 0, end; start < text.size; start = end + 1) {
        end = dfile_span_until(text, start, "=,");
        tbox_slice_t name = tbox_slice_trim((tbox_slice_t){text.data + start, end - start});
        bool valued = end < text.size && text.data[end] == '=';
        if (name.size == 0 && !valued)
            continue;
        const option_t option = find_option(name);
        if (option.apply == NULL)
            return refuse_unknown(name);

        tbox_slice_t value = {"", 0};
        if (valued && end + 1 < text.size) {
            size_t first = end + 1;
            end = dfile_span_until(text, first + (option.takes == ANY_VALUE), ",");
            value = (tbox_slice_t){text.data + first, end - first};
            if (value.size > 1)
                value = tbox_slice_trim(value);
        }
        if (option.takes != NO_VALUE && value.size == 0)
            return tbox_fail("the option %s needs a value after '='", option.name);
        if (option.takes == NO_VALUE && valued)
            return tbox_fail("the option %s takes no value", option.name);
        if (option.apply(draft, &option, value) < 0)
            return -1;
    }
    return 0;
}
