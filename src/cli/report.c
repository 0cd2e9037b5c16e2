/* `fnstat report`: the page, the summary or an export, from a saved profile alone. */
#include "commands.h"

#include "destination.h"
#include "flags.h"
#include "publish.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct settings {
    bool folded, pprof, json, help;
    const char *output;
};

#define SETS(member) .offset = offsetof(struct settings, member)

static const struct flag flags[] = {
    {0, "folded", NULL, "print the stacks as root;child;leaf COUNT", SETS(folded),
     .heading = "Options"},
    {0, "pprof", NULL, "write the samples for go tool pprof", SETS(pprof)},
    {0, "json", NULL, "print every metric and sum as JSON", SETS(json)},
    {'o', "output", "FILE", "write the page or the export to FILE", SETS(output)},
    {'h', "help", NULL, "show this help", SETS(help)},
};

static const struct flag_table table = {"fnstat report", flags, COUNT_OF(flags)};

static bool print_help(struct error *err)
{
    fputs("Usage: fnstat report DIR [--folded | --pprof | --json] [-o FILE]\n"
          "Write DIR/report.html again and print the summary, or export the profile.\n"
          "DIR is what fnstat run or attach saved; the program's files are not needed.\n",
          stdout);
    flags_print(&table, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_from_errno(err, "cannot write to standard output");
}

static bool spares_the_profile(const char *directory, const char *output, struct error *err)
{
    static const char *const names[] = {PROFILE_HEAD_FILE, PROFILE_DATA_FILE};
    bool ok = true;

    for (size_t i = 0; ok && output && i < COUNT_OF(names); i++) {
        char *path = text_format("%s/%s", directory, names[i]);
        if (destinations_collide(path, output))
            ok = error_set(err, "will not write %s: it is part of the profile; choose another name",
                           output);
        free(path);
    }
    return ok;
}

static bool is_our_terminal(const char *path)
{
    struct stat named, ours;

    if (!path || strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO);
    if (stat(path, &named) != 0 || !S_ISCHR(named.st_mode))
        return false;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (isatty(fd) && fstat(fd, &ours) == 0 && ours.st_rdev == named.st_rdev)
            return true;
    return strcmp(path, "/dev/tty") == 0;
}

static bool report(const struct settings *settings, const char *directory, struct error *err)
{
    struct profile profile = {0};
    bool ok = spares_the_profile(directory, settings->output, err) &&
              profile_load(directory, &profile, err);

    if (ok && settings->folded)
        ok = publish_as(profile_write_folded, &profile, settings->output, err);
    else if (ok && settings->pprof)
        ok = publish_as(profile_write_pprof, &profile, settings->output, err);
    else if (ok && settings->json)
        ok = publish_as(profile_write_json, &profile, settings->output, err);
    else if (ok)
        ok = publish_profile(&profile, directory, settings->output, err);
    profile_free(&profile);
    return ok;
}

static bool run(const struct settings *settings, const operand_list *operands, struct error *err)
{
    if (settings->help)
        return print_help(err);
    if (operands->count == 0)
        return error_set(err, "report needs the directory of a profile: fnstat report DIR");
    if (operands->items[1])
        return error_set(err, "report takes one DIR, but '%s' follows it", operands->items[1]);
    if (settings->folded + settings->pprof + settings->json > 1)
        return error_set(err, "choose one of --folded, --pprof and --json");
    if (settings->pprof && is_our_terminal(settings->output))
        return error_set(err,
                         "will not write --pprof to a terminal, since it is binary; add -o FILE");
    return report(settings, operands->items[0], err);
}

int report_command(int argc, char **argv)
{
    struct settings settings = {0};
    operand_list operands = {0};
    struct flag_parser parser = {&table, &settings, &operands, .takes_files = true};
    struct error err;
    bool ok = flags_parse(&parser, argc, argv, &err) && run(&settings, &operands, &err);

    array_free(&operands);
    return ok ? EXIT_SUCCESS : say_failure(&err);
}
