/* What the supervisor does when the worker has died: it frees the program of its probes.
 *
 * A thread that meets a breakpoint meanwhile dies, so every moment counts. The kernel hands on a
 * dead process's robust mutex at once, but sends SIGCHLD only when it has freed the process's
 * memory and closed its counters, which can take tens of milliseconds. */
#include "linux/space/journal.h"
#include "linux/space/takeover.h"
#include "linux/tracee/inferior_call.h"
#include "private.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pthread_mutex_t worker_lives;
    sem_t worker_has_locked;
    pid_t supervisor, program, stopped_program;
    uint64_t program_began_ns; /* since the boot, and no earlier than it did */
} * shared;

static pthread_mutex_t taking_over = PTHREAD_MUTEX_INITIALIZER;

bool death_watch_prepare(struct error *err)
{
    pthread_mutexattr_t robust;

    shared = proc_share_with_children(sizeof *shared);
    if (!shared)
        return error_from_errno(err, "cannot share memory with the tracing process");
    stopped_program = &shared->stopped_program;
    shared->supervisor = getpid();
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->worker_lives, &robust);
    sem_init(&shared->worker_has_locked, true, 0);
    journal_open();
    tracee_share_held_mask();
    return true;
}

void death_watch_note_worker(void)
{
    if (pthread_mutex_lock(&shared->worker_lives) == 0)
        sem_post(&shared->worker_has_locked);
}

void death_watch_note_program(void)
{
    struct timespec now = {0};

    (void)clock_gettime(CLOCK_BOOTTIME, &now);
    shared->program_began_ns = timespec_ns(now);
    shared->program = getpid();
    /* Without the worker it is not the supervisor's descendant. This fails without Yama. */
    (void)prctl(PR_SET_PTRACER, shared->supervisor);
}

/* On a busy machine the program would otherwise run first. Most users may not have this, and a
 * seccomp filter might kill us for asking. */
static void ask_for_priority(void)
{
    if (prctl(PR_GET_SECCOMP) == 0)
        (void)pthread_setschedparam(pthread_self(), SCHED_FIFO,
                                    &(struct sched_param){.sched_priority = 1});
}

static void *watch_worker(void *unused)
{
    ask_for_priority();
    while (sem_wait(&shared->worker_has_locked) != 0)
        continue;
    if (pthread_mutex_lock(&shared->worker_lives) == EOWNERDEAD && journal_has_processes()) {
        pthread_mutex_lock(&taking_over);
        space_take_out_breakpoints();
        pthread_mutex_unlock(&taking_over);
    }
    return unused;
}

void death_watch_start(void)
{
    enum { STACK_BYTES = 128 << 10 };
    sigset_t before = signal_mask(SIG_BLOCK, UINT64_MAX);
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    (void)pthread_create(&thread, &attributes, watch_worker, NULL); /* or else SIGCHLD will tell */
    pthread_attr_destroy(&attributes);
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
}

/* `death` is NULL if the worker has given its own account. */
static int take_over_and_tell(void *death)
{
    struct error err;
    bool ok = space_take_over(&err);

    if (death)
        error_append(death, "; %s", ok ? "the probes are out, and the program runs on" : err.text);
    if (death || !ok)
        say_error(death ? death : &err);
    return EXIT_SUCCESS;
}

/* In a process of its own, whose end lets go of any thread that was too slow to pause. */
static void take_over(struct error *death)
{
    pthread_mutex_lock(&taking_over);
    space_take_out_breakpoints();
    signal_set_disposition(SIGPIPE, SIG_IGN);
    startup_state_raise_limits();
    if (proc_run_in_child(take_over_and_tell, death) < 0)
        take_over_and_tell(death);
    pthread_mutex_unlock(&taking_over);
}

/* Its id may have gone to another process, which then began later. */
static bool is_program_running(void)
{
    enum { START_TIME_FIELD = 22 };
    pid_t pid = shared->program;
    uint64_t began = pid ? proc_stat_number(pid, 0, START_TIME_FIELD) : 0;
    uint64_t tick_ns = SECONDS(1) / (uint64_t)sysconf(_SC_CLK_TCK);

    return began && began * tick_ns <= shared->program_began_ns &&
           (!proc_has_ended(pid) || proc_status_value(pid, "Threads") > 1);
}

/* The shell would otherwise take the terminal from it, and a script go on without its output. */
static void await_program(void)
{
    static const struct timespec between_looks = {.tv_nsec = MILLISECONDS(20)};
    sigset_t awaited = signal_set(RELAYED_SIGNALS & ~JOB_CONTROL_SIGNALS);

    signal_mask(SIG_UNBLOCK, JOB_CONTROL_SIGNALS);
    while (is_program_running()) {
        siginfo_t info = {0};
        int signal = sigtimedwait(&awaited, &info, &between_looks);
        if (signal > 0 && info.si_code != SI_KERNEL && is_program_running())
            (void)kill(shared->program, signal); /* fails only if it has just ended */
    }
}

int death_watch_conclude(int worker_status)
{
    int signal = WIFSIGNALED(worker_status) ? WTERMSIG(worker_status) : 0;
    struct error death;

    if (!signal || signal_is_in(RELAYED_SIGNALS, signal)) {
        if (journal_has_processes())
            take_over(NULL);
        supervisor_note_fatal_signal(signal);
        return signal ? 128 + signal : WEXITSTATUS(worker_status);
    }
    if (signal == SIGKILL)
        error_set(&death, "fn-tracer was killed, perhaps for lack of memory");
    else
        error_set(&death, "internal error: the tracing process died (%s)", strsignal(signal));
    error_append(&death, ", so the results are lost");
    if (journal_has_processes())
        take_over(&death);
    else
        say_error(&death);
    await_program();
    return STATUS_FAILED;
}
