/* Copying a ledger out of memory that the target can write.
 *
 * Each record is fetched once and then checked, so it does not matter if it changes meanwhile.
 * Pointers in a fetched record are only ever passed back to `fetch`. */
#include "distribution.h"
#include "frames.h"

struct import {
    struct ledger *into;
    const struct ledger_source *source;
    struct ledger_node **nodes; /* by number */
    uint32_t node_count;
};

static bool fetch(const struct import *import, const void *from, void *to, size_t size)
{
    return import->source->fetch(import->source, from, to, size);
}

/* What follows a record, without doing arithmetic on a pointer that may be wild. */
static const void *past(const void *record, size_t offset)
{
    return (const void *)((uintptr_t)record + offset);
}

static bool is_boolean(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool import_distribution(const struct import *import, const void *from,
                                struct ledger_distribution *into)
{
    struct ledger_distribution distribution;
    struct ledger_histogram head;

    if (!fetch(import, from, &distribution, sizeof distribution) ||
        (distribution.samples && distribution.min > distribution.max))
        return false;
    *into = (struct ledger_distribution){distribution.samples, distribution.min, distribution.max,
                                         distribution.max_call, NULL};
    if (!distribution.histogram)
        return true;
    if (fetch(import, distribution.histogram, &head, sizeof head))
        into->histogram = histogram_new(import->into, head.size_bits);
    if (!into->histogram)
        return false;
    into->histogram->used = head.used;
    return fetch(import, past(distribution.histogram, sizeof head), into->histogram->slots,
                 histogram_size(&head) * sizeof(uint64_t));
}

static bool import_account(const struct import *import, const void *from, uint32_t region)
{
    unsigned columns = import->into->rules->columns;
    struct ledger_account *account =
        region < import->source->regions ? account_new(import->into, region) : NULL;

    if (!account)
        return false;

    struct ledger_distribution *own_distributions = account->distributions;
    bool ok = fetch(import, from, account, sizeof *account + columns * sizeof account->sums[0]);
    const void *distributions = account->distributions;
    account->distributions = own_distributions;
    account->next = NULL;
    account->depth = 0; /* until its frames are counted */
    ok = ok && account->region == region && is_boolean(&account->in_call) &&
         is_boolean(&account->skipping) &&
         (import->into->has_shared_calls || account->outermost_calls <= account->calls) &&
         account->short_calls <= account->outermost_calls + 1;
    for (unsigned column = 0;
         ok && own_distributions && column < ledger_distribution_count(import->into->rules);
         column++)
        ok = import_distribution(import, past(distributions, column * sizeof *own_distributions),
                                 &own_distributions[column]);
    return ok;
}

/* The list cannot go round, as no region may come twice. It must not have been cut short either;
 * its last may be one that the thread was killed in making. */
static bool import_accounts(const struct import *import, const struct ledger *ledger)
{
    struct ledger_account account;
    bool has_last = !ledger->last_account;

    for (const void *from = ledger->first_account; from; from = account.next) {
        if (!fetch(import, from, &account, sizeof account) ||
            account_find(import->into, account.region) ||
            !import_account(import, from, account.region))
            return false;
        has_last |= from == ledger->last_account;
    }
    return has_last && ledger->account_room <= 2 * import->source->regions + SPARE_ACCOUNTS;
}

static bool import_nodes(struct import *import, const void *from)
{
    size_t most = import->source->bytes / sizeof(struct ledger_node);
    size_t self_size = import->into->rules->columns * sizeof(uint64_t);
    struct ledger_node node;

    if (!from)
        return true;
    import->nodes = ledger_allocate(import->into, (most + 1) * sizeof(struct ledger_node *));
    for (; from && import->nodes; from = node.next) {
        if (import->node_count == most || !fetch(import, from, &node, sizeof node) ||
            node.number != ++import->node_count || node.parent_number >= node.number ||
            !account_find(import->into, node.region))
            return false;
        struct ledger_node *own =
            ledger_node(import->into, import->nodes[node.parent_number], node.region);
        if (!own || !fetch(import, past(from, sizeof node), own->self, self_size))
            return false;
        own->calls = node.calls;
        import->nodes[node.number] = own;
    }
    return import->nodes;
}

/* Turns the pointers of a fetched frame into our own. */
static bool relink_frame(const struct import *import, struct ledger_frame *frame)
{
    struct ledger_account account;
    struct ledger_node node = {0};

    if (!fetch(import, frame->account, &account, sizeof account) ||
        (frame->node && !fetch(import, frame->node, &node, sizeof node)))
        return false;
    frame->account = account_find(import->into, account.region);
    if (!frame->account || node.number > import->node_count || !is_boolean(&frame->has_left) ||
        !is_boolean(&frame->is_continuation))
        return false;
    frame->node = node.number ? import->nodes[node.number] : NULL;
    frame->account->depth++;
    return true;
}

static bool import_frames(const struct import *import, const void *from)
{
    struct ledger_frame **link = &import->into->top;

    for (size_t left = import->source->bytes / sizeof **link; from; left--) {
        struct ledger_frame *frame = left ? ledger_allocate(import->into, sizeof *frame) : NULL;
        if (!frame || !fetch(import, from, frame, sizeof *frame) || !relink_frame(import, frame))
            return false;
        from = frame->below;
        frame->below = NULL;
        *link = frame;
        link = &frame->below;
    }
    return true;
}

/* The thread may have been killed between linking a frame and counting its call. */
static void count_top_call(struct ledger_frame *top)
{
    if (top && top->calls_after == top->account->calls + 1)
        top->account->calls++;
}

bool ledger_import(struct ledger *into, const struct ledger_source *source)
{
    struct import import = {into, source, NULL, 0};
    struct ledger ledger;

    if (!fetch(&import, source->ledger, &ledger, sizeof ledger) ||
        (unsigned)ledger.fault > LEDGER_TREE_TOO_LARGE || !is_boolean(&ledger.has_shared_calls))
        return false;
    into->has_shared_calls = ledger.has_shared_calls;
    if (!import_accounts(&import, &ledger) || !import_nodes(&import, ledger.first_node) ||
        !import_frames(&import, ledger.top))
        return false;
    count_top_call(into->top);
    for (unsigned column = 0; column < into->rules->columns; column++)
        into->now[column] = ledger.now[column];
    if (ledger.fault)
        into->fault = ledger.fault;
    return true;
}

/* `budget` counts records down, against chains that go round. */
static bool import_stack(const struct import *import, const void *from, uint64_t delay_ns,
                         size_t *budget)
{
    struct ledger *into = import->into;
    struct ledger_suspended first = {0};
    union {
        struct ledger_suspended frame;
        uint64_t room[sizeof(struct ledger_suspended) / sizeof(uint64_t) + LEDGER_MOST_COLUMNS];
    } copy;

    for (; from; from = copy.frame.above) {
        if (!(*budget)-- || !fetch(import, from, &copy, suspended_size(into)) ||
            copy.frame.region >= import->source->regions)
            return false;
        if (!into->top)
            first = copy.frame;
        suspended_restore(into, &copy.frame);
    }
    suspended_add_wait(into, &first, delay_ns);
    /* One that was to be resumed at an unknown place may have been, unseen. */
    ledger_unwind(into, 0, LEDGER_NO_FRAME, first.is_exact ? LEDGER_UNFINISHED : LEDGER_MISSED);
    return true;
}

bool ledger_import_stacks(struct ledger *into, const struct ledger_source *source)
{
    struct import import = {into, source, NULL, 0};
    size_t budget = source->bytes / sizeof(struct ledger_suspended);
    uint64_t delay_ns = 0;
    struct ledger_bucket bucket;

    if (!fetch(&import, past(source->ledger, offsetof(struct ledger_stacks, delay_ns)), &delay_ns,
               sizeof delay_ns))
        return false;
    for (size_t i = 0; i < LEDGER_STACK_BUCKETS; i++) {
        for (const void *from =
                 past(source->ledger, offsetof(struct ledger_stacks, buckets) + i * sizeof bucket);
             from; from = bucket.next) {
            if (!budget-- || !fetch(&import, from, &bucket, sizeof bucket))
                return false;
            for (unsigned slot = 0; slot < LEDGER_BUCKET_SLOTS; slot++)
                if (bucket.slots[slot].stack_pointer > STACKS_CLAIMED &&
                    !import_stack(&import, bucket.slots[slot].frames, delay_ns, &budget))
                    return false;
        }
    }
    return true;
}
