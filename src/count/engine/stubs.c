/* A site in a running program: its breakpoint, and the copy of the instruction that the breakpoint
 * displaced. */
#include "private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CODE_A_MOMENT = 128, CODE_A_PROBE = 16, MOST_REPLAYS = 1024 };

/* A breakpoint on anything but the instruction that was planned for would corrupt the program. */
bool site_check_code(const struct program *program, uint64_t address, struct error *err)
{
    const struct module *module = space_module_at(program->space, address);
    uint8_t present = 0;
    size_t size = 1, file_size = 0;
    const uint8_t *planned = module_bytes(module, address, &file_size);

    if (!planned)
        return error_set(err, "there is no code at %#" PRIx64 " to put a probe on", address);
    if (!space_read_code(program->space, address, &present, &size, err))
        return false;
    return present == *planned ||
           error_set(err,
                     "the code at %#" PRIx64 " in %s is not what the file holds; "
                     "has a debugger or a uprobe patched it?",
                     address - module->bias, image_facts(module->image)->path);
}

bool site_update(struct thread *via, struct site *site, struct error *err)
{
    struct program *program = program_of(via);

    if (site->window.end)
        return true;
    if (!site_is_needed(program, site))
        return space_unpatch(program->space, &via->tracee, site->address, err);
    return map_get(&program->space->patches, site->address) ||
           (site_check_code(program, site->address, err) &&
            space_put_breakpoint(program->space, &via->tracee, site->address, err));
}

bool site_can_be_at(const struct program *program, uint64_t address)
{
    const struct module *module = space_module_at(program->space, address);
    struct instruction insn;
    struct error ignored;

    if (!site_check_code(program, address, &ignored))
        return false;
    if (module_decode(module, address - ARCH_JUMP_BYTES, &insn) && insn.kind == INSN_CALL &&
        insn.length == ARCH_JUMP_BYTES)
        return true;

    struct address_range function = module_function_at(module, address);
    uint64_t at = function.start;
    while (function.end && at < address && module_decode(module, at, &insn))
        at += insn.length;
    /* The unwind entry of a signal trampoline starts one byte early. */
    return at == address || function.start + 1 == address;
}

struct stub_maker {
    const struct program *program;
    const struct site *site;
};

static void emit_edge(struct code_buffer *copy, enum instruction_stage edge, void *context)
{
    const struct stub_maker *maker = context;

    maker->program->engine->emit_probes(copy, maker->program, maker->site,
                                        edge == STAGE_TAKEN ? PROBE_TAKEN : PROBE_AFTER);
}

static bool check_shadow_stack(const struct thread *thread, const struct instruction *moved,
                               struct error *err)
{
    struct error why;

    return !instruction_is_call(moved) || arch_check_no_shadow_stack(thread->tracee.tid, &why) ||
           error_set(err, "cannot probe a call instruction, as %s", why.text);
}

size_t site_copy_size(const struct program *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    /* Returning and a hook are two more things that a site may stand for. */
    return ARCH_LONGEST_MOVE +
           (site ? (PROBE_MOMENTS + 1) * CODE_A_MOMENT + (2 * site->probes.count + 2) * CODE_A_PROBE
                 : 0);
}

static bool check_not_restartable(const struct space *space, const struct instruction *moved,
                                  struct error *err)
{
    const struct module *module = space_module_at(space, moved->address);
    uint64_t start = module ? moved->address - module->bias : 0;

    return !module ||
           !image_is_restartable(module->image,
                                 (struct address_range){start, start + moved->length}) ||
           error_set(err, "the instruction at %#" PRIx64 " in %s is part of a restartable sequence",
                     start, image_facts(module->image)->path);
}

bool site_copy(struct thread *via, struct code_buffer *copy, uint64_t address,
               struct instruction *moved, struct error *err)
{
    const struct program *program = program_of(via);
    struct site *site = program_site(program, address);
    struct stub_maker maker = {program, site};
    struct edge_emitter edges = {.emit = emit_edge, .context = &maker};
    uint8_t code[ARCH_LONGEST_INSTRUCTION];
    size_t size = sizeof code;

