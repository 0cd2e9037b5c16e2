#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

enum { RING_GETEVENTS = 1, RING_EXT_ARG = 8, RING_ABS_TIMER = 32, RING_EXT_ARG_REG = 64 };
enum { RING_TIMESPEC_OFFSET = 16, AIO_EVENT_BYTES = 32, LONGEST_TRANSFER = 0x7ffff000 };

enum timeout_place { NOWHERE, IN_MILLISECONDS, IN_TIMESPEC, IN_RING_ARG, RCVTIMEO, SNDTIMEO };

static const struct listed_call {
    uint64_t number;
    enum timeout_place place;
    unsigned argument; /* which one is the timeout, or the socket that has it */
    int timed_out;
} listed_calls[] = {
    {SYS_epoll_wait, IN_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, IN_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, IN_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, IN_TIMESPEC, 2, -EAGAIN},
    {SYS_semop, NOWHERE, 0, 0},
    {SYS_semtimedop, IN_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, IN_TIMESPEC, 4, 0},
    {SYS_io_pgetevents, IN_TIMESPEC, 4, 0},
    {SYS_io_uring_enter, IN_RING_ARG, 4, -ETIME},
    {SYS_read, RCVTIMEO, 0, -EAGAIN},
    {SYS_readv, RCVTIMEO, 0, -EAGAIN},
    {SYS_preadv2, RCVTIMEO, 0, -EAGAIN},
    {SYS_recvfrom, RCVTIMEO, 0, -EAGAIN},
    {SYS_recvmsg, RCVTIMEO, 0, -EAGAIN},
    {SYS_recvmmsg, RCVTIMEO, 0, -EAGAIN},
    {SYS_accept, RCVTIMEO, 0, -EAGAIN},
    {SYS_accept4, RCVTIMEO, 0, -EAGAIN},
    {SYS_splice, RCVTIMEO, 0, -EAGAIN},
    {SYS_write, SNDTIMEO, 0, -EAGAIN},
    {SYS_writev, SNDTIMEO, 0, -EAGAIN},
    {SYS_pwritev2, SNDTIMEO, 0, -EAGAIN},
    {SYS_sendto, SNDTIMEO, 0, -EAGAIN},
    {SYS_sendmsg, SNDTIMEO, 0, -EAGAIN},
    {SYS_sendmmsg, SNDTIMEO, 0, -EAGAIN},
    {SYS_sendfile, SNDTIMEO, 0, -EAGAIN},
    {SYS_connect, SNDTIMEO, 0, -EINPROGRESS},
    {SYS_getrandom, NOWHERE, 0, 0},
};

static const struct listed_call *find_listed(uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(listed_calls); i++)
        if (listed_calls[i].number == number)
            return &listed_calls[i];
    return NULL;
}

bool blocking_is_listed(uint64_t number)
{
    return find_listed(number);
}

