/* Keeps a value behind the gs base across 100 calls. It is a program, or with -shared a library. */
#include <asm/prctl.h>
#include <sys/syscall.h>
#include "check.h"

OPAQUE long read_gs(void)
{
    long value = 0;

    __asm__ volatile("mov %%gs:0, %0" : "=r"(value));
    return value;
}

void use_gs(void (*meanwhile)(void))
{
    static long area[8] = {42};

    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, area) == 0);
    for (int i = 0; i < 100; i++) {
        meanwhile();
        CHECK(read_gs() == 42 && area[1] == 0);
    }
    puts("gs kept");
}

static void nothing(void)
{
}

int main(void)
{
    use_gs(nothing);
}
