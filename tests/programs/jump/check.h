/* CHECK ends the program with status 99, naming what does not hold. It may be used in a handler. */
#ifndef CHECK_H
#define CHECK_H

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "event.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        static const char complaint[] = "does not hold: " #condition "\n";                         \
        if (!(condition))                                                                          \
            _exit(write(STDERR_FILENO, complaint, sizeof complaint - 1) < 0 ? 98 : 99);            \
    } while (0)

/* A function in assembly, with nothing after its last instruction. */
#define ASSEMBLY(name, body)                                                                       \
    ".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body       \
    "\n.cfi_endproc\n.size " #name ", . - " #name "\n"

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

#endif
