/* The loop that hands rounds to jobs, and passes their rows on in order. */
#include "state.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static const uint64_t NEVER = UINT64_MAX;
/* How long a pipe on standard input has to start, before the runs go ahead without it. */
static const uint64_t INPUT_PATIENCE_NS = MILLISECONDS(50);

struct phase {
    struct cycle *cycle;
    bool is_warmup;
    uint64_t all, started, finished, written; /* rounds */
    uint64_t new_first;                       /* of those started */
    struct map waiting;                       /* finished rounds by number, until their turn */
    uint64_t began_ns;
    unsigned short random[3];
};

static void stop(struct cycle *cycle, const struct error *why, int signal)
{
    if (cycle->is_stopping)
        return;
    cycle->is_stopping = true;
    cycle->failure = *why;
    array_each (job, &cycle->jobs)
        runner_cancel(&job->runner, signal);
}

static void stop_if_signalled(struct cycle *cycle)
{
    int signal = signals_take(&cycle->signals);
    struct error err;

    if (!signal)
        return;
    error_set(&err, "stopped by a signal (%s)", strsignal(signal));
    err.status = 128 + signal;
    stop(cycle, &err, signal);
}

static void free_round(struct round *round)
{
    for (enum side side = 0; round && side < SIDES; side++)
        measurements_free(&round->runs[side].set);
    free(round);
}

/* ---- Starting ---- */

/* A shuffle in which each side goes first equally often, since the order may matter. */
static enum side draw_first(struct phase *phase)
{
    uint64_t left = phase->all - phase->started, new_left = phase->all / 2 - phase->new_first;

    if (side_count(phase->cycle->request) == 1 ||
        erand48(phase->random) * (double)left >= (double)new_left)
        return BASE;
    phase->new_first++;
    return NEW;
}

static void start_run(struct phase *phase, struct job *job)
{
    struct cycle *cycle = phase->cycle;
    struct error err;

    if (!job->round) {
        job->round = must_alloc(1, sizeof *job->round);
        job->round->first = draw_first(phase);
        job->round->number = ++phase->started;
        job->round->is_warmup = phase->is_warmup;
        job->round->cpu = pinning_cpu(cycle, job);
    }
    job->run = ++cycle->runs_started;

    struct run_order order = {cycle->request, round_side(job->round, job->round->finished),
                              job->round->cpu, &cycle->input, &cycle->signals};
    if (!runner_start(&job->runner, &order, &err))
        stop(cycle, &err, SIGTERM);
}

/* Runs wait while a pipe is being stored, so that they are all given a file. */
static uint64_t input_ready_ns(const struct phase *phase)
{
    const struct cycle *cycle = phase->cycle;

    if (!cycle->input.is_awaited)
        return 0;
    if (!cycle->input.has_begun)
        return cycle->runs_started ? 0 : phase->began_ns + INPUT_PATIENCE_NS;
    return NEVER;
}

/* Returns when to try again. */
static uint64_t start_what_is_due(struct phase *phase)
{
    struct cycle *cycle = phase->cycle;
    uint64_t next_ns = NEVER;

    array_each (job, &cycle->jobs) {
        if (cycle->is_stopping || job->runner.pid ||
            (!job->round && (phase->started == phase->all || !pinning_lets_start(cycle, job))))
            continue;
        uint64_t due_ns = MAX(job->rests_until_ns, input_ready_ns(phase));
        if (due_ns <= clock_now_ns())
            start_run(phase, job);
        else
            next_ns = MIN(next_ns, due_ns);
    }
    return next_ns;
}

/* ---- Finishing ---- */

/* A reader that has stalled must not make us deaf to signals. */
static bool await_reader(struct cycle *cycle)
{
    struct pollfd watched[] = {{STDOUT_FILENO, POLLOUT, 0}, {cycle->signals.fd, POLLIN, 0}};

    if (!cycle->tsv || cycle->request->tsv_path)
        return true;
    return poll(watched, COUNT_OF(watched), cycle->is_stopping ? 0 : -1) < 0 || watched[0].revents;
}

static void write_round(struct cycle *cycle, const struct round *round)
{
    struct error err;

    if (!await_reader(cycle)) {
        stop_if_signalled(cycle);
        return;
    }
    progress_clear(&cycle->progress);
    rows_add(&cycle->rows, round);
    if (cycle->tsv && !output_flush(cycle->tsv, &err))
        stop(cycle, &err, SIGTERM);
}

/* With `past_gaps`, also those that follow a round which will never finish. */
static void write_rounds_in_turn(struct phase *phase, bool past_gaps)
{
    while (phase->waiting.count) {
        struct round *round = map_remove(&phase->waiting, phase->written + 1);
        if (!round && !past_gaps)
            return;
        phase->written++;
        if (round && !round->is_warmup)
            write_round(phase->cycle, round);
        free_round(round);
    }
}

static void explain_failure(const struct cycle *cycle, const struct round *round, enum side side,
                            struct error *err)
{
    const struct measured_run *run = &round->runs[side];
    int signal = run->exit_status - 128;

    error_set(err, "%s %" PRIu64, round->is_warmup ? "warm-up run" : "run", round->number);
    if (side_count(cycle->request) > 1)
        error_append(err, " of the %s command", side_name(side));
    if (run->has_failed)
        error_append(err, ": %s", run->failure.text);
    else
        error_append(err, " failed with status %d", run->exit_status);
    if (!run->has_failed && signal > 0 && signal < NSIG)
        error_append(err, " (%s)", strsignal(signal));
    err->status = run->has_failed ? run->failure.status : run->exit_status;
    if (!run->has_failed && cycle->request->hides_run_status)
        err->status = STATUS_FAILED;
}

