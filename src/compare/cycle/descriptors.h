#pragma once

#include <errno.h>
#include <unistd.h>

/* Takes -1, leaves -1, and keeps errno. */
static inline void close_descriptor(int *fd)
{
    int cause = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}
