#include "lookup_table.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SLOTS_A_PAGE = 512, ROOM_FOR_CODE = 128 };

struct table_page {
    uint64_t slots[SLOTS_A_PAGE];
    size_t first_changed, last_changed;
};

bool lookup_open(struct thread *via, const struct module *near, struct error *err)
{
    struct program *program = program_of(via);
    struct exact_program *state = exact_program_of(program);
    struct space *space = program->space;
    struct code_buffer copy = {0};
    bool ok = space_room_for_stub(space, &via->tracee, near, LOOKUP_BYTES + ROOM_FOR_CODE,
                                  &copy.address, err);

    state->chain_end = copy.address;
    state->miss = arch_emit_exit_stub(&copy, true);
    arch_emit_jump_to_target(&copy);
    code_align(&copy, sizeof(uint64_t));
    state->table = code_here(&copy);

    uint64_t *slots = (void *)code_extend(&copy, LOOKUP_BYTES);
    for (size_t slot = 0; slot < LOOKUP_SLOTS; slot++)
        slots[slot] = state->chain_end;
    ok = ok && space_add_stub(space, &via->tracee, &copy, err);
    code_buffer_free(&copy);
    return ok;
}

/* Only what has to change is written, as a child shares the rest with its parent. */
bool lookup_reset(struct thread *via, struct error *err)
{
    struct lookup_edit edit = {.via = via};

    for (uint64_t slot = 0; slot < LOOKUP_SLOTS; slot++)
        lookup_exchange(&edit, slot, exact_program_of(program_of(via))->chain_end);
    return lookup_commit(&edit, true, err);
}

static struct table_page *read_page(struct lookup_edit *edit, uint64_t number)
{
    const struct program *program = program_of(edit->via);
    struct table_page *page = must_alloc(1, sizeof *page);
    struct error ignored; /* the process has gone, as writing will show */

    page->first_changed = SLOTS_A_PAGE;
    space_read(program->space, exact_program_of(program)->table + number * sizeof page->slots,
               page->slots, sizeof page->slots, &ignored);
    map_put(&edit->pages, number, page);
    return page;
}

uint64_t lookup_exchange(struct lookup_edit *edit, uint64_t address, uint64_t entry)
{
    uint64_t number = address % LOOKUP_SLOTS / SLOTS_A_PAGE, slot = address % SLOTS_A_PAGE;
    struct table_page *page = map_get(&edit->pages, number);

    if (!page)
        page = read_page(edit, number);

    uint64_t former = page->slots[slot];
    if (former != entry) {
        page->slots[slot] = entry;
        page->first_changed = MIN(page->first_changed, slot);
        page->last_changed = MAX(page->last_changed, slot);
    }
    return former;
}

bool lookup_commit(struct lookup_edit *edit, bool ok, struct error *err)
{
    struct program *program = program_of(edit->via);

    map_each (entry, &edit->pages) {
        struct table_page *page = entry->value;
        size_t first = page->first_changed;
        uint64_t slot = entry->key * SLOTS_A_PAGE + first;
        if (ok && first < SLOTS_A_PAGE) {
            program->space->changes++;
            ok = space_write(program->space, &edit->via->tracee,
                             exact_program_of(program)->table + slot * sizeof(uint64_t),
                             page->slots + first,
                             (page->last_changed + 1 - first) * sizeof(uint64_t), err);
        }
        free(page);
    }
    map_free(&edit->pages);
    return ok;
}
