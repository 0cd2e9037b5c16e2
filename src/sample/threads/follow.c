/* Putting the events on a child that is about to exec, or on each thread of a running process. */
#include "sample/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LISTINGS = 20, SPARE_DESCRIPTORS = 1024 };
#define FIRST_PID_NAMESPACE 0xeffffffcU

static bool follow_task(struct session *session, const struct task *task, bool from_exec,
                        bool counts_on_each_cpu, struct error *err)
{
    const struct sources *sources = &session->sources;
    size_t cpu_count = counts_on_each_cpu ? sources->cpus.count : 0;

    return (!session->inherited ||
            inherited_follow(session->inherited, task->tid, task->index, from_exec,
                             sources->cpus.items, cpu_count, err)) &&
           sources_follow(&session->sources, task->tid, task->index, from_exec, err);
}

/* Counters for each CPU are what gives a thread that is yet to be born counts of its own. They also
 * make the kernel stop and start every event at a switch between two of the program's threads. So
 * they are left out where records tell as much, or --no-wait asks for cheap switches. */
static bool needs_counts_on_each_cpu(const struct session *session)
{
    const struct sample_request *request = session->request;

    return session->inherited && (inherited_has_hardware(session->inherited) ||
                                  (request->no_faults && !request->no_wait));
}

static bool can_count_on_each_cpu(const struct session *session, size_t threads)
{
    if (!needs_counts_on_each_cpu(session))
        return false;

    size_t counters = inherited_descriptors(session->inherited);
    size_t for_each = session->sources.all.count + counters * session->sources.cpus.count;
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           threads * for_each + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}

bool follow_child(struct session *session, pid_t child, struct error *err)
{
    const char *name = text_file_name(session->request->command[0]);

    return follow_task(session, task_add_first(session, child, child, name), true,
                       can_count_on_each_cpu(session, 1), err);
}

/* 0 if it is dead. */
static char state_letter(pid_t pid, pid_t tid)
{
    enum { STATE_FIELD = 3 };
    char *facts = proc_stat_from(pid, tid, STATE_FIELD);
    char letter = facts && !strchr("ZX", *facts) ? *facts : '\0';

    free(facts);
    return letter;
}

static void guess_state(struct session *session, struct task *task, char letter)
{
    struct stat namespace;

    task->is_guess = true;
    sleepers_watch(session->sleepers, task->process->layout.pid, task->tid);
    if (letter == 'R')
        task->state = STATE_ON_CPU;
    else if (!session->sources.has_scheduler)
        task->state = STATE_WAITING;
    else
        task->state = letter == 'D' ? STATE_BLOCKED : STATE_ASLEEP;
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino == FIRST_PID_NAMESPACE)
        state_know_outer_tid(session, task, task->tid);
}

static bool follow_thread(struct session *session, pid_t pid, pid_t tid, bool counts_on_each_cpu,
                          struct error *err)
{
    char *name = proc_thread_name(tid);
    struct task *task = task_add_first(session, pid, tid, name);
    bool ok = follow_task(session, task, false, counts_on_each_cpu, err);
    char letter = state_letter(pid, tid);

    free(name);
    task->since_ns = collect_time(session, record_clock_ns());
    session->profile->threads.items[task->index].began_ns = task->since_ns;
    if (ok && letter)
        guess_state(session, task, letter);
    else if (ok || err->number == ESRCH)
        task_end(session, task);
    return ok || err->number == ESRCH;
}

static bool is_known(const struct session *session, pid_t tid)
{
    array_each (record, &session->pending)
        if (record->type == PERF_RECORD_FORK &&
            ((const struct task_record *)record->bytes)->tid == (uint32_t)tid)
            return true;
    return map_get(&session->tasks, (uint64_t)tid) != NULL;
}

/* Until a thread has its events it can start another unseen, so the list is read again. */
static bool follow_threads(struct session *session, pid_t pid, size_t other_threads,
                           struct error *err)
{
    bool ok = true, has_new = true;

    for (int listing = 0; ok && has_new && listing < MOST_LISTINGS; listing++) {
        tid_list threads = {0};

        ok = proc_threads(pid, &threads, err) || listing > 0;
        rings_take(session->sources.rings, true, &session->pending);
        has_new = false;
        array_each (tid, &threads) {
            if (!ok || is_known(session, *tid) || !state_letter(pid, *tid))
                continue;
            has_new = true;
            ok = follow_thread(session, pid, *tid,
                               can_count_on_each_cpu(session, other_threads + threads.count), err);
        }
        array_free(&threads);
    }
    return ok;
}

