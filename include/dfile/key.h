/* Keys. Every tool that sorts, merges, groups or joins turns its key fields into one string of
 * bytes, and from then on needs only memcmp and a hash: byte order is the order asked for, equal
 * keys (012 and 12, if numeric) have equal bytes, and no key is a prefix of another. The keys of
 * two dfiles compare rightly if their parts have the same directions and methods. */
#ifndef DFILE_KEY_H
#define DFILE_KEY_H

#include "dfile/frame.h"
#include "tbox/decimal_key.h"

typedef enum {
    DFILE_BY_BYTES,
    DFILE_BY_NUMBER,     /* empty is lowest */
    DFILE_BY_HIGH_EMPTY, /* by bytes, but empty is highest */
    DFILE_BY_TIME,       /* empty is lowest */
    DFILE_BY_VALUE,      /* empty, and then numbers, times and text */
} dfile_method_t;

/* The first bytes of a time and of a text, in a part that goes by value. */
enum { DFILE_TIME_TAG = 0xe0, DFILE_TEXT_TAG = 0xf0 };

typedef struct dfile_ordering dfile_ordering_t;

typedef struct {
    size_t field;
    bool descending;
    dfile_method_t method;
    bool stated; /* the user chose the method */
    bool ranks;  /* its order decides a result, so text may not stand beside numbers or times */
    bool is_declared; /* by sorted=, so a plan may take its numbers to be in order by value too */
    bool is_bound;    /* of a search, and not the value sought */
    bool ends_range;  /* a date stands for the end of its day */
    dfile_ordering_t *ordering; /* for the last two methods; a copy of the part shares it */
} dfile_key_part_t;

/* Start with {.layout = layout}. A key with no parts makes all records equal. */
typedef struct {
    const dfile_layout_t *layout;
    dfile_key_part_t *parts;
    size_t count, capacity;
    tbox_arena_t arena;
} dfile_key_t;

/* A part on a field of numbers goes by number, unless its method is stated. */
int dfile_key_add(dfile_key_t *key, dfile_key_part_t part);

/* For keys of one part each that will be compared, the sought one first, or for the last part of
 * one key: unless a method is stated or a type decides, they go by value. */
int dfile_key_order_by_value(dfile_key_t *const keys[], size_t count);

/* Adds the parts written as for -k: "a,b.d,c.a.n"; or just one, commas and all. */
int dfile_key_parse(dfile_key_t *key, const char *text);
int dfile_key_parse_part(dfile_key_t *key, tbox_slice_t text);

/* Appends the key as it would be written for -k. */
int dfile_key_spell(const dfile_key_t *key, tbox_buffer_t *text);

/* For the same key in two dfiles: a part that goes by number or by time in one does so in both. */
void dfile_key_agree(dfile_key_t *a, dfile_key_t *b);

/* Whether the first parts of a key are those of another, in the same layout. */
bool dfile_key_starts(const dfile_key_t *key, const dfile_key_t *start);

void dfile_key_free(dfile_key_t *key);

/* Both encode the key of each selected record, and may run on many threads at once. A record whose
 * key is not the number or time that it should be is refused, and leaves the selection. */
int dfile_key_encode(const dfile_key_t *key, dfile_batch_t *batch, dfile_keys_t *keys);
int dfile_key_encode_frame(const dfile_key_t *key, dfile_frame_t *frame, dfile_keys_t *keys);

/* Appends one part of a key, for a padded value. */
int dfile_key_encode_value(const dfile_key_t *key, size_t index, tbox_slice_t value,
                           tbox_buffer_t *bytes);

/* Replaces the bytes by the key of one padded record. */
int dfile_key_encode_record(const dfile_key_t *key, dfile_record_t record, tbox_buffer_t *bytes);

/* Whether a part is ascending and by bytes. Its value can then be had back from an encoded key. */
static inline bool dfile_key_part_is_plain(const dfile_key_part_t *part)
{
    return part->method == DFILE_BY_BYTES && !part->descending;
}

/* The size of the part, or of the whole key, that these encoded bytes start with. */
size_t dfile_key_part_size(const dfile_key_part_t *part, const char *encoded);
size_t dfile_key_size(const dfile_key_t *key, const char *encoded);

/* Writes a plain part's value, which may be over the encoded bytes, and returns its size. */
size_t dfile_key_decode_text(char *to, const char *encoded);

/* The high bit is set in the word's first byte that is below 2, and in none before it. */
static inline uint64_t dfile_key_low_bytes(uint64_t word)
{
    return (word - tbox_repeat_byte(2)) & ~word & tbox_repeat_byte(0x80);
}

/* How many bytes of a padded plain part stand for themselves. If a 0 follows, they are the value.
 */
static inline size_t dfile_key_literal_size(const char *encoded)
{
    size_t size = 0;
    uint64_t low;
    while ((low = dfile_key_low_bytes(tbox_load_word(encoded + size))) == 0)
        size += 8;
    return size + (size_t)__builtin_ctzll(low) / 8;
}

/* How many of the first parts are plain. */
size_t dfile_key_text_count(const dfile_key_t *key);

/* Whether a part's value can be had back from an encoded key, just as it was spelled. */
static inline bool dfile_key_keeps_value(const dfile_key_t *key, size_t index)
{
    const dfile_key_part_t *part = &key->parts[index];
    return dfile_key_part_is_plain(part) ||
           (part->method == DFILE_BY_NUMBER &&
            dfile_has_one_spelling(key->layout->types[part->field]));
}

/* Makes a vector of such a part, for a frame that has all its rows selected. Each row's is encoded
 * in the padded text at its cursor, which moves past it. The vector may keep the text, and change
 * it. With no vector, it passes over a part of any kind. */
int dfile_key_take_part(const dfile_key_t *key, size_t index, char *text, uint32_t cursors[],
                        const dfile_frame_t *frame, dfile_vector_t *vector);

/* The first position whose key is below the one before, or else `count`. */
size_t dfile_keys_first_disorder(const dfile_keys_t *keys, size_t count);

void dfile_keys_free(dfile_keys_t *keys);

#endif
