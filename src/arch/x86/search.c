#include "arch/search.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum { NEARBY_BYTES = 48 };

/* Each search is for the rarest byte of what it wants. */
#define each_byte(at, value, code, size)                                                           \
    for (const uint8_t *(at) = memchr(code, value, size); at;                                      \
         (at) = memchr((at) + 1, value, (size) - (size_t)((at) + 1 - (code))))

static bool has_wrgsbase(const uint8_t *code, size_t size)
{
    each_byte (at, 0xae, code, size)
        if (at - code >= 3 && at + 1 < code + size && at[-1] == 0x0f && (at[1] & 0xf8) == 0xd8 &&
            (at[-2] == 0xf3 || (at[-3] == 0xf3 && (at[-2] & 0xf0) == 0x40)))
            return true;
    return false;
}

/* `mov $ARCH_SET_GS` to edi, where the image can call arch_prctl by name. Or that, or the same to
 * esi for syscall(), near a `mov` of the call's number. */
static bool asks_to_set_gs(const uint8_t *code, size_t size, bool names_the_call)
{
    static const char to_edi[] = "\xbf\x01\x10\0", to_esi[] = "\xbe\x01\x10\0"; /* and the NUL */

    if (names_the_call && memmem(code, size, to_edi, sizeof to_edi))
        return true;
    each_byte (at, SYS_arch_prctl, code, size) {
        size_t offset = (size_t)(at - code), from = offset - MIN(offset, NEARBY_BYTES);
        size_t nearby = MIN(size - from, 2UL * NEARBY_BYTES);
        if (offset == 0 || offset + 4 > size || memcmp(at + 1, "\0\0\0", 3) != 0 ||
            (at[-1] & 0xf8) != 0xb8)
            continue;
        if (memmem(code + from, nearby, to_edi, sizeof to_edi) ||
            memmem(code + from, nearby, to_esi, sizeof to_esi))
            return true;
    }
    return false;
}

bool arch_may_set_thread_state(const uint8_t *code, size_t size, bool names_the_call)
{
    return has_wrgsbase(code, size) || asks_to_set_gs(code, size, names_the_call);
}

enum { LANES = sizeof(__m128i) };

/* A bit for each of these bytes that is `value` under the mask. */
static unsigned lanes_that_match(const uint8_t *code, uint8_t mask, uint8_t value)
{
    __m128i masked = _mm_and_si128(_mm_loadu_si128((const void *)code), _mm_set1_epi8((char)mask));

    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(masked, _mm_set1_epi8((char)value)));
}

/* Likewise for the last byte of the opcode of a call or a long jump. It reads the byte before. */
static unsigned far_opcodes_at(const uint8_t *code)
{
    return lanes_that_match(code, 0xfe, 0xe8) |
           (lanes_that_match(code - 1, 0xff, 0x0f) & lanes_that_match(code, 0xf0, 0x80));
}

/* Whatever looks like a call or a long jump is taken for one. Data seldom has a distance that lands
 * in the image. */
void arch_mark_far_targets(const uint8_t *code, size_t size, uint64_t offset, uint8_t *bits,
                           uint64_t bit_count)
{
    for (size_t at = 0; at < size; at += LANES) {
        uint8_t edge[1 + LANES] = {0};
        bool is_at_edge = at == 0 || at + LANES > size;
        if (is_at_edge)
            memcpy(edge + !at, code + at - !!at, MIN(size - at, LANES) + !!at);
        for (unsigned found = far_opcodes_at(is_at_edge ? edge + 1 : code + at); found;
             found &= found - 1) {
            int32_t distance = 0;
            size_t end = at + (size_t)__builtin_ctz(found) + 1 + sizeof distance;
            if (end > size)
                break;
            memcpy(&distance, code + end - sizeof distance, sizeof distance);

            uint64_t target = offset + end + (uint64_t)(int64_t)distance;
            if (target < bit_count)
                bits[target / 8] |= (uint8_t)(1U << target % 8);
        }
    }
}

uint64_t arch_short_jump_target(const uint8_t *code, uint64_t address)
{
    bool is_jump = *code == 0xeb || (*code & 0xf0) == 0x70 || (*code & 0xfc) == 0xe0;

    return is_jump ? address + 2 + (uint64_t)(int64_t)(int8_t)code[1] : UINT64_MAX;
}
