/* From a frame and its keys to the pairs that a sorter takes. */
#include "sort.h"

static int encode_pairs(const flow_encoding_t *encoding, dfile_frame_t *frame, dfile_keys_t *keys,
                        flow_encoded_t *encoded, tbox_pairs_t *pairs)
{
    const dfile_chunk_t *chunk = &encoded->chunk;
    if (flow_encode(encoding, frame, encoded) < 0)
        return -1;
    if (chunk->positions != NULL) {
        uint32_t size = 0;
        for (size_t i = 0; i < chunk->count; i++) {
            const tbox_slice_t key = dfile_keys_at(keys, chunk->positions[i]);
            memmove(keys->bytes.data + size, key.data, key.size);
            keys->offsets[i] = size;
            size += (uint32_t)key.size;
        }
        keys->offsets[chunk->count] = size;
    }
    *pairs = (tbox_pairs_t){
        {keys->bytes.data, keys->offsets}, {chunk->bytes.data, chunk->offsets}, chunk->count};
    return 0;
}

/* The key's fields have their text by now. */
static int note_misorders(const flow_sort_source_t *source, const dfile_frame_t *frame)
{
    for (size_t i = 0; source->misorders != NULL && i < source->key->count; i++)
        if (source->misorders[i] != NULL &&
            dfile_misorder_add(source->misorders[i], frame, source->key->parts[i].field) < 0)
            return -1;
    return 0;
}

int flow_make_pairs(const flow_sort_source_t *source, dfile_frame_t *frame, dfile_keys_t *keys,
                    flow_payloads_t *payloads, tbox_pairs_t *pairs)
{
    if (note_misorders(source, frame) < 0)
        return -1;
    if (source->packing == NULL)
        return encode_pairs(&source->encoding, frame, keys, &payloads->encoded, pairs);
    if (flow_pack(source->packing, frame, &payloads->packed) < 0)
        return -1;
    *pairs = (tbox_pairs_t){
        {keys->bytes.data, keys->offsets}, flow_packed_values(&payloads->packed), frame->count};
    return 0;
}

void flow_payloads_free(flow_payloads_t *payloads)
{
    flow_encoded_free(&payloads->encoded);
    flow_packed_free(&payloads->packed);
}
