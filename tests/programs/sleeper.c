/* sleeper CALL MILLISECONDS [MODE]: makes one blocking call in nap(), and prints its result, errno,
 * whether it ended early, how many milliseconds it took, and whether its arguments are intact.
 *
 * A child wakes it, once it is asleep: with MODE "child" by ending, with "storm" by an ignored
 * signal every 10 ms for as long as it waits, with "handled" by two of those and one that has a
 * handler, and with "stopped" by SIGSTOP and SIGCONT. "neighbour" is "storm" with a busy thread.
 * With "slow", a transfer goes on only once a tracer has come and gone.
 * With "libc" and "raw" there is no child, and the call is made by syscall(2) or inline. */
#define _GNU_SOURCE
#include "event.h"
#include "proc.h"
#include <arpa/inet.h>
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 1 << 20, UNSUPPORTED = 77 };

static const char *name, *mode;
static long call[7];
static int is_intact = 1, ends[2], semaphore = -1;
static unsigned char data[BYTES], pattern[BYTES];

static int is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

static void set_call(long number, long a, long b, long c, long d, long e, long f)
{
    memcpy(call, (long[]){number, a, b, c, d, e, f}, sizeof call);
}

OPAQUE long nap(void)
{
    if (is(mode, "libc")) {
        long result = syscall(call[0], call[1], call[2], call[3], call[4], call[5], call[6]);
        return result < 0 ? -errno : result;
    }

    register long r10 __asm__("r10") = call[4], r8 __asm__("r8") = call[5];
    register long r9 __asm__("r9") = call[6];
    long rax = call[0], rdi = call[1], rsi = call[2], rdx = call[3];
    __asm__ volatile("syscall"
                     : "+a"(rax), "+D"(rdi), "+S"(rsi), "+d"(rdx), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "rcx", "r11", "memory");
    is_intact = rdi == call[1] && rsi == call[2] && rdx == call[3] && r10 == call[4] &&
                r8 == call[5] && r9 == call[6];
    return rax;
}

static int timed(int fd, int option, long ms)
{
    struct timeval timeout = {ms / 1000, ms % 1000 * 1000};

    setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout);
    return fd;
}

static int listener(struct sockaddr_in *address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof *address;

    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    if (bind(fd, (void *)address, size) || listen(fd, 0) || getsockname(fd, (void *)address, &size))
        exit(UNSUPPORTED);
    return fd;
}

static int prepare_wait(long ms)
{
    static struct timespec timeout;
    static struct sockaddr_in address;
    static struct sembuf down = {0, -1, 0};
    static struct io_uring_getevents_arg ring_arg;
    static unsigned long awaited = 1UL << (SIGUSR2 - 1), context;
    long time = (long)&timeout, room = (long)data;

    timeout = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    ring_arg.ts = time;
    if (is(name, "epoll_wait")) {
        set_call(SYS_epoll_wait, epoll_create1(0), room, 1, ms, 0, 0);
    } else if (is(name, "epoll_pwait")) {
        set_call(SYS_epoll_pwait, epoll_create1(0), room, 1, ms, (long)&awaited, 8);
    } else if (is(name, "epoll_pwait2")) {
        set_call(SYS_epoll_pwait2, epoll_create1(0), room, 1, time, 0, 8);
    } else if (is(name, "sigtimedwait")) {
        set_call(SYS_rt_sigtimedwait, (long)&awaited, 0, time, 8, 0, 0);
    } else if (is(name, "semtimedop")) {
        semaphore = semget(IPC_PRIVATE, 1, 0600);
        set_call(SYS_semtimedop, semaphore, (long)&down, 1, time, 0, 0);
    } else if (strstr(name, "getevents")) {
        if (syscall(SYS_io_setup, 1, &context))
            exit(UNSUPPORTED);
        set_call(is(name, "io_getevents") ? SYS_io_getevents : SYS_io_pgetevents, context, 1, 1,
                 room, time, 0);
    } else if (is(name, "io_uring_enter")) {
        long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
        if (ring < 0)
            exit(UNSUPPORTED);
        set_call(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                 (long)&ring_arg, sizeof ring_arg);
    } else if (is(name, "recv")) {
        set_call(SYS_recvfrom, timed(ends[0], SO_RCVTIMEO, ms), room, 1, 0, 0, 0);
    } else if (is(name, "send")) {
        while (send(ends[0], data, BYTES, MSG_DONTWAIT) > 0)
            continue;
        set_call(SYS_sendto, timed(ends[0], SO_SNDTIMEO, ms), room, 1, 0, 0, 0);
    } else if (is(name, "accept")) {
        set_call(SYS_accept, timed(listener(&address), SO_RCVTIMEO, ms), 0, 0, 0, 0, 0);
    } else if (is(name, "connect")) {
        listener(&address); /* whose queue takes one */
        connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address);
        set_call(SYS_connect, timed(socket(AF_INET, SOCK_STREAM, 0), SO_SNDTIMEO, ms),
                 (long)&address, sizeof address, 0, 0, 0);
    }
    return call[0] != 0;
}

