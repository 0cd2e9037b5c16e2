/* fnstat's own process, and children that run its code. */
#include "linux/proc.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

bool proc_has_several_cpus(void)
{
    static int cpus;
    cpu_set_t allowed;

    if (!cpus)
        cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return cpus > 1;
}

int proc_run_in_child(int (*work)(void *context), void *context)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0)
        _exit(work(context));
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child ? status : -1;
}

void *proc_share_with_children(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}
