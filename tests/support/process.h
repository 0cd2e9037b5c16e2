/* Programs that run beside a test, which talks to them and waits on what they do. Every wait fails
 * the test after a minute, so no test needs to sleep. */
#pragma once

#include "support.h"

#include <sys/types.h>

/* Valid until the test program ends. */
struct process {
    pid_t pid;
    int input, output; /* -1 once closed; output carries standard error too */
    char heard[16384];
    size_t heard_count, matched_count;
    struct process *next_running;
};

/* Starts one command, written as for `shell`, in a session of its own. */
struct process *process_start(const char *format, ...) PRINTF_LIKE(1);
struct process *process_start_on_terminal(const char *command);

void process_send(struct process *process, const char *text);
/* Reads until `text` has come, later than the last match. Returns what came in between. */
const char *process_expect(struct process *process, const char *text);
void process_close_output(struct process *process);
/* Closes its input, reads its output to the end and waits for it. `out` and `err` both hold all
 * that it wrote. */
struct outcome process_finish(struct process *process);
/* A cmocka teardown: kills whatever a test started and did not finish. */
int process_end_all(void **state);

/* A field of /proc/PID/status, such as "State" or "TracerPid". */
const char *process_status(pid_t pid, const char *field);
/* By a signal or, as it looks under a tracer, in a tracing stop. */
bool process_is_stopped(pid_t pid);

#define wait_until(condition)                                                                      \
    for (uint64_t waiting_since = clock_now_ns(); !(condition);)                                   \
    wait_a_moment(waiting_since, #condition)
void wait_a_moment(uint64_t waiting_since, const char *for_what);
