/* A space's life, and reading and writing its memory. */
#include "inferior_calls.h"
#include "journal.h"
#include "linux/space_access.h"
#include "memory.h"
#include "patches.h"
#include "pc_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096 };

struct page_copy {
    uint64_t address;
    bool is_valid;
    uint8_t bytes[PAGE];
};

bool transfer_open(struct space *space, pid_t tid, struct error *err)
{
    char *path = text_format("/proc/%d/mem", tid);

    *space = (struct space){.pid = tid, .memory_fd = open(path, O_RDWR | O_CLOEXEC)};
    free(path);
    return space->memory_fd >= 0 ||
           error_from_errno(err, "cannot open the memory of process %d", tid);
}

struct space *space_open(pid_t tid, struct image_cache *image_cache, struct error *err)
{
    uint64_t exec_id = journal_exec_id(tid); /* first, while its descriptor can be had */
    struct space opened;

    if (!transfer_open(&opened, tid, err))
        return NULL;

    struct space *space = must_copy(&opened, 1, sizeof opened);
    space->image_cache = image_cache;
    patches_open(space, exec_id);
    return space;
}

/* The child has its parent's probes, which must come out again even if we have no descriptor. */
struct space *space_fork(const struct space *parent, pid_t child, struct error *err)
{
    struct space opened = {.pid = child, .memory_fd = SPACE_NOT_YET_OPEN};

    if (!space_is_denied(parent->pid) && !transfer_open(&opened, child, err)) {
        if (err->number == ESRCH || err->number == ENOENT)
            return NULL;
        if (!errno_is_shortage(err->number))
            opened.memory_fd = SPACE_NOT_YET_OPEN;
    }

    struct space *space = must_copy(&opened, 1, sizeof opened);
    space->image_cache = parent->image_cache;
    space->files_mapped = parent->files_mapped;
    space->heap_start = parent->heap_start;
    space->recovery = parent->recovery;
    array_each (module, &parent->modules)
        array_push(&space->modules, *module);
    patches_fork(space, parent);
    array_each (segment, &parent->code)
        array_push(&space->code, *segment);
    array_each (area, &parent->areas) {
        pc_map_share(area->pc_map);
        array_push(&space->areas, *area);
    }
    return space;
}

void space_close(struct space *space)
{
    if (!space)
        return;
    recovery_remove(space);
    patches_close(space);
    array_each (area, &space->areas)
        pc_map_release(area->pc_map);
    array_free(&space->areas);
    array_free(&space->modules);
    array_free(&space->code);
    if (space->memory_fd >= 0)
        close(space->memory_fd);
    free(space);
}

/* As pread. */
static ssize_t read_memory(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    if (space->memory_fd >= 0)
        return pread(space->memory_fd, bytes, size, (off_t)address);
    return process_vm_readv(space->pid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

bool transfer_check(ssize_t done, size_t size, const char *verb, uint64_t address,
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
    return transfer_check(read_memory(space, address, bytes, size), size, "read", address, err);
}

void space_begin_batch(struct space *space)
{
    space->batch = must_alloc(1, sizeof *space->batch);
}

void space_end_batch(struct space *space)
{
    free(space->batch);
    space->batch = NULL;
}

ssize_t transfer_read_code(const struct space *space, uint64_t address, void *bytes, size_t size)
{
    struct page_copy *page = space->batch;
    uint64_t offset = address % PAGE;

    if (page && offset + size <= PAGE) {
        if (!page->is_valid || page->address != address - offset) {
            page->address = address - offset;
            page->is_valid = read_memory(space, page->address, page->bytes, PAGE) == PAGE;
        }
        if (page->is_valid) {
            memcpy(bytes, page->bytes + offset, size);
            return (ssize_t)size;
        }
    }
    return read_memory(space, address, bytes, size);
}

static void follow_write(struct page_copy *page, uint64_t address, const void *bytes, size_t size,
                         bool is_written)
{
    if (!page || address >= page->address + PAGE || address + size <= page->address)
        return;
    if (is_written && address >= page->address && address + size <= page->address + PAGE)
        memcpy(page->bytes + (address - page->address), bytes, size);
    else
        page->is_valid = false;
}

bool space_write(struct space *space, const struct tracee *via, uint64_t address, const void *bytes,
                 size_t size, struct error *err)
{
    ssize_t done = pwrite(space->memory_fd, bytes, size, (off_t)address);
    bool ok = (done < 0 && tracee_poke(via->tid, address, bytes, size)) ||
              transfer_check(done, size, "write", address, err);

    follow_write(space->batch, address, bytes, size, ok);
    return ok;
}

bool space_value(const struct space *space, const struct tracee *tracee,
                 struct value_location value, uint64_t *out, struct error *err)
{
    *out = tracee_register(tracee, value.base) + (uint64_t)(int64_t)value.offset;
    return !value.in_memory || space_read(space, *out, out, sizeof *out, err);
}
