#include "stdin.h"

#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_STORED_MIB = 256, CHUNK = 1 << 16 };

/* With an offset of its own. */
static int open_anew(int fd)
{
    char *path = text_format("/proc/self/fd/%d", fd);
    int copy = open(path, O_RDONLY | O_CLOEXEC);

    free(path);
    return copy;
}

static bool gives_nothing(void)
{
    int flags = fcntl(STDIN_FILENO, F_GETFL);

    return flags < 0 || (flags & O_PATH) || (flags & O_ACCMODE) == O_WRONLY || isatty(STDIN_FILENO);
}

bool input_open(struct input *input, struct error *err)
{
    struct stat file;

    *input = INPUT_CLOSED;
    if (gives_nothing()) {
        input->fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
        return input->fd >= 0 || error_from_errno(err, "cannot open /dev/null");
    }
    if (fstat(STDIN_FILENO, &file) != 0)
        return error_from_errno(err, "cannot read standard input");
    if (!S_ISFIFO(file.st_mode) && !S_ISSOCK(file.st_mode))
        input->fd = open_anew(STDIN_FILENO);
    if (input->fd >= 0) {
        input->offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
        return true;
    }
    input->is_awaited = true;
    input->fd = memfd_create("fnstat-input", MFD_CLOEXEC);
    return (input->fd >= 0 && pipe2(input->ended, O_CLOEXEC) == 0) ||
           error_from_errno(err, "cannot store standard input");
}

bool input_read(struct input *input, struct error *err)
{
    char bytes[CHUNK];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);

    if (got < 0)
        return errno == EAGAIN || errno == EINTR ||
               error_from_errno(err, "cannot read standard input");
    if (got == 0) {
        input->is_awaited = false;
        close_descriptor(&input->ended[1]);
        return true;
    }
    input->has_begun = true;
    if (write(input->fd, bytes, (size_t)got) != got)
        return error_from_errno(err, "cannot store standard input");
    return lseek(input->fd, 0, SEEK_CUR) <= (off_t)MOST_STORED_MIB << 20 ||
           error_set(err,
                     "standard input is a pipe of more than %d MiB, which is too much to keep for "
                     "every run: redirect it from a file",
                     MOST_STORED_MIB);
}

static void __attribute__((noreturn))
write_stored_input(const struct input *input, int to, pid_t parent)
{
    char nothing = 0;
    off_t offset = 0;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
        TEMP_FAILURE_RETRY(read(input->ended[0], &nothing, 1)) != 0)
        _exit(STATUS_FAILED);
    while (sendfile(to, input->fd, &offset, CHUNK) > 0)
        continue;
    _exit(0);
}

static int start_pipe_writer(struct input *input)
{
    pid_t parent = getpid();
    int ends[2];

    close_descriptor(&input->ended[1]);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;

    input->pipe_writer = fork();
    if (input->pipe_writer == 0)
        write_stored_input(input, ends[1], parent);
    if (input->pipe_writer < 0)
        close_descriptor(&ends[0]);
    close_descriptor(&ends[1]);
    return ends[0];
}

int input_for_run(struct input *input, struct error *err)
{
    int fd = input->is_awaited ? start_pipe_writer(input) : open_anew(input->fd);

    if (fd >= 0 && input->offset > 0 && lseek(fd, input->offset, SEEK_SET) < 0)
        close_descriptor(&fd);
    if (fd < 0)
        error_from_errno(err, "cannot give the run its standard input");
    return fd;
}

void input_close(struct input *input)
{
    if (input->pipe_writer > 0 && kill(input->pipe_writer, SIGKILL) == 0)
        (void)waitpid(input->pipe_writer, NULL, 0); /* its status tells nothing */
    close_descriptor(&input->fd);
    close_descriptor(&input->ended[0]);
    close_descriptor(&input->ended[1]);
}
