/* The hash of fingerprints, and its form as text. */
#include "joblog/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void hash_byte(uint64_t *hash, unsigned char byte)
{
    *hash = (*hash ^ byte) * UINT64_C(0x100000001b3);
}

void joblog_hash_number(uint64_t *hash, uint64_t number)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash_byte(hash, (unsigned char)(number >> shift));
}

void joblog_hash_text(uint64_t *hash, const char *text)
{
    do
        hash_byte(hash, (unsigned char)*text);
    while (*text++ != '\0');
}

void joblog_hash_words(uint64_t *hash, char *const words[], size_t count)
{
    joblog_hash_number(hash, count);
    for (size_t i = 0; i < count; i++)
        joblog_hash_text(hash, words[i]);
}

uint64_t joblog_hash_control(tbox_slice_t text)
{
    uint64_t hash = JOBLOG_EMPTY_HASH;
    for (size_t i = 0; i < text.size; i++)
        hash_byte(&hash, (unsigned char)text.data[i]);
    return hash;
}

joblog_hex_t joblog_hex(uint64_t hash)
{
    joblog_hex_t hex;
    snprintf(hex.text, sizeof hex.text, "%016" PRIx64, hash);
    return hex;
}

bool joblog_parse_hex(const char *text, uint64_t *hash)
{
    if (text == NULL)
        return false;
    char *end;
    *hash = strtoull(text, &end, 16);
    return end > text && *end == '\0';
}
