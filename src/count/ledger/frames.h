/* Open and suspended frames, as the ledger's files share them. */
#pragma once

#include "account.h"

/* ---- ledger.c ---- */

/* The node that a frame of the account would have, if it were pushed now. */
struct ledger_node *node_for(struct ledger *ledger, const struct ledger_account *account);
/* Fills in the frame's link, start and `lowest`, and takes the rest from `wanted`. */
void push_frame(struct ledger *ledger, const struct ledger_frame *wanted);
/* Takes the frame that `link` points to off the stack, without ending its call. It can still be
 * read until the next push. */
void pause_frame(struct ledger *ledger, struct ledger_frame **link);
void close_frame(struct ledger *ledger, struct ledger_frame **link, enum ledger_ending ending);
/* Whether ledger_unwind would end any. */
bool has_frames_between(const struct ledger *ledger, uint64_t low, uint64_t high);
void end_paused_call(struct ledger *ledger, struct ledger_account *account);

/* ---- stacks.c: the table of suspended stacks, and the records in it ---- */

/* In place of a slot's stack pointer, while the slot is being filled. */
enum { STACKS_CLAIMED = 1 };

/* How far above its place a stack may be resumed, as when setjmp was called a few frames up. */
enum { STACKS_REACH = 4096 };

static inline size_t suspended_size(const struct ledger *ledger)
{
    return sizeof(struct ledger_suspended) + ledger->rules->columns * sizeof(uint64_t);
}

/* A record that is not zeroed, or NULL if memory ran out. */
struct ledger_suspended *stacks_take_record(struct ledger *ledger);
void stacks_give_back(struct ledger *ledger, struct ledger_suspended *record);
void stacks_put(struct ledger *ledger, uint64_t stack_pointer, struct ledger_suspended *frames);
/* The slot of the nearest stack that was left at `low` or above, and at `high` or below; or NULL.
 * They are at most STACKS_REACH apart. */
struct ledger_slot *stacks_find(const struct ledger *ledger, uint64_t low, uint64_t high);
/* NULL if another thread was quicker. */
struct ledger_suspended *stacks_remove(struct ledger *ledger, struct ledger_slot *slot);

/* ---- suspend.c: moving open frames to that table and back ---- */

/* Ends whatever the table had there: that stack has since been used for something else. */
void suspend_stack(struct ledger *ledger, uint64_t stack_pointer, bool is_exact);
/* Frees the records. */
void resume_stack(struct ledger *ledger, struct ledger_suspended *frames);
void suspended_restore(struct ledger *ledger, const struct ledger_suspended *frame);
/* The time since `first` was suspended. `delay_ns` is the table's. */
void suspended_add_wait(struct ledger *ledger, const struct ledger_suspended *first,
                        uint64_t delay_ns);
