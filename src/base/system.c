/* Small questions for the kernel: a text file's contents, and the time. */
#include "base.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Files in /proc report no size, so read until the end. */
static char *read_to_end(int fd)
{
    size_t size = 4096, used = 0;
    char *text = must_resize(NULL, size, 1);

    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + used, size - used - 1));
        if (got < 0) {
            free(text);
            return NULL;
        }
        if (got == 0) {
            text[used] = '\0';
            return text;
        }
        used += (size_t)got;
        if (used + 1 == size) {
            size *= 2;
            text = must_resize(text, size, 1);
        }
    }
}

char *file_read_text(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;

    va_start(args, path_format);
    int length = vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    if (length < 0 || length >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return NULL;
    }

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = read_to_end(fd);
    int cause = errno;
    close(fd);
    errno = cause;
    return text;
}

uint64_t clock_now_ns(void)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* cannot fail for this clock */
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
