/* What a cache's bytes are. They never leave the machine, so numbers are in its own byte order. */
#include "cache.h"
#include "dfile/digest.h"

/* The last byte is the version. */
static const char magic[8] = "DFCACHE2";

/* In the header, this bit stands for TBOX_ACCOUNTING, so that the low byte is the mark alone. */
enum { ACCOUNTING = 0x100 };

/* The bits of a type's `json`. */
enum { JSON_NUMBER = 1, JSON_TEXT = 2 };

/* The names follow, each ending in NUL; then that of the zone, which may be empty; and then NULs up
 * to a multiple of 8. A stored_field_t for each field comes last within names_size.
 *
 * Version 1 has no zone, and a stored_type_t for each field only if any has a type. */
typedef struct {
    char magic[8];
    uint64_t names_size, records_size, record_count;
    uint32_t field_count, point;
} header_t;

typedef struct {
    uint8_t kind, point, has_places, places;
    uint8_t nulls, json; /* these three may be 0, where their maker did not know of them */
    uint16_t nesting;
} stored_type_t;

typedef struct {
    stored_type_t type;
    dfile_digest_t digest;
} stored_field_t;

static int add_types(const dfile_layout_t *layout, tbox_buffer_t *bytes)
{
    for (size_t i = 0; i < layout->count; i++) {
        const dfile_type_t type = layout->types[i];
        stored_field_t stored = {
            .type = {(uint8_t)type.kind, (uint8_t)type.point, type.has_places, type.places,
                     type.nulls,
                     (uint8_t)(type.was_json_number * JSON_NUMBER | type.was_json_text * JSON_TEXT),
                     type.nesting}};
        if (dfile_make_digest(type, &stored.digest) < 0 ||
            tbox_buffer_add(bytes, (tbox_slice_t){(const char *)&stored, sizeof stored}) < 0)
            return -1;
    }
    return 0;
}

static int add_name(tbox_buffer_t *bytes, const char *name)
{
    return tbox_buffer_add(bytes, (tbox_slice_t){name, strlen(name) + 1});
}

int cache_make_header(const flow_collection_t *contents, tbox_buffer_t *bytes)
{
    const dfile_layout_t *layout = contents->layout;
    header_t header = {.records_size = contents->size,
                       .record_count = contents->count,
                       .field_count = (uint32_t)layout->count,
                       .point = (uint32_t)tbox_decimal_mark(layout->point) |
                                (layout->point & TBOX_ACCOUNTING ? ACCOUNTING : 0)};
    memcpy(header.magic, magic, sizeof magic);
    int status = tbox_buffer_add(bytes, (tbox_slice_t){(const char *)&header, sizeof header});
    for (size_t i = 0; i < layout->count && status == 0; i++)
        status = add_name(bytes, layout->names[i]);
    const tbox_zone_t *zone = dfile_field_zone(layout->types[0]); /* all are of one dfile */
    if (status == 0)
        status = add_name(bytes, zone != NULL ? tbox_zone_name(zone) : "");
    while (bytes->size % 8 != 0 && status == 0)
        status = tbox_buffer_add(bytes, (tbox_slice_t){"", 1});
    if (status == 0 && (status = add_types(layout, bytes)) == 0)
        ((header_t *)bytes->data)->names_size = bytes->size - sizeof header;
    return status;
}

static int damaged(void)
{
    return tbox_fail("the cache is damaged; make it again with dfile_cache_create -r");
}

static int read_type(dfile_layout_t *layout, size_t field, const stored_field_t *stored,
                     const tbox_zone_t *zone)
{
    const stored_type_t type = stored->type;
    const char mark = tbox_decimal_mark((char)type.point);
    if (type.kind > DFILE_TIME || type.nulls > DFILE_INDICATED ||
        type.places > TBOX_DECIMAL_DIGITS || (mark != '.' && mark != ',') ||
        !dfile_digest_is_sound(&stored->digest))
        return damaged();
    layout->types[field] = (dfile_type_t){type.kind,
                                          (char)type.point,
                                          .has_places = type.has_places,
                                          .places = type.places,
                                          .was_json_number = type.json & JSON_NUMBER,
                                          .was_json_text = type.json & JSON_TEXT,
                                          .nulls = type.nulls,
                                          .nesting = type.nesting};
    return dfile_restore_notation(&layout->types[field], &stored->digest, zone, &layout->arena);
}

