/* From the ledgers' columns to a result's cells: scaling, and how far each number can be trusted.
 */
#include "tally.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct thread_sum {
    pid_t pid, tid;
    char *name;
    struct ledger *ledger;
};

/* What is known of a call, or of all of a row's calls. */
struct evidence {
    uint64_t columns[LEDGER_MOST_COLUMNS];
    const struct run *run;
    bool has_moved, has_missed, is_too_short;
};

static const struct counter_event wall_time = {.is_time = true};

static const struct counter_event *event_at(const struct tally *tally, size_t index)
{
    const struct counter_plan *plan = tally->run.counters;

    return index < plan->events.count ? &plan->events.items[index] : &wall_time;
}

static bool is_too_short(const struct tally *tally, const uint64_t *columns)
{
    return ledger_is_too_short(columns[0], columns[tally->run.rules.columns - 1]);
}

static uint64_t scaled(const struct counter_event *event, const uint64_t *columns)
{
    const uint64_t *times = &columns[event->enabled_column];

    if (!event->enabled_column || !times[1])
        return columns[event->column];
    return ledger_scale(columns[event->column], times[0], times[1]);
}

static enum certainty judge(const struct counter_event *event, const struct evidence *evidence,
                            const char **reason)
{
    const uint64_t *times = &evidence->columns[event->enabled_column];
    bool was_shared = event->enabled_column && times[1] < times[0];

    *reason = event->unavailable;
    if (!*reason && event == &wall_time && evidence->run->counters->is_exact)
        *reason = COUNTER_NOT_UNDER_EXACT;
    if (!*reason)
        *reason = evidence->run->why_lost;
    if (!*reason && evidence->has_moved)
        *reason = "a goroutine changed threads inside the region, and counters follow threads; "
                  "call runtime.LockOSThread before it";
    if (!*reason && was_shared && times[1] == 0)
        *reason = "it was never on a counter during the region; ask for fewer events at once";
    if (*reason)
        return VALUE_MISSING;

    if (evidence->has_missed)
        *reason = "the end of some calls could not be seen: they were left by a jump that fnstat "
                  "does not know, or tail-called on behalf of code made at run time";
    else if (event->exact && evidence->run->has_go)
        *reason = "Go may run its scheduler and other goroutines in the thread, or move the call "
                  "to another";
    else if (was_shared)
        *reason = "it could be counted for only part of the time, as when events share a counter, "
                  "and is scaled up";
    else if (event->is_time && evidence->is_too_short)
        *reason = "the region, or those inside it, are too short for the probes to resolve";
    return *reason ? VALUE_ESTIMATED : VALUE_MEASURED;
}

static const enum call_ending endings[LEDGER_ENDINGS] = {
    [LEDGER_UNWOUND] = CALL_UNWOUND,
    [LEDGER_UNFINISHED] = CALL_UNFINISHED,
};

static void call_timed(struct run *run, const struct call_times *times)
{
    struct tally *tally = (struct tally *)run;
    struct timed_call call = {run->catalog.rows.items[times->row].name,
                              times->pid,
                              times->tid,
                              times->began_ns,
                              times->ended_ns,
                              endings[times->ending]};

    tally->on_call_failed =
        tally->on_call_failed ||
        !tally->request->on_timed_call(tally->request->context, &call, &tally->on_call_error);
}

static void call_ended(struct run *run, const struct finished_call *finished)
{
    struct tally *tally = (struct tally *)run;
    const struct monitor_request *request = tally->request;
    size_t event_count = tally->result->events.count;
    struct evidence evidence = {
        .run = run,
        .has_moved = finished->ending == LEDGER_MOVED,
        .has_missed = finished->ending == LEDGER_MISSED,
        .is_too_short = is_too_short(tally, finished->columns),
    };
    struct result_call call = {finished->row,
                               finished->tid,
                               finished->number,
                               endings[finished->ending],
                               must_alloc(event_count, sizeof(struct call_value)),
                               finished->ended_ns};

    memcpy(evidence.columns, finished->columns, run->rules.columns * sizeof(uint64_t));
    for (size_t i = 0; i < event_count; i++) {
        const char *reason = NULL;
        call.values[i].certainty = judge(event_at(tally, i), &evidence, &reason);
        if (call.values[i].certainty != VALUE_MISSING)
            call.values[i].count = scaled(event_at(tally, i), evidence.columns);
    }
    if (request->on_call && !tally->on_call_failed) {
        tally->on_call_failed = !request->on_call(request->context, tally->result,
                                                  run->catalog.rows.items[call.region].name, &call,
                                                  &tally->on_call_error);
    }
    if (request->keep_calls)
        array_push(&tally->result->calls, call);
    else
        free(call.values);
}

