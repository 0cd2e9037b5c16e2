/* Accounts, and their distributions in logarithmic buckets. */
#include "account.h"

enum { BUCKET_BITS = 5 };
_Static_assert(1 << BUCKET_BITS == LEDGER_BUCKETS, "an octave is split by the leading bits");

void *ledger_allocate(struct ledger *ledger, size_t size)
{
    void *memory = ledger->host->allocate(ledger, size);

    if (!memory)
        ledger->fault = LEDGER_OUT_OF_MEMORY;
    return memory;
}

static bool make_room_for(struct ledger *ledger, uint32_t region)
{
    uint32_t room = 2 * region + 8;
    struct ledger_account **accounts =
        ledger_allocate(ledger, room * sizeof(struct ledger_account *));

    if (!accounts)
        return false;
    for (uint32_t i = 0; i < ledger->account_room; i++)
        accounts[i] = ledger->accounts[i];
    PUBLISH(ledger->accounts, accounts);
    PUBLISH(ledger->account_room, room);
    return true;
}

struct ledger_account *account_new(struct ledger *ledger, uint32_t region)
{
    const struct ledger_rules *rules = ledger->rules;

    if (region >= ledger->account_room && !make_room_for(ledger, region))
        return NULL;

    struct ledger_account *account =
        ledger_allocate(ledger, sizeof *account + rules->columns * sizeof account->sums[0]);
    if (!account)
        return NULL;
    if (rules->keep_spreads)
        account->spreads = ledger_allocate(ledger, rules->columns * sizeof *account->spreads);
    account->region = region;
    account->skipping = rules->skip > 0;
    PUBLISH(ledger->accounts[region], account);
    return account;
}

struct ledger_account *ledger_account(struct ledger *ledger, uint32_t region)
{
    struct ledger_account *account = account_find(ledger, region);

    return account ? account : account_new(ledger, region);
}

uint64_t ledger_total(const struct ledger *ledger, uint32_t region, unsigned column)
{
    const struct ledger_account *account = account_find(ledger, region);

    if (!account)
        return 0;
    return account->depth && !account->skipping
               ? ledger->now[column] - account->sums[column].outside
               : account->sums[column].total;
}

uint64_t ledger_scale(uint64_t count, uint64_t enabled, uint64_t running)
{
    if (running >= enabled)
        return count;

    /* A 128-bit division would need libgcc, which the code inside a target does not have. */
    unsigned __int128 product = (unsigned __int128)count * enabled;
    uint64_t low = (uint64_t)product, high = (uint64_t)(product >> 64);
    if (high >= running)
        return UINT64_MAX;
    __asm__("divq %2" : "+a"(low), "+d"(high) : "r"(running) : "cc");
    return low;
}

uint64_t *account_octave(struct ledger *ledger, struct ledger_spread *spread, unsigned octave)
{
    if (!spread->octaves[octave])
        spread->octaves[octave] = ledger_allocate(ledger, LEDGER_BUCKETS * sizeof(uint64_t));
    return spread->octaves[octave];
}

static void widen(struct ledger_spread *spread, uint64_t min, uint64_t max, uint64_t max_call)
{
    if (!spread->samples || min < spread->min)
        spread->min = min;
    if (!spread->samples || max > spread->max ||
        (max == spread->max && max_call < spread->max_call)) {
        spread->max = max;
        spread->max_call = max_call;
    }
}

static void spread_add(struct ledger *ledger, struct ledger_spread *spread, uint64_t value,
                       uint64_t call)
{
    /* Octave 0 holds 0 to 31, and octave n holds 32 to 63 shifted left by n - 1. */
    unsigned octave = value < LEDGER_BUCKETS ? 0 : 64 - BUCKET_BITS - __builtin_clzll(value);
    uint64_t *buckets = account_octave(ledger, spread, octave);

    if (!buckets)
        return;
    buckets[(value >> (octave ? octave - 1 : 0)) % LEDGER_BUCKETS]++;
    widen(spread, value, value, call);
    spread->samples++;
}

void account_sample(struct ledger *ledger, struct ledger_account *account)
{
    for (unsigned column = 0; column < ledger->rules->columns; column++) {
        uint64_t value = ledger_call_value(account, column);
        unsigned times = ledger->rules->enabled_column[column];
        if (times) {
            uint64_t running = ledger_call_value(account, times + 1);
            if (!running)
                continue; /* it was not counted, which is not the same as 0 */
            value = ledger_scale(value, ledger_call_value(account, times), running);
        }
        spread_add(ledger, &account->spreads[column], value, account->number);
    }
}

static uint64_t bucket_middle(unsigned octave, unsigned bucket)
{
    if (octave == 0)
        return bucket;

    uint64_t width = (uint64_t)1 << (octave - 1);
    return (LEDGER_BUCKETS + bucket) * width + width / 2;
}

uint64_t ledger_percentile(const struct ledger_spread *spread, unsigned percent)
{
    uint64_t rank = spread->samples / 100 * percent + (spread->samples % 100 * percent + 99) / 100;
    uint64_t seen = 0;

    if (rank >= spread->samples)
        return spread->max;
    if (rank <= 1)
        return spread->min;
    for (unsigned octave = 0; octave < LEDGER_OCTAVES; octave++) {
        for (unsigned bucket = 0; spread->octaves[octave] && bucket < LEDGER_BUCKETS; bucket++) {
            seen += spread->octaves[octave][bucket];
            if (seen < rank)
                continue;
            uint64_t middle = bucket_middle(octave, bucket);
            return middle < spread->min ? spread->min : middle > spread->max ? spread->max : middle;
        }
    }
    return spread->max;
}

static void spread_merge(struct ledger *ledger, struct ledger_spread *into,
                         const struct ledger_spread *from)
{
    if (!from->samples)
        return;
    widen(into, from->min, from->max, from->max_call);
    into->samples += from->samples;
    for (unsigned octave = 0; octave < LEDGER_OCTAVES; octave++) {
        uint64_t *buckets = from->octaves[octave] ? account_octave(ledger, into, octave) : NULL;
        for (unsigned bucket = 0; buckets && bucket < LEDGER_BUCKETS; bucket++)
            buckets[bucket] += from->octaves[octave][bucket];
    }
}

static void account_merge(struct ledger *ledger, struct ledger_account *into,
                          const struct ledger_account *from)
{
    into->calls += from->calls;
    into->has_started_goroutines |= from->has_started_goroutines;
    into->outermost_calls += from->outermost_calls;
    into->short_calls += from->short_calls;
    for (unsigned ending = 0; ending < LEDGER_ENDINGS; ending++)
        into->endings[ending] += from->endings[ending];
    if (from->first_ended && (!into->first_ended || from->first_ended < into->first_ended))
        into->first_ended = from->first_ended;
    for (unsigned column = 0; column < ledger->rules->columns; column++) {
        into->sums[column].total += from->sums[column].total;
        into->sums[column].self += from->sums[column].self;
        if (into->spreads && from->spreads)
            spread_merge(ledger, &into->spreads[column], &from->spreads[column]);
    }
}

void ledger_merge_accounts(struct ledger *into, const struct ledger *from)
{
    for (uint32_t region = 0; region < from->account_room; region++) {
        struct ledger_account *account =
            from->accounts[region] ? ledger_account(into, region) : NULL;
        if (account)
            account_merge(into, account, from->accounts[region]);
    }
}

void ledger_merge(struct ledger *into, const struct ledger *from)
{
    ledger_merge_accounts(into, from);
    ledger_merge_tree(into, NULL, from, 1);
}
