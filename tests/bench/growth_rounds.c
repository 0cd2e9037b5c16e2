#include "growth_rounds.h"

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER BUILD_ROOT "/tests/bench/made"

/* ---- Made-up programs, which stay in the build folder ---- */

/* main calls each function so many times, through a table. */
static void write_dispatcher(FILE *file, long count)
{
    for (long i = 0; i < count; i++)
        fprintf(file, "long handler%ld(long x) { return x + %ld; }\n", i, i + 1);
    fputs("long (*table[])(long) = {\n", file);
    for (long i = 0; i < count; i++)
        fprintf(file, "handler%ld,\n", i);
    fprintf(file,
            "};\nint atoi(const char *);\nint main(int argc, char **argv) {\nlong sum = 0;\n"
            "for (int left = atoi(argv[1]); left > 0; left--)\n"
            "for (long i = 0; i < %ld; i++) sum = table[i](sum);\nreturn sum < 0;\n}\n",
            count);
}

/* Each part is inlined in a function of its own, and also called with a constant. */
static void write_inlined(FILE *file, long count)
{
    fputs("volatile long seen;\n", file);
    for (long i = 0; i < count; i++)
        fprintf(file,
                "static inline __attribute__((always_inline)) long part%1$ld_of(long x)\n{\n    if "
                "(x > %1$ld)\n        seen = x;\n"
                "    return x * 3;\n}\nlong whole%1$ld_of(long x)\n{\n"
                "    return part%1$ld_of(x) + part%1$ld_of(0);\n}\n",
                i);
    fputs("int main(void) { return 0; }\n", file);
}

static void enter_folder(void)
{
    (void)mkdir(FOLDER, 0777); /* it may be there */
    if (chdir(FOLDER) != 0)
        err(EXIT_FAILURE, "cannot enter " FOLDER);
}

/* Builds ./NAMECOUNT, unless that is there. */
static void make_program(const char *name, long count, void (*write)(FILE *file, long count),
                         const char *flags)
{
    char *program = text_format("%s%ld", name, count), *source = text_format("%s.c", program);
    struct trial chore;

    enter_folder();
    if (access(program, X_OK) != 0) {
        FILE *file = fopen(source, "we");
        if (!file)
            err(EXIT_FAILURE, "cannot make %s", source);
        write(file, count);
        if (ferror(file) || fclose(file) != 0)
            err(EXIT_FAILURE, "cannot write %s", source);
        trial_run(&chore, "cc %s %s -o %s", flags, source, program);
    }
    free(source);
    free(program);
}

static struct trial run_dispatcher(const char *options, long count, int rounds)
{
    struct trial trial;

    make_program("dispatcher", count, write_dispatcher, "-O0 -g");
    trial_run(&trial, "fnstat %s -o /dev/null ./dispatcher%ld %d", options, count, rounds);
    return trial;
}

/* ---- Ten times the size ---- */

static struct round at_both_sizes(const struct row *row, double (*measure)(long size))
{
    return (struct round){measure(row->size), measure(row->size / 10)};
}

static double tree_ms(long count)
{
    return run_dispatcher("--all --tree", count, 20).wall_ns / 1e6;
}

struct round tree_growth(const struct row *row)
{
    return at_both_sizes(row, tree_ms);
}

static double glob_ms(long count)
{
    struct trial trial;

    make_program("inlined", count, write_inlined, "-O2 -g");
    trial_run(&trial, "fnstat -s -r part* -o /dev/null ./inlined%ld", count);
    return trial.wall_ns / 1e6;
}

struct round glob_growth(const struct row *row)
{
    return at_both_sizes(row, glob_ms);
}

static double dlopen_ms(long count)
{
    struct trial trial;

    make_program("library", 1, write_dispatcher, "-shared -fPIC");
    for (long i = 0; i < count; i++) {
        char *name = text_format("plugin%ld.so", i);
        if (access(name, R_OK) != 0)
            trial_run(&trial, "cp library1 %s", name);
        free(name);
    }
    trial_run(&trial, "fnstat -s -r step growth libraries %ld ./plugin", count);
    return trial_own_time(&trial) / 1e6;
}

struct round dlopen_growth(const struct row *row)
{
    return at_both_sizes(row, dlopen_ms);
}

static double threads_ms(long count)
{
    struct trial trial;

    trial_run(&trial, "fnstat --per-thread -r step -o /dev/null growth threads %ld", count);
    return trial.wall_ns / 1e6;
}

struct round thread_growth(const struct row *row)
{
    return at_both_sizes(row, threads_ms);
}

/* ---- Memory ---- */

static struct round memory_of_all(const struct row *row, const char *options)
{
    return (struct round){run_dispatcher(options, row->size, 1).peak_kb / 1024,
                          run_dispatcher(options, row->size / 10, 1).peak_kb / 1024};
}

struct round table_memory(const struct row *row)
{
    return memory_of_all(row, "--all");
}

struct round csv_memory(const struct row *row)
{
    return memory_of_all(row, "--all --csv");
}

struct round json_memory(const struct row *row)
{
    return memory_of_all(row, "--all --json");
}

static double live_forks_mb(long count)
{
    struct trial trial;

    trial_run(&trial, "fnstat --exact -s growth live %ld", count);
    return trial.peak_kb / 1024;
}

struct round live_forks_memory(const struct row *row)
{
    return at_both_sizes(row, live_forks_mb);
}

/* ---- One of each, in nanoseconds ---- */

static double each(const struct row *row, const char *prefix, const char *job, const char *path)
{
    struct trial trial;

    trial_run(&trial, "%sgrowth %s %ld%s", prefix, job, row->size, path);
    return trial_own_time(&trial) / row->size;
}

struct round fork_against_native(const struct row *row)
{
    return (struct round){each(row, "fnstat -s -r step ", "forks", "") / 1e6,
                          each(row, "", "forks", "") / 1e6};
}

struct round exec_against_native(const struct row *row)
{
    static const char itself[] = " " BUILD_ROOT "/tests/bench/growth";

    return (struct round){each(row, "fnstat --exact -s ", "forks", itself) / 1e6,
                          each(row, "", "forks", itself) / 1e6};
}

struct round mask_against_native(const struct row *row)
{
    return (struct round){each(row, "fnstat -s -r step ", "masks", ""), each(row, "", "masks", "")};
}

struct round memcpy_against_plain_call(const struct row *row)
{
    return (struct round){each(row, "fnstat -s -r libc:memcpy ", "copies", ""),
                          each(row, "fnstat -s -r step ", "steps", "")};
}
