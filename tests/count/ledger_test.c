/* The ledger: cases to work out by hand, then random actions against a naive model. */
#include "count/ledger.h"
#include "support/random.h"
#include "support/support.h"

#include <inttypes.h>

enum { OUTER, INNER, THIRD, REGIONS };
enum { TIME, EVENT, ENABLED, RUNNING, COST, COLUMNS };
enum { HIGH = 0x900, MIDDLE = 0x800, LOW = 0x700 }; /* frame addresses */

typedef ARRAY(uint64_t) number_list;

/* A ledger with its callbacks. */
struct book {
    struct ledger ledger;
    struct ledger_rules rules;
    ARRAY(void *) blocks;
    bool is_full;
    number_list call_times[REGIONS];
};

static void *allocate(struct ledger *ledger, size_t size)
{
    struct book *book = (struct book *)ledger;

    if (book->is_full)
        return NULL;
    array_push(&book->blocks, must_alloc(size, 1));
    return book->blocks.items[book->blocks.count - 1];
}

static void call_ended(struct ledger *ledger, const struct ledger_account *account,
                       enum ledger_ending ending)
{
    (void)ending;
    array_push(&((struct book *)ledger)->call_times[account->region],
               ledger_call_value(account, TIME));
}

static struct book *book_open(void)
{
    static const struct ledger_callbacks callbacks = {.allocate = allocate,
                                                      .call_ended = call_ended};
    struct book *book = must_alloc(1, sizeof *book);

    book->rules = (struct ledger_rules){.columns = COLUMNS, .keep_distributions = true};
    book->ledger = (struct ledger){.rules = &book->rules, .callbacks = &callbacks};
    return book;
}

static void book_close(struct book *book)
{
    array_each (block, &book->blocks)
        free(*block);
    array_free(&book->blocks);
    for (size_t region = 0; region < REGIONS; region++)
        array_free(&book->call_times[region]);
    free(book);
}

static void spend(struct book *book, uint64_t time)
{
    ledger_advance(&book->ledger, (uint64_t[COLUMNS]){[TIME] = time});
}

/* Applies an action, and then lets time pass. */
static void act(struct book *book, enum probe_op op, uint32_t region, uint64_t frame, uint64_t time)
{
    ledger_apply(&book->ledger, (struct probe_action){.region = region, .op = op}, frame);
    spend(book, time);
}

static void leave(struct book *book, uint64_t frame, uint64_t time)
{
    act(book, PROBE_RETURN, 0, frame, time);
}

static void call_gaining(struct book *book, const uint64_t *gains)
{
    act(book, PROBE_ENTER, OUTER, HIGH, 0);
    ledger_advance(&book->ledger, gains);
    leave(book, HIGH, 0);
}

static void call_taking(struct book *book, uint64_t time)
{
    call_gaining(book, (uint64_t[COLUMNS]){[TIME] = time});
}

static const struct ledger_account *account_of(const struct book *book, uint32_t region)
{
    assert_true(region < book->ledger.account_room);
    assert_non_null(book->ledger.accounts[region]);
    return book->ledger.accounts[region];
}

#define assert_account(book, region, expected_calls, expected_total, expected_self)                \
    do {                                                                                           \
        assert_int_equal(account_of(book, region)->calls, expected_calls);                         \
        assert_int_equal(account_of(book, region)->sums[TIME].total, expected_total);              \
        assert_int_equal(account_of(book, region)->sums[TIME].self, expected_self);                \
    } while (0)

/* ---- Cases ---- */

static void self_leaves_out_the_regions_inside(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 1);
    act(*state, PROBE_ENTER, INNER, LOW, 20);
    leave(*state, LOW, 300);
    leave(*state, HIGH, 4000);

    assert_account(*state, OUTER, 1, 321, 301);
    assert_account(*state, INNER, 1, 20, 20);
}

static void recursion_adds_to_the_total_once(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 1);
    act(*state, PROBE_ENTER, OUTER, LOW, 20);
    leave(*state, LOW, 300);
    leave(*state, HIGH, 0);

    assert_account(*state, OUTER, 2, 321, 321);
    assert_int_equal(account_of(*state, OUTER)->outermost_calls, 1);
}

