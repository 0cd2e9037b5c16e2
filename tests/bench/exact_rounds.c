#include "exact_rounds.h"

#include "support/random.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define EXACT "fnstat --exact --csv -s"

static void write_loop(FILE *file)
{
    fputs("local sum = 0\n"
          "for i = 1, 25000000 do sum = (sum + i * i) % 1000003 end\n"
          "print(sum)\n",
          file);
}

static void write_query(FILE *file)
{
    fputs("with recursive n(i) as (select 1 union all select i + 1 from n where i < 700000)\n"
          "select sum(i * i % 7) from n;\n",
          file);
}

/* Made-up words, some far more common than others, so that it compresses as prose does. */
static void write_text(FILE *file)
{
    enum { SIZE = 20 * 1000 * 1000, VOCABULARY = 50000 };
    uint64_t state = 1;

    for (long written = 0; written < SIZE;) {
        uint64_t word = random_below(&state, 1 + (VOCABULARY >> random_below(&state, 14)));
        for (uint64_t left = 2 + random_below(&word, 8); left > 0; left--, written++)
            fputc('a' + (int)random_below(&word, 26), file);
        fputc(' ', file);
        written++;
    }
}

static const struct job {
    const char *command, *input;
    void (*write_input)(FILE *file);
    const char *function; /* NULL for the whole program */
} jobs[JOB_COUNT] = {
    [JOB_LUA] = {"lua5.4 -E loop.lua", "loop.lua", write_loop, "lua_pcallk"},
    [JOB_SQLITE] = {"sqlite3 -init query.sql :memory: .quit", "query.sql", write_query,
                    "sqlite3_step"},
    /* Debian's zstd has the library linked in, and no symbols. */
    [JOB_ZSTD] = {"zstd -3 -q --single-thread --no-asyncio words.txt -o /dev/null", "words.txt",
                  write_text, NULL},
};

/* Leaves the input in the build folder, and moves there. */
static void prepare(const struct job *job)
{
    if (chdir(BUILD_ROOT "/tests/bench") != 0)
        err(EXIT_FAILURE, "cannot enter the build folder");
    FILE *file = fopen(job->input, "we");
    if (!file)
        err(EXIT_FAILURE, "cannot make %s", job->input);
    job->write_input(file);
    if (ferror(file) || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", job->input);
}

/* Returns the instructions. A program that was refused has none, and fails the benchmark, since it
 * would have run at native speed. */
static double run_exact(struct trial *trial, const struct job *job)
{
    if (!job->function) {
        trial_run(trial, EXACT " %s", job->command);
        return trial_number_after(trial, "(program),");
    }
    char *label = text_format("%s,", job->function);
    trial_run(trial, EXACT " -r %s %s", job->function, job->command);
    double instructions = trial_number_after(trial, label);
    free(label);
    return instructions;
}

static double run_callgrind(struct trial *trial, const struct job *job)
{
    trial_run(trial, "valgrind --tool=callgrind --callgrind-out-file=%s.callgrind %s%s %s",
              job->input, job->function ? "--toggle-collect=" : "--collect-atstart=yes",
              job->function ? job->function : "", job->command);
    return trial_number_after(trial, "Collected :");
}

struct round exact_against_callgrind(const struct row *row)
{
    const struct job *job = &jobs[row->size];
    struct trial ours;
    struct trial theirs;

    prepare(job);
    double our_count = run_exact(&ours, job), their_count = run_callgrind(&theirs, job);
    printf("# %s: %.0f instructions, and %.0f by callgrind\n", row->name, our_count, their_count);
    /* docs/reference/exact.md says why they are not equal. */
    if (fabs(our_count / their_count - 1) > 0.1)
        errx(EXIT_FAILURE, "those are too far apart to be counts of the same work");
    return (struct round){ours.wall_ns / 1e9, theirs.wall_ns / 1e9};
}

struct round exact_against_native(const struct row *row)
{
    struct round means = {1, 1};

    (void)row;
    for (const struct job *job = jobs; job < jobs + JOB_COUNT; job++) {
        struct trial traced;
        struct trial alone;

        prepare(job);
        run_exact(&traced, job);
        trial_run(&alone, "%s", job->command);
        means.measured *= pow(traced.wall_ns / 1e9, 1.0 / JOB_COUNT);
        means.baseline *= pow(alone.wall_ns / 1e9, 1.0 / JOB_COUNT);
    }
    return means;
}

static void run_calls(struct trial *trial, long calls)
{
    trial_run(trial, EXACT " -r empty workload calls %ld", calls);
    if (trial_number_after(trial, "empty,") < calls)
        errx(EXIT_FAILURE, "calls were missed:\n%s", trial->output);
}

struct round exact_short_calls(const struct row *row)
{
    struct trial traced;
    struct trial alone;

    run_calls(&traced, row->size);
    trial_run(&alone, "workload calls %ld", row->size);
    return (struct round){traced.wall_ns / 1e6, alone.wall_ns / 1e6};
}

struct round exact_long_run_against_short(const struct row *row)
{
    struct trial many;
    struct trial few;

    run_calls(&few, row->size / 100);
    run_calls(&many, row->size);
    return (struct round){many.peak_kb / 1024, few.peak_kb / 1024};
}