/* What version 1 lacks of a field is as for a dfile with no type, no other option and no sample. */
static int read_types(dfile_layout_t *layout, tbox_slice_t rest, bool is_version_1)
{
    const tbox_zone_t *zone = NULL;
    size_t size = rest.size < sizeof(stored_type_t) ? 0 : sizeof(stored_type_t);
    if (!is_version_1) {
        const tbox_slice_t name = {rest.data, strnlen(rest.data, rest.size)};
        if (name.size == rest.size)
            return damaged();
        if (name.size > 0 && tbox_zone_find(name, &zone) <= 0)
            return tbox_fail_within("the cache's zone");
        rest = tbox_slice_from(rest, name.size + 1);
        size = sizeof(stored_field_t);
    }
    rest = tbox_slice_from(rest, rest.size % 8);
    if (rest.size != size * layout->count)
        return damaged();
    for (size_t field = 0; field < layout->count; field++) {
        stored_field_t stored = {.type.point = (uint8_t)layout->point};
        memcpy(&stored, rest.data + field * size, size);
        if (read_type(layout, field, &stored, zone) < 0)
            return -1;
    }
    return 0;
}

static int read_names(dfile_layout_t *layout, tbox_slice_t names, size_t count, bool is_version_1)
{
    while (layout->count < count) {
        size_t size = strnlen(names.data, names.size);
        if (size == 0 || size == names.size)
            return damaged();
        if (dfile_layout_add(layout, (tbox_slice_t){names.data, size}) < 0)
            return -1;
        names = tbox_slice_from(names, size + 1);
    }
    return read_types(layout, names, is_version_1);
}

static bool records_are_sound(const cache_t *cache)
{
    const size_t field_count = cache->layout->count;
    const size_t offsets_size = (field_count + 1) * sizeof(uint32_t);
    size_t place = 0;
    for (size_t i = 0; i < cache->count; i++) {
        if (cache->size - place < offsets_size)
            return false;
        dfile_record_t record = flow_flat_record(cache->records + place);
        bool rising = record.starts[0] == offsets_size;
        for (size_t field = 0; field < field_count; field++)
            rising &= record.starts[field] < record.starts[field + 1];
        place += flow_flat_size(record.text, field_count);
        if (!rising || place > cache->size)
            return false;
    }
    return place == cache->size;
}

int cache_validate(cache_t *cache, const char *name, const char *bytes, size_t size)
{
    header_t header;
    if (size < sizeof header + TBOX_PADDING || memcmp(bytes, magic, sizeof magic - 1) != 0)
        return tbox_fail("the segment is not a cache that dfile_cache_create made");
    memcpy(&header, bytes, sizeof header);
    const char version = header.magic[sizeof magic - 1];
    if (version != '1' && version != magic[sizeof magic - 1])
        return tbox_fail(
            "the cache is of a later release; make it again with dfile_cache_create -r");
    size -= sizeof header + TBOX_PADDING;
    if (header.names_size % 8 != 0 || header.names_size > size ||
        header.records_size > size - header.names_size || header.field_count == 0 ||
        ((header.point & ~ACCOUNTING) != '.' && (header.point & ~ACCOUNTING) != ','))
        return damaged();

    const tbox_slice_t names = {bytes + sizeof header, header.names_size};
    cache->records = names.data + names.size;
    cache->size = header.records_size;
    cache->count = header.record_count;
    const char point = (char)(header.point | (header.point & ACCOUNTING ? TBOX_ACCOUNTING : 0));
    if ((cache->layout = dfile_layout_new(name, point)) == NULL ||
        read_names(cache->layout, names, header.field_count, version == '1') < 0)
        return -1;
    return records_are_sound(cache) ? 0 : damaged();
}
