#include "clock.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORTEST_SLICE_NS = 100000, EAGER_NICENESS = -15 };

static uint64_t namespace_offset_ns;

/* A time namespace shifts clock_gettime, but not the kernel's records. */
void record_clock_init(void)
{
    char *offsets = file_read_text("/proc/self/timens_offsets");
    char *at = offsets ? strchr(offsets, ' ') : NULL; /* the first line is CLOCK_MONOTONIC's */

    if (at) {
        uint64_t seconds = (uint64_t)strtoll(at, &at, 10);
        namespace_offset_ns = seconds * MILLISECONDS(1000) + strtoull(at, NULL, 10);
    }
    free(offsets);
}

uint64_t record_clock_ns(void)
{
    return clock_now_ns() - namespace_offset_ns;
}

/* A ring fills in some 60 ms, which hundreds of busy threads could make us wait. Since Linux 6.12
 * a short slice goes first, and anyone may ask for one. */
static void ask_to_go_first(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = EAGER_NICENESS, .runtime = SHORTEST_SLICE_NS};

    if (syscall(SYS_sched_setattr, 0, &wish, 0) == 0)
        return;
    wish.nice = nice(0);
    (void)syscall(SYS_sched_setattr, 0, &wish, 0); /* without it, losses are counted and shown */
}

static void *run_thread(void *context)
{
    struct prompt_thread *thread = context;

    ask_to_go_first();
    thread->work(thread->context);
    return NULL;
}

/* Returns 0 or the cause. The usual 8 MiB of stack would count against `ulimit -v`. */
static int create_without_signals(struct prompt_thread *thread)
{
    enum { STACK_BYTES = 256 << 10 };
    pthread_attr_t attributes;
    sigset_t every, before;

    /* These fail only on bad arguments. */
    (void)pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&every);
    (void)pthread_sigmask(SIG_BLOCK, &every, &before);
    int cause = pthread_create(&thread->thread, &attributes, run_thread, thread);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    (void)pthread_attr_destroy(&attributes);
    return cause;
}

bool prompt_thread_start(struct prompt_thread *thread, void (*work)(void *context), void *context,
                         struct error *err)
{
    *thread = (struct prompt_thread){.stop_fd = eventfd(0, EFD_CLOEXEC), work, context};
    if (thread->stop_fd >= 0) {
        int cause = create_without_signals(thread);
        if (cause == 0)
            return true;
        close(thread->stop_fd);
        errno = cause;
    }
    thread->work = NULL;
    error_from_errno(err, "cannot start a thread to collect samples");
    if (err->number == EAGAIN)
        error_append(err, "; raise the limit on processes (ulimit -u) or memory (ulimit -v)");
    return false;
}

void prompt_thread_stop(struct prompt_thread *thread)
{
    if (!thread->work)
        return;
    /* Neither can fail, for a new eventfd and a thread that is joined once. */
    (void)eventfd_write(thread->stop_fd, 1);
    (void)pthread_join(thread->thread, NULL);
    close(thread->stop_fd);
    thread->work = NULL;
}
