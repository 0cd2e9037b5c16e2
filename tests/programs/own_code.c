/* Programs that care about their own code. The argument picks what it does; it prints the result. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "event.h"

enum { PAGE = 4096, ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC, CANNOT_RUN_HERE = 77 };

#define FUNCTION(name, code)                                                                       \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"    \
            code "\n.cfi_endproc\n.size " #name ", . - " #name "\n")

__asm__(".text\n.balign 4096\n");
FUNCTION(constant, "mov $40, %eax; mov $0, %ecx; mov $0, %edx; ret");
__asm__(".balign 4096\n");
int constant(void);

FUNCTION(protect_by_instruction, "mov $10, %eax; syscall; ret");
int protect_by_instruction(void *start, size_t size, int access);

/* Takes the thread's rseq_cs field, and a word that a signal sets. Returns 1 if the signal aborts
 * the sequence, and 0 if the sequence sees the word. A jump at the entry would take in its start. */
FUNCTION(spin, "mov %rdx, (%rdi)\n"
               "begin: cmpl $0, (%rsi)\n"
               "je begin\n"
               "committed: xor %eax, %eax\n"
               "ret\n"
               ".byte 0x0f, 0xb9, 0x3d\n.long 0x53053053\n"
               "aborted: mov $1, %eax\n"
               "ret");
FUNCTION(spin_later, "mov %rdx, %rcx\n"
                     "mov %rcx, (%rdi)\n"
                     "begin_later: cmpl $0, (%rsi)\n"
                     "je begin_later\n"
                     "committed_later: xor %eax, %eax\n"
                     "ret\n"
                     ".byte 0x0f, 0xb9, 0x3d\n.long 0x53053053\n"
                     "aborted_later: mov $1, %eax\n"
                     "ret");
__asm__(".pushsection __rseq_cs, \"aw\"\n.balign 32\n"
        "sequence: .quad 0, begin, committed - begin, aborted\n"
        "later_sequence: .quad 0, begin_later, committed_later - begin_later, aborted_later\n"
        ".popsection\n");
int spin_later(void *field, volatile sig_atomic_t *word, const void *sequence);
extern const char later_sequence[];

static volatile sig_atomic_t is_signalled;

static void on_signal(int signal)
{
    is_signalled = signal;
}

/* Returns whether the sequence, and the store before it, are still in their place. */
static int run_sequence(void)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);

    if (!__rseq_size)
        exit(CANNOT_RUN_HERE);
    signal(SIGALRM, on_signal);
    ualarm(1000, 1000);
    do
        is_signalled = 0;
    while (!spin_later(&area->rseq_cs, &is_signalled, later_sequence));
    ualarm(0, 0);
    return memcmp((const char *)spin_later + 3, "\x48\x89\x0f\x83\x3e\x00", 6) == 0;
}

static int run_copy(void)
{
    int (*copy)(void) = mmap(NULL, PAGE, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int first = constant();

    memcpy(copy, constant, 64);
    return first + copy() + copy();
}

static int trap_in_code_of_its_own(void)
{
    int (*made)(void) = mmap(NULL, PAGE, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    signal(SIGTRAP, on_signal);
    memcpy(made, "\xcc\xc3", 2);
    made();
    return constant() + is_signalled;
}

/* The file does not name mprotect, as when a library patches the program. */
static int rewrite(const char *how)
{
    int (*protect)(void *, size_t, int) = dlsym(RTLD_DEFAULT, "mprotect");
    int first = constant();

    if (strcmp(how, "rewrite") == 0)
        protect(constant, 1, ANY_ACCESS);
    else if (strcmp(how, "rewrite-by-instruction") == 0)
        protect_by_instruction(constant, 1, ANY_ACCESS);
    else
        syscall(SYS_mprotect, constant, 1, ANY_ACCESS);
    ((volatile char *)constant)[1] = 2;
    return first + constant();
}

static int protect_data(void)
{
    int (*protect)(void *, size_t, int) = dlsym(RTLD_DEFAULT, "mprotect");
    void *data = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return constant() + protect(data, PAGE, ANY_ACCESS) + constant();
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";

    printf("%d\n", strcmp(what, "sequence") == 0 ? run_sequence()
                   : strcmp(what, "copy") == 0   ? run_copy()
                   : strcmp(what, "trap") == 0   ? trap_in_code_of_its_own()
                   : strcmp(what, "data") == 0   ? protect_data()
                                                 : rewrite(what));
    return 0;
}
