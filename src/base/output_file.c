/* Output that cannot spoil a file: it is spooled without a name, and put in place at the commit.
 * The static functions that take no error return false with errno set. */
#include "safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { NEW_FILE_MODE = 0666 };

struct output {
    char *path; /* or words for standard output */
    FILE *stream;
    int fd;
    int write_failure; /* the first errno */
    bool is_spooled;
    struct safe_path target;
};

static bool fail(const struct output *output, struct error *err)
{
    error_from_errno(err, "cannot write %s", output->path);
    err->kind = ERROR_WRITE;
    err->subject = output;
    return false;
}

/* ---- Writing ---- */

/* The program shares our standard output, and may have made it non-blocking. */
static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
        struct pollfd room = {.fd = fd, .events = POLLOUT};

        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EAGAIN || TEMP_FAILURE_RETRY(poll(&room, 1, -1)) < 0) {
            return false;
        }
    }
    return true;
}

static ssize_t write_from_stream(void *cookie, const char *bytes, size_t size)
{
    struct output *output = cookie;

    if (!output->write_failure && !write_all(output->fd, bytes, size))
        output->write_failure = errno;
    return (ssize_t)size;
}

static bool copy_spool(int spool, int to)
{
    char bytes[1 << 16];

    for (off_t done = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(spool, bytes, sizeof bytes, done));
        if (got <= 0)
            return got == 0 && ftruncate(to, done) == 0;
        if (!write_all(to, bytes, (size_t)got))
            return false;
        done += got;
    }
}

/* Some file systems report a failed write only at the close. */
static bool close_after(bool ok, int fd)
{
    int cause = errno;
    bool closed = close(fd) == 0;

    if (!ok)
        errno = cause;
    return ok && closed;
}

/* ---- Names and owners ---- */

struct temporary_name {
    char text[sizeof ".fnstat-0123456789abcdef"];
};

static struct temporary_name temporary_name(void)
{
    struct temporary_name name;
    uint64_t number = 0;

    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = clock_now_ns();
    snprintf(name.text, sizeof name.text, ".fnstat-%016" PRIx64, number);
    return name;
}

