/* The books on a program's translations, and the table through which the target finds them. */
#include "private.h"

#include <stdlib.h>

static bool map_table(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);

    return space_map_low(program->space, &via->tracee, TABLE_BYTES,
                         &exact_program_of(program)->table, err) ||
           error_append(err, ", for the table of translations");
}

bool table_open(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct x86_copy copy = {0};
    bool ok = map_table(via, err) &&
              space_room_for_stub(program->space, &via->tracee, &program->space->modules.items[0],
                                  X86_LONGEST, &copy.address, err);

    exact_program_of(program)->miss = emit_breakpoint(&copy);
    ok = ok && space_add_stub(program->space, &via->tracee, &copy, err);
    x86_copy_free(&copy);
    return ok;
}

static void free_values(struct map *map)
{
    map_each (entry, map)
        free(entry->value);
    map_free(map);
}

void table_free(struct exact_program *state)
{
    free_values(&state->heads);
    free_values(&state->blocks);
    free_values(&state->doors);
    map_free(&state->returns);
}

bool table_reset(struct thread *via, struct error *err)
{
    struct exact_program *state = exact_program_of(program_of(via));
    uint64_t *slots = must_alloc(TABLE_SLOTS, sizeof *slots);

    table_free(state);
    for (size_t slot = 0; slot < TABLE_SLOTS; slot++)
        slots[slot] = state->miss;

    bool ok =
        space_write(program_of(via)->space, &via->tracee, state->table, slots, TABLE_BYTES, err);
    free(slots);
    return ok;
}

uint64_t table_chain(const struct exact_program *state, uint64_t address)
{
    const struct translation *head = map_get(&state->heads, address % TABLE_SLOTS);

    return head ? head->start : state->miss;
}

void table_set_chain(struct exact_program *state, uint64_t address, uint64_t entry)
{
    free(map_get(&state->heads, address % TABLE_SLOTS));
    map_put(&state->heads, address % TABLE_SLOTS,
            must_copy(&(struct translation){.start = entry}, 1, sizeof(struct translation)));
}

bool table_publish(struct thread *via, uint64_t address, struct error *err)
{
    const struct exact_program *state = exact_program_of(program_of(via));
    uint64_t entry = table_chain(state, address);

    return space_write(program_of(via)->space, &via->tracee,
                       state->table + address % TABLE_SLOTS * sizeof entry, &entry, sizeof entry,
                       err);
}

void table_add_door(struct exact_program *state, uint64_t address, struct trapdoor door)
{
    free(map_get(&state->doors, address));
    map_put(&state->doors, address, must_copy(&door, 1, sizeof door));
}

static void list_homeless(const struct program *program, const struct map *map, address_list *out)
{
    map_each (entry, map)
        if (!space_module_at(program->space, entry->key))
            array_push(out, entry->key);
}

bool table_forget(struct thread *via, struct error *err)
{
    struct program *program = program_of(via);
    struct exact_program *state = exact_program_of(program);
    address_list gone = {0};
    bool ok = true;

    list_homeless(program, &state->blocks, &gone);
    list_homeless(program, &state->returns, &gone);
    array_each (address, &gone) {
        free(map_remove(&state->blocks, *address));
        map_remove(&state->returns, *address);
        free(map_remove(&state->heads, *address % TABLE_SLOTS));
        ok = ok && table_publish(via, *address, err);
    }
    array_free(&gone);
    return ok;
}
