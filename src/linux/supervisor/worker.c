/* The process that does the work: the events that it gets, and its last resort. */
#include "private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum { REMINDER_US = 10000, RESCUE_SECONDS = 10 };
enum { CRASH_STACK_BYTES = 256 << 10, RESCUE_RESERVE_BYTES = 2 << 20, RESERVE_BYTES = 4 << 20 };
enum stage { BEFORE_WATCH, WATCHING, AFTER_WATCH, TOLD_AFTER_WATCH };

#define EVENT_SIGNALS (SIGNAL_BIT(RELAY) | SIGNAL_BIT(SIGALRM))

static pid_t supervisor;
static volatile sig_atomic_t stage, has_events;
static volatile struct supervisor_events pending;
static unsigned relays[NSIG], copies[NSIG]; /* atomic; the others' copies stay pending */
static uint64_t signals_copied;
static uint64_t wake_at_ns;
static void (*rescue_program)(void);
/* A rescue starts from work that is half done, and may fail. So the reserve goes first, to finish
 * that work and leave in good order. */
static struct reserve reserve, rescue_reserve;

/* ---- Events ---- */

/* A signal can come just before a wait begins, so it is repeated until the events are taken. */
static void set_timer(uint64_t delay_us)
{
    struct itimerval timer = {
        .it_interval = {0, delay_us ? REMINDER_US : 0},
        .it_value = {(time_t)(delay_us / 1000000), (suseconds_t)(delay_us % 1000000)},
    };

    (void)setitimer(ITIMER_REAL, &timer, NULL);
}

static void announce(void)
{
    int saved = errno;

    has_events = true;
    set_timer(REMINDER_US);
    errno = saved;
}

unsigned worker_take_relays(int signal)
{
    return __atomic_exchange_n(&relays[signal], 0, __ATOMIC_RELAXED);
}

bool worker_take_copy(int signal)
{
    bool is_handled = signal_is_in(EVENT_SIGNALS, signal);
    bool has_copy = is_handled ? __atomic_load_n(&copies[signal], __ATOMIC_RELAXED) > 0
                               : signal_take_if_pending(signal);

    if (has_copy && is_handled)
        __atomic_sub_fetch(&copies[signal], signal == RELAY ? 1 : copies[signal], __ATOMIC_RELAXED);
    signals_copied |= has_copy ? SIGNAL_BIT(signal) : 0;
    return has_copy;
}

bool worker_has_had_copy(int signal)
{
    return supervisor && (signal_is_in(signals_copied, signal) || worker_take_copy(signal));
}

static void on_relay(int relay, siginfo_t *info, void *context)
{
    unsigned value = info->si_code == SI_QUEUE ? (unsigned)info->si_value.sival_int : 0;
    int signal = (int)(value % ADVANCE_NOTICE);
    bool is_notice = value >= ADVANCE_NOTICE;

    (void)context;
    if (info->si_pid != supervisor && getppid() == supervisor) {
        __atomic_add_fetch(&copies[relay], 1, __ATOMIC_RELAXED);
    } else if (signal >= NSIG || (is_notice && stage != WATCHING)) {
        return;
    } else if (stage == WATCHING) {
        __atomic_add_fetch(&relays[signal], !is_notice, __ATOMIC_RELAXED);
        pending.signals |= signal ? SIGNAL_BIT(signal) : 0;
        pending.is_orphaned |= !signal;
        announce();
    } else if (signal_is_in(JOB_CONTROL_SIGNALS | HARMLESS_SIGNALS, signal)) {
        worker_take_copy(signal);
    } else if (stage == AFTER_WATCH) {
        stage = TOLD_AFTER_WATCH; /* it may be the very signal that ended the program */
    } else {
        signal_suffer(signal ? signal : SIGKILL);
    }
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
    (void)context;
    __atomic_add_fetch(&copies[signal], info->si_code == SI_USER, __ATOMIC_RELAXED);
    has_events = true;
}

void supervisor_block_events(bool block)
{
    signal_mask(block ? SIG_BLOCK : SIG_UNBLOCK, EVENT_SIGNALS);
}

void supervisor_wake_at(uint64_t when_ns)
{
    uint64_t now = clock_now_ns();

    wake_at_ns = when_ns;
    set_timer(when_ns > now ? (when_ns - now) / 1000 + 1 : 1);
    if (has_events)
        announce();
}

