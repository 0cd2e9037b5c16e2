#include "flow_cache.h"
#include "other_threads.h"

#include <stdlib.h>

void patcher_free_run(struct run *run)
{
    flow_cache_free(run);
    driver_free_run(run);
}

static void free_state(struct program *program)
{
    if (program->patcher) {
        map_free(&program->patcher->resumptions);
        sums_free(&program->patcher->first_calls);
    }
    free(program->patcher);
    program->patcher = NULL;
}

void patcher_free_program(struct program *program)
{
    free_state(program);
    driver_free_program(program);
}

bool patcher_adopt(struct thread *thread, struct error *err)
{
    struct program *program = program_of(thread);

    if (!driver_adopt(thread, err)) {
        free_state(program);
        return false;
    }
    program->sites.wanted_hooks |= 1U << HOOK_STACK_JUMP;
    if (program->patcher) /* it is a forked copy */
        return true;
    program->patcher = must_alloc(1, sizeof *program->patcher);
    array_each (each, &program->threads)
        threads_search_stack(program, &(*each)->tracee);
    if (program->run->engines.wanted->emit_hook)
        program->sites.wanted_hooks |= 1U << HOOK_SYSCALL_FUNCTION;
    if (needs_sigreturn_hook(thread))
        program->sites.wanted_hooks |= 1U << HOOK_SIGRETURN;
    return true;
}

void patcher_fork_program(const struct program *parent, struct program *child)
{
    driver_fork_program(parent, child);
    child->patcher = must_alloc(1, sizeof *child->patcher);
    map_each (entry, &parent->patcher->resumptions)
        map_put(&child->patcher->resumptions, entry->key, child);
}
