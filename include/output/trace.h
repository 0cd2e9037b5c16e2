/* Calls as Chrome trace events, written as they come, in constant memory. */
#pragma once

#include "count/tracer.h"

struct trace;

/* Borrows `output`. Times count from `origin_ns`, which is before any call. */
struct trace *trace_new(struct output *output, uint64_t origin_ns) __attribute__((returns_nonnull));
bool trace_add(struct trace *trace, const struct timed_call *call, struct error *err);
/* Ends the JSON and commits the output. */
bool trace_commit(struct trace *trace, struct error *err);
/* Takes NULL. */
void trace_free(struct trace *trace);
