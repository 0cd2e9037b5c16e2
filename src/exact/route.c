/* Where a thread goes on: in the translation of an address, or by itself if there can be none. */
#include "private.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

bool route_give_up(struct thread *thread, uint64_t address, const struct error *why,
                   struct error *err)
{
    struct program *program = program_of(thread);

    if (why->number == ESRCH) {
        *err = *why;
        return false;
    }
    run_lose_counts(program->run, "%s, so it ran on without being counted", why->text);
    program->must_be_left = true;
    tracee_set_pc(&thread->tracee, address);
    return jump_demote(thread, address, err);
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
    return shadow_stack_check_absent(thread, why);
}

/* A call through a wild pointer faults at its target, and must do so there. */
static bool is_wild(const struct thread *thread, uint64_t address)
{
    struct error ignored;
    uint8_t byte = 0;

    return !space_read(program_of(thread)->space, address, &byte, 1, &ignored);
}

bool route_to(struct thread *thread, uint64_t address, bool is_past_probes,
              const struct translation **found, struct error *err)
{
    struct program *program = program_of(thread);
    struct error why;

    *found = map_get(&exact_program_of(program)->blocks, address);
    if (program->must_be_left || (!*found && is_wild(thread, address))) {
        *found = NULL;
        tracee_set_pc(&thread->tracee, address);
        return jump_demote(thread, address, err);
    }
    if (!*found && !space_module_at(program->space, address) &&
        !loading_refresh(thread, false, err))
        return false;
    if (!*found && check_translatable(thread, address, &why))
        *found = translate(thread, address, &why);
    if (!*found)
        return route_give_up(thread, address, &why, err);
    tracee_set_pc(&thread->tracee, is_past_probes ? (*found)->past_probes : (*found)->start);
    return true;
}

/* Stale translations would go on running what the code used to be. */
bool route_check_protection(const struct thread *thread, struct error *why)
{
    struct address_range changed = thread_range_being_rewritten(thread);
    uint64_t table = exact_program_of(program_of(thread))->table;

    if (changed.start < table + TABLE_BYTES && table < changed.end)
        return error_set(why, "the program needs the address %#" PRIx64 " for itself", table);
    array_each (module, &program_of(thread)->space->modules)
        array_each (code, &image_facts(module->image)->code)
            if (changed.start < module->bias + code->end &&
                module->bias + code->start < changed.end)
                return error_set(why, "the program rewrites the code of %s",
                                 image_facts(module->image)->path);
    return true;
}

bool route_watch_return(struct thread *thread, uint64_t address, struct error *err)
{
    struct program *program = program_of(thread);
    const struct module *module = space_module_at(program->space, address);
    struct agent_step step = {
        .flags =
            module && image_holds_go(module->image, address - module->bias) ? AGENT_STEP_GO : 0,
        .op = LEDGER_RETURNED_TO,
        .base = X86_RSP,
    };
    uint64_t start = 0;

    map_put(&exact_program_of(program)->returns, address, program);
    return translate_approach(thread, address, &step, true, &start, err);
}

bool route_forget_unloaded(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!exact_program_of(program)->has_unloaded)
        return true;
    exact_program_of(program)->has_unloaded = false;
    if (!table_forget(thread, err))
        return false;
    /* A chain that was emptied may have held the probes of other return addresses. */
    address_list lost = {0};
    bool ok = true;
    map_each (entry, &exact_program_of(program)->returns)
        if (table_chain(exact_program_of(program), entry->key) == exact_program_of(program)->miss)
            array_push(&lost, entry->key);
    array_each (address, &lost)
        ok = ok && route_watch_return(thread, *address, err);
    array_free(&lost);
    return ok;
}
