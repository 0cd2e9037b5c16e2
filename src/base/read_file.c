/* Reading files and folders. */
#include "base/base.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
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

static void close_keeping_errno(int fd)
{
    int cause = errno;

    close(fd);
    errno = cause;
}

static char *read_text(const char *path_format, va_list args)
{
    char path[PATH_MAX];
    int length = vsnprintf(path, sizeof path, path_format, args);

    if (length < 0 || length >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return NULL;
    }

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = read_to_end(fd);
    close_keeping_errno(fd);
    return text;
}

char *file_read_text(const char *path_format, ...)
{
    va_list args;

    va_start(args, path_format);
    char *text = read_text(path_format, args);
    va_end(args);
    return text;
}

int64_t file_read_number(int64_t otherwise, const char *path_format, ...)
{
    va_list args;

    va_start(args, path_format);
    char *text = read_text(path_format, args), *end = text;
    va_end(args);

    int64_t number = text ? strtoll(text, &end, 10) : 0;
    bool is_there = end != text;
    free(text);
    return is_there ? number : otherwise;
}

static bool is_regular(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENXIO;
    return S_ISREG(status.st_mode);
}

int file_open_regular(const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
    char checked[sizeof "/proc/self/fd/-2147483648"];

    if (handle < 0)
        return -1;
    /* Going through the handle opens the very file that was checked. */
    snprintf(checked, sizeof checked, "/proc/self/fd/%d", handle);
    if (is_regular(handle))
        fd = open(access(checked, F_OK) == 0 ? checked : path,
                  O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    close_keeping_errno(handle);
    return fd;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool file_list_folder(int parent, const char *path, text_list *names)
{
    struct dirent **entries = NULL;
    int count = scandirat(parent, path, &entries, is_visible, versionsort);

    for (int i = 0; i < count; i++) {
        array_push(names, text_copy(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}
