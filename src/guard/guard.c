/* fnstat is two processes. The one that the user started only relays signals and waits; a worker
 * does the tracing. So when the first is killed, the second is there to take the probes out. */
#include "guard.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Between the two processes; its value is another signal. Without one, the first has died. */
#define RELAY SIGRTMIN

enum { REMINDER_US = 10000, RESCUE_SECONDS = 10, CRASH_STACK_SIZE = 1 << 18 };
enum stage { BEFORE_WATCH, WATCHING, AFTER_WATCH, TOLD_AFTER_WATCH };

static const int relayed[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                              SIGUSR2, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGSYS};
static const int raised_limits[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};

static struct {
    sigset_t mask;
    bool is_ignored[NSIG];
    struct rlimit limits[COUNT_OF(raised_limits)];
} inherited;

static pid_t front;
static volatile sig_atomic_t stage, has_news;
static volatile struct guard_news pending;
static uint64_t wake_at_ns;
static void (*rescue_program)(void);

static void mask_signal(int how, int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    (void)sigprocmask(how, &set, NULL); /* fails only on bad arguments, as does sigaction */
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    (void)sigaction(signal, &action, NULL);
}

static void set_disposition(int signal, void (*disposition)(int))
{
    (void)sigaction(signal, &(struct sigaction){.sa_handler = disposition}, NULL);
}

static void suffer(int signal)
{
    set_disposition(signal, SIG_DFL);
    (void)raise(signal);
    mask_signal(SIG_UNBLOCK, signal);
}

/* A signal can come just before a wait begins, so it is repeated until the news is taken. */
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

    has_news = true;
    set_timer(REMINDER_US);
    errno = saved;
}

static bool is_job_control(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGCONT;
}

static void on_relay(int relay, siginfo_t *info, void *context)
{
    int signal = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;

    (void)relay, (void)context;
    if (signal < 0 || signal >= NSIG)
        return;
    if (stage == WATCHING) {
        pending.signals |= signal ? SIGNAL_BIT(signal) : 0;
        pending.is_orphaned |= !signal;
        announce();
    } else if (is_job_control(signal)) {
        return;
    } else if (stage == AFTER_WATCH) {
        stage = TOLD_AFTER_WATCH; /* it may be the very signal that ended the program */
    } else {
        suffer(signal ? signal : SIGKILL);
    }
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    has_news = true;
}

static void on_crash(int signal, siginfo_t *info, void *context)
{
    void (*rescue)(void) = rescue_program;

    (void)context;
    if (stage == WATCHING && info->si_code <= 0 && info->si_pid != getpid()) {
        pending.internal_error = signal; /* nothing is broken, so leave in good order */
        announce();
        return;
    }
    rescue_program = NULL;
    if (rescue) {
        set_timer(0);
        set_disposition(SIGALRM, SIG_DFL);
        mask_signal(SIG_UNBLOCK, SIGALRM);
        alarm(RESCUE_SECONDS);
        rescue();
    }
    suffer(signal);
}

void guard_begin_watch(void (*rescue)(void))
{
    static char crash_stack[CRASH_STACK_SIZE];
    stack_t present = {0};

    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = crash_stack, .ss_size = sizeof crash_stack}, NULL) != 0)
        say_verbose("no alternate signal stack: %s", strerror(errno));
    rescue_program = rescue;
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        handle(crashes[i], on_crash);
    stage = WATCHING;
}

void guard_end_watch(void)
{
    stage = AFTER_WATCH;
    rescue_program = NULL;
    wake_at_ns = 0;
    set_timer(0);
}

void guard_hold_news(bool hold)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, RELAY);
    sigaddset(&set, SIGALRM);
    (void)sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

void guard_wake_at(uint64_t when_ns)
{
    uint64_t now = clock_now_ns();

    wake_at_ns = when_ns;
    set_timer(when_ns > now ? (when_ns - now) / 1000 + 1 : 1);
    if (has_news)
        announce();
}

bool guard_take_news(struct guard_news *news)
{
    if (!has_news)
        return false;
    sigset_t before;
    (void)sigprocmask(SIG_BLOCK, NULL, &before);
    guard_hold_news(true);
    has_news = false;
    *news = pending;
    pending.signals = 0;
    if (wake_at_ns > clock_now_ns())
        guard_wake_at(wake_at_ns);
    else
        set_timer(0);
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    return true;
}

static bool take_if_pending(int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    return sigtimedwait(&set, NULL, &(struct timespec){0}) == signal;
}

void guard_pass_on(uint64_t signals, pid_t program)
{
    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        int signal = relayed[i];
        if (!(signals & SIGNAL_BIT(signal)))
            continue;
        /* The worker keeps these blocked, so it has a copy of one that went to the whole group.
         * But `pkill -f fnstat` reaches it too, so for SIGTERM that proves nothing. */
        bool has_it = take_if_pending(signal) && signal != SIGTERM && getpgid(program) == getpgrp();
        if (!has_it && kill(program, signal) != 0 && errno != ESRCH)
            say_note("cannot pass signal %d on to the program: %s", signal, strerror(errno));
    }
}

void guard_mirror(int signal)
{
    if (!front || getppid() != front)
        return;
    /* Either fails only if the process has just died, which comes as news. */
    if (signal == SIGCONT)
        (void)kill(front, SIGCONT);
    else
        (void)sigqueue(front, RELAY, (union sigval){.sival_int = signal});
}

