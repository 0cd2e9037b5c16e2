#include "fake_pmu.h"

#include "linux/perf.h"
#include "linux/perf/backend.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_FDS = 1024, DEVICE = 11, PAGE_BYTES = 4096, RING_FILE_BYTES = 1 << 20 };

struct fake_event {
    struct perf_event_attr attr;
    pid_t tid;
    int cpu, leader;
    bool is_enabled;
    uint64_t count, enabled_ns, running_ns;
    uint64_t child_count, child_running_ns; /* which the others include */
    size_t member_count;
    int members[COUNTER_MOST_EVENTS];
};

struct fake_machine fake_machine;
static struct fake_event events[MOST_FDS]; /* by descriptor */
static struct perf_backend real_backend;

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != DEVICE;
}

static uint32_t pmu_of(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return attr->type;
    return attr->config >> 32 ? attr->config >> 32 : BIG_CORE;
}

static size_t counters_needed(const struct fake_event *leader)
{
    size_t needed = 0;

    for (size_t i = 0; i < leader->member_count; i++)
        needed += is_hardware(&events[leader->members[i]].attr);
    return needed;
}

static int refusal(const struct perf_event_attr *attr, int leader, unsigned long flags)
{
    if (fake_machine.filter_error)
        return fake_machine.filter_error;
    if (flags != PERF_FLAG_FD_CLOEXEC)
        return EINVAL;
    if (fake_machine.paranoid > 2 || (fake_machine.paranoid == 2 && !attr->exclude_kernel))
        return EACCES;
    if (!is_hardware(attr))
        return attr->type == DEVICE && attr->exclude_kernel ? EINVAL : 0;
    if (!fake_machine.counters || (pmu_of(attr) == SMALL_CORE && fake_machine.small_core_lacks &&
                                   (uint32_t)attr->config == fake_machine.small_core_lacks))
        return ENOENT;
    if (leader < 0)
        return 0;

    const struct fake_event *group = &events[leader];
    bool spans_pmus = is_hardware(&group->attr) && pmu_of(&group->attr) != pmu_of(attr);
    return spans_pmus || counters_needed(group) == fake_machine.counters ? EINVAL : 0;
}

static int fake_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                     unsigned long flags)
{
    int number = refusal(attr, leader, flags);

    if (!number && fake_machine.refuses)
        number = fake_machine.refuses(attr);
    if (number) {
        errno = number;
        return -1;
    }
    int fd = memfd_create("ring", MFD_CLOEXEC);
    assert_in_range(fd, 0, MOST_FDS - 1);
    assert_int_equal(ftruncate(fd, RING_FILE_BYTES), 0);
    events[fd] = (struct fake_event){
        .attr = *attr, .tid = tid, .cpu = cpu, .leader = leader < 0 ? fd : leader};
    struct fake_event *group = &events[events[fd].leader];
    group->members[group->member_count++] = fd;
    return fd;
}

