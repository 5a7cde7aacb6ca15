/* Reading a file's footer. The numbers of fields are those of parquet.thrift. */
#include <inttypes.h>

#include "file.h"
#include "tbox/file.h"
#include "tbox/text.h"

#define ENCRYPTED_MAGIC "PARE"

enum { TAIL_SIZE = 4 + PARQUET_MAGIC_SIZE };
enum { MOST_NODES = 4 * DFILE_MOST_FIELDS };

#define MOST_ROWS (UINT64_C(1) << 48)

static int refuse_encrypted(void)
{
    return tbox_fail("the file is encrypted, and cannot be read; have it written without "
                     "encryption");
}

static int load(parquet_file_t *file)
{
    char head[PARQUET_MAGIC_SIZE] = "", tail[TAIL_SIZE] = "";
    if ((file->size >= sizeof head && tbox_read_at(file->fd, head, sizeof head, 0) < 0) ||
        (file->size >= sizeof head + sizeof tail &&
         tbox_read_at(file->fd, tail, sizeof tail, file->size - sizeof tail) < 0))
        return -1;
    if (memcmp(head, ENCRYPTED_MAGIC, sizeof head) == 0)
        return refuse_encrypted();
    if (memcmp(head, PARQUET_MAGIC, sizeof head) != 0)
        return tbox_fail("the file is not Parquet: it does not start with PAR1");
    if (memcmp(tail + 4, PARQUET_MAGIC, PARQUET_MAGIC_SIZE) != 0)
        return tbox_fail("the file is truncated: it does not end with PAR1, as Parquet does");
    const size_t size = parquet_load_32(tail);
    if (size > file->size - sizeof head - sizeof tail)
        return tbox_fail("the footer is damaged: it claims to be larger than the file");
    if (size > PARQUET_LARGEST_FOOTER)
        return tbox_fail("the footer is larger than the limit of %d MiB",
                         PARQUET_LARGEST_FOOTER >> 20);
    file->pages_end = file->size - sizeof tail - size;
    if (tbox_buffer_reserve(&file->footer, size) < 0)
        return -1;
    file->footer.size = size;
    return tbox_read_at(file->fd, file->footer.data, size, file->pages_end);
}

static int read_schema(parquet_file_t *file, thrift_input_t *input, thrift_field_t list)
{
    const size_t count = dfile_thrift_structs(input, list);
    if (file->node_count > 0)
        thrift_fail(input);
    if (count > MOST_NODES)
        return tbox_fail("the schema has more elements than the limit of %d", MOST_NODES);
    for (size_t i = 0; i < count && !input->failed; i++) {
        if (TBOX_RESERVE(file->nodes, file->node_capacity, i + 1) < 0)
            return -1;
        file->nodes[file->node_count++] =
            (parquet_node_t){.element = dfile_parquet_read_element(input)};
    }
    return input->failed ? 0 : dfile_parquet_link_schema(file);
}

static void read_statistics(thrift_input_t *input, thrift_field_t outer, parquet_chunk_t *chunk)
{
    for (thrift_field_t field = dfile_thrift_enter(input, outer);
         dfile_thrift_next(input, &field);) {
        parquet_bounds_t *bounds = field.id <= 2 ? &chunk->signed_bounds : &chunk->bounds;
        if (field.id == 1 || field.id == 5)
            bounds->greatest = dfile_thrift_binary(input, field);
        else if (field.id == 2 || field.id == 6)
            bounds->least = dfile_thrift_binary(input, field);
        else if (field.id == 3)
            chunk->null_count = dfile_thrift_integer(input, field);
        else
            dfile_thrift_skip(input, field);
    }
}

/* Some writers give 0 for the place of a page that is not there. */
static void read_chunk_metadata(thrift_input_t *input, thrift_field_t outer, parquet_chunk_t *chunk)
{
    for (thrift_field_t field = dfile_thrift_enter(input, outer);
         dfile_thrift_next(input, &field);) {
        if (field.id == 4) {
            chunk->codec = (int)tbox_min(dfile_thrift_count(input, field), INT16_MAX);
        } else if (field.id == 5) {
            chunk->value_count = dfile_thrift_count(input, field);
        } else if (field.id == 7) {
            chunk->size = dfile_thrift_count(input, field);
        } else if (field.id == 9 || field.id == 11) {
            const int64_t start = dfile_thrift_integer(input, field);
            if (start > 0 && (chunk->start == 0 || (uint64_t)start < chunk->start))
                chunk->start = (uint64_t)start;
        } else if (field.id == 12) {
            read_statistics(input, field, chunk);
        } else {
            dfile_thrift_skip(input, field);
        }
    }
}

static int read_chunk(parquet_file_t *file, thrift_input_t *input)
{
    parquet_chunk_t chunk = {.null_count = -1, .codec = -1};
    for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);) {
        if (field.id == 8 || field.id == 9)
            return refuse_encrypted();
        if (field.id == 3)
            read_chunk_metadata(input, field, &chunk);
        else if (field.id != 1)
            dfile_thrift_skip(input, field);
        else if (dfile_thrift_binary(input, field).size > 0)
            return tbox_fail("the file only describes others, which hold its data; read those");
    }
    if (chunk.codec < 0)
        thrift_fail(input);
    if (TBOX_RESERVE(file->chunks, file->chunk_capacity, file->chunk_count + 1) < 0)
        return -1;
    file->chunks[file->chunk_count++] = chunk;
    return 0;
}

