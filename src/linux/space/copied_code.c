/* A breakpoint in a copy traps where we have no site. A jump in a copy misses its stub by as far as
 * the copy has moved, and faults there. Either leads back to the function that was copied. */
#include "linux/space/patches.h"
#include "linux/space/stubs.h"
#include "memory.h"

#include <sys/param.h>

/* A program may have breakpoints of its own, so one byte proves nothing. */
enum { LEAST_MATCHING_BYTES = 4, LONGEST_COMPARISON = 256 };

static bool is_copy_of_function(const struct space *space, struct address_range function,
                                uint64_t address, uint64_t distance)
{
    uint8_t copy[LONGEST_COMPARISON];
    uint64_t start = function.start, matching = 0;
    struct error ignored; /* then it is no copy */
    size_t size = 0;

    if (address - start > LONGEST_COMPARISON / 2)
        start = address - LONGEST_COMPARISON / 2;

    const uint8_t *file = space_file_bytes(space, start, &size);
    size = MIN(MIN(size, sizeof copy), function.end - start);
    if (!file || !space_read(space, start + distance, copy, size, &ignored))
        return false;
    for (size_t i = 0; i < size; i++) {
        if (copy[i] == file[i])
            matching += copy[i] != ARCH_BREAKPOINT[i % ARCH_BREAKPOINT_BYTES];
        else if (!space_is_patched(space, start + i))
            return false;
    }
    return matching >= LEAST_MATCHING_BYTES;
}

/* Where the patch would be, if a copy of it had brought the thread here; or 0. */
static uint64_t place_of_copy(const struct patch *patch, const siginfo_t *info, uint64_t pc)
{
    if (info->si_signo == SIGTRAP)
        return patch_is_breakpoint(patch) ? arch_breakpoint_address(pc) : 0;

    uint64_t target = patch_jump_target(patch, false);
    return target ? pc - (target - patch->address) : 0;
}

static bool is_copied_to(const struct space *space, const struct patch *patch, uint64_t place,
                         struct address_range *function)
{
    if (!place || space_module_at(space, place) || space_is_stub(space, place))
        return false;
    *function = module_function_at(space_module_at(space, patch->address), patch->address);
    if (patch_is_breakpoint(patch))
        return function->end &&
               is_copy_of_function(space, *function, patch->address, place - patch->address);
    return process_memory_holds(&space->memory, place, patch->code, patch->size);
}

static bool undo_in_copy(struct space *space, const struct tracee *via, struct patch patch,
                         uint64_t distance)
{
    struct error ignored; /* the program then gets its signal */

    patch.address += distance;
    return patch_undo(&space->memory, via->tid, &patch, &ignored);
}

bool space_repair_copy(struct space *space, struct tracee *tracee, const siginfo_t *info)
{
    uint64_t pc = tracee_pc(tracee);
    bool has_jumped_wild =
        info->si_signo == SIGSEGV && info->si_code > 0 && (uintptr_t)info->si_addr == pc;

    if (!arch_is_breakpoint_signal(info) && !has_jumped_wild)
        return false;
    map_each (entry, &space->patches) {
        const struct patch *patch = entry->value, *other = NULL;
        uint64_t place = place_of_copy(patch, info, pc), distance = place - patch->address;
        struct address_range function;

        if (!is_copied_to(space, patch, place, &function))
            continue;
        for (uint64_t at = function.start; at < function.end; at++)
            if ((other = map_get(&space->patches, at)))
                undo_in_copy(space, tracee, *other, distance);
        if (!undo_in_copy(space, tracee, *patch, distance))
            return false;
        tracee_set_pc(tracee, place);
        return true;
    }
    return false;
}
