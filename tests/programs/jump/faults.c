/* faults retry|skip|longjmp: every tenth of 1,000 calls of first() and of second() faults, at that
 * instruction of the function. Both lie in the five bytes that a jump covers. */
#include <setjmp.h>
#include <ucontext.h>
#include "check.h"

enum { CALLS = 1000, LOAD_BYTES = 2, STORED = 40, MADE_UP = 70 };

int first(const int *from), second(const int *from);
extern const char first_load[], second_load[];
__asm__(".p2align 4\n" ASSEMBLY(first, "first_load: mov (%rdi), %eax; inc %eax; inc %eax; ret")
        ".p2align 4\n" ASSEMBLY(second, "xor %eax, %eax; second_load: add (%rdi), %eax;"
                                        "inc %eax; inc %eax; ret")
        ".p2align 4\n");

static const int stored = STORED;
static const char *volatile expected_pc;
static volatile int faults;
static sigjmp_buf way_out;
static char mode;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    CHECK(registers[REG_RIP] == (greg_t)expected_pc && info->si_addr == NULL);
    faults++;
    if (mode == 'l')
        siglongjmp(way_out, 1);
    if (mode == 'r') {
        registers[REG_RDI] = (greg_t)&stored;
    } else {
        registers[REG_RAX] = MADE_UP;
        registers[REG_RIP] += LOAD_BYTES;
    }
}

OPAQUE static void try(int (*function)(const int *), const char *load)
{
    expected_pc = load;
    for (volatile int i = 1; i <= CALLS; i++) {
        if (i % 10)
            CHECK(function(&stored) == STORED + 2);
        else if (!sigsetjmp(way_out, 1))
            CHECK(function(NULL) == (mode == 'r' ? STORED : MADE_UP) + 2);
        EVENTS(1); /* in no call */
    }
}

int main(int argc, char **argv)
{
    mode = argv[1][0];
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
    try(first, first_load);
    try(second, second_load);
    CHECK(faults == 2 * CALLS / 10);
}
