/* What a cycle says on standard error while it runs: its progress, and its runs' messages. */
#pragma once

#include "base/base.h"

struct progress {
    bool rewrites_line, has_line;
    uint64_t shown_ns;
    struct map notes; /* from a note's key to the number of the run that first gave it */
};

/* The part of a line that a run has sent so far. Start it zeroed. */
struct partial_line {
    uint64_t run; /* no two runs have the same */
    ARRAY(char) text;
};

/* With `is_shared`, the program writes there too. */
void progress_open(struct progress *progress, bool is_shared);
/* One line that is rewritten on a terminal; elsewhere a new one now and then. */
void progress_show(struct progress *progress, const char *what, uint64_t done, uint64_t all,
                   uint64_t began_ns);
/* Call before anything else is written. */
void progress_clear(struct progress *progress);
/* Passes on what can be read from `fd`, but for notes that another run gave. False at its end. */
bool progress_relay_messages(struct progress *progress, struct partial_line *partial, int fd);
void progress_close(struct progress *progress);
