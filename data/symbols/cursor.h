/* Reads the integers and strings of a DWARF section. Past the end, everything reads as zero. */
#ifndef HOTPANE_DATA_SYMBOLS_CURSOR_H
#define HOTPANE_DATA_SYMBOLS_CURSOR_H

#include <string.h>

#include "model/base/alloc.h"

struct cursor {
    const uint8_t *at;
    size_t left;
    bool is_big_endian;
    bool has_failed;
};

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->has_failed = true;
        cursor->left = 0;
    } else if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return !cursor->has_failed;
}

static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_skip(&cursor, offset);
    return cursor;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = *cursor;
    part.has_failed = !cursor_skip(cursor, size);
    part.left = part.has_failed ? 0 : size;
    return part;
}

static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    const struct cursor part = cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; i < part.left; i++)
        value = value << 8 | part.at[part.is_big_endian ? i : part.left - 1 - i];
    return value;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_fixed(cursor, 1);
}

/* A signed number comes back in two's complement. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 7, 64)) {
        const uint8_t byte = cursor_byte(cursor);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline const char *cursor_string(struct cursor *cursor)
{
    const char *string = (const char *)cursor->at;
    const size_t length = cursor->left ? strnlen(string, cursor->left) : 0;
    return cursor_skip(cursor, length + 1) ? string : "";
}

/* Whether the text occurs anywhere in what is left. */
static inline bool cursor_mentions(struct cursor cursor, const char *text)
{
    return cursor.left && memmem(cursor.at, cursor.left, text, strlen(text));
}

#endif
