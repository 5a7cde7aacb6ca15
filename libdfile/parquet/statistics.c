/* A bound is read just as a page's value is, so it has the same text. */
#include "statistics.h"

enum { LONGEST_BOUND = 4096 };

static parquet_bounds_t choose_bounds(const parquet_node_t *node, const parquet_chunk_t *chunk)
{
    const parquet_type_t *type = &node->element.type;
    if (node->has_usual_order && chunk->bounds.least.data != NULL)
        return chunk->bounds;
    const bool is_signed = type->physical < PARQUET_BYTE_ARRAY && !parquet_is_unsigned(type);
    return is_signed ? chunk->signed_bounds : (parquet_bounds_t){0};
}

/* Returns 1 with its text, 0 if it is not a value of the type, or -1. */
static int read_bound(const parquet_type_t *type, tbox_slice_t bound, parquet_statistics_t *room,
                      tbox_slice_t *text)
{
    if (bound.data == NULL || bound.size > LONGEST_BOUND ||
        (type->size > 0 && bound.size != type->size))
        return 0;
    char length[sizeof(uint64_t)];
    tbox_store_word(length, bound.size);
    room->plain.size = 0;
    if (tbox_buffer_add(&room->plain,
                        (tbox_slice_t){length, type->size > 0 ? 0 : PARQUET_LENGTH_SIZE}) < 0 ||
        tbox_buffer_add(&room->plain, bound) < 0)
        return -1;
    if (dfile_parquet_read_values(&room->values, type, tbox_buffer_slice(&room->plain), 1) < 0)
        return 0;
    if (dfile_parquet_value_text(&room->values, 0, &room->stack, text) < 0)
        return -1;
    char *kept = tbox_stack_push(&room->stack, text->size + 1, 1);
    if (kept == NULL)
        return -1;
    text->data = memcpy(kept, text->data, text->size);
    return 1;
}

/* A float's bounds leave out NaN, and do not tell 0.0 from -0.0. */
int dfile_parquet_find_range(const parquet_file_t *file, size_t group, const parquet_node_t *node,
                             parquet_statistics_t *room, dfile_range_t *range)
{
    const parquet_type_t *type = &node->element.type;
    const parquet_chunk_t *chunk = parquet_chunk(file, group, node->first_column);
    *range = (dfile_range_t){.kind = DFILE_ANY_VALUES};
    if (!parquet_is_flat(node) || node->element.refusal != NULL)
        return 0;
    if (node->definition > 0 && (uint64_t)chunk->null_count == chunk->value_count) {
        *range =
            (dfile_range_t){DFILE_ONE_VALUE, .least = dfile_text_at(dfile_empty_vector.texts, 0)};
        return 0;
    }
    const bool is_text = parquet_is_string(type) || type->meaning == PARQUET_BOOLEAN;
    if (!is_text && (type->meaning < PARQUET_SIGNED_8 || type->meaning == PARQUET_TIME_INT96))
        return 0;
    const parquet_bounds_t bounds = choose_bounds(node, chunk);
    int status = read_bound(type, bounds.least, room, &range->least);
    if (status <= 0 || (status = read_bound(type, bounds.greatest, room, &range->greatest)) <= 0)
        return status;
    const bool is_one = tbox_slice_equal(range->least, range->greatest) &&
                        !parquet_is_float(type) &&
                        (node->definition == 0 || chunk->null_count == 0);
    range->kind = is_one ? DFILE_ONE_VALUE : is_text ? DFILE_BETWEEN_BYTES : DFILE_BETWEEN_VALUES;
    return 0;
}

void dfile_parquet_statistics_free(parquet_statistics_t *room)
{
    tbox_stack_free(&room->stack);
    tbox_buffer_free(&room->plain);
    dfile_parquet_values_free(&room->values);
}
