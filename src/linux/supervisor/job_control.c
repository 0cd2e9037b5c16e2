/* Keeping the front stopped only while the program is. The worker's request to stop can be out of
 * date when it comes, and the shell would then take the terminal from a running program. */
#include "private.h"

#include <sys/mman.h>

/* Shared by both processes. 0 once the worker has seen the program continue. */
static volatile pid_t *stopped_program;

bool job_share(struct error *err)
{
    void *shared = mmap(NULL, sizeof(*stopped_program), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return error_from_errno(err, "cannot share memory with the tracing process");
    stopped_program = shared;
    return true;
}

void job_set_stopped(pid_t program)
{
    *stopped_program = program;
}

/* False where /proc does not tell, since the shell would wait for ever for a stop that is left out.
 */
static bool has_been_continued(pid_t program)
{
    uint64_t pending = 0, threads = 0;

    /* A traced program keeps its SIGCONT until the worker lets it go. Any other runs at once. */
    if (proc_tracer_of(program))
        return proc_status_number(program, "ShdPnd", 0, 16, &pending) &&
               signal_is_in(pending, SIGCONT);
    if (!proc_status_number(program, "Threads", 0, 10, &threads))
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
