/* A traced run: the threads that we trace, and how far the run has got. */
#pragma once

#include "count/tracer/blocking_calls/waits.h"
#include "count/tracer/result/builder.h"

enum task_state {
    TASK_NEWBORN, /* its parent has reported it, and it has yet to stop */
    TASK_RUNNING,
    TASK_STOPPED, /* and being seen to */
    TASK_PARKED,  /* paused, until all the others are */
    TASK_IN_VFORK,
    TASK_EXITING,
};

/* A thread's signals since `began_ns`. */
struct storm {
    uint64_t began_ns, cpu_time_ns, queued;
    uint64_t signals, stalls;
    uint64_t places[4]; /* hashes of the registers that the last few found */
    unsigned next_place;
};

struct task {
    struct thread *thread;
    enum task_state state;
    bool is_suspended;    /* by job control */
    int signal;           /* to deliver when it leaves this stop */
    bool must_be_left;    /* as a program may have to be, for a thread that has none */
    pid_t wants_to_trace; /* it is held until we have let go of that thread */
    bool is_lingering;    /* its probes are out, and we stay only to see its call through */
    struct storm storm;
    struct wait wait;
    bool has_had_signal; /* a breakpoint's included, since the last look at the waiters */
};

typedef ARRAY(struct task *) task_list;

enum phase {
    PHASE_MEASURING,
    PHASE_LEAVING, /* stopping every thread, to take the probes out */
};

struct attaching {
    bool is_under_way; /* a process that was there before us has yet to get its probes */
    tid_list queue;    /* parents come before their children */
    size_t next;
    uint64_t patience_end_ns, done_ns;
    size_t passed_over; /* descendants that cannot be measured */
    struct error first_refusal;
};

struct waiters {
    uint64_t look_ns, period_ns; /* of the next look at them all */
    uint64_t rested_ns;          /* until which a child's end prompts no look */
    uint64_t deadline_ns;        /* the first of the waits that are followed, or 0 */
    uint64_t linger_end_ns;      /* while leaving: until when we see calls through; or 0 */
    bool has_dropped_signal;
};

/* The process that was started, or the first that was named. */
struct root_process {
    pid_t pid;
    bool is_script, has_execed;
    bool is_suspended, has_ended;
    int exit_status;
};

/* On the clock of clock_now_ns. */
struct alarms {
    uint64_t woken_ns; /* by the supervisor's last events */
    uint64_t next_ns, tick_ns;
};

struct session {
    const struct tracer_request *request;
    struct run *run;
    struct result_builder *builder;
    struct map tasks;  /* by thread id */
    struct map strays; /* the first events of children whose parents have yet to report them */
    struct root_process root;
    struct attaching attaching;
    struct waiters waiters;
    struct alarms alarms;
    tid_list held_tracers;
    size_t live_targets; /* of the processes that were named */
    bool is_attached;

    enum phase phase;
    bool is_under_way;    /* the program's own code has run with the probes in */
    bool is_leaving_some; /* of the programs, while the others are measured */
    uint64_t began_ns, ended_ns;
    uint64_t held_ns; /* for which we have held threads, since the others were last told */
    struct {
        bool was_told_to_end, is_orphaned, is_overdue;
    } ending;
    bool has_failed, is_crashing;
    struct error failure;
};

/* ---- loop.c ---- */

/* Returns when every thread has ended or been let go. */
void session_run(struct session *session);
/* Lets them all go, from the handler of a fatal signal or when memory has run out. There will be no
 * result. It is a best effort: whatever crashed may crash again. */
void session_rescue(struct session *session);

/* ---- events.c ---- */

