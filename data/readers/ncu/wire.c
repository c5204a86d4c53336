#include "data/readers/ncu/wire.h"

#include <pb_decode.h>
#include <string.h>

#include "model/builder.h"

static bool read_payload(pb_istream_t *stream, pb_wire_type_t type, struct wire_field *field)
{
    const uint8_t *end = field->rest.at + field->rest.size;
    uint32_t narrow = 0;
    switch (type) {
    case PB_WT_VARINT:
        return pb_decode_varint(stream, &field->integer);
    case PB_WT_64BIT:
        return pb_decode_fixed64(stream, &field->integer);
    case PB_WT_32BIT:
        if (!pb_decode_fixed32(stream, &narrow))
            return false;
        field->integer = narrow;
        return true;
    case PB_WT_STRING:
        if (!pb_decode_varint32(stream, &narrow) || narrow > stream->bytes_left)
            return false;
        field->bytes = (struct slice){end - stream->bytes_left, narrow};
        stream->bytes_left -= narrow;
        return true;
    default:
        return false;
    }
}

bool wire_next(struct wire_field *field)
{
    if (!field->rest.size)
        return false;
    pb_istream_t stream = pb_istream_from_buffer(field->rest.at, field->rest.size);
    pb_wire_type_t type;
    bool is_at_end;
    field->integer = 0;
    field->bytes = (struct slice){0};
    if (!pb_decode_tag(&stream, &type, &field->number, &is_at_end) || !field->number ||
        !read_payload(&stream, type, field)) {
        field->is_damaged = true;
        field->rest.size = 0;
        return false;
    }
    field->rest.at += field->rest.size - stream.bytes_left;
    field->rest.size = stream.bytes_left;
    return true;
}

bool wire_next_of(struct wire_field *field, uint32_t number)
{
    while (wire_next(field))
        if (field->number == number)
            return true;
    return false;
}

struct slice wire_bytes(struct slice message, uint32_t number)
{
    struct wire_field field = wire_walk(message);
    return wire_next_of(&field, number) ? field.bytes : (struct slice){0};
}

uint64_t wire_integer(struct slice message, uint32_t number)
{
    struct wire_field field = wire_walk(message);
    return wire_next_of(&field, number) ? field.integer : 0;
}

const char *wire_text(struct profile *profile, struct slice message, uint32_t number)
{
    const struct slice text = wire_bytes(message, number);
    return profile_intern_bytes(profile, (const char *)text.at, text.size);
}

double wire_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
