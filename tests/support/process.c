#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60 * 1000, NS_PER_MS = 1000 * 1000 };

static struct process *running;

/* A terminal is opened by the child, to become the controlling one of its session. */
static struct process *start(const char *command, int input, int output, const char *terminal)
{
    struct process *process = keep(must_alloc(1, sizeof(*process)));
    const char *line = keep(text_format("exec %s", command));

    scratch_folder();
    assert_true(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    process->pid = fork();
    assert_true(process->pid >= 0);
    if (process->pid == 0) {
        if (setsid() < 0)
            _exit(STATUS_CANNOT_RUN);
        if (terminal)
            input = output = open(terminal, O_RDWR | O_CLOEXEC);
        if (dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
            dup2(output, STDERR_FILENO) >= 0 && scratch_enter())
            execlp("sh", "sh", "-c", line, NULL);
        _exit(STATUS_CANNOT_RUN);
    }
    process->next_running = running;
    running = process;
    return process;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        assert_int_equal(close(*fd), 0);
    *fd = -1;
}

struct process *process_start(const char *format, ...)
{
    int input[2];
    int output[2];
    char *command = NULL;
    va_list args;

    va_start(args, format);
    assert_true(vasprintf(&command, format, args) >= 0);
    va_end(args);
    assert_int_equal(pipe2(input, O_CLOEXEC), 0);
    assert_int_equal(pipe2(output, O_CLOEXEC), 0);

    struct process *process = start(keep(command), input[0], output[1], NULL);
    close_once(&input[0]);
    close_once(&output[1]);
    process->input = input[1];
    process->output = output[0];
    return process;
}

struct process *process_start_on_terminal(const char *command)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

    if (master < 0 && errno == ENOENT)
        skip_because("there are no pseudo-terminals");
    assert_int_equal(unlockpt(master), 0);

    struct process *process = start(command, -1, -1, ptsname(master));
    process->output = master;
    process->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
    assert_true(process->input >= 0);
    return process;
}

/* cmocka cuts a message short, and the end of the output tells the most. */
static const char *last_heard(const struct process *process)
{
    enum { SHOWN = 800 };

    return process->heard + (process->heard_count > SHOWN ? process->heard_count - SHOWN : 0);
}

void process_send(struct process *process, const char *text)
{
    if (write(process->input, text, strlen(text)) != (ssize_t)strlen(text))
        fail_msg("cannot send \"%s\" (%s) after:\n%s", text, strerror(errno), last_heard(process));
}

static void forget_what_was_matched(struct process *process)
{
    process->heard_count -= process->matched_count;
    memmove(process->heard, process->heard + process->matched_count, process->heard_count);
    memset(process->heard + process->heard_count, 0, process->matched_count);
    process->matched_count = 0;
}

/* Returns false at the end of the output. */
static bool hear_more(struct process *process, const char *for_what)
{
    if (process->heard_count == sizeof(process->heard) - 1)
        forget_what_was_matched(process);

    struct pollfd readable = {.fd = process->output, .events = POLLIN};
    size_t room = sizeof(process->heard) - 1 - process->heard_count;

    if (room == 0 || poll(&readable, 1, PATIENCE_MS) != 1)
        fail_msg("gave up waiting for \"%s\" after:\n%s", for_what, last_heard(process));
    ssize_t count = read(process->output, process->heard + process->heard_count, room);
    if (count < 0) {
        assert_int_equal(errno, EIO); /* a terminal's end of file */
        return false;
    }
    process->heard_count += count;
    return count > 0;
}

const char *process_expect(struct process *process, const char *text)
{
    while (!strstr(process->heard + process->matched_count, text))
        if (!hear_more(process, text)) {
            skip_if_events_were_refused(process->heard);
            fail_msg("the output ended without \"%s\":\n%s", text, last_heard(process));
        }

    const char *unmatched = process->heard + process->matched_count;
    size_t between = strstr(unmatched, text) - unmatched;
    process->matched_count += between + strlen(text);
    return keep(text_format("%.*s", (int)between, unmatched));
}

void process_close_output(struct process *process)
{
    close_once(&process->output);
}

struct outcome process_finish(struct process *process)
{
    int status = 0;

    close_once(&process->input);
    while (process->output >= 0 && hear_more(process, "the end"))
        continue;
    close_once(&process->output);
    wait_until(waitpid(process->pid, &status, WNOHANG) == process->pid);

    struct process **link = &running;
    while (*link != process)
        link = &(*link)->next_running;
    *link = process->next_running;
    return (struct outcome){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = process->heard,
        .err = process->heard,
    };
}

int process_end_all(void **state)
{
    (void)state;
    /* Newest first, since a traced process cannot be reaped before its tracer lets go. */
    while (running) {
        if (kill(-running->pid, SIGKILL) != 0 && kill(running->pid, SIGKILL) != 0)
            return -1;
        process_close_output(running);
        process_finish(running);
    }
    return 0;
}

const char *process_status(pid_t pid, const char *field)
{
    const char *value = keep(text_field(keep(file_read_text("/proc/%d/status", pid)), field));

    if (!value)
        fail_msg("process %d has no %s; is it gone?", pid, field);
    return value ? value : "";
}

bool process_is_stopped(pid_t pid)
{
    char state = process_status(pid, "State")[0];

    return state == 'T' || state == 't';
}

void wait_a_moment(uint64_t waiting_since, const char *for_what)
{
    if ((clock_now_ns() - waiting_since) / NS_PER_MS > PATIENCE_MS)
        fail_msg("gave up waiting until %s", for_what);
    assert_int_equal(poll(NULL, 0, 2), 0);
}