/* A thread that executes a new program ends and starts again, but has one row. */
static void thread_ended(struct run *run, const struct thread *thread, const struct ledger *ledger)
{
    struct tally *tally = (struct tally *)run;
    pid_t tid = thread->tracee.tid;

    ledger_merge(tally->sum, ledger);
    if (!tally->request->keep_threads || !ledger->accounts)
        return;

    struct thread_sum *sum = map_get(&tally->threads_by_tid, (uint64_t)tid);
    if (!sum || sum->pid != thread->process->pid) {
        sum = must_alloc(1, sizeof *sum);
        *sum = (struct thread_sum){thread->process->pid, tid, NULL, run_new_ledger(run, NULL)};
        array_push(&tally->threads, sum);
        map_put(&tally->threads_by_tid, (uint64_t)tid, sum);
    }
    free(sum->name);
    sum->name = proc_thread_name(tid);
    ledger_merge(sum->ledger, ledger);
}

void tally_init(struct tally *tally, const struct monitor_request *request, struct result *result)
{
    struct run *run = &tally->run;

    tally->request = request;
    tally->result = result;
    run->counters = request->counters;
    run->raw = request->raw;
    run->rules.skip = request->region_count ? request->skip : 0;
    run->rules.keep_spreads = request->keep_distributions;
    run->rules.keep_tree = request->keep_tree;
    run->thread_ended = thread_ended;
    run->call_timed = request->on_timed_call ? call_timed : NULL;
    run->shows_calls_at_once = request->on_call;
    if (request->region_count && (request->on_call || request->keep_calls))
        run->call_ended = call_ended;
    run_lay_out_columns(run);
    catalog_init(&run->catalog, request->regions, request->region_count, RESULT_WHOLE_PROGRAM);
    tally->sum = run_new_ledger(run, NULL);

    array_each (event, &request->counters->events)
        array_push(&result->events, {text_copy(event->name), event->is_time});
    array_push(&result->events, {text_copy(RESULT_TIME_EVENT), true});
}

static void fill_distribution(struct result_cell *cell, const struct ledger_spread *spread,
                              uint64_t calls)
{
    if (!spread->samples)
        return;
    cell->samples = spread->samples;
    cell->mean = (cell->total + calls / 2) / calls;
    cell->min = spread->min;
    cell->p50 = ledger_percentile(spread, 50);
    cell->p99 = ledger_percentile(spread, 99);
    cell->max = spread->max;
    cell->max_call = spread->max_call;
}

/* `sums` is NULL for a region that never ran; `account` is NULL for a node of the tree too. */
static struct result_cell *make_cells(const struct tally *tally, const struct ledger_sums *sums,
                                      const struct ledger_account *account, bool is_missing)
{
    struct result_cell *cells = must_alloc(tally->result->events.count, sizeof *cells);
    struct evidence totals = {.run = &tally->run};
    uint64_t selves[LEDGER_MOST_COLUMNS] = {0};

    for (unsigned column = 0; sums && column < tally->run.rules.columns; column++) {
        totals.columns[column] = sums[column].total;
        /* A region's own share of the time may have had no turn on the counters. */
        selves[column] = tally->run.is_group_time[column] ? sums[column].total : sums[column].self;
    }
    totals.is_too_short = sums && !account
                              ? is_too_short(tally, totals.columns)
                              : account && account->outermost_calls &&
                                    (account->short_calls > account->outermost_calls / 2 ||
                                     is_too_short(tally, totals.columns));
    totals.has_moved = account && account->endings[LEDGER_MOVED];
    totals.has_missed = account && account->endings[LEDGER_MISSED];

    for (size_t i = 0; i < tally->result->events.count; i++) {
        const struct counter_event *event = event_at(tally, i);
        struct result_cell *cell = &cells[i];
        const char *reason = "the region was not found";
        cell->certainty = is_missing ? VALUE_MISSING : judge(event, &totals, &reason);
        cell->reason = reason && (account || !sums) ? text_copy(reason) : NULL;
        if (cell->certainty == VALUE_MISSING)
            continue;
        cell->total = scaled(event, totals.columns);
        cell->self = MIN(scaled(event, selves), cell->total);
        if (account && account->spreads)
            fill_distribution(cell, &account->spreads[event->column], account->outermost_calls);
    }
    return cells;
}

static const struct ledger_account *account_of(const struct ledger *ledger, size_t row)
{
    return row < ledger->account_room ? ledger->accounts[row] : NULL;
}

static struct result_row make_row(const struct tally *tally, const struct row *known,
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
        row.unfinished = tally->run.catalog.region_count ? account->endings[LEDGER_UNFINISHED] : 0;
    }
    if (tally->run.why_lost && !row.calls_doubt && tally->run.catalog.region_count)
        row.calls_doubt = text_copy(tally->run.why_lost);
    row.cells = make_cells(tally, account ? account->sums : NULL, account, row.is_missing);
    return row;
}

void tally_set_program(struct tally *tally, const uint64_t *gains)
{
    run_free_ledger(tally->sum);
    tally->sum = run_new_ledger(&tally->run, NULL);
    ledger_apply(tally->sum, (struct ledger_action){.op = LEDGER_OPEN_SPAN}, 0);
    ledger_advance(tally->sum, gains);
    ledger_finish(tally->sum, LEDGER_RETURNED);
}

