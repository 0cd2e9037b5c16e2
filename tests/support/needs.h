/* What a test needs of the machine. Each `need_` function skips the test if one named thing is
 * missing. They ask the kernel or another tool, and never fnstat, or a fault in fnstat would turn
 * its own tests off. */
#pragma once

#include <stdbool.h>

#define SYSTEM_LIBC "/lib/x86_64-linux-gnu/libc.so.6"

/* The status by which a test's program says that the machine lacks what it needs. */
enum { CANNOT_RUN_HERE = 77 };

void skip_because(const char *reason);
void skip_if_sanitized(const char *reason);
/* Runs a line of sh that has no fnstat in it, and skips if its status is CANNOT_RUN_HERE. */
void skip_if_it_cannot_run(const char *line, const char *reason);

void need_tool(const char *name);
void need_root(void);
/* Gives the first two that this process may use. */
void need_two_cpus(int cpus[2]);
/* Such as "6.19", or a later one. */
void need_kernel(const char *version);
/* The right to run `unshare` with these options. */
void need_namespaces(const char *options);
/* The right to run `setarch -R`. */
void need_fixed_addresses(void);

/* The right to trace a child. */
void need_ptrace(void);
/* The right to trace a process that is no descendant, and has not asked for it. */
void need_attaching(void);

/* Some machines refuse perf_event_open altogether, as Debian does to ordinary users. */
void need_perf_events(void);
/* Skips on such a machine if these messages speak of it. `shell` calls it for every command. */
void skip_if_events_were_refused(const char *messages);
/* The level at which an ordinary user may count a program, but not the kernel. */
void need_paranoid_level_2(void);
bool has_hardware_counters(void);
void need_hardware_counters(void);
/* Those of the scheduler and of system calls. */
bool has_tracepoints(void);
void need_tracepoints(void);

/* Of SYSTEM_LIBC. */
bool has_libc_debug_data(void);
