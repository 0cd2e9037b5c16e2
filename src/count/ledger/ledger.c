/* The stack of open frames, and what each action does to it.
 *
 * Frames are stacked in the order they opened, but are found by frame address and may close in
 * another, as ranges overlap. The top frame's region earns the self cost; a region earns total cost
 * while any frame of it is open. */
#include "frames.h"

static void start_next_value(const struct ledger *ledger, struct ledger_account *account)
{
    for (unsigned column = 0; column < ledger->rules->columns; column++)
        account->sums[column].total_before_call = account->sums[column].total;
}

/* Their counts are in the totals of their own threads, so here they join only the call's value. */
static void add_inheritors_to_value(struct ledger *ledger, struct ledger_account *account)
{
    uint64_t columns[LEDGER_MOST_COLUMNS], inheritors = account->inheritors;

    account->inheritors = 0;
    if (!ledger->callbacks->count_inheritors)
        return;
    ledger->has_shared_calls = true;
    ledger->callbacks->count_inheritors(ledger, inheritors, columns);
    for (unsigned column = 0; column < ledger->rules->columns; column++)
        account->sums[column].total_before_call -= columns[column];
}

static void end_call(struct ledger *ledger, struct ledger_account *account,
                     enum ledger_ending ending)
{
    PUBLISH(account->in_call, false);
    if (account->skipping)
        return;
    if (account->inheritors)
        add_inheritors_to_value(ledger, account);
    PUBLISH(account->outermost_calls, account->outermost_calls + 1);
    account->short_calls += ledger_is_too_short(
        ledger_call_value(account, 0), ledger_call_value(account, ledger->rules->columns - 1));
    if (!account->first_ended)
        account->first_ended = ++ledger->stamp;
    if (account->distributions)
        account_sample(ledger, account);
    if (ledger->callbacks->call_ended)
        ledger->callbacks->call_ended(ledger, account, ending);
    start_next_value(ledger, account);
}

static void time_call(struct ledger *ledger, const struct ledger_account *account, uint64_t began,
                      uint64_t ended, enum ledger_ending ending)
{
    if (ledger->callbacks->call_timed && !account->skipping)
        ledger->callbacks->call_timed(ledger, account->region, began, ended, ending);
}

void end_paused_call(struct ledger *ledger, struct ledger_account *account)
{
    end_call(ledger, account, LEDGER_RETURNED);
    time_call(ledger, account, account->began, account->paused, LEDGER_RETURNED);
}

struct ledger_node *node_for(struct ledger *ledger, const struct ledger_account *account)
{
    const struct ledger_frame *around = ledger->top;

    if (!ledger->rules->keep_tree)
        return NULL;
    while (around && around->account->skipping)
        around = around->below; /* a call that is left out has nothing under it */

    struct ledger_node *inside = around ? around->node : NULL;
    if (inside && inside->region == account->region)
        return inside;
    return ledger_node(ledger, inside, account->region);
}

static void number_call(struct ledger *ledger, struct ledger_account *account)
{
    if (account->in_call)
        end_paused_call(ledger, account);
    account->began = account->paused = ledger->stamp;
    account->number = ledger->callbacks->next_number
                          ? ledger->callbacks->next_number(ledger, account->region)
                          : account->number + 1;
    account->skipping = account->number <= ledger->rules->skip;
}

/* Which call it belongs to is not known, so it is in the totals and in no call's value. */
static void continue_coroutine(struct ledger *ledger, struct ledger_account *account)
{
    if (account->in_call)
        end_paused_call(ledger, account);
    account->began = ledger->stamp;
    account->skipping = false;
}

static void count_call(struct ledger_account *account, struct ledger_node *node, bool is_outermost)
{
    PUBLISH(account->calls, account->calls + !account->skipping);
    account->in_call |= is_outermost;
    if (node)
        node->calls += !account->skipping;
}

