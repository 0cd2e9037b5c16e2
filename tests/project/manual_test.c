/* Every command that the README, the manual and the guide show, read from those files and run as a
 * test of its own. Each file's commands run in order, in a folder that looks like a built checkout.
 *
 * A command must succeed, unless its comment says "exits N". Output that is shown under it must
 * have the shape of the real one, where a line "..." stands for any lines. */
#include "support/installing.h"
#include "support/process.h"

#include <fnmatch.h>
#include <unistd.h>

struct example {
    const char *folder;
    const char *command;
    const char *shown; /* its output, or "" */
};

static ARRAY(struct example) examples;

/* The commands of install.md are those that install_test.c runs. */
static const char *const guide_pages[] = {"find", "measure", "gate", "attach"};

static const char *after(const char *text, const char *start)
{
    return text_starts_with(text, start) ? text + strlen(start) : NULL;
}

static void add_example(const char *folder, const char *command)
{
    array_push(&examples, ((struct example){folder, command, ""}));
}

static void extend(const char **text, const char *more, const char *end)
{
    *text = keep(text_format("%s%s%s", *text, more, end));
}

/* ---- Reading the files ---- */

static void add_quoted_commands(char *line)
{
    for (const char *quoted; strsep(&line, "`") && (quoted = strsep(&line, "`"));)
        if (after(quoted, "fnstat ") || after(quoted, "make ") || after(quoted, "man "))
            add_example("README", quoted);
}

/* Only the README's prose has whole commands. */
static void read_markdown(const char *folder, char *text)
{
    bool is_output = false;

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *code = after(line, "    ");

        if (!code) {
            is_output &= !*line;
            if (strcmp(folder, "README") == 0)
                add_quoted_commands(line);
        } else if (after(code, "$ ")) {
            add_example(folder, after(code, "$ "));
            is_output = true;
        } else if (is_output) {
            extend(&examples.items[examples.count - 1].shown, code, "\n");
        } else {
            add_example(folder, code);
        }
    }
}

static const char *without_roff(const char *line)
{
    char *plain = keep(text_format("%s", line));
    char *end = plain;

    while (*line) {
        const char *rest = NULL;

        if ((rest = after(line, "\\(aq")))
            *end++ = '\'';
        else if ((rest = after(line, "\\e")))
            *end++ = '\\';
        else
            *end++ = *line;
        line = rest ? rest : line + 1;
    }
    *end = '\0';
    return plain;
}

static void read_manual(char *text)
{
    bool continues = false;

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *command = after(line, ".Dl $ ") ?: after(line, "$ ");

        if (continues)
            extend(&examples.items[examples.count - 1].command, "\n", without_roff(line));
        else if (command)
            add_example("fnstat.1", without_roff(command));
        continues = (continues || command) && fnmatch("*\\\\e", line, 0) == 0;
    }
}

/* ---- Running ---- */

/* scripts/demo finds nothing left to build there. */
static int make_folders(void **state)
{
    (void)state;
    array_each (example, &examples)
        if (access(scratch_path(example->folder), F_OK) != 0)
            shell_ok("folder=%s && mkdir $folder && cd $folder && echo 'all:;@:' >Makefile && "
                     "for part in examples man scripts; do cp -r \"$TESTS/../$part\" . || exit; "
                     "done && ln -s '" BUILD_ROOT "' build",
                     example->folder);
    return 0;
}

static void need_what_it_uses(const char *command)
{
    static const char *const tools[] = {"man ", "xz ", "sqlite3 "};

    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (strstr(command, tools[i]))
            need_tool(keep(text_format("%.*s", (int)strlen(tools[i]) - 1, tools[i])));
    if (after(command, "sudo "))
        need_root();
    if (strstr(command, "syscalls:"))
        need_tracepoints();
    if (strstr(command, "$PID"))
        need_attaching();
}

static pid_t start_process_for(const char *command)
{
    if (!strstr(command, "$PID"))
        return 0;

    pid_t pid = process_start("README/examples/split 120")->pid;
    wait_until(strcmp(keep(file_read_text("/proc/%d/comm", pid)), "split\n") == 0);
    return pid;
}

