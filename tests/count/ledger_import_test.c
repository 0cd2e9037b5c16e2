/* Copying a ledger out of memory that may be damaged. `make sanitize` makes these tests sharper. */
#include "count/ledger/quick.h"
#include "support/random.h"
#include "support/support.h"

#include <signal.h>
#include <sys/param.h>
#include <x86intrin.h>

enum { REGIONS = 5, COLUMNS = 3, ARENA_BYTES = 1 << 20, TOP_OF_STACK = 0x9000, FRAME_BYTES = 0x40 };

static const struct ledger_rules full_rules = {
    .columns = COLUMNS, .keep_distributions = true, .keep_tree = true};
static const struct ledger_rules quick_rules = {.columns = COLUMNS}, *rules = &full_rules;

/* A ledger, and all the memory that it uses. */
struct arena {
    struct ledger ledger;
    size_t used;
    char bytes[ARENA_BYTES] __attribute__((aligned(16)));
};

static struct arena target, copy, sum;
static size_t target_size; /* out of the damage's reach */

static void *allocate(struct ledger *ledger, size_t size)
{
    struct arena *arena = (struct arena *)ledger;

    size = roundup(size, 16);
    if (size > ARENA_BYTES - arena->used)
        return NULL;
    arena->used += size;
    return memset(arena->bytes + arena->used - size, 0, size);
}

static void *allocate_shared(struct ledger *ledger, size_t size)
{
    if (!ledger->stacks)
        ledger->stacks = allocate(ledger, sizeof *ledger->stacks);
    return allocate(ledger, size);
}

static void empty(struct arena *arena)
{
    static const struct ledger_callbacks callbacks = {.allocate = allocate,
                                                      .allocate_shared = allocate_shared};

    arena->ledger = (struct ledger){.rules = rules, .callbacks = &callbacks};
    arena->used = 0;
}

/* Random calls, of which at least two are left open. */
static void run_target(uint64_t *random)
{
    uint64_t depth = 0;

    empty(&target);
    for (int step = 0; step < 60 || depth < 2; step++) {
        bool enters = depth == 0 || random_below(random, 2);
        struct probe_action action = {.region = random_below(random, REGIONS),
                                      .op = enters ? PROBE_ENTER : PROBE_RETURN};
        ledger_apply(&target.ledger, action,
                     TOP_OF_STACK - FRAME_BYTES * (enters ? ++depth : depth--));
        if (depth)
            ledger_advance(&target.ledger, (uint64_t[COLUMNS]){random_below(random, 200), 1});
    }
    target_size = offsetof(struct arena, bytes) + target.used;
}

static bool fetch(const struct ledger_source *source, const void *from, void *to, size_t size)
{
    uintptr_t offset = (uintptr_t)from - (uintptr_t)&target;

    if (offset > source->bytes || size > source->bytes - offset)
        return false;
    memcpy(to, from, size);
    return true;
}

static bool import(void)
{
    empty(&copy);
    return ledger_import(&copy.ledger,
                         &(struct ledger_source){&target.ledger, fetch, target_size, REGIONS});
}

static void assert_same_account(const struct ledger_account *a, const struct ledger_account *b)
{
    assert_int_equal(a->calls, b->calls);
    assert_memory_equal(a->endings, b->endings, sizeof a->endings);
    for (unsigned column = 0; column < COLUMNS; column++) {
        assert_int_equal(a->sums[column].total, b->sums[column].total);
        assert_int_equal(a->sums[column].self, b->sums[column].self);
        assert_int_equal(ledger_percentile(&a->distributions[column], 50),
                         ledger_percentile(&b->distributions[column], 50));
    }
}

static void a_copy_finishes_as_the_original_does(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        run_target(&random);
        assert_true(import());
        ledger_finish(&target.ledger, LEDGER_UNFINISHED);
        ledger_finish(&copy.ledger, LEDGER_UNFINISHED);
        for (uint32_t region = 0; region < MIN(REGIONS, target.ledger.account_room); region++)
            if (target.ledger.accounts[region])
                assert_same_account(target.ledger.accounts[region], copy.ledger.accounts[region]);

        const struct ledger_node *twin = copy.ledger.first_node;
        for (const struct ledger_node *node = target.ledger.first_node; node; node = node->next) {
            assert_int_equal(twin->parent_number, node->parent_number);
            assert_int_equal(twin->calls, node->calls);
            assert_memory_equal(twin->self, node->self, COLUMNS * sizeof node->self[0]);
            twin = twin->next;
        }
        assert_null(twin);
    }
}

