/* One address space: the images in it, the bytes that we changed, and the code that we added.
 *
 * Threads share a space, fork copies it, and exec replaces it. `via` is any thread of the space
 * that is stopped; what takes it as a tracee that is not const may run an inferior call in it. */
#ifndef FNSTAT_LINUX_SPACE_H
#define FNSTAT_LINUX_SPACE_H

#include "arch/emit.h"
#include "base/base.h"
#include "binary/image.h"
#include "linux/tracee.h"

/* ---- /proc/PID/maps ---- */

struct mapping {
    struct address_range range;
    uint64_t offset, inode;
    bool is_writable, is_executable, is_shared;
    const char *name; /* may be empty */
};

struct maps {
    char *text;
    ARRAY(struct mapping) mappings; /* by address */
    uint64_t end;                   /* nothing is known from here up */
};

bool maps_read(pid_t tid, struct maps *maps, struct error *err);
/* Only up to the end of the file that is mapped at the address. */
bool maps_read_past(pid_t tid, uint64_t address, struct maps *maps, struct error *err);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
void maps_free(struct maps *maps);

/* ---- Images ---- */

/* The images of all spaces of a run, so that each file is read once. Starts zeroed. */
struct image_cache {
    ARRAY(struct shelved_image *) images;
    struct map newest; /* of those, by device and inode */
    int shortage;      /* errno, once a file has gone unread for want of descriptors or memory */
};

typedef ARRAY(struct image *) image_list;

/* Keeps within reach the file that a thread has just mapped, or else what has taken its name. It
 * reads nothing. Returns an O_PATH descriptor, or -1. */
int image_cache_hold(pid_t tid, const struct mapping *mapping);
/* The image of a file that a thread had mapped, though it may be gone by now or have another file
 * there. The file must have `build_id`, or if that is NULL the mapping's inode. `held_fd` is what
 * image_cache_hold gave, or -1. NULL on failure. */
struct image *image_cache_image_that_was(struct image_cache *image_cache, pid_t tid,
                                         const struct mapping *mapping, const char *build_id,
                                         int held_fd, struct error *err);
/* Appends them in the order that they were first seen. */
void image_cache_list(const struct image_cache *image_cache, image_list *out);
void image_cache_free(struct image_cache *image_cache);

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

/* How far below the libraries our own mappings go. The kernel fills the space from the top down. */
#define SPACE_OUT_OF_THE_WAY ((uint64_t)1 << 30)

struct space {
    struct image_cache *image_cache;
    pid_t pid;
    /* If set, it knows the PC map entries of stubs that were added without theirs. */
    const struct pc_map_entry *(*find_pc_entry)(void *source, uint64_t pc);
    void *pc_entry_source;
    int memory_fd;                   /* -1 if none could be had */
    ARRAY(struct module) modules;    /* the executable first */
    ARRAY(struct code_segment) code; /* theirs, by address */
    struct loader_view loader;
    struct map patches; /* by address */
    ARRAY(struct stub_area) areas;
    struct patch_set *patch_set;         /* private */
    struct journal_entry *journal_entry; /* private */
    struct address_range recovery;       /* of space_add_recovery; may be empty */
    struct page_copy *batch;             /* private */
    uint64_t heap_start;                 /* if we have moved it, or else 0 */
    uint64_t files_mapped;               /* in bytes, ever */
    uint64_t changes;                    /* goes up with each change to the above */
};

struct space *space_open(pid_t tid, struct image_cache *image_cache, struct error *err);
/* The space of a forked child. If the parent's may have changed since the moment of the fork,
 * follow this with space_rescan, and patch it afresh. */
struct space *space_fork(const struct space *parent, pid_t child, struct error *err);
/* Leaves the memory as it is. */
void space_close(struct space *space);

/* ---- Memory ---- */

/* The error is ESRCH if the memory is gone because the process is. */
bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size,
                struct error *err);
/* Read-only pages too. */
bool space_write(struct space *space, const struct tracee *via, uint64_t address, const void *bytes,
                 size_t size, struct error *err);
bool space_value(const struct space *space, const struct tracee *tracee,
                 struct value_location value, uint64_t *out, struct error *err);
/* The code as it is without patches. Stores how much of `*size` could be read. */
bool space_read_code(const struct space *space, uint64_t address, uint8_t *code, size_t *size,
                     struct error *err);

/* Whether the code in a range of a module is not what its file holds, but for our patches. */
bool space_code_differs(const struct space *space, const struct module *module,
                        struct address_range range);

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

/* ---- Patches ---- */

/* Between these, each page of code is read once, so what the program writes there is not seen. */
void space_begin_batch(struct space *space);
void space_end_batch(struct space *space);

