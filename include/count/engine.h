/* What an engine is (ops.h), and what all engines share. A run has programs, a program has sites
 * and threads, and each header includes the one before it: site.h, ops.h, run.h, program.h,
 * thread.h. */
#ifndef FNSTAT_COUNT_ENGINE_H
#define FNSTAT_COUNT_ENGINE_H

#include "count/engine/thread.h"

typedef ARRAY(uint64_t) address_list;

#endif