static void a_jump_to_the_first_instruction_is_no_call(void **state)
{
    act(*state, PROBE_ENTER_LOOP, OUTER, HIGH, 1);
    act(*state, PROBE_ENTER_LOOP, OUTER, HIGH, 20);
    leave(*state, HIGH, 0);

    assert_account(*state, OUTER, 1, 21, 21);
}

static void a_part_is_a_call_only_when_entered_from_outside(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 1);
    act(*state, PROBE_ENTER_PART, OUTER, LOW, 20);
    leave(*state, LOW, 0);
    leave(*state, HIGH, 0);
    act(*state, PROBE_ENTER_PART, OUTER, LOW, 300);
    leave(*state, LOW, 0);

    assert_account(*state, OUTER, 2, 321, 321);
}

static void go_round_the_ring(struct book *book, unsigned rounds)
{
    for (unsigned round = 0; round < rounds; round++) {
        act(book, PROBE_ENTER, OUTER, HIGH, 1);
        act(book, PROBE_TAIL, 0, HIGH, 0);
        act(book, PROBE_ENTER, INNER, HIGH, 10);
        act(book, PROBE_TAIL, 0, HIGH, 0);
    }
}

static void a_ring_of_tail_calls_takes_no_more_memory(void **state)
{
    struct book *book = *state;

    go_round_the_ring(book, 2);
    size_t blocks = book->blocks.count;
    go_round_the_ring(book, 998);
    assert_int_equal(book->blocks.count, blocks);
    leave(book, HIGH, 0);

    assert_account(book, OUTER, 1000, 11000, 1000);
    assert_account(book, INNER, 1000, 11000 - 1, 10000);
    assert_int_equal(account_of(book, INNER)->endings[LEDGER_RETURNED], 1000);
}

static void a_call_that_outlasts_its_caller_had_an_unseen_end(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 1);
    act(*state, PROBE_ENTER, INNER, LOW, 20);
    leave(*state, HIGH, 300);

    assert_account(*state, OUTER, 1, 21, 1);
    assert_account(*state, INNER, 1, 20, 20);
    assert_int_equal(account_of(*state, OUTER)->endings[LEDGER_RETURNED], 1);
    assert_int_equal(account_of(*state, INNER)->endings[LEDGER_MISSED], 1);
}

static void unwinding_spares_the_frames_outside_its_range(void **state)
{
    struct book *book = *state;

    act(book, PROBE_ENTER, OUTER, HIGH, 1);
    act(book, PROBE_ENTER, INNER, MIDDLE, 20);
    act(book, PROBE_ENTER, THIRD, LOW, 300);
    ledger_unwind(&book->ledger, LOW, MIDDLE, LEDGER_UNWOUND);
    spend(book, 4000);
    ledger_finish(&book->ledger, LEDGER_UNFINISHED);

    assert_account(book, INNER, 1, 320, 20);
    assert_int_equal(account_of(book, INNER)->endings[LEDGER_UNWOUND], 1);
    assert_account(book, OUTER, 1, 4321, 1);
    assert_int_equal(account_of(book, THIRD)->endings[LEDGER_UNFINISHED], 1);
}

static void a_frame_entered_again_had_an_unseen_end(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 1);
    call_taking(*state, 20);

    assert_account(*state, OUTER, 2, 21, 21);
    assert_int_equal(account_of(*state, OUTER)->endings[LEDGER_MISSED], 1);
}

static void a_paused_call_goes_on_without_the_gap(void **state)
{
    act(*state, PROBE_ENTER, OUTER, HIGH, 0);
    act(*state, PROBE_OPEN, INNER, HIGH, 1);
    act(*state, PROBE_PAUSE, INNER, HIGH, 20);
    act(*state, PROBE_RESUME, INNER, HIGH, 300);
    act(*state, PROBE_CLOSE, INNER, HIGH, 0);

    assert_account(*state, INNER, 1, 301, 301);
    assert_int_equal(account_of(*state, INNER)->distributions[TIME].min, 301);
}

static void a_span_outlasts_the_function_that_opened_it(void **state)
{
    act(*state, PROBE_OPEN_SPAN, OUTER, LOW, 1);
    leave(*state, LOW, 20);
    act(*state, PROBE_OPEN_SPAN, OUTER, MIDDLE, 300);
    act(*state, PROBE_CLOSE_SPAN, OUTER, HIGH, 4000);

    assert_account(*state, OUTER, 1, 321, 321);
}

