/* --inherit: the threads and processes that a call starts count in it too, until it ends.
 *
 * Such a thread, an inheritor, counts from its first instruction, in regions or not. When the call
 * ends, or the inheritor does, what it has counted is credited to the call's region in a ledger of
 * the inheritor's own, and added to the call's value. Wall time is not: it passes for all of them
 * at once. */
#include "count/engine/private.h"

#include <stdlib.h>
#include <string.h>

enum { MANY_ROWS = 256 };

struct call_with_inheritors {
    ARRAY(struct inheritor *) inheritors; /* that are alive */
    uint64_t columns[];                   /* what the others counted */
};

struct inherited_frame {
    uint64_t call;
    uint32_t row;
    bool is_first; /* of that call's frames */
};

struct inheritor {
    struct run *run;
    struct thread *thread;
    ARRAY(struct inherited_frame) frames; /* outermost first; some calls may have ended */
    struct ledger *credit;
    struct ledger *credited; /* its own ledger as it last was, whose tree is in `credit`; or NULL */
    uint64_t credited_self[];
};

static struct call_with_inheritors *call_of(const struct inheritor *inheritor,
                                            const struct inherited_frame *frame)
{
    return map_get(&inheritor->run->inheritance.calls, frame->call);
}

/* ---- A new thread ---- */

static void inherit_frame(struct inheritor *inheritor, struct inherited_frame frame)
{
    struct call_with_inheritors *call = call_of(inheritor, &frame);
    size_t count = inheritor->frames.count;

    if (!call || (count && inheritor->frames.items[count - 1].call == frame.call))
        return;
    frame.is_first =
        !call->inheritors.count || call->inheritors.items[call->inheritors.count - 1] != inheritor;
    if (frame.is_first)
        array_push(&call->inheritors, inheritor);
    array_push(&inheritor->frames, frame);
}

static void number_call(struct thread *parent, struct ledger_account *account)
{
    struct run *run = program_of(parent)->run;

    run->catalog.rows.items[account->region].calls_with_inheritors++;
    account->inheritors = ++run->inheritance.last_call;
    map_put(
        &run->inheritance.calls, account->inheritors,
        must_alloc(1, sizeof(struct call_with_inheritors) + run->rules.columns * sizeof(uint64_t)));
    program_of(parent)->engine->note_inheritors(parent, account->region, account->inheritors);
}

static void inherit_open_calls(struct inheritor *inheritor, struct thread *parent,
                               const struct ledger *ledger)
{
    ARRAY(struct ledger_account *) accounts = {0};

    for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
        if (!frame->account->skipping)
            array_push(&accounts, frame->account);
    for (size_t i = accounts.count; i-- > 0;) {
        struct ledger_account *account = accounts.items[i];
        if (!account->inheritors)
            number_call(parent, account);
        inherit_frame(inheritor, (struct inherited_frame){.call = account->inheritors,
                                                          .row = account->region});
    }
    array_free(&accounts);
}

static void make_inheritor(struct thread *child, struct thread *parent, const struct ledger *ledger)
{
    struct run *run = program_of(parent)->run;
    struct inheritor *inheritor =
        must_alloc(1, sizeof *inheritor + run->rules.columns * sizeof(uint64_t));

    *inheritor =
        (struct inheritor){.run = run, .thread = child, .credit = run_new_ledger(run, NULL)};
    child->inheritor = inheritor;
    if (parent->inheritor)
        array_each (frame, &parent->inheritor->frames)
            inherit_frame(inheritor, *frame);
    inherit_open_calls(inheritor, parent, ledger);
    if (!inheritor->frames.count)
        inheritors_remove(child);
}

static void note_uncounted(struct run *run, const struct ledger *ledger, uint64_t innermost)
{
    struct row *rows = run->catalog.rows.items;

    if (!run->inheritance.last_starter)
        say_note("%s starts threads or processes, and what they do is not counted in it; --inherit "
                 "adds that",
                 rows[ledger->top->account->region].name);
    run->inheritance.last_starter = innermost;
    for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
        rows[frame->account->region].has_uncounted_inheritors |= !frame->account->skipping;
}

void inheritors_add(struct thread *parent, struct thread *child)
{
    const struct program *program = program_of(parent);
    struct run *run = program->run;

    /* Go starts threads for its scheduler, in whichever call happens to be running. */
    if (program->go.is_present && child->process == parent->process)
        return;

    /* Under --all, copying the ledger for each thread of a pool would be slow. */
    uint64_t innermost = program->engine->innermost(parent);
    bool is_known =
        innermost == run->inheritance.last_starter && run->catalog.rows.count > MANY_ROWS;
    if (run->inheritance.is_on ? !parent->inheritor && !innermost : !innermost || is_known)
        return;

    struct ledger *ledger = run_new_ledger(run, NULL);
    bool is_read = program->engine->copy_ledger(parent, ledger);
    if (is_read && run->inheritance.is_on)
        make_inheritor(child, parent, ledger);
    else if (is_read && ledger->top)
        note_uncounted(run, ledger, innermost);
    run_free_ledger(ledger);
}

void thread_pass_on_inheritor(struct thread *from, struct thread *to)
{
    to->inheritor = from->inheritor;
    from->inheritor = NULL;
    if (to->inheritor)
        to->inheritor->thread = to;
}

/* ---- Crediting ---- */

static bool is_inherited(const struct run *run, unsigned column)
{
    return column > 0 && column < run->counters->column_count;
}

/* What an inheritor does outside regions is the self cost of the innermost call that it is still
 * in. Returns that call's node, if the tree is kept. */
