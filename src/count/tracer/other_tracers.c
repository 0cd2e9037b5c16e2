/* Programs that use ptrace themselves. A thread can have only one tracer, so we let go of the one
 * that they want before they ask for it. */
#include "session.h"

#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* A hook leaves the thread at a copy of its instruction. */
static bool is_about_to_call_ptrace(const struct thread *thread, struct system_call *call)
{
    const struct program *program = program_of(thread);
    const struct pc_map_entry *pc_entry =
        program && thread->stop.at_breakpoint
            ? space_pc_entry(program->space, tracee_pc(&thread->tracee))
            : NULL;
    struct instruction insn;

    if (!pc_entry)
        return false;

    const struct site *site = program_site(program, pc_entry->origin);
    *call = thread_system_call(thread, site);
    return call->number == SYS_ptrace &&
           ((site && site->hook == HOOK_SYSCALL_FUNCTION) ||
            (module_decode(space_module_at(program->space, pc_entry->origin), pc_entry->origin,
                           &insn) &&
             insn.kind == INSN_SYSCALL));
}

static struct task *task_wanted_by(const struct session *session, const struct task *tracer)
{
    struct task *wanted = map_get(&session->tasks, (uint64_t)tracer->wants_to_trace);

    return wanted && !session_is_gathering(session, tracer) ? wanted : NULL;
}

bool session_hold_tracer(struct session *session, struct task *task)
{
    struct system_call call;

    if (!is_about_to_call_ptrace(task->thread, &call))
        return false;

    uint64_t request = call.args[0];
    if (request != PTRACE_TRACEME && request != PTRACE_ATTACH && request != PTRACE_SEIZE)
        return false;

    struct task *wanted =
        request == PTRACE_TRACEME ? task : map_get(&session->tasks, (uint32_t)call.args[1]);
    if (!wanted)
        return false;
    run_note_lack(session->run, "a process that the program traces itself");
    session_leave_task(session, wanted);
    task->wants_to_trace = wanted->thread->tracee.tid;
    if (!task_wanted_by(session, task))
        return false;
    array_push(&session->held_tracers, task->thread->tracee.tid);
    return true;
}

void session_resume_tracers(struct session *session)
{
    tid_list *held = &session->held_tracers;

    for (size_t i = held->count; i-- > 0;) {
        struct task *task = map_get(&session->tasks, (uint64_t)held->items[i]);
        bool is_held = task && task->state == TASK_STOPPED;
        struct task *wanted = is_held ? task_wanted_by(session, task) : NULL;

        if (wanted) {
            session_leave_task(session, wanted); /* again, as it may have executed a program */
            continue;
        }
        held->items[i] = held->items[--held->count];
        if (is_held)
            session_let_go(session, task);
    }
    if (!held->count)
        array_free(held);
}

/* With no probes there are no hooks, so the program's imports have to tell. */
bool session_give_up_child(struct session *session, struct task *child)
{
    struct thread *thread = child->thread;
    const struct program *program = program_of(thread);
    struct error err;

    if (run_has_probes(session->run) || thread->tracee.tid != thread->process->pid || !program ||
        !program->space->modules.count ||
        !image_imports(program->space->modules.items[0].image, "ptrace"))
        return false;
    run_note_lack(session->run, "the children of a program that may trace them itself");
    session_check(session, tracee_detach(&thread->tracee, &err), &err);
    session_drop(session, child);
    return true;
}