void push_frame(struct ledger *ledger, const struct ledger_frame *wanted)
{
    struct ledger_account *account = wanted->account;
    struct ledger_frame *below = ledger->top, *frame = ledger->spare;

    if (account->depth >= LEDGER_MOST_DEPTH) {
        ledger->fault = LEDGER_TOO_DEEP;
        return;
    }
    if (frame)
        ledger->spare = frame->below;
    else
        frame = ledger_allocate(ledger, sizeof *frame);
    if (!frame)
        return;
    /* One by one, since the agent must do without the string instruction that a copy may become. */
    frame->account = account;
    frame->node = wanted->node;
    frame->address = wanted->address;
    frame->calls = wanted->calls;
    frame->calls_after = wanted->calls_after;
    frame->piece = wanted->piece;
    frame->has_left = wanted->has_left;
    frame->is_continuation = wanted->is_continuation;
    frame->below = below;
    frame->began = account->depth ? ledger->stamp : account->began;
    frame->lowest = below && below->lowest < frame->address ? below->lowest : frame->address;
    if (account->depth++ == 0) {
        account->epoch = ledger->epoch;
        for (unsigned column = 0; column < ledger->rules->columns; column++)
            account_open_column(ledger, account, column);
    }
    PUBLISH(ledger->top, frame);
}

void pause_frame(struct ledger *ledger, struct ledger_frame **link)
{
    struct ledger_frame *frame = *link;
    struct ledger_account *account = frame->account;

    account->paused = ledger->stamp;
    if (--account->depth == 0 && !account->skipping)
        for (unsigned column = 0; column < ledger->rules->columns; column++)
            account_close_column(ledger, account, column);
    if (account->depth == 0 && !account->in_call) {
        if (account->inheritors)
            add_inheritors_to_value(ledger, account);
        start_next_value(ledger, account);
    }
    PUBLISH(*link, frame->below);
    frame->below = ledger->spare;
    ledger->spare = frame;
}

void close_frame(struct ledger *ledger, struct ledger_frame **link, enum ledger_ending ending)
{
    const struct ledger_frame *frame = *link;
    struct ledger_account *account = frame->account;

    pause_frame(ledger, link);
    if (!account->skipping)
        account->endings[ending] += frame->calls;
    if (account->depth == 0 && account->in_call)
        end_call(ledger, account, ending);
    if (frame->calls || frame->is_continuation)
        time_call(ledger, account, frame->began, ledger->stamp, ending);
}

/* The link to a piece's frame in one activation, or NULL. */
static struct ledger_frame **find_frame(struct ledger_frame **link,
                                        const struct ledger_account *account, uint32_t piece,
                                        uint64_t address, bool has_left)
{
    if (account->depth == 0)
        return NULL;
    for (; *link && (*link)->lowest <= address; link = &(*link)->below) {
        const struct ledger_frame *frame = *link;
        if (frame->address == address && frame->account == account && frame->piece == piece &&
            frame->has_left == has_left)
            return link;
    }
    return NULL;
}

void ledger_unwind(struct ledger *ledger, uint64_t low, uint64_t high, enum ledger_ending ending)
{
    struct ledger_frame **link = &ledger->top;

    while (*link && (*link)->lowest <= high) {
        if ((*link)->address > low && (*link)->address <= high)
            close_frame(ledger, link, ending);
        else
            link = &(*link)->below;
    }
}

bool has_frames_between(const struct ledger *ledger, uint64_t low, uint64_t high)
{
    for (const struct ledger_frame *frame = ledger->top; frame && frame->lowest <= high;
         frame = frame->below)
        if (frame->address > low && frame->address <= high)
            return true;
    return false;
}

/* Calls nest. So one that began later and is still open was left by a jump that we did not see. */
static void return_from(struct ledger *ledger, uint64_t low, uint64_t high)
{
    if (!has_frames_between(ledger, low, high))
        return;
    for (struct ledger_frame **link = &ledger->top;
         (*link)->address <= low || (*link)->address > high;) {
        if ((*link)->address == LEDGER_NO_FRAME)
            link = &(*link)->below;
        else
            close_frame(ledger, link, LEDGER_MISSED);
    }
    ledger_unwind(ledger, low, high, LEDGER_RETURNED);
}

/* A ring of tail calls may go round for ever, so its frames are folded into one for each piece. */
static void leave_by_tail_call(struct ledger *ledger, uint64_t address)
{
    for (struct ledger_frame *frame = ledger->top; frame && frame->lowest <= address;
         frame = frame->below) {
        if (frame->address != address || frame->has_left)
            continue;
        frame->has_left = true;
        struct ledger_frame **earlier =
            find_frame(&frame->below, frame->account, frame->piece, address, true);
        if (!earlier)
            continue;
        const struct ledger_frame *folded = *earlier;
        uint64_t began = frame->began, calls = frame->calls;
        pause_frame(ledger, earlier);
        frame->began = folded->began;
        frame->calls += folded->calls;
        if (calls)
            time_call(ledger, frame->account, began, ledger->stamp, LEDGER_RETURNED);
    }
}

