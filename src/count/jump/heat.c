/* Where a thread's readings come from.
 *
 * A thread starts cold: at each probe it stops, and we read its counters as the trap engine does.
 * That costs nothing between probes. Once it probes more often than that is worth, it gets taps,
 * and reads them itself. Taps make each page fault or tracepoint dearer, so a thread that has many
 * of those and few probes is made cold again. */
#include "linux/space_access.h"
#include "private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAPS_BEFORE_TAPPING = 16, /* about what mapping the taps costs */
    EVENTS_WORTH_A_STOP = 20,
    FEWEST_EVENTS_TO_COOL = 500,
};

static uint64_t sampled_in(const struct run *run, const uint64_t *values)
{
    uint64_t events = 0;

    array_each (event, &run->counters->events)
        if (!event->unavailable && event->is_sampled)
            events += values[event->column];
    return events;
}

void heat_note_cold_lap(struct thread *thread, const uint64_t *gains)
{
    jump_thread_of(thread)->sampled_events += sampled_in(program_of(thread)->run, gains);
}

bool heat_make_cold(struct thread *thread, struct error *err)
{
    struct jump_thread *state = jump_thread_of(thread);
    uint64_t values[LEDGER_MOST_COLUMNS];

    meter_read_sources(&state->meter, NULL, values);
    for (unsigned column = 0; column < state->meter.columns; column++)
        state->meter.adjustments[column] += values[column];
    state->meter.source_count = state->meter.ring_count = 0;
    state->is_cold = state->wants_laps = true;
    state->should_cool = false;
    state->sampled_events = state->cold_laps = 0;
    return taps_switch(&state->taps, false, err);
}

static void forget_taps(struct thread *thread)
{
    struct jump_thread *state = jump_thread_of(thread);

    for (size_t i = 0; state->tap_addresses && i < state->taps.count; i++)
        array_push(&jump_program_of(program_of(thread))->stale,
                   {state->tap_addresses[i], state->tap_addresses[i] + state->taps.items[i].size});
    free(state->tap_addresses);
    state->tap_addresses = NULL;
    taps_close(&state->taps);
}

static bool open_taps(struct thread *thread, struct error *err)
{
    struct jump_thread *state = jump_thread_of(thread);
    struct program *program = program_of(thread);
    bool is_exposed = space_expose(program->space, &thread->tracee);
    bool ok = space_conceal(
        program->space, &thread->tracee, is_exposed,
        taps_open(program->run->counters, thread->tracee.tid, &state->taps, err), err);
    struct space_file *files = must_alloc(state->taps.count, sizeof *files);

    for (size_t i = 0; i < state->taps.count; i++)
        files[i] =
            (struct space_file){.fd = state->taps.items[i].fd, .size = state->taps.items[i].size};
    ok = ok && pool_map(thread, files, state->taps.count, err);
    if (ok) {
        state->tap_addresses = must_alloc(state->taps.count, sizeof *state->tap_addresses);
        for (size_t i = 0; i < state->taps.count; i++)
            state->tap_addresses[i] = files[i].address;
    } else {
        forget_taps(thread);
    }
    free(files);
    return ok;
}

/* The agent is about to mark the meter, so the readings need not go on from where they were. */
static bool make_hot(struct thread *thread, struct error *err)
{
    static const uint16_t kinds[] = {
        [TAP_SWITCHES] = METER_SWITCHES,
        [TAP_RING] = METER_RING,
        [TAP_HARDWARE] = METER_HARDWARE,
    };
    struct run *run = program_of(thread)->run;
    struct jump_thread *state = jump_thread_of(thread);
    struct meter *meter = &state->meter;

    lap_close(thread);
    if (!state->tap_addresses && !open_taps(thread, err)) {
        if (err->number != ESRCH)
            say_note("some threads stop at each probe, which is slow, because they cannot read "
                     "their own counters: %s",
                     strstr(err->text, " in thread ") ? strerror(err->number) : err->text);
        state->must_stay_cold = true;
        return err->number != ESRCH;
    }
    array_each (tap, &state->taps) {
        meter->sources[meter->source_count++] = (struct meter_source){
            tap->page, kinds[tap->kind], (uint16_t)tap->column, (uint16_t)tap->enabled_column, 0,
            0};
        meter->ring_count += tap->kind != TAP_HARDWARE;
        run->wants_ticks |= tap->kind == TAP_RING;
    }
    state->is_cold = state->cold_lap.is_open = false;
    meter_read_sources(meter, NULL, state->at_stop);
    state->sampled_events = sampled_in(run, state->at_stop);
    state->probes_at_tick = state->block->probes;
    return taps_switch(&state->taps, true, err);
}

bool heat_begin_lap(struct thread *thread, struct error *err)
{
    struct jump_thread *state = jump_thread_of(thread);

    state->wants_laps = true;
    readings_begin_lap(thread);
    if (!state->is_cold || state->must_stay_cold || ++state->cold_laps < LAPS_BEFORE_TAPPING)
        return true;

    bool is_worth_it = state->sampled_events < (uint64_t)EVENTS_WORTH_A_STOP * state->cold_laps;
    state->sampled_events = state->cold_laps = 0;
    return !is_worth_it || make_hot(thread, err);
}

bool heat_tick(struct thread *thread, struct error *err)
{
    struct jump_thread *state = jump_thread_of(thread);
    uint64_t events = 0, probes = state->block->probes;

    if (state->is_cold)
        return true;
    array_each (tap, &state->taps)
        if (tap->kind == TAP_RING)
            events += ((const volatile struct perf_event_mmap_page *)tap->page)->data_head /
                      sizeof(struct perf_event_header);
    state->should_cool |=
        events - state->sampled_events >
        FEWEST_EVENTS_TO_COOL + (probes - state->probes_at_tick) * 2 * EVENTS_WORTH_A_STOP;
    state->sampled_events = events;
    state->probes_at_tick = probes;
    return !state->should_cool || tracee_interrupt(&thread->tracee, err);
}

bool heat_end(struct thread *thread, struct error *err)
{
    bool ok = taps_switch(&jump_thread_of(thread)->taps, false, err) &&
              taps_check(&jump_thread_of(thread)->taps, err);

    forget_taps(thread);
    return ok;
}
