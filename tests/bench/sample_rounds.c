#include "sample_rounds.h"

#include "model/profile.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLDER BUILD_ROOT "/tests/bench"

static const char job[] =
    "import collections, json, re\n"
    "def fibonacci(n):\n"
    "    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)\n"
    "rows = [{'id': i, 'name': str(i), 'parts': [1, 2, 3]} for i in range(20000)]\n"
    "for _ in range(16):\n"
    "    json.loads(json.dumps(rows))\n"
    "    fibonacci(27)\n"
    "    sorted(rows, key=lambda row: row['name'])\n"
    "    collections.Counter(re.findall(r'\\w+', str(rows)))\n";

/* Writes the job, and gives the command for it. `python3` itself may be a wrapper script. */
static const char *prepare(void)
{
    static char *command;
    struct trial trial;

    if (chdir(FOLDER) != 0)
        err(EXIT_FAILURE, "cannot enter " FOLDER);
    trial_run(&trial, "rm -rf job.profile job.perf");
    if (command)
        return command;

    FILE *file = fopen("job.py", "w");
    if (!file || fputs(job, file) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write job.py");
    trial_run(&trial, "python3 -c print(__import__('sys').executable)");
    command = text_format("%.*s job.py", (int)strcspn(trial.output, "\n"), trial.output);
    return command;
}

static double seconds_of(const char *before, const char *command)
{
    struct trial trial;

    trial_run(&trial, "%s%s", before, command);
    return trial.wall_ns / 1e9;
}

static double under_fnstat(const char *command)
{
    return seconds_of("fnstat run -o job.profile ", command);
}

static double under_perf(const char *command)
{
    double recording = seconds_of("perf record -q -F 999 --call-graph dwarf -o job.perf ", command);

    return recording + seconds_of("perf script -i job.perf", "");
}

static double megabytes_in(const char *path)
{
    struct trial trial;

    trial_run(&trial, "du -sb %s", path);
    return trial_number_after(&trial, "") / 1e6;
}

struct round sampled_against_native(const struct row *row)
{
    const char *command = prepare();
    double alone = seconds_of("", command);

    (void)row;
    return (struct round){under_fnstat(command), alone};
}

struct round sampled_against_perf(const struct row *row)
{
    const char *command = prepare();
    double ours = under_fnstat(command);

    (void)row;
    return (struct round){ours, under_perf(command)};
}

struct round broken_stacks(const struct row *row)
{
    struct profile profile = {0};
    struct error error;

    (void)row;
    under_fnstat(prepare());
    if (!profile_load("job.profile", &profile, &error))
        errx(EXIT_FAILURE, "%s", error.text);

    struct function_cost *costs = profile_function_costs(&profile);
    double all = (double)(profile.samples.count + profile.lost_samples), whole = 0;
    for (size_t i = 0; i < profile.functions.count; i++)
        if (strcmp(profile.functions.items[i].name, "Py_BytesMain") == 0)
            whole = (double)costs[i].total;
    free(costs);
    profile_free(&profile);
    return (struct round){all - whole, all};
}

struct round bytes_against_perf(const struct row *row)
{
    sampled_against_perf(row);
    return (struct round){megabytes_in("job.profile"), megabytes_in("job.perf")};
}
