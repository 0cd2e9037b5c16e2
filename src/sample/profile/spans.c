/* Spans are merged within a quantum of time, which doubles whenever they become too many. So a
 * program that switches a million times a second takes no more memory than a quiet one. */
#include "tables.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FINEST_QUANTUM_BITS = 20, COARSEST_QUANTUM_BITS = 62, USUAL_LIMIT = 200000 };

static void merge_or_append(struct span_table *table, struct profile_span span)
{
    unsigned bits = FINEST_QUANTUM_BITS + table->coarsening;

    if ((span.ended_ns - span.began_ns) >> bits) {
        array_push(table->spans, span);
        return;
    }

    uint64_t key = hash_more(hash_more(hash_more(0, key_pair(span.thread, span.stack)), span.kind),
                             span.began_ns >> bits);
    uint32_t index = map_index_for(&table->brief, key, table->spans->count);
    if (index == table->spans->count) {
        array_push(table->spans, span);
        return;
    }

    struct profile_span *known = &table->spans->items[index];
    known->began_ns = MIN(known->began_ns, span.began_ns);
    known->ended_ns = MAX(known->ended_ns, span.ended_ns);
    known->amount += span.amount;
}

static void coarsen(struct span_table *table)
{
    profile_spans old = *table->spans;

    *table->spans = (profile_spans){0};
    map_free(&table->brief);
    table->coarsening += FINEST_QUANTUM_BITS + table->coarsening < COARSEST_QUANTUM_BITS;
    array_each (span, &old)
        merge_or_append(table, *span);
    /* Spans that all differ, as those of many short threads do, cannot be merged. */
    if (table->spans->count > table->limit / 8 * 7)
        table->limit += table->limit / 2;
    array_free(&old);
}

void span_table_add(struct span_table *table, struct profile_span span)
{
    table->limit = MAX(table->limit, USUAL_LIMIT);
    merge_or_append(table, span);
    if (table->spans->count >= table->limit)
        coarsen(table);
}

void span_table_finish(struct span_table *table)
{
    array_sort(table->spans, compare_addresses); /* they start with began_ns */
    map_free(&table->brief);
}
