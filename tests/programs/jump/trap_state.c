/* trap_state HOW: gives SIGTRAP a handler and blocks it, calls work() and cramped() 100 times, and
 * checks that both settings have lasted. cramped() has no room for a jump.
 *   libc, function, inline   by sigprocmask, by syscall(2), or by an instruction of its own
 *   handler                  by the mask of a handler, from which the calls are made
 *   unseen                   by code made at run time. In place of cramped(), it does all else that
 *                            fnstat has hooks for. */
#include <dlfcn.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include "check.h"

enum { CALLS = 100, TRAP = 1 << (SIGTRAP - 1) };

void cramped(void);
__asm__(ASSEMBLY(cramped, "ret") ASSEMBLY(neighbour, "mov $1, %eax; ret"));

struct kernel_action {
    void (*handler)(int);
    uint64_t flags, restorer, mask;
};

static void on_trap(int signal) { CHECK(!signal); }

static const struct kernel_action action = {on_trap};
static const uint64_t trap = TRAP;
static jmp_buf landing;

OPAQUE void work(int leaves)
{
    EVENTS(1);
    if (leaves)
        longjmp(landing, 1);
}

static void check_state(int is_blocked)
{
    struct sigaction present;
    sigset_t mask;

    CHECK(sigaction(SIGTRAP, NULL, &present) == 0 && present.sa_handler == on_trap);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGTRAP) == is_blocked);
}

static void call_both(int signal)
{
    for (int i = 0; i < CALLS; i++) {
        work(0);
        cramped();
    }
    check_state(1);
}

#define INLINE_CALL(number, first, second)                                                         \
    __asm__ volatile("xor %%edx, %%edx; mov $8, %%r10d; mov %0, %%eax; syscall"                    \
                     :                                                                             \
                     : "i"(number), "D"(first), "S"(second)                                        \
                     : "rax", "rcx", "rdx", "r10", "r11", "memory")

static void *call_work(void *unused)
{
    for (volatile int i = 0; i < CALLS / 2; i++)
        if (!setjmp(landing))
            work(1);
    check_state(1);
    return unused;
}

static void set_unseen(void)
{
    /* mov %edx,%eax; xor %edx,%edx; mov $8,%r10d; syscall; ret */
    static const char code[] = "\x89\xd0\x31\xd2\x41\xba\x08\0\0\0\x0f\x05\xc3";
    void *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*call)(int, const void *, int) = memcpy(page, code, sizeof code);

    CHECK(call(SIGTRAP, &action, SYS_rt_sigaction) == 0);
    CHECK(call(SIG_BLOCK, &trap, SYS_rt_sigprocmask) == 0);
    CHECK(dlclose(dlopen("libm.so.6", RTLD_NOW)) == 0);
    CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
    call_work(NULL);
    pthread_join(start_thread(call_work, NULL), NULL);
}

int main(int argc, char **argv)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTRAP);
    if (strcmp(argv[1], "unseen") == 0) {
        set_unseen();
        return 0;
    }
    if (strcmp(argv[1], "handler") == 0) {
        signal(SIGTRAP, on_trap);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = call_both, .sa_mask = set}, NULL);
        raise(SIGUSR1);
        cramped();
        check_state(0);
        return 0;
    }
    if (strcmp(argv[1], "libc") == 0) {
        signal(SIGTRAP, on_trap);
        sigprocmask(SIG_BLOCK, &set, NULL);
    } else if (strcmp(argv[1], "function") == 0) {
        syscall(SYS_rt_sigaction, SIGTRAP, &action, NULL, sizeof trap);
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &trap, NULL, sizeof trap);
    } else {
        INLINE_CALL(SYS_rt_sigaction, SIGTRAP, &action);
        INLINE_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &trap);
    }
    call_both(0);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    cramped();
    check_state(0);
}
