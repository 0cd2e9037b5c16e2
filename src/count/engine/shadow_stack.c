/* A moved call is a push and a jump, which a CET shadow stack would take for an attack. */
#include "count/engine.h"

#include <stdlib.h>
#include <string.h>

bool shadow_stacks_are_possible(void)
{
    static bool is_known, are_possible;

    if (!is_known) {
        char *cpu = file_read_text("/proc/cpuinfo");
        are_possible = !cpu || strstr(cpu, " user_shstk");
        is_known = true;
        free(cpu);
    }
    return are_possible;
}

bool shadow_stack_check_absent(const struct thread *thread, struct error *why)
{
    return !shadow_stacks_are_possible() ||
           !proc_status_has(thread->tracee.tid, "x86_Thread_features", "shstk") ||
           error_set(why, "the program has a shadow stack (GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK "
                          "turns it off)");
}
