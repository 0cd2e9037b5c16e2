#include "trial.h"

#include <ctype.h>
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

static void collect(struct trial *trial, int file, bool wants_end)
{
    off_t room = sizeof(trial->output) / 2 - 1, size = lseek(file, 0, SEEK_END);
    off_t from = wants_end && size > room ? size - room : 0;

    if (pread(file, trial->output + strlen(trial->output), room, from) < 0 || close(file) != 0)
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
    *trial = (struct trial){.wall_ns = clock_now_ns() - began,
                            .peak_kb = usage.ru_maxrss,
                            .written_kb = usage.ru_oublock / 2.0};

    collect(trial, output, false);
    collect(trial, errors, true);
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

double trial_number_before(const struct trial *trial, const char *label)
{
    const char *end = strstr(trial->output, label), *start = end;

    while (start && start > trial->output && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end)
        errx(EXIT_FAILURE, "no number before \"%s\" in:\n%s", label, trial->output);
    return strtod(start, NULL);
}

/* The folder is in the build folder, so `make clean` removes what a failed run leaves. */
void trial_run_uftrace(struct trial *trial, const char *arguments)
{
    char folder[] = BUILD_ROOT "/tests/bench/uftrace-XXXXXX";
    struct trial chore;

    if (!mkdtemp(folder) || chdir(folder) != 0)
        err(EXIT_FAILURE, "cannot make a folder for uftrace");
    trial_run(trial, "uftrace record --no-libcall %s", arguments);
    /* A function that it cannot patch is left out in silence, which would make it look fast. */
    trial_run(&chore, "find . -name [0-9]*.dat -size +1024k");
    if (!chore.output[0])
        errx(EXIT_FAILURE, "uftrace recorded next to nothing with %s", arguments);
    if (chdir("..") != 0)
        err(EXIT_FAILURE, "cannot leave %s", folder);
    trial_run(&chore, "rm -r %s", strrchr(folder, '/') + 1);
}

double trial_own_time(const struct trial *trial)
{
    return trial_number_after(trial, "");
}

bool trial_can_run(const char *program)
{
    char *path = text_format("%s", getenv("PATH"));
    bool found = *program == '/' && access(program, X_OK) == 0;

    for (char *rest = path; rest && !found;) {
        char *candidate = text_format("%s/%s", strsep(&rest, ":"), program);
        found = access(candidate, X_OK) == 0;
        free(candidate);
    }
    free(path);
    return found;
}