static struct ledger_node *credit_self(struct inheritor *inheritor, const struct ledger *ledger)
{
    const struct run *run = inheritor->run;
    struct ledger_account *innermost = NULL;
    struct ledger_node *node = NULL;

    array_each (frame, &inheritor->frames) {
        if (!call_of(inheritor, frame))
            continue;
        innermost = ledger_account(inheritor->credit, frame->row);
        if (run->rules.keep_tree && (!node || node->region != frame->row))
            node = ledger_node(inheritor->credit, node, frame->row);
    }
    for (unsigned column = 1; innermost && is_inherited(run, column); column++) {
        uint64_t self = ledger->now[column];
        ledger_each_account (account, ledger)
            self -= account->sums[column].self;
        innermost->sums[column].self += self - inheritor->credited_self[column];
        if (node)
            node->self[column] += self - inheritor->credited_self[column];
        inheritor->credited_self[column] = self;
    }
    return node;
}

/* The regions that it has been in since it was last credited go below the calls that it is in. */
static void credit_self_and_tree(struct inheritor *inheritor, const struct ledger *ledger)
{
    struct ledger_node *node = credit_self(inheritor, ledger);

    ledger_merge_tree(inheritor->credit, node, ledger, 1);
    if (inheritor->credited)
        ledger_merge_tree(inheritor->credit, node, inheritor->credited, -1);
    run_free_ledger(inheritor->credited);
    inheritor->credited = NULL;
}

/* The inheritor's own calls of that region are in the total already. */
static void credit_total(struct inheritor *inheritor, const struct ledger *ledger,
                         const struct inherited_frame *frame)
{
    struct ledger_account *account = ledger_account(inheritor->credit, frame->row);

    for (unsigned column = 1; is_inherited(inheritor->run, column); column++) {
        account->sums[column].total =
            ledger->now[column] - ledger_total(ledger, frame->row, column);
        call_of(inheritor, frame)->columns[column] += ledger->now[column];
    }
}

/* NULL if it never keeps still. */
static struct ledger *copy_live_ledger(struct thread *thread)
{
    enum { TRIES = 8 };

    for (unsigned i = 0; i < TRIES; i++) {
        struct ledger *ledger = run_new_ledger(program_of(thread)->run, NULL);
        struct error ignored; /* one that has died keeps still too */
        uint64_t pc = 0;
        ledger->is_inheritor = true;
        thread_find_off_cpu(thread, &pc, &ignored);
        if (program_of(thread)->engine->copy_ledger(thread, ledger))
            return ledger;
        run_free_ledger(ledger);
    }
    return NULL;
}

static void credit_live_inheritor(struct inheritor *inheritor, uint64_t call)
{
    struct ledger *ledger =
        thread_is_measured(inheritor->thread) ? copy_live_ledger(inheritor->thread) : NULL;

    if (!ledger && thread_is_measured(inheritor->thread))
        inheritor->run->caveats.doubt =
            "the counts of a thread that a call had started could not be read as the call ended";
    if (!ledger)
        return;
    credit_self_and_tree(inheritor, ledger);
    inheritor->credited = ledger;
    array_each (frame, &inheritor->frames) {
        if (frame->call == call && frame->is_first) {
            credit_total(inheritor, ledger, frame);
            inheritor->run->catalog.rows.items[frame->row].has_lasting_inheritors = true;
        }
    }
}

static void free_call(struct call_with_inheritors *call)
{
    array_free(&call->inheritors);
    free(call);
}

void run_count_inheritors(struct run *run, uint64_t number, uint64_t *columns)
{
    struct call_with_inheritors *call = map_get(&run->inheritance.calls, number);

    memset(columns, 0, run->rules.columns * sizeof *columns);
    if (!call)
        return;
    array_each (inheritor, &call->inheritors)
        credit_live_inheritor(*inheritor, number);
    memcpy(columns, call->columns, run->rules.columns * sizeof *columns);
    free_call(map_remove(&run->inheritance.calls, number));
}

/* A thread may go on with a new ledger, in another program or under another engine. */
void thread_report(struct thread *thread, const struct ledger *ledger)
{
    struct run *run = program_of(thread)->run;
    struct inheritor *inheritor = thread->inheritor;

    if (!inheritor) {
        run->listener.thread_ended(run, thread, ledger);
        return;
    }

    credit_self_and_tree(inheritor, ledger);
    array_each (frame, &inheritor->frames)
        if (frame->is_first && call_of(inheritor, frame))
            credit_total(inheritor, ledger, frame);
    ledger_merge_accounts(inheritor->credit, ledger);
    run->listener.thread_ended(run, thread, inheritor->credit);
    run_free_ledger(inheritor->credit);
    inheritor->credit = run_new_ledger(run, NULL);
    memset(inheritor->credited_self, 0, run->rules.columns * sizeof(uint64_t));
}

void inheritors_remove(struct thread *thread)
{
    struct inheritor *inheritor = thread->inheritor;

    if (!inheritor)
        return;
    array_each (frame, &inheritor->frames) {
        struct call_with_inheritors *call = frame->is_first ? call_of(inheritor, frame) : NULL;
        for (size_t i = 0; call && i < call->inheritors.count; i++)
            if (call->inheritors.items[i] == inheritor)
                call->inheritors.items[i] = call->inheritors.items[--call->inheritors.count];
    }
    array_free(&inheritor->frames);
    run_free_ledger(inheritor->credit);
    run_free_ledger(inheritor->credited);
    free(inheritor);
    thread->inheritor = NULL;
}

void run_free_inheritance(struct run *run)
{
    map_each (entry, &run->inheritance.calls)
        free_call(entry->value);
    map_free(&run->inheritance.calls);
}