struct task *session_add(struct session *session, struct thread *thread, enum task_state state);
/* Gives the task a thread that has no program. It must not be being measured. */
void task_forget_program(struct task *task);
/* Ends its calls, and forgets it. */
void session_drop(struct session *session, struct task *task);
void session_handle(struct session *session, const struct tracee_event *event);
/* Resumes a stopped task, or makes it pause again if all are being stopped. */
void session_let_go(struct session *session, struct task *task);
/* Ends the measuring. The first failure is the one that is reported. */
void session_fail(struct session *session, const struct error *err);
/* Passes `ok` through, and fails the session unless a thread has merely died. */
bool session_check(struct session *session, bool ok, const struct error *err);

/* ---- children.c ---- */

/* At the parent's TRACEE_CLONED or TRACEE_VFORKED. */
bool session_adopt_child(struct session *session, struct task *parent, struct error *err);
/* At TRACEE_EXITING: a thread that is killed in the midst of a fork never reports its child. */
void session_adopt_strays(struct session *session, struct task *dying);
/* At its first stop. The task may get another thread. */
bool session_start_child(struct session *session, struct task *task, struct error *err);
/* For an event of a thread that has no task yet. */
void session_keep_stray(struct session *session, const struct tracee_event *event);

/* ---- attach.c ---- */

/* Only queues the processes that were named. */
bool session_attach(struct session *session, struct error *err);
/* While attaching: seizes the next process, if the last has its probes. */
void session_attach_further(struct session *session);
/* Puts the probes in a program whose threads are all parked, and lets them go. */
void session_join(struct session *session, const task_list *parked);
void session_queue_children(struct session *session, pid_t pid);
void session_note_end(struct session *session, pid_t pid);

/* ---- detach.c ---- */

/* Makes a program's threads pause; with NULL, those of every program. */
void session_interrupt(struct session *session, const struct program *program);
/* Stops every thread, and takes the probes out as they do. */
void session_leave(struct session *session);
/* The same for the threads of one program. */
void session_leave_program(struct session *session, const struct program *program);
/* The same for the task's program, or for the task alone if it has none. */
void session_leave_task(struct session *session, struct task *task);
/* Whether the task is to be parked at its next pause. */
bool session_is_gathering(const struct session *session, const struct task *task);
/* While any are: joins or leaves each program whose threads all have been. If nothing has happened
 * since the last call but that one thread paused, `paused` may be that thread; else it is 0. */
void session_check_gathered(struct session *session, pid_t paused);

/* ---- blocking_calls/waiters.c ---- */

/* Before the process gets a SIGCHLD, which it may ignore. */
void session_follow_waiters(struct session *session, pid_t pid);
void session_note_deadline(struct session *session, const struct task *task);
/* Does what is due. Returns when more is, or 0. */
uint64_t session_tend_waiters(struct session *session);

/* ---- startup_checks.c ---- */

/* Refuses an ELF file whose regions could not be measured. */
bool check_command(const char *path, bool *is_script, struct error *err);
/* After each stop until the run is under way. A refusal kills a program that we started. */
void session_check_start(struct session *session, const struct thread *thread);
/* In place of that, once the processes that were there have their probes. */
void session_check_attached(struct session *session);
bool check_all_found(const struct session *session, struct error *err);

/* ---- privileges.c ---- After an exec. */

/* What of its file's the process lacks only because it is traced, such as "setuid bit"; or NULL. */
const char *privileges_lost(pid_t pid);
/* Makes the thread repeat the exec as soon as it is resumed. Detach it first. */
bool privileges_exec_again(struct thread *thread, struct run *run, struct error *err);

/* ---- other_tracers.c ---- */

/* After a breakpoint. True if the task is to stay stopped, until session_resume_tracers. */
bool session_hold_tracer(struct session *session, struct task *task);
void session_resume_tracers(struct session *session);
/* At a child's first stop. True if it has been let go, and its task is no more. */
bool session_give_up_child(struct session *session, struct task *child);

/* ---- signal_storms.c ---- */

/* As a signal is passed on. Whether they have lately left the thread no time for anything else. */
bool storm_has_stalled(struct task *task, uint64_t seen_ns);
