/* Where a thread goes on: in the translation of an address, or by itself if there can be none. */
#include "state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

bool route_lose_counts(struct thread *thread, const struct error *why, struct error *err)
{
    struct program *program = program_of(thread);

    if (why->number == ESRCH) {
        *err = *why;
        return false;
    }
    run_lose_counts(program->run, "%s, so it ran on without being counted", why->text);
    program->must_be_left = true;
    return true;
}

bool route_give_up(struct thread *thread, uint64_t address, const struct error *why,
                   struct error *err)
{
    if (!route_lose_counts(thread, why, err))
        return false;
    tracee_set_pc(&thread->tracee, address);
    return patcher_demote(thread, address, err);
}

static bool check_translatable(const struct thread *thread, uint64_t address, struct error *why)
{
    const struct program *program = program_of(thread);
    const struct module *module = space_module_at(program->space, address);

    if (!module)
        return error_set(
            why, "the program runs code that it made itself, as a JIT does (at %#" PRIx64 ")",
            address);

    const struct image_facts *facts = image_facts(module->image);
    if (module->is_writable || facts->has_text_relocations)
        return error_set(why, "the program can rewrite the code of %s", facts->path);
    if (facts->has_restartable_sequences)
        return error_set(why,
                         "%s has restartable sequences, which work only at their own addresses",
                         facts->path);
    return arch_check_no_shadow_stack(thread->tracee.tid, why);
}

/* A call through a wild pointer faults at its target, and must do so there. */
static bool is_wild(const struct thread *thread, uint64_t address)
{
    struct error ignored;
    uint8_t byte = 0;

    return !space_read(program_of(thread)->space, address, &byte, 1, &ignored);
}

/* Whether the program has it already, so that nothing need be looked into. */
static bool is_loaded(struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    const struct placement *placement = module ? placement_of(program, module) : NULL;
    const struct translation *block =
        placement ? cache_block(placement->cache, address - module->bias) : NULL;

    return block && block->start < placement->size;
}

bool route_find(struct thread *via, uint64_t address, struct translation *out, struct error *why)
{
    return (is_loaded(program_of(via), address) ||
            (check_translatable(via, address, why) && remap_check(via, address, why))) &&
           translate(via, address, out, why);
}

bool route_to(struct thread *thread, uint64_t address, bool is_past_probes, bool *is_translated,
              struct error *err)
{
    struct program *program = program_of(thread);
    struct translation found;
    struct error why;

    *is_translated = false;
    if (program->must_be_left || (!is_loaded(program, address) && is_wild(thread, address))) {
        tracee_set_pc(&thread->tracee, address);
        return patcher_demote(thread, address, err);
    }
    if (!space_module_at(program->space, address) && !loading_refresh(thread, false, err))
        return false;
    if (!route_find(thread, address, &found, &why))
        return route_give_up(thread, address, &why, err);
    *is_translated = true;
    tracee_set_pc(&thread->tracee, is_past_probes ? found.past_probes : found.start);
    return true;
}
