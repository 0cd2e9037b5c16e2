/* A region's sums and distribution within one ledger. */
#ifndef FNSTAT_COUNT_LEDGER_ACCOUNT_H
#define FNSTAT_COUNT_LEDGER_ACCOUNT_H

#include "count/ledger.h"

/* A thread can be killed between any two instructions, and its ledger is read afterwards. This
 * store comes after all those before it, and before all those after it.
 *
 * An action takes effect with the store that links or unlinks its frame. What comes before that may
 * be done twice, and a call that is yet to be counted after it shows in the frame's `tally`. */
#define PUBLISH(place, value)                                                                      \
    (__atomic_store_n(&(place), value, __ATOMIC_RELEASE), __atomic_signal_fence(__ATOMIC_SEQ_CST))

/* The table of accounts has room for twice the highest region, and so many more. */
enum { SPARE_ACCOUNTS = 8 };

/* NULL marks the ledger as out of memory. */
void *ledger_allocate(struct ledger *ledger, size_t size);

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

#endif
