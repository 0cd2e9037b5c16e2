/* Setuid and setgid bits and file capabilities, which the kernel ignores in an exec that an
 * ordinary user traces. */
#include "arch/inferior_call.h"
#include "session.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

static bool has_status(pid_t pid, const char *field, unsigned column, uint64_t expected)
{
    uint64_t value = 0;

    return proc_status_number(pid, field, column, 10, &value) && value == expected;
}

const char *privileges_lost(pid_t pid)
{
    char path[PATH_MAX];
    struct statvfs mount;
    struct stat file;

    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (stat(path, &file) != 0)
        return NULL;

    const char *lost = NULL;
    if ((file.st_mode & S_ISUID) && !has_status(pid, "Uid", 1, file.st_uid))
        lost = "setuid bit";
    else if ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) &&
             !has_status(pid, "Gid", 1, file.st_gid))
        lost = "setgid bit";
    else if (getxattr(path, "security.capability", NULL, 0) > 0 && has_status(pid, "CapPrm", 0, 0))
        lost = "file capabilities";
    if (!lost || proc_status_value(pid, "NoNewPrivs") ||
        (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    return lost;
}

static uint64_t word_at(const struct space *space, uint64_t address)
{
    struct error ignored; /* the search ends there */
    uint64_t word = 0;

    return space_read(space, address, &word, sizeof word, &ignored) ? word : 0;
}

/* The name that it was executed by becomes the process's, so that is used unless it is a script's.
 * Returns its address, or 0. */
static uint64_t find_given_path(const struct space *space, pid_t pid, uint64_t environment)
{
    uint64_t at = environment;
    char name[PATH_MAX] = "";

    while (word_at(space, at))
        at += sizeof at;
    for (at += sizeof at; word_at(space, at) && word_at(space, at) != AT_EXECFN;)
        at += sizeof(Elf64_auxv_t);

    uint64_t address = word_at(space, at + sizeof at);
    struct error ignored; /* the stack ends just after the name */
    for (size_t i = 0;
         i < sizeof name - 1 && space_read(space, address + i, &name[i], 1, &ignored) && name[i];)
        i++;

    char *given = text_format("/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd", name);
    char *running = text_format("/proc/%d/exe", pid);
    struct stat one, other;
    bool is_same = stat(given, &one) == 0 && stat(running, &other) == 0 &&
                   one.st_dev == other.st_dev && one.st_ino == other.st_ino;
    free(given);
    free(running);
    return is_same ? address : 0;
}

static bool put_own_path(struct space *space, struct tracee *tracee, uint64_t *address,
                         struct error *err)
{
    char *path = proc_executable(tracee->tid);
    size_t size = strlen(path) + 1;

    *address = tracee_sp(tracee) - size;

    bool ok = space_write(space, tracee, *address, path, size, err);
    free(path);
    return ok;
}

/* Nothing of the new program has run, so its stack has just what the exec was given. */
bool privileges_exec_again(struct thread *thread, struct run *run, struct error *err)
{
    struct tracee *tracee = &thread->tracee;
    struct space *space = space_open(tracee->tid, &run->image_cache, err);

    if (!space)
        return false;

    uint64_t argv = tracee_sp(tracee) + sizeof argv;
    uint64_t envp = argv + (word_at(space, tracee_sp(tracee)) + 1) * sizeof argv;
    uint64_t path = find_given_path(space, tracee->tid, envp);
    bool ok = (path || put_own_path(space, tracee, &path, err)) &&
              space_write(space, tracee, tracee_pc(tracee), arch_exec_code.bytes,
                          arch_exec_code.size, err);
    system_call_set_next(&tracee->regs, (struct system_call){SYS_execve, {path, argv, envp}});
    tracee->regs_changed = true;
    space_close(space);
    return ok;
}
