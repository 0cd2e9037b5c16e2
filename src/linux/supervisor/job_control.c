/* Keeping the supervisor stopped only while the program is. The worker's request to stop can be out
 * of date when it comes, and the shell would then take the terminal from a running program. */
#include "private.h"

volatile pid_t *stopped_program;

/* False where /proc does not tell, since the shell would wait for ever for a stop left out. */
static bool has_been_continued(pid_t program)
{
    /* A traced program keeps its SIGCONT until the worker lets it go. Any other runs at once. */
    if (proc_tracer_of(program))
        return signal_is_in(proc_status_signals(program, "ShdPnd"), SIGCONT);

    uint64_t threads = proc_status_value(program, "Threads");
    if (!threads)
        return false;
    return proc_has_ended(program) ? threads == 1 : !proc_status_has(program, "State", "stopped");
}

void job_stop_with_program(int signal)
{
    /* It is raised first, while blocked, so that a SIGCONT after the check cancels it. */
    signal_set_disposition(signal, SIG_DFL);
    (void)raise(signal);

    pid_t program = *stopped_program;
    if (program && !has_been_continued(program) && *stopped_program) {
        signal_mask(SIG_UNBLOCK, SIGNAL_BIT(signal));
        signal_mask(SIG_BLOCK, SIGNAL_BIT(signal));
    } else {
        signal_take_if_pending(signal);
    }
}
