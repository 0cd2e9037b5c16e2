/* Starting a command in a child that waits, so that it can be traced from its first instruction. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Zeroed, it is closed. */
struct launch {
    pid_t pid;
    char *path; /* where the command was found */
    int go_fd;
    struct error *failure; /* shared with the child until it has executed */
};

/* Fails with STATUS_NOT_FOUND or STATUS_CANNOT_RUN as a shell would. `user` may be NULL.
 * The child calls `prepare` first. Close the launch whatever happens. */
bool launch_start(struct launch *launch, char *const *command, const char *user,
                  void (*prepare)(void), struct error *err);
bool launch_go(struct launch *launch, struct error *err);
/* Once the child has ended: true, with the cause, if its exec failed. */
bool launch_failed(struct launch *launch, struct error *err);
/* A child that was never told to go exits. */
void launch_close(struct launch *launch);
