/* `make bench`: fnstat's speed and memory against their targets. docs/internals/performance.md has
 * the method.
 *
 * Each round of a row measures fnstat and a baseline one after the other, so that both meet the
 * same noise, and the row is judged by its median round. To add one, write a round and list it in
 * `rows`. */
#include "diff_rounds.h"
#include "exact_rounds.h"
#include "growth_rounds.h"
#include "page_rounds.h"
#include "profile_rounds.h"
#include "sample_rounds.h"

#include <err.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct round call_against_two_stops(const struct row *row)
{
    struct trial calls;
    struct trial stops;

    trial_run(&calls, "fnstat --engine %s -s -r empty workload calls %ld", row->engine, row->size);
    trial_run(&stops, "floor workload stops %ld", row->size);
    return (struct round){trial_own_time(&calls) / 1e3 / row->size,
                          trial_own_time(&stops) / 1e3 / row->size};
}

static struct round many_calls_against_few(const struct row *row)
{
    struct trial many;
    struct trial few;

    trial_run(&many, "fnstat --engine %s --stats -r empty workload calls %ld", row->engine,
              row->size);
    trial_run(&few, "fnstat --engine %s --stats -r empty workload calls 1000", row->engine);
    return (struct round){many.peak_kb / 1024, few.peak_kb / 1024};
}

static struct round whole_run(const struct row *row, const char *region, const char *command)
{
    struct trial traced;
    struct trial alone;

    /* The kernel's first perf_event_open after a second with none is slow, and users meet it. */
    if (usleep(1500 * 1000) != 0)
        err(EXIT_FAILURE, "usleep");
    trial_run(&traced, "fnstat --engine %s -s -r %s %s", row->engine, region, command);
    trial_run(&alone, "%s", command);
    return (struct round){traced.wall_ns / 1e6, alone.wall_ns / 1e6};
}

static struct round small_program(const struct row *row)
{
    return whole_run(row, "empty", "workload calls 1");
}

static struct round name_in_node(const struct row *row)
{
    return whole_run(row, "node::Start", "node --version");
}

static struct round reading_against_own_clock(const struct row *row)
{
    long calls = 200 * 1000 * 1000 / row->size;
    struct trial trial;

    trial_run(&trial, "fnstat --engine %s --stats --csv -r spin workload spins %ld %ld",
              row->engine, calls, row->size);
    char *before_total = text_format("spin,time-elapsed,%ld,", calls);
    double total = trial_number_after(&trial, before_total);
    free(before_total);
    return (struct round){total / 1e3 / calls, trial_own_time(&trial) / 1e3 / calls};
}

static struct round outside_against_native(const struct row *row)
{
    struct trial traced;
    struct trial alone;

    trial_run(&traced, "fnstat --engine %s -s -r empty workload outside %ld", row->engine,
              row->size);
    trial_run(&alone, "workload outside %ld", row->size);
    return (struct round){trial_own_time(&traced) / 1e6, trial_own_time(&alone) / 1e6};
}

/* ---- The jump engine ---- */

#define JUMP "fnstat --engine jump -e task-clock,page-faults,context-switches --csv "

static struct round hot_call_against_uftrace(const struct row *row)
{
    char *arguments = text_format("-P tiny workload tiny %ld", row->size);
    struct trial ours;
    struct trial theirs;

    trial_run(&ours, JUMP "-s -r tiny workload tiny %ld", row->size);
    trial_run_uftrace(&theirs, arguments);
    free(arguments);
    return (struct round){ours.wall_ns / row->size, theirs.wall_ns / row->size};
}

static struct round tiny_reading(const struct row *row)
{
    char *before_total = text_format("tiny,time-elapsed,%ld,", row->size);
    struct trial traced;
    struct trial alone;

    trial_run(&traced, JUMP "--stats -r tiny workload tiny %ld", row->size);
    trial_run(&alone, "workload tiny %ld", row->size);
    double total = trial_number_after(&traced, before_total);
    free(before_total);
    return (struct round){total / row->size, trial_own_time(&alone) / row->size};
}

static struct round two_threads_against_one(const struct row *row)
{
    struct trial two;
    struct trial one;

    trial_run(&two, JUMP "-s -r tiny workload pair %ld", row->size);
    trial_run(&one, JUMP "-s -r tiny workload tiny %ld", row->size);
    return (struct round){trial_own_time(&two) / row->size, trial_own_time(&one) / row->size};
}

