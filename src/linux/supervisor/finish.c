/* Ending as the program did. */
#include "private.h"

#include <sys/prctl.h>

static int fatal_signal;

void supervisor_note_fatal_signal(int signal)
{
    if (!fatal_signal && signal_is_in(ENDING_SIGNALS, signal))
        fatal_signal = signal;
}

int supervisor_finish(int status)
{
    /* Ctrl-C ends a script even if it came so early that there are no counts. */
    if (!fatal_signal ||
        (status != 128 + fatal_signal && !(fatal_signal == SIGINT && worker_has_had_copy(SIGINT))))
        return status;
    /* A core of ours would replace the program's. */
    if (fflush(NULL) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0)
        signal_suffer(fatal_signal);
    return status;
}