bool supervisor_take_events(struct supervisor_events *events)
{
    if (!has_events)
        return false;

    sigset_t before = signal_mask(SIG_BLOCK, EVENT_SIGNALS);
    has_events = false;
    *events = pending;
    pending.signals = 0;
    pending.is_out_of_memory = false;
    if (wake_at_ns > clock_now_ns())
        supervisor_wake_at(wake_at_ns);
    else
        set_timer(0);
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    return true;
}

/* ---- The watch ---- */

static bool draw_on_reserve(void)
{
    if (!reserve_draw_on(&reserve))
        return false;
    pending.is_out_of_memory = true;
    announce();
    return true;
}

static void rescue_once(void)
{
    void (*rescue)(void) = rescue_program;

    rescue_program = NULL;
    if (!rescue)
        return;
    reserve_unmap(&reserve);
    reserve_unmap(&rescue_reserve);
    set_timer(0);
    signal_set_disposition(SIGALRM, SIG_DFL);
    signal_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGALRM));
    alarm(RESCUE_SECONDS);
    rescue();
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (stage == WATCHING && info->si_code <= 0 && info->si_pid != getpid()) {
        pending.internal_error = signal; /* nothing is broken, so leave in good order */
        announce();
        return;
    }
    /* Libraries abort or fault where they do not expect an allocation to fail. */
    if (!can_map_memory(RESCUE_RESERVE_BYTES))
        memory_run_out();
    rescue_once();
    signal_suffer(signal);
}

/* Our allocators exit when memory runs out, and so do libdw's and libiberty's. */
static void on_untimely_exit(void)
{
    if (stage != WATCHING)
        return;
    reserve_draw_on(&reserve);
    reserve_draw_on(&rescue_reserve);
    rescue_once();
    _exit(STATUS_FAILED);
}

void supervisor_begin_watch(void (*rescue)(void))
{
    static char crash_stack[CRASH_STACK_BYTES];
    stack_t present = {0};

    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL) != 0)
        say_verbose("no alternate signal stack: %s", strerror(errno));
    if (rescue) {
        reserve_hold(&reserve, RESERVE_BYTES);
        reserve_hold(&rescue_reserve, RESCUE_RESERVE_BYTES);
        memory_set_reserve(draw_on_reserve);
    }
    rescue_program = rescue;
    for (int signal = 1; signal < NSIG; signal++)
        if (signal_is_in(CRASH_SIGNALS, signal))
            signal_handle(signal, on_crash);
    stage = WATCHING;
}

void supervisor_end_watch(void)
{
    stage = AFTER_WATCH;
    rescue_program = NULL;
    reserve_free(&reserve);
    reserve_free(&rescue_reserve);
    memory_set_reserve(NULL);
    wake_at_ns = 0;
    set_timer(0);
}

/* ---- The supervisor ---- */

static void tell_supervisor(int request, pid_t program)
{
    if (!supervisor || getppid() != supervisor)
        return;
    *stopped_program = program;
    /* The supervisor could not take a SIGSTOP back, so that goes in order with SIGCONT. Either call
     * fails only if the process has just died, which comes as an event. */
    if (request == SIGCONT || request == SIGSTOP)
        (void)kill(supervisor, request);
    else
        (void)sigqueue(supervisor, RELAY, (union sigval){.sival_int = request});
}

void supervisor_mirror_stop(pid_t program, int signal)
{
    tell_supervisor(signal, signal == SIGCONT ? 0 : program);
}

void supervisor_leave_process_group(void)
{
    if (supervisor && setpgid(0, 0) != 0)
        say_verbose("cannot leave the process group: %s", strerror(errno));
    tell_supervisor(WORKER_LEFT_JOB, 0);
}

int worker_run(pid_t its_supervisor, int (*work)(void *context), void *context)
{
    struct error err;

    supervisor = its_supervisor;
    death_watch_note_worker();
    signal_handle(RELAY, on_relay);
    signal_handle(SIGALRM, on_alarm);
    signal_set_disposition(SIGPIPE, SIG_IGN);
    signal_set_disposition(SIGXFSZ, SIG_IGN);
    /* The name is not "fnstat", so that `pkill -9 fnstat` leaves it to clean up. */
    if (prctl(PR_SET_NAME, "fn-tracer") != 0 || prctl(PR_SET_PDEATHSIG, RELAY) != 0 ||
        atexit(on_untimely_exit) != 0) {
        error_from_errno(&err, "cannot set up the tracing process");
        return say_failure(&err);
    }
    if (getppid() != supervisor)
        return STATUS_FAILED;
    startup_state_raise_limits();
    supervisor_block_events(false);
    return work(context);
}
