/* Unusual but lawful things that a program may do. The argument picks one; each prints its result. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "event.h"

enum { PAGE = 4096, CHILDREN = 60, CANNOT_RUN_HERE = 77 };

/* The constant lies in the five bytes that a jump would take, on a page of its own. */
__asm__(".text\n.balign 4096\n.globl constant\n.type constant, @function\nconstant:\n"
        ".cfi_startproc\nmov $40, %eax\nret\n.cfi_endproc\n.size constant, . - constant\n"
        ".balign 4096\n");
int constant(void);

__asm__(".text\n.type unprobed, @function\nunprobed:\n"
        ".cfi_startproc\nmov $40, %eax\nret\n.cfi_endproc\n.size unprobed, . - unprobed\n");
int unprobed(void);

/* It pops its argument, and does so after a tail call. */
__asm__(".text\n.globl popper\n.type popper, @function\npopper:\n.cfi_startproc\njmp popping\n"
        ".cfi_endproc\n.size popper, . - popper\n"
        ".type popping, @function\npopping:\n.cfi_startproc\nret $16\n.cfi_endproc\n"
        ".size popping, . - popping\n"
        ".globl call_popper\n.type call_popper, @function\ncall_popper:\n.cfi_startproc\n"
        "sub $16, %rsp\n.cfi_adjust_cfa_offset 16\ncall popper\n.cfi_adjust_cfa_offset -16\nret\n"
        ".cfi_endproc\n.size call_popper, . - call_popper\n");
void call_popper(void);

static volatile int level;
static sem_t running;

OPAQUE int leaf(int x)
{
    return x * 3 + level;
}

static void on_trap(int signal)
{
    (void)signal;
}

static void *probe_with_signals_blocked(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sem_post(&running);
    for (;;)
        leaf(1);
    return unused;
}

static int status_of_child(void)
{
    int status = 0;
    wait(&status);
    return status;
}

static int children_killed_by_their_trap(void)
{
    pthread_t thread;
    int killed = 0;

    signal(SIGTRAP, on_trap);
    sem_init(&running, 0, 0);
    pthread_create(&thread, NULL, probe_with_signals_blocked, NULL);
    sem_wait(&running);
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0)
            _exit(raise(SIGTRAP));
        killed += status_of_child() != 0;
    }
    return killed;
}

OPAQUE int work(const char *habit)
{
    int result = 0;

    if (!strcmp(habit, "fork-beside-probes"))
        return children_killed_by_their_trap();
    if (!strcmp(habit, "fork-without-descriptors")) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        if (fork() == 0)
            _exit(leaf(1));
        return WEXITSTATUS(status_of_child());
    }
    if (!strcmp(habit, "alignment-check")) {
        __asm__ volatile("pushf; orl $0x40000, (%%rsp); popf" ::: "memory");
        result = leaf(2);
        __asm__ volatile("pushf; andl $~0x40000, (%%rsp); popf" ::: "memory");
    }
    if (!strcmp(habit, "rewrite")) {
        result = constant();
        mprotect(constant, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
        ((volatile char *)constant)[1] = 2;
        result += constant();
    }
    if (!strcmp(habit, "drop-code")) {
        result = constant();
        madvise(constant, PAGE, MADV_DONTNEED);
        result += constant();
    }
    if (!strcmp(habit, "poke-code")) {
        result = unprobed();
        if (pwrite(open("/proc/thread-self/mem", O_WRONLY), "\2", 1, (off_t)unprobed + 1) != 1)
            exit(CANNOT_RUN_HERE);
        unprobed();
    }
    if (!strcmp(habit, "pop-arguments")) {
        for (int i = 0; i < 5; i++) {
            call_popper();
            EVENTS(1);
        }
    }
    return result;
}

static pthread_t main_thread;

static void *work_after_main(void *habit)
{
    pthread_join(main_thread, NULL);
    printf("%d\n", work(habit));
    return NULL;
}

/* With a second argument, the main thread exits first. */
int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 2) {
        main_thread = pthread_self();
        pthread_create(&thread, NULL, work_after_main, argv[1]);
        pthread_exit(NULL);
    }
    printf("%d\n", argc > 1 ? work(argv[1]) : -1);
    return 0;
}
