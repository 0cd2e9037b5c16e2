/* Building a result: ledgers and finished calls in, a result out. */
#pragma once

#include "count/engine.h"
#include "count/tracer.h"
#include "count/tracer/blocking_calls/restarts.h"

struct result_builder {
    struct run run; /* first, as the engines' callbacks get only this */
    const struct tracer_request *request;
    struct result *result;
    struct ledger *sum;
    ARRAY(struct thread_sum *) threads; /* if they are kept */
    struct map threads_by_tid;
    struct restarts restarts;
    bool is_dry_run, lacks_region;
    bool on_call_failed;
    struct error on_call_error;
};

/* Sets up the run too, with the trap engine. */
void builder_init(struct result_builder *builder, const struct tracer_request *request,
                  struct result *result);
/* For a run with no regions: the counts of the whole program, in place of any so far. */
void builder_set_program(struct result_builder *builder, const uint64_t *gains);
/* With no regions, the one row is a single call by `pid` that took `elapsed_ns`. */
void builder_finish(struct result_builder *builder, pid_t pid, uint64_t elapsed_ns);
/* Part of that. `places` has the result's row for each of the ledgers' regions. */
void builder_add_tree(struct result_builder *builder, const uint32_t *places);
/* From now on it drops what it is told. */
void builder_abandon(struct result_builder *builder);
void builder_free(struct result_builder *builder);
