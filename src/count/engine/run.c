#include "count/engine/run.h"

#include <stdarg.h>
#include <stdlib.h>

_Static_assert(COUNTER_MOST_COLUMNS + 3 <= LEDGER_MOST_COLUMNS, "for stalls, delays and our cost");

void run_lay_out_columns(struct run *run)
{
    run->overhead.columns = run->counters->column_count;
    run->rules.delay_column = run->counters->column_count + 1;
    run->rules.own_columns = 3;
    run->rules.columns = run->counters->column_count + run->rules.own_columns;
    run->overhead.is_clock[0] = true;
    array_each (event, &run->counters->events) {
        if (event->unavailable)
            continue;
        run->overhead.is_clock[event->column] = event->is_time;
        run->overhead.counts_stops[event->column] = event->counts_stops;
        run->rules.enabled_column[event->column] = (uint8_t)event->enabled_column;
        if (event->enabled_column)
            run->overhead.is_group_time[event->enabled_column] =
                run->overhead.is_group_time[event->enabled_column + 1] = true;
    }
}

bool run_number_calls(struct run *run, struct error *err)
{
    return shared_memory_open(&run->call_numbers, CATALOG_MOST_ROWS * sizeof(uint64_t), err);
}

void run_lose_counts(struct run *run, const char *format, ...)
{
    struct error why;
    va_list args;

    va_start(args, format);
    (void)vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    if (!run->caveats.why_lost)
        run->caveats.why_lost = text_copy(why.text);
}

void run_note_lack(struct run *run, const char *what)
{
    if (!run->caveats.lack)
        run->caveats.lack = what;
}

void run_free(struct run *run)
{
    free(run->caveats.why_lost);
    run_free_inheritance(run);
    if (run->engines.state)
        run->engines.wanted->free_run(run);
    catalog_free(&run->catalog);
    image_cache_free(&run->image_cache);
    shared_memory_close(&run->call_numbers);
}
