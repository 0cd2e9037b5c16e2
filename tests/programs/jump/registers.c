/* Calls idle(), which changes nothing, 20,000 times with random state, and checks all of it. */
#include <errno.h>
#include "check.h"

enum { CALLS = 20000, FLAGS = 0xcd5 }; /* carry, parity, adjust, zero, sign, direction, overflow */

struct state {
    uint64_t flags, general[15], vectors[16][2], red_zone[16];
} before, after;

#define GENERAL ".irp r, rax,rbx,rcx,rdx,rsi,rdi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
#define SIXTEEN ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

void call_idle(void);
__asm__(".p2align 4\n" ASSEMBLY(idle, ".fill 12, 1, 0x90; ret") ".p2align 4\n" ASSEMBLY(call_idle,
    ".irp r, rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
    "push before(%rip); popf\n"
    SIXTEEN "movups before+128+16*\\n(%rip), %xmm\\n\n"
            "mov before+384+8*\\n(%rip), %rax; mov %rax, -136+8*\\n(%rsp)\n .endr\n"
    "at = 8\n" GENERAL "mov before+at(%rip), %\\r\n at = at + 8\n .endr\n"
    "call idle\n"
    "at = 8\n" GENERAL "mov %\\r, after+at(%rip)\n at = at + 8\n .endr\n"
    SIXTEEN "movups %xmm\\n, after+128+16*\\n(%rip)\n"
            "mov -136+8*\\n(%rsp), %rax; mov %rax, after+384+8*\\n(%rip)\n .endr\n"
    "pushf; pop after(%rip); cld\n"
    ".irp r, r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n ret"));

int main(void)
{
    for (int call = 0; call < CALLS; call++) {
        for (size_t i = 0; i < sizeof before; i++)
            ((unsigned char *)&before)[i] = (unsigned char)random();
        before.flags &= FLAGS;
        errno = call;
        call_idle();
        CHECK(errno == call);
        CHECK((after.flags & FLAGS) == before.flags);
        CHECK(memcmp(before.general, after.general, sizeof after.general) == 0);
        CHECK(memcmp(before.vectors, after.vectors, sizeof after.vectors) == 0);
        CHECK(memcmp(before.red_zone, after.red_zone, sizeof after.red_zone) == 0);
    }
}
