/* A library that passes calls of read on to libc. */
#define _GNU_SOURCE
#include "event.h"

#include <dlfcn.h>
#include <stddef.h>

long read(int fd, void *bytes, size_t size)
{
    long (*next)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");

    EVENTS(1);
    return next(fd, bytes, size);
}
