/* Physical cores. Two hardware threads of one core slow each other, so a job gets a core. */
#include "compare/cycle.h"

#include <stdlib.h>

/* Takes a list such as "0-3,8", or NULL, and frees it. */
static cpu_set_t cpus_in(char *list)
{
    cpu_set_t set = parse_cpu_set(list);

    free(list);
    return set;
}

/* Large cores first, and among them CPU 0's last, since it takes most interrupts. */
static int compare_cores(const void *left, const void *right)
{
    const struct core *a = left, *b = right;

    if (a->is_small != b->is_small)
        return COMPARE(a->is_small, b->is_small);
    return COMPARE(b->cpu, a->cpu);
}

void cycle_find_cores(const char *devices, const cpu_set_t *allowed, core_list *cores)
{
    cpu_set_t small = cpus_in(file_read_text("%s/cpu_atom/cpus", devices)), taken;

    CPU_ZERO(&taken);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, allowed) || CPU_ISSET(cpu, &taken))
            continue;
        cpu_set_t siblings = cpus_in(
            file_read_text("%s/system/cpu/cpu%d/topology/thread_siblings_list", devices, cpu));
        CPU_OR(&taken, &taken, &siblings);
        array_push(cores, {cpu, CPU_ISSET(cpu, &small)});
    }
    array_sort(cores, compare_cores);
}
