/* A SIGUSR1 ends two waits of 100 s at once. Prints the whole seconds that each had left. */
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

int main(void)
{
    struct timespec left[] = {{.tv_sec = 100}, {.tv_sec = 100}};
    uint64_t none = 0, mask_and_size[] = {(uintptr_t)&none, sizeof none};

    signal(SIGUSR1, on_signal);
    sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGUSR1 - 1)}}, NULL);
    raise(SIGUSR1);
    syscall(SYS_pselect6, 0, NULL, NULL, NULL, &left[0], mask_and_size);
    raise(SIGUSR1);
    syscall(SYS_ppoll, NULL, 0, &left[1], &none, sizeof none);
    printf("%ld %ld\n", left[0].tv_sec, left[1].tv_sec);
    return 0;
}
