#include "sleepers.h"

#include "sample/events/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { ROUND_MS = 10, MOST_IN_A_ROUND = 64, MOST_QUEUED = 4096, STACK_PAGES = 16 };

/* A thread that has switched since its stack was last read. */
struct suspect {
    pid_t pid, tid;
    uint64_t switched_ns;
    bool seems_asleep;
};
typedef ARRAY(struct suspect) suspect_list;

struct sleepers {
    bool only_long_waits;
    struct prompt_thread thread;
    bool has_read; /* this and the next are the thread's */
    struct error refusal;

    pthread_mutex_t lock; /* of the rest */
    struct map suspects;  /* by thread id */
    size_t next_turn;
    record_list found;
    bool is_stopped;
};

struct sleepers *sleepers_new(bool only_long_waits)
{
    struct sleepers sleepers = {only_long_waits, .lock = PTHREAD_MUTEX_INITIALIZER};

    return must_copy(&sleepers, 1, sizeof sleepers);
}

static void suspect(struct sleepers *sleepers, struct suspect latest)
{
    pthread_mutex_lock(&sleepers->lock);

    struct suspect *known = map_get(&sleepers->suspects, (uint64_t)latest.tid);
    if (!known)
        map_put(&sleepers->suspects, (uint64_t)latest.tid, must_copy(&latest, 1, sizeof latest));
    else if (known->switched_ns <= latest.switched_ns)
        *known = latest;
    pthread_mutex_unlock(&sleepers->lock);
}

void sleepers_watch(struct sleepers *sleepers, pid_t pid, pid_t tid)
{
    suspect(sleepers, (struct suspect){pid, tid, 0, true});
}

void sleepers_preview(struct sleepers *sleepers, const struct record *record)
{
    const unsigned how = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

    if (record->type == PERF_RECORD_SWITCH)
        suspect(sleepers, (struct suspect){record->pid, record->tid, record->time_ns,
                                           (record->misc & how) == PERF_RECORD_MISC_SWITCH_OUT});
}

/* The line is "running", or ends in the stack pointer and the PC. */
static bool find_sleeper(struct sleepers *sleepers, struct suspect thread,
                         struct frame_registers *registers)
{
    char *line = file_read_text("/proc/%d/task/%d/syscall", thread.pid, thread.tid);
    char *pc = line ? strrchr(line, ' ') : NULL;

    if (!line && errno != ENOENT && errno != ESRCH)
        error_from_errno(&sleepers->refusal, "cannot see where thread %d waits", thread.tid);
    if (pc)
        *pc++ = '\0';

    const char *sp = pc ? strrchr(line, ' ') : NULL;
    if (sp)
        *registers = (struct frame_registers){
            .of = {[ARCH_SP] = strtoull(sp, NULL, 16), [UNWIND_PC] = strtoull(pc, NULL, 16)},
            .known = 1U << ARCH_SP | 1U << UNWIND_PC};
    free(line);
    return sp != NULL;
}

/* It reads as far as there is memory. */
static struct snapshot *read_stack(struct sleepers *sleepers, pid_t tid,
                                   const struct frame_registers *registers)
{
    struct snapshot *snapshot = snapshot_new((size_t)STACK_PAGES * MEMORY_PAGE);
    struct iovec ours = {snapshot->storage, snapshot->stack.size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's. */
    struct iovec theirs = {(void *)registers->of[ARCH_SP], snapshot->stack.size};
    ssize_t size = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);

    if (size <= 0) {
        if (errno != ESRCH && errno != EFAULT)
            error_from_errno(&sleepers->refusal, "cannot read the stack of thread %d", tid);
        free(snapshot);
        return NULL;
    }
    snapshot->registers = *registers;
    snapshot->stack.start = registers->of[ARCH_SP];
    snapshot->stack.size = (size_t)size;
    return snapshot;
}

static void read_sleeper(struct sleepers *sleepers, struct suspect thread)
{
    struct record record = {.type = RECORD_SLEEPER,
                            .channel = CHANNEL_WAITS,
                            .pid = thread.pid,
                            .tid = thread.tid,
                            .since_ns = record_clock_ns()};
    struct frame_registers registers;

    if (!find_sleeper(sleepers, thread, &registers) ||
        !(record.snapshot = read_stack(sleepers, thread.tid, &registers)))
        return;
    record.user_pc = registers.of[UNWIND_PC];
    record.time_ns = record_clock_ns();
    sleepers->has_read = true;
    pthread_mutex_lock(&sleepers->lock);
    if (sleepers->is_stopped)
        record_free(&record);
    else
        array_push(&sleepers->found, record);
    pthread_mutex_unlock(&sleepers->lock);
}

/* One that is found running, or wakes later, is a suspect again at its next switch. */
static suspect_list take_due_suspects(struct sleepers *sleepers)
{
    uint64_t long_ago_ns = record_clock_ns() - MILLISECONDS(ROUND_MS);
    size_t at = 0, first = sleepers->next_turn;
    suspect_list due = {0};

    sleepers->next_turn = 0;
    map_each (entry, &sleepers->suspects) {
        const struct suspect *thread = entry->value;
        if (at++ < first || (sleepers->only_long_waits && thread->switched_ns > long_ago_ns))
            continue;
        array_push(&due, *thread);
        if (due.count == MOST_IN_A_ROUND) {
            sleepers->next_turn = at - due.count;
            break;
        }
    }
    array_each (thread, &due)
        free(map_remove(&sleepers->suspects, (uint64_t)thread->tid));
    return due;
}

static void keep_reading(void *context)
{
    struct sleepers *sleepers = context;
    struct pollfd stop = {.fd = sleepers->thread.stop_fd, .events = POLLIN};

    while (poll(&stop, 1, ROUND_MS) == 0) {
        pthread_mutex_lock(&sleepers->lock);
        suspect_list due =
            sleepers->found.count < MOST_QUEUED ? take_due_suspects(sleepers) : (suspect_list){0};
        pthread_mutex_unlock(&sleepers->lock);

        /* The records lag, so one that seems to run may be in another brief wait by now. */
        array_each (thread, &due)
            if (thread->seems_asleep || !sleepers->only_long_waits)
                read_sleeper(sleepers, *thread);
        array_free(&due);
    }
}

bool sleepers_start(struct sleepers *sleepers, struct error *err)
{
    return prompt_thread_start(&sleepers->thread, keep_reading, sleepers, err);
}

void sleepers_take(struct sleepers *sleepers, record_list *out)
{
    pthread_mutex_lock(&sleepers->lock);
    array_each (record, &sleepers->found)
        array_push(out, *record);
    sleepers->found.count = 0;
    pthread_mutex_unlock(&sleepers->lock);
}

void sleepers_stop(struct sleepers *sleepers)
{
    pthread_mutex_lock(&sleepers->lock);
    sleepers->is_stopped = true;
    pthread_mutex_unlock(&sleepers->lock);
}

const char *sleepers_refusal(struct sleepers *sleepers)
{
    prompt_thread_stop(&sleepers->thread);
    return !sleepers->has_read && sleepers->refusal.kind != ERROR_NONE ? sleepers->refusal.text
                                                                       : NULL;
}

void sleepers_free(struct sleepers *sleepers)
{
    if (!sleepers)
        return;
    prompt_thread_stop(&sleepers->thread);
    map_each (entry, &sleepers->suspects)
        free(entry->value);
    map_free(&sleepers->suspects);
    array_each (record, &sleepers->found)
        record_free(record);
    array_free(&sleepers->found);
    free(sleepers);
}
