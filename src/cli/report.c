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
    bool help;
    const char *output;
    bool is_chosen[]; /* for each export */
};

typedef ARRAY(struct flag) flag_list;

#define SETS(member) .offset = offsetof(struct settings, member)

static void list_flags(flag_list *flags)
{
    for (const struct export_format *format; (format = export_format_at(flags->count));)
        array_push(flags, {0, format->option, NULL, format->help, SETS(is_chosen) + flags->count});
    array_push(flags,
               {'o', "output", "FILE", "write the page or the export to FILE", SETS(output)});
    array_push(flags, {'h', "help", NULL, "show this help", SETS(help)});
    flags->items[0].heading = "Options";
}

static char *list_exports(const char *separator, const char *last_separator)
{
    char *list = text_format("--%s", export_format_at(0)->option);

    for (size_t i = 1; export_format_at(i); i++)
        text_append(&list, "%s--%s", export_format_at(i + 1) ? separator : last_separator,
                    export_format_at(i)->option);
    return list;
}

static int show_help(const struct flag_table *table)
{
    char *exports = list_exports(" | ", " | ");

    printf("Usage: fnstat report DIR [%s] [-o FILE]\n", exports);
    free(exports);
    return flags_show_help(
        table,
        "Write DIR/report.html again and print the summary, or export the profile.\n"
        "DIR is what fnstat run or attach saved; the program's files are not needed.\n",
        "");
}

static bool spares_the_profile(const char *directory, const char *output, struct error *err)
{
    return !output || !destination_is_in_profile(output, directory) ||
           error_set(err, "will not write %s: it is part of the profile; choose another name",
                     output);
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

/* `*format` stays NULL if none is chosen. */
static bool choose_export(const struct settings *settings, const struct export_format **format,
                          struct error *err)
{
    for (size_t i = 0; export_format_at(i); i++) {
        if (settings->is_chosen[i] && *format) {
            char *exports = list_exports(", ", " and ");
            error_set(err, "choose one of %s", exports);
            free(exports);
            return false;
        }
        if (settings->is_chosen[i])
            *format = export_format_at(i);
    }
    if (*format && (*format)->is_binary && is_our_terminal(settings->output))
        return error_set(err, "will not write --%s to a terminal, since it is binary; add -o FILE",
                         (*format)->option);
    return true;
}

static bool report(const struct settings *settings, const operand_list *operands, struct error *err)
{
    if (operands->count == 0)
        return error_set(err, "report needs the directory of a profile: fnstat report DIR");
    if (operands->items[1])
        return error_set(err, "report takes one DIR, but '%s' follows it", operands->items[1]);

    const char *directory = operands->items[0], *path = settings->output;
    const struct export_format *format = NULL;
    struct profile profile = {0};
    bool ok = choose_export(settings, &format, err) && spares_the_profile(directory, path, err) &&
              profile_load(directory, &profile, err) &&
              (format ? publish_as(format->write, &profile, path, err)
                      : publish_profile(&profile, directory, path, err));

    profile_free(&profile);
    return ok;
}

int report_command(int argc, char **argv)
{
    flag_list flags = {0};

    list_flags(&flags);

    struct settings *settings = must_alloc(1, sizeof *settings + flags.count * sizeof(bool));
    struct flag_table table = {"fnstat report", flags.items, flags.count};
    operand_list operands = {0};
    struct flag_parser parser = {&table, settings, &operands, .takes_files = true};
    struct error err;
    int status = !flags_parse(&parser, argc, argv, &err) ? say_failure(&err)
                 : settings->help                        ? show_help(&table)
                 : report(settings, &operands, &err)     ? EXIT_SUCCESS
                                                         : say_failure(&err);

    array_free(&operands);
    array_free(&flags);
    free(settings);
    return status;
}
