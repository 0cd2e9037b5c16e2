/* What all threads of a run share, and the ledgers that we keep for them. */
#include "engine.h"

#include <stdlib.h>

_Static_assert((int)COUNTER_MOST_COLUMNS < (int)LEDGER_MOST_COLUMNS, "one more is for our cost");

struct own_ledger {
    struct ledger ledger;
    struct run *run;
    pid_t tid;
    ARRAY(void *) blocks;
};

void run_lay_out_columns(struct run *run)
{
    run->rules.columns = run->counters->column_count + 1;
    run->is_clock[0] = true;
    array_each (event, &run->counters->events) {
        if (event->unavailable)
            continue;
        run->is_clock[event->column] = event->is_time;
        run->counts_stops[event->column] = event->counts_stops;
        run->rules.enabled_column[event->column] = (uint8_t)event->enabled_column;
        if (event->enabled_column)
            run->is_group_time[event->enabled_column] =
                run->is_group_time[event->enabled_column + 1] = true;
    }
}

void run_free(struct run *run)
{
    catalog_free(&run->catalog);
    shelf_free(&run->shelf);
    array_free(&run->call_numbers);
}

static void *allocate(struct ledger *ledger, size_t size)
{
    struct own_ledger *own = (struct own_ledger *)ledger;
    void *block = must_alloc(size, 1);

    array_push(&own->blocks, block);
    return block;
}

static uint64_t next_number(struct ledger *ledger, uint32_t row)
{
    struct run *run = ((struct own_ledger *)ledger)->run;

    while (run->call_numbers.count <= row)
        array_push(&run->call_numbers, 0);
    return ++run->call_numbers.items[row];
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    struct own_ledger *own = (struct own_ledger *)ledger;
    uint64_t columns[LEDGER_MOST_COLUMNS];
    struct finished_call call = {account->region, own->tid, account->number, ending, columns};

    if (!own->run->call_ended)
        return;
    for (unsigned column = 0; column < ledger->rules->columns; column++)
        columns[column] = ledger_call_value(account, column);
    own->run->call_ended(own->run, &call);
}

struct ledger *run_new_ledger(struct run *run, pid_t tid)
{
    static const struct ledger_host host = {allocate, next_number, call_ended};
    struct own_ledger *own = must_alloc(1, sizeof *own);

    own->ledger.rules = &run->rules;
    own->ledger.host = &host;
    own->run = run;
    own->tid = tid;
    return &own->ledger;
}

void run_free_ledger(struct ledger *ledger)
{
    struct own_ledger *own = (struct own_ledger *)ledger;

    if (!own)
        return;
    array_each (block, &own->blocks)
        free(*block);
    array_free(&own->blocks);
    free(own);
}

bool run_check_ledger(const struct ledger *ledger, struct error *err)
{
    if (ledger->fault == LEDGER_TOO_DEEP)
        return error_set(err, "a region is open more than %d times over in one thread",
                         LEDGER_MOST_DEPTH);
    return ledger->fault == LEDGER_SOUND || error_set(err, "there is no memory left for counts");
}
