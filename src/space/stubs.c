/* Stub areas: memory that we map within a 32-bit reach of the modules that have probes. */
#include "space.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum { AREA_SIZE = 1 << 20, LOWEST_ADDRESS = 1 << 20, PAGE = 4096, STUB_ALIGNMENT = 16 };
enum { ATTEMPTS = 8 };

static const uint64_t REACH = 0x7ff00000;

/* Each area begins with this: a jump to the next instruction, and a breakpoint. */
static const uint8_t empty_trip[STUB_ALIGNMENT] = {X86_LONG_JUMP, 0, 0, 0, 0, X86_BREAKPOINT};

static bool reaches(struct address_range a, struct address_range b)
{
    return MAX(a.end, b.end) - MIN(a.start, b.start) < REACH;
}

/* The top of the nearest gap that ends at or below `ceiling` and reaches the module.
 * The gap that the stack grows into is never used. */
static uint64_t place_under(const struct maps *maps, struct address_range module, uint64_t ceiling,
                            uint64_t size)
{
    uint64_t gap_start = LOWEST_ADDRESS, place = 0;

    array_each (mapping, &maps->mappings) {
        uint64_t top = MIN(mapping->range.start, ceiling / PAGE * PAGE);
        if (top >= gap_start + size && strcmp(mapping->name, "[stack]") != 0 &&
            mapping->range.start <= INT64_MAX &&
            reaches((struct address_range){top - size, top}, module))
            place = top - size;
        gap_start = MAX(gap_start, mapping->range.end);
    }
    return place;
}

/* Well below the module, so that the program's own mappings go where they would without us; or
 * else just below it; or else as far above it as may be, to leave the heap room. */
static uint64_t free_place(const struct maps *maps, struct address_range module, uint64_t size)
{
    const uint64_t ceilings[] = {module.start - MIN(module.start, SPACE_OUT_OF_THE_WAY),
                                 module.start, module.start + REACH - 1};
    uint64_t place = 0;

    for (size_t i = 0; !place && i < COUNT_OF(ceilings); i++)
        place = place_under(maps, module, ceilings[i], size);
    return place;
}

static bool map_area(struct space *space, struct tracee *via, const struct module *module,
                     uint64_t size, struct error *err)
{
    int64_t result = -EEXIST;

    /* Another thread may take the place first. */
    for (int attempt = 0; attempt < ATTEMPTS && result == -EEXIST; attempt++) {
        struct maps maps;
        if (!maps_read(via->tid, &maps, err))
            return false;
        uint64_t args[6] = {free_place(&maps, module->range, size), size, PROT_READ | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX};
        maps_free(&maps);
        result = -ENOMEM;
        if (args[0] && !space_system_call(space, via, SYS_mmap, args, &result, err))
            return false;
    }
    if (result < 0) {
        errno = (int)-result;
        return error_from_errno(err, "cannot map memory for probes near %s",
                                image_facts(module->image)->path);
    }

    uint64_t start = (uint64_t)result;
    array_push(&space->areas, {.range = {start, start + size}, .free = start + sizeof empty_trip});
    space->changes++;
    return space_write(space, via, start, empty_trip, sizeof empty_trip, err);
}

bool space_room_for_stub(struct space *space, struct tracee *via, const struct module *module,
                         size_t size, uint64_t *address, struct error *err)
{
    array_each (area, &space->areas) {
        *address = area->free;
        if (area->free + size <= area->range.end && reaches(area->range, module->range))
            return true;
    }
    if (!map_area(space, via, module, roundup(size + sizeof empty_trip, AREA_SIZE), err))
        return false;
    *address = space->areas.items[space->areas.count - 1].free;
    return true;
}

static struct stub_area *area_at(const struct space *space, uint64_t address)
{
    array_each (area, &space->areas)
        if (range_holds(area->range, address))
            return area;
    return NULL;
}

bool space_add_stub(struct space *space, const struct tracee *via, const struct x86_copy *copy,
                    struct error *err)
{
    struct stub_area *area = area_at(space, copy->address);

    if (!area || x86_here(copy) > area->range.end)
        return error_set(err, "internal error: a stub is larger than the room asked for it");
    if (!space_write(space, via, copy->address, copy->bytes.items, copy->bytes.count, err))
        return false;
    area->free = roundup(x86_here(copy), STUB_ALIGNMENT);
    array_each (landmark, &copy->landmarks)
        array_push(&area->landmarks, *landmark);
    space->changes++;
    return true;
}

bool space_is_stub(const struct space *space, uint64_t pc)
{
    return area_at(space, pc);
}

static int compare_landmark(const void *pc, const void *landmark)
{
    return COMPARE(*(const uint64_t *)pc, ((const struct x86_landmark *)landmark)->at);
}

const struct x86_landmark *space_landmark(const struct space *space, uint64_t pc)
{
    const struct stub_area *area = area_at(space, pc);

    if (!area || !area->landmarks.count)
        return NULL;
    return bsearch(&pc, area->landmarks.items, area->landmarks.count, sizeof(struct x86_landmark),
                   compare_landmark);
}

uint64_t space_empty_trip(const struct space *space)
{
    return space->areas.count ? space->areas.items[0].range.start : 0;
}

bool space_unmap_stubs(struct space *space, struct tracee *via, struct error *err)
{
    for (; space->areas.count; space->areas.count--) {
        struct stub_area *area = &space->areas.items[space->areas.count - 1];
        if (!space_unmap(space, via, area->range, err))
            return false;
        array_free(&area->landmarks);
    }
    return true;
}
