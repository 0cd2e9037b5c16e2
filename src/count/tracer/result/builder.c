#include "builder.h"

#include "cells.h"
#include "count/trap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct thread_sum {
    pid_t pid, tid;
    char *name;
    struct ledger *ledger;
};

static const enum call_ending endings[LEDGER_ENDINGS] = {
    [LEDGER_UNWOUND] = CALL_UNWOUND,
    [LEDGER_UNFINISHED] = CALL_UNFINISHED,
};

static void call_timed(struct run *run, const struct call_times *times)
{
    struct result_builder *builder = (struct result_builder *)run;
    struct timed_call call = {run->catalog.rows.items[times->row].name,
                              times->pid,
                              times->tid,
                              times->began_ns,
                              times->ended_ns,
                              endings[times->ending]};

    builder->on_call_failed =
        builder->on_call_failed ||
        !builder->request->on_timed_call(builder->request->context, &call, &builder->on_call_error);
}

static void call_ended(struct run *run, const struct finished_call *finished)
{
    struct result_builder *builder = (struct result_builder *)run;
    const struct tracer_request *request = builder->request;
    struct result_call call = {finished->row,
                               finished->tid,
                               finished->number,
                               endings[finished->ending],
                               cells_of_call(&builder->run, &builder->restarts, finished),
                               finished->ended_ns};

    if (run->catalog.rows.items[call.region].is_resumed)
        say_note("%s is a coroutine, whose resumptions do not say which call they belong to, so "
                 "one call's counts are n/a; -s gives the totals",
                 run->catalog.rows.items[call.region].name);
    if (request->on_call && !builder->on_call_failed) {
        builder->on_call_failed = !request->on_call(request->context, builder->result,
                                                    run->catalog.rows.items[call.region].name,
                                                    &call, &builder->on_call_error);
    }
    if (request->keep_calls)
        array_push(&builder->result->calls, call);
    else
        free(call.values);
}

/* A thread that executes a new program ends and starts again, but has one row. */
static void thread_ended(struct run *run, const struct thread *thread, const struct ledger *ledger)
{
    struct result_builder *builder = (struct result_builder *)run;
    pid_t tid = thread->tracee.tid;

    ledger_merge(builder->sum, ledger);
    builder->result->used_threads |= tid != thread->process->pid;
    if (!builder->request->keep_threads || !ledger->accounts)
        return;

    struct thread_sum *sum = map_get(&builder->threads_by_tid, (uint64_t)tid);
    if (!sum || sum->pid != thread->process->pid) {
        sum = must_alloc(1, sizeof *sum);
        *sum = (struct thread_sum){thread->process->pid, tid, NULL, run_new_ledger(run, NULL)};
        array_push(&builder->threads, sum);
        map_put(&builder->threads_by_tid, (uint64_t)tid, sum);
    }
    free(sum->name);
    sum->name = proc_thread_name(tid);
    ledger_merge(sum->ledger, ledger);
}

static void drop_times(struct run *run, const struct call_times *times)
{
    (void)run, (void)times;
}

static void drop_call(struct run *run, const struct finished_call *finished)
{
    (void)run, (void)finished;
}

static void drop_thread(struct run *run, const struct thread *thread, const struct ledger *ledger)
{
    (void)run, (void)thread, (void)ledger;
}

void builder_abandon(struct result_builder *builder)
{
    builder->run.listener.call_timed = drop_times;
    builder->run.listener.call_ended = drop_call;
    builder->run.listener.thread_ended = drop_thread;
}

void builder_init(struct result_builder *builder, const struct tracer_request *request,
                  struct result *result)
{
    struct run *run = &builder->run;

