/* A result: what one run found. It owns everything that it points to. */
#pragma once

#include "base/base.h"
#include "base/json.h"
#include "model/call_tree.h"

#include <sys/types.h>

#define RESULT_TIME_EVENT "time-elapsed"
#define RESULT_REPEATABLE "(repeatable)" /* after an estimate's name, in CSV */
#define RESULT_WHOLE_PROGRAM "(program)"

struct result_event {
    char *name;
    bool is_time; /* in nanoseconds */
};

/* One event in one row. */
struct result_cell {
    enum certainty certainty;
    char *reason;       /* why it is estimated or missing */
    bool is_repeatable; /* the doubt is only about which code is the region's, and is no noise */
    uint64_t total, self;
    /* Over outermost calls. With no samples there is no distribution. */
    uint64_t samples, mean, min, p50, p99, max;
    uint64_t max_call; /* the number of the costliest */
};

struct result_row {
    char *name;
    uint64_t calls, unwound, unfinished;
    char *calls_doubt; /* why `calls` is only an estimate, or NULL */
    bool is_missing;   /* the region was never found: `calls` and every cell are n/a */
    /* Lower for a row whose first call ended earlier; UINT64_MAX if none did. */
    uint64_t finish_rank;
    pid_t pid, tid;            /* in a thread's row */
    char *thread_name;         /* likewise */
    struct result_cell *cells; /* one for each event */
};
typedef ARRAY(struct result_row) result_rows;

enum call_ending { CALL_RETURNED, CALL_UNWOUND, CALL_UNFINISHED };

struct call_value {
    uint64_t count;
    enum certainty certainty;
};

/* One outermost call. */
struct result_call {
    uint32_t region; /* indexes the result's regions */
    pid_t tid;
    uint64_t number; /* from 1, among the region's outermost calls, in the order they began */
    enum call_ending ending;
    struct call_value *values; /* one for each event */
    uint64_t finish_rank;      /* lower for one that ended earlier */
};

/* A region as it ran inside the nodes above it, over all threads. A region that calls itself
 * directly stays one node. */
struct result_node {
    uint64_t calls;
    struct result_cell *cells; /* one for each event, with no distribution and no reason */
    uint64_t total_weight;
};

/* A file that the program had loaded. */
struct result_object {
    char *path;
    char *build_id; /* or NULL */
};
typedef ARRAY(struct result_object) result_objects;

/* The machine that ran it. What could not be learnt is NULL or 0. */
struct result_machine {
    char *cpu_model, *kernel, *architecture;
    char *governor; /* of the first CPU's frequency */
    unsigned cpus;  /* online */
    bool is_virtual;
};

struct result {
    text_list command;
    ARRAY(pid_t) attached_pids; /* as they were named */
    int exit_status;            /* 128 + the signal if one killed it; -1 if it was left running */
    uint64_t crashed_children;  /* traced processes, other than the first, that died of a fault */
    bool was_interrupted;       /* fnstat was told to end while its command ran */
    bool is_incomplete;         /* fnstat failed on the way, so calls may be missing */
    text_list environment;      /* NAME=VALUE of the few variables that change a program's work */
    bool knows_environment;
    text_list globs;              /* the regions that were asked for as a glob, or by --all */
    text_list options;            /* others that change what is counted, such as --kernel */
    const char *engine;           /* static text */
    bool is_raw;                  /* the probes' cost was left in */
    bool is_inherited;            /* calls hold the threads and processes that they started */
    text_list uncounted_children; /* the regions whose calls started some that were not inherited */
    bool used_threads;            /* it is known to have run more than one in a process */
    bool used_children;           /* or to have started another process */
    uint64_t skipped_calls;
    ARRAY(struct result_event) events; /* the last is RESULT_TIME_EVENT */
    result_rows regions;               /* in the order asked for */
    result_rows threads;               /* a row for each region and thread, if asked for */
    ARRAY(struct result_call) calls;   /* in the order of finishing, if asked for */
    /* If asked for. A label indexes the regions, and siblings are as first entered. The weight is
     * time, or where there is none, the first event. */
    struct call_tree tree;
    ARRAY(struct result_node) node_counts; /* one for each of its nodes */
    result_objects objects;
    struct result_machine machine;
};

/* Fills in a zeroed `machine` from this machine. */
void result_describe_machine(struct result_machine *machine);
/* Fills in the environment from all of the program's variables, which end with NULL. */
void result_keep_environment(struct result *result, char *const *variables);
/* Also of a row that is missing, and then says so. */
const struct result_cell *result_row_cell(const struct result_row *row, size_t event);
/* Makes estimates of the regions' calls and of all that was measured in them. */
void result_doubt_rows(struct result *result, const char *reason);
/* "returned", "unwound" or "unfinished". */
const char *result_ending_name(enum call_ending ending);
/* Takes over `cells`. `parent` is NO_INDEX for a root. Returns the node's index. */
uint32_t result_add_node(struct result *result, uint32_t parent, uint32_t region, uint64_t calls,
                         struct result_cell *cells);
/* Writes the file format of docs/reference/output.md. A failed write shows on the stream. */
void result_write_json(const struct result *result, FILE *out);
/* The keys that a profile's export has too: those that start the file, and "host" and "objects". */
void result_write_command(struct json *json, const text_list *command, pid_t attached_pid,
                          int exit_status);
void result_write_machine(struct json *json, const struct result_machine *machine);
void result_write_objects(struct json *json, const result_objects *objects);

/* Frees what it holds, and leaves it zeroed. */
void result_free(struct result *result);
