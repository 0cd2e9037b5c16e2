/* The signals that stop a cycle, as something to poll for. */
#pragma once

#include "base/base.h"

#include <signal.h>

struct signals {
    int fd; /* in a forked child it has that child's signals */
    sigset_t inherited_mask;
    struct sigaction inherited_child_action;
};

/* Holds them back for good, and with them SIGPIPE and SIGXFSZ, which become failed writes. */
bool signals_catch(struct signals *signals, struct error *err);
/* 0 if none has come. */
int signals_take(const struct signals *signals);
/* In a child: puts back what fnstat was started with. */
bool signals_restore(const struct signals *signals, struct error *err);
