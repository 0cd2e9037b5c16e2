/* The stacks of waiting threads, without privilege and without stopping them. /proc says where a
 * sleeper's stack is, and that stays still for as long as the switch records show it asleep. */
#include "session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { MOST_IN_A_ROUND = 64, STACK_PAGES = 16, RETRY_MS = 5 };

/* The line is "running", or ends in the stack pointer and the PC. */
static bool find_sleeper(struct session *session, const struct task *task,
                         struct frame_registers *registers)
{
    char *line = file_read_text("/proc/%d/task/%d/syscall", task->process->layout.pid, task->tid);
    char *pc = line ? strrchr(line, ' ') : NULL;

    if (!line && errno != ENOENT && errno != ESRCH)
        error_from_errno(&session->why_no_sleepers, "cannot see where thread %d waits", task->tid);
    if (pc)
        *pc++ = '\0';

    const char *rsp = pc ? strrchr(line, ' ') : NULL;
    if (rsp)
        *registers = (struct frame_registers){
            .of = {[X86_RSP] = strtoull(rsp, NULL, 16), [UNWIND_PC] = strtoull(pc, NULL, 16)},
            .known = 1U << X86_RSP | 1U << UNWIND_PC};
    free(line);
    return rsp != NULL;
}

/* It reads as far as there is memory. */
static struct snapshot *read_stack(struct session *session, const struct task *task,
                                   const struct frame_registers *registers)
{
    struct snapshot *snapshot = snapshot_new((size_t)STACK_PAGES * MEMORY_PAGE);
    struct iovec ours = {snapshot->storage, snapshot->stack.size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's. */
    struct iovec theirs = {(void *)registers->of[X86_RSP], snapshot->stack.size};
    ssize_t size = process_vm_readv(task->tid, &ours, 1, &theirs, 1, 0);

    if (size <= 0) {
        if (errno != ESRCH && errno != EFAULT)
            error_from_errno(&session->why_no_sleepers, "cannot read the stack of thread %d",
                             task->tid);
        free(snapshot);
        return NULL;
    }
    snapshot->registers = *registers;
    snapshot->stack.start = registers->of[X86_RSP];
    snapshot->stack.size = (size_t)size;
    return snapshot;
}

static void poll_task(struct session *session, struct task *task)
{
    struct record record = {.type = RECORD_SLEEPER,
                            .channel = CHANNEL_WAITS,
                            .pid = task->process->layout.pid,
                            .tid = task->tid,
                            .since_ns = record_clock_ns()};
    struct frame_registers registers;

    task->polled_ns = record.since_ns;
    if (!find_sleeper(session, task, &registers) ||
        !(record.snapshot = read_stack(session, task, &registers)))
        return;
    record.user_pc = registers.of[UNWIND_PC];
    record.time_ns = record_clock_ns();
    session->has_read_sleeper = true;
    array_push(&session->pending, record);
}

/* The records lag by some milliseconds, so a thread that seems to run may be asleep by now. */
static bool may_need_stack(const struct session *session, const struct task *task)
{
    if (state_is_wait(task->state))
        return state_needs_stack(task);
    return !session->sources.has_scheduler && task->state != STATE_UNKNOWN;
}

void sleepers_poll(struct session *session)
{
    uint64_t not_since_ns = record_clock_ns() - MILLISECONDS(RETRY_MS);
    size_t at = 0, polled = 0, first = session->next_to_poll;

    if (session->request->no_wait || !session->has_started)
        return;
    session->next_to_poll = 0;
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (at++ < first || !may_need_stack(session, task) || task->polled_ns > not_since_ns)
            continue;
        poll_task(session, task);
        if (++polled == MOST_IN_A_ROUND) {
            session->next_to_poll = at;
            break;
        }
    }
}
