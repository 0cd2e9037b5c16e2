/* A profile: what sampling one program found. It owns all that it points to, and needs none of the
 * program's files.
 *
 * Tables refer to each other by index. Times are nanoseconds since the profile began, and none is
 * above `duration_ns`. Text may hold any bytes. */
#pragma once

#include "base/base.h"
#include "model/count_result.h"
#include "model/metrics.h"

/* In place of an index. */
#define PROFILE_NONE NO_INDEX

enum {
    PROFILE_DEEPEST_STACK = 1 << 16, /* in frames */
    PROFILE_LONGEST_TEXT = 1 << 20,  /* in bytes */
};

/* ---- Code ---- */

#define PROFILE_KERNEL "[kernel]"
/* The root of a stack whose outer frames could not be had. */
#define PROFILE_TRUNCATED "[truncated]"
#define PROFILE_UNKNOWN "[unknown]"

struct profile_function {
    char *name;      /* demangled, without parameters */
    char *region;    /* what -r takes to measure it, or NULL if nothing does */
    uint32_t object; /* or PROFILE_NONE */
    uint32_t file;   /* where it is declared, or PROFILE_NONE */
    uint32_t line;   /* or 0 */
};

/* A function, at the line that was running or that made the next call. */
struct profile_frame {
    uint32_t function;
    uint32_t file, line; /* likewise optional */
    bool is_inline;      /* in the frame above it */
};

/* A frame and its callers. A parent's index is lower than its child's. */
struct profile_stack {
    uint32_t parent; /* PROFILE_NONE for a root */
    uint32_t frame;
};

/* The text of a hot line, where the source could be read. */
struct profile_source_line {
    uint32_t file, line;
    char *text;
};

/* ---- What happened ---- */

/* Saved profiles and pages hold these numbers. */
enum thread_state {
    STATE_ON_CPU,
    STATE_RUNNABLE,
    STATE_ASLEEP,
    STATE_BLOCKED, /* in an uninterruptible wait, which is mostly for I/O */
    STATE_WAITING, /* asleep or blocked, where the two cannot be told apart */
    STATE_UNKNOWN, /* its records were lost */
    THREAD_STATES,
};

struct profile_thread {
    pid_t pid, tid;
    char *name; /* its last */
    uint64_t began_ns, ended_ns;
    struct metric_counts counts; /* without reasons: see PART_THREAD_COUNTERS */
};

struct profile_sample {
    uint64_t time_ns;
    uint32_t thread, stack;
};

/* So much of something, at some time between two moments. Brief ones that are alike and close
 * together are merged, so a part of a span has its share of the amount. */
struct profile_span {
    uint64_t began_ns, ended_ns, amount;
    uint32_t thread;
    uint32_t stack; /* or PROFILE_NONE */
    uint32_t kind;
};
typedef ARRAY(struct profile_span) profile_spans;

struct profile_access {
    uint64_t time_ns;
    uint32_t thread, stack, mapping;
    struct memory_access access;
};

/* A gap of more than twice `reading_interval_ns` between two readings is a stretch with none. */
struct profile_reading {
    uint64_t time_ns, value;
};
typedef ARRAY(struct profile_reading) profile_readings;

/* What a machine or an option may leave out. */
enum profile_part {
    PART_STACKS,     /* callers */
    PART_KERNEL,     /* samples in the kernel */
    PART_STATES,     /* on-CPU, runnable and waiting */
    PART_WAIT_KINDS, /* asleep apart from blocked, and the time from a wake-up to running */
    PART_WAIT_STACKS,
    PART_THREAD_COUNTERS,
    PART_RESIDENT,
    PART_FREQUENCY,
    PART_FAULTS,
    PART_ACCESSES,
    PROFILE_PARTS,
};

struct profile {
    text_list command;
    pid_t attached_pid; /* or 0 */
    int exit_status;    /* 128 + the signal if one killed it; -1 if it was left running */
    int64_t started_at; /* in seconds since 1970 */
    uint64_t duration_ns;
    struct result_machine machine;

    char *event;                         /* "cycles" or "cpu-clock" */
    char *callgraph;                     /* "auto", "fp", "dwarf" or "none" */
    unsigned frequency;                  /* as asked for */
    uint64_t sample_ns;                  /* the CPU time that one sample stands for */
    uint64_t lost_samples, lost_records; /* the second: of every other kind */
    /* With regions, samples, accesses and the stacks of waits are only those inside them.
     * Counts, states, faults and readings stay the whole program's. */
    text_list regions;
    uint64_t samples_outside;
    char *why_missing[PROFILE_PARTS]; /* NULL for a part that was collected */
    text_list notes;                  /* what else a reader must know to trust it */
    struct metric_counts counts;