static int create_beside(const struct safe_path *target, const char *name)
{
    return openat(target->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
}

static bool set_owner_and_mode(const struct output *output, int fd, const struct stat *old)
{
    if (old)
        return fchmod(fd, old->st_mode & ACCESSPERMS) == 0 &&
               fchown(fd, old->st_uid, old->st_gid) == 0;
    safe_path_give_to_sudo_user(fd, output->path);
    return true;
}

/* ---- The commit ---- */

static bool link_spool(const struct output *output, const char *name, const struct stat *old)
{
    char spool[sizeof "/proc/self/fd/-2147483648"];

    snprintf(spool, sizeof spool, "/proc/self/fd/%d", output->fd);
    return set_owner_and_mode(output, output->fd, old) &&
           linkat(AT_FDCWD, spool, output->target.directory, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool copy_spool_beside(const struct output *output, const char *name, const struct stat *old)
{
    int fd = create_beside(&output->target, name);

    return fd >= 0 &&
           close_after(set_owner_and_mode(output, fd, old) && copy_spool(output->fd, fd), fd);
}

/* Replaces the name, and so never writes to what it stood for. */
static bool rename_into_place(const struct output *output, const struct stat *old)
{
    const struct safe_path *target = &output->target;
    struct temporary_name name = temporary_name();

    if ((link_spool(output, name.text, old) || copy_spool_beside(output, name.text, old)) &&
        renameat(target->directory, name.text, target->directory, target->name) == 0)
        return true;

    int cause = errno;
    (void)unlinkat(target->directory, name.text, 0); /* it may never have been made */
    errno = cause;
    return false;
}

/* So that a full disk shows before any old byte is lost. */
static bool reserve_room(int spool, int file)
{
    off_t size = lseek(spool, 0, SEEK_END);

    if (size <= 0)
        return size == 0;
    return fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP ||
           errno == ENODEV;
}

static bool overwrite(const struct output *output, int file)
{
    return reserve_room(output->fd, file) && copy_spool(output->fd, file);
}

static bool update_file(const struct output *output, int file)
{
    const struct safe_path *target = &output->target;

    /* The link count can be made to lie for a moment, so here root only ever replaces the name.
     * EBUSY means that the file is a mount point, which no user can plant. */
    if (safe_path_is_exposed(target))
        return rename_into_place(output, &target->file) ||
               (errno == EBUSY && overwrite(output, file));

    bool has_acl = fgetxattr(file, "system.posix_acl_access", NULL, 0) > 0;
    bool rename_loses_nothing = target->file.st_nlink == 1 && !has_acl;
    return (rename_loses_nothing && rename_into_place(output, &target->file)) ||
           overwrite(output, file);
}

/* The program may have made the directory anew. If the path has gone bad, the old one serves. */
static void find_target_again(struct output *output)
{
    struct safe_path fresh;
    struct error ignored;

    if (!safe_path_find(output->path, &fresh, &ignored))
        return;
    if (fresh.is_proc_link || (fresh.exists && !S_ISREG(fresh.file.st_mode))) {
        safe_path_close(&fresh);
        return;
    }
    safe_path_close(&output->target);
    output->target = fresh;
}

static bool put_in_place(struct output *output)
{
    struct safe_path *target = &output->target;

    find_target_again(output);
    if (!safe_path_look(target))
        return false;
    if (!target->exists || !S_ISREG(target->file.st_mode) ||
        (target->file.st_nlink > 1 && safe_path_is_exposed(target)))
        return rename_into_place(output, NULL);

    int file = safe_path_open(target, O_WRONLY | O_NONBLOCK);
    return file >= 0 && close_after(update_file(output, file), file);
}

bool output_commit(struct output *output, struct error *err)
{
    sigset_t all, before;

    if (!output_flush(output, err))
        return false;
    if (!output->is_spooled)
        return true;

    /* A signal in the middle would leave a temporary name, or half a file. */
    if (sigfillset(&all) != 0 || sigprocmask(SIG_BLOCK, &all, &before) != 0)
        return fail(output, err);
    bool ok = put_in_place(output) || fail(output, err);
    return sigprocmask(SIG_SETMASK, &before, NULL) == 0 ? ok : fail(output, err);
}

/* ---- Opening ---- */

/* A copy shares the offset, so what we and the program write to one file does not overlap. */
static bool share_descriptor(struct output *output, int fd)
{
    int descriptor_flags = fcntl(fd, F_GETFD), file_flags = fcntl(fd, F_GETFL);

    /* One that is close-on-exec was not inherited, so it is not what the user meant. */
    if (descriptor_flags != 0 || file_flags < 0 || (file_flags & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return false;
    }
    output->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return output->fd >= 0;
}

static bool is_own_descriptor(const struct safe_path *target)
{
    struct stat ours, directory;

    return target->is_proc_link && stat("/proc/self/fd", &ours) == 0 &&
           fstat(target->directory, &directory) == 0 && ours.st_dev == directory.st_dev &&
           ours.st_ino == directory.st_ino;
}

static bool can_create_beside(const struct safe_path *target)
{
    struct temporary_name name = temporary_name();
    int fd = create_beside(target, name.text);

    return fd >= 0 && close_after(unlinkat(target->directory, name.text, 0) == 0, fd);
}

static bool open_spool(struct output *output)
{
    const struct safe_path *target = &output->target;

    if (target->exists) {
        int file = safe_path_open(target, O_WRONLY | O_NONBLOCK);
        if (file < 0 || close(file) != 0)
            return false;
    }
    output->is_spooled = true;
    output->fd = openat(target->directory, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, NEW_FILE_MODE);
    if (output->fd < 0 && (target->exists || can_create_beside(target)))
        output->fd = memfd_create("fnstat-output", MFD_CLOEXEC);
    return output->fd >= 0;
}

static bool open_target(struct output *output)
{
    const struct safe_path *target = &output->target;

    if (is_own_descriptor(target))
        return share_descriptor(output, (int)strtol(target->name, NULL, 10));
    if (!target->is_proc_link && (!target->exists || S_ISREG(target->file.st_mode)))
        return open_spool(output);
    output->fd = safe_path_open(target, O_WRONLY | O_APPEND);
    return output->fd >= 0;
}

struct output *output_open(const char *path, struct error *err)
{
    struct output *output = must_alloc(1, sizeof *output);
    bool is_standard = !path || strcmp(path, "-") == 0;

    output->path = text_copy(is_standard ? "standard output" : path);
    output->fd = output->target.directory = -1;
    if (is_standard || safe_path_find(path, &output->target, err)) {
        if (is_standard ? share_descriptor(output, STDOUT_FILENO) : open_target(output))
            output->stream =
                fopencookie(output, "w", (cookie_io_functions_t){.write = write_from_stream});
        if (output->stream)
            return output;
        fail(output, err);
    }
    output_close(output);
    return NULL;
}

FILE *output_stream(struct output *output)
{
    return output->stream;
}

bool output_flush(struct output *output, struct error *err)
{
    if (fflush(output->stream) != 0)
        return fail(output, err);
    errno = output->write_failure;
    return !output->write_failure || fail(output, err);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    if (output->stream)
        (void)fclose(output->stream); /* a caller who cares has flushed */
    if (output->fd >= 0)
        close(output->fd);
    safe_path_close(&output->target);
    free(output->path);
    free(output);
}

bool output_finish(struct output *output, struct error *err)
{
    bool ok = output && output_commit(output, err);

    output_close(output);
    return ok;
}
