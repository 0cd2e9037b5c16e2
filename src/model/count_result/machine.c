/* The facts of this machine that decide whether two results can be compared. */
#include "model/count_result.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static void describe_cpu(struct result_machine *host)
{
    char *cpuinfo = file_read_text("/proc/cpuinfo");
    char *governor = file_read_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    char *flags = text_field(cpuinfo, "flags");

    host->is_virtual = flags && strstr(flags, " hypervisor");
    host->cpu_model = text_field(cpuinfo, "model name");
    host->governor = governor ? text_copy_part(governor, strcspn(governor, "\n")) : NULL;
    host->cpus = cpus > 0 ? (unsigned)cpus : 0;
    free(flags);
    free(governor);
    free(cpuinfo);
}

void result_describe_machine(struct result_machine *host)
{
    struct utsname system;

    describe_cpu(host);
    if (uname(&system) == 0) {
        host->kernel = text_copy(system.release);
        host->architecture = text_copy(system.machine);
    }
}