static bool explain_refusal(pid_t pid, struct error *err)
{
    if (err->number == EMFILE)
        return error_set(err,
                         "cannot attach to process %d: its threads need more file descriptors "
                         "than `ulimit -n` allows; raise it, or add --no-stat and --no-wait, or "
                         "--no-children",
                         pid);
    if (err->number == EACCES || err->number == EPERM)
        return error_set(err,
                         "cannot attach to process %d: it is another user's, or is marked as not "
                         "to be inspected; use sudo",
                         pid);
    return false;
}

static bool read_layout(struct session *session, pid_t pid, struct error *err)
{
    map_each (entry, &session->tasks) {
        struct task *task = entry->value;
        if (task->process->layout.pid != pid)
            continue;
        task->process->layout.is_attached = true;
        if (layout_read(&session->code, &task->process->layout, task->tid, err))
            return true;
        if (err->number != ESRCH)
            return explain_refusal(pid, err);
    }
    error_set(err, "process %d has ended, or is one of the kernel's", pid);
    err->number = ESRCH;
    return false;
}

/* ---- A process's descendants ---- */

struct descent {
    struct session *session;
    struct usage_start *before;
    tid_list queue;  /* parents come before their children */
    struct map seen; /* by pid */
    size_t left_out;
    pid_t first_left_out;
};

/* perf_event_open asks for the same right. A zombie has no program, and is no loss. */
static bool is_forbidden(pid_t pid)
{
    char *path = text_format("/proc/%d/exe", pid), byte;
    bool is_refused = readlink(path, &byte, 1) < 0 && errno == EACCES && !proc_has_ended(pid);

    free(path);
    return is_refused;
}

static void enqueue(struct descent *descent, pid_t pid)
{
    if (!map_get(&descent->seen, (uint64_t)pid))
        array_push(&descent->queue, pid);
    map_put(&descent->seen, (uint64_t)pid, descent);
}

/* Those that were born since it got its events have inherited them. */
static void enqueue_children(struct descent *descent, pid_t pid)
{
    struct session *session = descent->session;
    tid_list children = {0};

    proc_child_processes(pid, &children);
    rings_take(session->sources.rings, true, &session->pending);
    array_each (child, &children) {
        if (is_known(session, *child) || map_get(&descent->seen, (uint64_t)*child))
            continue;
        if (!session->request->targets.no_children && !is_forbidden(*child)) {
            enqueue(descent, *child);
            continue;
        }
        map_put(&descent->seen, (uint64_t)*child, descent);
        if (!descent->left_out++)
            descent->first_left_out = *child;
    }
    array_free(&children);
}

static bool follow_process(struct descent *descent, size_t place, struct error *err)
{
    struct session *session = descent->session;
    pid_t pid = descent->queue.items[place];
    size_t other_threads = session->tasks.count + descent->queue.count - place - 1;

    usage_add_running(descent->before, pid);
    if (!follow_threads(session, pid, other_threads, err))
        return explain_refusal(pid, err);
    if (!read_layout(session, pid, err))
        return false;
    poller_watch(session->poller, pid, 0);
    enqueue_children(descent, pid);
    return true;
}

static void note_left_out(const struct descent *descent)
{
    struct session *session = descent->session;

    descent->before->lacks_children = descent->left_out > 0;
    if (descent->left_out && !session->request->targets.no_children)
        tables_note(&session->tables,
                    "process %d%s, with any children, is not sampled: it is another user's, or is "
                    "marked as not to be inspected; use sudo",
                    descent->first_left_out, descent->left_out > 1 ? " and others like it" : "");
    else if (descent->left_out)
        tables_note(&session->tables, "the children that process %d already had are not sampled",
                    proc_parent_of(descent->first_left_out));
}

bool follow_processes(struct session *session, const tid_list *named, struct usage_start *before,
                      struct error *err)
{
    struct descent descent = {.session = session, .before = before};
    bool ok = true;

    session->has_started = true;
    array_each (pid, named)
        enqueue(&descent, *pid);
    for (size_t place = 0, named_count = descent.queue.count; ok && place < descent.queue.count;
         place++) {
        ok = follow_process(&descent, place, err) ||
             (place >= named_count &&
              (err->number == ESRCH || proc_has_ended(descent.queue.items[place])));
        /* A list has gaps if children are reaped as it is read, and lacks a fork under way. */
        for (size_t i = 0; ok && place + 1 == descent.queue.count && i <= place; i++)
            enqueue_children(&descent, descent.queue.items[i]);
    }
    note_left_out(&descent);
    array_free(&descent.queue);
    map_free(&descent.seen);
    return ok && filter_check_found(&session->code, err);
}