static void rings_and_wild_pointers_are_refused(void **state)
{
    uint64_t random = 1;

    (void)state;
    run_target(&random);
    target.ledger.top->below->below = target.ledger.top;
    assert_false(import());
    run_target(&random);
    target.ledger.last_node->next = target.ledger.first_node;
    assert_false(import());
    run_target(&random);
    target.ledger.top->account = (void *)&sum;
    assert_false(import());
    run_target(&random);
    target.ledger.account_room = UINT32_MAX;
    assert_false(import());
}

/* Mostly of words that are in use, and with values that look right: small, or a pointer. */
static void damage(uint64_t *random)
{
    char *memory = (char *)&target;
    size_t words = target_size / sizeof(uint64_t), at = 0;
    uint64_t word = 0;

    for (int tries = 0; tries < 8 && !word; tries++) {
        at = random_below(random, words) * sizeof word;
        memcpy(&word, memory + at, sizeof word);
    }
    uint64_t values[] = {0, word + 1, UINT64_MAX, (uintptr_t)memory, 0};
    values[3] += random_below(random, words) * sizeof word;
    values[4] = random_next(random);
    memcpy(memory + at, &values[random_below(random, COUNT_OF(values))], sizeof word);
}

static void use_as_the_engine_does(void)
{
    ledger_advance(&copy.ledger, (uint64_t[COLUMNS]){10, 1});
    ledger_finish(&copy.ledger, LEDGER_UNFINISHED);
    assert_false(ledger_is_open(&copy.ledger));
    empty(&sum);
    ledger_merge(&sum.ledger, &copy.ledger);
    for (uint32_t region = 0; region < sum.ledger.account_room; region++) {
        const struct ledger_account *account = sum.ledger.accounts[region];
        assert_true(!account || region < REGIONS);
        if (account && account->distributions[0].samples)
            (void)ledger_percentile(&account->distributions[0], 99);
    }
}

static void damaged_memory_is_refused_or_safe_to_use(void **state)
{
    enum { SEEDS = 20000 };
    unsigned accepted = 0;

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed;
        run_target(&random);
        for (uint64_t count = 1 + seed % 4; count > 0; count--)
            damage(&random);
        if (import()) {
            accepted++;
            use_as_the_engine_does();
        }
    }
    assert_in_range(accepted, SEEDS / 20, SEEDS - SEEDS / 20); /* both ways were tried */
}

/* ---- Suspended stacks ---- */

/* Leaves random calls suspended, and returns the first of their frames. */
static struct ledger_suspended *suspend_target(uint64_t *random)
{
    run_target(random);
    assert_true(ledger_take_jump(
        &target.ledger,
        (struct ledger_jump){.kind = LEDGER_BY_SWAP, .from = 0x1000, .to = 0x100000}));
    target_size = offsetof(struct arena, bytes) + target.used;
    for (struct ledger_bucket *bucket = target.ledger.stacks->buckets;; bucket++)
        if (bucket->slots[0].stack_pointer)
            return bucket->slots[0].frames;
}

static bool import_stacks(void)
{
    empty(&copy);
    return ledger_import_stacks(
        &copy.ledger, &(struct ledger_source){target.ledger.stacks, fetch, target_size, REGIONS});
}

static void each_suspended_call_ends_once_as_unfinished(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t random = seed;
        suspend_target(&random);
        assert_false(ledger_is_open(&target.ledger));
        assert_true(import_stacks());
        ledger_merge(&copy.ledger, &target.ledger);
        for (uint32_t region = 0; region < REGIONS; region++) {
            const struct ledger_account *account = ledger_account(&copy.ledger, region);
            assert_int_equal(account->endings[LEDGER_RETURNED] +
                                 account->endings[LEDGER_UNFINISHED],
                             account->calls);
        }
    }
}

static void a_damaged_table_of_stacks_is_refused(void **state)
{
    uint64_t random = 1;
    struct ledger_suspended *first = suspend_target(&random);

    (void)state;
    first->above->above = first;
    assert_false(import_stacks());
    suspend_target(&random)->above = (void *)&sum;
    assert_false(import_stacks());
    suspend_target(&random)->region = REGIONS;
    assert_false(import_stacks());
    suspend_target(&random);
    target.ledger.stacks->buckets[0].next = target.ledger.stacks->buckets;
    assert_false(import_stacks());
}

/* ---- A kill at every instruction ---- */

