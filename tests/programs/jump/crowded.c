/* Has 1,024 small functions, f00000 to f33333, and calls the nth of them n % 3 times. Each has a loop
 * and ends in a lone `ret` that is jumped to. With an argument, it then drops a page of code. */
#include <sys/mman.h>
#include "check.h"

#define EACH_4(do, n) do(n##0) do(n##1) do(n##2) do(n##3)
#define EACH_16(do, n) EACH_4(do, n##0) EACH_4(do, n##1) EACH_4(do, n##2) EACH_4(do, n##3)
#define EACH_64(do, n) EACH_16(do, n##0) EACH_16(do, n##1) EACH_16(do, n##2) EACH_16(do, n##3)
#define EACH_256(do, n) EACH_64(do, n##0) EACH_64(do, n##1) EACH_64(do, n##2) EACH_64(do, n##3)
#define EACH(do) EACH_256(do, f0) EACH_256(do, f1) EACH_256(do, f2) EACH_256(do, f3)

/* Returns twice its argument. */
#define DEFINE(name)                                                                               \
    long name(long);                                                                               \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc; mov $0, %eax\n"         \
            "test %rdi, %rdi; jz 2f; 1: add $2, %rax; dec %rdi; jnz 1b; 2: ret\n"                  \
            ".cfi_endproc; .size " #name ", . - " #name);
#define LIST(name) name,

EACH(DEFINE)
__asm__(".balign 4096");
DEFINE(far_off)
__asm__(".balign 4096");

static long (*const functions[])(long) = {EACH(LIST)};

int main(int argc, char **argv)
{
    for (unsigned n = 0; n < sizeof functions / sizeof functions[0]; n++)
        for (long call = 0; call < n % 3; call++)
            CHECK(functions[n](call) == 2 * call);
    if (argc > 1)
        CHECK(madvise(far_off, 4096, MADV_DONTNEED) == 0);
    return 0;
}
