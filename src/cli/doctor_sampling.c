/* What `run` and `attach` need, each tried on doctor itself. */
#include "doctor.h"

#include "linux/perf/inherited.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    TRIAL_FREQUENCY = 999,
    TRIAL_MS = 40, /* long enough for each group of counters to have a turn */
    WANTED_RING_BYTES = 512 * 1024,
};

static void spin(void)
{
    clock_t end = clock() + TRIAL_MS * CLOCKS_PER_SEC / 1000;

    while (clock() < end)
        for (volatile int turn = 0; turn < 100000; turn++) {
        }
}

/* NULL on failure. The mapping keeps the event alive. */
static struct perf_event_mmap_page *open_ring(const struct perf_event_attr *attr, size_t data_bytes,
                                              struct error *err)
{
    int fd = counter_open(attr, 0, -1, -1, err);

    if (fd < 0)
        return NULL;
    void *ring = mmap(NULL, MEMORY_PAGE + data_bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        error_from_errno(err, "cannot lock memory for samples");
        error_append(err, "; end other profilers, raise `ulimit -l`, or run `sudo sysctl "
                          "kernel.perf_event_mlock_kb=16384`");
    }
    close(fd);
    return ring == MAP_FAILED ? NULL : ring;
}

static bool check_ticks(struct error *finding)
{
    struct perf_event_attr attr;

    if (!counter_tick_event(sched_getcpu(), TRIAL_FREQUENCY, &attr, finding))
        return false;
    struct perf_event_mmap_page *ring = open_ring(&attr, MEMORY_PAGE, finding);
    if (!ring)
        return false;
    spin();
    /* Each sample is a bare header. */
    size_t samples = ring->data_head / sizeof(struct perf_event_header);
    (void)munmap(ring, MEMORY_PAGE + MEMORY_PAGE);

    const char *name = attr.type == PERF_TYPE_SOFTWARE ? "cpu-clock"
                       : attr.precise_ip               ? "precise cycles"
                                                       : "cycles";
    error_set(finding, "%s gave %zu samples in %d ms at %d Hz", name, samples, TRIAL_MS,
              TRIAL_FREQUENCY);
    return samples > 0 || error_append(finding, "; stop other profilers, or check that the "
                                                "hypervisor delivers the counters' interrupts");
}

static bool check_rings(struct error *finding)
{
    const struct perf_event_attr idle = {DUMMY_EVENT, .disabled = 1};
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    ARRAY(void *) rings = {0};
    bool ok = true;

    for (long cpu = 0; ok && cpu < cpus; cpu++) {
        void *ring = open_ring(&idle, WANTED_RING_BYTES, finding);
        ok = ring != NULL;
        if (ok)
            array_push(&rings, ring);
    }
    array_each (ring, &rings)
        (void)munmap(*ring, MEMORY_PAGE + WANTED_RING_BYTES);
    array_free(&rings);
    if (ok)
        error_set(finding, "%d KiB could be locked for each of %ld CPUs", WANTED_RING_BYTES / 1024,
                  cpus);
    return ok;
}

static bool check_scheduler(struct error *finding)
{
    static const char *const names[] = {"sched:sched_switch", "sched:sched_wakeup"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct perf_event_attr attr;
        if (!counter_trace_event(names[i], &attr, NULL, 0, finding))
            return false;
        attr.sample_type = PERF_SAMPLE_RAW;
        if (!counter_try(&attr, finding))
            return false;
    }
    return true;
}

static bool check_accesses(struct error *finding)
{
    struct access_events events;

    if (!counter_access_events(sched_getcpu(), 0, 0, &events, finding))
        return false;
    error_set(finding, "%s can sample where loads are served", events.name);
    return true;
}

static bool check_frequency(struct error *finding)
{
    char *khz =
        file_read_text("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", sched_getcpu());
    int cause = errno;
    unsigned long mhz = khz ? strtoul(khz, NULL, 10) / 1000 : 0;

    if (mhz)
        error_set(finding, "cpufreq reads %lu MHz", mhz);
    else if (!khz && cause != ENOENT)
        error_set(finding, "cannot read cpufreq's scaling_cur_freq (%s); use sudo",
                  strerror(cause));
    else
        error_set(finding,
                  "no cpufreq driver gives scaling_cur_freq; a virtual machine has none, "
                  "and elsewhere frequency scaling is turned on in the firmware's settings");
    free(khz);
    return mhz > 0;
}

