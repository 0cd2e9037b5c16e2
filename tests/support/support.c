#include "support.h"

#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_PATTERN "/tmp/fnstat-test-XXXXXX"

static char folder[] = FOLDER_PATTERN;
static pid_t folder_owner;
static const char *patience = "2m";
static ARRAY(void *) kept;

void *keep(void *memory)
{
    array_push(&kept, memory);
    return memory;
}

__attribute__((constructor)) static void choose_tests(void)
{
    if (getenv("ONLY"))
        cmocka_set_test_filter(keep(text_format("%s*", getenv("ONLY"))));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path);
}

__attribute__((destructor)) static void tidy(void)
{
    if (folder_owner == getpid() && nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        perror(folder);
    array_each (memory, &kept)
        free(*memory);
    array_free(&kept);
}

const char *scratch_folder(void)
{
    if (!folder_owner) {
        assert_non_null(mkdtemp(folder));
        assert_int_equal(chmod(folder, 01777), 0);
        folder_owner = getpid();
    }
    return folder;
}

void scratch_branch(void)
{
    const char *parents = keep(text_copy(scratch_folder()));

    memcpy(folder, FOLDER_PATTERN, sizeof(folder));
    folder_owner = 0;
    shell_ok("cp -al %s/* .", parents);
}

const char *scratch_path(const char *name)
{
    return keep(text_format("%s/%s", scratch_folder(), name));
}

void scratch_write(const char *name, const char *text)
{
    FILE *file = fopen(scratch_path(name), "we");

    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

bool scratch_enter(void)
{
    /* Whatever started the tests may have had these ignored, and that would be inherited. */
    static const int ignorable[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU};

    for (size_t i = 0; i < COUNT_OF(ignorable); i++)
        if (signal(ignorable[i], SIG_DFL) == SIG_ERR)
            return false;
    return chdir(folder) == 0 && setenv("TESTS", SOURCE_ROOT "/tests", 1) == 0 &&
           setenv("PATH", keep(text_format(BUILD_ROOT ":%s", getenv("PATH"))), 1) == 0;
}

void shell_set_patience(const char *duration)
{
    patience = duration;
}

static struct outcome run_line(const char *format, va_list args, bool must_succeed)
{
    enum { TIMED_OUT = 124 };
    char *line = NULL;
    int status = 0;

    assert_true(vasprintf(&line, format, args) >= 0);
    keep(line);
    const char *where = scratch_folder();
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        if (scratch_enter() && freopen("/dev/null", "r", stdin) && freopen(".out", "w", stdout) &&
            freopen(".err", "w", stderr))
            execlp("timeout", "timeout", "-k", "5", patience, "sh", "-c", line, NULL);
        _exit(STATUS_CANNOT_RUN);
    }
    assert_int_equal(waitpid(child, &status, 0), child);

    struct outcome outcome = {
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = keep(file_read_text("%s/.out", where)),
        .err = keep(file_read_text("%s/.err", where)),
    };
    skip_if_events_were_refused(outcome.err);
    if (outcome.status == TIMED_OUT || (must_succeed && outcome.status != 0))
        fail_msg("status %d from: %s\n%s", outcome.status, line, outcome.err);
    return outcome;
}

struct outcome shell(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    struct outcome outcome = run_line(format, args, false);
    va_end(args);
    return outcome;
}

struct outcome shell_ok(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    struct outcome outcome = run_line(format, args, true);
    va_end(args);
    return outcome;
}

/* Reads one cell and moves past its separator, which it stores in `ended_by`. */
static const char *next_cell(const char **at, char *ended_by)
{
    ARRAY(char) cell = {0};
    bool quoted = false;

    for (; **at && (quoted || (**at != ',' && **at != '\n')); ++*at) {
        if (**at == '"' && quoted && (*at)[1] == '"')
            array_push(&cell, *++*at);
        else if (**at == '"')
            quoted = !quoted;
        else if (quoted || **at != '\r')
            array_push(&cell, **at);
    }
    array_push(&cell, '\0');
    *ended_by = **at;
    *at += **at != '\0';
    return keep(cell.items);
}

const char *csv_text(const char *csv, const char *row, const char *column)
{
    size_t wanted = SIZE_MAX;
    const char *at = csv;

    for (bool header = true; *at; header = false) {
        bool is_row = false;
        char ended_by = ',';
        for (size_t index = 0; ended_by == ','; index++) {
            const char *cell = next_cell(&at, &ended_by);
            if (header && strcmp(cell, column) == 0)
                wanted = index;
            is_row |= !header && index == 0 && strcmp(cell, row) == 0;
            if (is_row && index == wanted)
                return cell;
        }
    }
    fail_msg("no %s for %s in:\n%s", column, row, csv);
    return "";
}

uint64_t csv_number(const char *csv, const char *row, const char *column)
{
    const char *cell = csv_text(csv, row, column);
    char *end = NULL;
    uint64_t number = strtoull(cell, &end, 10);

    if (end == cell || *end)
        fail_msg("%s for %s is \"%s\", not a number", column, row, cell);
    return number;
}

uint64_t number_after(const char *text, const char *label)
{
    assert_contains(text, label);
    return strtoull(strstr(text, label) + strlen(label), NULL, 10);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part)
{
    if (strstr(text, part))
        fail_msg("\"%s\" should not be in:\n%s", part, text);
}