bool guard_mind_child(struct child *child, bool waits, struct error *err)
{
    while (!child->has_ended) {
        struct guard_news news = {0};
        int status = 0;

        if (guard_take_news(&news))
            guard_pass_on(news.signals, child->pid);
        if (news.is_orphaned || news.internal_error)
            return error_set(err, "fnstat was killed; the program runs on");

        pid_t changed = wait4(child->pid, &status, WUNTRACED | WCONTINUED | (waits ? 0 : WNOHANG),
                              &child->usage);
        if (changed == 0)
            break;
        if (changed < 0 && errno != EINTR)
            return error_from_errno(err, "cannot wait for the program");
        if (changed < 0)
            continue;
        if (WIFSTOPPED(status) || child->is_suspended)
            guard_mirror(WIFSTOPPED(status) ? WSTOPSIG(status) : SIGCONT);
        child->is_suspended = WIFSTOPPED(status);
        child->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        child->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return true;
}

void guard_leave_process_group(void)
{
    if (front && setpgid(0, 0) != 0)
        say_verbose("cannot leave the process group: %s", strerror(errno));
    guard_mirror(0);
}

void guard_restore(void)
{
    if (!front)
        return;
    /* Lowering a limit cannot fail, and the signals that cannot be set were never changed. */
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++)
        (void)setrlimit(raised_limits[i], &inherited.limits[i]);
    for (int signal = 1; signal < NSIG; signal++)
        set_disposition(signal, inherited.is_ignored[signal] ? SIG_IGN : SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

static bool remember_inheritance(struct error *err)
{
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        inherited.is_ignored[signal] =
            sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
    }
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++)
        if (getrlimit(raised_limits[i], &inherited.limits[i]) != 0)
            return error_from_errno(err, "cannot read the resource limits");
    return true;
}

static int run_worker(int (*work)(void *context), void *context)
{
    struct error err;

    handle(RELAY, on_relay);
    handle(SIGALRM, on_alarm);
    set_disposition(SIGPIPE, SIG_IGN);
    set_disposition(SIGXFSZ, SIG_IGN);
    /* The name is not "fnstat", so that `pkill -9 fnstat` leaves it to clean up. */
    if (prctl(PR_SET_NAME, "fn-tracer") != 0 || prctl(PR_SET_PDEATHSIG, RELAY) != 0) {
        error_from_errno(&err, "cannot set up the tracing process");
        say_error(&err);
        return err.status;
    }
    if (getppid() != front)
        return STATUS_FAILED;
    for (size_t i = 0; i < COUNT_OF(raised_limits); i++) {
        struct rlimit limit = {inherited.limits[i].rlim_max, inherited.limits[i].rlim_max};
        if (setrlimit(raised_limits[i], &limit) != 0)
            say_verbose("cannot raise a resource limit: %s", strerror(errno));
    }
    guard_hold_news(false);
    return work(context);
}

static int status_of_worker(int status)
{
    struct error err;

    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        if (relayed[i] == WTERMSIG(status))
            return 128 + relayed[i];
    error_set(&err, "internal error: the tracing process died (%s)", strsignal(WTERMSIG(status)));
    say_error(&err);
    return err.status;
}

/* The worker asks for a stop by its signal, or with none says that it has left the job. */
static void obey_worker(int signal, sigset_t *awaited)
{
    static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};

    if (signal) {
        suffer(signal);
        mask_signal(SIG_BLOCK, signal);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        sigdelset(awaited, stops[i]);
        mask_signal(SIG_UNBLOCK, stops[i]);
    }
}

static int run_front(pid_t worker, sigset_t *awaited)
{
    for (bool owes_continue = false;;) {
        siginfo_t info = {0};
        int status = 0, signal = sigwaitinfo(awaited, &info);
        bool relays = signal > 0 && signal != SIGCHLD && info.si_pid != worker;

        if (signal == SIGCHLD && waitpid(worker, &status, WNOHANG) == worker)
            return status_of_worker(status);
        if (signal == RELAY && info.si_pid == worker)
            obey_worker(info.si_value.sival_int, awaited);
        /* The terminal and the shell stop and continue the whole job. A request to stop that is
         * still queued when it is continued is out of date. */
        if (signal == SIGCONT) {
            relays &= owes_continue;
            owes_continue = false;
            take_if_pending(RELAY);
        } else if (is_job_control(signal)) {
            relays = owes_continue = info.si_code != SI_KERNEL;
        }
        /* It fails only if the worker has just ended, which SIGCHLD will tell. */
        if (relays && signal != RELAY && !(signal == SIGHUP && inherited.is_ignored[SIGHUP]))
            (void)sigqueue(worker, RELAY, (union sigval){.sival_int = signal});
    }
}

int monitor_guard(int (*work)(void *context), void *context)
{
    struct error err;
    sigset_t awaited;

    if (!remember_inheritance(&err)) {
        say_error(&err);
        return err.status;
    }
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, RELAY);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(&awaited, relayed[i]);
    (void)sigprocmask(SIG_BLOCK, &awaited, &inherited.mask);
    set_disposition(SIGCHLD, SIG_DFL);

    front = getpid();
    pid_t worker = fork();
    if (worker < 0) {
        error_from_errno(&err, "cannot start the tracing process");
        say_error(&err);
        return err.status;
    }
    return worker == 0 ? run_worker(work, context) : run_front(worker, &awaited);
}
