/* Under the runner come the two processes of supervisor_run and the program, in one process group.
 */
#include "runner.h"

#include "descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { TICK_MS = 100, GRACE_MS = 2000, DETACH_MS = 10000 };
enum { KEPT_BYTES = 8192, SHOWN_LINES = 20 };

struct work {
    const struct run_order *order;
    const struct runner *runner;
    int input, messages;
};

static int save(const struct work *work, const struct reading *reading)
{
    return reading_save(reading, work->runner->reading) ? 0 : STATUS_FAILED;
}

static int save_failure(const struct work *work, const struct error *err)
{
    return save(work, &(struct reading){.has_failed = true, .failure = *err});
}

/* ---- In the guard ---- */

static int take_reading(void *context)
{
    const struct work *work = context;
    struct reading reading = {0};

    reading_take(work->order->request, work->order->side, &reading);
    int status = save(work, &reading);
    reading_free(&reading);
    return status;
}

/* The descriptors are the program's. Our own messages keep apart from them, in the stream. */
static bool redirect(const struct work *work, struct error *err)
{
    int output = work->order->request->show_output ? STDERR_FILENO : work->runner->output;
    FILE *messages = fdopen(work->messages, "w");

    if (!messages || setvbuf(messages, NULL, _IOLBF, 0) != 0 ||
        dup2(work->input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        return error_from_errno(err, "cannot redirect the program's input and output");
    stderr = messages;
    return true;
}

/* The tracer is pinned with the program: a stop costs least, and varies least, on one CPU. */
static bool pin(int cpu, struct error *err)
{
    cpu_set_t set;

    if (cpu == NO_CPU)
        return true;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(0, sizeof set, &set) == 0 ||
           error_from_errno(err, "cannot pin the run to CPU %d (--no-pin does without)", cpu);
}

static int run_guard(struct work *work, pid_t runner)
{
    struct error err;

    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != runner) {
        error_from_errno(&err, "cannot set up the run");
        return save_failure(work, &err);
    }
    if (!redirect(work, &err) || !pin(work->order->cpu, &err) ||
        !signals_restore(work->order->signals, &err))
        return save_failure(work, &err);
    return supervisor_run(take_reading, work, work->order->request->commands[work->order->side]);
}

/* ---- In the runner ---- */

/* A pipe would make the program wait for us, so its output is a file whose start is given back. */
static void trim_output(int output)
{
    struct stat file;

    if (fstat(output, &file) == 0 && file.st_size > KEPT_BYTES) /* else it only takes more memory */
        (void)fallocate(output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                        file.st_size - KEPT_BYTES);
}

static bool guard_ends_within(int lifeline, int milliseconds)
{
    return poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Killing the guard's first process makes the second take the probes out, also of a daemon that
 * has left the group. Each kill fails only if nobody is left. */
static void end_run(pid_t guard, int lifeline, int signal)
{
    (void)kill(-guard, signal);
    if (!guard_ends_within(lifeline, GRACE_MS)) {
        (void)kill(guard, SIGKILL);
        (void)kill(-guard, SIGCONT);
        guard_ends_within(lifeline, DETACH_MS);
    }
    (void)kill(-guard, SIGKILL);
}

/* Returns the signal that cancels the run, or 0 once it has ended by itself. */
static int watch(const struct work *work, int lifeline)
{
    const struct signals *signals = work->order->signals;

    for (;;) {
        struct pollfd watched[] = {{signals->fd, POLLIN, 0}, {lifeline, POLLIN, 0}};
        int ready = poll(watched, COUNT_OF(watched), TICK_MS), signal = signals_take(signals);

        if (signal || (ready > 0 && watched[1].revents))
            return signal;
        trim_output(work->runner->output);
    }
}

static int supervise(struct work *work, pid_t parent)
{
    struct error err;
    pid_t runner = getpid(), guard = -1;
    int lifeline[2], status = 0; /* it closes when both of the guard's processes have ended */

    /* The name is not "fnstat", so that `pkill -9 fnstat` leaves it to clean up. */
    if (setsid() < 0 || prctl(PR_SET_NAME, "fn-runner") != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) {
        error_from_errno(&err, "cannot set up the run");
        return save_failure(work, &err);
    }
    work->input = input_for_run(work->order->input, &err);
    if (work->input < 0)
        return save_failure(work, &err);
    if (pipe2(lifeline, O_CLOEXEC) != 0 || (guard = fork()) < 0) {
        error_from_errno(&err, "cannot start the run");
        return save_failure(work, &err);
    }
    if (guard == 0)
        _exit(run_guard(work, runner));
    close(lifeline[1]);
    (void)setpgid(guard, guard); /* the guard does so too, and checks */

    int signal = watch(work, lifeline[0]);
    if (signal)
        end_run(guard, lifeline[0], signal);
    if (waitpid(guard, &status, 0) != guard || signal)
        return STATUS_FAILED;
    return status == 0 ? 0 : STATUS_FAILED;
}

/* ---- In the cycle ---- */

bool runner_start(struct runner *runner, const struct run_order *order, struct error *err)
{
    pid_t parent = getpid(), pid = -1;
    int messages[2] = {-1, -1};

    runner->output = memfd_create("fnstat-output", MFD_CLOEXEC);
    runner->reading = memfd_create("fnstat-reading", MFD_CLOEXEC);
    if (runner->output >= 0 && runner->reading >= 0 &&
        fcntl(runner->output, F_SETFL, O_APPEND) == 0 && pipe2(messages, O_CLOEXEC) == 0)
        pid = fork();
    /* Our streams and their buffers are not the child's to flush. */
    if (pid == 0) {
        close(messages[0]);
        int status = supervise(&(struct work){order, runner, .messages = messages[1]}, parent);
        input_close(order->input);
        _exit(status);
    }
    close_descriptor(&messages[1]);
    runner->messages = messages[0];
    if (pid < 0) {
        runner_close(runner);
        return error_from_errno(err, "cannot start a run");
    }
    runner->pid = pid;
    return true;
}

void runner_cancel(const struct runner *runner, int signal)
{
    if (runner->pid)
        (void)kill(runner->pid, signal); /* a child that is not reaped can always be signalled */
}

void runner_finish(struct runner *runner, struct reading *reading)
{
    pid_t pid = runner->pid;
    int status = 0;

    runner->pid = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0 &&
        reading_load(reading, runner->reading))
        return;
    reading->has_failed = true;
    error_set(&reading->failure, "the process that measured it ended without a result");
}

static const char *start_of_last_lines(const char *text, const char *end)
{
    for (unsigned lines = 0; end > text; end--)
        if (end[-1] == '\n' && *end && ++lines == SHOWN_LINES)
            break;
    return end;
}

void runner_show_output(const struct runner *runner, FILE *out)
{
    char text[KEPT_BYTES + 1];
    off_t size = lseek(runner->output, 0, SEEK_END), from = MAX(size - KEPT_BYTES, 0);
    ssize_t length = pread(runner->output, text, KEPT_BYTES, from);

    if (length <= 0)
        return;
    for (char *at = text; at < text + length; at++)
        if (*at == '\0' || *at == '\t' || *at == '\r')
            *at = ' ';
    text[length] = '\0';

    char *rest = (char *)start_of_last_lines(text, text + length);
    fprintf(out, "fnstat: %s:\n",
            from || rest > text ? "the end of the failed run's output (--show-output gives all)"
                                : "the failed run's output");
    while (rest && *rest) {
        char *line = text_printable(strsep(&rest, "\n"));
        fprintf(out, "    %s\n", line);
        free(line);
    }
}

void runner_close(struct runner *runner)
{
    close_descriptor(&runner->messages);
    close_descriptor(&runner->output);
    close_descriptor(&runner->reading);
}