    builder->request = request;
    builder->result = result;
    run->engines.wanted = run->engines.fallback = &trap_engine;
    run->counters = request->counters;
    run->overhead.is_kept = request->raw;
    run->inheritance.is_on = request->inherit;
    run->rules.skip = request->region_count ? request->skip : 0;
    run->rules.keep_distributions = request->keep_distributions;
    run->rules.keep_tree = request->keep_tree;
    run->listener.thread_ended = thread_ended;
    run->listener.call_timed = request->on_timed_call ? call_timed : NULL;
    run->listener.shows_calls_at_once = request->on_call;
    if (request->region_count && (request->on_call || request->keep_calls))
        run->listener.call_ended = call_ended;
    run_lay_out_columns(run);
    catalog_init(&run->catalog, request->regions, request->region_count, RESULT_WHOLE_PROGRAM);
    builder->sum = run_new_ledger(run, NULL);

    array_each (event, &request->counters->events)
        array_push(&result->events, {text_copy(event->name), event->is_time});
    array_push(&result->events, {text_copy(RESULT_TIME_EVENT), true});
}

static const struct ledger_account *account_of(const struct ledger *ledger, size_t row)
{
    return row < ledger->account_room ? ledger->accounts[row] : NULL;
}

static struct result_row make_row(const struct result_builder *builder, const struct row *known,
                                  const struct ledger_account *account)
{
    struct result_row row = {
        .name = text_copy(known->name),
        .calls_doubt = known->doubt ? text_copy(known->doubt) : NULL,
        .is_missing = !known->is_found,
        .finish_rank = account && account->first_ended ? account->first_ended : UINT64_MAX,
    };

    if (account) {
        row.calls = account->calls;
        row.unwound = account->endings[LEDGER_UNWOUND];
        row.unfinished =
            builder->run.catalog.region_count ? account->endings[LEDGER_UNFINISHED] : 0;
    }
    if (builder->run.caveats.why_lost && !row.calls_doubt && builder->run.catalog.region_count)
        row.calls_doubt = text_copy(builder->run.caveats.why_lost);
    row.cells = cells_of_sums(&builder->run, &builder->restarts, known,
                              account ? account->sums : NULL, account);
    return row;
}

void builder_set_program(struct result_builder *builder, const uint64_t *gains)
{
    run_free_ledger(builder->sum);
    builder->sum = run_new_ledger(&builder->run, NULL);
    ledger_apply(builder->sum, (struct probe_action){.op = PROBE_OPEN_SPAN}, 0);
    ledger_advance(builder->sum, gains);
    ledger_finish(builder->sum, LEDGER_RETURNED);
}

/* Threads' wall times overlap, so their sum is not the program's. */
static void finish_whole_program(struct result_builder *builder, pid_t pid, uint64_t elapsed_ns)
{
    const struct ledger_account *account = account_of(builder->sum, 0);
    uint64_t gains[LEDGER_MOST_COLUMNS] = {elapsed_ns};

    for (unsigned column = 1; account && column < builder->run.rules.columns; column++)
        gains[column] = account->sums[column].total;
    builder_set_program(builder, gains);
    if (builder->request->keep_calls)
        call_ended(&builder->run, &(struct finished_call){0, pid, 1, LEDGER_RETURNED, gains, 0});
}

/* Returns whether some of the work that the row's calls start is not in them. */
static bool note_uncounted_children(const struct row *row, const struct ledger_account *account)
{
    if (account && account->has_started_goroutines)
        return true;
    if (!account || !row->has_lasting_inheritors ||
        account->outermost_calls <= row->calls_with_inheritors)
        return row->has_uncounted_inheritors;
    say_note("%s starts threads or processes that outlive the call, as a pool's do; --inherit "
             "cannot add what they do for later calls, so measure the function that they run",
             row->name);
    return true;
}

/* Every caller of a function that starts one does too, so one note names the first. */
static void note_goroutines(const struct result_builder *builder)
{
    for (size_t i = 0; i < builder->run.catalog.rows.count; i++) {
        const struct ledger_account *account = account_of(builder->sum, i);
        if (account && account->has_started_goroutines) {
            say_note("%s starts goroutines, and what they do is not counted in it, even with "
                     "--inherit; measure the function that they run",
                     builder->run.catalog.rows.items[i].name);
            return;
        }
    }
}

