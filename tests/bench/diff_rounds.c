#include "diff_rounds.h"

#include "model/count_result.h"
#include "support/random.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

typedef void table_writer(FILE *file, long rows, uint64_t *random);

static unsigned some_count(uint64_t *random)
{
    return 100000000 + (unsigned)random_below(random, 100000);
}

static void write_runs(FILE *file, long rows, uint64_t *random)
{
    enum { METRICS = 12 };

    fputs("#run\telapsed_s\tcpu_time_s\tipc\tutil_cores\tbranch_mispredict_pct\tllc_miss_pct\t"
          "l1d_miss_rate_pct\tdtlb_miss_rate_pct\tbackend_bound_pct\tfrontend_bound_pct\t"
          "cs_per_sec\tpage_faults_per_sec\tcpu\tf:instructions\tf:calls\n",
          file);
    for (long run = 1; run <= rows; run++) {
        fprintf(file, "%ld", run);
        for (int metric = 0; metric < METRICS; metric++)
            fprintf(file, "\t%.6f", some_count(random) / 1e8);
        fprintf(file, "\t0\t%u\t1\n", some_count(random));
    }
}

static void write_regions(FILE *file, long rows, uint64_t *random)
{
    fputs("region,instructions,branch-instructions,time-elapsed,calls\n", file);
    for (long region = 0; region < rows; region++) {
        unsigned count = some_count(random);
        fprintf(file, "function_%ld,%u,%u,n/a,1\n", region, count, count / 7);
    }
}

static void write_result(FILE *file, long rows, uint64_t *random)
{
    static const char *const events[] = {"instructions", "branch-instructions", RESULT_TIME_EVENT};
    struct result result = {.engine = "exact"};

    for (size_t i = 0; i < COUNT_OF(events); i++)
        array_push(&result.events, (struct result_event){.name = text_copy(events[i])});
    for (long region = 0; region < rows; region++) {
        unsigned count = some_count(random);
        struct result_cell cells[] = {{.total = count, .self = count},
                                      {.total = count / 7, .self = count / 7},
                                      {.certainty = VALUE_MISSING}};
        array_push(&result.regions,
                   (struct result_row){.name = text_format("function_%ld", region),
                                       .calls = 1,
                                       .cells = must_copy(cells, COUNT_OF(cells), sizeof *cells)});
    }
    result_write_json(&result, file);
    result_free(&result);
}

static struct round diff_against_awk(const struct row *row, table_writer *write_table)
{
    static const char *const names[] = {"diff-base", "diff-new"};
    struct trial ours, awk;
    uint64_t random = 1;

    if (chdir(BUILD_ROOT "/tests/bench") != 0)
        err(EXIT_FAILURE, "cannot enter the build folder");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        FILE *file = fopen(names[i], "we");
        if (!file)
            err(EXIT_FAILURE, "cannot make %s", names[i]);
        write_table(file, row->size, &random);
        if (ferror(file) || fclose(file) != 0)
            err(EXIT_FAILURE, "cannot write %s", names[i]);
    }
    trial_run(&ours, "fnstat diff %s %s --fail-above 1 -o /dev/null", names[0], names[1]);
    trial_run(&awk, "awk -F[,\t] {sum+=$2} %s %s", names[0], names[1]);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (unlink(names[i]) != 0)
            err(EXIT_FAILURE, "cannot remove %s", names[i]);
    return (struct round){ours.wall_ns / 1e6, awk.wall_ns / 1e6};
}

struct round diff_of_runs(const struct row *row)
{
    return diff_against_awk(row, write_runs);
}

struct round diff_of_regions(const struct row *row)
{
    return diff_against_awk(row, write_regions);
}

struct round diff_of_results(const struct row *row)
{
    return diff_against_awk(row, write_result);
}