/* Threads' wall times overlap, so their sum is not the program's. */
static void finish_whole_program(struct tally *tally, pid_t pid, uint64_t elapsed_ns)
{
    const struct ledger_account *account = account_of(tally->sum, 0);
    uint64_t gains[LEDGER_MOST_COLUMNS] = {elapsed_ns};

    for (unsigned column = 1; account && column < tally->run.rules.columns; column++)
        gains[column] = account->sums[column].total;
    tally_set_program(tally, gains);
    if (tally->request->keep_calls)
        call_ended(&tally->run, &(struct finished_call){0, pid, 1, LEDGER_RETURNED, gains, 0});
}

static void add_row(struct tally *tally, size_t index)
{
    const struct row *known = &tally->run.catalog.rows.items[index];
    struct result *result = tally->result;

    array_push(&result->regions, make_row(tally, known, account_of(tally->sum, index)));
    array_each (thread, &tally->threads) {
        const struct ledger_account *account = account_of((*thread)->ledger, index);
        if (!account)
            continue;
        struct result_row row = make_row(tally, known, account);
        row.pid = (*thread)->pid;
        row.tid = (*thread)->tid;
        row.thread_name = text_copy((*thread)->name);
        array_push(&result->threads, row);
    }
}

/* Children are made after their parents, so going backwards sums each subtree before it is used. */
static struct ledger_sums *sum_subtrees(struct ledger_node *const *nodes, size_t count,
                                        unsigned columns)
{
    struct ledger_sums *sums = must_alloc((count + 1) * columns, sizeof *sums);

    for (size_t number = count; number > 0; number--) {
        const struct ledger_node *node = nodes[number - 1];
        for (unsigned column = 0; column < columns; column++) {
            struct ledger_sums *own = &sums[number * columns + column];
            own->self = node->self[column];
            own->total += own->self;
            sums[(size_t)node->parent_number * columns + column].total += own->total;
        }
    }
    return sums;
}

static void add_tree(struct tally *tally, const uint32_t *places)
{
    unsigned columns = tally->run.rules.columns;
    ARRAY(struct ledger_node *) nodes = {0};
    struct ledger_node *node = NULL;

    for (node = tally->sum->first_node; node; node = node->next) {
        array_push(&nodes, node);
        node->child = NULL;
    }
    /* Searching has shuffled the siblings, so they are linked again as they were made. */
    for (size_t i = nodes.count; i-- > 0;) {
        struct ledger_node **first =
            nodes.items[i]->parent ? &nodes.items[i]->parent->child : &node;
        nodes.items[i]->sibling = *first;
        *first = nodes.items[i];
    }

    struct ledger_sums *sums = sum_subtrees(nodes.items, nodes.count, columns);
    for (uint32_t depth = 0; node;) {
        array_push(&tally->result->tree,
                   {places[node->region], depth, node->calls,
                    make_cells(tally, &sums[(size_t)node->number * columns], NULL, false)});
        if (node->child) {
            node = node->child;
            depth++;
            continue;
        }
        for (; node && !node->sibling; depth--)
            node = node->parent;
        node = node ? node->sibling : NULL;
    }
    free(sums);
    array_free(&nodes);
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
static void add_rows_as_asked(struct tally *tally)
{
    const struct catalog *catalog = &tally->run.catalog;
    uint32_t *places = must_alloc(catalog->rows.count, sizeof *places);

    for (size_t region = 0; region < MAX(catalog->region_count, 1); region++) {
        for (size_t i = 0; i < catalog->rows.count; i++) {
            if (catalog->rows.items[i].region != region)
                continue;
            places[i] = (uint32_t)tally->result->regions.count;
            add_row(tally, i);
        }
        if (catalog->region_count && !catalog->is_found[region] &&
            region_is_glob(catalog->regions[region])) {
            struct row unmatched = {.name = (char *)region_text(catalog->regions[region])};
            array_push(&tally->result->regions, make_row(tally, &unmatched, NULL));
        }
    }
    array_each (call, &tally->result->calls)
        call->region = places[call->region];
    put_calls_in_order(tally->result);
    add_tree(tally, places);
    free(places);
}

void tally_finish(struct tally *tally, pid_t pid, uint64_t elapsed_ns)
{
    struct result *result = tally->result;

    if (!tally->run.catalog.region_count)
        finish_whole_program(tally, pid, elapsed_ns);
    add_rows_as_asked(tally);
    array_each (holder, &tally->run.catalog.holders) {
        const struct image_facts *facts = image_facts(*holder);
        array_push(&result->objects,
                   {text_copy(facts->path), facts->build_id ? text_copy(facts->build_id) : NULL});
    }
    result->is_raw = tally->run.raw;
    result->skipped_calls = tally->run.rules.skip;
}

void tally_free(struct tally *tally)
{
    array_each (thread, &tally->threads) {
        run_free_ledger((*thread)->ledger);
        free((*thread)->name);
        free(*thread);
    }
    array_free(&tally->threads);
    map_free(&tally->threads_by_tid);
    run_free_ledger(tally->sum);
    run_free(&tally->run);
}
