/* What a cycle says on standard error while it runs: its progress, and its runs' messages. */
#pragma once

#include "base/base.h"

struct progress {
    bool rewrites_line, has_line;
    uint64_t shown_ns;
    struct map notes; /* from a note's key to the number of the run that first gave it */
};

/* With `is_shared`, the program writes there too. */
void progress_open(struct progress *progress, bool is_shared);
/* One line that is rewritten on a terminal; elsewhere a new one now and then. */
void progress_show(struct progress *progress, const char *what, uint64_t done, uint64_t all,
                   uint64_t began_ns);
/* Call before anything else is written. */
void progress_clear(struct progress *progress);
/* Says the next message in a run's pipe, unless it is a note that another run gave. False at the
 * pipe's end. */
bool progress_relay_message(struct progress *progress, uint32_t run, int fd);
void progress_close(struct progress *progress);
