#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

bool process_memory_open(struct process_memory *memory, pid_t tid, struct error *err)
{
    char *path = text_format("/proc/%d/mem", tid);

    *memory = (struct process_memory){.pid = tid, .fd = open(path, O_RDWR | O_CLOEXEC)};
    free(path);
    return memory->fd >= 0 || error_from_errno(err, "cannot open the memory of process %d", tid);
}

/* As pread. */
static ssize_t read_memory(const struct process_memory *memory, uint64_t address, void *bytes,
                           size_t size)
{
    if (memory->fd >= 0)
        return pread(memory->fd, bytes, size, (off_t)address);
    return process_vm_readv(memory->pid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

bool process_memory_check(ssize_t done, size_t size, const char *verb, uint64_t address,
                          struct error *err)
{
    if (done == (ssize_t)size)
        return true;
    if (done >= 0)
        errno = done == 0 ? ESRCH : EFAULT;
    return error_from_errno(err, "cannot %s the program's memory at %#" PRIx64, verb, address);
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size,
                struct error *err)
{
    return process_memory_check(read_memory(&space->memory, address, bytes, size), size, "read",
                                address, err);
}

bool process_memory_holds(const struct process_memory *memory, uint64_t address, const void *bytes,
                          size_t size)
{
    uint8_t present[PATCH_LONGEST];

    return read_memory(memory, address, present, size) == (ssize_t)size &&
           memcmp(present, bytes, size) == 0;
}

void space_begin_batch(struct space *space)
{
    space->memory.batch = must_alloc(1, sizeof *space->memory.batch);
}

void space_end_batch(struct space *space)
{
    free(space->memory.batch);
    space->memory.batch = NULL;
}

ssize_t process_memory_read_code(const struct process_memory *memory, uint64_t address, void *bytes,
                                 size_t size)
{
    struct page_copy *page = memory->batch;
    uint64_t offset = address % MEMORY_PAGE;

    if (page && offset + size <= MEMORY_PAGE) {
        if (!page->is_valid || page->address != address - offset) {
            page->address = address - offset;
            page->is_valid =
                read_memory(memory, page->address, page->bytes, MEMORY_PAGE) == MEMORY_PAGE;
        }
        if (page->is_valid) {
            memcpy(bytes, page->bytes + offset, size);
            return (ssize_t)size;
        }
    }
    return read_memory(memory, address, bytes, size);
}

static void follow_write(struct page_copy *page, uint64_t address, const void *bytes, size_t size,
                         bool is_written)
{
    if (!page || address >= page->address + MEMORY_PAGE || address + size <= page->address)
        return;
    if (is_written && address >= page->address && address + size <= page->address + MEMORY_PAGE)
        memcpy(page->bytes + (address - page->address), bytes, size);
    else
        page->is_valid = false;
}

bool process_memory_write(const struct process_memory *memory, pid_t via, uint64_t address,
                          const void *bytes, size_t size, struct error *err)
{
    ssize_t done = pwrite(memory->fd, bytes, size, (off_t)address);
    bool ok = (done < 0 && tracee_poke(via, address, bytes, size)) ||
              process_memory_check(done, size, "write", address, err);

    follow_write(memory->batch, address, bytes, size, ok);
    return ok;
}

bool space_write(struct space *space, const struct tracee *via, uint64_t address, const void *bytes,
                 size_t size, struct error *err)
{
    return process_memory_write(&space->memory, via->tid, address, bytes, size, err);
}
