/* Whether a program has changed its code. Reading all of that would bring every page of the file
 * in, so only the pages that the kernel says are no longer the file's are compared. */
#include "linux/space/patches.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { CHEAPER_TO_READ = 16 * MEMORY_PAGE };

/* Of an entry in /proc/PID/pagemap. */
static const uint64_t PRESENT = UINT64_C(1) << 63, SWAPPED = UINT64_C(1) << 62,
                      OF_A_FILE = UINT64_C(1) << 61;

static bool bytes_differ(const struct space *space, uint64_t address, const uint8_t *file,
                         size_t size)
{
    uint8_t present[4 * MEMORY_PAGE];
    struct error ignored; /* the process has gone, or is unloading that code */

    for (size_t at = 0; at < size; at += sizeof present) {
        size_t part = MIN(sizeof present, size - at);
        if (!space_read(space, address + at, present, part, &ignored) ||
            memcmp(present, file + at, part) == 0)
            continue;
        for (size_t i = 0; i < part; i++)
            if (present[i] != file[at + i] && !space_is_patched(space, address + at + i))
                return true;
    }
    return false;
}

static bool is_mapped_from_its_file(const struct space *space, const struct module *module,
                                    struct address_range range)
{
    struct maps maps;
    struct error ignored;
    uint64_t linked_at = 0;

    if (!module->inode || !maps_read_past(space->memory.pid, range.start, &maps, &ignored))
        return false;

    const struct mapping *mapping = maps_find(&maps, range.start);
    bool is_so = mapping && mapping->range.end >= range.end && mapping->inode == module->inode &&
                 image_address_of_code_offset(module->image, mapping->offset, &linked_at) &&
                 module->bias + linked_at == mapping->range.start;
    maps_free(&maps);
    return is_so;
}

/* An entry for each page of the range, or NULL. */
static uint64_t *read_pagemap(const struct space *space, struct address_range range)
{
    size_t first = range.start / MEMORY_PAGE, count = howmany(range.end, MEMORY_PAGE) - first;
    uint64_t *entries = must_alloc(count, sizeof *entries);
    size_t size = count * sizeof *entries;

    if (proc_read_at(space->memory.pid, "pagemap", first * sizeof *entries, entries, size) ==
        (ssize_t)size)
        return entries;
    free(entries);
    return NULL;
}

bool space_code_differs(const struct space *space, const struct module *module,
                        struct address_range range)
{
    size_t size = 0;
    const uint8_t *file = module_bytes(module, range.start, &size);

    size = file ? MIN(size, range.end - range.start) : 0;
    range.end = range.start + size;

    uint64_t *pages = size > CHEAPER_TO_READ && is_mapped_from_its_file(space, module, range)
                          ? read_pagemap(space, range)
                          : NULL;
    if (!pages)
        return bytes_differ(space, range.start, file, size);

    bool differs = false;
    const uint64_t *page = pages;
    for (uint64_t at = range.start, next = 0; !differs && at < range.end; at = next, page++) {
        next = MIN(at - at % MEMORY_PAGE + MEMORY_PAGE, range.end);
        differs = (*page & (PRESENT | SWAPPED)) && !(*page & OF_A_FILE) &&
                  bytes_differ(space, at, file + (at - range.start), next - at);
    }
    free(pages);
    return differs;
}
