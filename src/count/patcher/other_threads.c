#include "other_threads.h"

#include "asm/breakpoint.h"
#include "window.h"

#include <errno.h>

enum { STACK_SEARCH_BYTES = 64 << 10 };

void threads_note_resumption(struct program *program, uint64_t pc)
{
    if (space_module_at(program->space, pc))
        map_put(&program->patcher->resumptions, pc, program);
}

/* A thread that we have attached to may be in a signal handler, with the PC that it will go back
 * to somewhere on its stack. */
void threads_search_stack(struct program *program, const struct tracee *tracee)
{
    uint64_t words[MEMORY_PAGE / sizeof(uint64_t)];
    uint64_t first = tracee_sp(tracee) / MEMORY_PAGE * MEMORY_PAGE;
    struct error ignored; /* the stack ends there */

    threads_note_resumption(program, tracee_pc(tracee));
    for (uint64_t page = first; page < first + STACK_SEARCH_BYTES &&
                                space_read(program->space, page, words, sizeof words, &ignored);
         page += sizeof words)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (page + i * sizeof words[0] >= tracee_sp(tracee))
                threads_note_resumption(program, words[i]);
}

bool thread_is_in_the_way(const struct thread *thread, uint64_t pc, struct address_range window)
{
    const struct program *program = program_of(thread);

    if (window.start < pc && pc < window.end)
        return true;

    uint64_t place = driver_place_in_stub(thread, window_past_trampoline(program, pc));
    const struct pc_map_entry *pc_entry = space_pc_entry(program->space, place);
    return pc_entry && pc_entry->stage != STAGE_TRANSLATED &&
           window.start - LONGEST_WINDOW < pc_entry->source && pc_entry->source < window.end;
}

/* One that is running is paused. Its event is yet to be taken, and its registers to be read. */
bool threads_leave_trampoline(struct thread *via, uint64_t trampoline, uint64_t stub,
                              struct error *err)
{
    array_each (other, &program_of(via)->threads) {
        struct tracee *tracee = &(*other)->tracee, stopped = {.tid = tracee->tid};
        uint64_t pc = tracee_pc(tracee);
        bool is_found = tracee->is_loaded;
        while (!is_found && !(is_found = thread_find_off_cpu(*other, &pc, err)) &&
               err->number == EAGAIN)
            continue;
        if (!is_found && err->number != ESRCH)
            return false;
        if (!is_found || pc != trampoline)
            continue;
        tracee_set_pc(tracee->is_loaded ? tracee : &stopped, stub);
        if (!tracee_flush(&stopped, err) && err->number != ESRCH)
            return false;
    }
    return true;
}

/* One that has hit the window's first breakpoint is just past it, but will go to its stub. */
bool threads_are_clear(struct thread *via, struct address_range window)
{
    const struct module *module = space_module_at(program_of(via)->space, window.start);
    struct instruction first;
    struct error err;

    if (!module_decode(module, window.start, &first))
        return false;
    array_each (other, &program_of(via)->threads) {
        uint64_t pc = 0;
        if (*other == via)
            continue;
        if (!thread_find_off_cpu(*other, &pc, &err) && err.number != ESRCH)
            return false;
        if (!(pc == window.start + ARCH_BREAKPOINT_BYTES && first.length > ARCH_BREAKPOINT_BYTES) &&
            thread_is_in_the_way(*other, pc, window))
            return false;
    }
    return true;
}
