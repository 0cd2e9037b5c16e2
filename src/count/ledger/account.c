/* Accounts: a region's sums within one ledger. */
#include "account.h"
#include "asm/divide.h"
#include "distribution.h"

static bool make_room_for(struct ledger *ledger, uint32_t region)
{
    uint32_t room = 2 * region + SPARE_ACCOUNTS;
    struct ledger_account **accounts =
        ledger_allocate(ledger, room * sizeof(struct ledger_account *));

    if (!accounts)
        return false;
    ledger_each_account (account, ledger)
        accounts[account->region] = account;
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
    if (rules->keep_distributions)
        account->distributions = ledger_allocate(ledger, ledger_distribution_count(rules) *
                                                             sizeof *account->distributions);
    account->region = region;
    account->skipping = rules->skip > 0;
    PUBLISH(*(ledger->last_account ? &ledger->last_account->next : &ledger->first_account),
            account);
    ledger->last_account = account;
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

    unsigned __int128 product = (unsigned __int128)count * enabled;
    return product >> 64 >= running ? UINT64_MAX : arch_divide_128(product, running);
}

void account_sample(struct ledger *ledger, struct ledger_account *account)
{
    for (unsigned column = 0; column < ledger_distribution_count(ledger->rules); column++) {
        uint64_t value = ledger_call_value(account, column);
        unsigned times = ledger->rules->enabled_column[column];
        if (times) {
            uint64_t running = ledger_call_value(account, times + 1);
            if (!running)
                continue; /* it was not counted, which is not the same as 0 */
            value = ledger_scale(value, ledger_call_value(account, times), running);
        }
        distribution_add(ledger, &account->distributions[column], value, account->number);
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
        if (into->distributions && from->distributions &&
            column < ledger_distribution_count(ledger->rules))
            distribution_merge(ledger, &into->distributions[column], &from->distributions[column]);
    }
}

void ledger_merge_accounts(struct ledger *into, const struct ledger *from)
{
    ledger_each_account (each, from) {
        struct ledger_account *account = ledger_account(into, each->region);
        if (account)
            account_merge(into, account, each);
    }
}

void ledger_merge(struct ledger *into, const struct ledger *from)
{
    ledger_merge_accounts(into, from);
    ledger_merge_tree(into, NULL, from, 1);
}
