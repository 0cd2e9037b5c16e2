#include "poller.h"

#include "linux/tracee.h"
#include "sample/events/clock.h"

#include <inttypes.h>
#include <linux/kcmp.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FREQUENCY_FILE "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq"

enum { FIRST_INTERVAL_MS = 20, MOST_READINGS = 8192 };

struct watched {
    pid_t pid, parent;
};
typedef ARRAY(struct watched) watched_list;

struct poller {
    struct profile *profile; /* the thread has its readings, interval and peak to itself */
    bool reads_memory, reads_frequency;
    uint64_t origin_ns;
    uint64_t largest_bytes; /* that one process has had; the thread's too */
    struct prompt_thread thread;
    bool has_run_on[CPU_SETSIZE]; /* atomic */

    pthread_mutex_t lock; /* of the next */
    watched_list processes;
};

static uint64_t frequency_of(int cpu)
{
    return (uint64_t)file_read_number(0, FREQUENCY_FILE, cpu);
}

struct poller *poller_new(struct profile *profile, bool no_rss)
{
    struct poller poller = {profile, !no_rss, frequency_of(MAX(sched_getcpu(), 0)) != 0,
                            .lock = PTHREAD_MUTEX_INITIALIZER};

    profile->reading_interval_ns = MILLISECONDS(FIRST_INTERVAL_MS);
    if (no_rss)
        profile->why_missing[PART_RESIDENT] = text_copy("--no-rss was given");
    if (!poller.reads_frequency)
        profile->why_missing[PART_FREQUENCY] =
            text_copy("this machine has no cpufreq driver, as is usual in a virtual machine");
    return must_copy(&poller, 1, sizeof poller);
}

/* The leader's own entry is empty once it has exited, though other threads go on. */
static char *memory_facts(pid_t pid)
{
    char *facts = file_read_text("/proc/%d/statm", pid);
    tid_list threads = {0};
    struct error ignored;

    if (facts && *facts == '0' && proc_threads(pid, &threads, &ignored) && threads.count > 1) {
        free(facts);
        facts = file_read_text("/proc/%d/task/%d/statm", pid, threads.items[threads.count - 1]);
    }
    array_free(&threads);
    return facts;
}

/* A vfork child shows its parent's memory. Without kcmp, equal sizes must do. */
static uint64_t resident_bytes(struct watched process)
{
    long order = process.parent ? syscall(SYS_kcmp, process.pid, process.parent, KCMP_VM, 0, 0) : 1;
    char *own = order != 0 ? memory_facts(process.pid) : NULL;
    char *parents = own && order < 0 ? memory_facts(process.parent) : NULL;
    const char *resident = own && (!parents || strcmp(own, parents) != 0) ? strchr(own, ' ') : NULL;
    uint64_t bytes = resident ? strtoull(resident, NULL, 10) * MEMORY_PAGE : 0;

    free(parents);
    free(own);
    return bytes;
}

static uint64_t sum_resident_bytes(struct poller *poller)
{
    watched_list processes = {0};
    uint64_t sum = 0;

    pthread_mutex_lock(&poller->lock);
    array_each (process, &poller->processes)
        array_push(&processes, *process);
    pthread_mutex_unlock(&poller->lock);
    array_each (process, &processes) {
        uint64_t bytes = resident_bytes(*process);
        poller->largest_bytes = MAX(poller->largest_bytes, bytes);
        sum += bytes;
    }
    array_free(&processes);
    return sum;
}

static uint64_t mean_frequency(struct poller *poller)
{
    uint64_t sum = 0, count = 0;

    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        bool is_ours = __atomic_exchange_n(&poller->has_run_on[cpu], false, __ATOMIC_RELAXED);
        uint64_t khz = is_ours ? frequency_of(cpu) : 0;
        sum += khz;
        count += khz != 0;
    }
    return count ? sum / count : 0;
}

/* Keeps the larger of each two that fall in one interval. */
static void thin_out(profile_readings *readings, uint64_t interval_ns)
{
    size_t kept = 0;

    array_each (reading, readings) {
        struct profile_reading *last = kept ? &readings->items[kept - 1] : NULL;
        if (last && last->time_ns / interval_ns == reading->time_ns / interval_ns)
            last->value = MAX(last->value, reading->value);
        else
            readings->items[kept++] = *reading;
    }
    readings->count = kept;
}

