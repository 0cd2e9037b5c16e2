/* The journal: every patch and every process that has some, in memory that outlives the tracer.
 *
 * Patches belong to a numbered set, which forks share until one of them changes it. Each write
 * leaves the journal fit to be read, since the tracer can be killed between any two. */
#pragma once

#include "linux/space.h"

struct journal_entry {
    union {
        struct patch patch;
        uint64_t exec_id; /* of a process, as journal_exec_id */
        struct journal_entry *next_free;
    };
    uint32_t set; /* 0 if the entry is free */
    pid_t pid;    /* 0 for a patch */
};

/* Before the tracer is forked. */
void journal_open(void);
bool journal_has_processes(void);

uint32_t journal_new_set(void);
/* The patch stays where it is until it is removed. */
struct patch *journal_add_patch(uint32_t set, const struct patch *patch);
/* Takes NULL. */
void journal_remove_patch(struct patch *patch);
struct journal_entry *journal_add_process(uint32_t set, pid_t pid, uint64_t exec_id);
void journal_move(struct journal_entry *entry, uint32_t set);
void journal_remove_process(struct journal_entry *process);

/* A number that a fork keeps and an exec changes. 0 if the thread has no memory left. */
uint64_t journal_exec_id(pid_t tid);

/* For the process that is left. Some entries are free. NULL if they cannot be mapped. */
const struct journal_entry *journal_read(size_t *count);
