/* Short cuts for the commonest probes, for the agent to inline: a function is entered or returns,
 * nothing but time has passed, and only sums are kept. Each does just what ledger.c would, or
 * returns false and leaves the action to it.
 *
 * Such an interval changes three columns: wall time, the one other clock, and our own cost. An
 * account whose `epoch` is the ledger's has seen every other column as it is now. */
#pragma once

#include "account.h"

#define QUICK static inline __attribute__((always_inline))

struct quick_columns {
    uint32_t clock; /* 0 if there is none */
    uint32_t cost;
};

static inline bool quick_is_allowed(const struct ledger *ledger)
{
    const struct ledger_rules *rules = ledger->rules;

    return !ledger->is_inheritor && !rules->skip && !rules->keep_distributions &&
           !rules->keep_tree && !ledger->callbacks->next_number && !ledger->callbacks->call_ended &&
           !ledger->callbacks->call_timed;
}

/* The ledger must be open. */
QUICK void quick_advance(struct ledger *ledger, struct quick_columns columns, uint64_t time,
                         uint64_t cost)
{
    struct ledger_sums *sums = ledger->top->account->sums;

    ledger->now[0] += time;
    sums[0].self += time;
    ledger->now[columns.cost] += cost;
    sums[columns.cost].self += cost;
    if (columns.clock) {
        ledger->now[columns.clock] += time;
        sums[columns.clock].self += time;
    }
}

QUICK bool quick_enter(struct ledger *ledger, struct quick_columns columns, uint32_t region,
                       uint32_t piece, uint64_t address)
{
    struct ledger_account *account = account_find(ledger, region);
    struct ledger_frame *below = ledger->top, *frame = ledger->spare;
    bool is_lowest = !below || below->lowest > address;

    if (!account || !frame)
        return false;

    bool is_outermost = account->depth == 0;
    if (is_outermost) {
        if (account->in_call || account->epoch != ledger->epoch)
            return false;
        account->number++;
        account_open_column(ledger, account, 0);
        account_open_column(ledger, account, columns.clock);
        account_open_column(ledger, account, columns.cost);
    } else if (!is_lowest || account->depth >= LEDGER_MOST_DEPTH) {
        return false;
    }

    uint64_t calls_after = account->calls + 1;
    account->depth++;
    ledger->spare = frame->below;
    frame->below = below;
    frame->account = account;
    frame->address = address;
    frame->lowest = is_lowest ? address : below->lowest;
    frame->calls = 1;
    frame->calls_after = calls_after;
    frame->piece = piece;
    frame->has_left = false;
    PUBLISH(ledger->top, frame);
    PUBLISH(account->calls, calls_after);
    if (is_outermost)
        account->in_call = true;
    return true;
}

/* Returns what the call added. */
QUICK uint64_t quick_end_column(struct ledger_account *account, uint32_t column)
{
    uint64_t of_call = ledger_call_value(account, column);

    account->sums[column].total_before_call = account->sums[column].total;
    return of_call;
}

QUICK bool quick_close_top(struct ledger *ledger, struct quick_columns columns)
{
    struct ledger_frame *frame = ledger->top;
    struct ledger_account *account = frame->account;
    bool is_outermost = account->depth == 1;

    if (is_outermost) {
        if (account->epoch != ledger->epoch || !account->in_call || !account->first_ended ||
            account->inheritors)
            return false;
        account_close_column(ledger, account, 0);
        account_close_column(ledger, account, columns.clock);
        account_close_column(ledger, account, columns.cost);
    }
    PUBLISH(ledger->top, frame->below);
    frame->below = ledger->spare;
    ledger->spare = frame;
    account->depth--;
    account->endings[LEDGER_RETURNED] += frame->calls;
    if (is_outermost) {
        PUBLISH(account->in_call, false);
        account->outermost_calls++;
        account->short_calls += ledger_is_too_short(quick_end_column(account, 0),
                                                    quick_end_column(account, columns.cost));
        quick_end_column(account, columns.clock);
    }
    return true;
}

/* If it gives up half way, ledger.c closes the rest. */
QUICK bool quick_return(struct ledger *ledger, struct quick_columns columns, uint64_t address)
{
    if (ledger->top && ledger->top->address != address)
        return ledger->top->lowest > address;
    while (ledger->top && ledger->top->address == address)
        if (!quick_close_top(ledger, columns))
            return false;
    if (ledger->top && ledger->top->lowest <= address)
        ledger_unwind(ledger, address - 1, address, LEDGER_RETURNED);
    return true;
}

QUICK bool quick_tail(struct ledger *ledger, uint64_t address)
{
    struct ledger_frame *frame = ledger->top, *below = frame ? frame->below : NULL;

    if (!frame || frame->address != address)
        return false;
    /* A frame that has left from the same address took all before it along. */
    if (below && below->lowest <= address &&
        !(below->address == address && below->has_left && frame->account->depth == 1))
        return false;
    frame->has_left = true;
    return true;
}

QUICK bool quick_apply(struct ledger *ledger, struct quick_columns columns,
                       struct probe_action action, uint64_t frame)
{
    if (action.op == PROBE_RETURN || action.op == PROBE_RETURNED_TO)
        return quick_return(ledger, columns, frame);
    if (action.op == PROBE_ENTER || action.op == PROBE_ENTER_LOOP)
        return quick_enter(ledger, columns, action.region, action.piece, frame);
    return action.op == PROBE_TAIL && quick_tail(ledger, frame);
}
