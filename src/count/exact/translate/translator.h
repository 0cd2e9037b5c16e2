/* A unit: all that is translated at one stop. */
#ifndef FNSTAT_COUNT_EXACT_UNIT_H
#define FNSTAT_COUNT_EXACT_UNIT_H

#include "count/exact/state.h"

struct link {
    uint64_t field, target;
    bool is_fallen_into; /* so it may be in the middle of a window */
};

/* It is written for the program at hand and a place of no account, and then goes into the cache. */
struct unit {
    struct program *program;
    struct cache *cache;
    const struct module *module;
    struct address_range function;
    address_list starts; /* of its blocks */
    struct map is_start, has_entry;
    struct code_buffer copy;
    ARRAY(struct link) links;
    ARRAY(struct translation) blocks; /* by origin */
    ARRAY(struct trapdoor) doors;
    ARRAY(struct fixup) fixups; /* beyond the copy's relocations */
};

static inline uint64_t end_of(const struct examined_instruction *insn)
{
    return insn->instruction.address + insn->instruction.length;
}

static inline bool needs_tracer(const struct site *site)
{
    return site && (site->hook == HOOK_LOADER || site->hook == HOOK_RESOLVER);
}

static inline bool has_probes_at(const struct site *site, enum probe_moment moment)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == moment)
            return true;
    return false;
}

static inline bool ends_calls(const struct site *site)
{
    for (size_t i = 0; site && i < site->probes.count; i++)
        if (site->probes.items[i].moment == PROBE_BEFORE &&
            site->probes.items[i].action.op == PROBE_RETURN)
            return true;
    return site && site_is_stack_jump(site);
}

/* ---- translate.c ---- */

bool unit_examine(const struct unit *unit, uint64_t address, struct examined_instruction *out);
const struct site *unit_site(const struct unit *unit, uint64_t address);
bool unit_ends_block(const struct unit *unit, const struct examined_instruction *insn,
                     size_t length);
void unit_mark(struct unit *unit, struct pc_map_entry pc_entry);
void unit_mark_between_blocks(struct unit *unit, uint64_t source, uint64_t origin);
void unit_add_door(struct unit *unit, enum trapdoor_kind kind, uint64_t origin, uint64_t field);
void unit_link(struct unit *unit, int condition, uint64_t target, bool is_fallen_into);
void unit_join_chain(struct unit *unit, uint64_t address);
void unit_dispatch(struct unit *unit);

/* ---- cache.c ---- */

void cache_add_unit(const struct unit *unit);

/* ---- step.c ---- `next` is the block that will be written next, or 0. */

void step_way_out(struct unit *unit, uint64_t address, bool is_past_probes);
void step_leave_if_closed(struct unit *unit, uint64_t address, bool is_past_probes);
void step_probes(struct unit *unit, const struct site *site, enum probe_moment moment,
                 bool those_that_end_calls);
void step_edge(struct unit *unit, const struct examined_instruction *from, enum probe_moment moment,
               uint64_t target, uint64_t next);
bool step_instruction(struct unit *unit, const struct examined_instruction *insn,
                      struct pc_map_entry at, uint64_t next);

/* ---- block.c ---- */

bool unit_write_block(struct unit *unit, uint64_t address, uint64_t next);

#endif
