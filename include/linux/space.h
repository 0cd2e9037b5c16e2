/* One address space: the images in it, the bytes that we changed, and the code that we added.
 *
 * Threads share a space, fork copies it, and exec replaces it. `via` is any thread of the space
 * that is stopped; what takes it as a tracee that is not const may run an inferior call in it. */
#pragma once

#include "arch/instruction.h"
#include "linux/space/image_cache.h"
#include "linux/tracee.h"

/* An image, where it is loaded. */
struct module {
    struct image *image;
    uint64_t bias; /* add it to the image's addresses */
    struct address_range range;
    struct address_range writable_code; /* spans all that was, when it was found */
    uint64_t inode;
    bool is_executable, is_vdso;
    bool is_translated; /* in part, by the exact engine */
    bool is_writable;   /* its code was, when it was found */
    bool is_relocated;  /* known to be; false may mean either */
    bool is_new;        /* until the engine clears it */
};

/* These take and give addresses in the program, but read the file. Each takes a NULL module. */
const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size);
bool module_decode(const struct module *module, uint64_t address, struct instruction *out);
/* The run of code around the address, as image_extent_at; empty if that is not known. */
struct address_range module_function_at(const struct module *module, uint64_t address);

static inline struct address_range module_range(const struct module *module,
                                                struct address_range in_image)
{
    return (struct address_range){module->bias + in_image.start, module->bias + in_image.end};
}

enum { PATCH_LONGEST = 8 };

struct patch {
    uint64_t address;
    size_t size;
    uint8_t original[PATCH_LONGEST], code[PATCH_LONGEST];
};

/* Memory that we mapped for stubs. */
struct stub_area {
    struct address_range range;
    uint64_t free;
    struct pc_map *pc_map;
};

struct code_segment {
    struct address_range range;
    size_t module;
};

/* What the loader's list of libraries has shown. */
struct loader_view {
    int state;              /* its r_state, when it last called its hook */
    uint64_t last_link;     /* the address of its last entry, or 0 */
    uint64_t highest_added; /* an address in that library, until the next rescan; or 0 */
    size_t partial_scans;   /* since the whole map was read */
    uint64_t code_before;   /* in bytes, when it began to unload; or 0 */
};

struct process_memory {
    pid_t pid;
    int fd;                  /* /proc/PID/mem; negative if none could be had */
    struct page_copy *batch; /* see space_begin_batch */
};

/* What decides where our next mapping goes. */
struct placement_state {
    uint64_t heap_start;   /* if we have moved it, or else 0 */
    uint64_t files_mapped; /* in bytes, ever */
};

struct space {
    struct process_memory memory;

    struct image_cache *image_cache;
    ARRAY(struct module) modules;    /* the executable first */
    ARRAY(struct code_segment) code; /* theirs, by address */
    struct loader_view loader;

    struct map patches;                  /* by address */
    struct patch_set *patch_set;         /* which forks share */
    struct journal_entry *journal_entry; /* the process's */

    ARRAY(struct stub_area) areas;
    /* If set, it knows the PC map entries of stubs that were added without theirs. */
    const struct pc_map_entry *(*find_pc_entry)(void *source, uint64_t pc);
    void *pc_entry_source;

    struct placement_state placement;
    struct address_range recovery; /* of space_add_recovery; may be empty */
    uint64_t changes;              /* goes up with each change to the modules, patches or stubs */
};

struct space *space_open(pid_t tid, struct image_cache *image_cache, struct error *err);
/* The space of a forked child. If the parent's may have changed since the moment of the fork,
 * follow this with space_rescan, and patch it afresh. */
struct space *space_fork(const struct space *parent, pid_t child, struct error *err);
/* Before a program's first instruction: makes sure of a place for stubs that its heap will not
 * grow into, if the room below the program may not do. */
bool space_leave_gap_under_heap(struct space *space, struct tracee *via, bool probes_all,
                                struct error *err);
/* Leaves the memory as it is. */
void space_close(struct space *space);

/* ---- Memory ---- */

/* The error is ESRCH if the memory is gone because the process is. */
bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size,
                struct error *err);
/* Read-only pages too. */
bool space_write(struct space *space, const struct tracee *via, uint64_t address, const void *bytes,
                 size_t size, struct error *err);
/* Between these, each page of code is read once, so what the program writes there is not seen. */
void space_begin_batch(struct space *space);
void space_end_batch(struct space *space);

/* ---- Modules ---- */

/* Adds what has been mapped. Forgets, without writing, the modules that have gone and their
 * patches, and appends their ranges to `gone`. */
bool space_rescan(struct space *space, const struct tracee *via, address_ranges *gone,
                  struct error *err);
/* At each call of the loader's hook, with its r_state. It can make the next rescan shorter. */
void space_follow_loader(struct space *space, uint64_t r_debug, int state);
/* The module that has code at the address, or NULL. Valid until the next rescan. */
const struct module *space_module_at(const struct space *space, uint64_t address);
/* The code that the module's file has for the address, or NULL. */
const uint8_t *space_file_bytes(const struct space *space, uint64_t address, size_t *size);
