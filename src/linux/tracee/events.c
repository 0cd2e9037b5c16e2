#include "linux/tracee/events.h"
#include "linux/proc.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Events that the kernel has given and nobody has taken yet, oldest first. */
static ARRAY(struct tracee_event) backlog;
static size_t backlog_taken;

static enum tracee_event_kind kind_of_stop(int status)
{
    switch (status >> 16) {
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
        return TRACEE_CLONED;
    case PTRACE_EVENT_VFORK:
        return TRACEE_VFORKED;
    case PTRACE_EVENT_VFORK_DONE:
        return TRACEE_VFORK_DONE;
    case PTRACE_EVENT_EXEC:
        return TRACEE_EXECED;
    case PTRACE_EVENT_EXIT:
        return TRACEE_EXITING;
    case PTRACE_EVENT_STOP:
        return WSTOPSIG(status) == SIGTRAP ? TRACEE_PAUSED : TRACEE_SUSPENDED;
    default:
        return WSTOPSIG(status) == (SIGTRAP | 0x80) ? TRACEE_SYSCALL : TRACEE_SIGNAL;
    }
}

static bool ask_kernel(struct tracee_event *event, int flags, struct error *err)
{
    int status = 0;
    pid_t tid = waitpid(-1, &status, __WALL | flags);

    *event = (struct tracee_event){.kind = TRACEE_NOTHING, .tid = tid};
    if (tid < 0 && errno == ECHILD)
        event->kind = TRACEE_ALL_GONE;
    else if (tid < 0 && errno != EINTR)
        return error_from_errno(err, "cannot wait for the program");
    if (tid <= 0)
        return true;

    event->seen_ns = clock_now_ns();
    if (WIFSTOPPED(status)) {
        event->kind = kind_of_stop(status);
        event->signal = WSTOPSIG(status);
    } else {
        event->kind = TRACEE_GONE;
        event->signal = WIFEXITED(status) ? 0 : WTERMSIG(status);
        event->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return true;
}

/* A thread that is killed in a stop moves on by itself, so an older event of it is void. */
void tracee_put_back(const struct tracee_event *event)
{
    if (event->kind >= TRACEE_EXECED)
        for (size_t i = backlog_taken; i < backlog.count; i++)
            if (backlog.items[i].tid == event->tid && backlog.items[i].kind < TRACEE_CLONED)
                backlog.items[i].kind = TRACEE_NOTHING;
    array_push(&backlog, *event);
}

enum { POLL_NS = 50000 };

/* Waking us from sleep is a third of what a stop costs. So while events come close together we
 * poll for the next, giving way to anything else that wants this CPU. */
static bool await_event(struct tracee_event *event, struct error *err)
{
    static bool last_came_soon;
    uint64_t began = clock_now_ns();

    *event = (struct tracee_event){0};
    while (last_came_soon && event->tid == 0 && clock_now_ns() - began < POLL_NS) {
        if (!ask_kernel(event, WNOHANG, err))
            return false;
        if (event->tid == 0)
            (void)sched_yield();
    }
    if (event->tid == 0 && !ask_kernel(event, 0, err))
        return false;
    last_came_soon = event->seen_ns - began < POLL_NS && proc_has_several_cpus();
    return true;
}

bool tracee_wait(struct tracee_event *event, bool fairly, struct error *err)
{
    if (backlog_taken < backlog.count) {
        *event = backlog.items[backlog_taken++];
        if (backlog_taken == backlog.count)
            backlog_taken = backlog.count = 0;
        return true;
    }
    if (!await_event(event, err))
        return false;

    /* The kernel always offers its first stopped thread, so two busy ones could starve the rest. */
    while (fairly && event->tid > 0) {
        struct tracee_event other;
        if (!ask_kernel(&other, WNOHANG, err) || other.tid <= 0)
            break;
        tracee_put_back(&other);
    }
    return true;
}

static bool has_gone(pid_t tid, struct error *err)
{
    errno = ESRCH;
    return error_from_errno(err, "thread %d has ended", tid);
}

static bool is_anyone_exiting(void)
{
    for (size_t i = backlog_taken; i < backlog.count; i++)
        if (backlog.items[i].kind == TRACEE_EXITING)
            return true;
    return false;
}

/* A leader that was killed as we resumed it reports nothing until the other threads have gone,
 * and they wait for us. So while any is exiting, we do not block. */
bool tracee_wait_for_stop(pid_t tid, bool is_prompt, struct tracee_event *event, struct error *err)
{
    enum { POLLS_BETWEEN_LOOKS = 256 };
    uint64_t until_ns = is_prompt && proc_has_several_cpus() ? clock_now_ns() + POLL_NS : 0;

    for (unsigned polls = 1;; polls++) {
        bool may_block = !is_anyone_exiting() && (!until_ns || clock_now_ns() > until_ns);
        if (!ask_kernel(event, may_block ? 0 : WNOHANG, err))
            return false;
        if (event->tid == 0 && polls % POLLS_BETWEEN_LOOKS == 0 && proc_has_ended(tid))
            return has_gone(tid, err);
        if (event->tid == 0)
            (void)sched_yield();
        if (event->kind == TRACEE_ALL_GONE)
            return has_gone(tid, err);

        bool is_last = event->kind == TRACEE_EXECED || event->kind >= TRACEE_EXITING;
        if (event->tid == tid && !is_last)
            return true;
        if (event->tid > 0)
            tracee_put_back(event);
        if (event->tid == tid)
            return has_gone(tid, err);
    }
}

static bool take_kept(pid_t tid, struct tracee_event *event)
{
    for (size_t i = backlog_taken; i < backlog.count; i++) {
        if (backlog.items[i].tid == tid && backlog.items[i].kind != TRACEE_NOTHING) {
            *event = backlog.items[i];
            backlog.items[i].kind = TRACEE_NOTHING;
            return true;
        }
    }
    return false;
}

bool tracee_wait_for_first_stop(pid_t tid, struct tracee_event *event, struct error *err)
{
    if (!take_kept(tid, event))
        return tracee_wait_for_stop(tid, false, event, err);
    if (event->kind < TRACEE_EXITING)
        return true;
    tracee_put_back(event);
    return has_gone(tid, err);
}

bool tracee_kill_and_wait(pid_t tid, struct error *err)
{
    struct tracee_event event = {0};

    if (kill(tid, SIGKILL) != 0 && errno != ESRCH)
        return error_from_errno(err, "cannot end process %d", tid);
    while (event.kind != TRACEE_ALL_GONE && !(event.kind == TRACEE_GONE && event.tid == tid)) {
        if (!take_kept(tid, &event) && !ask_kernel(&event, 0, err))
            return false;
        if (event.tid > 0 && event.tid != tid)
            tracee_put_back(&event);
        else if (event.kind == TRACEE_EXITING && ptrace(PTRACE_CONT, tid, NULL, NULL) != 0 &&
                 errno != ESRCH)
            return error_from_errno(err, "cannot end process %d", tid);
    }
    return true;
}
