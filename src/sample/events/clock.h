/* The clock of the kernel's records, and the threads that keep time by it. */
#pragma once

#include "base/base.h"

#include <pthread.h>

/* Call once, before any thread asks for the time. */
void record_clock_init(void);
uint64_t record_clock_ns(void);

/* A thread that takes no signals, and asks to be run promptly. It starts zeroed. */
struct prompt_thread {
    pthread_t thread;
    int stop_fd; /* becomes readable when `work` is to return */
    void (*work)(void *context);
    void *context;
};

bool prompt_thread_start(struct prompt_thread *thread, void (*work)(void *context), void *context,
                         struct error *err);
/* Waits for it. Does nothing if it is not running. */
void prompt_thread_stop(struct prompt_thread *thread);