static void skipped_calls_leave_no_trace(void **state)
{
    struct book *book = *state;

    book->rules.skip = 2;
    call_taking(book, 4000);
    call_taking(book, 300);
    call_taking(book, 20);
    call_taking(book, 1);

    assert_account(book, OUTER, 2, 21, 21);
    assert_int_equal(account_of(book, OUTER)->distributions[TIME].max, 20);
    assert_int_equal(account_of(book, OUTER)->distributions[TIME].max_call, 3);
}

static void a_call_is_short_up_to_twice_the_probes_cost(void **state)
{
    call_gaining(*state, (uint64_t[COLUMNS]){[TIME] = 20, [COST] = 10});
    call_gaining(*state, (uint64_t[COLUMNS]){[TIME] = 21, [COST] = 10});

    assert_int_equal(account_of(*state, OUTER)->short_calls, 1);
}

static void each_call_is_scaled_by_its_own_turn(void **state)
{
    struct book *book = *state;

    book->rules.enabled_column[EVENT] = ENABLED;
    call_gaining(book, (uint64_t[COLUMNS]){[EVENT] = 10, [ENABLED] = 8, [RUNNING] = 2});
    call_gaining(book, (uint64_t[COLUMNS]){[EVENT] = 15, [ENABLED] = 8, [RUNNING] = 8});
    call_gaining(book, (uint64_t[COLUMNS]){[EVENT] = 0, [ENABLED] = 8, [RUNNING] = 0});

    const struct ledger_distribution *distribution = &account_of(book, OUTER)->distributions[EVENT];
    assert_int_equal(distribution->samples, 2);
    assert_int_equal(distribution->min, 15);
    assert_int_equal(distribution->max, 40);
}

static void scaling_does_not_overflow(void **state)
{
    (void)state;
    assert_int_equal(ledger_scale(1ULL << 60, 3ULL << 40, 1ULL << 40), 3ULL << 60);
    assert_int_equal(ledger_scale(1ULL << 63, 2, 1), UINT64_MAX);
    assert_int_equal(ledger_scale(7, 10, 11), 7);
}

static void running_out_of_memory_is_a_fault(void **state)
{
    struct book *book = *state;

    act(book, PROBE_ENTER, OUTER, HIGH, 1);
    assert_int_equal(book->ledger.fault, LEDGER_SOUND);
    book->is_full = true;
    act(book, PROBE_ENTER, OUTER, MIDDLE, 20);
    act(book, PROBE_ENTER, INNER, LOW, 300);
    ledger_finish(&book->ledger, LEDGER_UNFINISHED);

    assert_int_equal(book->ledger.fault, LEDGER_OUT_OF_MEMORY);
    assert_int_equal(account_of(book, OUTER)->sums[TIME].total, 321);
}

/* ---- The model ----
 * It keeps every visit in one list, searches all of it each time, and adds each gain to each open
 * region as it comes. The ledger folds frames, ends searches early and takes differences. */

enum { SEEDS = 300, STEPS = 1500, PIECES = 2, FRAMES = 5, FRAME_SIZE = 16 };

struct visit {
    uint32_t region, piece;
    uint64_t frame;
    bool is_call, has_left;
    uint64_t folded_calls;
};

struct model_region {
    uint64_t number, calls, total, self, call_time;
    uint64_t endings[LEDGER_ENDINGS];
    bool in_call, is_continued;
    number_list call_times;
};

struct model {
    uint64_t skip;
    ARRAY(struct visit) visits;
    struct model_region regions[REGIONS];
};

static bool model_is_open(const struct model *model, uint32_t region)
{
    array_each (visit, &model->visits)
        if (visit->region == region)
            return true;
    return false;
}

static bool model_counts(const struct model *model, uint32_t region)
{
    return !model->skip || model->regions[region].is_continued ||
           model->regions[region].number > model->skip;
}

static void model_spend(struct model *model, uint64_t time)
{
    for (uint32_t region = 0; region < REGIONS; region++) {
        if (!model_is_open(model, region) || !model_counts(model, region))
            continue;
        model->regions[region].total += time;
        model->regions[region].call_time += time;
        if (model->visits.items[model->visits.count - 1].region == region)
            model->regions[region].self += time;
    }
}

