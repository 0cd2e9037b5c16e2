/* A region's sums and distribution within one ledger. */
#pragma once

#include "storage.h"

/* The table of accounts has room for twice the highest region, and so many more. */
enum { SPARE_ACCOUNTS = 8 };

static inline struct ledger_account *account_find(const struct ledger *ledger, uint32_t region)
{
    return region < ledger->account_room ? ledger->accounts[region] : NULL;
}

static inline void account_open_column(const struct ledger *ledger, struct ledger_account *account,
                                       uint32_t column)
{
    account->sums[column].outside = ledger->now[column] - account->sums[column].total;
}

static inline void account_close_column(const struct ledger *ledger, struct ledger_account *account,
                                        uint32_t column)
{
    account->sums[column].total = ledger->now[column] - account->sums[column].outside;
}

/* Makes the account of a region that has none. NULL if memory ran out. */
struct ledger_account *account_new(struct ledger *ledger, uint32_t region);
/* Adds the call that has just ended to the distributions. */
void account_sample(struct ledger *ledger, struct ledger_account *account);
