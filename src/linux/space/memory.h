/* Reading and writing a process's memory, with or without a space. */
#pragma once

#include "linux/space.h"

/* The page of code that a batch last read. Starts zeroed. */
struct page_copy {
    uint64_t address;
    bool is_valid;
    uint8_t bytes[MEMORY_PAGE];
};

/* The caller closes its descriptor. */
bool process_memory_open(struct process_memory *memory, pid_t tid, struct error *err);
/* As pread, but in a batch it is served from a copy of the page. */
ssize_t process_memory_read_code(const struct process_memory *memory, uint64_t address, void *bytes,
                                 size_t size);
/* Whether those bytes, which are no longer than a patch, are there now. */
bool process_memory_holds(const struct process_memory *memory, uint64_t address, const void *bytes,
                          size_t size);
/* `via` is a stopped thread, for when the descriptor may not write to code. */
bool process_memory_write(const struct process_memory *memory, pid_t via, uint64_t address,
                          const void *bytes, size_t size, struct error *err);
/* `done` is what pread or pwrite returned, and `verb` is "read" or "write". */
bool process_memory_check(ssize_t done, size_t size, const char *verb, uint64_t address,
                          struct error *err);
