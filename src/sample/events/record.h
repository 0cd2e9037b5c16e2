/* The kernel's records, taken out of their ring buffers. Nothing here touches the kernel. */
#pragma once

#include "arch/unwind.h"
#include "linux/perf.h"
#include "linux/perf/inherited.h"

/* Each has a ring on each CPU, so that a flood of one kind loses none of another. */
enum channel {
    CHANNEL_TASKS, /* births, deaths, mappings, switches and scheduler tracepoints */
    CHANNEL_TICKS,
    CHANNEL_FAULTS,
    CHANNEL_WAITS, /* the stacks in which threads go to sleep */
    CHANNEL_ACCESSES,
    CHANNELS,
};

/* What a channel's samples hold. */
struct sample_layout {
    uint64_t type, registers;
};

/* A thread's user-mode state, in one allocation. */
struct snapshot {
    struct frame_registers registers;
    struct stack_copy stack;
    bool is_chain; /* then the "stack" is the return addresses that the kernel found */
    uint8_t storage[];
};

/* Not the kernel's: a thread that was found asleep, and whose stack was read. */
enum { RECORD_SLEEPER = 1000 };

struct record {
    uint64_t time_ns, sequence;
    uint64_t event_id;
    uint32_t type; /* a PERF_RECORD_ */
    uint16_t misc, cpu;
    enum channel channel;
    pid_t pid, tid;

    uint64_t pc, user_pc; /* the second is 0 if the sample has no registers */
    uint64_t address, weight, data_source;
    uint64_t lost;
    uint64_t since_ns; /* when the loss began, or the reading of the sleeper's stack */

    struct snapshot *snapshot; /* or NULL */
    /* A sample's raw data; else the whole record, unless the fields above hold all of it. */
    uint8_t *bytes;
    uint32_t size;
};
typedef ARRAY(struct record) record_list;

/* False if it is cut short, or of a kind that is of no use. Fills what the kernel wrote. */
bool record_parse(const struct perf_event_header *header, struct sample_layout layout,
                  struct record *record);
void record_free(struct record *record);
/* The memory that it takes. */
size_t record_footprint(const struct record *record);
bool record_is_in_kernel(const struct record *record);
bool record_is_exec(const struct record *record);

struct snapshot *snapshot_new(size_t size) __attribute__((returns_nonnull));

/* The bodies of the records that have `bytes`, which record_parse has checked. */

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

enum { LONGEST_BUILD_ID = 20 };

struct map_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[LONGEST_BUILD_ID];
        };
    };
    uint32_t protection, flags;
    char name[];
};