static void leave_piece(struct ledger *ledger, struct probe_action action, uint64_t frame)
{
    struct ledger_account *account = account_find(ledger, action.region);
    struct ledger_frame **open =
        account ? find_frame(&ledger->top, account, action.piece, frame, false) : NULL;

    if (!open)
        return;
    if (action.op == PROBE_PAUSE)
        pause_frame(ledger, open);
    else
        close_frame(ledger, open, action.op == PROBE_ABANDON ? LEDGER_UNWOUND : LEDGER_RETURNED);
}

static void enter_piece(struct ledger *ledger, struct probe_action action, uint64_t frame)
{
    struct ledger_account *account = ledger_account(ledger, action.region);

    if (!account)
        return;

    struct ledger_frame **open = find_frame(&ledger->top, account, action.piece, frame, false);
    bool starts_again = action.op == PROBE_REOPEN || action.op == PROBE_COUNT;
    if (open && action.op == PROBE_ENTER)
        close_frame(ledger, open, LEDGER_MISSED);
    else if (open && starts_again)
        pause_frame(ledger, open);
    else if (open)
        return;

    bool continues =
        action.op >= PROBE_CONTINUE || (action.op == PROBE_ENTER_PART && account->depth > 0);
    struct ledger_node *node = node_for(ledger, account);
    bool is_outermost = !continues && account->depth == 0;
    if (is_outermost)
        number_call(ledger, account);
    else if (action.op == PROBE_CONTINUE && account->depth == 0)
        continue_coroutine(ledger, account);
    if (action.op != PROBE_COUNT || open)
        push_frame(ledger,
                   &(struct ledger_frame){
                       .account = account,
                       .node = node,
                       .piece = action.piece,
                       .address = frame,
                       .calls = !continues || (action.op == PROBE_RESUME && account->in_call),
                       .calls_after = account->calls + (!continues && !account->skipping),
                       .is_continuation = action.op == PROBE_CONTINUE,
                   });
    if (!continues)
        count_call(account, node, is_outermost);
}

void ledger_apply(struct ledger *ledger, struct probe_action action, uint64_t frame)
{
    if (action.op == PROBE_OPEN_SPAN || action.op == PROBE_CLOSE_SPAN) {
        frame = LEDGER_NO_FRAME;
        action.piece = 0;
    }
    if (action.op <= PROBE_CLOSE_SPAN)
        leave_piece(ledger, action, frame);
    else if (action.op <= PROBE_RESUME)
        enter_piece(ledger, action, frame);
    else if (action.op == PROBE_TAIL)
        leave_by_tail_call(ledger, frame);
    else if (action.op == PROBE_RETURN)
        return_from(ledger, frame - 1, frame);
    else if (action.op == PROBE_RETURNED_TO)
        return_from(ledger, frame - LEDGER_MOST_POPPED, frame);
}

bool ledger_holds(const struct ledger *ledger, uint64_t frame)
{
    return has_frames_between(ledger, frame - 1, frame);
}

void ledger_subtract_overhead(const struct ledger_rules *rules, uint64_t *gains,
                              const uint64_t *costs, uint64_t *debts)
{
    for (unsigned column = 0; column < rules->columns - rules->own_columns; column++) {
        uint64_t owed = costs[column] + (debts ? debts[column] : 0);
        uint64_t paid = owed < gains[column] ? owed : gains[column];
        gains[column] -= paid;
        if (debts)
            debts[column] = owed - paid < costs[column] ? owed - paid : costs[column];
    }
    gains[rules->columns - 1] += costs[0];
}

void ledger_advance(struct ledger *ledger, const uint64_t *gains)
{
    struct ledger_account *innermost = ledger->top ? ledger->top->account : NULL;

    if (!ledger_is_open(ledger))
        return;
    ledger->epoch++;

    bool has_self = innermost && !innermost->skipping;
    for (unsigned column = 0; column < ledger->rules->columns; column++) {
        ledger->now[column] += gains[column];
        if (has_self)
            innermost->sums[column].self += gains[column];
    }
    if (has_self && ledger->top->node)
        for (unsigned column = 0; column < ledger->rules->columns; column++)
            ledger->top->node->self[column] += gains[column];
}

void ledger_finish(struct ledger *ledger, enum ledger_ending ending)
{
    while (ledger->top)
        close_frame(ledger, &ledger->top, ending);
    ledger_each_account (account, ledger)
        if (account->in_call)
            end_paused_call(ledger, account);
}
