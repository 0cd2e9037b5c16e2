/* Ways into translated code that are one program's own, and so in no cache: where a thread starts,
 * the probe on a return address, and an entry whose chain has been emptied. */
#include "state.h"

#include <stdlib.h>

enum { ROOM = 512 };

static void emit_step(struct code_buffer *copy, const struct program *program, uint64_t address,
                      struct agent_step step)
{
    const struct site *site = program_site(program, address);
    step_list steps = {0};

    array_push(&steps, step);
    driver_emit_steps(copy, address, &steps);
    array_free(&steps);
    /* From native code, a site would only lead back here. */
    if (site && may_open_at(site))
        return;

    uint64_t field = emit_if_closed(copy);
    arch_emit_jump(copy, address);
    emit_end_closed(copy, field);
}

bool approach_make(struct thread *via, uint64_t address, const struct agent_step *step,
                   bool is_entry, uint64_t *start, struct error *err)
{
    struct program *program = program_of(via);
    struct exact_program *state = exact_program_of(program);
    const struct module *module = space_module_at(program->space, address);
    struct table_edit edit = {.via = via};
    struct code_buffer copy = {0};
    struct translation found;
    struct error ignored; /* it comes again if a thread gets there in a region */
    bool is_translated = route_find(via, address, &found, &ignored);

    if (!space_room_for_stub(
            program->space, &via->tracee,
            load_neighbour(program->space, module ? module : program->space->modules.items), ROOM,
            &copy.address, err))
        return false;
    if (is_entry) {
        emit_entry(&copy, address, table_exchange(&edit, address, copy.address));
        map_put(&state->approached, address, state);
    }
    *start = code_here(&copy);
    if (step)
        emit_step(&copy, program, address, *step);
    if (!is_translated)
        emit_target(&copy, address);
    arch_emit_jump(&copy, is_translated ? found.start : state->chain_end);

    bool ok = table_commit(&edit, space_add_stub(program->space, &via->tracee, &copy, err), err);
    code_buffer_free(&copy);
    return ok;
}

bool approach_watch_return(struct thread *via, uint64_t address, uint64_t *start, struct error *err)
{
    struct exact_program *state = exact_program_of(program_of(via));
    const struct module *module = space_module_at(program_of(via)->space, address);
    struct agent_step step = {
        .flags =
            module && image_holds_go(module->image, address - module->bias) ? AGENT_STEP_GO : 0,
        .op = PROBE_RETURNED_TO,
        .base = ARCH_SP,
    };

    map_put(&state->returns, address, state);
    return approach_make(via, address, &step, true, start, err);
}
