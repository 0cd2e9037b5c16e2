/* For the tests that are about the jump engine alone. */
#pragma once

#include "measure.h"

/* As run_under_each_engine, but for that engine only. */
int run_under_jump(const struct CMUnitTest *tests, size_t count);

/* Skips where this machine's clock rules the engine out. */
void need_jump_engine(void);
/* The same, and compiles tests/programs/jump/NAME.c to ./NAME. */
void build_jump_program(const char *name);

/* In a run with -V. */
uint64_t probes_fired(struct measured run);
/* That in a run with -V, at least this share of the probes fired with no breakpoint. */
void assert_jumped(struct measured run, unsigned percent);
