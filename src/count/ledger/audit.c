/* Each number in a ledger is tied to others, so that damage to one of them shows. */
#include "account.h"
#include "distribution.h"

/* No run has the time for more, and most stray words are larger. */
static const uint64_t MOST_CALLS = (uint64_t)1 << 44;

static bool distribution_adds_up(const struct ledger_distribution *distribution, uint64_t calls,
                                 uint64_t most)
{
    return distribution_count(distribution) == distribution->samples &&
           distribution->samples <= calls && distribution->max <= most &&
           distribution->max_call < MOST_CALLS;
}

static bool account_adds_up(const struct ledger *ledger, const struct ledger_account *account)
{
    bool ok = account->calls < MOST_CALLS;

    for (unsigned ending = 0; ending < LEDGER_ENDINGS; ending++)
        ok &= account->endings[ending] < MOST_CALLS;
    for (unsigned column = 0; column < ledger->rules->columns; column++) {
        const struct ledger_sums *sums = &account->sums[column];
        bool may_exceed_total = ledger->rules->enabled_column[column] || ledger->has_shared_calls;
        ok &= sums->self <= sums->total && sums->total <= ledger->now[column];
        ok &= !account->distributions || column >= ledger_distribution_count(ledger->rules) ||
              distribution_adds_up(&account->distributions[column], account->outermost_calls,
                                   may_exceed_total ? UINT64_MAX : sums->total);
    }
    return ok;
}

/* A column past the last stands for the calls. */
static bool column_adds_up(const struct ledger *ledger, unsigned column)
{
    bool is_calls = column == ledger->rules->columns;
    uint64_t in_accounts = 0, in_nodes = 0;

    ledger_each_account (account, ledger)
        in_accounts += is_calls ? account->calls : account->sums[column].self;
    for (const struct ledger_node *node = ledger->first_node; node; node = node->next)
        in_nodes += is_calls ? node->calls : node->self[column];
    return (!ledger->rules->keep_tree || in_nodes == in_accounts) &&
           (is_calls || ledger->rules->skip || ledger->is_inheritor ||
            in_accounts == ledger->now[column]);
}

bool ledger_adds_up(const struct ledger *ledger)
{
    bool ok = true;

    ledger_each_account (account, ledger)
        ok &= account_adds_up(ledger, account);
    for (unsigned column = 0; column <= ledger->rules->columns; column++)
        ok &= column_adds_up(ledger, column);
    return ok;
}
