#include "linux/tracee/pause.h"
#include "linux/tracee/events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static const uint64_t PATIENCE_NS = SECONDS(2);

struct pausing {
    paused_threads *paused;
    struct map awaited, known; /* by thread id */
};

static void await(struct pausing *pausing, pid_t tid)
{
    if (map_get(&pausing->known, (uint64_t)tid))
        return;
    map_put(&pausing->known, (uint64_t)tid, pausing);
    map_put(&pausing->awaited, (uint64_t)tid, pausing);
}

static bool seize_new_threads(struct pausing *pausing, pid_t pid, struct error *err)
{
    tid_list tids = {0};
    bool ok = proc_threads(pid, &tids, err);

    array_each (tid, &tids) {
        if (!ok || map_get(&pausing->known, (uint64_t)*tid))
            continue;
        if (tracee_seize(*tid, err) && tracee_interrupt(&(struct tracee){.tid = *tid}, err))
            await(pausing, *tid);
        else
            ok = err->number == ESRCH || proc_tracer_of(*tid) == getpid() || proc_has_ended(*tid);
    }
    array_free(&tids);
    return ok;
}

/* None of these requests fails unless the thread has been killed, which is an event too. */
static void take_event(struct pausing *pausing, const struct tracee_event *event)
{
    struct paused_thread thread = {.tracee.tid = event->tid};
    struct error ignored;
    pid_t other = 0;

    if (event->kind == TRACEE_PAUSED && tracee_has_pending_trap(event->tid)) {
        tracee_resume(&thread.tracee, 0, &ignored);
        return;
    }
    map_put(&pausing->known, (uint64_t)event->tid, pausing);
    map_remove(&pausing->awaited, (uint64_t)event->tid);
    if (event->kind == TRACEE_EXECED && tracee_other_tid(event->tid, &other, &ignored))
        map_remove(&pausing->awaited, (uint64_t)other);
    if ((event->kind == TRACEE_CLONED || event->kind == TRACEE_VFORKED) &&
        tracee_other_tid(event->tid, &other, &ignored))
        await(pausing, other);
    if (event->kind == TRACEE_EXITING || event->kind == TRACEE_EXECED)
        tracee_detach(&thread.tracee, &ignored);
    else if (event->kind != TRACEE_GONE && tracee_load(&thread.tracee, &ignored)) {
        thread.pid = proc_process_of(event->tid);
        thread.signal = event->kind == TRACEE_SIGNAL ? event->signal : 0;
        if (event->kind == TRACEE_PAUSED)
            tracee_hide_wakeup(&thread.tracee);
        array_push(pausing->paused, thread);
    }
}

static bool has_event(void)
{
    siginfo_t info = {0};

    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid;
}

static bool wait_for_all(struct pausing *pausing, struct error *err)
{
    enum { POLL_US = 100 };
    uint64_t deadline = clock_now_ns() + PATIENCE_NS;

    while (pausing->awaited.count) {
        struct tracee_event event;
        if (!has_event()) {
            if (clock_now_ns() > deadline)
                return error_set(err, "thread %d does not stop",
                                 (pid_t)map_next(&pausing->awaited, NULL)->key);
            (void)usleep(POLL_US);
            continue;
        }
        if (!tracee_wait(&event, false, err))
            return false;
        if (event.kind == TRACEE_ALL_GONE)
            map_free(&pausing->awaited);
        else if (event.kind != TRACEE_NOTHING)
            take_event(pausing, &event);
        deadline = clock_now_ns() + PATIENCE_NS;
    }
    return true;
}

/* A thread that was being born as its parent was seized shows only once that has paused. */
static bool pause_threads(struct pausing *pausing, pid_t pid, struct error *err)
{
    struct error later;
    size_t known = 0;
    bool ok = true;

    do {
        known = pausing->known.count;
        ok = seize_new_threads(pausing, pid, err);
        ok &= wait_for_all(pausing, ok ? err : &later);
    } while (ok && pausing->known.count > known);
    return ok;
}

bool tracee_pause_process(pid_t pid, paused_threads *paused, struct error *err)
{
    struct pausing pausing = {.paused = paused};
    bool ok = pause_threads(&pausing, pid, err);

    for (pid_t sharer = 0; ok && (sharer = proc_untraced_memory_sharer(pid)) &&
                           !map_get(&pausing.known, (uint64_t)sharer);) {
        ok = pause_threads(&pausing, sharer, err) || proc_has_ended(sharer);
        map_put(&pausing.known, (uint64_t)sharer, &pausing);
    }
    map_free(&pausing.awaited);
    map_free(&pausing.known);
    return ok;
}

void tracee_release_process(paused_threads *paused)
{
    struct error ignored; /* it has been killed */

    array_each (thread, paused)
        if (tracee_flush(&thread->tracee, &ignored))
            (void)ptrace(PTRACE_DETACH, thread->tracee.tid, NULL, (long)thread->signal);
    array_free(paused);
}
