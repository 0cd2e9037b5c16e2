/* The facts of this machine that decide whether two results can be compared. */
#include "model/count_result.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static void describe_cpu(struct result_machine *machine)
{
    char *cpuinfo = file_read_text("/proc/cpuinfo");
    char *governor = file_read_text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    char *flags = text_field(cpuinfo, "flags");

    machine->is_virtual = flags && strstr(flags, " hypervisor");
    machine->cpu_model = text_field(cpuinfo, "model name");
    machine->governor = governor ? text_copy_part(governor, strcspn(governor, "\n")) : NULL;
    machine->cpus = cpus > 0 ? (unsigned)cpus : 0;
    free(flags);
    free(governor);
    free(cpuinfo);
}

void result_describe_machine(struct result_machine *machine)
{
    struct utsname system;

    describe_cpu(machine);
    if (uname(&system) == 0) {
        machine->kernel = text_copy(system.release);
        machine->architecture = text_copy(system.machine);
    }
}
