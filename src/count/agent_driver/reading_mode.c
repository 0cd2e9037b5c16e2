/* Where a thread's readings come from.
 *
 * A thread starts cold: at each probe it stops, and we read its counters as the trap engine does.
 * That costs nothing between probes. Once it probes more often than that is worth, it gets mapped
 * counters, and reads them itself. Mapped counters make each page fault or tracepoint dearer, so a
 * thread that has many of those and few probes is made cold again. */
#include "linux/space/undumpable.h"
#include "private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    INTERVALS_BEFORE_MAPPING = 16, /* about what mapping the mapped counters costs */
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

void heat_note_cold_interval(struct thread *thread, const uint64_t *gains)
{
    driver_thread_of(thread)->sampled_events += sampled_in(program_of(thread)->run, gains);
}

bool heat_make_cold(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t values[LEDGER_MOST_COLUMNS];

    meter_read_sources(&state->meter, NULL, values);
    for (unsigned column = 0; column < state->meter.columns; column++)
        state->meter.adjustments[column] += values[column];
    state->meter.source_count = state->meter.ring_count = 0;
    state->is_cold = state->wants_intervals = true;
    state->should_cool = false;
    state->sampled_events = state->cold_intervals = 0;
    return mapped_counters_switch(&state->mapped_counters, false, err);
}

static void forget_mapped_counters(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    for (size_t i = 0; state->mapped_counter_addresses && i < state->mapped_counters.count; i++)
        array_push(&driver_program_of(program_of(thread))->stale,
                   {state->mapped_counter_addresses[i],
                    state->mapped_counter_addresses[i] + state->mapped_counters.items[i].size});
    free(state->mapped_counter_addresses);
    state->mapped_counter_addresses = NULL;
    mapped_counters_close(&state->mapped_counters);
}

static bool open_mapped_counters(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    struct program *program = program_of(thread);
    bool is_exposed = space_expose(program->space, &thread->tracee);
    bool ok = space_conceal(program->space, &thread->tracee, is_exposed,
                            mapped_counters_open(program->run->counters, thread->tracee.tid,
                                                 &state->mapped_counters, err),
                            err);
    struct space_file *files = must_alloc(state->mapped_counters.count, sizeof *files);

    for (size_t i = 0; i < state->mapped_counters.count; i++)
        files[i] = (struct space_file){.fd = state->mapped_counters.items[i].fd,
                                       .size = state->mapped_counters.items[i].size};
    ok = ok && pool_map(thread, files, state->mapped_counters.count, err);
    if (ok) {
        state->mapped_counter_addresses =
            must_alloc(state->mapped_counters.count, sizeof *state->mapped_counter_addresses);
        for (size_t i = 0; i < state->mapped_counters.count; i++)
            state->mapped_counter_addresses[i] = files[i].address;
    } else {
        forget_mapped_counters(thread);
    }
    free(files);
    return ok;
}

/* The agent is about to mark the meter, so the readings need not go on from where they were. */
static bool make_hot(struct thread *thread, struct error *err)
{
    static const uint16_t kinds[] = {
        [MAPPED_SWITCHES] = METER_SWITCHES,
        [MAPPED_RING] = METER_RING,
        [MAPPED_HARDWARE] = METER_HARDWARE,
    };
    struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct meter *meter = &state->meter;

    interval_close(thread);
    if (!state->mapped_counter_addresses && !open_mapped_counters(thread, err)) {
        if (err->number != ESRCH)
            say_note("some threads stop at each probe, which is slow, because they cannot read "
                     "their own counters: %s",
                     strstr(err->text, " in thread ") ? strerror(err->number) : err->text);
        state->must_stay_cold = true;
        return err->number != ESRCH;
    }
    array_each (mapped_counter, &state->mapped_counters) {
        meter->sources[meter->source_count++] =
            (struct meter_source){mapped_counter->page,
                                  kinds[mapped_counter->kind],
                                  (uint16_t)mapped_counter->column,
                                  (uint16_t)mapped_counter->enabled_column,
                                  0,
                                  0};
        meter->ring_count += mapped_counter->kind != MAPPED_HARDWARE;
        run->engines.wants_ticks |= mapped_counter->kind == MAPPED_RING;
    }
    state->is_cold = state->cold_interval.is_open = false;
    meter_read_sources(meter, NULL, state->at_stop);
    state->sampled_events = sampled_in(run, state->at_stop);
    state->probes_at_tick = state->block->probes;
    return mapped_counters_switch(&state->mapped_counters, true, err);
}

bool heat_begin_interval(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    state->wants_intervals = true;
    readings_begin_interval(thread);
    if (!state->is_cold || state->must_stay_cold ||
        ++state->cold_intervals < INTERVALS_BEFORE_MAPPING)
        return true;

    bool is_worth_it =
        state->sampled_events < (uint64_t)EVENTS_WORTH_A_STOP * state->cold_intervals;
    state->sampled_events = state->cold_intervals = 0;
    return !is_worth_it || make_hot(thread, err);
}

bool driver_tick(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t events = 0, probes = state->block->probes;

    if (state->is_cold)
        return true;
    array_each (mapped_counter, &state->mapped_counters)
        if (mapped_counter->kind == MAPPED_RING)
            events +=
                ((const volatile struct perf_event_mmap_page *)mapped_counter->page)->data_head /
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
    bool ok = mapped_counters_switch(&driver_thread_of(thread)->mapped_counters, false, err) &&
              mapped_counters_check(&driver_thread_of(thread)->mapped_counters, err);

    forget_mapped_counters(thread);
    return ok;
}