/* While other threads run, one byte can be patched or unpatched, and a breakpoint can be replaced
 * by a longer patch or the other way about. On failure nothing changed. */
bool space_patch(struct space *space, const struct tracee *via, uint64_t address,
                 const uint8_t *code, size_t size, struct error *err);
bool space_put_breakpoint(struct space *space, const struct tracee *via, uint64_t address,
                          struct error *err);
/* Whether a patch covers that byte. */
bool space_is_patched(const struct space *space, uint64_t address);
/* Does nothing if there is no patch at the address. */
bool space_unpatch(struct space *space, const struct tracee *via, uint64_t address,
                   struct error *err);
/* For bytes that have been put right some other way. */
void space_forget_patches(struct space *space);
/* By a look at a few of them, and at one in each page. */
bool space_has_lost_patches(const struct space *space);
/* Goes on after a failure, and reports the first. */
bool space_unpatch_all(struct space *space, const struct tracee *via, struct error *err);

/* ---- Stubs ---- */

/* Before a program's first instruction: makes sure of a place for stubs that its heap will not
 * grow into, if the room below the program may not do. */
bool space_leave_gap_under_heap(struct space *space, struct tracee *via, bool probes_all,
                                struct error *err);
/* Where a stub of up to `size` bytes can go that reaches the module's code, and the data that the
 * code reaches. */
bool space_room_for_stub(struct space *space, struct tracee *via, const struct module *module,
                         size_t size, uint64_t *address, struct error *err);
/* Writes a copy that was made for the address just given. */
bool space_add_stub(struct space *space, const struct tracee *via, const struct code_buffer *copy,
                    struct error *err);
bool space_is_stub(const struct space *space, uint64_t pc);
/* What a PC in a stub stands for, or NULL. Valid until the next call. */
const struct pc_map_entry *space_pc_entry(const struct space *space, uint64_t pc);
/* No thread may be in a stub. */
bool space_unmap_stubs(struct space *space, struct tracee *via, struct error *err);

/* ---- Inferior calls ---- */

/* Code for threads that have no struct tracee_recovery of their own. Its record follows it. */
void space_add_recovery(struct space *space, const struct tracee *via, const void *code,
                        size_t size);
/* Moves the thread to just after a system call instruction with which it can do what `call` left
 * undone. Should we die during that, the thread returns from `call` with the whole count. */
bool space_enter_continuation(struct space *space, struct tracee *via, const cpu_registers *call);
/* A negative result is -errno. */
bool space_system_call(struct space *space, struct tracee *via, long number, const uint64_t args[6],
                       int64_t *result, struct error *err);
/* A system call that stores or reads `size` bytes through argument `index`, and must not fail. */
bool space_system_call_with(struct space *space, struct tracee *via, long number, uint64_t args[6],
                            unsigned index, void *bytes, size_t size, struct error *err);
bool space_unmap(struct space *space, struct tracee *via, struct address_range range,
                 struct error *err);
/* Calls a function that takes no arguments. The space must have room for stubs. */
bool space_call(struct space *space, struct tracee *via, uint64_t function, uint64_t *result,
                struct error *err);
/* Code that jumps, as a stub does at its end, to a breakpoint. 0 if there is no stub area yet. */
uint64_t space_empty_trip(const struct space *space);

/* ---- Sharing memory ---- */

#define SHARED_MEMORY_NAME "fnstat"

/* Memory that can be mapped in targets too. */
struct shared_memory {
    int fd;
    void *bytes;
    size_t size;
};

/* False if sharing any might get us or the program killed. Call it before tracing anything. */
bool shared_memory_is_allowed(struct error *why);
bool shared_memory_open(struct shared_memory *memory, size_t size, struct error *err);
/* The same for an empty memfd, which it takes over, also on failure. */
bool shared_memory_of_fd(struct shared_memory *memory, int fd, size_t size, struct error *err);
/* Once it is mapped wherever it is to be. */
void shared_memory_drop_descriptor(struct shared_memory *memory);
void shared_memory_close(struct shared_memory *memory);

/* A file of ours, to be mapped shared. */
struct space_file {
    int fd;
    size_t size;
    bool is_writable;
    bool is_inherited; /* by a forked child */
    uint64_t address;  /* where it has been mapped; 0 if it has not */
};

/* The program keeps no descriptor, and never sees one. `is_alone` says that no other thread of
 * its process is running. */
bool space_map_files(struct space *space, struct tracee *via, bool is_alone,
                     struct space_file *files, size_t count, struct error *err);
/* New memory, writable and not inherited, in under half the system calls that the above takes. No
 * other thread of the process may be running. Where the system does not allow it, it succeeds with
 * no `address`. */
bool space_make_shared(struct space *space, struct tracee *via, struct shared_memory *memory,
                       struct space_file *file, struct error *err);

#endif
