/* hooked HOW: calls work() 100 times, in surroundings that bear on how the agent stops a thread.
 *   switches                  makes 50,000 hooked system calls, and prints how often it gave up its CPU
 *   handler                   with a handler for SIGURG, which must never run
 *   thread, process           with a SIGURG of its own blocked and pending, which must be there after
 *   caught, awaited           and on, while another thread sends SIGURGs, none of which may be lost
 *   prctl, seccomp, inline    under a filter, installed in that way, that kills for sending signals
 *   sigtrap                   with SIGTRAP blocked and handled, under one that kills for sigaction
 *   stack                     with no stack left but for the return address
 *   faults                    and spill() as often, whose red zone reaches into a new page each time
 *   gs                        and 100 times more, after code made at run time has set its gs base */
#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include "check.h"

enum { CALLS = 100, ROUNDS = 10000, SIGNALS = 2000, VALUE = 42, PAGE = 4096 };

OPAQUE void work(void) { EVENTS(1); }

static void call_work(void)
{
    for (int i = 0; i < CALLS; i++)
        work();
}

static void never_runs(int signal) { CHECK(!signal); }

static void count_switches(void)
{
    struct rusage before, after;
    sigjmp_buf buffer;
    sigset_t all, old;

    call_work();
    sigfillset(&all);
    getrusage(RUSAGE_THREAD, &before);
    for (volatile int i = 0; i < ROUNDS; i++) {
        sigsetjmp(buffer, 1);
        sigprocmask(SIG_BLOCK, &all, &old);
        sigprocmask(SIG_SETMASK, &old, NULL);
        signal(SIGPIPE, i % 2 ? SIG_IGN : never_runs);
        syscall(SYS_getuid);
    }
    getrusage(RUSAGE_THREAD, &after);
    printf("switches=%ld\n", after.ru_nvcsw - before.ru_nvcsw);
}

static void keep_pending(int is_threads)
{
    union sigval value = {.sival_int = VALUE};
    siginfo_t info;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    sigprocmask(SIG_BLOCK, &set, NULL);
    CHECK((is_threads ? pthread_sigqueue(pthread_self(), SIGURG, value)
                      : sigqueue(getpid(), SIGURG, value)) == 0);
    call_work();
    signal(SIGTRAP, never_runs); /* which the tracer must see */
    CHECK(sigtimedwait(&set, &info, &(struct timespec){0}) == SIGURG);
    CHECK(info.si_value.sival_int == VALUE && info.si_pid == getpid());
    CHECK(sigtimedwait(&set, &info, &(struct timespec){0}) < 0);
}

static sem_t arrived;
static pthread_t worker;
static volatile int has_sent_all, has_caught;

static void catch_signal(int signal) { has_caught = signal; }

static void *await_signals(void *set)
{
    for (;;)
        if (sigwaitinfo(set, NULL) > 0)
            sem_post(&arrived);
}

static void *send_signals(void *is_awaited)
{
    for (int i = 0; i < SIGNALS; i++) {
        for (volatile int spins = rand() % 60000; spins; spins--)
            continue;
        CHECK((is_awaited ? kill(getpid(), SIGURG) : pthread_kill(worker, SIGURG)) == 0);
        CHECK(sem_timedwait(&arrived, &(struct timespec){time(NULL) + 20}) == 0);
    }
    has_sent_all = 1;
    return NULL;
}

static void work_among_signals(int is_awaited)
{
    static sigset_t set;
    pthread_t other;

    sem_init(&arrived, 0, 0);
    worker = pthread_self();
    sigaddset(&set, SIGURG);
    if (is_awaited) {
        sigprocmask(SIG_BLOCK, &set, NULL);
        pthread_create(&other, NULL, await_signals, &set);
    } else {
        signal(SIGURG, catch_signal);
    }
    pthread_create(&other, NULL, send_signals, is_awaited ? &set : NULL);
    while (!has_sent_all) {
        work();
        if (__atomic_exchange_n(&has_caught, 0, __ATOMIC_RELAXED))
            sem_post(&arrived);
    }
}

#define INLINE_PRCTL(option, second, third)                                                        \
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; mov %0, %%eax; syscall"                \
                     :                                                                             \
                     : "i"(SYS_prctl), "D"(option), "S"(second), "d"(third)                        \
                     : "rax", "rcx", "r8", "r10", "r11", "memory")

static void install_filter(const char *how, int fatal_call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fatal_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};

    if (*how == 'p') {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    } else if (*how == 's') {
        syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
    } else {
        INLINE_PRCTL(PR_SET_NO_NEW_PRIVS, 1L, 0L);
        INLINE_PRCTL(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter);
    }
    CHECK(prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER);
}

static void call_on_full_stack(void)
{
    char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(mprotect(pages, PAGE, PROT_NONE) == 0);
    for (int i = 0; i < CALLS; i++)
        __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call work; mov %%rbx, %%rsp"
                         :
                         : "r"(pages + PAGE + 16)
                         : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r11", "memory");
}

void spill(void);
__asm__(".p2align 4\n" ASSEMBLY(spill, "movq $0, -100(%rsp); ret") ".nops 16\n");

static void call_above_new_pages(void)
{
    char *pages = mmap(0, 2 * CALLS * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, 2 * CALLS * PAGE, MADV_NOHUGEPAGE);
    for (int i = 0; i < CALLS; i++)
        __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call spill; mov %%rbx, %%rsp"
                         :
                         : "r"(pages + (2 * i + 1) * PAGE + 64)
                         : "rbx", "memory");
}

static void set_gs_unseen(void)
{
    static const char code[] = "\x89\xd0\x0f\x05\xc3"; /* mov %edx,%eax; syscall; ret */
    static const volatile int set = ARCH_SET_GS, get = ARCH_GET_GS, number = SYS_arch_prctl;
    static char own[PAGE], zeros[PAGE];
    void *page = mmap(0, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*call)(int, void *, int) = memcpy(page, code, sizeof code);
    void *base = NULL;

    call_work();
    CHECK(call(set, own, number) == 0);
    call_work();
    CHECK(call(get, &base, number) == 0 && base == own);
    CHECK(memcmp(own, zeros, PAGE) == 0);
}

int main(int argc, char **argv)
{
    const char *how = argv[1];

    if (strcmp(how, "switches") == 0) {
        count_switches();
    } else if (strcmp(how, "thread") == 0 || strcmp(how, "process") == 0) {
        keep_pending(*how == 't');
    } else if (strcmp(how, "caught") == 0 || strcmp(how, "awaited") == 0) {
        work_among_signals(*how == 'a');
    } else if (strcmp(how, "stack") == 0) {
        call_on_full_stack();
    } else if (strcmp(how, "sigtrap") == 0) {
        signal(SIGTRAP, never_runs);
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){1 << (SIGTRAP - 1)}, NULL, 8);
        install_filter("prctl", SYS_rt_sigaction);
        call_work();
    } else if (strcmp(how, "faults") == 0) {
        call_above_new_pages();
    } else if (strcmp(how, "gs") == 0) {
        set_gs_unseen();
    } else {
        if (strcmp(how, "handler") == 0)
            signal(SIGURG, never_runs);
        else
            install_filter(how, SYS_rt_tgsigqueueinfo);
        call_work();
    }
    puts("done");
}
