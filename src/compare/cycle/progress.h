/* What a cycle says on standard error while it runs: its progress, and its runs' messages. */
#ifndef FNSTAT_COMPARE_CYCLE_PROGRESS_H
#define FNSTAT_COMPARE_CYCLE_PROGRESS_H

#include "base/base.h"

struct console {
    bool rewrites_line, has_line;
    uint64_t shown_ns;
    struct map notes; /* from a note's gist to the number of the run that first gave it */
};

/* The part of a line that a run has sent so far. Start it zeroed. */
struct inbox {
    uint64_t run; /* no two runs have the same */
    ARRAY(char) line;
};

/* With `is_shared`, the program writes there too. */
void console_open(struct console *console, bool is_shared);
/* One line that is rewritten on a terminal; elsewhere a new one now and then. */
void console_progress(struct console *console, const char *what, uint64_t done, uint64_t all,
                      uint64_t began_ns);
/* Call before anything else is written. */
void console_clear(struct console *console);
/* Passes on what can be read from `fd`, but for notes that another run gave. False at its end. */
bool console_relay(struct console *console, struct inbox *inbox, int fd);
void console_close(struct console *console);

#endif
