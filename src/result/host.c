/* The facts of this machine that decide whether two results can be compared. */
#include "result.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static char *first_line(const char *text)
{
    return text_format("%.*s", (int)strcspn(text, "\n"), text);
}

/* The value of the first line "KEY<tabs>: VALUE", or NULL. */
static char *cpu_fact(const char *cpuinfo, const char *key)
{
    char *line_start = text_format("\n%s\t", key);
    const char *line = strstr(cpuinfo, line_start);
    const char *separator = line ? strstr(line, ": ") : NULL;

    free(line_start);
    return separator ? first_line(separator + strlen(": ")) : NULL;
}

static void describe_cpu(struct result_host *host)
{
    char *cpuinfo = file_read_text("/proc/cpuinfo");
    char *governor = file_read_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);

    if (cpuinfo) {
        char *flags = cpu_fact(cpuinfo, "flags");
        host->is_virtual = flags && strstr(flags, " hypervisor");
        host->cpu_model = cpu_fact(cpuinfo, "model name");
        free(flags);
    }
    host->governor = governor ? first_line(governor) : NULL;
    host->cpus = cpus > 0 ? (unsigned)cpus : 0;
    free(governor);
    free(cpuinfo);
}

void result_describe_host(struct result_host *host)
{
    struct utsname system;

    describe_cpu(host);
    if (uname(&system) == 0) {
        host->kernel = text_copy(system.release);
        host->architecture = text_copy(system.machine);
    }
}
