/* The outcome of a read or write of a program's memory. */
#ifndef FNSTAT_SPACE_TRANSFER_H
#define FNSTAT_SPACE_TRANSFER_H

#include "space.h"

/* `done` is what pread or pwrite returned, and `verb` is "read" or "write". */
bool transfer_check(ssize_t done, size_t size, const char *verb, uint64_t address,
                    struct error *err);

#endif
