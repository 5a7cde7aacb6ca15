/* Reading and writing Thrift's compact protocol. */
#include "thrift.h"

#include <assert.h>

enum { DEEPEST_INPUT = 32, LONG_LIST = 15, LONGEST_STEP = 15 };

tbox_slice_t dfile_thrift_take(thrift_input_t *input, uint64_t size)
{
    if (size > thrift_left(input)) {
        thrift_fail(input);
        size = 0;
    }
    input->at += size;
    return (tbox_slice_t){(const char *)input->at - size, (size_t)size};
}

static unsigned take_byte(thrift_input_t *input)
{
    if (input->at < input->end)
        return *input->at++;
    thrift_fail(input);
    return 0;
}

uint64_t dfile_thrift_varint(thrift_input_t *input)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const unsigned byte = take_byte(input);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return input->failed ? 0 : value;
    }
    thrift_fail(input);
    return 0;
}

int64_t dfile_thrift_zigzag(thrift_input_t *input)
{
    const uint64_t value = dfile_thrift_varint(input);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

bool dfile_thrift_next(thrift_input_t *input, thrift_field_t *field)
{
    const unsigned byte = take_byte(input);
    if ((field->type = byte & 0xf) == THRIFT_STOP)
        return false;
    const int64_t id = byte >> 4 != 0 ? field->id + (int)(byte >> 4) : dfile_thrift_zigzag(input);
    if (id < INT16_MIN || id > INT16_MAX)
        thrift_fail(input);
    field->id = (int)id;
    return !input->failed;
}

static void require(thrift_input_t *input, bool condition)
{
    if (!condition)
        thrift_fail(input);
}

int64_t dfile_thrift_integer(thrift_input_t *input, thrift_field_t field)
{
    require(input, field.type >= THRIFT_I8 && field.type <= THRIFT_I64);
    return field.type == THRIFT_I8 ? (int8_t)take_byte(input) : dfile_thrift_zigzag(input);
}

uint64_t dfile_thrift_count(thrift_input_t *input, thrift_field_t field)
{
    const int64_t value = dfile_thrift_integer(input, field);
    require(input, value >= 0);
    return value >= 0 ? (uint64_t)value : 0;
}

bool dfile_thrift_boolean(thrift_input_t *input, thrift_field_t field)
{
    require(input, field.type == THRIFT_TRUE || field.type == THRIFT_FALSE);
    return field.type == THRIFT_TRUE;
}

tbox_slice_t dfile_thrift_binary(thrift_input_t *input, thrift_field_t field)
{
    require(input, field.type == THRIFT_BINARY);
    return dfile_thrift_take(input, dfile_thrift_varint(input));
}

thrift_field_t dfile_thrift_enter(thrift_input_t *input, thrift_field_t field)
{
    require(input, field.type == THRIFT_STRUCT);
    return (thrift_field_t){0};
}

static size_t begin_list(thrift_input_t *input, thrift_type_t *type)
{
    const unsigned byte = take_byte(input);
    const uint64_t count = byte >> 4 == LONG_LIST ? dfile_thrift_varint(input) : byte >> 4;
    *type = byte & 0xf;
    require(input, count <= thrift_left(input));
    return input->failed ? 0 : (size_t)count;
}

size_t dfile_thrift_structs(thrift_input_t *input, thrift_field_t field)
{
    require(input, field.type == THRIFT_LIST);
    thrift_type_t type;
    const size_t count = begin_list(input, &type);
    require(input, count == 0 || type == THRIFT_STRUCT);
    return input->failed ? 0 : count;
}

static void skip(thrift_input_t *input, thrift_type_t type, unsigned depth);

/* A boolean has a byte of its own only as an element. */
static void skip_element(thrift_input_t *input, thrift_type_t type, unsigned depth)
{
    skip(input, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : type, depth + 1);
}

static void skip(thrift_input_t *input, thrift_type_t type, unsigned depth)
{
    thrift_type_t element;
    switch (depth < DEEPEST_INPUT ? type : THRIFT_STOP) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_I8:
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        dfile_thrift_integer(input, (thrift_field_t){.type = type});
        break;
    case THRIFT_DOUBLE:
    case THRIFT_UUID:
        dfile_thrift_take(input, type == THRIFT_DOUBLE ? 8 : 16);
        break;
    case THRIFT_BINARY:
        dfile_thrift_take(input, dfile_thrift_varint(input));
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (size_t left = begin_list(input, &element); left > 0 && !input->failed; left--)
            skip_element(input, element, depth);
        break;
    case THRIFT_MAP: {
        uint64_t left = dfile_thrift_varint(input);
        for (const unsigned types = left > 0 ? take_byte(input) : 0; left > 0 && !input->failed;
             left--) {
            skip_element(input, types >> 4, depth);
            skip_element(input, types & 0xf, depth);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (thrift_field_t field = {0}; dfile_thrift_next(input, &field);)
            skip(input, field.type, depth + 1);
        break;
    default:
        thrift_fail(input);
    }
}

void dfile_thrift_skip(thrift_input_t *input, thrift_field_t field)
{
    skip(input, field.type, 0);
}

void dfile_thrift_put_encoded(thrift_output_t *output, tbox_slice_t bytes)
{
    output->failed = output->failed || tbox_buffer_add(output->bytes, bytes) < 0;
}

static void put_byte(thrift_output_t *output, unsigned byte)
{
    dfile_thrift_put_encoded(output, (tbox_slice_t){&(char){(char)byte}, 1});
}

static void put_varint(thrift_output_t *output, uint64_t value)
{
    char bytes[THRIFT_LONGEST_VARINT];
    const size_t size = (size_t)(thrift_put_varint(bytes, value) - bytes);
    dfile_thrift_put_encoded(output, (tbox_slice_t){bytes, size});
}

static void put_field(thrift_output_t *output, int id, thrift_type_t type)
{
    if (id == THRIFT_ELEMENT)
        return;
    const int step = id - output->last_ids[output->depth];
    output->last_ids[output->depth] = id;
    assert(step > 0 && step <= LONGEST_STEP);
    put_byte(output, (unsigned)step << 4 | type);
}

void dfile_thrift_put_integer(thrift_output_t *output, int id, thrift_type_t type, int64_t value)
{
    put_field(output, id, type);
    if (type == THRIFT_I8)
        put_byte(output, (unsigned)value);
    else
        put_varint(output, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

void dfile_thrift_put_boolean(thrift_output_t *output, int id, bool value)
{
    put_field(output, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void dfile_thrift_put_binary(thrift_output_t *output, int id, tbox_slice_t value)
{
    put_field(output, id, THRIFT_BINARY);
    put_varint(output, value.size);
    dfile_thrift_put_encoded(output, value);
}

void dfile_thrift_put_list(thrift_output_t *output, int id, thrift_type_t type, size_t count)
{
    put_field(output, id, THRIFT_LIST);
    put_byte(output, (unsigned)tbox_min(count, LONG_LIST) << 4 | type);
    if (count >= LONG_LIST)
        put_varint(output, count);
}

void dfile_thrift_begin(thrift_output_t *output, int id)
{
    put_field(output, id, THRIFT_STRUCT);
    assert(output->depth + 1 < THRIFT_DEEPEST_OUTPUT);
    output->last_ids[++output->depth] = 0;
}

void dfile_thrift_end(thrift_output_t *output)
{
    put_byte(output, THRIFT_STOP);
    output->depth--;
}

int dfile_thrift_finish(thrift_output_t *output)
{
    put_byte(output, THRIFT_STOP);
    return output->failed ? -1 : 0;
}
