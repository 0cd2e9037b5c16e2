#include "dispatch.h"

#include "cache/lookup_table.h"
#include "remap.h"
#include "translate/sites.h"
#include "translate/translate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

bool dispatch_lose_counts(struct thread *thread, const struct error *why, struct error *err)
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

bool dispatch_give_up(struct thread *thread, uint64_t address, const struct error *why,
                      struct error *err)
{
    if (!dispatch_lose_counts(thread, why, err))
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

static bool find_translation(struct thread *via, uint64_t address, struct translated_block *out,
                             struct error *why)
{
    return (loaded_has_block(program_of(via), address) ||
            (check_translatable(via, address, why) && remap_check(via, address, why))) &&
           translate(via, address, out, why);
}

bool dispatch_to(struct thread *thread, uint64_t address, bool is_past_probes, struct error *err)
{
    struct program *program = program_of(thread);
    struct translated_block found;
    struct error why;

    if (program->must_be_left ||
        (!loaded_has_block(program, address) && is_wild(thread, address))) {
        tracee_set_pc(&thread->tracee, address);
        return patcher_demote(thread, address, err);
    }
    if (!space_module_at(program->space, address) && !loading_refresh(thread, false, err))
        return false;
    if (!find_translation(thread, address, &found, &why))
        return dispatch_give_up(thread, address, &why, err);
    tracee_set_pc(&thread->tracee, is_past_probes ? found.past_probes : found.start);
    return true;
}

/* ---- Entry stubs ---- */

static void emit_step(struct code_buffer *copy, const struct program *program, uint64_t address,
                      struct agent_step step)
{
    const struct site *site = program_site(program, address);
    step_list steps = {0};

    array_push(&steps, step);
    driver_emit_steps(copy, address, &steps);
    /* From native code, a site would only lead back here. */
    if (may_open_at(site))
        return;

    uint64_t field = arch_emit_if_zero(copy, IN_REGION_SLOT);
    arch_emit_jump(copy, address);
    arch_emit_end_if(copy, field);
}

bool dispatch_add_entry_stub(struct thread *via, uint64_t address, const struct agent_step *step,
                             bool is_looked_up, uint64_t *start, struct error *err)
{
    enum { ROOM = 512 };
    struct program *program = program_of(via);
    struct exact_program *state = exact_program_of(program);
    const struct module *module = space_module_at(program->space, address);
    struct lookup_edit edit = {.via = via};
    struct code_buffer copy = {0};
    struct translated_block found;
    struct error ignored; /* it comes again if a thread gets there in a region */
    bool is_translated = find_translation(via, address, &found, &ignored);

    if (!space_room_for_stub(program->space, &via->tracee, load_neighbour(program->space, module),
                             ROOM, &copy.address, err))
        return false;
    if (is_looked_up) {
        arch_emit_lookup_entry(&copy, address, lookup_exchange(&edit, address, copy.address));
        map_put(&state->stub_entries, address, state);
    }
    *start = code_here(&copy);
    if (step)
        emit_step(&copy, program, address, *step);
    if (!is_translated)
        arch_emit_target(&copy, address);
    arch_emit_jump(&copy, is_translated ? found.start : state->chain_end);

    bool ok = lookup_commit(&edit, space_add_stub(program->space, &via->tracee, &copy, err), err);
    code_buffer_free(&copy);
    return ok;
}

bool dispatch_watch_return(struct thread *via, uint64_t address, uint64_t *start, struct error *err)
{
    struct exact_program *state = exact_program_of(program_of(via));
    const struct module *module = space_module_at(program_of(via)->space, address);
    struct agent_step step = driver_probe_step(
        (struct probe_action){.op = PROBE_RETURNED_TO}, (struct value_location){.base = ARCH_SP},
        module && image_holds_go(module->image, address - module->bias));

    map_put(&state->returns, address, state);
    return dispatch_add_entry_stub(via, address, &step, true, start, err);
}
