/* --inherit: the threads and processes that a call starts count in it too, until it ends.
 *
 * Such a thread, an heir, counts from its first instruction, in regions or not. When the call ends,
 * or the heir does, what it has counted is credited to the call's region in a ledger of the heir's
 * own, and added to the call's value. Wall time is not: it passes for all of them at once. */
#include "private.h"

#include <stdlib.h>
#include <string.h>

enum { MANY_ROWS = 256 };

struct call_with_heirs {
    ARRAY(struct heir *) heirs; /* that are alive */
    uint64_t columns[];         /* what the others counted */
};

struct inherited_frame {
    uint64_t call;
    uint32_t row;
    bool is_first; /* of that call's frames */
};

struct heir {
    struct run *run;
    struct thread *thread;
    ARRAY(struct inherited_frame) frames; /* outermost first; some calls may have ended */
    struct ledger *credit;
    struct ledger *credited; /* its own ledger as it last was, whose tree is in `credit`; or NULL */
    uint64_t credited_self[];
};

static struct call_with_heirs *call_of(const struct heir *heir, const struct inherited_frame *frame)
{
    return map_get(&heir->run->calls_with_heirs, frame->call);
}

/* ---- A new thread ---- */

static void inherit_frame(struct heir *heir, struct inherited_frame frame)
{
    struct call_with_heirs *call = call_of(heir, &frame);
    size_t count = heir->frames.count;

    if (!call || (count && heir->frames.items[count - 1].call == frame.call))
        return;
    frame.is_first = !call->heirs.count || call->heirs.items[call->heirs.count - 1] != heir;
    if (frame.is_first)
        array_push(&call->heirs, heir);
    array_push(&heir->frames, frame);
}

static void number_call(struct thread *parent, struct ledger_account *account)
{
    struct run *run = program_of(parent)->run;

    run->catalog.rows.items[account->region].calls_with_heirs++;
    account->heirs = ++run->last_call_with_heirs;
    map_put(&run->calls_with_heirs, account->heirs,
            must_alloc(1, sizeof(struct call_with_heirs) + run->rules.columns * sizeof(uint64_t)));
    program_of(parent)->engine->note_heirs(parent, account->region, account->heirs);
}

static void inherit_open_calls(struct heir *heir, struct thread *parent,
                               const struct ledger *ledger)
{
    ARRAY(struct ledger_account *) accounts = {0};

    for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
        if (!frame->account->skipping)
            array_push(&accounts, frame->account);
    for (size_t i = accounts.count; i-- > 0;) {
        struct ledger_account *account = accounts.items[i];
        if (!account->heirs)
            number_call(parent, account);
        inherit_frame(heir,
                      (struct inherited_frame){.call = account->heirs, .row = account->region});
    }
    array_free(&accounts);
}

static void make_heir(struct thread *child, struct thread *parent, const struct ledger *ledger)
{
    struct run *run = program_of(parent)->run;
    struct heir *heir = must_alloc(1, sizeof *heir + run->rules.columns * sizeof(uint64_t));

    *heir = (struct heir){.run = run, .thread = child, .credit = run_new_ledger(run, NULL)};
    child->heir = heir;
    if (parent->heir)
        array_each (frame, &parent->heir->frames)
            inherit_frame(heir, *frame);
    inherit_open_calls(heir, parent, ledger);
    if (!heir->frames.count)
        heirs_remove(child);
}

static void note_uncounted(struct run *run, const struct ledger *ledger, uint64_t innermost)
{
    struct row *rows = run->catalog.rows.items;

    if (!run->last_starter)
        say_note("%s starts threads or processes, and what they do is not counted in it; --inherit "
                 "adds that",
                 rows[ledger->top->account->region].name);
    run->last_starter = innermost;
    for (const struct ledger_frame *frame = ledger->top; frame; frame = frame->below)
        rows[frame->account->region].has_uncounted_heirs |= !frame->account->skipping;
}

void heirs_add(struct thread *parent, struct thread *child)
{
    const struct program *program = program_of(parent);
    struct run *run = program->run;

    /* Go starts threads for its scheduler, in whichever call happens to be running. */
    if (program->is_go && child->process == parent->process)
        return;

    /* Under --all, copying the ledger for each thread of a pool would be slow. */
    uint64_t innermost = program->engine->innermost(parent);
    bool is_known = innermost == run->last_starter && run->catalog.rows.count > MANY_ROWS;
    if (run->inherits ? !parent->heir && !innermost : !innermost || is_known)
        return;

    struct ledger *ledger = run_new_ledger(run, NULL);
    bool is_read = program->engine->copy_ledger(parent, ledger);
    if (is_read && run->inherits)
        make_heir(child, parent, ledger);
    else if (is_read && ledger->top)
        note_uncounted(run, ledger, innermost);
    run_free_ledger(ledger);
}

void thread_pass_on_heir(struct thread *from, struct thread *to)
{
    to->heir = from->heir;
    from->heir = NULL;
    if (to->heir)
        to->heir->thread = to;
}

/* ---- Crediting ---- */

