/* Writing bytes: the reverse of cursor.h. A zeroed buffer is empty. */
#pragma once

#include "base/cursor.h"

typedef ARRAY(uint8_t) byte_buffer;

static inline void buffer_append(byte_buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer->items || size > buffer->capacity - buffer->count) {
        buffer->capacity = 2 * (buffer->count + size + 1);
        buffer->items = must_resize(buffer->items, buffer->capacity, 1);
    }
    if (size)
        memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

static inline void buffer_unsigned(byte_buffer *buffer, uint64_t value, size_t size)
{
    buffer_append(buffer, &value, size);
}

static inline void buffer_byte(byte_buffer *buffer, uint64_t value)
{
    buffer_unsigned(buffer, value, 1);
}

static inline void buffer_uleb(byte_buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_byte(buffer, value | 0x80);
    buffer_byte(buffer, value);
}

static inline void buffer_sleb(byte_buffer *buffer, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        buffer_byte(buffer, (uint64_t)value | 0x80);
    buffer_byte(buffer, (uint64_t)value & 0x7f);
}

/* Leaves room for DWARF's length field, which buffer_end_record fills in. */
static inline size_t buffer_begin_record(byte_buffer *buffer)
{
    buffer_unsigned(buffer, 0, sizeof(uint32_t));
    return buffer->count;
}

static inline void buffer_end_record(byte_buffer *buffer, size_t start)
{
    uint32_t length = (uint32_t)(buffer->count - start);

    memcpy(buffer->items + start - sizeof length, &length, sizeof length);
}

static inline struct bytes buffer_bytes(const byte_buffer *buffer)
{
    return (struct bytes){buffer->items, buffer->count};
}
