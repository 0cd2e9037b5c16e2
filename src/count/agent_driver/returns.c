#include "returns.h"

/* A slot of the table that matches nothing, but does not end a search. */
enum { VACATED = 1 };

bool returns_by_probe(const struct program *program, uint64_t address)
{
    const struct site *site = program_site(program, address);

    for (size_t i = 0; site && i < site->probes.count; i++) {
        enum probe_op op = site->probes.items[i].action.op;
        if (op >= PROBE_ENTER && op <= PROBE_ENTER_PART)
            return true;
    }
    return false;
}

/* Once the table is crowded, the agent asks each time about what is not in it. */
static void note_watched(struct program *program, uint64_t address, bool has_probe)
{
    struct driver_program *state = driver_program_of(program);
    volatile uint64_t *slots = state->watched.bytes;
    uint32_t slot = agent_watch_slot(address);

    if (state->watched_count >= AGENT_WATCH_SLOTS / 4 * 3)
        return;
    for (unsigned tries = 0; slots[slot] > VACATED && tries < AGENT_WATCH_SLOTS; tries++)
        slot = (slot + 1) % AGENT_WATCH_SLOTS;
    state->watched_count += !slots[slot];
    slots[slot] = address | (has_probe ? 0 : AGENT_UNWATCHABLE);
}

void driver_forget_return(struct program *program, uint64_t address)
{
    volatile uint64_t *slots = driver_program_of(program)->watched.bytes;
    uint32_t slot = agent_watch_slot(address);

    for (unsigned tries = 0; slots[slot] && tries < AGENT_WATCH_SLOTS; tries++) {
        if (slots[slot] == address)
            slots[slot] = VACATED;
        slot = (slot + 1) % AGENT_WATCH_SLOTS;
    }
}

/* A thread that looks meanwhile finds nothing, and asks. */
void driver_forget(struct program *program)
{
    struct driver_program *state = driver_program_of(program);
    volatile uint64_t *slots = state->watched.bytes;

    if (!slots)
        return;
    for (size_t slot = 0; state->watched_count && slot < AGENT_WATCH_SLOTS; slot++)
        slots[slot] = 0;
    state->watched_count = 0;
    map_each (entry, &program->sites.own)
        if (((const struct site *)entry->value)->is_return_site)
            note_watched(program, entry->key, true);
}

bool returns_watch(struct thread *thread, uint64_t address, uint64_t callee, bool *has_probe,
                   struct error *err)
{
    struct program *program = program_of(thread);

    if (returns_by_probe(program, callee)) {
        note_watched(program, callee | AGENT_IS_TARGET, true);
        return true;
    }
    if (!program->engine->watch_return(thread, address, has_probe, err))
        return false;
    note_watched(program, address, *has_probe);
    return true;
}
