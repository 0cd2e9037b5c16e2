/* Mapping our files in the target.
 *
 * That takes descriptors there, sent over a socket. They are closed at once, but another thread
 * could meanwhile get a different number than it would have. So where there are other threads, the
 * calls are made by a helper process, which shares the memory and not the descriptors. */
#include "linux/space/inferior_calls.h"
#include "linux/space/shared_memory.h"
#include "linux/tracee/inferior_call.h"
#include "placement.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_FILES = 250, NO_FD = -1, SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC };

/* What the target's system calls read and write. */
struct buffers {
    struct sockaddr_un name;
    int pair[2];
    struct msghdr message;
    struct iovec data;
    char byte;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MOST_FILES * sizeof(int))];
    } control;
};

/* The socket between us and the target. */
struct channel {
    struct space *space;
    struct tracee *via;
    uint64_t buffers; /* their address in the target */
    int our_end;
    ARRAY(uint64_t) their_fds;
    uint64_t their_end;
};

#define IN_BUFFERS(channel, member) ((channel)->buffers + offsetof(struct buffers, member))

static bool is_from(int socket, pid_t tid)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid &&
           peer.pid == proc_process_of(tid);
}

/* The target connects to a name that the kernel has made up for us. */
static bool connect_by_name(struct channel *channel, int listener, struct error *err)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t size = sizeof name;

    if (bind(listener, (struct sockaddr *)&name, sizeof name.sun_family) != 0 ||
        listen(listener, 1) != 0 || getsockname(listener, (struct sockaddr *)&name, &size) != 0)
        return error_from_errno(err, "cannot listen on a socket");
    if (!space_write(channel->space, channel->via, IN_BUFFERS(channel, name), &name, size, err) ||
        !SYSTEM_CALL(channel->space, channel->via, socket, &channel->their_end, err, AF_UNIX,
                     SOCKET_TYPE))
        return false;
    array_push(&channel->their_fds, channel->their_end);
    if (!SYSTEM_CALL(channel->space, channel->via, connect, NULL, err, channel->their_end,
                     IN_BUFFERS(channel, name), size))
        return false;

    int accepted = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (accepted >= 0 && is_from(accepted, channel->via->tid)) {
        channel->our_end = accepted;
        return true;
    }
    if (accepted >= 0)
        close(accepted);
    return error_set(err, "thread %d did not connect", channel->via->tid);
}

/* For a target in another network namespace: it makes both ends, and we take one. */
static bool connect_by_pair(struct channel *channel, struct error *err)
{
    int pair[2];

    if (!SYSTEM_CALL(channel->space, channel->via, socketpair, NULL, err, AF_UNIX, SOCKET_TYPE, 0,
                     IN_BUFFERS(channel, pair)) ||
        !space_read(channel->space, IN_BUFFERS(channel, pair), pair, sizeof pair, err))
        return false;
    array_push(&channel->their_fds, (uint32_t)pair[0]);
    array_push(&channel->their_fds, (uint32_t)pair[1]);
    channel->their_end = (uint32_t)pair[0];

    channel->our_end = proc_copy_descriptor(proc_process_of(channel->via->tid), pair[1]);
    return channel->our_end >= 0 ||
           error_from_errno(err, "cannot pass a descriptor to thread %d", channel->via->tid);
}

/* Makes the pointers right for a copy of the buffers at `address`. */
static void point_buffers(struct buffers *buffers, uint64_t address, size_t count)
{
    buffers->data = (struct iovec){(void *)(address + offsetof(struct buffers, byte)), 1};
    buffers->message = (struct msghdr){
        .msg_iov = (void *)(address + offsetof(struct buffers, data)),
        .msg_iovlen = 1,
        .msg_control = (void *)(address + offsetof(struct buffers, control)),
        .msg_controllen = CMSG_SPACE(count * sizeof(int)),
    };
}

