/* The options that a thread is traced with. */
#ifndef FNSTAT_LINUX_TRACEE_SEIZE_H
#define FNSTAT_LINUX_TRACEE_SEIZE_H

#include "linux/tracee.h"

/* Suspending needs CAP_SYS_ADMIN, and that we are under no filter ourselves. */
bool seccomp_suspend(pid_t tid, bool suspend);

#endif
