#include "linux/space/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* It is sealed, so that no target can shrink it under us. No other kind of file has seals. */
static bool size_and_seal(int fd, size_t size)
{
    struct stat status;

    return fcntl(fd, F_GET_SEALS) >= 0 && ftruncate(fd, (off_t)size) == 0 &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
           fstat(fd, &status) == 0 && status.st_size == (off_t)size;
}

bool shared_memory_open(struct shared_memory *memory, size_t size, struct error *err)
{
    if (memory_is_short())
        return error_set(err, MEMORY_RUN_OUT);
    return shared_memory_of_fd(
        memory, memfd_create(SHARED_MEMORY_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING), size, err);
}

bool shared_memory_of_fd(struct shared_memory *memory, int fd, size_t size, struct error *err)
{
    void *bytes = MAP_FAILED;

    if (fd >= 0 && size_and_seal(fd, size))
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED) {
        error_from_errno(err, "cannot make shared memory");
        if (fd >= 0)
            close(fd);
        return false;
    }
    *memory = (struct shared_memory){fd, bytes, size};
    return true;
}

void shared_memory_drop_descriptor(struct shared_memory *memory)
{
    if (memory->fd >= 0)
        close(memory->fd);
    memory->fd = -1;
}

void shared_memory_close(struct shared_memory *memory)
{
    if (memory->bytes) {
        (void)munmap(memory->bytes, memory->size); /* fails only for a bad address */
        shared_memory_drop_descriptor(memory);
    }
    *memory = (struct shared_memory){0};
}
