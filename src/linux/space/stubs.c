#include "linux/space/stubs.h"

#include "arch/inferior_call.h"
#include "linux/space/inferior_calls.h"
#include "linux/tracee/inferior_call.h"
#include "pc_map.h"
#include "placement.h"

#include <inttypes.h>
#include <sys/param.h>

/* They start small, since they count towards the program's limits, and then double. */
enum { SMALLEST_AREA = 64 << 10, LARGEST_GROWTH = 4 << 20, STUB_ALIGNMENT = 16 };

/* All of the module, unless that leaves no place for a stub. Code does not address what is further
 * away relative to itself, or it could not have been linked. */
static struct address_range range_to_reach(const struct module *module)
{
    const uint64_t widest = ARCH_JUMP_REACH - (64 << 20);
    const address_ranges *code = &image_facts(module->image)->code;
    struct address_range range = module->range;

    if (range.end - range.start > widest && code->count) {
        uint64_t code_end = module->bias + code->items[code->count - 1].end;
        range.start = MAX(range.start, code_end - MIN(code_end, widest));
        range.end = MIN(range.end, range.start + widest);
    }
    return range;
}

/* By the dynamic loader, which maps code itself, so that a filter must allow it. */
static bool is_being_loaded(const struct module *module)
{
    const struct image_facts *facts = image_facts(module->image);

    return module->is_new && (!module->is_executable || facts->interpreter || facts->is_loader);
}

bool space_room_for_stub(struct space *space, struct tracee *via, const struct module *module,
                         size_t size, uint64_t *address, struct error *err)
{
    struct address_range reached = range_to_reach(module), range;
    uint64_t so_far = 0;
    struct error why;

    array_each (area, &space->areas) {
        if (!placement_reaches(area->range, reached))
            continue;
        *address = area->free;
        if (area->free + size <= area->range.end)
            return true;
        so_far += area->range.end - area->range.start;
    }

    if (!is_being_loaded(module) && !tracee_allows_any_call(via->tid))
        return error_set(err,
                         "process %d has a seccomp filter, which might kill it when fnstat maps "
                         "memory for probes; with sudo, fnstat can suspend the filter",
                         space->memory.pid);

    uint64_t least = roundup(size + STUB_ALIGNMENT, SMALLEST_AREA);
    if (!placement_map_near(space, via, reached, least, MAX(least, MIN(so_far, LARGEST_GROWTH)),
                            &range, &why)) {
        error_set(err, "cannot map memory for probes near %s: %s", image_facts(module->image)->path,
                  why.text);
        err->number = why.number;
        return false;
    }
    *address = range.start + STUB_ALIGNMENT; /* after the empty stub */
    array_push(&space->areas, {.range = range, .free = *address});
    space->changes++;
    return space_write(space, via, range.start, arch_empty_stub_code.bytes,
                       arch_empty_stub_code.size, err);
}

static struct stub_area *area_at(const struct space *space, uint64_t address)
{
    array_each (area, &space->areas)
        if (range_holds(area->range, address))
            return area;
    return NULL;
}

bool space_add_stub(struct space *space, const struct tracee *via, const struct code_buffer *copy,
                    struct error *err)
{
    struct stub_area *area = area_at(space, copy->address);

    if (!area || code_here(copy) > area->range.end)
        return error_set(err, "internal error: a stub is larger than the room asked for it");
    if (!space_write(space, via, copy->address, copy->bytes.items, copy->bytes.count, err))
        return false;
    area->free = roundup(code_here(copy), STUB_ALIGNMENT);
    array_each (entry, &copy->pc_map)
        pc_map_add(&area->pc_map, *entry);
    space->changes++;
    return true;
}

bool space_is_stub(const struct space *space, uint64_t pc)
{
    return area_at(space, pc);
}

const struct pc_map_entry *space_pc_entry(const struct space *space, uint64_t pc)
{
    const struct stub_area *area = area_at(space, pc);
    const struct pc_map_entry *found = area ? pc_map_find(area->pc_map, pc) : NULL;

    return area && !found && space->find_pc_entry ? space->find_pc_entry(space->pc_entry_source, pc)
                                                  : found;
}

uint64_t space_empty_stub(const struct space *space)
{
    return space->areas.count ? space->areas.items[0].range.start : 0;
}

bool space_unmap_stubs(struct space *space, struct tracee *via, struct error *err)
{
    for (; space->areas.count; space->areas.count--) {
        struct stub_area *area = &space->areas.items[space->areas.count - 1];
        if (!space_unmap(space, via, area->range, err))
            return false;
        pc_map_release(area->pc_map);
    }
    return true;
}

bool space_call(struct space *space, struct tracee *via, uint64_t function, uint64_t *result,
                struct error *err)
{
    struct inferior_call call = {.regs = via->regs, .keep_vectors = true};
    struct stack_words pushed = arch_push_call(&call.regs, function, space_empty_stub(space));

    if (!space_write(space, via, pushed.address, pushed.words, pushed.size, err) ||
        !tracee_run_to_trap(via, &call, err))
        return false;
    *result = regs_result(&call.regs);
    return (call.arrived && regs_sp(&call.regs) == pushed.address + pushed.size) ||
           error_set(err, "the function at %#" PRIx64 " did not return", function);
}
