/* Reads and writes of a program's memory, as the system calls see them. */
#ifndef FNSTAT_LINUX_SPACE_TRANSFER_H
#define FNSTAT_LINUX_SPACE_TRANSFER_H

#include "linux/space.h"

/* A space that is good only for its memory. The caller closes `memory_fd`. */
bool transfer_open(struct space *space, pid_t tid, struct error *err);
/* As pread, but in a batch it is served from a copy of the page. */
ssize_t transfer_read_code(const struct space *space, uint64_t address, void *bytes, size_t size);
/* `done` is what pread or pwrite returned, and `verb` is "read" or "write". */
bool transfer_check(ssize_t done, size_t size, const char *verb, uint64_t address,
                    struct error *err);

#endif
