/* A call that waits for another thread also waits while we hold that thread. */
#pragma once

#include "session.h"

/* Just before the thread is let go from a stop that we saw at `seen_ns`. */
void holds_note(struct session *session, struct thread *held, uint64_t seen_ns);
