/* A program's sites by address. After a fork, parent and child share those that they had, and each
 * copies one when it first looks at it. So a fork costs the same however many there are. */
#include "count/engine/program.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

struct shared_sites {
    size_t owners;
    struct map sites; /* a program's own site at the same address takes the place of one */
};

static struct site *copy_site(const struct site *site)
{
    struct site *copy = must_copy(site, 1, sizeof *site);

    copy->probes.items = must_copy(site->probes.items, site->probes.count, sizeof(struct probe));
    copy->probes.capacity = site->probes.count;
    memset(&copy->awaited, 0, sizeof copy->awaited);
    return copy;
}

struct site *program_shared_site(const struct program *program, uint64_t address)
{
    struct shared_sites *shared = program->sites.shared;
    struct site *site = map_get(&shared->sites, address);

    if (!site)
        return NULL;
    site = shared->owners == 1 ? map_remove(&shared->sites, address) : copy_site(site);
    map_put(&((struct program *)program)->sites.own, address, site);
    return site;
}

static void free_sites(struct map *sites)
{
    map_each (entry, sites)
        site_free(entry->value);
    map_free(sites);
}

static void stop_sharing(struct program *program)
{
    struct shared_sites *shared = program->sites.shared;

    program->sites.shared = NULL;
    if (shared && --shared->owners == 0) {
        free_sites(&shared->sites);
        free(shared);
    }
}

struct map *program_all_sites(struct program *program)
{
    struct shared_sites *shared = program->sites.shared;

    if (!shared)
        return &program->sites.own;
    map_each (entry, &shared->sites) {
        if (map_get(&program->sites.own, entry->key))
            continue;
        map_put(&program->sites.own, entry->key,
                shared->owners == 1 ? entry->value : copy_site(entry->value));
        if (shared->owners == 1)
            entry->value = NULL;
    }
    stop_sharing(program);
    return &program->sites.own;
}

/* Nobody else may have the shared ones. Return sites stay, as they belong to open calls. */
static void share_own(struct program *program)
{
    struct map *shared = &program->sites.shared->sites, kept = {0};

    map_each (entry, &program->sites.own) {
        struct site *site = entry->value, *former = map_remove(shared, entry->key);
        if (former)
            site_free(former);
        map_put(site->is_return_site || site->awaited.count ? &kept : shared, entry->key, site);
    }
    map_free(&program->sites.own);
    program->sites.own = kept;
}

void site_table_fork(struct program *parent, struct program *child)
{
    const struct shared_sites *shared = parent->sites.shared;

    /* Once many have changed, it is cheaper to start again than to copy those for each child. */
    if (shared && shared->owners > 1 && parent->sites.own.count > shared->sites.count / 2)
        program_all_sites(parent);
    if (!parent->sites.shared)
        parent->sites.shared = must_copy(&(struct shared_sites){.owners = 1}, 1, sizeof *shared);
    child->sites.shared = parent->sites.shared;
    if (child->sites.shared->owners++ == 1)
        share_own(parent);
    child->sites.wanted_hooks = parent->sites.wanted_hooks;
    array_each (address, &parent->sites.on_demand)
        array_push(&child->sites.on_demand, *address);
    map_each (entry, &parent->sites.own)
        map_put(&child->sites.own, entry->key, copy_site(entry->value));
}

void site_table_free(struct program *program)
{
    enum { WORTH_TRIMMING = 1 << 16 };
    bool has_many = program->sites.own.count >= WORTH_TRIMMING;

    stop_sharing(program);
    free_sites(&program->sites.own);
    if (has_many)
        (void)malloc_trim(0);
}
