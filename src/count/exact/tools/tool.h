/* A tool measures something by adding code of its own to each basic block as that is translated, as
 * in valgrind and DynamoRIO. The translator knows nothing of what it measures. */
#pragma once

#include "arch/translate.h"

/* Decoded instructions that run straight from the first to the last, unless a signal comes. */
struct basic_block {
    uint64_t origin; /* its address in its image, which is the same in every process */
    uint32_t number; /* in the image's code cache, from 0 */
    ARRAY(struct examined_instruction) insns;
    size_t flags_dead_at; /* the first one before which no flag is in use, or else their count */
    bool ends_in_branch;  /* of any kind: a jump, a call or a return too */
    /* A probe reads the counts before the first instruction, and they must include the block. */
    bool ends_call;
};

struct tool {
    /* Appends what is to run before one of the block's instructions; it is called for each in turn.
     * The code goes into a cache that all processes share. `entry` is about to become the
     * instruction's in the PC map, and gets what to undo if a thread leaves the block there. */
    void (*instrument)(struct code_buffer *copy, const struct basic_block *block, size_t index,
                       struct pc_map_entry *entry);
};

extern const struct tool count_tool;
