#include "trial.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void execute(char *command, int output, int errors)
{
    ARRAY(char *) words = {0};
    char *path = text_format(BUILD_ROOT ":" BUILD_ROOT "/tests/bench:%s", getenv("PATH"));

    while (command)
        array_push(&words, strsep(&command, " "));
    array_push(&words, NULL);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0 &&
        setenv("PATH", path, 1) == 0)
        execvp(words.items[0], words.items);
    err(STATUS_CANNOT_RUN, "%s", words.items[0]);
}

static void collect(struct trial *trial, int file)
{
    size_t used = strlen(trial->output);

    if (pread(file, trial->output + used, sizeof(trial->output) - 1 - used, 0) < 0 ||
        close(file) != 0)
        err(EXIT_FAILURE, "cannot read a command's output");
}

void trial_run(struct trial *trial, const char *format, ...)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    int errors = memfd_create("errors", MFD_CLOEXEC);
    char *command = NULL;
    struct rusage usage;
    int status = 0;
    va_list args;

    va_start(args, format);
    if (output < 0 || errors < 0 || vasprintf(&command, format, args) < 0)
        err(EXIT_FAILURE, "cannot prepare a command");
    va_end(args);

    uint64_t began = clock_now_ns();
    pid_t child = fork();
    if (child == 0)
        execute(command, output, errors);
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        err(EXIT_FAILURE, "cannot run %s", command);
    *trial = (struct trial){.wall_ns = clock_now_ns() - began, .peak_kb = usage.ru_maxrss};

    collect(trial, output);
    collect(trial, errors);
    if (status != 0)
        errx(EXIT_FAILURE, "this failed: %s\n%s", command, trial->output);
    free(command);
}

double trial_number_after(const struct trial *trial, const char *label)
{
    const char *found = strstr(trial->output, label);
    double number = 0;

    if (!found || sscanf(found + strlen(label), "%lf", &number) != 1)
        errx(EXIT_FAILURE, "no number after \"%s\" in:\n%s", label, trial->output);
    return number;
}

double trial_own_time(const struct trial *trial)
{
    return trial_number_after(trial, "");
}

bool trial_can_run(const char *program)
{
    char *path = text_format("%s", getenv("PATH"));
    bool found = false;

    for (char *rest = path; rest && !found;) {
        char *candidate = text_format("%s/%s", strsep(&rest, ":"), program);
        found = access(candidate, X_OK) == 0;
        free(candidate);
    }
    free(path);
    return found;
}
