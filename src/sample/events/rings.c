#include "rings.h"

#include "clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGEST_RING = 4 << 20,
    SMALL_RING = 256 << 10,
    SMALLEST_RING = 64 << 10,
    MOST_IN_ALL_RINGS = 256 << 20,
    MOST_QUEUED = 512 << 20,
    ROUND_MS = 10,
};

struct ring {
    int fd;
    struct perf_event_mmap_page *control; /* the data follows this page */
    size_t size;
    enum channel channel;
    uint16_t cpu;
    uint64_t last_ns;
};

struct rings {
    struct sample_layout layouts[CHANNELS];
    size_t first_of[CHANNELS];
    ARRAY(struct ring) all;
    struct prompt_thread thread;
    void (*preview)(void *context, const struct record *record);
    void *context;

    pthread_mutex_t lock; /* of the rings' tails, and the rest */
    record_list queue;
    size_t queued_bytes;
    uint64_t sequence, last_round_ns, complete_ns;
};

/* The ring belongs to an idle event of our own, so it outlives whichever threads write to it. */
static bool map_ring(struct ring *ring, struct error *err)
{
    struct perf_event_attr attr = {
        DUMMY_EVENT,
        .size = sizeof attr,
        .disabled = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(ring->size / 4),
    };

    ring->fd = counter_open(&attr, 0, ring->cpu, -1, err);
    if (ring->fd < 0)
        return false;
    ring->control =
        mmap(NULL, MEMORY_PAGE + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (ring->control != MAP_FAILED)
        return true;
    error_from_errno(err, "cannot lock memory for the samples");
    close(ring->fd);
    return error_append(err, "; end other profilers, raise `ulimit -l`, or use sudo");
}

static void unmap_rings(struct rings *rings)
{
    array_each (ring, &rings->all) {
        munmap(ring->control, MEMORY_PAGE + ring->size);
        close(ring->fd);
    }
    array_free(&rings->all);
}

/* A lost birth or mapping costs more than a lost sample, so the ring for those shrinks last. */
static size_t size_for(enum channel channel, size_t ticks_size)
{
    if (channel == CHANNEL_TICKS)
        return ticks_size;
    return ticks_size / (channel == CHANNEL_TASKS && ticks_size <= SMALL_RING ? 2 : 4);
}

static bool map_rings(struct rings *rings, size_t size, const int *cpus, size_t cpu_count,
                      struct error *err)
{
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        rings->first_of[channel] = rings->all.count;
        for (size_t i = 0; i < cpu_count && rings->layouts[channel].type; i++) {
            struct ring ring = {
                .size = size_for(channel, size), .channel = channel, .cpu = (uint16_t)cpus[i]};
            if (!map_ring(&ring, err)) {
                unmap_rings(rings);
                return false;
            }
            array_push(&rings->all, ring);
        }
    }
    return true;
}

struct rings *rings_open(const struct sample_layout layouts[CHANNELS], const int *cpus,
                         size_t cpu_count, struct error *err)
{
    struct rings *rings = must_alloc(1, sizeof *rings);
    size_t size = LARGEST_RING;

    memcpy(rings->layouts, layouts, sizeof rings->layouts);
    rings->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    while (size > SMALLEST_RING && 2 * size * cpu_count > MOST_IN_ALL_RINGS)
        size /= 2;
    for (; !map_rings(rings, size, cpus, cpu_count, err); size /= 2) {
        if (size == SMALLEST_RING || (err->number != EPERM && err->number != ENOMEM)) {
            free(rings);
            return NULL;
        }
    }
    return rings;
}

size_t rings_size(const struct rings *rings, enum channel channel)
{
    return rings->all.items[rings->first_of[channel]].size;
}

int rings_fd(const struct rings *rings, enum channel channel, size_t cpu_index)
{
    return rings->all.items[rings->first_of[channel] + cpu_index].fd;
}

struct draining {
    struct rings *rings;
    struct ring *ring;
};

static void queue_record(void *context, const struct perf_event_header *header)
{
    struct rings *rings = ((struct draining *)context)->rings;
    struct ring *ring = ((struct draining *)context)->ring;
    struct record record;

    if (!record_parse(header, rings->layouts[ring->channel], &record))
        return;
    record.sequence = rings->sequence++;
    record.channel = ring->channel;
    record.cpu = ring->cpu;
    record.since_ns = ring->last_ns;
    ring->last_ns = record.time_ns;
    rings->preview(rings->context, &record);
    rings->queued_bytes += record_footprint(&record);
    array_push(&rings->queue, record);
}

/* The stacks of waits are taken only once a round. Their ring's size then limits what they cost a
 * program that switches very often. A record is written a little after its time, so a round vouches
 * only for the time before the last one. */
static void drain_all(struct rings *rings, bool at_once)
{
    uint64_t now = record_clock_ns();
    bool is_round = now - rings->last_round_ns >= MILLISECONDS(ROUND_MS) * 9 / 10;

    array_each (ring, &rings->all)
        if (is_round || at_once || ring->channel != CHANNEL_WAITS)
            counter_drain_ring(ring->control, ring->size, 0, queue_record,
                               &(struct draining){rings, ring});
    if (is_round) {
        rings->complete_ns = rings->last_round_ns;
        rings->last_round_ns = now;
    }
}

static void keep_draining(void *context)
{
    struct rings *rings = context;
    ARRAY(struct pollfd) watched = {0};

    array_push(&watched, (struct pollfd){.fd = rings->thread.stop_fd, .events = POLLIN});
    array_each (ring, &rings->all)
        if (ring->channel != CHANNEL_WAITS)
            array_push(&watched, (struct pollfd){.fd = ring->fd, .events = POLLIN});

    while (!watched.items->revents) {
        if (poll(watched.items, watched.count, ROUND_MS) < 0)
            usleep(ROUND_MS * 1000);
        pthread_mutex_lock(&rings->lock);
        if (rings->queued_bytes < MOST_QUEUED)
            drain_all(rings, false);
        pthread_mutex_unlock(&rings->lock);
    }
    array_free(&watched);
}

bool rings_start(struct rings *rings, void (*preview)(void *context, const struct record *record),
                 void *context, struct error *err)
{
    rings->preview = preview;
    rings->context = context;
    return prompt_thread_start(&rings->thread, keep_draining, rings, err);
}

uint64_t rings_take(struct rings *rings, bool at_once, record_list *out)
{
    pthread_mutex_lock(&rings->lock);
    if (at_once)
        drain_all(rings, true);

    record_list taken = rings->queue;
    uint64_t complete_ns = rings->complete_ns;
    rings->queue = (record_list){0};
    rings->queued_bytes = 0;
    pthread_mutex_unlock(&rings->lock);

    array_each (record, &taken)
        array_push(out, *record);
    array_free(&taken);
    return complete_ns;
}

void rings_close(struct rings *rings)
{
    if (!rings)
        return;
    prompt_thread_stop(&rings->thread);
    unmap_rings(rings);
    array_each (record, &rings->queue)
        record_free(record);
    array_free(&rings->queue);
    free(rings);
}
