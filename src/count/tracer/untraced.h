/* Counting a whole program, which needs no ptrace. */
#ifndef FNSTAT_COUNT_TRACER_UNTRACED_H
#define FNSTAT_COUNT_TRACER_UNTRACED_H

#include "count/tracer/result/builder.h"

enum tracer_outcome run_untraced(struct result_builder *builder, struct error *err);

#endif
