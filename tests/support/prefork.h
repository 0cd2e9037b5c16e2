/* Talking to tests/programs/prefork.c, a server with children and a grandchild. */
#pragma once

#include "linux/proc.h"
#include "measure.h"

enum { WORKERS = 3, EVENTS_A_CALL = 2 };

/* Returns the master, once it is ready. `user` is the start of its command line. */
struct process *prefork_start_as(const char *user, const char *mode);
struct process *prefork_start(const char *mode);
/* Makes each worker call work() once. */
void prefork_ask(struct process *master);
void prefork_assert_ends_well(struct process *master);

/* The master, its children in the order of their births, and then theirs. */
tid_list prefork_processes(const struct process *master);
enum { MASTER, ZOMBIE, FIRST_WORKER, SECOND_WORKER, GRANDCHILD };
