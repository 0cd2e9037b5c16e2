#include "stopping.h"

#include "pool.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* ---- The run ---- */

/* The futex is a robust mutex's first word. libc keeps it in a list with the supervisor's, so the
 * page must stay mapped for good. */
static bool hold_futex(pthread_mutex_t *mutex, struct error *why)
{
    pid_t tid = gettid();
    pthread_mutexattr_t robust;

    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    return (pthread_mutex_init(mutex, &robust) == 0 && pthread_mutex_lock(mutex) == 0 &&
            memcmp(mutex, &tid, sizeof tid) == 0) ||
           error_set(why, "cannot hold a robust futex");
}

static bool sees_signal_being_sent(const struct counter_event *event)
{
    static const char *const calls[] = {"_getpid", "_gettid", "_rt_tgsigqueueinfo", "_ppoll"};
    bool sees = strstr(event->name, "raw_syscalls");

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        sees = sees || strstr(event->name, calls[i]);
    return sees;
}

bool stopping_open(struct driver_run *state, const struct run *run, struct error *why)
{
    array_each (event, &run->counters->events)
        state->may_stop_by_signal &= !sees_signal_being_sent(event);
    if (!shared_memory_open(&state->tracer, MEMORY_PAGE, why))
        return false;
    if (hold_futex(state->tracer.bytes, why))
        return true;
    shared_memory_drop_descriptor(&state->tracer);
    return false;
}

/* ---- A program ---- */

void stopping_allow_recovery(struct thread *thread, bool allow)
{
    const struct program *program = program_of(thread);
    uint64_t agent = driver_program_of(program)->agent;

    thread->tracee.recovery = (struct tracee_recovery){0};
    if (allow && program->space->memory.fd >= 0)
        thread->tracee.recovery = (struct tracee_recovery){
            agent + agent_header()->inferior_call, agent + agent_header()->inferior_call_record,
            program->space->memory.fd};
}

/* One that is sent to a thread would be lost if ours were pending. Go sends many. */
static bool uses_sigurg(const struct thread *thread)
{
    return program_of(thread)->go.is_present ||
           thread->process->actions[SIGURG].handler > (uintptr_t)SIG_IGN;
}

bool stopping_map(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct driver_program *state = driver_program_of(program);
    const struct driver_run *run = driver_run_of(program);
    struct space_file file = {.fd = run->tracer.fd, .size = run->tracer.size, .is_inherited = true};

    state->stops_by_signal = run->may_stop_by_signal && !uses_sigurg(via);
    array_each (thread, &program->threads)
        state->stops_by_signal &= !tracee_has_own_filter((*thread)->tracee.tid);
    if (!pool_map(via, &file, 1, err))
        return false;
    state->tracer = file.address;
    return true;
}

bool stopping_unmap(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    uint64_t page = driver_program_of(program)->tracer;

    array_each (thread, &program->threads)
        stopping_allow_recovery(*thread, false);
    driver_program_of(program)->tracer = 0;
    return !page || space_unmap(program->space, &via->tracee,
                                (struct address_range){page, page + MEMORY_PAGE}, err);
}

/* Returns whether they are enough, if gaps up to that size are bridged. */
static bool cover_code(const struct space *space, uint64_t widest_gap, struct agent_span *spans)
{
    size_t count = 0;

    memset(spans, 0, AGENT_CODE_SPANS * sizeof *spans);
    array_each (segment, &space->code) {
        if (!count || segment->range.start > spans[count - 1].end + widest_gap) {
            if (count == AGENT_CODE_SPANS)
                return false;
            spans[count++].start = segment->range.start / MEMORY_PAGE * MEMORY_PAGE;
        }
        spans[count - 1].end = roundup(segment->range.end, MEMORY_PAGE);
    }
    return true;
}

static void publish_code(const struct thread *thread)
{
    struct agent_span spans[AGENT_CODE_SPANS];

    for (uint64_t gap = MEMORY_PAGE; !cover_code(program_of(thread)->space, gap, spans);)
        gap *= 4;
    for (size_t i = 0; i < AGENT_CODE_SPANS; i++)
        driver_thread_of(thread)->shared->updates.code[i] = spans[i];
}

void stopping_publish(const struct thread *thread)
{
    const struct program *program = program_of(thread);
    struct agent_thread_state *shared = driver_thread_of(thread)->shared;

    shared->arch.stops_by_signal = driver_program_of(program)->stops_by_signal;
    publish_code(thread);
    shared->updates.has_sigreturn_hook = program_wants_hook(program, HOOK_SIGRETURN);
    shared->updates.handlers_blocking_trap = signals_whose_handlers_block_trap(thread->process);
}

static void publish_to_all(const struct program *program)
{
    array_each (thread, &program->threads)
        if ((*thread)->state && program->engine == program->run->engines.wanted)
            stopping_publish(*thread);
}

void driver_stop_by_breakpoint(struct program *program)
{
    driver_program_of(program)->stops_by_signal = false;
    publish_to_all(program);
}

void driver_after_hook(struct thread *thread, const struct site *site)
{
    if (site->hook == HOOK_LOADER)
        publish_to_all(program_of(thread));
    if (!hook_is_at_system_call(site->hook) && site->hook != HOOK_SYSCALL_FUNCTION)
        return;

    struct system_call call = thread_system_call(thread, site);
    if (agent_call_may_filter(call.number, call.args[0]) || uses_sigurg(thread))
        driver_stop_by_breakpoint(program_of(thread));
    else if (call.number == SYS_rt_sigaction)
        publish_to_all(program_of(thread));
    else
        stopping_publish(thread);
}

/* ---- A thread ---- */

bool driver_is_asking(const struct thread *thread)
{
    uint64_t offset = tracee_pc(&thread->tracee) - driver_program_of(program_of(thread))->agent;

    return offset == agent_header()->signalled || offset == agent_header()->unblocked;
}

/* The kernel would put the mask back only after it had delivered the program's own SIGURG. */
bool stopping_block_sigurg_again(struct thread *thread, struct error *err)
{
    uint64_t mask = 0;

    driver_thread_of(thread)->has_unblocked_sigurg = true;
    return tracee_mask(&thread->tracee, &mask, err) && tracee_set_mask(&thread->tracee, mask, err);
}

/* While it was unblocked, the kernel may have picked this thread for one that was sent to the
 * process, and so have woken no other. A pause makes each of them look. */
void stopping_pass_on_sigurg(struct thread *thread)
{
    struct driver_thread *state = driver_thread_of(thread);
    struct error ignored; /* that thread has died */
    bool may_be_picked = state->has_unblocked_sigurg && thread->process->thread_count > 1;

    state->has_unblocked_sigurg = false;
    if (!may_be_picked || !tracee_process_has_pending(&thread->tracee, SIGURG))
        return;
    driver_stop_by_breakpoint(program_of(thread));
    array_each (other, &program_of(thread)->threads)
        if (*other != thread && (*other)->process == thread->process)
            tracee_interrupt(&(*other)->tracee, &ignored);
}

/* While one of the program's is pending for the thread, it comes in place of each request. A hook
 * that is begun again for it would never end. */
void stopping_check_for_sigurg(struct thread *thread)
{
    struct error ignored; /* it has died */
    siginfo_t info;

    if (driver_is_asking(thread) && tracee_signal_info(&thread->tracee, &info, &ignored) &&
        info.si_signo == SIGURG && !tracee_is_own_stop(&info))
        driver_stop_by_breakpoint(program_of(thread));
}
