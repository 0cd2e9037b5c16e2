#include "ending.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

static void stop_events(struct ending *ending)
{
    struct session *session = ending->session;

    __atomic_store_n(&ending->has_come, true, __ATOMIC_RELAXED);
    sleepers_stop(session->sleepers);
    ending->time_ns = record_clock_ns();
    if (!session->inherited || inherited_stop(session->inherited, &ending->failure))
        sources_stop(&session->sources, &ending->failure);
    if (session->profile->attached_pid)
        ending->usage = usage_of_running(ending->before);
}

static void await_end(void *context)
{
    struct ending *ending = context;
    uint64_t limit_ns = ending->session->request->duration_ns;
    struct timespec limit = {(time_t)(limit_ns / SECONDS(1)), (long)(limit_ns % SECONDS(1))};
    struct pollfd watched[] = {{ending->thread.stop_fd, POLLIN, 0}, {ending->child_fd, POLLIN, 0}};

    /* Whatever ends the wait ends the profile. */
    (void)TEMP_FAILURE_RETRY(ppoll(watched, COUNT_OF(watched), limit_ns ? &limit : NULL, NULL));
    stop_events(ending);
}

bool ending_start(struct ending *ending, struct session *session, const struct usage_start *before,
                  pid_t child, struct error *err)
{
    *ending = (struct ending){session, before, .child_fd = (int)syscall(SYS_pidfd_open, child, 0)};
    return prompt_thread_start(&ending->thread, await_end, ending, err);
}

bool ending_has_come(const struct ending *ending)
{
    return __atomic_load_n(&ending->has_come, __ATOMIC_RELAXED);
}

bool ending_finish(struct ending *ending, struct error *err)
{
    prompt_thread_stop(&ending->thread);
    if (ending->failure.kind != ERROR_NONE)
        *err = ending->failure;
    return ending->failure.kind == ERROR_NONE;
}

void ending_close(struct ending *ending)
{
    prompt_thread_stop(&ending->thread);
    if (ending->child_fd >= 0)
        close(ending->child_fd);
}
