/* The work in progress on all that is translated at one stop. It goes in two passes: decode.c finds
 * the basic blocks, and emit.c writes each one's code.
 *
 * The code is written for the program at hand and for a made-up address. It gets its real one when
 * it is loaded from the cache. */
#pragma once

#include "count/exact/cache/code_cache.h"
#include "count/exact/tools/tool.h"
#include "sites.h"

/* A direct jump from one block to another. */
struct link {
    uint64_t field, target;
    bool is_fallen_into; /* so it may be in the middle of a window */
};

struct translator {
    struct program *program;
    const struct module *module;
    const struct tool *tool;
    struct code_cache *cache;
    struct address_range function;
    address_list starts; /* of its blocks */
    struct map is_start, has_entry;
    struct basic_block block; /* the one that was last decoded */
    struct code_buffer copy;
    uint64_t shift; /* an address in the copy, less its offset in the cache */
    ARRAY(struct link) links;
};

static inline uint64_t end_of(const struct examined_instruction *insn)
{
    return insn->instruction.address + insn->instruction.length;
}

/* False if there is no instruction there that can be translated. */
bool decode_instruction(const struct translator *tr, uint64_t address,
                        struct examined_instruction *out);
/* The site at an address, if translated code has anything to do there. */
const struct site *decode_site(const struct translator *tr, uint64_t address);
/* Lists in order the blocks that can be reached from the first and are not in the cache. */
void decode_function(struct translator *tr, uint64_t first);
/* Into `block`, as the cache's next. It is empty if its first instruction cannot be translated. */
void decode_block(struct translator *tr, uint64_t address);

/* Writes `block`. `next` is the address of the one that will follow it, or 0. */
bool emit_block(struct translator *tr, uint64_t next);
void emit_link(struct translator *tr, int condition, uint64_t target, bool is_fallen_into);
/* After the last block: aims each link at its target, or at an exit stub. */
void emit_link_exits(struct translator *tr);