static int fake_control(int fd, unsigned long request)
{
    fake_machine.calls++;
    events[fd].is_enabled = request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

static ssize_t fake_read(int fd, void *buffer, size_t size)
{
    struct fake_event *group = &events[fd];
    uint64_t *words = buffer;

    fake_machine.calls++;
    if (group->tid == 0 && group->is_enabled) { /* a trial: the caller is running */
        group->enabled_ns++;
        group->running_ns += counters_needed(group) <= fake_machine.free_counters;
        group->count += fake_machine.trial_count;
    }
    if (!(group->attr.read_format & PERF_FORMAT_GROUP)) {
        const uint64_t reading[] = {group->count, group->running_ns, (uint64_t)fd};
        assert_int_equal(group->attr.read_format, PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID);
        assert_int_equal(size, sizeof reading);
        memcpy(buffer, reading, size);
        return (ssize_t)size;
    }
    assert_int_equal(size, (3 + group->member_count) * sizeof *words);
    *words++ = group->member_count;
    *words++ = group->enabled_ns;
    *words++ = group->running_ns;
    for (size_t i = 0; i < group->member_count; i++)
        *words++ = events[group->members[i]].count;
    return (ssize_t)size;
}

void fake_run_on_cpu(int cpu, uint32_t pmu, uint64_t ns, uint64_t running_ns, bool is_child)
{
    for (struct fake_event *event = events; event < events + MOST_FDS; event++) {
        if (event->tid != FAKE_THREAD || !events[event->leader].is_enabled)
            continue;
        uint64_t counted = pmu_of(&event->attr) == pmu ? running_ns : 0, rate = 1;
        if (!is_hardware(&event->attr))
            counted = ns;
        else if (fake_machine.events_a_ns)
            rate = fake_machine.events_a_ns(&event->attr);
        if (event->cpu >= 0 && event->cpu != cpu)
            counted = 0;
        event->enabled_ns += ns;
        event->running_ns += counted;
        event->count += counted * rate;
        event->child_running_ns += is_child ? counted : 0;
        event->child_count += is_child ? counted * rate : 0;
    }
}

void fake_run_on(uint32_t pmu, uint64_t ns, uint64_t running_ns)
{
    fake_run_on_cpu(0, pmu, ns, running_ns, false);
}

/* A ring is taken to have room, and no record to reach its end. */
static void write_record(int fd, const struct fake_event *event)
{
    const off_t head_at = offsetof(struct perf_event_mmap_page, data_head);
    const struct {
        struct perf_event_header header;
        uint64_t ids, count, running_ns, id, trailer[3];
    } record = {.header = {.type = PERF_RECORD_READ, .size = sizeof record},
                .count = event->child_count,
                .running_ns = event->child_running_ns,
                .id = (uint64_t)fd};
    off_t head = 0;

    assert_int_equal(pread(fd, &head, sizeof head, head_at), sizeof head);
    assert_int_equal(pwrite(fd, &record, sizeof record, PAGE_BYTES + head), sizeof record);
    head += sizeof record;
    assert_int_equal(pwrite(fd, &head, sizeof head, head_at), sizeof head);
}

void fake_child_ends(void)
{
    for (int fd = 0; fd < MOST_FDS; fd++) {
        if (events[fd].tid == FAKE_THREAD && events[fd].attr.inherit_stat)
            write_record(fd, &events[fd]);
        events[fd].child_count = events[fd].child_running_ns = 0;
    }
}

void fake_sysfs(const char *path, const char *text)
{
    shell_ok("mkdir -p \"$(dirname sys/%s)\" && echo '%s' > sys/%s", path, text, path);
}

void fake_paranoid(int level)
{
    fake_machine.paranoid = level;
    scratch_write("paranoid", keep(text_format("%d\n", level)));
}

void fake_hybrid(void)
{
    fake_sysfs("cpu_core/type", "4");
    fake_sysfs("cpu_core/cpus", "0");
    fake_sysfs("cpu_core/format/event", "config:0-7");
    fake_sysfs("cpu_core/events/mem-loads", "event=0xcd");
    fake_sysfs("cpu_atom/type", "10");
    fake_sysfs("cpu_atom/cpus", "1,3-1023");
    fake_sysfs("cpu_atom/format/event", "config:0-7");
    fake_sysfs("cpu_atom/events/mem-loads", "event=0xd0");
}

static struct processor fake_processor(void)
{
    return fake_machine.processor;
}

void fake_machine_install(void)
{
    static unsigned machines;

    fake_machine = (struct fake_machine){.counters = 4, .free_counters = 4};
    memset(events, 0, sizeof events);
    real_backend = perf_backend;
    perf_backend = (struct perf_backend){
        fake_open,      fake_control, fake_read, scratch_path("sys"), scratch_path("paranoid"),
        fake_processor, ++machines};
    shell_ok("rm -rf sys paranoid");
}

static int open_user_mode_only(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                               unsigned long flags)
{
    if (attr->exclude_kernel || flags != PERF_FLAG_FD_CLOEXEC)
        return real_backend.open(attr, tid, cpu, leader, flags);
    errno = EACCES;
    return -1;
}

void fake_ordinary_user(void)
{
    real_backend = perf_backend;
    perf_backend.open = open_user_mode_only;
}

void fake_machine_remove(void)
{
    if (real_backend.open)
        perf_backend = real_backend;
}