static bool read_memory(const struct thread *thread, uint64_t address, void *bytes, size_t size)
{
    struct error ignored; /* the call is then left as it is */

    if (program_of(thread))
        return space_read(program_of(thread)->space, address, bytes, size, &ignored);
    return process_vm_readv(thread->tracee.tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* ---- Descriptors ---- */

/* All false where the kernel will not tell. */
struct descriptor {
    bool is_socket, is_local;
    bool is_blocking_stream; /* a pipe, a terminal or a stream socket, with no error to report */
    bool is_endless;         /* as /dev/zero and /dev/urandom are */
    uint64_t receive_ns, send_ns;
};

static uint64_t socket_timeout_ns(int fd, int option)
{
    struct timeval timeout = {0};
    socklen_t size = sizeof timeout;

    return getsockopt(fd, SOL_SOCKET, option, &timeout, &size) == 0 ? timeval_ns(timeout) : 0;
}

static int socket_option(int fd, int option)
{
    int value = 0;
    socklen_t size = sizeof value;

    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}

/* Files and other devices are not copied, as closing the copy may flush them. */
static struct descriptor describe(const struct thread *thread, uint64_t theirs)
{
    char *path = text_format("/proc/%d/fd/%d", thread->tracee.tid, (int)theirs);
    struct descriptor found = {0};
    struct stat file;

    if (stat(path, &file) != 0)
        file.st_mode = 0;
    free(path);

    unsigned device = S_ISCHR(file.st_mode) ? major(file.st_rdev) : 0;
    bool is_terminal = device == TTY_MAJOR || device == TTYAUX_MAJOR ||
                       device - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
    found.is_socket = S_ISSOCK(file.st_mode);
    found.is_endless = device == MEM_MAJOR && minor(file.st_rdev) >= 5 && minor(file.st_rdev) <= 9;

    int fd = found.is_socket || is_terminal || S_ISFIFO(file.st_mode)
                 ? proc_copy_descriptor(thread->process->pid, (int)theirs)
                 : -1;
    if (fd < 0)
        return found;

    struct pollfd state = {.fd = fd};
    found.is_blocking_stream = !(fcntl(fd, F_GETFL) & O_NONBLOCK) &&
                               !(poll(&state, 1, 0) > 0 && (state.revents & POLLERR)) &&
                               (!found.is_socket || socket_option(fd, SO_TYPE) == SOCK_STREAM);
    found.is_local = socket_option(fd, SO_DOMAIN) == AF_UNIX;
    found.receive_ns = socket_timeout_ns(fd, SO_RCVTIMEO);
    found.send_ns = socket_timeout_ns(fd, SO_SNDTIMEO);
    close(fd);
    return found;
}

/* ---- Timeouts ---- */

static uint64_t timespec_at(const struct thread *thread, uint64_t address)
{
    struct timespec timeout;

    if (!address || !read_memory(thread, address, &timeout, sizeof timeout) ||
        (uint64_t)timeout.tv_sec > UINT32_MAX)
        return 0;
    return timespec_ns(timeout);
}

static uint64_t ring_timeout_ns(const struct thread *thread, uint64_t flags, uint64_t argument)
{
    uint64_t address = 0;

    if ((flags & (RING_EXT_ARG | RING_ABS_TIMER | RING_EXT_ARG_REG)) != RING_EXT_ARG ||
        !read_memory(thread, argument + RING_TIMESPEC_OFFSET, &address, sizeof address))
        return 0;
    return timespec_at(thread, address);
}

static void read_socket_timeout(const struct thread *thread, struct system_call call,
                                struct timeout *timeout)
{
    struct descriptor socket = describe(thread, call.args[0]);

    if (call.number == SYS_splice && !socket.is_socket) {
        socket = describe(thread, call.args[2]);
        timeout->is_for_sending = true;
    }
    timeout->ns = timeout->is_for_sending ? socket.send_ns : socket.receive_ns;
    if (socket.is_local)
        timeout->result = -EAGAIN;
}

bool blocking_is_fragile(const struct thread *thread, struct system_call call,
                         struct timeout *timeout)
{
    const struct listed_call *listed = find_listed(call.number);

    *timeout = (struct timeout){0};
    if (!listed)
        return false;

    uint64_t argument = call.args[listed->argument];
    timeout->result = listed->timed_out;
    timeout->is_for_sending = listed->place == SNDTIMEO;
    switch (listed->place) {
    case IN_MILLISECONDS:
        timeout->ns = MILLISECONDS(MAX((int)argument, 0));
        return true;
    case IN_TIMESPEC:
        timeout->ns = timespec_at(thread, argument);
        return true;
    case IN_RING_ARG:
        timeout->ns = ring_timeout_ns(thread, call.args[3], argument);
        return true;
    case RCVTIMEO:
    case SNDTIMEO:
        read_socket_timeout(thread, call, timeout);
        return timeout->ns;
    default:
        return call.number == SYS_semop;
    }
}

/* ---- Short counts ---- */

/* The arguments of sendto and recvfrom. Those of read and write are the first three. */
enum { FD, BUFFER, LENGTH, FLAGS, ADDRESS, ADDRESS_LENGTH };

static bool skip_bytes(struct system_call *rest, uint64_t done)
{
    uint64_t whole = MIN(rest->args[LENGTH], (uint64_t)LONGEST_TRANSFER);

    rest->args[BUFFER] += done;
    rest->args[LENGTH] = whole - done;
    return done < whole;
}

/* The first unfinished buffer goes by itself, so that no list is written to the program's memory.
 * That is another system call, which a seccomp filter of the program's might not allow. */
static bool skip_buffers(const struct thread *thread, struct system_call *rest, uint64_t list,
                         uint64_t count, uint64_t done)
{
    struct iovec buffer;

    if (proc_status_value(thread->tracee.tid, "Seccomp_filters") !=
            proc_status_value(getpid(), "Seccomp_filters") ||
        done >= LONGEST_TRANSFER)
        return false;
    for (uint64_t i = 0; i < MIN(count, (uint64_t)IOV_MAX); i++, done -= buffer.iov_len) {
        if (!read_memory(thread, list + i * sizeof buffer, &buffer, sizeof buffer))
            return false;
        rest->args[BUFFER] = (uintptr_t)buffer.iov_base;
        rest->args[LENGTH] = buffer.iov_len;
        if (done < buffer.iov_len)
            return skip_bytes(rest, done);
    }
    return false;
}

static bool waits_for_all(const struct system_call *rest)
{
    return !(rest->args[FLAGS] &
             (MSG_DONTWAIT | MSG_OOB | MSG_PEEK | MSG_ERRQUEUE | MSG_FASTOPEN | MSG_ZEROCOPY)) &&
           (rest->number == SYS_sendto || (rest->args[FLAGS] & MSG_WAITALL));
}

static bool skip_in_message(const struct thread *thread, struct system_call *rest, uint64_t done)
{
    bool receives = rest->number == SYS_recvmsg;
    struct msghdr message;

    rest->number = receives ? SYS_recvfrom : SYS_sendto;
    rest->args[FLAGS] = rest->args[2];
    rest->args[ADDRESS] = rest->args[ADDRESS_LENGTH] = 0;
    /* Control data rightly ends a read early, and has gone with the first part of a write. */
    return waits_for_all(rest) && read_memory(thread, rest->args[1], &message, sizeof message) &&
           !(receives && message.msg_control) &&
           skip_buffers(thread, rest, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

static bool rest_of_stream(const struct thread *thread, struct system_call *rest, uint64_t done)
{
    switch (rest->number) {
    case SYS_write:
        return skip_bytes(rest, done);
    case SYS_writev:
        rest->number = SYS_write;
        return skip_buffers(thread, rest, rest->args[1], rest->args[2], done);
    case SYS_sendto:
    case SYS_recvfrom:
        rest->args[ADDRESS] = rest->args[ADDRESS_LENGTH] = 0;
        return waits_for_all(rest) && skip_bytes(rest, done);
    case SYS_sendmsg:
    case SYS_recvmsg:
        return skip_in_message(thread, rest, done);
    default:
        return false;
    }
}

bool blocking_rest(const struct thread *thread, struct system_call call, uint64_t done,
                   struct system_call *rest)
{
    const uint64_t *args = call.args;
    struct descriptor file;

    *rest = call;
    if (call.number == SYS_io_uring_enter) { /* fd, to_submit, min_complete, flags */
        rest->args[1] = 0; /* it counts what was submitted, however the wait ended */
        return (args[3] & RING_GETEVENTS) && (uint32_t)args[2] && done == (uint32_t)args[1];
    }
    if ((int64_t)done <= 0)
        return false;
    switch (call.number) {
    case SYS_io_getevents: /* context, least, most, events, timeout */
    case SYS_io_pgetevents:
        rest->args[1] -= done;
        rest->args[2] -= done;
        rest->args[3] += done * AIO_EVENT_BYTES;
        return done < args[1] && (!args[4] || timespec_at(thread, args[4]));
    case SYS_getrandom: /* buffer, length */
        rest->args[0] += done;
        rest->args[1] -= done;
        return done < MIN(args[1], (uint64_t)LONGEST_TRANSFER);
    case SYS_read:
        return skip_bytes(rest, done) && describe(thread, args[FD]).is_endless;
    case SYS_sendfile: /* to, from, offset, length */
        rest->args[3] -= done;
        file = describe(thread, args[0]);
        return done < MIN(args[3], (uint64_t)LONGEST_TRANSFER) && file.is_socket &&
               file.is_blocking_stream;
    default:
        return rest_of_stream(thread, rest, done) && describe(thread, args[FD]).is_blocking_stream;
    }
}

/* ---- A shorter timeout ---- */

static bool is_libc(const struct module *module)
{
    const struct image_facts *facts = image_facts(module->image);
    const char *name = facts->soname ? facts->soname : text_file_name(facts->path);

    return text_starts_with(name, "libc.") || text_starts_with(name, "ld-musl");
}

/* A scratch register, in which no caller can expect to find anything afterwards. */
static bool is_register_dead(const struct module *module, uint64_t pc, enum arch_register name)
{
    struct address_range function = module_function_at(module, pc);
    uint64_t start = function.end ? function.start : pc;
    size_t size = 0;
    const uint8_t *code = module_bytes(module, start, &size);

    return code && arch_register_is_dead(code, size, start, pc, name);
}

/* libc's wrappers return straight away, and leave the far end of the red zone alone, as does the
 * kernel if a signal comes first. */
static bool point_to_timespec(struct thread *thread, enum arch_register name, uint64_t timeout_ns)
{
    struct timespec left = {(time_t)(timeout_ns / SECONDS(1)), (long)(timeout_ns % SECONDS(1))};
    uint64_t at = tracee_sp(&thread->tracee) - ARCH_RED_ZONE;
    struct error ignored;

    if (!space_write(program_of(thread)->space, &thread->tracee, at, &left, sizeof left, &ignored))
        return false;
    tracee_set_register(&thread->tracee, name, at);
    return true;
}

bool blocking_shorten(struct thread *thread, uint64_t timeout_ns)
{
    const cpu_registers *regs = &thread->tracee.regs;
    const struct listed_call *listed = find_listed(regs_system_call(regs));
    const struct module *module =
        program_of(thread) ? space_module_at(program_of(thread)->space, regs_pc(regs)) : NULL;

    if (!listed || !module)
        return false;

    enum arch_register name = system_call_register(listed->argument);
    if (listed->place == IN_TIMESPEC)
        return is_libc(module) && point_to_timespec(thread, name, timeout_ns);
    if (listed->place != IN_MILLISECONDS ||
        !(is_libc(module) || is_register_dead(module, regs_pc(regs), name)))
        return false;
    tracee_set_register(&thread->tracee, name, howmany(timeout_ns, MILLISECONDS(1)));
    return true;
}

void blocking_deduct(struct thread *thread, uint64_t stopped_ns)
{
    struct system_call call = system_call_current(&thread->tracee.regs);
    uint64_t at = call.args[call.number == SYS_ppoll ? 2 : 4];
    uint64_t unit_ns = call.number == SYS_select ? MICROSECONDS(1) : 1;
    struct error ignored; /* the wait then ends late */
    struct {
        uint64_t seconds, units;
    } left;

    if ((call.number != SYS_select && call.number != SYS_pselect6 && call.number != SYS_ppoll) ||
        !at || !tracee_may_restart(&thread->tracee) || !regs_are_64_bit(&thread->tracee.regs) ||
        !read_memory(thread, at, &left, sizeof left) || left.seconds > UINT32_MAX)
        return;

    uint64_t left_ns = SECONDS(left.seconds) + left.units * unit_ns;
    left_ns -= MIN(left_ns, stopped_ns / unit_ns * unit_ns);
    left.seconds = left_ns / SECONDS(1);
    left.units = left_ns % SECONDS(1) / unit_ns;
    if (program_of(thread))
        space_write(program_of(thread)->space, &thread->tracee, at, &left, sizeof left, &ignored);
}