static bool is_inherited(const struct run *run, unsigned column)
{
    return column > 0 && column < run->counters->column_count;
}

/* What an heir does outside regions is the self cost of the innermost call that it is still in.
 * Returns that call's node, if the tree is kept. */
static struct ledger_node *credit_self(struct heir *heir, const struct ledger *ledger)
{
    const struct run *run = heir->run;
    struct ledger_account *innermost = NULL;
    struct ledger_node *node = NULL;

    array_each (frame, &heir->frames) {
        if (!call_of(heir, frame))
            continue;
        innermost = ledger_account(heir->credit, frame->row);
        if (run->rules.keep_tree && (!node || node->region != frame->row))
            node = ledger_node(heir->credit, node, frame->row);
    }
    for (unsigned column = 1; innermost && is_inherited(run, column); column++) {
        uint64_t self = ledger->now[column];
        ledger_each_account (account, ledger)
            self -= account->sums[column].self;
        innermost->sums[column].self += self - heir->credited_self[column];
        if (node)
            node->self[column] += self - heir->credited_self[column];
        heir->credited_self[column] = self;
    }
    return node;
}

/* The regions that it has been in since it was last credited go below the calls that it is in. */
static void credit_self_and_tree(struct heir *heir, const struct ledger *ledger)
{
    struct ledger_node *node = credit_self(heir, ledger);

    ledger_merge_tree(heir->credit, node, ledger, 1);
    if (heir->credited)
        ledger_merge_tree(heir->credit, node, heir->credited, -1);
    run_free_ledger(heir->credited);
    heir->credited = NULL;
}

/* The heir's own calls of that region are in the total already. */
static void credit_total(struct heir *heir, const struct ledger *ledger,
                         const struct inherited_frame *frame)
{
    struct ledger_account *account = ledger_account(heir->credit, frame->row);

    for (unsigned column = 1; is_inherited(heir->run, column); column++) {
        account->sums[column].total =
            ledger->now[column] - ledger_total(ledger, frame->row, column);
        call_of(heir, frame)->columns[column] += ledger->now[column];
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
        ledger->is_heir = true;
        thread_find_off_cpu(thread, &pc, &ignored);
        if (program_of(thread)->engine->copy_ledger(thread, ledger))
            return ledger;
        run_free_ledger(ledger);
    }
    return NULL;
}

static void credit_live_heir(struct heir *heir, uint64_t call)
{
    struct ledger *ledger = heir->thread->is_started ? copy_live_ledger(heir->thread) : NULL;

    if (!ledger && heir->thread->is_started)
        heir->run->doubt =
            "the counts of a thread that a call had started could not be read as the call ended";
    if (!ledger)
        return;
    credit_self_and_tree(heir, ledger);
    heir->credited = ledger;
    array_each (frame, &heir->frames) {
        if (frame->call == call && frame->is_first) {
            credit_total(heir, ledger, frame);
            heir->run->catalog.rows.items[frame->row].has_lasting_heirs = true;
        }
    }
}

static void free_call(struct call_with_heirs *call)
{
    array_free(&call->heirs);
    free(call);
}

void run_count_heirs(struct run *run, uint64_t number, uint64_t *columns)
{
    struct call_with_heirs *call = map_get(&run->calls_with_heirs, number);

    memset(columns, 0, run->rules.columns * sizeof *columns);
    if (!call)
        return;
    array_each (heir, &call->heirs)
        credit_live_heir(*heir, number);
    memcpy(columns, call->columns, run->rules.columns * sizeof *columns);
    free_call(map_remove(&run->calls_with_heirs, number));
}

/* A thread may go on with a new ledger, in another program or under another engine. */
void thread_report(struct thread *thread, const struct ledger *ledger)
{
    struct run *run = program_of(thread)->run;
    struct heir *heir = thread->heir;

    if (!heir) {
        run->thread_ended(run, thread, ledger);
        return;
    }

    credit_self_and_tree(heir, ledger);
    array_each (frame, &heir->frames)
        if (frame->is_first && call_of(heir, frame))
            credit_total(heir, ledger, frame);
    ledger_merge_accounts(heir->credit, ledger);
    run->thread_ended(run, thread, heir->credit);
    run_free_ledger(heir->credit);
    heir->credit = run_new_ledger(run, NULL);
    memset(heir->credited_self, 0, run->rules.columns * sizeof(uint64_t));
}

void heirs_remove(struct thread *thread)
{
    struct heir *heir = thread->heir;

    if (!heir)
        return;
    array_each (frame, &heir->frames) {
        struct call_with_heirs *call = frame->is_first ? call_of(heir, frame) : NULL;
        for (size_t i = 0; call && i < call->heirs.count; i++)
            if (call->heirs.items[i] == heir)
                call->heirs.items[i] = call->heirs.items[--call->heirs.count];
    }
    array_free(&heir->frames);
    run_free_ledger(heir->credit);
    run_free_ledger(heir->credited);
    free(heir);
    thread->heir = NULL;
}

void heirs_free_calls(struct run *run)
{
    map_each (entry, &run->calls_with_heirs)
        free_call(entry->value);
    map_free(&run->calls_with_heirs);
}
