/* The numbers of a result. Each array has one for each event, and the caller frees it. */
#ifndef FNSTAT_COUNT_TRACER_CELLS_H
#define FNSTAT_COUNT_TRACER_CELLS_H

#include "count/tracer/result/builder.h"

struct call_value *cells_of_call(const struct tally *tally, const struct finished_call *finished);
/* `sums` is NULL for a region that never ran; `account` is NULL for a node of the tree too. */
struct result_cell *cells_of_sums(const struct tally *tally, const struct row *row,
                                  const struct ledger_sums *sums,
                                  const struct ledger_account *account);
/* `places` has the result's row for each of the ledgers' regions. */
void tree_add_to_result(struct tally *tally, const uint32_t *places);

#endif
