#include "linux/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int spare = -1;

/* Another namespace's would give us the memory of other processes than those that we trace. */
static bool is_of_our_namespace(void)
{
    char name[32] = "";
    uint64_t pid = 0;

    return readlink("/proc/self", name, sizeof name - 1) > 0 && parse_whole_number(name, &pid) &&
           pid == (uint64_t)getpid();
}

bool proc_hold_spare(struct error *err)
{
    if (spare < 0 && !is_of_our_namespace())
        return error_set(err, "/proc is not mounted for this pid namespace; mount it, as "
                              "`unshare --mount-proc` does");
    if (spare < 0)
        spare = open("/", O_PATH | O_CLOEXEC);
    return spare >= 0 || error_from_errno(err, "cannot read /proc");
}

/* Takes over `path`. */
static char *read_with_spare(char *path)
{
    char *text = file_read_text("%s", path);
    struct error ignored; /* its place has just been given back */

    if (!text && errno == EMFILE && spare >= 0) {
        close(spare);
        spare = -1;
        text = file_read_text("%s", path);

        int cause = errno;
        proc_hold_spare(&ignored);
        errno = cause;
    }
    free(path);
    return text;
}

#define read_proc(...) read_with_spare(text_format("/proc/" __VA_ARGS__))

/* What follows the field's colon, which the caller frees; or NULL. */
static char *status_line(pid_t tid, const char *field)
{
    char *status = read_proc("%d/status", tid);
    char *line = text_field(status, field);

    free(status);
    return line;
}

bool proc_status_number(pid_t tid, const char *field, unsigned column, int base, uint64_t *value)
{
    char *line = status_line(tid, field), *at = line;
    bool found = line != NULL;

    for (unsigned i = 0; found && i <= column; i++) {
        const char *start = at;
        *value = strtoull(start, &at, base);
        found = at != start;
    }
    free(line);
    return found;
}

char *proc_executable(pid_t tid)
{
    char *link = text_format("/proc/%d/exe", tid), path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);

    free(link);
    return text_copy_part(path, length > 0 ? (size_t)length : 0);
}

bool proc_status_has(pid_t tid, const char *field, const char *word)
{
    char *line = status_line(tid, field);
    bool has = line && strstr(line, word);

    free(line);
    return has;
}

uint64_t proc_status_value(pid_t tid, const char *field)
{
    uint64_t value = 0;

    return proc_status_number(tid, field, 0, 10, &value) ? value : 0;
}

uint64_t proc_status_signals(pid_t tid, const char *field)
{
    uint64_t set = 0;

    return proc_status_number(tid, field, 0, 16, &set) ? set : 0;
}

pid_t proc_process_of(pid_t tid)
{
    return (pid_t)proc_status_value(tid, "Tgid");
}

pid_t proc_parent_of(pid_t tid)
{
    return (pid_t)proc_status_value(tid, "PPid");
}

pid_t proc_tracer_of(pid_t tid)
{
    return (pid_t)proc_status_value(tid, "TracerPid");
}

bool proc_has_ended(pid_t tid)
{
    char *state = status_line(tid, "State");
    bool has_ended = !state || strstr(state, "zombie") || strstr(state, "dead");

    free(state);
    return has_ended;
}

static bool is_fnstat(pid_t pid)
{
    return pid == getpid() || pid == getppid();
}

bool proc_find_target(pid_t id, pid_t *pid, struct error *err)
{
    if (!proc_hold_spare(err))
        return false;
    *pid = proc_process_of(id);
    if (!*pid)
        return error_set(err, "there is no process %d", id);
    return !is_fnstat(*pid) || error_set(err, "process %d is fnstat itself", id);
}

