/* Which runs and programs the agent can go into, and putting it there. */
#include "arch/search.h"
#include "clock.h"
#include "linux/space/takeover.h"
#include "pool.h"
#include "readings.h"
#include "stopping.h"

#include <inttypes.h>
#include <stdlib.h>

static bool may_set_thread_state(struct driver_run *run, struct image *image)
{
    struct address_range range;

    if (map_get(&run->checked_images, (uintptr_t)image))
        return false;

    bool names_the_call = image_imports(image, ARCH_THREAD_STATE_SETTER) ||
                          image_symbol(image, ARCH_THREAD_STATE_SETTER, &range);
    array_each (segment, &image_facts(image)->code) {
        size_t size = 0;
        const uint8_t *code = image_bytes(image, segment->start, &size);
        if (code && arch_may_set_thread_state(code, size, names_the_call))
            return true;
    }
    map_put(&run->checked_images, (uintptr_t)image, run);
    return false;
}

static bool check_module(const struct program *program, const struct module *module,
                         struct error *why)
{
    const struct image_facts *facts = image_facts(module->image);

    if (facts->is_go && !program->run->engines.wanted->counts_events &&
        !(module->is_executable && program->go.goroutine_slot))
        return error_set(why, "%s has a Go runtime whose goroutines the agent cannot find",
                         facts->path);
    return !may_set_thread_state(driver_run_of(program), module->image) ||
           error_set(why, "%s may set the " ARCH_THREAD_STATE_REGISTER ", which the agent needs",
                     facts->path);
}

static bool is_register_free(const struct program *program)
{
    address_list pcs = {0};
    bool is_set = false;

    array_each (thread, &program->threads) {
        is_set |= regs_thread_state(&(*thread)->tracee.regs) != 0;
        array_push(&pcs, tracee_pc(&(*thread)->tracee));
    }

    bool is_free =
        !is_set || space_was_taken_over(program->space, program->threads.items[0]->tracee.tid,
                                        pcs.items, pcs.count);
    array_free(&pcs);
    return is_free;
}

static bool check_program(const struct program *program, struct error *why)
{
    array_each (module, &program->space->modules)
        if (!check_module(program, module, why))
            return false;
    return is_register_free(program) ||
           error_set(why, "its " ARCH_THREAD_STATE_REGISTER " is in use");
}

static bool add_agent(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct code_buffer copy = {0};
    size_t size = (size_t)(agent_code_end - agent_code);

    code_emit(&copy, agent_code, size);

    bool ok = space_room_for_stub(program->space, &via->tracee, &program->space->modules.items[0],
                                  size, &copy.address, err) &&
              space_add_stub(program->space, &via->tracee, &copy, err);
    driver_program_of(program)->agent = copy.address;
    code_buffer_free(&copy);
    return ok;
}

void driver_free_program(struct program *program)
{
    pool_close(program);
    free(program->state);
    program->state = NULL;
}

/* Leaves nothing of an adoption that has failed. */
static void give_back(struct thread *thread)
{
    struct error ignored; /* the first failure is the one to tell */

    regs_set_thread_state(&thread->tracee.regs, 0); /* a child has its parent's */
    thread->tracee.regs_changed = true;
    if (tracee_allows_any_call(thread->tracee.tid))
        pool_unmap_all(thread, &ignored);
    stopping_allow_recovery(thread, false);
    driver_free_program(program_of(thread));
}

bool driver_clear_program(struct thread *thread, struct error *err)
{
    return pool_unmap_all(thread, err) && stopping_unmap(thread, err);
}

bool driver_adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);
    bool is_forked = program->state;

    if (!is_forked && !check_program(program, err))
        return false;
    if (!is_forked)
        program->state = must_alloc(1, sizeof(struct driver_program));
    agent_clock_calibrate(&driver_run_of(program)->clock);

    bool has_agent = is_forked || add_agent(thread, err);
    stopping_allow_recovery(thread, has_agent);
    if (!has_agent ||
        !pool_take(thread, AGENT_WATCH_SLOTS * sizeof(uint64_t),
                   &driver_program_of(program)->watched, err) ||
        (!is_forked && !stopping_map(thread, err))) {
        give_back(thread);
        return false;
    }
    driver_forget(program); /* which fills in the table of return addresses */
    return true;
}

