#include "switch_log.h"

#include "backend.h"
#include "linux/perf.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The thread's ids are there to make the size a power of two, so that no record wraps around. */
struct switch_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t cpu, reserved;
};

enum { RING_RECORDS = MEMORY_PAGE / sizeof(struct switch_record) };

/* Mapped read-only, which tells the kernel to overwrite old records and not to drop new ones. */
struct switch_ring {
    union {
        struct perf_event_mmap_page control;
        char control_page[MEMORY_PAGE];
    };
    struct switch_record records[RING_RECORDS];
};

_Static_assert(sizeof(struct switch_ring) == COUNTER_LOCKED_BYTES, "records must fill their page");

const struct perf_event_attr switch_log_attr = {
    DUMMY_EVENT,        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
    .sample_id_all = 1, .context_switch = 1,
    .use_clockid = 1,   .clockid = CLOCK_MONOTONIC};

bool switch_log_open(struct switch_log *log, pid_t tid, struct error *err)
{
    int fd = counter_open(&switch_log_attr, tid, -1, -1, err);

    if (fd < 0)
        return false;

    struct switch_ring *ring = mmap(NULL, sizeof *ring, PROT_READ, MAP_SHARED, fd, 0);
    if (ring != MAP_FAILED)
        log->ring = ring;
    else if (errno == EPERM)
        error_set(err,
                  "the limit on locked memory is used up, at %d KiB a thread; raise it with "
                  "`ulimit -l`, or run `sudo sysctl kernel.perf_event_mlock_kb=16384`",
                  COUNTER_LOCKED_BYTES / 1024);
    else
        error_from_errno(err, "cannot map the kernel's switch records");
    close(fd); /* the mapping keeps the event alive */
    return log->ring;
}

void switch_log_close(struct switch_log *log)
{
    if (log->ring)
        (void)munmap(log->ring, sizeof *log->ring); /* fails only for a bad address */
}

static uint64_t records_written(const struct switch_log *log)
{
    return log->ring ? __atomic_load_n(&log->ring->control.data_head, __ATOMIC_ACQUIRE) /
                           sizeof(struct switch_record)
                     : 0;
}

static const struct switch_record *record_at(const struct switch_log *log, uint64_t number)
{
    return &log->ring->records[number % RING_RECORDS];
}

void switch_log_mark(struct switch_log *log)
{
    log->mark = records_written(log);
}

struct switch_summary switch_log_summary(const struct switch_log *log)
{
    uint64_t end = records_written(log), written = end - log->mark;
    struct switch_summary summary = {.is_whole = log->ring && written <= RING_RECORDS};

    if (written == 0)
        return summary;
    uint64_t first = summary.is_whole ? log->mark : end - RING_RECORDS;
    summary.first_ns = record_at(log, first)->time_ns;
    for (uint64_t number = first + 1; number < end; number++) {
        const struct switch_record *before = record_at(log, number - 1),
                                   *record = record_at(log, number);
        summary.migrations += record->cpu != before->cpu;
        if (before->header.misc & PERF_RECORD_MISC_SWITCH_OUT)
            summary.waited_ns += record->time_ns - before->time_ns;
    }

    /* In and out take turns. A thread that has died has no record of going out. */
    const struct switch_record *newest = record_at(log, end - 1);
    bool is_out = newest->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
    summary.switches = (written + is_out) / 2;
    summary.off_cpu_ns = is_out ? newest->time_ns : 0;
    return summary;
}

bool counter_can_record_switches(struct error *err)
{
    struct switch_log log = {0};
    bool can = switch_log_open(&log, 0, err);

    switch_log_close(&log);
    return can;
}