static void add_row(struct result_builder *builder, size_t index)
{
    const struct row *known = &builder->run.catalog.rows.items[index];
    struct result *result = builder->result;

    array_push(&result->regions, make_row(builder, known, account_of(builder->sum, index)));
    if (note_uncounted_children(known, account_of(builder->sum, index)))
        array_push(&result->uncounted_children, text_copy(known->name));
    array_each (thread, &builder->threads) {
        const struct ledger_account *account = account_of((*thread)->ledger, index);
        if (!account)
            continue;
        struct result_row row = make_row(builder, known, account);
        row.pid = (*thread)->pid;
        row.tid = (*thread)->tid;
        row.thread_name = text_copy((*thread)->name);
        array_push(&result->threads, row);
    }
}

static int compare_calls(const void *left, const void *right)
{
    return COMPARE(((const struct result_call *)left)->finish_rank,
                   ((const struct result_call *)right)->finish_rank);
}

/* Threads hand their calls over in batches. Those that end together keep their order. */
static void put_calls_in_order(struct result *result)
{
    enum { TIE_BITS = 8 };
    uint64_t earliest = UINT64_MAX, last = 0;

    array_each (call, &result->calls)
        earliest = MIN(earliest, call->finish_rank);
    array_each (call, &result->calls) {
        uint64_t rank = (call->finish_rank - earliest) << TIE_BITS;
        call->finish_rank = last =
            call > result->calls.items && call[-1].tid == call->tid ? MAX(rank, last + 1) : rank;
    }
    array_sort(&result->calls, compare_calls);
}

/* A glob's rows were made as its functions were found; here they go in the glob's place. */
static void add_rows_as_asked(struct result_builder *builder)
{
    const struct catalog *catalog = &builder->run.catalog;
    uint32_t *places = must_alloc(catalog->rows.count, sizeof *places);
    ARRAY(uint64_t) order = {0};

    for (size_t i = 0; i < catalog->rows.count; i++)
        array_push(&order, key_pair((uint32_t)catalog->rows.items[i].region, (uint32_t)i));
    array_sort(&order, compare_addresses);
    for (size_t region = 0, next = 0; region < MAX(catalog->region_count, 1); region++) {
        for (; next < order.count && order.items[next] >> 32 == region; next++) {
            uint32_t i = (uint32_t)order.items[next];
            places[i] = (uint32_t)builder->result->regions.count;
            add_row(builder, i);
        }
        if (catalog->region_count && !catalog->is_found[region] &&
            region_is_glob(catalog->regions[region])) {
            struct row unmatched = {.name = (char *)region_text(catalog->regions[region])};
            array_push(&builder->result->regions, make_row(builder, &unmatched, NULL));
        }
    }
    array_each (call, &builder->result->calls)
        call->region = places[call->region];
    put_calls_in_order(builder->result);
    builder_add_tree(builder, places);
    array_free(&order);
    free(places);
}

void builder_finish(struct result_builder *builder, pid_t pid, uint64_t elapsed_ns)
{
    struct result *result = builder->result;
    image_list images = {0};

    if (!builder->run.catalog.region_count)
        finish_whole_program(builder, pid, elapsed_ns);
    add_rows_as_asked(builder);
    note_goroutines(builder);
    if (builder->run.caveats.lack) {
        char *reason = text_format("they lack %s", builder->run.caveats.lack);
        result_doubt_rows(result, reason);
        free(reason);
    }
    image_cache_list(&builder->run.image_cache, &images);
    array_each (image, &images) {
        const struct image_facts *facts = image_facts(*image);
        array_push(&result->objects,
                   {text_copy(facts->path), facts->build_id ? text_copy(facts->build_id) : NULL});
    }
    array_free(&images);
    result->is_raw = builder->run.overhead.is_kept;
    result->skipped_calls = builder->run.rules.skip;
}

void builder_free(struct result_builder *builder)
{
    array_each (thread, &builder->threads) {
        run_free_ledger((*thread)->ledger);
        free((*thread)->name);
        free(*thread);
    }
    array_free(&builder->threads);
    map_free(&builder->threads_by_tid);
    run_free_ledger(builder->sum);
    restarts_free(&builder->restarts);
    run_free(&builder->run);
}
