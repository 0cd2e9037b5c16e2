/* Moving a stack's open calls out of a thread's ledger, and into that of the thread that resumes
 * it.
 *
 * What a call has counted stays in the totals of the thread that ran it. Only the call's own value
 * goes along, for the distribution. */
#include "frames.h"

static void suspend_call(const struct ledger *ledger, struct ledger_account *account,
                         struct ledger_suspended *record)
{
    record->in_call = account->in_call;
    record->skipping = account->skipping;
    record->number = account->number;
    record->call_began = account->began;
    for (unsigned column = 0; column < ledger->rules->columns; column++) {
        record->columns[column] = ledger_call_value(account, column);
        account->sums[column].total_before_call = account->sums[column].total;
    }
    PUBLISH(account->in_call, false);
}

static void suspend_top(struct ledger *ledger, struct ledger_suspended *record)
{
    const struct ledger_frame *frame = ledger->top;
    struct ledger_account *account = frame->account;

    record->address = frame->address;
    record->began = frame->began;
    record->calls = frame->calls;
    record->region = account->region;
    record->piece = frame->piece;
    record->has_left = frame->has_left;
    record->is_continuation = frame->is_continuation;
    if (account->depth == 1) {
        record->inheritors = account->inheritors;
        account->inheritors = 0;
    }
    pause_frame(ledger, &ledger->top);
    if (account->depth == 0)
        suspend_call(ledger, account, record);
}

static void restore_stack(struct ledger *ledger, struct ledger_suspended *frames)
{
    for (struct ledger_suspended *above = NULL; frames; frames = above) {
        above = frames->above;
        suspended_restore(ledger, frames);
        stacks_give_back(ledger, frames);
    }
}

void suspend_stack(struct ledger *ledger, uint64_t stack_pointer, bool is_exact)
{
    struct ledger_suspended *first = NULL, *record = NULL;
    uint64_t highest = 0;

    while (ledger->top && (record = stacks_take_record(ledger))) {
        suspend_top(ledger, record);
        record->above = first;
        first = record;
        highest = record->address > highest ? record->address : highest;
    }
    if (!first)
        return;
    first->is_exact = is_exact;
    first->highest = highest;
    first->stamp = ledger->stamp;
    first->delay_ns = __atomic_load_n(&ledger->stacks->delay_ns, __ATOMIC_RELAXED);

    struct ledger_slot *stale = stacks_find(ledger, stack_pointer, stack_pointer);
    if (stale) {
        restore_stack(ledger, stacks_remove(ledger, stale));
        ledger_unwind(ledger, 0, LEDGER_NO_FRAME, LEDGER_MISSED);
    }
    stacks_put(ledger, stack_pointer, first);
}

static void restore_call(struct ledger *ledger, struct ledger_account *account,
                         const struct ledger_suspended *record)
{
    if (account->in_call)
        end_paused_call(ledger, account);
    ledger->has_shared_calls = true;
    account->skipping = record->skipping;
    account->number = record->number;
    account->began = record->call_began;
    account->inheritors = record->inheritors;
    for (unsigned column = 0; column < ledger->rules->columns; column++)
        account->sums[column].total_before_call =
            account->sums[column].total - record->columns[column];
    PUBLISH(account->in_call, record->in_call != 0);
}

void suspended_restore(struct ledger *ledger, const struct ledger_suspended *frame)
{
    struct ledger_account *account = ledger_account(ledger, frame->region);

    if (!account)
        return;
    if (account->depth == 0)
        restore_call(ledger, account, frame);
    push_frame(ledger, &(struct ledger_frame){
                           .account = account,
                           .node = node_for(ledger, account),
                           .piece = frame->piece,
                           .address = frame->address,
                           .calls = frame->calls,
                           .calls_after = account->calls,
                           .has_left = frame->has_left,
                           .is_continuation = frame->is_continuation,
                       });
    if (!ledger->fault)
        ledger->top->began = frame->began;
}

static uint64_t since(uint64_t then, uint64_t now)
{
    return now > then ? now - then : 0;
}

void suspended_add_wait(struct ledger *ledger, const struct ledger_suspended *first,
                        uint64_t delay_ns)
{
    uint64_t gains[LEDGER_MOST_COLUMNS];
    uint64_t waited = since(first->stamp, ledger->stamp),
             delayed = since(first->delay_ns, delay_ns);

    for (unsigned column = 1; column < ledger->rules->columns; column++)
        gains[column] = column != ledger->rules->delay_column ? 0
                        : delayed < waited                    ? delayed
                                                              : waited;
    gains[0] = waited;
    ledger_advance(ledger, gains);
}

void resume_stack(struct ledger *ledger, struct ledger_suspended *frames)
{
    if (!frames)
        return;

    struct ledger_suspended first = {.stamp = frames->stamp, .delay_ns = frames->delay_ns};
    restore_stack(ledger, frames);
    suspended_add_wait(ledger, &first,
                       __atomic_load_n(&ledger->stacks->delay_ns, __ATOMIC_RELAXED));
}