/* Leaves out notes, and what differs between runs: numbers, their units and columns' widths. */
static const char *shape_of(const char *output, const char *more_edits)
{
    scratch_write("output", output);
    return shell_ok("sed -E '/^(fnstat: |$)/d; s/~?[0-9][0-9.]*(ns|µs|ms|s)?/9/g; s/ +/ /g; "
                    "s/-+/-/g; %s' output",
                    more_edits)
        .out;
}

static void assert_same_shape(const char *shown, const char *real)
{
    const char *pattern = shape_of(shown, "s/[][*?\\\\]/\\\\&/g; s/^ ?[.]{3}$/*/");

    if (fnmatch(pattern, shape_of(real, ""), 0) != 0)
        fail_msg("the output is shown as:\n%sbut is:\n%s", shown, real);
}

static void run_example(const struct example *example)
{
    const char *stated = strstr(example->command, "exits ");

    need_what_it_uses(example->command);
    struct outcome outcome =
        shell("cd %s && PID=%d USER=$(id -un) && sudo() { \"$@\"; } && %s", example->folder,
              start_process_for(example->command), example->command);
    if (outcome.status != (stated ? atoi(after(stated, "exits ")) : 0))
        fail_msg("status %d:\n%s", outcome.status, outcome.err);
    if (*example->shown)
        assert_same_shape(example->shown, outcome.out);
}

static void the_example_works(void **state)
{
    const struct example *example = *state;
    size_t sudo = text_starts_with(example->command, "sudo ") ? strlen("sudo ") : 0;
    const char *line = example->command + sudo;

    if (text_starts_with(line, "make ")) /* install_test.c runs them, under a prefix of its own */
        project_make_ok(keep(text_format("--dry-run %s", line + strlen("make "))));
    else if (text_starts_with(example->command, "scripts/test")) /* which is what runs this */
        shell_ok("test -x README/scripts/test");
    else
        run_example(example);
}

static size_t count_examples(const char *folder, bool with_output)
{
    size_t count = 0;

    array_each (example, &examples)
        count += strcmp(example->folder, folder) == 0 && (!with_output || *example->shown);
    return count;
}

static void every_file_has_been_read(void **state)
{
    (void)state;
    assert_int_not_equal(count_examples("README", true), 0);
    for (size_t i = 0; i < COUNT_OF(guide_pages); i++)
        assert_int_not_equal(count_examples(guide_pages[i], true), 0);
    assert_int_equal(count_examples("fnstat.1", false),
                     atoi(shell_ok("grep -c '\\$ ' \"$TESTS/../man/fnstat.1\"").out));
    /* Fenced code would go unread, and so would a new page. */
    assert_string_equal(shell("cd \"$TESTS/..\" && grep '```' README.md docs/guide/*").out, "");
    assert_int_equal(atoi(shell_ok("ls \"$TESTS/../docs/guide\" | grep -vcx install.md").out),
                     COUNT_OF(guide_pages));
}

int main(void)
{
    ARRAY(struct CMUnitTest) tests = {0};

    read_markdown("README", keep(file_read_text("%s/README.md", SOURCE_ROOT)));
    for (size_t i = 0; i < COUNT_OF(guide_pages); i++)
        read_markdown(guide_pages[i],
                      keep(file_read_text("%s/docs/guide/%s.md", SOURCE_ROOT, guide_pages[i])));
    read_manual(keep(file_read_text("%s/man/fnstat.1", SOURCE_ROOT)));
    array_push(&tests, (struct CMUnitTest)cmocka_unit_test(every_file_has_been_read));
    array_each (example, &examples) {
        const char *name = keep(text_format(
            "%s: %.*s", example->folder, (int)strcspn(example->command, "#\n"), example->command));
        array_push(&tests,
                   ((struct CMUnitTest){name, the_example_works, NULL, process_end_all, example}));
    }
    keep(examples.items);
    return _cmocka_run_group_tests("manual", keep(tests.items), tests.count, make_folders, NULL);
}
