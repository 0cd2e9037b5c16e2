/* A program's sites by address. After a fork, parent and child share those that they had, and each
 * copies one when it first looks at it. So a fork costs the same however many there are. */
#include "private.h"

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
    struct shared_sites *shared = program->shared_sites;
    struct site *site = map_get(&shared->sites, address);

    if (!site)
        return NULL;
    site = shared->owners == 1 ? map_remove(&shared->sites, address) : copy_site(site);
    map_put(&((struct program *)program)->sites, address, site);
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
    struct shared_sites *shared = program->shared_sites;

    program->shared_sites = NULL;
    if (shared && --shared->owners == 0) {
        free_sites(&shared->sites);
        free(shared);
    }
}

struct map *program_all_sites(struct program *program)
{
    struct shared_sites *shared = program->shared_sites;

    if (!shared)
        return &program->sites;
    map_each (entry, &shared->sites) {
        if (map_get(&program->sites, entry->key))
            continue;
        map_put(&program->sites, entry->key,
                shared->owners == 1 ? entry->value : copy_site(entry->value));
        if (shared->owners == 1)
            entry->value = NULL;
    }
    stop_sharing(program);
    return &program->sites;
}

/* Nobody else may have the shared ones. Return sites stay, as they belong to open calls. */
static void share_own(struct program *program)
{
    struct map *shared = &program->shared_sites->sites, kept = {0};

    map_each (entry, &program->sites) {
        struct site *site = entry->value, *former = map_remove(shared, entry->key);
        if (former)
            site_free(former);
        map_put(site->is_return_site || site->awaited.count ? &kept : shared, entry->key, site);
    }
    map_free(&program->sites);
    program->sites = kept;
}

void site_table_fork(struct program *parent, struct program *child)
{
    const struct shared_sites *shared = parent->shared_sites;

    /* Once many have changed, it is cheaper to start again than to copy those for each child. */
    if (shared && shared->owners > 1 && parent->sites.count > shared->sites.count / 2)
        program_all_sites(parent);
    if (!parent->shared_sites)
        parent->shared_sites = must_copy(&(struct shared_sites){.owners = 1}, 1, sizeof *shared);
    if (parent->shared_sites->owners == 1)
        share_own(parent);
    child->shared_sites = parent->shared_sites;
    child->shared_sites->owners++;
    map_each (entry, &parent->sites)
        map_put(&child->sites, entry->key, copy_site(entry->value));
}

void site_table_free(struct program *program)
{
    enum { WORTH_TRIMMING = 1 << 16 };
    bool has_many = program->sites.count >= WORTH_TRIMMING;

    stop_sharing(program);
    free_sites(&program->sites);
    if (has_many)
        (void)malloc_trim(0);
}
