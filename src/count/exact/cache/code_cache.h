/* A code cache: all that has been translated of one image with one set of sites, in any process of
 * the run. It only grows. Its addresses are offsets in its code, and the image's own, so any
 * process can load it anywhere. */
#pragma once

#include "arch/emit.h"

enum exit_kind {
    EXIT_LINK,    /* a direct jump to code that is not translated yet */
    EXIT_SYSCALL, /* before a system call that we must know of */
    EXIT_HOOK,
    EXIT_UNTRANSLATABLE,
};

/* A breakpoint by which translated code leaves for the tracer. */
struct exit_stub {
    uint64_t at, origin;
    uint64_t field; /* of the jump that leads to a link; at any other, where the thread goes on */
    enum exit_kind kind;
};

struct translated_block {
    uint64_t origin, start;
    uint64_t past_probes; /* for a thread that has fired them already */
};

struct code_cache {
    uint64_t version;                      /* a hash of the image and the sites */
    struct code_buffer code;               /* for address 0 */
    ARRAY(struct exit_stub) exits;         /* by offset */
    ARRAY(struct translated_block) blocks; /* by number, and so by offset */
    struct map block_numbers;              /* by origin */
    struct map entries; /* the index of each lookup entry's relocation, likewise */
    struct map linked;  /* the fields that were linked after they were made */
};

struct code_cache *cache_open(struct map *caches, uint64_t version);
void cache_free_all(struct map *caches);
/* Each may return NULL. The result is valid until the cache grows. */
const struct translated_block *cache_block(const struct code_cache *cache, uint64_t origin);
const struct exit_stub *cache_exit(const struct code_cache *cache, uint64_t offset);
const struct pc_map_entry *cache_pc_entry(const struct code_cache *cache, uint64_t offset);
/* Has the jump of a link go straight to its target, wherever the cache is loaded from now on. */
void cache_link(struct code_cache *cache, const struct exit_stub *stub);
/* Appends code that was written for an image with this bias. Its blocks and exits come first. */
void cache_add_code(struct code_cache *cache, const struct code_buffer *copy, uint64_t bias);
/* Takes out the blocks and exits whose code is not going to be added after all. */
void cache_roll_back(struct code_cache *cache);