static void prepare_transfer(void)
{
    static struct iovec parts[] = {{data, 1000}, {0, 0}, {data + 1000, BYTES / 2 - 1000},
                                   {data + BYTES / 2, BYTES / 2}};
    static struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};

    for (int i = 0; i < BYTES; i++)
        pattern[i] = i % 251;
    if (!strstr(name, "recv"))
        memcpy(data, pattern, BYTES);
    if (strstr(name, "write") && pipe(ends) == 0)
        memcpy(ends, (int[]){ends[1], ends[0]}, sizeof ends);
    if (is(name, "write"))
        set_call(SYS_write, ends[0], (long)data, BYTES, 0, 0, 0);
    else if (is(name, "writev"))
        set_call(SYS_writev, ends[0], (long)parts, 4, 0, 0, 0);
    else if (is(name, "sendmsg"))
        set_call(SYS_sendmsg, ends[0], (long)&message, 0, 0, 0, 0);
    else if (is(name, "recvmsg"))
        set_call(SYS_recvmsg, ends[0], (long)&message, MSG_WAITALL, 0, 0, 0);
    else
        set_call(SYS_recvfrom, ends[0], (long)data, BYTES, MSG_WAITALL, 0, 0);
}

/* Under a tracer it stops twice: first for the signal, and for good once the tracer has passed that
 * on. It is the second stop if the tracer has nothing left to do. */
static void await_group_stop(pid_t pid)
{
    char path[64], call[256];

    snprintf(path, sizeof path, "/proc/%d/syscall", pid);
    for (long before = -1, switches = 0; switches != before;) {
        await_state(pid, "Tt");
        int fd = open(path, O_RDONLY); /* reading it waits until the tracer has been told */
        (void)!read(fd, call, sizeof call);
        close(fd);
        before = atol(status_of(pid, "\nvoluntary_ctxt_switches:"));
        if (tracer_of(pid))
            await_state(tracer_of(pid), "S");
        switches = is_in_state(pid, "Tt") ? atol(status_of(pid, "\nvoluntary_ctxt_switches:")) : -1;
    }
}

/* A tracer lets go of its processes together, and this one has no call to be seen through. */
static void await_detaching(pid_t parent)
{
    await_state(parent, "S");
    for (int is_traced = 1; is_traced >= 0; is_traced--) {
        puts(is_traced ? "waiting" : "traced");
        fflush(stdout);
        while ((tracer_of(getpid()) != 0) != is_traced)
            usleep(1000);
    }
}

/* The other end of a transfer, which signals the parent each time that it has to wait. */
static void trickle(pid_t parent)
{
    enum { STEP = BYTES / 8 };

    if (is(mode, "slow"))
        await_detaching(parent);
    for (int at = 0; at < BYTES; at += STEP) {
        await_state(parent, "S");
        kill(parent, SIGWINCH);
        if (is(mode, "handled") && at == STEP) {
            await_state(parent, "S");
            kill(parent, SIGUSR1);
            pause();
        }
        for (long done = 0, part = 0; done < STEP; done += part)
            if ((part = strstr(name, "recv") ? write(ends[1], pattern + at + done, STEP - done)
                                             : read(ends[1], data + at + done, STEP - done)) <= 0)
                _exit(1);
    }
    _exit(!strstr(name, "recv") && (read(ends[1], data, 1) || memcmp(data, pattern, BYTES)));
}

static void disturb(pid_t parent, long ms)
{
    await_state(parent, "S");
    if (is(mode, "child")) {
        usleep(ms * 750);
        _exit(0);
    }
    for (int sent = 0;; sent++) {
        await_state(parent, "S");
        /* Another thread could take the first, before a tracer knows that any come. */
        if (!sent)
            tgkill(parent, parent, SIGWINCH);
        else
            kill(parent, (int[]){SIGWINCH, SIGHUP, SIGCONT}[sent % 3]);
        usleep(10000);
        if (sent == 1 && is(mode, "handled"))
            kill(parent, SIGUSR1);
        if (sent == 1 && is(mode, "stopped")) {
            kill(parent, SIGSTOP);
            await_group_stop(parent);
            kill(parent, SIGCONT);
        }
    }
}

OPAQUE void spin(void)
{
    EVENTS(0);
}

static void *keep_busy(void *unused)
{
    for (;;)
        spin();
    return unused;
}

static void on_signal(int number)
{
    (void)number;
}

static long now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
    long ms = atol(argv[2]);
    pid_t parent = getpid(), child = 0;
    pthread_t busy;
    int status = 0;

    name = argv[1];
    mode = argc > 3 ? argv[3] : "raw";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGHUP, SIG_IGN);
    signal(SIGUSR1, on_signal);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);

    int waits = prepare_wait(ms);
    if (!waits)
        prepare_transfer();
    if (is(mode, "libc") || is(mode, "raw")) {
        puts("waiting");
        fflush(stdout);
    } else if ((child = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        close(ends[0]);
        waits ? disturb(parent, ms) : trickle(parent);
    }
    if (is(mode, "neighbour"))
        pthread_create(&busy, NULL, keep_busy, NULL);

    long began_us = now_us(), result = nap(), took_us = now_us() - began_us;
    if (semaphore >= 0)
        semctl(semaphore, 0, IPC_RMID);
    if (result == -ENOSYS)
        return UNSUPPORTED;
    if (!waits && result == BYTES) {
        close(ends[0]);
        is_intact &= waitpid(child, &status, 0) == child && !status && !memcmp(data, pattern, BYTES);
    }
    /* A socket's timeout is counted in ticks of up to 10 ms. */
    printf("%s %s %s %ld ms\n",
           result < 0 ? strerrorname_np(-result) : !result ? "0" : result == BYTES ? "all" : "part",
           took_us < (ms - 10) * 1000 ? "early" : "full", is_intact ? "intact" : "changed",
           took_us / 1000);
    return 0;
}
