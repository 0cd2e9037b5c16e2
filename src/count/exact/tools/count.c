/* The tool that counts instructions and branches. A block is counted in one go, and where the flags
 * are free if it has such a place, since that takes a single instruction. */
#include "count/agent.h"
#include "tool.h"

/* See `blocks` in struct counter_reader. */
static void emit_count(struct code_buffer *copy, const struct basic_block *block,
                       bool may_change_flags)
{
    size_t first = offsetof(struct agent_thread_state, reader.blocks);
    unsigned length = (unsigned)block->insns.count;
    unsigned slot = !block->ends_in_branch ? 0 : length < READER_BLOCK_SLOTS ? length : 1;

    if (slot)
        arch_emit_add(copy, first + slot * sizeof(uint64_t), 1, may_change_flags);
    if (length > slot)
        arch_emit_add(copy, first, length - slot, may_change_flags);
}

static void instrument(struct code_buffer *copy, const struct basic_block *block, size_t index,
                       struct pc_map_entry *entry)
{
    bool may_change_flags = !block->ends_call && block->flags_dead_at < block->insns.count;
    size_t count_at = may_change_flags ? block->flags_dead_at : 0;

    if (index == count_at)
        emit_count(copy, block, may_change_flags);
    entry->instructions_ahead = (int16_t)((index >= count_at ? block->insns.count : 0) - index);
    entry->branches_ahead = (int8_t)(index >= count_at && block->ends_in_branch);
}

const struct tool count_tool = {.instrument = instrument};
