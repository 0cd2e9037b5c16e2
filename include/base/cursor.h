/* Reading untrusted bytes. A read past the end gives 0 and spoils the cursor for good, so a parser
 * may read a whole record and check once. */
#pragma once

#include "base/base.h"

#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *at;
    size_t left;
    uint64_t address; /* of `at`, for pointers that are relative to their own place */
    bool failed;
};

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor_fail(cursor);
    } else if (size) {
        cursor->at += size;
        cursor->left -= size;
        cursor->address += size;
    }
    return !cursor->failed;
}

/* Its `address` is the offset in `bytes`. */
static inline struct cursor cursor_in(struct bytes bytes, uint64_t offset)
{
    struct cursor cursor = {.at = bytes.data, .left = bytes.size};

    cursor_skip(&cursor, offset);
    return cursor;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = *cursor;

    part.left = size;
    if (!cursor_skip(cursor, size))
        cursor_fail(&part);
    return part;
}

static inline bool cursor_copy(struct cursor *cursor, void *out, size_t size)
{
    const uint8_t *from = cursor->at;

    if (!cursor_skip(cursor, size) || !from)
        return false;
    memcpy(out, from, size);
    return true;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    if (size > sizeof value)
        cursor_fail(cursor);
    else
        cursor_copy(cursor, &value, size);
    return value;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

/* A signed number of four bytes, in two's complement. */
static inline uint64_t cursor_offset(struct cursor *cursor)
{
    return (uint64_t)(int64_t)(int32_t)cursor_unsigned(cursor, sizeof(int32_t));
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    size_t shift = 0;
    uint8_t byte;

    do {
        byte = cursor_byte(cursor);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

/* In two's complement, so that sums with it wrap and cannot overflow. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    return cursor_leb(cursor, true);
}

static inline const char *cursor_string(struct cursor *cursor)
{
    const char *text = (const char *)cursor->at;

    return text && cursor_skip(cursor, strnlen(text, cursor->left) + 1) ? text : "";
}

/* Splits off a record that starts with DWARF's length field, which also sets its offsets' size. */
static inline struct cursor cursor_record(struct cursor *cursor, size_t *offset_size)
{
    uint64_t length = cursor_unsigned(cursor, 4);

    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_take(cursor, length == UINT32_MAX ? cursor_unsigned(cursor, 8) : length);
}
