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

struct holds {
    size_t most; /* of each kind */

    pthread_mutex_t lock; /* of the rest */
    struct map files;     /* descriptors, by object_key */
    struct map settled;   /* the keys whose files are needed no more */
    struct map jits;      /* by pid */
};

struct holds *holds_new(void)
{
    struct holds holds = {.most = MOST_HELD, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        holds.most = MIN(holds.most, limit.rlim_cur / SHARE_OF_DESCRIPTORS);
    return must_copy(&holds, 1, sizeof holds);
}

static void hold_file(struct holds *holds, pid_t tid, const struct mapping *mapping, uint64_t key)
{
    if (holds->files.count >= holds->most || map_get(&holds->files, key) ||
        map_get(&holds->settled, key))
        return;

    int fd = image_cache_hold(tid, mapping);
    if (fd >= 0)
        map_put_index(&holds->files, key, (size_t)fd);
}

static void hold_jit(struct holds *holds, pid_t pid)
{
    if (holds->jits.count >= holds->most || map_get(&holds->jits, (uint64_t)pid))
        return;

    struct jit *jit = jit_of_process(pid);
    if (jit)
        map_put(&holds->jits, (uint64_t)pid, jit);
}

void holds_preview(struct holds *holds, const struct record *record)
{
    if (record->type != PERF_RECORD_MMAP2)
        return;

    struct mapping mapping = layout_mapping_of(record);
    if (!mapping.is_executable)
        return;

    char *build_id = layout_build_id_of(record);
    pthread_mutex_lock(&holds->lock);
    if (layout_is_file(&mapping))
        hold_file(holds, record->tid, &mapping, object_key(&mapping, build_id));
    if (object_may_be_made_code(&mapping))
        hold_jit(holds, record->pid);
    pthread_mutex_unlock(&holds->lock);
    free(build_id);
}

int holds_take_file(struct holds *holds, uint64_t key)
{
    pthread_mutex_lock(&holds->lock);
    uint32_t fd = map_get_index(&holds->files, key);
    map_remove(&holds->files, key);
    pthread_mutex_unlock(&holds->lock);
    return fd == NO_INDEX ? -1 : (int)fd;
}

void holds_settle_file(struct holds *holds, uint64_t key)
{
    pthread_mutex_lock(&holds->lock);
    map_put(&holds->settled, key, holds);
    pthread_mutex_unlock(&holds->lock);

    int fd = holds_take_file(holds, key);
    if (fd >= 0)
        close(fd);
}

struct jit *holds_take_jit(struct holds *holds, pid_t pid)
{
    pthread_mutex_lock(&holds->lock);
    struct jit *jit = map_remove(&holds->jits, (uint64_t)pid);
    pthread_mutex_unlock(&holds->lock);
    return jit;
}

void holds_free(struct holds *holds)
{
    map_each (entry, &holds->files)
        close((int)map_get_index(&holds->files, entry->key));
    map_each (entry, &holds->jits)
        jit_free(entry->value);
    map_free(&holds->files);
    map_free(&holds->settled);
    map_free(&holds->jits);
    free(holds);
}
