/* Setting a cycle up, and winding it down. */
#include "descriptors.h"
#include "state.h"

#include <inttypes.h>
#include <stdlib.h>

static char *command_text(char *const *command)
{
    size_t count = 0;

    while (command[count])
        count++;
    return text_for_shell(command, count);
}

static void announce(const struct cycle *cycle)
{
    const struct cycle_request *request = cycle->request;

    fprintf(stderr, "fnstat: %" PRIu64 " %s%s after %" PRIu64 " to warm up, ", request->runs,
            side_count(request) > 1 ? "shuffled pair" : "run", request->runs == 1 ? "" : "s",
            request->warmups);
    if (request->no_pin) {
        fprintf(stderr, "%zu at a time, not pinned", cycle->jobs.count);
    } else {
        fputs(cycle->jobs.count > 1 ? "on CPUs " : "on CPU ", stderr);
        array_each (job, &cycle->jobs)
            fprintf(stderr, "%s%d", job == cycle->jobs.items ? "" : ", ", job->cpu);
        if (cycle->pinning == PINNING_UNDECIDED)
            fputs(" if the program is serial", stderr);
    }
    fputc('\n', stderr);

    if (request->has_regions)
        say_note("the whole program's columns are n/a, since with regions they would hold the cost "
                 "of the probes; measure them in a cycle without -r");
    else if (!runs_undisturbed(request))
        say_note("the whole program's times and rates are n/a, since they would be those of the "
                 "translated code");
}

static bool prepare(struct cycle *cycle, struct error *err)
{
    const struct cycle_request *request = cycle->request;

    if (request->writes_tsv) {
        cycle->tsv = output_open(request->tsv_path, err);
        if (!cycle->tsv)
            return false;
        cycle->rows.out = output_stream(cycle->tsv);
    }
    return pinning_make_jobs(cycle, err) && input_open(&cycle->input, err) &&
           signals_catch(&cycle->signals, err);
}

static void tell_what_was_kept(const struct cycle *cycle, struct error *err)
{
    const struct cycle_request *request = cycle->request;

    if (cycle->rows.rounds)
        error_append(err, "; %" PRIu64 " of %" PRIu64 " %s were measured", cycle->rows.rounds,
                     request->runs, side_count(request) > 1 ? "pairs" : "runs");
    else if (request->tsv_path)
        error_append(err, "; %s is left as it was", request->tsv_path);
}

static bool conclude(struct cycle *cycle, struct error *err)
{
    rows_finish(&cycle->rows);

    bool is_saved = !cycle->tsv || !cycle->rows.rounds || output_commit(cycle->tsv, err);

    rows_summarise(&cycle->rows, stderr);
    if (!cycle->is_stopping)
        return is_saved;
    if (!is_saved && !error_repeats(err, &cycle->failure))
        say_error(err);
    *err = cycle->failure;
    if (is_saved)
        tell_what_was_kept(cycle, err);
    return false;
}

static bool run_prepared(struct cycle *cycle, struct error *err)
{
    announce(cycle);
    progress_open(&cycle->progress, cycle->request->show_output);
    cycle_make_rounds(cycle, true);
    cycle_make_rounds(cycle, false);
    progress_close(&cycle->progress);
    return conclude(cycle, err);
}

bool cycle_run(const struct cycle_request *request, struct measurements sets[SIDES],
               struct error *err)
{
    struct cycle cycle = {
        .request = request,
        .signals.fd = -1,
        .input = INPUT_CLOSED,
        .rows = {.request = request, .sets = sets},
    };

    for (enum side side = 0; side < side_count(request); side++)
        sets[side].name = command_text(request->commands[side]);

    bool ok = prepare(&cycle, err) && run_prepared(&cycle, err);
    rows_free(&cycle.rows);
    array_free(&cycle.jobs);
    output_close(cycle.tsv);
    input_close(&cycle.input);
    close_descriptor(&cycle.signals.fd);
    return ok;
}
