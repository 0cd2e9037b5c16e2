/* Prints a line for each function of faults.S: whether the handler saw the state at the faulting
 * instruction, and the result. With an argument, the first fault is fatal. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, CARRY = 1, UD2_LENGTH = 2 };

typedef long faulting(char *page);
faulting load, relative_store, call_through, jump_through, copy, illegal;
extern char load_fault[], relative_store_fault[], call_through_fault[], jump_through_fault[],
    copy_fault[], illegal_fault[], guarded[];

static char *volatile expected;
static volatile int saw_own_state;

static void mend(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    saw_own_state = (char *)registers[REG_RIP] == expected && registers[REG_RAX] == 42 &&
                    (registers[REG_EFL] & CARRY) && (signal != SIGILL || info->si_addr == expected);
    if (signal == SIGILL)
        registers[REG_RIP] += UD2_LENGTH;
    mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
}

static void try(faulting *function, char *fault)
{
    expected = fault;
    saw_own_state = 0;
    mprotect(guarded, PAGE, PROT_NONE);
    long result = function(guarded);
    printf("%s %ld\n", saw_own_state ? "right" : "wrong", result);
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = mend, .sa_flags = SA_SIGINFO};

    (void)argv;
    if (argc == 1) {
        sigaction(SIGSEGV, &action, NULL);
        sigaction(SIGILL, &action, NULL);
    }
    try(load, load_fault);
    try(relative_store, relative_store_fault);
    try(call_through, call_through_fault);
    try(jump_through, jump_through_fault);
    try(copy, copy_fault);
    try(illegal, illegal_fault);
}
