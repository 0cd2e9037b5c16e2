/* The tally: ledgers and finished calls in, a result out. */
#ifndef FNSTAT_COUNT_TRACER_TALLY_H
#define FNSTAT_COUNT_TRACER_TALLY_H

#include "count/engine.h"
#include "count/tracer.h"
#include "count/tracer/restarts.h"

struct tally {
    struct run run; /* first, as the engines' callbacks get only this */
    const struct tracer_request *request;
    struct result *result;
    struct ledger *sum;
    ARRAY(struct thread_sum *) threads; /* if they are kept */
    struct map threads_by_tid;
    struct restarts restarts;
    bool is_rehearsal, lacks_region;
    bool on_call_failed;
    struct error on_call_error;
};

/* Sets up the run too, with the trap engine. */
void tally_init(struct tally *tally, const struct tracer_request *request, struct result *result);
/* For a run with no regions: the counts of the whole program, in place of any so far. */
void tally_set_program(struct tally *tally, const uint64_t *gains);
/* With no regions, the one row is a single call by `pid` that took `elapsed_ns`. */
void tally_finish(struct tally *tally, pid_t pid, uint64_t elapsed_ns);
/* From now on it drops what it is told. */
void tally_abandon(struct tally *tally);
void tally_free(struct tally *tally);

#endif