static int check_chunks(const parquet_file_t *file, size_t group)
{
    const uint64_t row_count = file->groups[group].row_count;
    for (size_t column = 0; column < file->column_count && row_count > 0; column++) {
        const parquet_chunk_t *chunk = parquet_chunk(file, group, column);
        const parquet_node_t *node = file->columns[column];
        if (chunk->start < PARQUET_MAGIC_SIZE || chunk->start > file->pages_end ||
            chunk->size > file->pages_end - chunk->start)
            tbox_set_error("the file is damaged: the pages lie outside it");
        else if (node->repetition == 0 ? chunk->value_count != row_count
                                       : chunk->value_count < row_count)
            tbox_set_error("the footer is damaged: it gives %" PRIu64 " values for %" PRIu64
                           " rows",
                           chunk->value_count, row_count);
        else
            continue;
        return parquet_fail_in(group, node);
    }
    return 0;
}

static int read_group(parquet_file_t *file, thrift_input_t *input)
{
    parquet_group_t group = {.first_chunk = file->chunk_count};
    for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);) {
        if (field.id == 1) {
            for (size_t left = dfile_thrift_structs(input, field); left > 0 && !input->failed;
                 left--)
                if (read_chunk(file, input) < 0)
                    return -1;
        } else if (field.id == 3) {
            group.row_count = dfile_thrift_count(input, field);
        } else {
            dfile_thrift_skip(input, field);
        }
    }
    if (file->column_count == 0 || file->chunk_count - group.first_chunk != file->column_count ||
        group.row_count > MOST_ROWS - file->row_count)
        thrift_fail(input);
    if (input->failed)
        return tbox_fail("row group %zu: the footer is damaged", file->group_count + 1);
    if (TBOX_RESERVE(file->groups, file->group_capacity, file->group_count + 1) < 0)
        return -1;
    file->row_count += group.row_count;
    file->groups[file->group_count] = group;
    return check_chunks(file, file->group_count++);
}

static parquet_node_t *column_node(parquet_file_t *file, size_t column)
{
    return file->nodes + (file->columns[column] - file->nodes);
}

static void mark_trimmed(parquet_file_t *file, tbox_slice_t list)
{
    for (const char *space; (space = memchr(list.data, ' ', list.size)) != NULL;) {
        const tbox_slice_t number = {list.data, (size_t)(space - list.data)};
        uint64_t column;
        if (tbox_parse_count(number, 0, UINT32_MAX, &column) == 0 && column < file->column_count) {
            parquet_type_t *type = &column_node(file, column)->element.type;
            type->is_trimmed =
                type->meaning == PARQUET_DECIMAL && type->places == 15 && type->digits == 38;
        }
        list = tbox_slice_from(list, number.size + 1);
    }
}

static void read_notes(parquet_file_t *file, thrift_input_t *input, thrift_field_t list)
{
    for (size_t left = dfile_thrift_structs(input, list); left > 0; left--) {
        bool is_ours = false;
        for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);) {
            if (field.id == 1)
                is_ours = tbox_slice_equal(dfile_thrift_binary(input, field),
                                           tbox_slice_of(PARQUET_TRIMMED_KEY));
            else if (field.id == 2 && is_ours)
                mark_trimmed(file, dfile_thrift_binary(input, field));
            else
                dfile_thrift_skip(input, field);
        }
    }
}

static void read_orders(parquet_file_t *file, thrift_input_t *input, thrift_field_t list)
{
    const size_t count = dfile_thrift_structs(input, list);
    for (size_t column = 0; column < count; column++)
        for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);
             dfile_thrift_skip(input, field))
            if (count == file->column_count)
                column_node(file, column)->has_usual_order = field.id == 1;
}

int dfile_parquet_read_footer(parquet_file_t *file, int fd, uint64_t size)
{
    *file = (parquet_file_t){.fd = fd, .size = size};
    if (load(file) < 0)
        return -1;
    thrift_input_t input = thrift_input(tbox_buffer_slice(&file->footer));
    uint64_t stated_rows = 0;
    int status = 0;
    for (thrift_field_t field = {0}; status == 0 && dfile_thrift_next(&input, &field);) {
        if (field.id == 2)
            status = read_schema(file, &input, field);
        else if (field.id == 3)
            stated_rows = dfile_thrift_count(&input, field);
        else if (field.id == 4)
            for (size_t left = dfile_thrift_structs(&input, field); left > 0 && status == 0; left--)
                status = read_group(file, &input);
        else if (field.id == 5)
            read_notes(file, &input, field);
        else if (field.id == 7)
            read_orders(file, &input, field);
        else
            dfile_thrift_skip(&input, field);
    }
    if (status == 0 && (input.failed || file->column_count == 0))
        return tbox_fail("the footer is damaged");
    /* Some writers leave the file's own count at 0. */
    if (status == 0 && stated_rows > file->row_count)
        return tbox_fail("the footer is damaged: it gives %" PRIu64 " rows, and its row groups "
                         "have %" PRIu64,
                         stated_rows, file->row_count);
    return status;
}

void dfile_parquet_file_free(parquet_file_t *file)
{
    tbox_buffer_free(&file->footer);
    free(file->nodes);
    free(file->groups);
    free(file->chunks);
    tbox_arena_free(&file->arena);
}
