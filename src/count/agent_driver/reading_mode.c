#include "reading_mode.h"

#include "linux/space/undumpable.h"
#include "pool.h"

#include <errno.h>
#include <stdlib.h>

enum {
    INTERVALS_BEFORE_MAPPING = 16, /* about what mapping the counters costs */
    EVENTS_WORTH_A_STOP = 20,
    FEWEST_EVENTS_TO_TAKE_OVER = 500,
};

static uint64_t sampled_in(const struct run *run, const uint64_t *values)
{
    uint64_t events = 0;

    array_each (event, &run->counters->events)
        if (!event->unavailable && event->is_sampled)
            events += values[event->column];
    return events;
}

void reading_mode_note_events(struct thread *thread, const uint64_t *gains)
{
    driver_thread_of(thread)->sampled_events += sampled_in(program_of(thread)->run, gains);
}

bool reading_mode_take_over(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t values[LEDGER_MOST_COLUMNS];

    reader_read_sources(&state->reader, NULL, values);
    for (unsigned column = 0; column < state->reader.columns; column++)
        state->reader.adjustments[column] += values[column];
    state->reader.source_count = state->reader.ring_count = 0;
    state->tracer_reads = state->wants_intervals = true;
    state->should_take_over = false;
    state->sampled_events = state->intervals_read = 0;
    return mapped_counters_switch(&state->mapped_counters, false, err);
}

static void forget_mapped_counters(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);

    array_each (mapping, &state->mappings)
        array_push(&driver_program_of(program_of(thread))->stale, *mapping);
    array_free(&state->mappings);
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
    for (size_t i = 0; ok && i < state->mapped_counters.count; i++)
        array_push(&state->mappings, {files[i].address, files[i].address + files[i].size});
    if (!ok)
        forget_mapped_counters(thread);
    free(files);
    return ok;
}

/* The agent is about to mark the reader, so the readings need not go on from where they were. */
static bool hand_over(struct thread *thread, struct error *err)
{
    static bool has_told; /* the reason may name the thread, and so differ each time */
    static const uint16_t kinds[] = {
        [MAPPED_SWITCHES] = READER_SWITCHES,
        [MAPPED_RING] = READER_RING,
        [MAPPED_HARDWARE] = READER_HARDWARE,
    };
    struct run *run = program_of(thread)->run;
    struct driver_thread *state = driver_thread_of(thread);
    struct counter_reader *reader = &state->reader;

    interval_close(thread);
    if (!state->mappings.count && !open_mapped_counters(thread, err)) {
        if (err->number != ESRCH && !has_told)
            say_note("some threads stop at each probe, which is slow, because they cannot read "
                     "their own counters: %s",
                     err->text);
        has_told |= err->number != ESRCH;
        state->cannot_map = true;
        return err->number != ESRCH;
    }
    array_each (counter, &state->mapped_counters) {
        reader->sources[reader->source_count++] =
            (struct reader_source){counter->page, kinds[counter->kind], (uint16_t)counter->column,
                                   .enabled_column = (uint16_t)counter->enabled_column};
        reader->ring_count += counter->kind != MAPPED_HARDWARE;
        run->engines.wants_ticks |= counter->kind == MAPPED_RING;
    }
    state->tracer_reads = state->read_interval.is_open = false;
    reader_read_sources(reader, NULL, state->at_stop);
    state->sampled_events = sampled_in(run, state->at_stop);
    state->probes_at_tick = state->shared->own.probes;
    return mapped_counters_switch(&state->mapped_counters, true, err);
}

bool reading_mode_choose(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);

    state->wants_intervals = true;
    if (!state->tracer_reads || state->cannot_map ||
        ++state->intervals_read < INTERVALS_BEFORE_MAPPING)
        return true;

    bool is_worth_it =
        state->sampled_events < (uint64_t)EVENTS_WORTH_A_STOP * state->intervals_read;
    state->sampled_events = state->intervals_read = 0;
    return !is_worth_it || hand_over(thread, err);
}

bool driver_tick(struct thread *thread, struct error *err)
{
    struct driver_thread *state = driver_thread_of(thread);
    uint64_t events = 0, probes = state->shared->own.probes;

    if (state->tracer_reads)
        return true;
    array_each (counter, &state->mapped_counters)
        if (counter->kind == MAPPED_RING)
            events += ((const volatile struct perf_event_mmap_page *)counter->page)->data_head /
                      sizeof(struct perf_event_header);
    state->should_take_over |=
        events - state->sampled_events >
        FEWEST_EVENTS_TO_TAKE_OVER + (probes - state->probes_at_tick) * 2 * EVENTS_WORTH_A_STOP;
    state->sampled_events = events;
    state->probes_at_tick = probes;
    return !state->should_take_over || tracee_interrupt(&thread->tracee, err);
}

bool reading_mode_end(struct thread *thread, struct error *err)
{
    bool ok = mapped_counters_switch(&driver_thread_of(thread)->mapped_counters, false, err) &&
              mapped_counters_check(&driver_thread_of(thread)->mapped_counters, err);

    forget_mapped_counters(thread);
    return ok;
}
