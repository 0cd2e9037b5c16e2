/* Each argument names a shape of stack, in which it spends 60 ms. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "burn.h"

OPAQUE void leaf(void) { BURN(60); }

static inline __attribute__((always_inline)) void inner(void) { BURN(60); } /* the hot line */
static inline __attribute__((always_inline)) void outer(void) { inner(); }
OPAQUE void inlined(void) { outer(); }

OPAQUE int compare(const void *a, const void *b) { leaf(); return a < b; }
OPAQUE void through_libc(void) { qsort((int[]){1, 2}, 2, sizeof(int), compare); }

OPAQUE void handler(int number) { (void)number; leaf(); STAY(); }
OPAQUE void signalled(void) { signal(SIGUSR1, handler); raise(SIGUSR1); STAY(); }

OPAQUE void realigned(int size)
{
    _Alignas(64) volatile char fixed[64];
    volatile char *varying = alloca(size);
    fixed[0] = varying[0] = 1;
    leaf();
    fixed[1] = varying[1];
}

OPAQUE void recurse(int depth) { if (depth) recurse(depth - 1); else leaf(); STAY(); }

/* No unwind entry and no frame pointer. */
void bare(void);
__asm__(".text; .type bare, @function; bare: push %rbp; mov $1, %ebp; sub $16, %rsp; call leaf;"
        "add $16, %rsp; pop %rbp; ret; .size bare, . - bare");

/* Code with a frame pointer that calls its argument. */
OPAQUE void made(int writes_map)
{
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))page)(leaf);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    printf("%s\n", path);
    FILE *map = writes_map ? fopen(path, "w") : NULL;
    if (map)
        fprintf(map, "nonsense\n%lx 8 script::main (hot)\n", (unsigned long)page);
}

OPAQUE void in_kernel(void)
{
    static char block[1 << 20];
    FILE *zeros = fopen("/dev/zero", "r");
    for (long until = cpu_ms() + 100; cpu_ms() < until;)
        if (read(fileno(zeros), block, sizeof block) < 0)
            abort();
}

int main(int argc, char **argv)
{
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (!strcmp(*word, "inlined")) inlined();
        if (!strcmp(*word, "libc")) through_libc();
        if (!strcmp(*word, "signal")) signalled();
        if (!strcmp(*word, "realigned")) realigned(100);
        if (!strcmp(*word, "deep")) recurse(400);
        if (!strcmp(*word, "too-deep")) recurse(20000);
        if (!strcmp(*word, "bare")) bare();
        if (!strcmp(*word, "made")) made(1);
        if (!strcmp(*word, "nameless")) made(0);
        if (!strcmp(*word, "kernel")) in_kernel();
        if (!strcmp(*word, "wait")) puts("waiting"), fflush(NULL), getchar();
        if (!strcmp(*word, "crash")) abort();
    }
    return 0;
}
