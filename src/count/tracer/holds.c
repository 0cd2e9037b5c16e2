/* Where it is certain that a thread was waiting for the one that we held, the hold is taken off its
 * time. Any other thread may have been, so its time is put in doubt. */
#include "holds.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* Telling every thread takes time itself, so brief holds are added up first. */
enum { WORTH_TELLING_NS = 100000, MOST_GENERATIONS = 64 };

/* The thread that started its process, if that process has no other thread to get on meanwhile. */
static struct thread *starter_of(const struct session *session, const struct thread *child)
{
    const struct task *starter = child->process->thread_count == 1
                                     ? map_get(&session->tasks, (uint64_t)child->starter)
                                     : NULL;

    return starter && (starter->state == TASK_RUNNING || starter->state == TASK_IN_VFORK)
               ? starter->thread
               : NULL;
}

static bool waits_for_only_child(const struct thread *parent, const struct thread *child)
{
    struct system_call call;
    struct error ignored; /* then it is not waiting */
    tid_list children = {0};

    if (proc_find_thread(parent->tracee.tid, &call, &(uint64_t){0}, &ignored) &&
        (call.number == SYS_wait4 || call.number == SYS_waitid))
        proc_children(parent->tracee.tid, &children);

    bool waits = children.count == 1 && children.items[0] == child->process->pid;
    array_free(&children);
    return waits;
}

/* A vfork lets the parent go on once the child has memory of its own. */
static bool waits_for(const struct session *session, const struct thread *parent,
                      const struct thread *child)
{
    const struct task *task = map_get(&session->tasks, (uint64_t)parent->tracee.tid);

    return task->state == TASK_IN_VFORK ? program_of(child) == program_of(parent)
                                        : waits_for_only_child(parent, child);
}

static bool has_ancestor_in_region(const struct session *session, const struct thread *thread)
{
    for (unsigned i = 0; i < MOST_GENERATIONS && (thread = starter_of(session, thread)); i++)
        if (thread_is_in_region(thread))
            return true;
    return false;
}

static void excuse_ancestors(const struct session *session, const struct thread *held)
{
    const struct thread *child = held;
    struct thread *parent = NULL;

    for (unsigned i = 0; i < MOST_GENERATIONS && (parent = starter_of(session, child)) &&
                         waits_for(session, parent, child);
         i++) {
        parent->holds.excused_ns += held->holds.held_ns;
        child = parent;
    }
}

void holds_note(struct session *session, struct thread *held, uint64_t seen_ns)
{
    struct run *run = session->run;
    uint64_t round_trip_ns =
        MIN(overhead_round_trip_ns(&run->overhead), (uint64_t)COUNTER_LONGEST_STOP_NS);
    uint64_t now_ns = clock_now_ns();
    /* The round trip is an estimate, and this one took no longer than the thread was away. */
    uint64_t held_ns = now_ns - MAX(seen_ns - round_trip_ns, MIN(held->holds.let_go_ns, seen_ns));

    held->holds.let_go_ns = now_ns;
    held->holds.held_ns += held_ns;
    session->held_ns += held_ns;
    if (session->held_ns < WORTH_TELLING_NS || run->counters->time_unavailable)
        return;
    if (!run->overhead.is_kept && has_ancestor_in_region(session, held))
        excuse_ancestors(session, held);
    map_each (entry, &session->tasks)
        thread_delay(((struct task *)entry->value)->thread, session->held_ns);
    session->held_ns = 0;
}
