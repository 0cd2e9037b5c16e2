/* One run of the sampler: its threads and processes, and what the files of this module share. */
#pragma once

#include "sample/code/unwinder.h"
#include "sample/events/clock.h"
#include "sample/events/sources.h"
#include "sample/profile/poller.h"
#include "sample/profile/usage.h"
#include "sample/threads/sleepers.h"

#define NOT_TO_BE_WATCHED                                                                          \
    "the kernel hides a setuid, setgid or unreadable program; run fnstat with sudo"

struct sampled_process {
    struct layout layout;
    unsigned task_count;
};

/* A live thread. Its times are the profile's. */
struct task {
    uint32_t index;        /* in the profile's threads */
    uint32_t first_thread; /* the one whose events it has inherited, or itself */
    pid_t tid;
    pid_t outer_tid; /* as tracepoints have it, outside any pid namespace; or 0 */
    struct sampled_process *process;

    enum thread_state state;
    uint64_t since_ns;
    bool is_guess; /* it is from /proc, which does not tell running from runnable */
    uint64_t switches, migrations, faults, major_faults;
    int cpu; /* the last, or -1 */

    /* Of the present wait; or, as tracepoints fire before the switch, of the one that is coming. */
    enum thread_state wait_kind; /* STATE_ON_CPU if none has fired */
    bool has_wait_stack, is_wait_stack_cut;
    uint32_t wait_stack;
    /* A brief wait whose stack was seen. It stands for the brief ones that follow it closely. */
    uint32_t seen_stack;
    uint64_t seen_ns;
};

struct session {
    const struct sample_request *request;
    struct profile *profile;
    struct sources sources;
    struct inherited_counters *inherited; /* NULL with --no-stat */
    struct poller *poller;
    struct sleepers *sleepers;
    struct tables tables;
    struct code code;
    struct unwinder unwinder;
    struct span_table states, faults;

    uint64_t origin_ns;  /* on the records' clock */
    uint64_t now_ns;     /* the profile's time of the latest record */
    uint64_t end_ns;     /* likewise of the end, or UINT64_MAX */
    record_list pending; /* some may yet be preceded by others */
    struct map tasks, tasks_by_outer_tid, processes;
    struct map ended_threads; /* indexes, by id: their counts may come after their deaths */
    bool has_started;         /* the command's exec has been seen */
    bool has_lost_command;    /* the kernel took its events away at an exec */

    uint64_t births, undecided_samples, truncated_samples, lost_faults, lost_accesses;
    bool was_throttled, has_borrowed_stacks;
};

void session_init(struct session *session, const struct sample_request *request,
                  struct profile *profile);
/* Leaves the profile. */
void session_close(struct session *session);

/* ---- threads/tasks.c ---- */

/* A thread that no other of the profile started. Its process is made if need be. */
struct task *task_add_first(struct session *session, pid_t pid, pid_t tid, const char *name);
/* The thread that a record is about; NULL if the record is to be ignored. */
struct task *task_of_record(struct session *session, const struct record *record);
void task_take_fork(struct session *session, const struct task *parent,
                    const struct record *record);
void task_take_name(struct session *session, struct task *task, const struct record *record);
/* These two free it. */
void task_take_exit(struct session *session, struct task *task);
void task_end(struct session *session, struct task *task);
void tasks_end_all(struct session *session);

/* ---- threads/states.c ---- */

void state_change(struct session *session, struct task *task, enum thread_state state);
void state_take_switch(struct session *session, struct task *task, const struct record *record);
/* It may be about any thread. */
void state_take_tracepoint(struct session *session, const struct record *record);
void state_take_wait_stack(struct session *session, struct task *task, const struct record *record);
/* 0 forgets it. */
void state_know_outer_tid(struct session *session, struct task *task, pid_t outer_tid);
/* Records were lost since then, so what each thread did is not known. */
void states_lose(struct session *session, uint64_t since_ns);

static inline bool state_is_wait(enum thread_state state)
{
    return state == STATE_ASLEEP || state == STATE_BLOCKED || state == STATE_WAITING;
}

/* ---- collect.c ---- */

/* Adds to the profile the records that no other can precede; with `all`, every one. */
void collect_records(struct session *session, bool all);
/* A loss is told of by the next record that fits, so at the end some may be untold. */
void collect_last_losses(struct session *session);
/* A time of the records' clock as one of the profile. */
uint64_t collect_time(const struct session *session, uint64_t record_ns);

/* ---- threads/follow.c ---- */

/* The child has yet to exec. */
bool follow_child(struct session *session, pid_t child, struct error *err);
/* With their descendants, as the request says. Each is added to `before`. */
bool follow_processes(struct session *session, const tid_list *named, struct usage_start *before,
                      struct error *err);

/* ---- profile/totals.c ---- */

/* Once every record has been taken and every task has ended. */
void totals_fill_in(struct session *session, struct usage usage);
