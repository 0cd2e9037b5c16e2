/* Whether a seccomp filter that we are under lets memory be shared. Programs that we start have the
 * same filter, and it may answer a call by killing, so a child that does not matter goes first. */
#include "linux/space/shared_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_FD = -1, SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC };

/* Those of map_files.c, shared_memory.c and the agent, each with an argument that makes it
 * harmless. */
static const struct {
    long number, args[4];
} calls[] = {
    {SYS_memfd_create, {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}},
    {SYS_ftruncate, {NO_FD}},
    {SYS_socket, {AF_UNIX, SOCKET_TYPE}},
    {SYS_socketpair, {AF_UNIX, SOCKET_TYPE}},
    {SYS_bind, {NO_FD}},
    {SYS_listen, {NO_FD}},
    {SYS_getsockname, {NO_FD}},
    {SYS_connect, {NO_FD}},
    {SYS_accept4, {NO_FD, 0, 0, SOCK_CLOEXEC}},
    {SYS_getsockopt, {NO_FD, SOL_SOCKET, SO_PEERCRED}},
    {SYS_pidfd_open, {0}},
    {SYS_pidfd_getfd, {NO_FD}},
    {SYS_sendmsg, {NO_FD, 0, MSG_NOSIGNAL | MSG_DONTWAIT}},
    {SYS_recvmsg, {NO_FD, 0, MSG_CMSG_CLOEXEC}},
    {SYS_madvise, {0, 0, MADV_DONTDUMP}},
    {SYS_madvise, {0, 0, MADV_DONTFORK}},
    {SYS_gettid, {0}},
    {SYS_rt_tgsigqueueinfo, {0}},
    {SYS_ppoll, {0, -1}},
};

/* An error does no harm: the real call will get it too, and report it. */
static int make_calls(void *unused)
{
    (void)unused;
    (void)signal(SIGSYS, SIG_DFL);
    (void)prctl(PR_SET_DUMPABLE, 0);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const long *args = calls[i].args;
        (void)syscall(calls[i].number, args[0], args[1], args[2], args[3], 0L, 0L);
    }
    return EXIT_SUCCESS;
}

bool shared_memory_is_allowed(struct error *why)
{
    if (!proc_status_has(getpid(), "Seccomp", "2"))
        return true;

    int status = proc_run_in_child(make_calls, NULL);
    if (status < 0)
        return error_from_errno(why, "cannot start a process to try the seccomp filter");
    return WIFEXITED(status) ||
           error_set(why,
                     "a seccomp filter, which fnstat is under, kills for the system calls that "
                     "share memory with a program (memfd_create, Unix sockets, madvise)");
}