static void take_readings(struct poller *poller)
{
    struct profile *profile = poller->profile;
    uint64_t time_ns = record_clock_ns() - poller->origin_ns;
    uint64_t bytes = poller->reads_memory ? sum_resident_bytes(poller) : 0;
    uint64_t khz = poller->reads_frequency ? mean_frequency(poller) : 0;

    if (bytes)
        array_push(&profile->resident_bytes, (struct profile_reading){time_ns, bytes});
    if (khz)
        array_push(&profile->frequency_khz, (struct profile_reading){time_ns, khz});
    profile->peak_resident_bytes = MAX(profile->peak_resident_bytes, bytes);
    if (time_ns / profile->reading_interval_ns > MOST_READINGS) {
        profile->reading_interval_ns *= 2;
        thin_out(&profile->resident_bytes, profile->reading_interval_ns);
        thin_out(&profile->frequency_khz, profile->reading_interval_ns);
    }
}

static void keep_reading(void *context)
{
    struct poller *poller = context;
    struct pollfd stop = {.fd = poller->thread.stop_fd, .events = POLLIN};

    do
        take_readings(poller);
    while (poll(&stop, 1, (int)(poller->profile->reading_interval_ns / MILLISECONDS(1))) == 0);
}

bool poller_start(struct poller *poller, uint64_t origin_ns, struct error *err)
{
    poller->origin_ns = origin_ns;
    return (!poller->reads_memory && !poller->reads_frequency) ||
           prompt_thread_start(&poller->thread, keep_reading, poller, err);
}

void poller_forget(struct poller *poller, pid_t pid)
{
    pthread_mutex_lock(&poller->lock);
    array_each (process, &poller->processes)
        if (process->pid == pid)
            *process = poller->processes.items[--poller->processes.count];
    pthread_mutex_unlock(&poller->lock);
}

void poller_watch(struct poller *poller, pid_t pid, pid_t parent)
{
    bool is_known = false;

    pthread_mutex_lock(&poller->lock);
    array_each (process, &poller->processes) {
        if (process->pid == pid) {
            process->parent = parent;
            is_known = true;
        }
    }
    if (!is_known)
        array_push(&poller->processes, (struct watched){pid, parent});
    pthread_mutex_unlock(&poller->lock);
}

void poller_preview(struct poller *poller, const struct record *record)
{
    const struct task_record *birth = (const void *)record->bytes;

    if (record->channel == CHANNEL_TICKS && record->cpu < CPU_SETSIZE)
        __atomic_store_n(&poller->has_run_on[record->cpu], true, __ATOMIC_RELAXED);
    else if (record->type == PERF_RECORD_FORK && birth->pid != birth->parent_pid)
        poller_watch(poller, (pid_t)birth->pid, (pid_t)birth->parent_pid);
    else if (record_is_exec(record))
        poller_watch(poller, record->pid, 0);
}

static void drop_later_than(profile_readings *readings, uint64_t end_ns)
{
    while (readings->count && readings->items[readings->count - 1].time_ns > end_ns)
        readings->count--;
}

static void settle_peak(const struct poller *poller, uint64_t kernels_peak, struct tables *notes)
{
    enum { MIB = 1 << 20, WORTH_A_NOTE = 16 * MIB };
    struct profile *profile = poller->profile;
    uint64_t largest = MAX(poller->largest_bytes, kernels_peak);

    profile->peak_resident_bytes = MAX(profile->peak_resident_bytes, largest);
    if (profile->peak_resident_bytes > largest + MAX(largest / 4, WORTH_A_NOTE))
        tables_note(notes,
                    "peak memory is a sum over processes, so pages that they share count in each; "
                    "the largest had %" PRIu64 " MiB",
                    largest / MIB);
    if (!profile->peak_resident_bytes)
        profile->why_missing[PART_RESIDENT] =
            text_copy("the program ended before the first reading");
}

void poller_finish(struct poller *poller, uint64_t kernels_peak, struct tables *notes)
{
    prompt_thread_stop(&poller->thread);
    drop_later_than(&poller->profile->resident_bytes, poller->profile->duration_ns);
    drop_later_than(&poller->profile->frequency_khz, poller->profile->duration_ns);
    if (poller->reads_memory)
        settle_peak(poller, kernels_peak, notes);
}

void poller_free(struct poller *poller)
{
    if (!poller)
        return;
    prompt_thread_stop(&poller->thread);
    array_free(&poller->processes);
    free(poller);
}