/* Appends the target's numbers for the files to `their_fds`. */
static bool deliver(struct channel *channel, const struct space_file *files, size_t count,
                    struct error *err)
{
    struct buffers buffers = {
        .control.header = {CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    unsigned char *fds = CMSG_DATA(&buffers.control.header);

    for (size_t i = 0; i < count; i++)
        memcpy(fds + i * sizeof(int), &files[i].fd, sizeof(int));
    point_buffers(&buffers, (uintptr_t)&buffers, count);
    if (sendmsg(channel->our_end, &buffers.message, MSG_NOSIGNAL | MSG_DONTWAIT) != 1)
        return error_from_errno(err, "cannot send descriptors to thread %d", channel->via->tid);

    memset(&buffers, 0, sizeof buffers);
    point_buffers(&buffers, channel->buffers, count);
    if (!space_write(channel->space, channel->via, channel->buffers, &buffers, sizeof buffers,
                     err) ||
        !SYSTEM_CALL(channel->space, channel->via, recvmsg, NULL, err, channel->their_end,
                     IN_BUFFERS(channel, message), MSG_CMSG_CLOEXEC) ||
        !space_read(channel->space, channel->buffers, &buffers, sizeof buffers, err))
        return false;

    size_t received = 0;
    for (; received < count &&
           CMSG_LEN((received + 1) * sizeof(int)) <= buffers.control.header.cmsg_len;
         received++) {
        uint32_t fd = 0;
        memcpy(&fd, fds + received * sizeof fd, sizeof fd);
        array_push(&channel->their_fds, fd);
    }
    return received == count ||
           error_set(err, "thread %d has no descriptor to spare", channel->via->tid);
}

/* Below the stub areas. It is only a hint, which the kernel ignores if the place is taken. */
static uint64_t place_for(struct space *space, size_t size)
{
    uint64_t highest = 0, drop = SPACE_OUT_OF_THE_WAY / 2 * 3;

    array_each (module, &space->modules)
        if (!module->is_vdso) /* which some kernels put above the stack */
            highest = MAX(highest, module->range.start);
    space->placement.files_mapped += size;
    return highest > drop + space->placement.files_mapped
               ? highest - drop - space->placement.files_mapped
               : 0;
}

static bool map_file(struct space *space, struct tracee *via, struct space_file *file, uint64_t fd,
                     struct error *err)
{
    struct mmap_call call = {place_for(space, file->size), file->size,
                             PROT_READ | (file->is_writable ? PROT_WRITE : 0), MAP_SHARED, fd};

    if (!placement_mmap(space, via, call, &file->address, err))
        return false;
    /* The kernel keeps a counter's pages from children and core dumps by itself. */
    return !file->is_writable ||
           (SYSTEM_CALL(space, via, madvise, NULL, err, file->address, file->size, MADV_DONTDUMP) &&
            (file->is_inherited || SYSTEM_CALL(space, via, madvise, NULL, err, file->address,
                                               file->size, MADV_DONTFORK)));
}

static bool send_and_map(struct space *space, struct tracee *via, bool must_close,
                         struct space_file *files, size_t count, struct error *err)
{
    struct channel channel = {.space = space, .via = via, .our_end = NO_FD};
    struct error later;

    if (!SYSTEM_CALL(space, via, mmap, &channel.buffers, err, 0, sizeof(struct buffers),
                     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX))
        return false;

    int listener = socket(AF_UNIX, SOCKET_TYPE, 0);
    bool ok = listener >= 0 ? connect_by_name(&channel, listener, err) ||
                                  (err->number != ESRCH && connect_by_pair(&channel, err))
                            : error_from_errno(err, "cannot make a socket");
    if (listener >= 0)
        close(listener);
    ok = ok && deliver(&channel, files, count, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = map_file(space, via, &files[i],
                      channel.their_fds.items[channel.their_fds.count - count + i], err);
    array_each (fd, &channel.their_fds)
        ok &= !must_close || SYSTEM_CALL(space, via, close, NULL, ok ? err : &later, *fd);
    ok &= SYSTEM_CALL(space, via, munmap, NULL, ok ? err : &later, channel.buffers,
                      sizeof(struct buffers));
    array_free(&channel.their_fds);
    if (channel.our_end >= 0)
        close(channel.our_end);
    return ok;
}

bool space_map_files(struct space *space, struct tracee *via, bool is_alone,
                     struct space_file *files, size_t count, struct error *err)
{
    uint64_t gadget = system_call_gadget(space);
    struct tracee_helper helper;
    struct error later;

    if (count > MOST_FILES)
        return error_set(err, "too many counters to pass to thread %d", via->tid);
    if (is_alone || !gadget)
        return send_and_map(space, via, true, files, count, err);

    bool ok = tracee_start_helper(via, gadget, &helper, err) &&
              send_and_map(space, &helper.tracee, false, files, count, err);
    if (!tracee_end_helper(via, gadget, &helper, &later)) {
        *err = later;
        return false;
    }
    if (!ok && err->number == ESRCH && helper.tracee.tid)
        err->number = 0; /* it was only the helper that died */
    return ok;
}

/* The target makes the file, and we take a copy of its descriptor. That needs Linux 5.6, a process
 * that is dumpable, and no filter in the way; a thread that is not the leader has no pidfd. */
bool space_make_shared(struct space *space, struct tracee *via, struct shared_memory *memory,
                       struct space_file *file, struct error *err)
{
    static bool is_refused;
    char name[] = SHARED_MEMORY_NAME;
    uint64_t args[6] = {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}, fd = 0;
    struct error later;

    if (is_refused || memory_is_short())
        return true;
    if (!space_system_call_with(space, via, SYS_memfd_create, args, 0, name, sizeof name, &fd, err))
        return err->number != ESRCH;

    int ours = proc_copy_descriptor(via->tid, (int)fd);
    is_refused = ours < 0 && (errno == ENOSYS || errno == EPERM);

    bool ok = ours < 0 || !shared_memory_of_fd(memory, ours, file->size, &later) ||
              map_file(space, via, file, fd, err);
    return SYSTEM_CALL(space, via, close, NULL, ok ? err : &later, fd) && ok;
}
