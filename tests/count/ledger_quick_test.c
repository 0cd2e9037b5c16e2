/* The agent's short cuts must leave a ledger just as the full actions would. */
#include "count/ledger/quick.h"
#include "support/random.h"
#include "support/support.h"

enum { WALL, CLOCK, EVENTS, COST, COLUMNS };
enum { REGIONS = 4, DEPTHS = 6, FRAME_BYTES = 1024, ACTIONS = 400, SEEDS = 300 };

static void *allocate(struct ledger *ledger, size_t size)
{
    (void)ledger;
    return keep(must_alloc(size, 1));
}

static const struct ledger_rules rules = {.columns = COLUMNS};
static const struct ledger_callbacks callbacks = {.allocate = allocate};
static const struct quick_columns columns = {CLOCK, COST};

static void pass_time(uint64_t *random, struct ledger *full, struct ledger *quick)
{
    uint64_t time = random_below(random, 100), cost = random_below(random, 30);
    uint64_t gains[COLUMNS] = {time, time, random_below(random, 8) == 0, cost};

    ledger_advance(full, gains);
    if (gains[EVENTS])
        ledger_advance(quick, gains);
    else if (ledger_is_open(quick))
        quick_advance(quick, columns, time, cost);
}

static void assert_same_accounts(const struct ledger *full, const struct ledger *quick)
{
    for (uint32_t region = 0; region < REGIONS; region++) {
        const struct ledger_account *wanted = account_find(full, region);
        const struct ledger_account *found = account_find(quick, region);
        assert_int_equal(!wanted, !found);
        if (!wanted || !found)
            continue;
        assert_int_equal(found->calls, wanted->calls);
        assert_int_equal(found->outermost_calls, wanted->outermost_calls);
        assert_int_equal(found->short_calls, wanted->short_calls);
        assert_memory_equal(found->endings, wanted->endings, sizeof wanted->endings);
        for (unsigned column = 0; column < COLUMNS; column++) {
            assert_int_equal(found->sums[column].total, wanted->sums[column].total);
            assert_int_equal(found->sums[column].self, wanted->sums[column].self);
        }
    }
}

static void short_cuts_change_no_number(void **state)
{
    static const enum probe_op ops[] = {
        PROBE_ENTER,  PROBE_ENTER,       PROBE_ENTER_LOOP, PROBE_RETURN, PROBE_RETURN,
        PROBE_RETURN, PROBE_RETURNED_TO, PROBE_TAIL,       PROBE_OPEN,   PROBE_PAUSE,
        PROBE_RESUME, PROBE_CLOSE,       PROBE_COUNT,
    };
    uint64_t short_cuts = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t random = seed;
        struct ledger full = {.rules = &rules, .callbacks = &callbacks}, quick = full;
        for (unsigned i = 0; i < ACTIONS; i++) {
            struct probe_action action = {(uint32_t)random_below(&random, REGIONS),
                                          (uint32_t)random_below(&random, 2),
                                          ops[random_below(&random, COUNT_OF(ops))]};
            uint64_t frame = (1 + random_below(&random, DEPTHS)) * FRAME_BYTES;
            if (full.top && action.op >= PROBE_TAIL && random_below(&random, 4))
                frame = full.top->address;
            pass_time(&random, &full, &quick);
            ledger_apply(&full, action, frame);
            if (quick_apply(&quick, columns, action, frame))
                short_cuts++;
            else
                ledger_apply(&quick, action, frame);
        }
        ledger_finish(&full, LEDGER_UNFINISHED);
        ledger_finish(&quick, LEDGER_UNFINISHED);
        assert_same_accounts(&full, &quick);
        assert_true(ledger_adds_up(&quick));
    }
    assert_true(short_cuts > SEEDS * ACTIONS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(short_cuts_change_no_number)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