    if (site) {
        array_each (probe, &site->probes) {
            edges.fell_through |= probe->moment == PROBE_AFTER;
            edges.taken |= probe->moment == PROBE_TAKEN;
        }
        if (site_has_hook_in_stub(program, site))
            program->engine->emit_hook(copy, program, site);
        site->stub = code_here(copy);
        program->engine->emit_probes(copy, program, site, PROBE_BEFORE);
        site->resume = code_here(copy);
    }
    return space_read_code(program->space, address, code, &size, err) &&
           arch_move(copy, code, size, address, &edges, moved, err) &&
           check_not_restartable(program->space, moved, err);
}

uint64_t site_past_breakpoint(const void *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    return site && site->is_bypassed && site->stub ? site->stub : address;
}

bool site_make_stub(struct thread *thread, struct site *site, struct error *err)
{
    struct program *program = program_of(thread);
    struct instruction moved;
    struct code_buffer copy = {.redirect = site_past_breakpoint, .context = program};
    bool ok = space_room_for_stub(program->space, &thread->tracee,
                                  space_module_at(program->space, site->address),
                                  site_copy_size(program, site->address), &copy.address, err) &&
              site_copy(thread, &copy, site->address, &moved, err) &&
              check_shadow_stack(thread, &moved, err);

    if (ok)
        arch_jump_back(&copy, &moved);
    ok = ok && space_add_stub(program->space, &thread->tracee, &copy, err);
    if (!ok)
        site->stub = 0;
    code_buffer_free(&copy);
    return ok;
}

bool site_step_over(struct thread *thread, struct site *site, bool is_replay, struct error *err)
{
    if (!site->stub && !site_make_stub(thread, site, err))
        return false;
    tracee_set_pc(&thread->tracee, is_replay ? site->resume : site->stub);
    return true;
}

/* A goroutine may come back in another thread, whose frames say nothing of it. */
static struct replay replay_here(const struct thread *thread, const struct site *site)
{
    return (struct replay){site->address, frame_key(thread, site, tracee_sp(&thread->tracee)),
                           site->is_go ? 0 : program_of(thread)->engine->innermost(thread)};
}

/* A handler may skip the instruction, or never return. The next visit is then a new one, which
 * shows in that the frame which the probes opened has been closed. */
bool site_is_replay(struct thread *thread, const struct site *site)
{
    struct program *program = program_of(thread);

    if (!program->sites.replays.count)
        return false;

    struct replay here = replay_here(thread, site);
    array_each (replay, &program->sites.replays) {
        if (replay->site == here.site && replay->stack == here.stack) {
            bool is_same_visit = replay->innermost == here.innermost;
            *replay = program->sites.replays.items[--program->sites.replays.count];
            return is_same_visit;
        }
    }
    return false;
}

void site_forget_go_replay(struct thread *thread)
{
    const struct site *site = program_site(program_of(thread), tracee_pc(&thread->tracee));

    if (site && site->is_go)
        site_is_replay(thread, site);
}

void site_leave_stub(struct thread *thread, const struct pc_map_entry *pc_entry)
{
    struct program *program = program_of(thread);
    struct tracee *tracee = &thread->tracee;
    const struct site *site = program_site(program, pc_entry->source);
    bool comes_back = pc_entry->stage == STAGE_NOT_RUN || tracee_may_restart(tracee);

    regs_leave_copy(&tracee->regs, pc_entry->at, pc_entry->origin);
    regs_set_sp(&tracee->regs, tracee_sp(tracee) + pc_entry->pushed);
    tracee->regs_changed = true;
    if (!comes_back || !site || !site->probes.count || !thread_is_measured(thread))
        return;
    if (program->sites.replays.count == MOST_REPLAYS)
        memmove(program->sites.replays.items, program->sites.replays.items + 1,
                --program->sites.replays.count * sizeof(struct replay));
    array_push(&program->sites.replays, replay_here(thread, site));
}