char *proc_stat_from(pid_t pid, pid_t tid, unsigned field)
{
    char *facts = tid ? read_proc("%d/task/%d/stat", pid, tid) : read_proc("%d/stat", pid);
    const char *at =
        facts ? strrchr(facts, ')') : NULL; /* ends the second: a name, with any bytes */

    for (unsigned passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');

    char *rest = at ? text_copy(at + 1) : NULL;
    free(facts);
    return rest;
}

uint64_t proc_stat_number(pid_t pid, pid_t tid, unsigned field)
{
    char *facts = proc_stat_from(pid, tid, field);
    uint64_t number = facts ? strtoull(facts, NULL, 10) : 0;

    free(facts);
    return number;
}

bool proc_threads(pid_t pid, tid_list *out, struct error *err)
{
    char *path = text_format("/proc/%d/task", pid);
    DIR *folder = opendir(path);

    free(path);
    if (!folder)
        return error_from_errno(err, "cannot list the threads of process %d", pid);
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (entry->d_name[0] != '.')
            array_push(out, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return true;
}

void proc_children(pid_t tid, tid_list *out)
{
    char *list = read_proc("%d/task/%d/children", tid, tid);
    pid_t child = 0;

    for (char *at = list; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        array_push(out, child);
    free(list);
}

/* For a kernel that was built without the lists of children. */
static void find_by_parent(pid_t parent, tid_list *out)
{
    text_list names = {0};
    uint64_t pid = 0;

    file_list_folder(AT_FDCWD, "/proc", &names);
    array_each (name, &names)
        if (parse_whole_number(*name, &pid) && proc_parent_of((pid_t)pid) == parent)
            array_push(out, (pid_t)pid);
    text_list_free(&names);
}

void proc_child_processes(pid_t pid, tid_list *out)
{
    tid_list threads = {0}, children = {0};
    struct error ignored; /* it has ended, and so has no children */

    if (access("/proc/thread-self/children", F_OK) != 0)
        find_by_parent(pid, &children);
    else if (proc_threads(pid, &threads, &ignored))
        array_each (tid, &threads)
            proc_children(*tid, &children);
    array_each (child, &children)
        if (!is_fnstat(*child))
            array_push(out, *child);
    array_free(&children);
    array_free(&threads);
}

pid_t proc_untraced_memory_sharer(pid_t pid)
{
    tid_list relatives = {0};
    pid_t sharer = 0;

    array_push(&relatives, proc_parent_of(pid));
    proc_child_processes(pid, &relatives);
    /* Two that have no memory left compare as equal. */
    array_each (other, &relatives)
        if (syscall(SYS_kcmp, pid, *other, KCMP_VM, 0, 0) == 0 &&
            proc_tracer_of(*other) != getpid() && !proc_has_ended(*other))
            sharer = *other;
    array_free(&relatives);
    return sharer;
}

char *proc_thread_name(pid_t tid)
{
    char *name = read_proc("%d/comm", tid);

    if (!name)
        return text_copy("");
    if (text_ends_with(name, "\n"))
        name[strlen(name) - 1] = '\0';
    return name;
}

/* Appends the strings of a file in which each ends with a NUL. */
static bool read_strings(pid_t pid, const char *name, text_list *out)
{
    char *path = text_format("/proc/%d/%s", pid, name), *word = NULL;
    FILE *file = fopen(path, "re");
    size_t room = 0;

    while (file && getdelim(&word, &room, '\0', file) > 0)
        array_push(out, text_copy(word));
    free(word);
    free(path);
    return file && fclose(file) == 0;
}

void proc_command_line(pid_t pid, text_list *out)
{
    size_t first = out->count;

    read_strings(pid, "cmdline", out);
    /* A server that renames itself pads the rest with zeros. */
    while (out->count > first && !*out->items[out->count - 1])
        free(out->items[--out->count]);
    if (out->count == first)
        array_push(out, proc_thread_name(pid));
}

bool proc_environment(pid_t pid, text_list *out)
{
    return read_strings(pid, "environ", out);
}

/* The line is "running", or "-1 SP PC", or "NUMBER ARGUMENTS... SP PC". */
bool proc_find_thread(pid_t tid, struct system_call *call, uint64_t *pc, struct error *err)
{
    char *text = read_proc("%d/syscall", tid), *at = text;
    const char *last = text ? strrchr(text, ' ') : NULL;
    int cause = text ? EAGAIN : errno == ENOENT ? ESRCH : errno;

    if (last) {
        *pc = strtoull(last, NULL, 16);
        *call = (struct system_call){.number = strtoull(at, &at, 10)};
        for (size_t i = 0; call->number != NO_SYSTEM_CALL && i < COUNT_OF(call->args); i++)
            call->args[i] = strtoull(at, &at, 16);
    }
    free(text);
    errno = cause;
    return last || error_from_errno(err, "cannot tell where thread %d is", tid);
}

bool proc_context_switches(pid_t tid, uint64_t *switches)
{
    char *status = file_read_text("/proc/%d/task/%d/status", tid, tid);
    char *willing = text_field(status, "voluntary_ctxt_switches");
    char *forced = text_field(status, "nonvoluntary_ctxt_switches");
    bool found = willing && forced;

    if (found)
        *switches = strtoull(willing, NULL, 10) + strtoull(forced, NULL, 10);
    free(forced);
    free(willing);
    free(status);
    return found;
}

ssize_t proc_read_at(pid_t tid, const char *name, uint64_t offset, void *bytes, size_t size)
{
    char *path = text_format("/proc/%d/%s", tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)offset);

    if (fd >= 0)
        close(fd);
    free(path);
    return got;
}

int proc_copy_descriptor(pid_t pid, int fd)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0), cause = errno;

    if (process >= 0)
        close(process);
    errno = cause;
    return copy;
}
