/* Opening the chosen events on a thread, and closing them. */
#include "sources.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int open_source(struct source *source, pid_t tid, int cpu, int leader, struct error *err)
{
    int fd = counter_open(&source->attr, tid, cpu, leader, err);

    /* These came with Linux 6.0 and 5.12. */
    if (fd < 0 && err->number == EINVAL && (source->attr.read_format || source->attr.build_id)) {
        source->attr.read_format = source->attr.build_id = 0;
        fd = counter_open(&source->attr, tid, cpu, leader, err);
    }
    return fd;
}

static bool connect_source(struct sources *sources, const struct source *source, int fd,
                           uint32_t thread, struct error *err)
{
    int ring = rings_fd(sources->rings, source->channel, source->cpu_index);
    uint64_t id = 0;

    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (source->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, source->filter) != 0))
        return error_from_errno(err, "cannot connect an event to its ring buffer");
    map_put_index(&sources->first_threads, id, thread);
    if (source->channel == CHANNEL_FAULTS && source->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ)
        map_put(&sources->major_faults, id, sources);
    return true;
}

bool sources_follow(struct sources *sources, pid_t tid, uint32_t thread, bool from_exec,
                    struct error *err)
{
    size_t first = sources->open.count;
    int leader = -1;

    array_each (source, &sources->all) {
        source->attr.disabled = 1;
        source->attr.enable_on_exec = from_exec;

        int fd = open_source(source, tid, sources->cpus.items[source->cpu_index], leader, err);
        if (fd < 0)
            return false;
        array_push(&sources->open, (struct open_source){fd, source->channel});
        leader = source->is_only_leader ? fd : -1;
        if (!source->is_only_leader && !connect_source(sources, source, fd, thread, err))
            return false;
    }
    for (size_t i = first; !from_exec && i < sources->open.count; i++)
        if (ioctl(sources->open.items[i].fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
            return error_from_errno(err, "cannot start sampling thread %d", tid);
    return true;
}

uint32_t sources_first_thread(const struct sources *sources, const struct record *record)
{
    return map_get_index(&sources->first_threads, record->event_id);
}

bool sources_is_major_fault(const struct sources *sources, const struct record *record)
{
    return map_get(&sources->major_faults, record->event_id) != NULL;
}

bool sources_stop(struct sources *sources, struct error *err)
{
    array_each (source, &sources->open)
        if (ioctl(source->fd, PERF_EVENT_IOC_DISABLE, 0) != 0)
            return error_from_errno(err, "cannot stop sampling");
    return true;
}

uint64_t sources_lost(const struct sources *sources, enum channel channel)
{
    uint64_t lost = 0;

    array_each (source, &sources->open) {
        struct {
            uint64_t count, lost;
        } reading;
        if (source->channel == channel &&
            read(source->fd, &reading, sizeof reading) == sizeof reading)
            lost += reading.lost;
    }
    return lost;
}

void sources_close(struct sources *sources)
{
    array_each (source, &sources->open)
        close(source->fd);
    rings_close(sources->rings);
    map_free(&sources->first_threads);
    map_free(&sources->major_faults);
    array_free(&sources->open);
    array_free(&sources->all);
    array_free(&sources->cpus);
}