static void model_end_call_unless_open(struct model *model, uint32_t region)
{
    struct model_region *sums = &model->regions[region];

    if (model_is_open(model, region))
        return;
    if (sums->in_call && model_counts(model, region))
        array_push(&sums->call_times, sums->call_time);
    sums->in_call = false;
    sums->call_time = 0;
}

static void model_count_call(struct model *model, uint32_t region)
{
    model_end_call_unless_open(model, region);
    if (!model_is_open(model, region)) {
        model->regions[region].number++;
        model->regions[region].in_call = true;
        model->regions[region].is_continued = false;
    }
    model->regions[region].calls += model_counts(model, region);
}

static void model_pause(struct model *model, struct visit *visit)
{
    const struct visit *last = &model->visits.items[--model->visits.count];

    memmove(visit, visit + 1, (size_t)(last - visit) * sizeof *visit);
}

static void model_close(struct model *model, struct visit *visit, enum ledger_ending ending)
{
    uint32_t region = visit->region;

    model->regions[region].endings[ending] +=
        model_counts(model, region) ? visit->is_call + visit->folded_calls : 0;
    model_pause(model, visit);
    model_end_call_unless_open(model, region);
}

static void model_unwind(struct model *model, uint64_t low, uint64_t high,
                         enum ledger_ending ending)
{
    for (size_t i = model->visits.count; i-- > 0;)
        if (low < model->visits.items[i].frame && model->visits.items[i].frame <= high)
            model_close(model, &model->visits.items[i], ending);
}

static void model_return(struct model *model, uint64_t frame)
{
    size_t after = model->visits.count;

    while (after && model->visits.items[after - 1].frame != frame)
        after--;
    for (size_t i = model->visits.count; after && i-- > after;)
        if (model->visits.items[i].frame != LEDGER_NO_FRAME)
            model_close(model, &model->visits.items[i], LEDGER_MISSED);
    model_unwind(model, frame - 1, frame, LEDGER_RETURNED);
}

static struct visit *model_find(const struct model *model, struct visit wanted)
{
    array_each (visit, &model->visits)
        if (visit->region == wanted.region && visit->piece == wanted.piece &&
            visit->frame == wanted.frame && !visit->has_left)
            return visit;
    return NULL;
}

static void model_enter(struct model *model, struct visit visit)
{
    if (visit.is_call)
        model_count_call(model, visit.region);
    array_push(&model->visits, visit);
}

static void model_apply_to_open(struct model *model, enum probe_op op, struct visit *open)
{
    struct visit again = {open->region, open->piece, open->frame, .is_call = true};

    if (op == PROBE_PAUSE || op == PROBE_REOPEN || op == PROBE_COUNT)
        model_pause(model, open);
    else if (op == PROBE_CLOSE || op == PROBE_CLOSE_SPAN)
        model_close(model, open, LEDGER_RETURNED);
    else if (op == PROBE_ABANDON || op == PROBE_ENTER)
        model_close(model, open, op == PROBE_ENTER ? LEDGER_MISSED : LEDGER_UNWOUND);
    if (op == PROBE_ENTER || op == PROBE_REOPEN || op == PROBE_COUNT)
        model_enter(model, again);
}

static void model_apply_to_closed(struct model *model, enum probe_op op, struct visit visit)
{
    if (op == PROBE_COUNT) {
        model_count_call(model, visit.region);
    } else if (op == PROBE_CONTINUE) {
        model_end_call_unless_open(model, visit.region);
        model->regions[visit.region].is_continued |= !model_is_open(model, visit.region);
        array_push(&model->visits, visit);
    } else if (op == PROBE_RESUME) {
        visit.is_call = model->regions[visit.region].in_call;
        array_push(&model->visits, visit);
    } else if (op >= PROBE_ENTER && op <= PROBE_REOPEN) {
        visit.is_call = op != PROBE_ENTER_PART || !model_is_open(model, visit.region);
        model_enter(model, visit);
    }
}

