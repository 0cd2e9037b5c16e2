/* The kernel's side of counting, and why it says no. Tests put a made-up machine in its place. */
#pragma once

#include "linux/perf/sampling.h"

#include <sys/types.h>

/* The calls fail as the system calls do, with -1 and errno. */
struct perf_backend {
    int (*open)(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader,
                unsigned long flags);
    int (*control)(int fd, unsigned long request);
    ssize_t (*read)(int fd, void *buffer, size_t size);
    const char *pmu_folder;
    const char *paranoid_file;
    struct processor (*processor)(void);
    unsigned serial; /* differs between machines, for what is found out only once */
};

extern struct perf_backend perf_backend;

bool perf_backend_switch(int leader, bool on, struct error *err);
bool perf_backend_read(int fd, void *buffer, size_t size, struct error *err);

/* These set `err` to a cause and its remedy, and return false. */
bool perf_backend_explain_refusal(const struct perf_event_attr *attr, int number,
                                  struct error *err);
bool perf_backend_explain_no_pmu(struct error *err);

/* Whether the processor's own counters can be had at all. */
bool perf_backend_has_pmu(void);

/* Whether a seccomp filter stands between us and the kernel. */
bool perf_backend_is_filtered(void);
