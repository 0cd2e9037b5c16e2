/* A space's memory, and the patches in it. */
#include "space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct space *space_open(pid_t tid, struct shelf *shelf, struct error *err)
{
    char *path = text_format("/proc/%d/mem", tid);
    struct space space = {.shelf = shelf, .memory_fd = open(path, O_RDWR | O_CLOEXEC)};

    free(path);
    if (space.memory_fd < 0) {
        error_from_errno(err, "cannot open the memory of process %d", tid);
        return NULL;
    }
    return must_copy(&space, 1, sizeof space);
}

struct space *space_fork(const struct space *parent, pid_t child, struct error *err)
{
    struct space *space = space_open(child, parent->shelf, err);

    if (!space)
        return NULL;
    space->files_mapped = parent->files_mapped;
    array_each (module, &parent->modules)
        array_push(&space->modules, *module);
    map_each (entry, &parent->patches)
        map_put(&space->patches, entry->key, must_copy(entry->value, 1, sizeof(struct patch)));
    array_each (area, &parent->areas) {
        struct stub_area copy = *area;
        copy.landmarks.capacity = area->landmarks.count;
        copy.landmarks.items =
            must_copy(area->landmarks.items, area->landmarks.count, sizeof(struct x86_landmark));
        array_push(&space->areas, copy);
    }
    return space;
}

void space_close(struct space *space)
{
    if (!space)
        return;
    space_forget_patches(space);
    array_each (area, &space->areas)
        array_free(&area->landmarks);
    array_free(&space->areas);
    array_free(&space->modules);
    close(space->memory_fd);
    free(space);
}

static bool check_transfer(ssize_t done, size_t size, const char *verb, uint64_t address,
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
    return check_transfer(pread(space->memory_fd, bytes, size, (off_t)address), size, "read",
                          address, err);
}

bool space_write(struct space *space, const struct tracee *via, uint64_t address, const void *bytes,
                 size_t size, struct error *err)
{
    ssize_t done = pwrite(space->memory_fd, bytes, size, (off_t)address);

    if (done < 0 && tracee_poke(via->tid, address, bytes, size))
        return true;
    return check_transfer(done, size, "write", address, err);
}

bool space_value(const struct space *space, const struct tracee *tracee, struct x86_value value,
                 uint64_t *out, struct error *err)
{
    *out = tracee_register(tracee, value.base) + (uint64_t)(int64_t)value.offset;
    return !value.in_memory || space_read(space, *out, out, sizeof *out, err);
}

bool space_read_code(const struct space *space, uint64_t address, uint8_t *code, size_t *size,
                     struct error *err)
{
    ssize_t done = pread(space->memory_fd, code, *size, (off_t)address);

    if (done <= 0)
        return check_transfer(done, *size, "read", address, err);
    *size = (size_t)done;
    for (uint64_t at = address - PATCH_LONGEST + 1; at < address + *size; at++) {
        const struct patch *patch = map_get(&space->patches, at);
        for (size_t i = 0; patch && i < patch->size; i++)
            if (at + i - address < *size)
                code[at + i - address] = patch->original[i];
    }
    return true;
}

static bool is_patched(const struct space *space, uint64_t address)
{
    for (size_t back = 0; back < PATCH_LONGEST; back++) {
        const struct patch *patch = map_get(&space->patches, address - back);
        if (patch && back < patch->size)
            return true;
    }
    return false;
}

bool space_code_differs(const struct space *space, const struct module *module,
                        struct address_range range)
{
    uint8_t present[1 << 14];
    size_t size = 0;
    const uint8_t *file = image_bytes(module->image, range.start - module->bias, &size);
    struct error ignored; /* the process has gone, or is unloading that code */

    size = file ? MIN(size, range.end - range.start) : 0;
    for (size_t at = 0; at < size; at += sizeof present) {
        size_t part = MIN(sizeof present, size - at);
        if (!space_read(space, range.start + at, present, part, &ignored) ||
            memcmp(present, file + at, part) == 0)
            continue;
        for (size_t i = 0; i < part; i++)
            if (present[i] != file[at + i] && !is_patched(space, range.start + at + i))
                return true;
    }
    return false;
}

/* The first byte is what a running thread acts on, and is a breakpoint while the rest changes. */
static bool write_patch(struct space *space, const struct tracee *via, const struct patch *patch,
                        const struct patch *earlier, struct error *err)
{
    uint64_t address = patch->address;

    if (!earlier)
        return space_write(space, via, address, patch->code, patch->size, err);
    if (earlier->size > patch->size)
        return space_write(space, via, address, patch->code, 1, err) &&
               space_write(space, via, address + 1, earlier->original + 1, earlier->size - 1, err);
    return (patch->size == 1 ||
            space_write(space, via, address + 1, patch->code + 1, patch->size - 1, err)) &&
           space_write(space, via, address, patch->code, 1, err);
}

bool space_patch(struct space *space, const struct tracee *via, uint64_t address,
                 const uint8_t *code, size_t size, struct error *err)
{
    struct patch patch = {.address = address, .size = size};

    if (!space_read_code(space, address, patch.original, &patch.size, err) ||
        !check_transfer((ssize_t)patch.size, size, "read", address, err))
        return false;
    memcpy(patch.code, code, size);

    /* It is on record first, so that it is undone even if we crash next. */
    struct patch *earlier = map_get(&space->patches, address);
    map_put(&space->patches, address, must_copy(&patch, 1, sizeof patch));
    space->changes++;
    if (write_patch(space, via, &patch, earlier, err)) {
        free(earlier);
        return true;
    }
    free(map_remove(&space->patches, address));
    if (earlier)
        map_put(&space->patches, address, earlier);
    return false;
}

/* Bytes that are no longer ours have been rewritten by the program, and are left alone. */
static bool undo(struct space *space, const struct tracee *via, const struct patch *patch,
                 struct error *err)
{
    uint8_t present[PATCH_LONGEST];

    if (!space_read(space, patch->address, present, patch->size, err))
        return err->number == EIO; /* unmapped */
    return memcmp(present, patch->code, patch->size) != 0 ||
           space_write(space, via, patch->address, patch->original, patch->size, err);
}

bool space_unpatch(struct space *space, const struct tracee *via, uint64_t address,
                   struct error *err)
{
    const struct patch *patch = map_get(&space->patches, address);

    if (!patch)
        return true;
    if (!undo(space, via, patch, err))
        return false;
    free(map_remove(&space->patches, address));
    space->changes++;
    return true;
}

bool space_has_lost_patches(const struct space *space)
{
    enum { MOST_LOOKS = 64 };
    unsigned looks = 0;

    map_each (entry, &space->patches) {
        const struct patch *patch = entry->value;
        uint8_t present[PATCH_LONGEST];
        struct error ignored; /* the process has gone, or is unloading that code */
        if (looks++ == MOST_LOOKS)
            break;
        if (space_read(space, patch->address, present, patch->size, &ignored) &&
            memcmp(present, patch->original, patch->size) == 0 &&
            memcmp(patch->code, patch->original, patch->size) != 0)
            return true;
    }
    return false;
}

void space_forget_patches(struct space *space)
{
    map_each (entry, &space->patches)
        free(entry->value);
    map_free(&space->patches);
    space->changes++;
}

bool space_unpatch_all(struct space *space, const struct tracee *via, struct error *err)
{
    struct error later;
    bool ok = true;

    map_each (entry, &space->patches)
        ok &= undo(space, via, entry->value, ok ? err : &later);
    space_forget_patches(space);
    return ok;
}