static struct round faults_against_native(const struct row *row)
{
    struct trial traced;
    struct trial alone;

    trial_run(&traced, JUMP "-s -r empty workload faults %ld", row->size);
    trial_run(&alone, "workload faults %ld", row->size);
    return (struct round){trial_own_time(&traced) / 1e6, trial_own_time(&alone) / 1e6};
}

static struct round wide_start(const struct row *row)
{
    struct trial traced;
    struct trial alone;

    trial_run(&traced, JUMP "--all=libwide wide %ld", row->size);
    trial_run(&alone, "wide %ld", row->size);
    return (struct round){traced.wall_ns / 1e6, alone.wall_ns / 1e6};
}

static struct round wide_breakpoints(const struct row *row)
{
    struct trial trial;

    trial_run(&trial, JUMP "-V --all=libwide wide %ld", row->size);
    return (struct round){trial_number_after(&trial, " probes fired, ") / 1e3,
                          trial_number_before(&trial, " probes fired, ") / 1e3};
}

static struct round wide_against_uftrace(const struct row *row)
{
    char *arguments = text_format("-P .@libwide wide %ld", row->size);
    struct trial ours;
    struct trial theirs;

    trial_run(&ours, JUMP "--all=libwide wide %ld", row->size);
    trial_run_uftrace(&theirs, arguments);
    free(arguments);
    return (struct round){ours.wall_ns / 1e6, theirs.wall_ns / 1e6};
}

static struct round long_run_against_short(const struct row *row)
{
    struct trial many;
    struct trial few;

    trial_run(&few, JUMP "--stats -r tiny workload tiny %ld", row->size / 100);
    trial_run(&many, JUMP "--stats -r tiny workload tiny %ld", row->size);
    if (many.written_kb > 0)
        errx(EXIT_FAILURE, "fnstat wrote %.0f KB to disk", many.written_kb);
    return (struct round){many.peak_kb / 1024, few.peak_kb / 1024};
}

