/* What a test's program reads in /proc, to wait on an event and not for a time. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The value of a field such as "\nState:", until the next call. It ends the process if `pid` has
 * gone. */
static inline const char *status_of(pid_t pid, const char *field)
{
    static char text[8192];

    snprintf(text, sizeof text, "/proc/%d/status", pid);
    int fd = open(text, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    if (size <= 0)
        _exit(1);
    close(fd);
    text[size] = 0;
    return strstr(text, field) + strlen(field) + 1;
}

static inline pid_t tracer_of(pid_t pid)
{
    return atoi(status_of(pid, "\nTracerPid:"));
}

static inline int is_in_state(pid_t pid, const char *states)
{
    return strchr(states, *status_of(pid, "\nState:")) != NULL;
}

static inline void await_state(pid_t pid, const char *states)
{
    while (!is_in_state(pid, states))
        usleep(1000);
}
