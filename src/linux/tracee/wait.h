/* Waiting for one thread, as inferior calls do. */
#ifndef FNSTAT_LINUX_TRACEE_WAIT_H
#define FNSTAT_LINUX_TRACEE_WAIT_H

#include "linux/tracee/events.h"

/* Waits for the thread's next stop; other threads' events are kept for tracee_wait. So is this
 * thread's if it is dying or has been replaced by an exec, and then the error is ESRCH. A prompt
 * stop is only microseconds away. */
bool wait_for_stop(pid_t tid, bool is_prompt, struct tracee_event *event, struct error *err);
/* The same for a new thread, whose stop may have been kept already. */
bool wait_for_first_stop(pid_t tid, struct tracee_event *event, struct error *err);
/* Kills a process of one thread, and takes its last events. */
bool wait_for_killed(pid_t tid, struct error *err);

#endif
