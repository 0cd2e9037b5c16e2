/* End-to-end tests: build a program, run fnstat on it under each engine, and read the result. */
#pragma once

#include "process.h"

#include <jansson.h>

/* Runs every test once for each engine, and returns a status for `main`. Meanwhile $ENGINE names
 * the engine. $ENGINES may list those to use. */
int run_under_each_engine(const struct CMUnitTest *tests, size_t count);
/* The same for some of them, such as "trap jump". */
int run_under_engines(const char *names, const struct CMUnitTest *tests, size_t count);

/* A test that gets a text as its state. */
#define TEST_WITH(test, text) ((struct CMUnitTest){#test ": " text, test, NULL, NULL, text})

/* Compiles tests/programs/NAME.c to ./NAME, unless that is done already. */
void build_program(const char *name);
/* The same to ./NAME.so, for LD_PRELOAD. */
void build_preload(const char *name);
/* What to put before `fnstat` for its allocation number `way` to fail; see programs/starve.c. */
const char *starved_at(uint64_t way, bool is_for_good);
/* Runs `line` in the scratch folder, unless `product` is there already. */
void build_once(const char *product, const char *line);

#define GETPPID "syscalls:sys_enter_getppid"

/* The start of a command line that leaves its result for `measured_by` to read. $EVENT is the
 * tracepoint that EVENTS(n) fires, or nothing where that cannot be counted. */
#define MEASURE "fnstat --engine $ENGINE --json -o result.json "
#define MEASURE_EVENTS MEASURE "-e \"$EVENT\" "

/* Valid until the test program ends. */
struct measured {
    int status;
    const char *out, *err;
    json_t *result;
};

/* Takes the result that a command which has ended left behind, and fails the test if none is. */
struct measured measured_by(struct outcome outcome);
/* The same for a line of shell, which must also end with this status. */
struct measured measure(int status, const char *format, ...) PRINTF_LIKE(2);

/* A field such as "calls" or "unwound". */
uint64_t region_number(struct measured run, const char *region, const char *field);
/* A statistic such as "total" or "p50". Fails the test if it is n/a. */
uint64_t event_number(struct measured run, const char *region, const char *event,
                      const char *statistic);
bool event_is_missing(struct measured run, const char *region, const char *event);
bool event_is_estimated(struct measured run, const char *region, const char *event);
/* Each node of the tree, as "[outer>inner 12]". */
const char *tree_totals(struct measured run, const char *event);
/* That there were so many outermost calls, each with just so many of GETPPID, and no mark. */
void assert_each_call(struct measured run, const char *region, uint64_t calls, uint64_t events);
/* Checks the calls, and where $EVENT can be counted, how often it fired in them. */
void assert_counted(struct measured run, const char *region, uint64_t calls, uint64_t events);

bool is_under_exact(void);
/* Skips unless $EVENT is GETPPID. */
void need_getppid(void);
