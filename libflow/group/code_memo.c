/* Finding the states of a frame's groups by their codes. */
#include "code_memo.h"

/* A memo is cleared for each dictionary, so it may not be far larger than a frame. */
enum { MOST_CODES = 1 << 16, CODES_A_RECORD = 16 };

#define UNKNOWN UINT32_MAX

static bool has_dictionaries(const dfile_key_t *key, const dfile_frame_t *frame)
{
    for (size_t i = 0; i < key->count; i++)
        if (frame->vectors[key->parts[i].field].codes.dictionary == 0)
            return false;
    return true;
}

/* Forgets what was of other dictionaries. */
static int renew(flow_code_memo_t *memo, const dfile_key_t *key, const dfile_frame_t *frame,
                 size_t bound)
{
    if (memo->dictionaries == NULL &&
        (memo->dictionaries = tbox_new(key->count, sizeof *memo->dictionaries)) == NULL)
        return -1;
    for (size_t i = 0; i < key->count; i++) {
        const uint64_t dictionary = frame->vectors[key->parts[i].field].codes.dictionary;
        memo->holds &= dictionary == memo->dictionaries[i] && dictionary != 0;
        memo->dictionaries[i] = dictionary;
    }
    if (memo->holds)
        return 0;
    if (TBOX_RESERVE(memo->offsets, memo->capacity, bound) < 0)
        return -1;
    memset(memo->offsets, 0xff, bound * sizeof *memo->offsets);
    return 0;
}

/* Looks up the keys of the rows that the memo lacks. `offsets` is for its own use. */
static int learn(flow_code_memo_t *memo, const dfile_key_t *key, dfile_frame_t lacking,
                 const uint32_t codes[], dfile_keys_t *keys, tbox_table_t *table, size_t state_size,
                 size_t offsets[])
{
    uint64_t *hashes = tbox_stack_push(lacking.stack, lacking.count, sizeof *hashes);
    const int status = hashes != NULL ? dfile_key_encode_some(key, &lacking, keys) : -1;
    if (status <= 0)
        return status;
    const tbox_probes_t probes = {keys->bytes.data, keys->offsets, hashes, NULL, lacking.count};
    tbox_hash_all(&probes, hashes);
    if (tbox_table_add_all(table, &probes, state_size, offsets) < 0)
        return -1;
    for (size_t i = 0; i < lacking.count; i++)
        memo->offsets[codes[lacking.rows[i]]] = (uint32_t)offsets[i];
    return table->entries_size < UNKNOWN;
}

int flow_find_coded_states(flow_code_memo_t *memo, const dfile_key_t *key,
                           const dfile_frame_t *frame, dfile_keys_t *keys, tbox_table_t *table,
                           size_t state_size, size_t offsets[])
{
    const size_t count = frame->count;
    const size_t most =
        has_dictionaries(key, frame) ? tbox_min(CODES_A_RECORD * count, MOST_CODES) : count / 2;
    dfile_codes_t codes;
    int status = dfile_combine_codes(frame, key->parts, key->count, most, &codes);
    if (status <= 0)
        return status;
    dfile_frame_t lacking = *frame;
    uint32_t *const rows = lacking.rows = tbox_stack_push(frame->stack, count, sizeof *rows);
    if (rows == NULL || renew(memo, key, frame, codes.bound) < 0)
        return -1;

    uint32_t *const known = memo->offsets;
    size_t lacked = 0;
    for (size_t position = 0; position < count; position++) {
        const uint32_t row = frame->rows[position];
        if ((offsets[position] = known[codes.at[row]]) != UNKNOWN)
            continue;
        known[codes.at[row]] = 0;
        rows[lacked++] = row;
    }
    if ((lacking.count = lacked) > 0) {
        status = learn(memo, key, lacking, codes.at, keys, table, state_size, offsets);
        for (size_t position = 0; position < count; position++)
            offsets[position] = known[codes.at[frame->rows[position]]];
    }
    memo->holds = status > 0;
    return status;
}

void flow_code_memo_free(flow_code_memo_t *memo)
{
    free(memo->dictionaries);
    free(memo->offsets);
    *memo = (flow_code_memo_t){0};
}