/* What the result would say if the thread ended now. */
struct verdict {
    uint64_t calls[REGIONS], unfinished[REGIONS], totals[REGIONS][COLUMNS];
    uint64_t is_sound;
};

enum { MOST_STEPS = 1 << 14, TRAP_FLAG = 0x100 };
static struct verdict verdicts[MOST_STEPS];
static volatile size_t step_count;

static struct verdict verdict_now(void)
{
    target_size = offsetof(struct arena, bytes) + target.used;

    struct verdict verdict = {.is_sound = import()};
    if (!verdict.is_sound)
        return verdict;
    ledger_finish(&copy.ledger, LEDGER_UNFINISHED);
    for (uint32_t region = 0; region < REGIONS; region++) {
        const struct ledger_account *account = account_find(&copy.ledger, region);
        if (!account)
            continue;
        verdict.calls[region] = account->calls;
        verdict.unfinished[region] = account->endings[LEDGER_UNFINISHED];
        for (unsigned column = 0; column < COLUMNS; column++)
            verdict.totals[region][column] = account->sums[column].total;
        verdict.is_sound &= account->outermost_calls <= account->calls &&
                            (!account->distributions ||
                             account->distributions[0].samples <= account->outermost_calls);
    }
    return verdict;
}

/* It interrupts nothing but the ledger, which has no state outside its arena. */
static void on_step(int signal)
{
    (void)signal;
    if (step_count < MOST_STEPS)
        verdicts[step_count++] = verdict_now();
}

/* Not inlined, so that nothing of the action is moved past it. */
static __attribute__((noinline)) void set_stepping(bool is_on)
{
    __writeeflags(is_on ? __readeflags() | TRAP_FLAG : __readeflags() & ~(uint64_t)TRAP_FLAG);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void apply_in_steps(struct probe_action action, uint64_t frame)
{
    struct verdict before = verdict_now();

    step_count = 0;
    set_stepping(true);
    if (rules != &quick_rules ||
        !quick_apply(&target.ledger, (struct quick_columns){1, COLUMNS - 1}, action, frame))
        ledger_apply(&target.ledger, action, frame);
    set_stepping(false);

    struct verdict after = verdict_now();
    assert_true(after.is_sound);
    assert_in_range(step_count, 10, MOST_STEPS - 1);
    for (size_t step = 0; step < step_count; step++)
        if (memcmp(&verdicts[step], &before, sizeof before) != 0 &&
            memcmp(&verdicts[step], &after, sizeof after) != 0)
            fail_msg("action %d is half done after %zu of %zu steps", action.op, step, step_count);
}

static void kill_everywhere(const struct ledger_rules *with)
{
    enum { ACTIONS = 40, REGIONS_USED = 2, DEEPEST = 3 };
    uint64_t random = 1, depth = 0;
    struct sigaction former;

    rules = with;
    empty(&target);
    assert_int_equal(sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_step}, &former), 0);
    for (int i = 0; i < ACTIONS; i++) {
        bool enters = depth == 0 || (depth < DEEPEST && random_below(&random, 2));
        apply_in_steps((struct probe_action){.region = random_below(&random, REGIONS_USED),
                                             .op = enters ? PROBE_ENTER : PROBE_RETURN},
                       TOP_OF_STACK - FRAME_BYTES * (enters ? ++depth : depth--));
        if (depth && with == &quick_rules)
            quick_advance(&target.ledger, (struct quick_columns){1, COLUMNS - 1}, 100, 1);
        else
            ledger_advance(&target.ledger, (uint64_t[COLUMNS]){100, 100, 1});
    }
    assert_int_equal(sigaction(SIGTRAP, &former, NULL), 0);
    rules = &full_rules;
}

static void a_kill_leaves_an_action_undone_or_done(void **state)
{
    (void)state;
    kill_everywhere(&full_rules);
}

static void a_kill_leaves_a_short_cut_undone_or_done(void **state)
{
    (void)state;
    kill_everywhere(&quick_rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_finishes_as_the_original_does),
        cmocka_unit_test(rings_and_wild_pointers_are_refused),
        cmocka_unit_test(damaged_memory_is_refused_or_safe_to_use),
        cmocka_unit_test(each_suspended_call_ends_once_as_unfinished),
        cmocka_unit_test(a_damaged_table_of_stacks_is_refused),
        cmocka_unit_test(a_kill_leaves_an_action_undone_or_done),
        cmocka_unit_test(a_kill_leaves_a_short_cut_undone_or_done),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
