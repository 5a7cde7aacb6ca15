/* Packing rejects into a list, and unpacking them. */
#include "reject_list.h"

#include <inttypes.h>

/* The file, field and reason follow it, each ending in NUL, and then the text. */
typedef struct {
    uint64_t record, line, text_size;
} head_t;

static int add_string(tbox_buffer_t *bytes, const char *string)
{
    return tbox_buffer_add(bytes, (tbox_slice_t){string, strlen(string) + 1});
}

int dfile_reject_list_add(dfile_reject_list_t *list, const dfile_reject_t *reject)
{
    const head_t head = {reject->record, reject->line, reject->text.size};
    const size_t offset = list->bytes.size;
    if (TBOX_RESERVE(list->items, list->capacity, list->count + 1) < 0 ||
        tbox_buffer_add(&list->bytes, (tbox_slice_t){(const char *)&head, sizeof head}) < 0 ||
        add_string(&list->bytes, reject->file) < 0 ||
        add_string(&list->bytes, reject->field != NULL ? reject->field : "") < 0 ||
        add_string(&list->bytes, reject->reason) < 0 ||
        (reject->text.size > 0 && tbox_buffer_add(&list->bytes, reject->text) < 0))
        return -1;
    list->items[list->count++] =
        (struct dfile_listed_reject){reject->record, offset, list->bytes.size - offset};
    return 0;
}

static const char *take_string(tbox_slice_t *bytes)
{
    const char *string = bytes->data;
    *bytes = tbox_slice_from(*bytes, strlen(string) + 1);
    return string;
}

dfile_reject_t dfile_reject_unpack(tbox_slice_t *bytes)
{
    head_t head;
    memcpy(&head, bytes->data, sizeof head);
    *bytes = tbox_slice_from(*bytes, sizeof head);
    dfile_reject_t reject = {.file = take_string(bytes), head.record, head.line};
    const char *field = take_string(bytes);
    reject.field = field[0] != '\0' ? field : NULL;
    reject.reason = take_string(bytes);
    reject.text = (tbox_slice_t){bytes->data, head.text_size};
    *bytes = tbox_slice_from(*bytes, head.text_size);
    return reject;
}

int dfile_reject_list_add_packed(dfile_reject_list_t *list, tbox_slice_t bytes)
{
    while (bytes.size > 0) {
        const dfile_reject_t reject = dfile_reject_unpack(&bytes);
        if (dfile_reject_list_add(list, &reject) < 0)
            return -1;
    }
    return 0;
}

static int by_record(const void *left, const void *right)
{
    const struct dfile_listed_reject *a = left, *b = right;
    if (a->record != b->record)
        return a->record < b->record ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static const char *file_of(const dfile_reject_list_t *list, size_t item)
{
    return list->bytes.data + list->items[item].offset + sizeof(head_t);
}

void dfile_reject_list_settle(dfile_reject_list_t *list)
{
    if (list->count < 2)
        return;
    qsort(list->items, list->count, sizeof *list->items, by_record);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->items[i].record == 0 || list->items[i].record != list->items[kept - 1].record ||
            strcmp(file_of(list, i), file_of(list, kept - 1)) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void dfile_reject_list_free(dfile_reject_list_t *list)
{
    free(list->items);
    tbox_buffer_free(&list->bytes);
    *list = (dfile_reject_list_t){0};
}

int dfile_reject_add_place(const dfile_reject_t *reject, tbox_buffer_t *text)
{
    if (reject->record == 0)
        return tbox_buffer_format(text, "%s", reject->file);
    if (reject->line == 0 || reject->line == reject->record)
        return tbox_buffer_format(text, "%s: record %" PRIu64, reject->file, reject->record);
    return tbox_buffer_format(text, "%s: record %" PRIu64 " (line %" PRIu64 ")", reject->file,
                              reject->record, reject->line);
}

int dfile_reject_fail(const dfile_reject_t *reject)
{
    tbox_buffer_t place = {0};
    if (dfile_reject_add_place(reject, &place) == 0) {
        tbox_set_error("%s", reject->reason);
        if (reject->field != NULL)
            tbox_prefix_error("field %s", reject->field);
        tbox_prefix_error("%s", place.data);
    }
    tbox_buffer_free(&place);
    return -1;
}
