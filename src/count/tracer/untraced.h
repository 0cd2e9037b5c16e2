/* Counting a whole program, which needs no ptrace. */
#pragma once

#include "count/tracer/result/builder.h"

enum tracer_outcome run_untraced(struct result_builder *builder, struct error *err);