    result_objects objects;
    text_list files;
    text_list mappings; /* "[heap]", "[stack]", "[anon]", a path */
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_stack) stacks;
    ARRAY(struct profile_source_line) source_lines;

    ARRAY(struct profile_thread) threads;
    ARRAY(struct profile_sample) samples; /* by time */
    /* By their beginnings. `kind` is a thread_state and `amount` is time, so that a thread's
     * amounts add up to its lifetime. Only waits have stacks. */
    profile_spans states;
    profile_spans faults; /* likewise; `kind` is a mapping, and `amount` a count */

    char *access_source; /* "IBS", "PEBS" or NULL */
    uint64_t access_period;
    uint64_t access_quantum_ns;            /* the step of their timeline; 0 lets the page choose */
    ARRAY(struct profile_access) accesses; /* by time */

    uint64_t reading_interval_ns;
    profile_readings resident_bytes; /* summed over the processes */
    profile_readings frequency_khz;  /* the mean of the CPUs that it ran on */
    uint64_t peak_resident_bytes;    /* 0 if it is not known */
};

/* Frees what it holds, and leaves it zeroed. */
void profile_free(struct profile *profile);
/* Checks all that is said above; that text is there unless it may be NULL (a machine's facts and a
 * build id may); and that no sum of times or counts reaches 2^63. */
bool profile_check(const struct profile *profile, struct error *err);

/* As files and exports spell them: "on_cpu", "wait_stacks". */
const char *profile_state_name(enum thread_state state);
const char *profile_part_name(enum profile_part part);

/* ---- The directory ---- docs/reference/formats.md has the format. */

#define PROFILE_HEAD_FILE "profile.json"
#define PROFILE_DATA_FILE "profile.data"

/* Makes the directory, or takes an empty one; one with files in it is refused. NULL is a new one
 * under .fnstat, named for the time. Under sudo, what it makes is the invoking user's.
 * folder_release removes it again if nothing was saved. */
struct folder *profile_directory_new(const char *path, struct error *err);
/* One that fails profile_check is saved all the same, with a note. */
bool profile_save(const struct profile *profile, struct folder *directory, struct error *err);

/* Fills a zeroed profile, which the caller frees whatever happens. It checks all that is said
 * above, so users of a profile need not. */
bool profile_load(const char *path, struct profile *profile, struct error *err);

/* ---- Sums ---- */

/* Merges its stacks into the tree, and adds their samples to the selves. `stacks` has the label of
 * each, which is replaced by its node. NO_INDEX leaves one out, and must hold for its callees too.
 */
void profile_add_to_tree(const struct profile *profile, uint32_t *stacks, struct call_tree *tree);

/* In samples, one for each function. The caller frees them. */
struct function_cost *profile_function_costs(const struct profile *profile)
    __attribute__((returns_nonnull));

typedef ARRAY(uint32_t) function_list;

/* Appends the functions that have samples, most self first, then most total, then by name. */
void profile_rank_functions(const struct profile *profile, const struct function_cost *costs,
                            function_list *out);

/* The function at the end of a stack. */
static inline uint32_t profile_leaf(const struct profile *profile, uint32_t stack)
{
    return profile->frames.items[profile->stacks.items[stack].frame].function;
}

struct state_times {
    uint64_t ns[THREAD_STATES];
};

/* One for each thread. The caller frees them. */
struct state_times *profile_thread_times(const struct profile *profile)
    __attribute__((returns_nonnull));

/* False for asleep and blocked, where the two could not be told apart. */
bool profile_tells_state(const struct profile *profile, enum thread_state state);
/* Adds each fault to its innermost function, or to PROFILE_NONE. */
void profile_sum_faults(const struct profile *profile, struct sums *by_function);

/* The run in at most PROFILE_SLICES slices, all as long as the first but for the last. */
enum { PROFILE_SLICES = 200 };

struct profile_timeline {
    uint64_t slice_ns;
    size_t count;
    struct profile_slice {
        uint64_t length_ns, samples;
        double ns[THREAD_STATES]; /* summed over the threads */
    } slices[PROFILE_SLICES];
};

uint64_t profile_slice_ns(const struct profile *profile);
void profile_slice_up(const struct profile *profile, struct profile_timeline *timeline);