static const struct row rows[] = {
    {"call", "trap", call_against_two_stops, 5000, 11, false, NULL, "us", BY_RATIO, 1.4},
    {"call-pinned", "trap", call_against_two_stops, 5000, 11, true, NULL, "us", BY_RATIO, 1.4},
    {"memory", "trap", many_calls_against_few, 100000, 3, true, NULL, "MB", BY_RATIO, 1.05},
    {"start-up", "trap", small_program, 0, 5, false, NULL, "ms", BY_DIFFERENCE, 30},
    {"node", "trap", name_in_node, 0, 5, false, "node", "ms", BY_DIFFERENCE, 300},
    {"100us", "trap", reading_against_own_clock, 100000, 5, false, NULL, "us", BY_PERCENT_OFF, 5},
    {"1ms", "trap", reading_against_own_clock, 1000000, 5, false, NULL, "us", BY_PERCENT_OFF, 5},
    {"outside", "trap", outside_against_native, 300000, 11, true, NULL, "ms", BY_RATIO, 1.05},
    {"hot-call", "jump", hot_call_against_uftrace, 10000000, 5, false, "uftrace", "ns", BY_RATIO,
     0.4},
    {"2ns", "jump", tiny_reading, 10000000, 5, false, NULL, "ns", BY_VALUE, 10},
    {"threads", "jump", two_threads_against_one, 10000000, 5, false, NULL, "ns", BY_RATIO, 1.2},
    {"faults", "jump", faults_against_native, 50, 11, false, NULL, "ms", BY_RATIO, 1.03},
    {"all-start", "jump", wide_start, 0, 5, false, NULL, "ms", BY_VALUE, 1000},
    {"all-traps", "jump", wide_breakpoints, 2000, 1, false, NULL, "k", BY_SHARE, 5},
    {"all-run", "jump", wide_against_uftrace, 2000, 3, false, "uftrace", "ms", BY_RATIO, 0.5},
    {"long-run", "jump", long_run_against_short, 100000000, 1, false, NULL, "MB", BY_RATIO, 1.05},
    {"lua", "exact", exact_against_callgrind, JOB_LUA, 1, false, "valgrind lua5.4", "s", BY_RATIO,
     0.1},
    {"sqlite", "exact", exact_against_callgrind, JOB_SQLITE, 1, false, "valgrind sqlite3", "s",
     BY_RATIO, 0.1},
    {"zstd", "exact", exact_against_callgrind, JOB_ZSTD, 1, false, "valgrind zstd", "s", BY_RATIO,
     0.1},
    {"native", "exact", exact_against_native, 0, 5, false, "lua5.4 sqlite3 zstd", "s", BY_RATIO, 3},
    {"short-calls", "exact", exact_short_calls, 1000000, 5, false, NULL, "ms", BY_VALUE, 1000},
    {"exact-memory", "exact", exact_long_run_against_short, 30000000, 1, false, NULL, "MB",
     BY_RATIO, 1.05},
    {"tree-growth", "jump", tree_growth, 20000, 3, false, "cc", "ms", BY_RATIO, 13},
    {"glob-growth", "jump", glob_growth, 5000, 3, false, "cc", "ms", BY_RATIO, 13},
    {"dlopens", "jump", dlopen_growth, 1000, 5, false, "cc", "ms", BY_RATIO, 13},
    {"many-threads", "jump", thread_growth, 10000, 3, false, NULL, "ms", BY_RATIO, 13},
    {"all-table", "jump", table_memory, 100000, 1, false, "cc", "MB", BY_VALUE, 300},
    {"all-csv", "jump", csv_memory, 100000, 1, false, "cc", "MB", BY_VALUE, 300},
    {"all-json", "jump", json_memory, 100000, 1, false, "cc", "MB", BY_VALUE, 300},
    {"live-forks", "exact", live_forks_memory, 1000, 1, false, NULL, "MB", BY_VALUE, 300},
    {"fork", "jump", fork_against_native, 1000, 5, false, NULL, "ms", BY_DIFFERENCE, 1},
    {"exec", "exact", exec_against_native, 100, 5, false, NULL, "ms", BY_DIFFERENCE, 10},
    {"mask", "jump", mask_against_native, 1000000, 7, false, NULL, "ns", BY_RATIO, 1.5},
    {"memcpy", "jump", memcpy_against_plain_call, 5000000, 5, false, NULL, "ns", BY_RATIO, 1.5},
    {"sampled", "-", sampled_against_native, 0, 7, false, "python3", "s", BY_RATIO, 1.15},
    {"sampled-perf", "-", sampled_against_perf, 0, 3, false, "python3 perf", "s", BY_RATIO, 1},
    {"stacks", "-", broken_stacks, 0, 3, false, "python3", "", BY_SHARE, 2},
    {"bytes", "-", bytes_against_perf, 0, 1, false, "python3 perf", "MB", BY_RATIO, 0.1},
    {"page-size", "-", page_size, 1000000, 1, false, NULL, "MB", BY_VALUE, 10},
    {"page-open", "-", page_opening, 1000000, 3, false, PAGE_TOOLS, "ms", BY_VALUE, 2000},
    {"page-select", "-", page_selection, 1000000, 3, false, PAGE_TOOLS, "ms", BY_VALUE, 200},
    {"load", "-", profile_load_against_gzip, 1000000, 3, false, "gzip", "ms", BY_RATIO, 2},
    {"diff-runs", "-", diff_of_runs, 100000, 3, false, "awk", "ms", BY_VALUE, 1000},
    {"diff-csv", "-", diff_of_regions, 100000, 3, false, "awk", "ms", BY_VALUE, 1000},
    {"diff-json", "-", diff_of_results, 100000, 3, false, "awk", "ms", BY_VALUE, 1000},
};

static double score_of(const struct row *row, struct round round)
{
    if (row->judgement == BY_DIFFERENCE)
        return round.measured - round.baseline;
    if (row->judgement == BY_VALUE)
        return round.measured;
    double ratio = round.measured / round.baseline;
    if (row->judgement == BY_SHARE)
        return ratio * 100;
    return row->judgement == BY_RATIO ? ratio : fabs(ratio - 1) * 100;
}

static int compare_rounds(const void *a, const void *b, void *row)
{
    return COMPARE(score_of(row, *(const struct round *)a),
                   score_of(row, *(const struct round *)b));
}

static void set_processors(const cpu_set_t *processors)
{
    if (sched_setaffinity(0, sizeof(*processors), processors) != 0)
        err(EXIT_FAILURE, "sched_setaffinity");
}