/* False if the run gives no row. */
static bool judge_run(struct cycle *cycle, const struct job *job, enum side side)
{
    const struct measured_run *run = &job->round->runs[side];
    struct error err;

    stop_if_signalled(cycle);
    if (cycle->is_stopping)
        return false;
    if (!run->has_failed && run->exit_status == 0)
        return true;
    progress_clear(&cycle->progress);
    runner_show_output(&job->runner, stderr);
    rows_note_failure(&cycle->rows, side, run);
    explain_failure(cycle, job->round, side, &err);
    stop(cycle, &err, SIGTERM);
    return false;
}

static void finish_run(struct phase *phase, struct job *job)
{
    struct cycle *cycle = phase->cycle;
    struct round *round = job->round;
    enum side side = round_side(round, round->finished);

    runner_finish(&job->runner, &round->runs[side]);
    bool counts = judge_run(cycle, job, side);
    runner_close(&job->runner);
    job->rests_until_ns = clock_now_ns() + cycle->request->sleep_ns;
    if (!counts || ++round->finished < side_count(cycle->request))
        return;
    pinning_learn(cycle, round);
    map_put(&phase->waiting, round->number, round);
    job->round = NULL;
    phase->finished++;
    write_rounds_in_turn(phase, false);
}

/* ---- Waiting ---- */

static void take_input(struct phase *phase)
{
    struct cycle *cycle = phase->cycle;
    struct error err;

    if (!input_read(&cycle->input, &err))
        stop(cycle, &err, SIGTERM);
}

enum { WATCH_SIGNALS, WATCH_INPUT, WATCH_JOBS };

/* Returns false if nothing came in time. */
static bool handle_events(struct phase *phase, uint64_t until_ns)
{
    struct cycle *cycle = phase->cycle;
    struct pollfd watched[WATCH_JOBS + CYCLE_MOST_JOBS];
    bool awaits_input = cycle->input.is_awaited && !cycle->is_stopping;
    uint64_t now = clock_now_ns(), wait_ns = MAX(until_ns, now) - now;
    struct timespec timeout = {(time_t)(wait_ns / SECONDS(1)), (long)(wait_ns % SECONDS(1))};
    struct error err;

    watched[WATCH_SIGNALS] = (struct pollfd){cycle->signals.fd, POLLIN, 0};
    watched[WATCH_INPUT] = (struct pollfd){awaits_input ? STDIN_FILENO : -1, POLLIN, 0};
    for (size_t i = 0; i < cycle->jobs.count; i++) {
        const struct runner *runner = &cycle->jobs.items[i].runner;
        watched[WATCH_JOBS + i] = (struct pollfd){runner->pid ? runner->messages : -1, POLLIN, 0};
    }

    int ready = ppoll(watched, WATCH_JOBS + cycle->jobs.count, &timeout, NULL);
    if (ready < 0 && errno != EINTR) {
        error_from_errno(&err, "cannot wait for the runs");
        stop(cycle, &err, SIGTERM);
    }
    stop_if_signalled(cycle);
    if (watched[WATCH_INPUT].revents)
        take_input(phase);
    for (size_t i = 0; i < cycle->jobs.count; i++) {
        struct job *job = &cycle->jobs.items[i];
        if (watched[WATCH_JOBS + i].revents &&
            !progress_relay_message(&cycle->progress, job->run, job->runner.messages))
            finish_run(phase, job);
    }
    return ready != 0;
}

static bool is_busy(const struct cycle *cycle)
{
    array_each (job, &cycle->jobs)
        if (job->runner.pid)
            return true;
    return false;
}

static void show_progress(struct phase *phase)
{
    struct cycle *cycle = phase->cycle;
    const char *counted = side_count(cycle->request) > 1 ? "pairs" : "runs";

    if (!cycle->is_stopping)
        progress_show(&cycle->progress, phase->is_warmup ? "warm-ups" : counted, phase->finished,
                      phase->all, phase->began_ns);
}

static void wait_for_input(struct phase *phase)
{
    if (handle_events(phase, clock_now_ns() + SECONDS(1)))
        return;
    progress_clear(&phase->cycle->progress);
    say_note("waiting for standard input to end, so that every run gets all of it; "
             "</dev/null does without it");
}

void cycle_make_rounds(struct cycle *cycle, bool is_warmup)
{
    uint64_t now = clock_now_ns();
    struct phase phase = {
        .cycle = cycle,
        .is_warmup = is_warmup,
        .all = is_warmup ? cycle->request->warmups : cycle->request->runs,
        .began_ns = now,
        .random = {(unsigned short)(now >> 32), (unsigned short)now, (unsigned short)(now >> 16)},
    };

    while (cycle->is_stopping ? is_busy(cycle) : phase.finished < phase.all) {
        uint64_t next_ns = start_what_is_due(&phase);

        if (is_busy(cycle) || next_ns != NEVER)
            handle_events(&phase, next_ns);
        else if (!cycle->is_stopping)
            wait_for_input(&phase);
        if (phase.finished < phase.all)
            show_progress(&phase);
    }
    write_rounds_in_turn(&phase, true);
    map_free(&phase.waiting);
    array_each (job, &cycle->jobs) {
        free_round(job->round);
        job->round = NULL;
    }
}
