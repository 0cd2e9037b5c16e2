/* Where our mappings go: clear of the room that the heap and the stack grow into, and outside the
 * program's locked memory. */
#include "placement.h"

#include "linux/space/inferior_calls.h"
#include "linux/space/undumpable.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { LOWEST_ADDRESS = 1 << 20, HEAP_GAP = 64 << 20, ATTEMPTS = 8, START_BRK_FIELD = 47 };

/* ---- Locked memory ---- */

/* Under MCL_FUTURE a new mapping must fit in the limit, but one that has been unlocked can grow. */
static bool map_a_page_and_grow(struct space *space, struct tracee *via, struct mmap_call call,
                                uint64_t *address, struct error *err)
{
    uint64_t page = 0, may_move = call.flags & MAP_FIXED_NOREPLACE ? 0 : MREMAP_MAYMOVE;
    struct error later;

    if (!SYSTEM_CALL(space, via, mmap, &page, err, call.address, MEMORY_PAGE, call.protection,
                     call.flags, call.fd))
        return false;
    if (SYSTEM_CALL(space, via, munlock, NULL, err, page, MEMORY_PAGE) &&
        SYSTEM_CALL(space, via, mremap, address, err, page, MEMORY_PAGE, call.size, may_move))
        return true;
    (void)SYSTEM_CALL(space, via, munmap, NULL, &later, page, MEMORY_PAGE);
    return false;
}

bool placement_mmap(struct space *space, struct tracee *via, struct mmap_call call,
                    uint64_t *address, struct error *err)
{
    struct error ignored; /* then it stays locked */

    if (!SYSTEM_CALL(space, via, mmap, address, err, call.address, call.size, call.protection,
                     call.flags, call.fd))
        return err->number == EAGAIN && tracee_allows_any_call(via->tid) &&
               map_a_page_and_grow(space, via, call, address, err);
    if (proc_status_value(via->tid, "VmLck") && tracee_allows_any_call(via->tid))
        (void)SYSTEM_CALL(space, via, munlock, NULL, &ignored, *address, call.size);
    return true;
}

/* ---- Free places ---- */

/* Where the heap begins, or will. 0 if that is not known. */
static uint64_t start_of_heap(const struct space *space, pid_t tid)
{
    uint64_t moved_to = space->placement.heap_start;

    return moved_to ? moved_to : proc_stat_number(tid, 0, START_BRK_FIELD);
}

/* The top of the nearest gap that ends at or below `ceiling` and reaches `near`, or 0.
 * The gap that the stack grows into is never used. */
static uint64_t place_under(const struct maps *maps, struct address_range near, uint64_t ceiling,
                            uint64_t size)
{
    uint64_t gap_start = LOWEST_ADDRESS, place = 0;

    array_each (mapping, &maps->mappings) {
        uint64_t top = MIN(mapping->range.start, ceiling / MEMORY_PAGE * MEMORY_PAGE);
        if (top >= gap_start + size && strcmp(mapping->name, "[stack]") != 0 &&
            mapping->range.start <= INT64_MAX &&
            placement_reaches((struct address_range){top - size, top}, near))
            place = top - size;
        gap_start = MAX(gap_start, mapping->range.end);
    }
    return place;
}

struct wish {
    struct address_range near;
    uint64_t ceilings[4]; /* best first */
    uint64_t sizes[2];    /* likewise; a smaller size is better than a worse place */
};

static bool find_place(struct space *space, struct tracee *via, const struct wish *wish,
                       struct address_range *place, struct error *err)
{
    bool is_exposed = space_expose(space, via);
    struct maps maps;

    *place = (struct address_range){0};
    if (!space_conceal(space, via, is_exposed, maps_read(via->tid, &maps, err), err)) {
        maps_free(&maps);
        return false;
    }
    for (size_t i = 0; !place->start && i < COUNT_OF(wish->ceilings); i++) {
        for (size_t j = 0; !place->start && j < COUNT_OF(wish->sizes); j++) {
            place->start = place_under(&maps, wish->near, wish->ceilings[i], wish->sizes[j]);
            place->end = place->start + wish->sizes[j];
        }
    }
    maps_free(&maps);
    return place->start || error_set(err, "no address within reach is free");
}

/* Well below the code, so that the program's own mappings go where they would without us; or else
 * just below it; or below the heap; or else as far above as may be, to leave the heap room. */
bool placement_map_near(struct space *space, struct tracee *via, struct address_range near,
                        uint64_t least, uint64_t wanted, struct address_range *mapped,
                        struct error *err)
{
    uint64_t highest = near.start + ARCH_JUMP_REACH - 1;
    struct wish wish = {near,
                        {near.start - MIN(near.start, SPACE_OUT_OF_THE_WAY), near.start,
                         MIN(start_of_heap(space, via->tid), highest), highest},
                        {wanted, least}};

    for (int attempt = 0; attempt < ATTEMPTS && find_place(space, via, &wish, mapped, err);
         attempt++) {
        struct mmap_call call = {mapped->start, mapped->end - mapped->start, PROT_READ | PROT_EXEC,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX};
        if (placement_mmap(space, via, call, &mapped->start, err)) {
            mapped->end = mapped->start + call.size;
            return true;
        }
        if (err->number == ENOMEM && call.size > wish.sizes[1])
            wish.sizes[0] = wish.sizes[1];
        else if (err->number != EEXIST) /* which says that another thread took the place first */
            return false;
    }
    return false;
}

/* ---- The gap under the heap ----
 *
 * A program that is linked at a fixed address has only 3 MiB below it, and its heap above. The
 * kernel leaves a gap of random size before the heap, but none with randomisation off. Moving the
 * break, and unmapping what that adds, makes the same. */

static bool has_data_limit(pid_t tid)
{
    struct rlimit limit;

    return prlimit(tid, RLIMIT_DATA, NULL, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* Counts can depend on where the heap is, so it stays there unless it has to move. */
static bool has_room_below(const struct module *executable, bool probes_all)
{
    enum { ROOM_FOR_A_FEW = 1 << 20, STUB_BYTES_A_CODE_BYTE = 16 };
    uint64_t needed = ROOM_FOR_A_FEW;

    array_each (code, &image_facts(executable->image)->code)
        needed += probes_all ? STUB_BYTES_A_CODE_BYTE * (code->end - code->start) : 0;
    return executable->range.start >= LOWEST_ADDRESS + needed;
}

bool space_leave_gap_under_heap(struct space *space, struct tracee *via, bool probes_all,
                                struct error *err)
{
    const struct module *executable = space->modules.items;
    uint64_t moved_to = 0;

    if (!executable || executable->range.start >= SPACE_OUT_OF_THE_WAY ||
        has_room_below(executable, probes_all))
        return true;

    uint64_t heap = start_of_heap(space, via->tid), wanted = executable->range.end + HEAP_GAP;
    wanted = roundup(wanted, MEMORY_PAGE);
    /* That limit is on the distance that the break has moved. */
    if (heap < executable->range.end || heap >= wanted || wanted >= ARCH_JUMP_REACH ||
        has_data_limit(via->tid) || !tracee_allows_any_call(via->tid))
        return true;
    if (!SYSTEM_CALL(space, via, brk, &moved_to, err, wanted))
        return false;
    if (moved_to != wanted)
        return true;
    space->placement.heap_start = wanted;
    return space_unmap(space, via, (struct address_range){heap, wanted}, err);
}