/* Returns them best first. The caller frees them. */
static struct round *run_rounds(const struct row *row)
{
    struct round *rounds = must_alloc(row->rounds, sizeof(*rounds));
    int current = sched_getcpu();
    cpu_set_t all;
    cpu_set_t one;

    if (current < 0 || sched_getaffinity(0, sizeof(all), &all) != 0)
        err(EXIT_FAILURE, "cannot tell which processors are in use");
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    set_processors(row->on_one_processor ? &one : &all);
    for (int i = 0; i < row->rounds; i++)
        rounds[i] = row->run(row);
    set_processors(&all);
    qsort_r(rounds, row->rounds, sizeof(*rounds), compare_rounds, (void *)row);
    return rounds;
}

/* Reports the row as skipped if not. */
static bool has_its_programs(const struct row *row)
{
    char *programs = row->needs ? text_format("%s", row->needs) : NULL;
    bool has_all = true;

    for (char *rest = programs; rest && has_all;) {
        const char *program = strsep(&rest, " ");
        has_all = trial_can_run(program);
        if (!has_all)
            printf("%-12s %-6s skipped: %s is not installed\n", row->name, row->engine, program);
    }
    free(programs);
    return has_all;
}

/* Since boot, on all processors. */
struct ticks {
    double wanted, stolen;
};

static struct ticks read_ticks(void)
{
    enum { IDLE = 3, WAITING_FOR_DISK, STOLEN = 7 };
    char *stat = file_read_text("/proc/stat");
    struct ticks ticks = {0};

    if (!stat)
        err(EXIT_FAILURE, "/proc/stat");
    char *at = stat + strcspn(stat, " ");
    for (int column = 0; column <= STOLEN; column++) {
        double count = strtod(at, &at);
        ticks.wanted += column == IDLE || column == WAITING_FOR_DISK ? 0 : count;
        ticks.stolen = count;
    }
    free(stat);
    return ticks;
}

/* A guest can be idle while its host is not, and only the kernel's steal time shows it. */
static void warn_of_busy_host(const struct row *row, struct ticks before)
{
    enum { TOLERABLE_PERCENT = 5 };
    struct ticks after = read_ticks();
    double percent = 100 * (after.stolen - before.stolen) / fmax(after.wanted - before.wanted, 1);

    if (percent > TOLERABLE_PERCENT)
        printf("# %s: the hypervisor withheld %.0f%% of the processor time; run it again later\n",
               row->name, percent);
}

/* Returns false if the target was missed. */
static bool report_row(const struct row *row)
{
    const char *const units[] = {[BY_RATIO] = "x",
                                 [BY_DIFFERENCE] = row->unit,
                                 [BY_PERCENT_OFF] = "%",
                                 [BY_VALUE] = row->unit,
                                 [BY_SHARE] = "%"};

    if (!has_its_programs(row))
        return true;
    struct ticks before = read_ticks();
    struct round *rounds = run_rounds(row);
    struct round median = rounds[row->rounds / 2];
    double score = score_of(row, median);
    const char *unit = units[row->judgement];

    printf("%-12s %-6s %8.2f %-2s %8.2f %-2s %7.2f %-2s %7.2f %7.2f %7.2f %-2s %s\n", row->name,
           row->engine, median.measured, row->unit, median.baseline, row->unit, score, unit,
           score_of(row, rounds[0]), score_of(row, rounds[row->rounds - 1]), row->at_most, unit,
           score <= row->at_most ? "met" : "MISSED");
    warn_of_busy_host(row, before);
    free(rounds);
    return score <= row->at_most;
}

static bool is_chosen(const struct row *row, char **names)
{
    for (char **name = names; *name; name++)
        if (strcmp(*name, row->name) == 0)
            return true;
    return !*names;
}

int main(int argc, char **argv)
{
    int chosen = 0;
    int missed = 0;

    (void)argc;
    setlinebuf(stdout);
    printf("%-12s %-6s %8s    %8s    %7s    %7s %7s %7s\n", "row", "engine", "fnstat", "baseline",
           "median", "best", "worst", "target");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (is_chosen(&rows[i], argv + 1)) {
            chosen++;
            missed += !report_row(&rows[i]);
        }
    }
    if (chosen == 0)
        errx(EXIT_FAILURE, "no row has that name");
    return missed ? EXIT_FAILURE : EXIT_SUCCESS;
}
