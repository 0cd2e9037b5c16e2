/* Processes that have made themselves undumpable. Without CAP_SYS_PTRACE, even their tracer can
 * open nothing of theirs, though what it has open goes on working. So a thread makes its process
 * dumpable for as long as the opening takes. That gives others nothing that they could not have
 * through us: whoever may trace the process then may trace fnstat at any time. */
#pragma once

#include "linux/space.h"

/* The `memory.fd` of a child that was forked by such a process, until space_open_late. */
enum { SPACE_NOT_YET_OPEN = -2 };

bool space_is_denied(pid_t tid);
/* Returns whether it has made the process dumpable. `via` must be fit for an inferior call. */
bool space_expose(struct space *space, struct tracee *via);
/* Undoes that, if `is_exposed`. Passes `ok` through, keeping the first error. */
bool space_conceal(struct space *space, struct tracee *via, bool is_exposed, bool ok,
                   struct error *err);

/* These two are for the child's first stop. */
bool space_open_late(struct space *space, struct tracee *child, struct error *err);
/* For memory that cannot be opened: the child drops its patched pages, and so gets the files'. */
bool space_drop_patched_pages(struct space *space, struct tracee *child, struct error *err);
