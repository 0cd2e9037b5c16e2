/* The kinds of symbol that a library can export. Linked with library.map. */
#include <stdio.h>

volatile int sink;

int __real_work(int x) { return sink = x + 1; }
int work(int x) __attribute__((alias("__real_work")));
__attribute__((flatten)) int calls_work(int x) { return __real_work(x) + 2; }

__attribute__((symver("tuned@V1"))) int tuned_old(int x) { return sink = x + 3; }
__attribute__((symver("tuned@@V2"))) int tuned_new(int x) { return sink = x + 4; }

static int fast(int x) { return sink = x + 5; }
static int (*pick(void))(int) { return fast; }
int chosen(int x) __attribute__((ifunc("pick")));

int in_source(int x) __asm__("in_object");
int in_source(int x) { return puts("renamed") + x; }

static __attribute__((noinline)) int scale(int x, int by) { return sink = x * by + sink / by; }
int scales(int x) { return scale(x, 7) + scale(x + 1, 7); }

int (*const pointer)(int) = fast;

/* Neither has a size, and the second has no type. */
__asm__(".text\n"
        ".globl unsized, untyped\n"
        ".type unsized, @function\n"
        "unsized: nop; nop; ret\n"
        "untyped: .cfi_startproc; nop; ret; .cfi_endproc; int3\n");
