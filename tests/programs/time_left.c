/* A SIGUSR1 ends two waits of 100 s at once. Prints the nanoseconds that each had left, and
 * that it took. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int signal)
{
    (void)signal;
}

static long ns_of(struct timespec time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return ns_of(now);
}

int main(void)
{
    struct timespec left[] = {{.tv_sec = 100}, {.tv_sec = 100}};
    uint64_t none = 0, mask_and_size[] = {(uintptr_t)&none, sizeof none};

    signal(SIGUSR1, on_signal);
    sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGUSR1 - 1)}}, NULL);
    raise(SIGUSR1);
    long began = now_ns();
    syscall(SYS_pselect6, 0, NULL, NULL, NULL, &left[0], mask_and_size);
    printf("%ld %ld\n", ns_of(left[0]), now_ns() - began);
    raise(SIGUSR1);
    began = now_ns();
    syscall(SYS_ppoll, NULL, 0, &left[1], &none, sizeof none);
    printf("%ld %ld\n", ns_of(left[1]), now_ns() - began);
    return 0;
}
