/* The numbers of a result. Each array has one for each event, and the caller frees it. */
#pragma once

#include "count/tracer/blocking_calls/restarts.h"
#include "model/count_result.h"

struct call_value *cells_of_call(const struct run *run, const struct restarts *restarts,
                                 const struct finished_call *finished);
/* `sums` is NULL for a region that never ran; `account` is NULL for a node of the tree too. */
struct result_cell *cells_of_sums(const struct run *run, const struct restarts *restarts,
                                  const struct row *row, const struct ledger_sums *sums,
                                  const struct ledger_account *account);
