/* Under the runner come the supervisor's two processes and the program, in one process group. */
#include "runner.h"

#include "descriptors.h"
#include "linux/supervisor.h"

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

struct run_context {
    const struct run_order *order;
    const struct runner *runner;
    int input, messages;
};

static int save_failure(const struct run_context *run, const struct error *err)
{
    return measured_run_save_failure(err, run->runner->result) ? 0 : STATUS_FAILED;
}

/* ---- In the supervisor ---- */

static int measure(void *context)
{
    const struct run_context *run = context;

    return measure_run(run->order->request, run->order->side, run->runner->result) ? 0
                                                                                   : STATUS_FAILED;
}

/* The descriptors are the program's. Our own messages keep apart from them. */
static bool redirect(const struct run_context *run, struct error *err)
{
    int output = run->order->request->show_output ? STDERR_FILENO : run->runner->output;

    say_to_pipe(run->messages);
    return (dup2(run->input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
            dup2(output, STDERR_FILENO) >= 0) ||
           error_from_errno(err, "cannot redirect the program's input and output");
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

static int start_supervisor(struct run_context *run, pid_t runner)
{
    struct error err;

    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != runner) {
        error_from_errno(&err, "cannot set up the run");
        return save_failure(run, &err);
    }
    if (!redirect(run, &err) || !pin(run->order->cpu, &err) ||
        !signals_restore(run->order->signals, &err))
        return save_failure(run, &err);
    return supervisor_run(measure, run, run->order->request->commands[run->order->side]);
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

static bool supervisor_ends_within(int lifeline, int milliseconds)
{
    return poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Killing the supervisor's first process makes the second take the probes out, also of a daemon
 * that has left the group. Each kill fails only if nobody is left. */
static void end_run(pid_t supervisor, int lifeline, int signal)
{
    (void)kill(-supervisor, signal);
    if (!supervisor_ends_within(lifeline, GRACE_MS)) {
        (void)kill(supervisor, SIGKILL);
        (void)kill(-supervisor, SIGCONT);
        supervisor_ends_within(lifeline, DETACH_MS);
    }
    (void)kill(-supervisor, SIGKILL);
}

/* Returns the signal that cancels the run, or 0 once it has ended by itself. */
static int watch(const struct run_context *run, int lifeline)
{
    const struct signals *signals = run->order->signals;

    for (;;) {
        struct pollfd watched[] = {{signals->fd, POLLIN, 0}, {lifeline, POLLIN, 0}};
        int ready = poll(watched, COUNT_OF(watched), TICK_MS), signal = signals_take(signals);

        if (signal || (ready > 0 && watched[1].revents))
            return signal;
        trim_output(run->runner->output);
    }
}

static int be_runner(struct run_context *run, pid_t parent)
{
    struct error err;
    pid_t runner = getpid(), supervisor = -1;
    int lifeline[2], status = 0; /* it closes when both of the supervisor's processes have ended */

    /* The name is not "fnstat", so that `pkill -9 fnstat` leaves it to clean up. */
    if (setsid() < 0 || prctl(PR_SET_NAME, "fn-runner") != 0 ||
        prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) {
        error_from_errno(&err, "cannot set up the run");
        return save_failure(run, &err);
    }
    run->input = input_for_run(run->order->input, &err);
    if (run->input < 0)
        return save_failure(run, &err);
    if (pipe2(lifeline, O_CLOEXEC) != 0 || (supervisor = fork()) < 0) {
        error_from_errno(&err, "cannot start the run");
        return save_failure(run, &err);
    }
    if (supervisor == 0)
        _exit(start_supervisor(run, runner));
    close(lifeline[1]);
    (void)setpgid(supervisor, supervisor); /* the supervisor does so too, and checks */

    int signal = watch(run, lifeline[0]);
    if (signal)
        end_run(supervisor, lifeline[0], signal);
    if (waitpid(supervisor, &status, 0) != supervisor || signal)
        return STATUS_FAILED;
    return status == 0 ? 0 : STATUS_FAILED;
}

/* ---- In the cycle ---- */

bool runner_start(struct runner *runner, const struct run_order *order, struct error *err)
{
    pid_t parent = getpid(), pid = -1;
    int messages[2] = {-1, -1};

    runner->output = memfd_create("fnstat-output", MFD_CLOEXEC);
    runner->result = memfd_create("fnstat-result", MFD_CLOEXEC);
    if (runner->output >= 0 && runner->result >= 0 &&
        fcntl(runner->output, F_SETFL, O_APPEND) == 0 && pipe2(messages, O_CLOEXEC) == 0)
        pid = fork();
    /* Our streams and their buffers are not the child's to flush. */
    if (pid == 0) {
        close(messages[0]);
        int status =
            be_runner(&(struct run_context){order, runner, .messages = messages[1]}, parent);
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

void runner_finish(struct runner *runner, struct measured_run *run)
{
    pid_t pid = runner->pid;
    int status = 0;

    runner->pid = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0 &&
        measured_run_load(run, runner->result))
        return;
    run->has_failed = true;
    error_set(&run->failure, "the process that measured it ended without a result");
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
    close_descriptor(&runner->result);
}