/* In a ring of tail calls, a piece's last visit stands for the earlier ones. */
static void model_leave_by_tail_call(struct model *model, uint64_t frame)
{
    array_each (visit, &model->visits)
        visit->has_left |= visit->frame == frame;
    for (size_t i = model->visits.count; i-- > 0;) {
        struct visit *visit = &model->visits.items[i];
        for (struct visit *later = visit + 1;
             visit->frame == frame && later < model->visits.items + model->visits.count; later++) {
            if (later->frame == frame && later->region == visit->region &&
                later->piece == visit->piece) {
                later->folded_calls += visit->is_call + visit->folded_calls;
                model_pause(model, visit);
                break;
            }
        }
    }
}

static void model_apply(struct model *model, struct probe_action action, uint64_t frame)
{
    bool is_span = action.op == PROBE_OPEN_SPAN || action.op == PROBE_CLOSE_SPAN;
    struct visit here = {.region = action.region,
                         .piece = is_span ? 0 : action.piece,
                         .frame = is_span ? LEDGER_NO_FRAME : frame};
    struct visit *open = model_find(model, here);

    if (action.op == PROBE_RETURN) {
        model_return(model, frame);
    } else if (action.op == PROBE_TAIL) {
        model_leave_by_tail_call(model, frame);
    } else if (open) {
        model_apply_to_open(model, action.op, open);
    } else {
        model_apply_to_closed(model, action.op, here);
    }
}

static void take_random_step(struct book *book, struct model *model, uint64_t *random)
{
    uint64_t frame = FRAME_SIZE * (1 + random_below(random, FRAMES));
    uint64_t time = random_below(random, 1ULL << random_below(random, 40));
    struct probe_action action;

    action.region = random_below(random, REGIONS);
    action.piece = random_below(random, PIECES);
    action.op = random_below(random, PROBE_NOTHING + 1);
    ledger_apply(&book->ledger, action, frame);
    model_apply(model, action, frame);
    if (random_below(random, 4) == 0) {
        uint64_t low = FRAME_SIZE * random_below(random, FRAMES);
        ledger_unwind(&book->ledger, low, frame, LEDGER_UNWOUND);
        model_unwind(model, low, frame, LEDGER_UNWOUND);
    }
    spend(book, time);
    model_spend(model, time);
}

/* The model's sums go on from one thread to the next, as a merge of their ledgers does. */
static void run_random_thread(struct book *sum, struct model *model, uint64_t *random)
{
    struct book *book = book_open();

    book->rules.skip = model->skip;
    for (unsigned step = 0; step < STEPS; step++)
        take_random_step(book, model, random);
    ledger_finish(&book->ledger, LEDGER_UNFINISHED);
    model_unwind(model, 0, LEDGER_NO_FRAME, LEDGER_UNFINISHED);
    ledger_merge(&sum->ledger, &book->ledger);
    for (uint32_t region = 0; region < REGIONS; region++) {
        model_end_call_unless_open(model, region);
        model->regions[region].number = model->regions[region].call_time = 0;
        model->regions[region].is_continued = false;
        array_each (time, &book->call_times[region])
            array_push(&sum->call_times[region], *time);
    }
    book_close(book);
}

