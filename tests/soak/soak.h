/* What the soak's programs share. They run for long, so `make soak` runs them and CI does not.
 *
 *   SOAK_PERCENT  scales the number of rounds; 100 unless set
 *   SOAK_SEED     seeds the random moments; 1 unless set
 *   SOAK_JOBS     how many rounds of the cases run at once; twice the CPUs unless set */
#pragma once

#include "support/random.h"
#include "support/server.h"

/* A variable that holds a whole number above 0. Anything else in it ends the program. */
uint64_t soak_setting(const char *name, uint64_t unless_set);
/* At least 1. */
size_t soak_rounds(size_t in_full);
/* The first state of a test's random numbers. */
uint64_t soak_seed(void);
/* Runs tests that use no engine. Like run_under_each_engine, it heeds $ONLY. */
int soak_run_once(const struct CMUnitTest *tests, size_t count);

/* Each of the region's calls fired $EVENT `each` times, though one cut short may have fired less.
 */
void assert_events_fit_calls(struct measured run, const char *region, uint64_t each);
/* What tests/programs/mill.c says that it made. Fails the test if it did not get that far. */
uint64_t mill_calls(const char *output);

#define MILL_REGIONS "-r work -r relay -r answer"
enum { MILL_CALLS_A_TURN = 5 * 40, MILL_CHILD_STATUS = 7 };
