/* Groups: events that the kernel schedules as one, and that one system call reads. */
#pragma once

#include "event.h"
#include "linux/perf.h"

struct member {
    struct event event;
    unsigned column;
    struct counter_event *shown; /* in a plan; NULL in a trial */
};

/* What to open. On a hybrid processor it is opened once for each kind of core in `kinds`. */
struct group_layout {
    ARRAY(struct member) members; /* the leader first */
    enum event_home home;
    unsigned kinds;
    unsigned enabled_column; /* as in struct counter_event */
};

/* One thread's open group. The layout must outlive it. */
struct group;

enum group_scope {
    SCOPE_THREAD,  /* it starts switched off */
    SCOPE_PROGRAM, /* it starts at the next exec, and new threads and children inherit it */
};

/* On failure `err` has the cause and the error number, but not the thread or the event. */
struct group *group_open(const struct group_layout *layout, pid_t tid, enum group_scope scope,
                         struct error *err);
void group_close(struct group *group);
/* The thread must be stopped, or be the caller. Nothing that it does while off is read. */
bool group_switch(struct group *group, bool on, struct error *err);

enum group_reading { GROUP_TAKE, GROUP_PEEK };

/* Stores in the layout's columns what each gained since the last GROUP_TAKE. */
bool group_read(struct group *group, enum group_reading how, uint64_t *columns, struct error *err);
