/* A region's sums and distribution within one ledger. */
#ifndef FNSTAT_LEDGER_ACCOUNT_H
#define FNSTAT_LEDGER_ACCOUNT_H

#include "ledger.h"

/* NULL marks the ledger as out of memory. */
void *ledger_allocate(struct ledger *ledger, size_t size);

static inline struct ledger_account *account_find(const struct ledger *ledger, uint32_t region)
{
    return region < ledger->account_room ? ledger->accounts[region] : NULL;
}

/* Makes the account of a region that has none. NULL if memory ran out. */
struct ledger_account *account_new(struct ledger *ledger, uint32_t region);
/* Adds the call that has just ended to the distributions. */
void account_sample(struct ledger *ledger, struct ledger_account *account);

#endif