/* ---- The metrics' counters ---- */

enum { PARENT, CHILD };

static void *child_works(void *unused)
{
    spin();
    return unused;
}

static void take_childs_record(void *counters, const struct perf_event_header *record)
{
    inherited_take_record(counters, CHILD, record);
}

static bool run_child(struct inherited_counters *counters, struct error *err)
{
    int cpus[CPU_SETSIZE];
    size_t count = 0;
    cpu_set_t allowed;
    pthread_t child;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return error_from_errno(err, "cannot list the CPUs");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[count++] = cpu;
    if (!inherited_follow(counters, 0, PARENT, false, cpus, count, err))
        return false;
    inherited_add_child(counters, PARENT, CHILD);
    errno = pthread_create(&child, NULL, child_works, NULL);
    if (errno == 0)
        errno = pthread_join(child, NULL);
    return errno == 0 || error_from_errno(err, "cannot run a thread to try it on");
}

/* A thread can be joined a little before the kernel has written its records. */
static bool await_child(struct inherited_counters *counters, struct metric_counts *counts,
                        struct error *finding)
{
    enum { TRIES = 200, PAUSE_US = 1000 };

    for (int i = 0; i < TRIES; i++) {
        (void)usleep(PAUSE_US); /* a shorter pause does no harm */
        inherited_drain(counters, take_childs_record, counters);
        inherited_thread_counts(counters, CHILD, counts);
        if (counts->of[INPUT_CPU_TIME].certainty != VALUE_MISSING)
            return true;
    }
    return error_set(finding, "%s", counts->of[INPUT_CPU_TIME].reason);
}

/* Names the processor's inputs that are missing; those with the same cause share it. */
static bool has_hardware_inputs(const struct metric_counts *counts, struct error *finding)
{
    unsigned end = counts->vendor == VENDOR_AMD ? METRIC_INPUTS : FIRST_AMD_INPUT;
    const char *cause = NULL;

    if (counts->of[INPUT_CYCLES].certainty == VALUE_MISSING)
        return error_set(finding, "IPC, miss rates and stalls are n/a: %s",
                         counts->of[INPUT_CYCLES].reason);
    for (unsigned input = FIRST_HARDWARE_INPUT; input < end; input++) {
        const struct metric_count *count = &counts->of[input];
        if (count->certainty != VALUE_MISSING)
            continue;
        if (cause && strcmp(cause, count->reason) != 0)
            error_append(finding, " (%s)", cause);
        error_append(finding, "%s%s", cause ? ", " : "these are n/a: ", metric_input_name(input));
        cause = count->reason;
    }
    return !cause || error_append(finding, " (%s)", cause);
}

static bool check_metrics(struct error *finding)
{
    struct inherited_counters *counters = inherited_new(true);
    struct metric_counts counts;

    metric_counts_init(&counts);
    bool ok = run_child(counters, finding) && inherited_stop(counters, finding);
    inherited_total(counters, &counts);
    ok = ok && has_hardware_inputs(&counts, finding);
    metric_counts_free(&counts);
    inherited_free(counters);
    return ok;
}

static bool check_thread_counts(struct error *finding)
{
    struct inherited_counters *counters = inherited_new(false);
    struct metric_counts counts;

    metric_counts_init(&counts);
    bool ok = run_child(counters, finding) && await_child(counters, &counts, finding);
    metric_counts_free(&counts);
    inherited_free(counters);
    return ok;
}

const struct check sampling_checks[] = {
    {"sampling event", check_ticks, true, NULL},
    {"sample rings", check_rings, false, NULL},
    {"kernel samples", counter_can_see_kernel, false, "time in the kernel is sampled"},
    {"scheduler events", check_scheduler, false, "sleep, I/O and waiting for a CPU are told apart"},
    {"memory accesses", check_accesses, false, NULL},
    {"CPU frequency", check_frequency, false, NULL},
    {"metrics' counters", check_metrics, false, "every event behind the metrics was counted"},
    {"threads' counters", check_thread_counts, false, "a thread left its own counts as it ended"},
    {0},
};
