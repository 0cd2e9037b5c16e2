/* Memory and other files of ours, mapped in the program too. */
#pragma once

#include "linux/space.h"

#define SHARED_MEMORY_NAME "fnstat"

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
