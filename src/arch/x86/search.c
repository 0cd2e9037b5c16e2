#include "arch/search.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum { NEARBY_BYTES = 48 };

const char arch_thread_state_setter[] = "arch_prctl";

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