static void assert_agree(uint64_t seed, const char *what, uint64_t found, uint64_t expected)
{
    if (found != expected)
        fail_msg("seed %" PRIu64 ": %s is %" PRIu64 ", not %" PRIu64, seed, what, found, expected);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Sorts the values. */
static void assert_distribution_fits(uint64_t seed, const struct ledger_distribution *distribution,
                                     number_list *values)
{
    assert_agree(seed, "samples", distribution->samples, values->count);
    array_sort(values, compare_numbers);
    for (unsigned percent = 0; values->count && percent <= 100; percent++) {
        uint64_t exact = values->items[percent ? (values->count * percent - 1) / 100 : 0];
        uint64_t found = ledger_percentile(distribution, percent);
        uint64_t allowed = percent % 100 ? exact / 50 : 0;
        if ((found > exact ? found - exact : exact - found) > allowed)
            assert_agree(seed, "a percentile", found, exact);
    }
}

static void assert_region_agrees(uint64_t seed, const struct book *book, uint32_t region,
                                 struct model_region *expected)
{
    const struct ledger_account *account = account_of(book, region);
    const number_list *times = &book->call_times[region];

    assert_agree(seed, "calls", account->calls, expected->calls);
    assert_agree(seed, "total", account->sums[TIME].total, expected->total);
    assert_agree(seed, "self", account->sums[TIME].self, expected->self);
    for (size_t ending = 0; ending < LEDGER_ENDINGS; ending++)
        assert_agree(seed, "an ending", account->endings[ending], expected->endings[ending]);
    assert_agree(seed, "outermost calls", account->outermost_calls, expected->call_times.count);
    assert_agree(seed, "reported calls", times->count, expected->call_times.count);
    for (size_t i = 0; i < times->count; i++)
        assert_agree(seed, "a call's time", times->items[i], expected->call_times.items[i]);
    assert_distribution_fits(seed, &account->distributions[TIME], &expected->call_times);
}

static void random_threads_agree_with_the_model(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct model model = {.skip = seed % 2 ? seed % 7 : 0};
        struct book *sum = book_open();
        uint64_t random = seed;

        for (uint64_t thread = 0; thread <= seed % 3; thread++)
            run_random_thread(sum, &model, &random);
        for (uint32_t region = 0; region < REGIONS; region++) {
            assert_region_agrees(seed, sum, region, &model.regions[region]);
            array_free(&model.regions[region].call_times);
        }
        array_free(&model.visits);
        book_close(sum);
    }
}

static void percentiles_hold_over_all_64_bits(void **state)
{
    number_list values = {0};
    uint64_t random = 0;

    for (unsigned i = 0; i < 6400; i++) {
        array_push(&values, random_next(&random) >> i % 64);
        call_taking(*state, values.items[i]);
    }
    assert_distribution_fits(0, &account_of(*state, OUTER)->distributions[TIME], &values);
    array_free(&values);
}

static int set_up(void **state)
{
    *state = book_open();
    return 0;
}

static int tear_down(void **state)
{
    book_close(*state);
    return 0;
}

#define BOOK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void overhead_is_taken_off_and_what_is_unpaid_is_carried(void **state)
{
    const struct ledger_rules rules = {.columns = 3, .own_columns = 1};
    const uint64_t costs[] = {30, 1};
    uint64_t debts[2] = {0}, brief[] = {10, 5, 0}, next[] = {100, 0, 0}, alone[] = {10, 5, 2};

    (void)state;
    ledger_subtract_overhead(&rules, brief, costs, debts);
    assert_memory_equal(brief, ((uint64_t[]){0, 5 - 1, 30}), sizeof brief);
    ledger_subtract_overhead(&rules, next, costs, debts);
    assert_memory_equal(next, ((uint64_t[]){100 - 30 - 20, 0, 30}), sizeof next);
    assert_memory_equal(debts, ((uint64_t[]){0, 1}), sizeof debts);
    ledger_subtract_overhead(&rules, alone, costs, NULL);
    assert_memory_equal(alone, ((uint64_t[]){0, 5 - 1, 2 + 30}), sizeof alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overhead_is_taken_off_and_what_is_unpaid_is_carried),
        BOOK_TEST(self_leaves_out_the_regions_inside),
        BOOK_TEST(recursion_adds_to_the_total_once),
        BOOK_TEST(a_jump_to_the_first_instruction_is_no_call),
        BOOK_TEST(a_part_is_a_call_only_when_entered_from_outside),
        BOOK_TEST(a_ring_of_tail_calls_takes_no_more_memory),
        BOOK_TEST(a_call_that_outlasts_its_caller_had_an_unseen_end),
        BOOK_TEST(unwinding_spares_the_frames_outside_its_range),
        BOOK_TEST(a_frame_entered_again_had_an_unseen_end),
        BOOK_TEST(a_paused_call_goes_on_without_the_gap),
        BOOK_TEST(a_span_outlasts_the_function_that_opened_it),
        BOOK_TEST(skipped_calls_leave_no_trace),
        BOOK_TEST(a_call_is_short_up_to_twice_the_probes_cost),
        BOOK_TEST(each_call_is_scaled_by_its_own_turn),
        BOOK_TEST(running_out_of_memory_is_a_fault),
        BOOK_TEST(percentiles_hold_over_all_64_bits),
        cmocka_unit_test(scaling_does_not_overflow),
        cmocka_unit_test(random_threads_agree_with_the_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
