/* A value that is copied byte for byte can change its meaning in three ways:
 *
 * - The output has other options than its input. Then every value is checked.
 * - It is appended to values with another decimal mark. So the signs of both are compared.
 * - It is parted from the values that showed its mark, as when a filter keeps 1.200 and drops 2,5.
 *   A file's field is watched for that until it shows a mark, or the first records have had no such
 * value. So an ordinary copy soon costs nothing. */
#include "readback.h"

#include "../layout/schema.h"
#include "../value/copy.h"
#include "../value/sample.h"

enum { FIRST_RECORDS = 1000 };

typedef struct {
    size_t field;
    dfile_type_t type;     /* of its values as they are written */
    bool is_checked;       /* value by value */
    atomic_bool may_stray; /* it is still watched for the third way */
} watched_t;

struct dfile_readback {
    dfile_writer_t *writer;
    dfile_readback_t *next;
    _Atomic uint64_t record_count; /* of those that it has seen */
    size_t count;
    watched_t fields[];
};

static void plan_field(dfile_readback_t *self, size_t field, dfile_type_t source)
{
    const dfile_writer_t *writer = self->writer;
    const dfile_entry_t *entry = writer->entry;
    const dfile_field_t *rules = dfile_schema_field(entry->schema, writer->layout->names[field]);
    const bool is_copied = source.kind == DFILE_UNTYPED;
    if ((rules != NULL && rules->type.kind != DFILE_UNTYPED) ||
        (!is_copied && source.kind != DFILE_NUMBER))
        return;
    const bool is_new_file = !writer->append && tbox_named_descriptor(entry->path) < 0;
    self->fields[self->count++] =
        (watched_t){field, is_copied ? source : (dfile_type_t){.point = entry->point},
                    is_copied && dfile_copy_needs_check(source, entry),
                    is_copied && source.notation != NULL && entry->point == '.' && is_new_file};
}

/* Nobody reads a table back. */
dfile_readback_t *dfile_readback_new(dfile_writer_t *writer, const dfile_layout_t *from)
{
    const dfile_layout_t *layout = writer->layout;
    const dfile_syntax_t syntax = writer->entry->format.syntax;
    dfile_readback_t *self = tbox_new(1, sizeof *self + layout->count * sizeof(watched_t));
    if (self == NULL)
        return NULL;
    self->writer = writer;
    self->next = writer->readbacks;
    writer->readbacks = self;
    if (syntax == DFILE_DISPLAY || syntax == DFILE_MARKDOWN)
        return self;
    for (size_t field = 0; field < layout->count; field++) {
        const ssize_t source = dfile_layout_find(from, tbox_slice_of(layout->names[field]));
        if (source >= 0)
            plan_field(self, field, from->types[source]);
    }
    return self;
}

void dfile_readbacks_free(dfile_readback_t *readbacks)
{
    while (readbacks != NULL) {
        dfile_readback_t *next = readbacks->next;
        free(readbacks);
        readbacks = next;
    }
}

bool dfile_readback_is_watching(const dfile_readback_t *readback)
{
    bool is_watching = readback->writer->append && readback->count > 0;
    for (size_t i = 0; i < readback->count && !is_watching; i++)
        is_watching = readback->fields[i].is_checked || readback->fields[i].may_stray;
    return is_watching;
}

/* Each field is searched only up to the last failure, so that the earliest record is blamed. */
static int check_values(const dfile_readback_t *self, const dfile_batch_t *batch)
{
    const dfile_writer_t *writer = self->writer;
    char reason[TBOX_ERROR_SIZE];
    size_t end = batch->count, blamed = 0;
    for (const watched_t *watched = self->fields; watched < self->fields + self->count; watched++) {
        if (!watched->is_checked)
            continue;
        dfile_interpreter_t interpreter = dfile_interpreter(watched->type, NULL);
        for (size_t position = 0; position < end; position++) {
            const tbox_slice_t value = dfile_batch_value(batch, position, watched->field);
            if (dfile_check_copy(&interpreter, writer->entry, value) == 0)
                continue;
            snprintf(reason, sizeof reason, "%s", tbox_error());
            end = position;
            blamed = watched->field;
        }
    }
    if (end == batch->count)
        return 0;
    tbox_set_error("cannot be written to %s: %s", writer->layout->owner, reason);
    return dfile_fail_at(batch, end, writer->layout->names[blamed]);
}

static int gather_appended(const watched_t *watched, const dfile_batch_t *batch, atomic_uint *known)
{
    const int signs = dfile_settle_signs(
        watched->type,
        dfile_gather_signs(batch, watched->field, *known & DFILE_SHOWS_TEXT, DFILE_SHOWS_TEXT));
    if (signs >= 0)
        *known |= (unsigned)signs;
    return signs < 0 ? -1 : 0;
}

/* The input's sample is asked only once it has all passed, so that no pipe is waited for. */
static int watch_for_strays(watched_t *watched, const dfile_batch_t *batch, atomic_uint *known,
                            uint64_t record_count)
{
    const unsigned enough = DFILE_SHOWS_POINT | DFILE_SHOWS_COMMA | DFILE_SHOWS_TEXT;
    *known |= dfile_gather_signs(batch, watched->field, *known, enough);
    const unsigned signs = *known;
    const bool has_doubt = signs & DFILE_SHOWS_POINT_OR_GROUP;
    char mark = ',';
    if (!(signs & enough) && has_doubt && record_count >= DFILE_SAMPLE_RECORDS &&
        dfile_find_mark(watched->type, &mark) != DFILE_ACCEPTED)
        return -1;
    if (signs & enough || mark != ',' || (!has_doubt && record_count >= FIRST_RECORDS))
        watched->may_stray = false;
    return 0;
}

int dfile_readback_check(dfile_readback_t *readback, const dfile_batch_t *batch)
{
    const dfile_writer_t *writer = readback->writer;
    if (!dfile_readback_is_watching(readback))
        return 0;
    const uint64_t record_count =
        atomic_fetch_add(&readback->record_count, batch->count) + batch->count;
    int status = check_values(readback, batch);
    for (size_t i = 0; i < readback->count && status == 0; i++) {
        watched_t *watched = &readback->fields[i];
        atomic_uint *known = &writer->signs[watched->field];
        if (writer->append)
            status = gather_appended(watched, batch, known);
        else if (watched->may_stray)
            status = watch_for_strays(watched, batch, known, record_count);
    }
    return status;
}

int dfile_readback_finish(const dfile_writer_t *writer)
{
    for (const dfile_readback_t *each = writer->readbacks; each != NULL; each = each->next) {
        for (size_t i = 0; i < each->count; i++) {
            const watched_t *watched = &each->fields[i];
            if (watched->may_stray &&
                dfile_check_strays(watched->type, writer->signs[watched->field]) < 0)
                return tbox_fail_within("%s: field %s", writer->layout->owner,
                                        writer->layout->names[watched->field]);
        }
    }
    return 0;
}

int dfile_check_appended(const dfile_writer_t *writer, const dfile_batch_t *old)
{
    for (size_t field = 0; field < old->field_count; field++) {
        const unsigned new = writer->signs[field];
        if (new == 0 || new &DFILE_SHOWS_TEXT)
            continue;
        const int signs = dfile_settle_signs((dfile_type_t){.point = writer->entry->point},
                                             dfile_gather_signs(old, field, 0, DFILE_SHOWS_TEXT));
        if (signs < 0 || dfile_check_signs((unsigned)signs, new) < 0)
            return tbox_fail_within("field %s", writer->layout->names[field]);
    }
    return 0;
}
