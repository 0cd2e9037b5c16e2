/* Calls work() 1,000 times under seccomp.
 *   strict   in strict mode, which also forbids rdtsc
 *   filter   after installing a filter that kills for the calls that pass descriptors
 *   fork     the same, in a child that is forked under the filter
 *   exec     the same, in a program that is executed under the filter */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include "check.h"

#define KILL_FOR(call)                                                                             \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

OPAQUE long work(long x)
{
    return 3 * x + 1;
}

static void install_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_FOR(SYS_socket),
        KILL_FOR(SYS_socketpair),
        KILL_FOR(SYS_recvmsg),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int status = 0;

    if (strcmp(mode, "strict") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    else if (*mode)
        install_filter();
    if (strcmp(mode, "exec") == 0)
        CHECK(execl(argv[0], argv[0], NULL) == 0);
    if (strcmp(mode, "fork") == 0 && fork() > 0)
        return wait(&status) < 0 || status != 0;
    for (long i = 0; i < 1000; i++)
        CHECK(work(i) == 3 * i + 1);
    CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
    syscall(SYS_exit, 0); /* strict mode kills for exit_group */
}
