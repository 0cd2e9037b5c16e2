/* A record waits its turn, and longer while debug data is read. By then its process may be gone,
 * and with it the only way to a deleted file or into a container. So what a mapping's names will
 * need is opened as soon as its record leaves the ring. */
#include "code.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_HELD = 256, SHARE_OF_DESCRIPTORS = 16 };

struct held_files {
    size_t most; /* of each kind */

    pthread_mutex_t lock; /* of the rest */
    struct map files;     /* descriptors, by object_key */
    struct map settled;   /* the keys whose files are needed no more */
    struct map jits;      /* by pid */
};

struct held_files *held_new(void)
{
    struct held_files held = {.most = MOST_HELD, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        held.most = MIN(held.most, limit.rlim_cur / SHARE_OF_DESCRIPTORS);
    return must_copy(&held, 1, sizeof held);
}

static void hold_file(struct held_files *held, pid_t tid, const struct mapping *mapping,
                      uint64_t key)
{
    if (held->files.count >= held->most || map_get(&held->files, key) ||
        map_get(&held->settled, key))
        return;

    int fd = image_cache_hold(tid, mapping);
    if (fd >= 0)
        map_put_index(&held->files, key, (size_t)fd);
}

static void hold_jit(struct held_files *held, pid_t pid)
{
    if (held->jits.count >= held->most || map_get(&held->jits, (uint64_t)pid))
        return;

    struct jit *jit = jit_of_process(pid);
    if (jit)
        map_put(&held->jits, (uint64_t)pid, jit);
}

void held_preview(struct held_files *held, const struct record *record)
{
    if (record->type != PERF_RECORD_MMAP2)
        return;

    struct mapping mapping = layout_mapping_of(record);
    if (!mapping.is_executable)
        return;

    char *build_id = layout_build_id_of(record);
    pthread_mutex_lock(&held->lock);
    if (layout_is_file(&mapping))
        hold_file(held, record->tid, &mapping, object_key(&mapping, build_id));
    if (object_may_be_made_code(&mapping))
        hold_jit(held, record->pid);
    pthread_mutex_unlock(&held->lock);
    free(build_id);
}

int held_take_file(struct held_files *held, uint64_t key)
{
    pthread_mutex_lock(&held->lock);
    uint32_t fd = map_get_index(&held->files, key);
    map_remove(&held->files, key);
    pthread_mutex_unlock(&held->lock);
    return fd == NO_INDEX ? -1 : (int)fd;
}

void held_settle_file(struct held_files *held, uint64_t key)
{
    pthread_mutex_lock(&held->lock);
    map_put(&held->settled, key, held);
    pthread_mutex_unlock(&held->lock);

    int fd = held_take_file(held, key);
    if (fd >= 0)
        close(fd);
}

struct jit *held_take_jit(struct held_files *held, pid_t pid)
{
    pthread_mutex_lock(&held->lock);
    struct jit *jit = map_remove(&held->jits, (uint64_t)pid);
    pthread_mutex_unlock(&held->lock);
    return jit;
}

void held_free(struct held_files *held)
{
    map_each (entry, &held->files)
        close((int)map_get_index(&held->files, entry->key));
    map_each (entry, &held->jits)
        jit_free(entry->value);
    map_free(&held->files);
    map_free(&held->settled);
    map_free(&held->jits);
    free(held);
}
