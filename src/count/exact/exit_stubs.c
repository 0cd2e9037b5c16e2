/* The breakpoints in translated code, and what the tracer does at each. */
#include "state.h"

#include <inttypes.h>

/* The address may have had an entry, in a chain that has been emptied; or have got one from another
 * thread, since this one looked. */
static bool take_miss(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t target = thread->tracee.regs.rax, start = 0;
    bool had_entry = placement_has_entry(program, target), is_translated = false;
    struct error why;

    driver_restore_borrowed(thread);
    if (!route_to(thread, target, false, &is_translated, err))
        return false;
    if (!is_translated)
        return true;
    if (map_get(&exact_program_of(program)->returns, target)) {
        if (!approach_watch_return(thread, target, &start, &why))
            return route_give_up(thread, target, &why, err);
        tracee_set_pc(&thread->tracee, start);
        return true;
    }
    return (had_entry
                ? approach_make(thread, target, NULL, true, &start, &why)
                : placement_has_entry(program, target) || translate_entry(thread, target, &why)) ||
           route_give_up(thread, target, &why, err);
}

static bool take_link(struct thread *thread, struct trapdoor door, struct error *err)
{
    bool is_translated = false;

    if (!route_to(thread, door.origin, false, &is_translated, err))
        return false;

    const struct extent *extent = load_extent_at(exact_program_of(program_of(thread)), door.at);
    int64_t distance = (int64_t)(tracee_pc(&thread->tracee) - door.field - sizeof(int32_t));
    cache_link(extent->cache, cache_door(extent->cache, extent_offset(extent, door.at)));
    return !is_translated || distance != (int32_t)distance ||
           space_write(program_of(thread)->space, &thread->tracee, door.field, &distance,
                       sizeof(int32_t), err);
}

static bool take_system_call(struct thread *thread, struct trapdoor door, struct error *err)
{
    struct error why;

    if (!syscalls_follow(thread, door.origin, &why))
        return route_give_up(thread, door.origin, &why, err);
    return signals_at_system_call(thread, thread_system_call(thread, NULL), err);
}

static bool refuse(struct thread *thread, uint64_t address, struct error *err)
{
    const struct module *module = space_module_at(program_of(thread)->space, address);
    size_t size = 0;
    const uint8_t *code = module_bytes(module, address, &size);
    struct examined_instruction insn;
    struct error why;

    error_set(&why, "the %s instruction at %#" PRIx64 " in %s cannot be translated",
              code && arch_examine(code, size, address, &insn) ? insn.name : "unknown",
              address - (module ? module->bias : 0),
              module ? image_facts(module->image)->path : "memory");
    return route_give_up(thread, address, &why, err);
}

/* With the program's addresses. */
static bool find_door(const struct exact_program *state, uint64_t address, struct trapdoor *out)
{
    const struct extent *extent = load_extent_at(state, address);
    const struct trapdoor *door =
        extent ? cache_door(extent->cache, extent_offset(extent, address)) : NULL;

    if (door)
        *out = (struct trapdoor){address, extent->bias + door->origin,
                                 address - door->at + door->field, door->kind};
    return door;
}

bool doors_owns_breakpoint(const struct thread *thread, uint64_t address)
{
    const struct exact_program *state = exact_program_of(program_of(thread));
    struct trapdoor door;

    return address == state->miss || find_door(state, address, &door) ||
           driver_owns_breakpoint(thread, address);
}

bool doors_hit_breakpoint(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    uint64_t address = tracee_pc(&thread->tracee);
    struct trapdoor door;

    if (address == exact_program_of(program)->miss)
        return take_miss(thread, err);
    if (!find_door(exact_program_of(program), address, &door))
        return driver_hit_breakpoint(thread, err);
    if (door.kind == TRAPDOOR_SYSCALL || door.kind == TRAPDOOR_HOOK)
        tracee_set_pc(&thread->tracee, door.field);
    switch (door.kind) {
    case TRAPDOOR_LINK:
        return take_link(thread, door, err);
    case TRAPDOOR_SYSCALL:
        return take_system_call(thread, door, err);
    case TRAPDOOR_HOOK:
        return thread_run_hook(thread, program_site(program, door.origin), err);
    default:
        return refuse(thread, door.origin, err);
    }
}