void driver_fork_program(const struct program *parent, struct program *child)
{
    const struct driver_program *from = driver_program_of(parent);
    struct driver_program *state = must_alloc(1, sizeof *state);

    state->agent = from->agent;
    state->tracer = from->tracer;
    state->stops_by_signal = from->stops_by_signal;
    array_each (view, &from->call_numbers)
        array_push(&state->call_numbers, *view);
    child->state = state;
}

/* There is no way back to the trap engine for threads that are running. */
static void give_up(struct program *program, const char *why)
{
    struct error flaw;

    error_set(&flaw, "the measuring ended early, as %s; use --engine trap", why);
    if (!program->run->engines.wanted->counts_events)
        catalog_note_flaw(&program->run->catalog, &flaw);
    else
        run_lose_counts(program->run, "%s, so it ran on without being counted", why);
    program->must_be_left = true;
}

static bool check_new_modules(struct program *program)
{
    struct error why;

    array_each (module, &program->space->modules)
        if (module->is_new && !check_module(program, module, &why))
            give_up(program, why.text);
    return !program->must_be_left;
}

/* Code that is made at run time can set that register unseen. The next probe then faults. */
bool driver_stopped(struct thread *thread, uint64_t seen_ns, struct error *err)
{
    if (!finds_its_state(thread) && !thread->tracee.missed_changes)
        give_up(program_of(thread), "the program has set its " ARCH_THREAD_STATE_REGISTER);
    if (!thread->stop.at_breakpoint)
        stopping_check_for_sigurg(thread);
    return readings_stopped(thread, seen_ns, err);
}

bool driver_resuming(struct thread *thread, struct error *err)
{
    bool ok = readings_resuming(thread, err);

    stopping_pass_on_sigurg(thread);
    return ok;
}

bool driver_follow_loading(struct thread *via, struct error *err)
{
    return !check_new_modules(program_of(via)) || pool_cover_rows(via, err);
}

void driver_free_run(struct run *run)
{
    struct driver_run *state = run->engines.state;

    if (state->probes)
        say_verbose("%" PRIu64 " probes fired, %" PRIu64 " of them by a breakpoint", state->probes,
                    state->trapped_probes);
    map_free(&state->checked_images);
    shared_memory_drop_descriptor(&state->tracer);
    free(state);
}

bool driver_open(struct run *run, const struct engine *engine, struct error *why)
{
    /* An engine with hooks in its stubs sees the system calls that make a signal unsafe. */
    struct driver_run state = {.may_stop_by_signal = engine->emit_hook};
    bool has_fallback = !engine->counts_events;
    size_t clocks = 0;

    array_each (event, &run->counters->events) {
        state.has_events |= !event->unavailable && !event->exact;
        clocks += !event->unavailable && event->is_time;
    }
    if (clocks > AGENT_MOST_CLOCKS)
        return error_set(why, "there are more than %d clocks", AGENT_MOST_CLOCKS);
    /* With no engine to fall back on, threads stop at each probe instead. */
    state.can_map = counter_plan_can_map(run->counters, why);
    if ((!state.can_map && has_fallback) || !shared_memory_is_allowed(why))
        return false;
    if ((has_fallback && !arch_ticks_are_steady()) || !arch_may_read_ticks())
        return error_set(why, "this machine's " ARCH_TICK_COUNTER " cannot be used as a clock");
    state.clock = agent_clock_start();
    if (!stopping_open(&state, run, why))
        return false;
    run->engines.state = must_copy(&state, 1, sizeof state);
    run->engines.wanted = engine;
    return true;
}

void driver_note_breakpoint(struct thread *thread, const struct site *site, bool is_frequent)
{
    driver_run_of(program_of(thread))->trapped_probes +=
        site->probes.count || site->is_return_site || site_is_stack_jump(site);
    driver_thread_of(thread)->is_at_frequent_breakpoint = is_frequent;
}
