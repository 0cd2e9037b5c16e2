/* Processes and threads, as /proc and the kernel show them without ptrace. */
#pragma once

#include "arch/system_call.h"
#include "base/base.h"

#include <sys/types.h>

/* A set of signals as the kernel has it. */
#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))

/* Those that an instruction can cause. */
#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define IGNORED_BY_DEFAULT                                                                         \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT))

typedef ARRAY(pid_t) tid_list;

/* Running processes to measure, with all that they start. */
struct targets {
    tid_list pids;    /* no two the same */
    bool no_children; /* leave out the descendants that they already have */
};

/* Keeps a descriptor back, so that what follows never takes our lack of one for a thread's end.
 * tracee_seize and proc_find_target do this. */
bool proc_hold_spare(struct error *err);
/* The process of a thread or process that the user has named. */
bool proc_find_target(pid_t id, pid_t *pid, struct error *err);
/* Each is 0 if there is none, or the thread is gone. */
pid_t proc_process_of(pid_t tid);
pid_t proc_parent_of(pid_t tid);
pid_t proc_tracer_of(pid_t tid);
/* Whether or not it has been reaped. */
bool proc_has_ended(pid_t tid);
/* Its program's path as its mappings have it, or "" if that cannot be read. The caller frees it. */
char *proc_executable(pid_t tid) __attribute__((returns_nonnull));
/* The number in column `column` of a line of /proc/TID/status, such as "Tgid". */
bool proc_status_number(pid_t tid, const char *field, unsigned column, int base, uint64_t *value);
/* The first decimal number of such a line, or its set of signals. 0 if there is no such line. */
uint64_t proc_status_value(pid_t tid, const char *field);
uint64_t proc_status_signals(pid_t tid, const char *field);
/* Whether that line contains `word`. */
bool proc_status_has(pid_t tid, const char *field, const char *word);
/* A thread's stat file, or with `tid` 0 its process's, from one of the fields after the name on.
 * They are numbered as in proc(5). The caller frees it; NULL if there is none. */
char *proc_stat_from(pid_t pid, pid_t tid, unsigned field);
/* That one field, or 0. */
uint64_t proc_stat_number(pid_t pid, pid_t tid, unsigned field);
/* How often a thread has left its CPU. */
bool proc_context_switches(pid_t tid, uint64_t *switches);
/* Where a thread is blocked, and in which call. It wakes nothing. EAGAIN means it runs. */
bool proc_find_thread(pid_t tid, struct system_call *call, uint64_t *pc, struct error *err);
bool proc_threads(pid_t pid, tid_list *out, struct error *err);
/* Appends those that this one thread has, if the kernel lists them. */
void proc_children(pid_t tid, tid_list *out);
/* Appends those of all its threads, but for fnstat's own processes. */
void proc_child_processes(pid_t pid, tid_list *out);
/* Its parent or a child, if that has the very same memory and we do not trace it; else 0. */
pid_t proc_untraced_memory_sharer(pid_t pid);
/* Appends its arguments, or else its name. The caller frees them. */
void proc_command_line(pid_t pid, text_list *out);
/* Likewise the variables that it was started with. False if they cannot be read. */
bool proc_environment(pid_t pid, text_list *out);
/* The caller frees it. Empty if the thread is gone. */
char *proc_thread_name(pid_t tid);

/* As pread of /proc/TID/NAME. */
ssize_t proc_read_at(pid_t tid, const char *name, uint64_t offset, void *bytes, size_t size);
/* Our copy of one of the process's descriptors, or -1 with errno set. */
int proc_copy_descriptor(pid_t pid, int fd);

/* ---- Our own ---- */

/* Whether we may run on more than one. */
bool proc_has_several_cpus(void);
/* Runs `work` in a child, which exits with its result. Returns the wait status, or -1. */
int proc_run_in_child(int (*work)(void *context), void *context);
/* Zeroed memory that later children share with us. NULL on failure. */
void *proc_share_with_children(size_t size);
