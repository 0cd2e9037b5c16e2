/* The installed completions, in the real shells. What they should offer is read from --help and
 * from the table of subcommands, and not from the generator. */
#include "support/installing.h"
#include "support/process.h"

#include <unistd.h>

#define BASH "bash --noprofile --rcfile \"$TESTS/cli/completion/bashrc\" -i"
#define BASH_LIBRARY "/usr/share/bash-completion/bash_completion"

struct shell_under_test {
    const char *program;
    const char *start;   /* NULL for fish, which completes without a terminal */
    const char *library; /* that it needs, or NULL */
    bool knows_other_commands;
};

static const struct shell_under_test *current;
static struct process *terminal;

static int install_completions(void **state)
{
    (void)state;
    project_make_ok("install PREFIX=\"$PWD/prefix\"");
    shell_ok("mkdir tools some-folder && touch some-file && cp /bin/true tools/fnstat-tool");
    return setenv("PATH", keep(text_format("%s/tools:%s", scratch_folder(), getenv("PATH"))), 1);
}

static void start_shell(void **state)
{
    current = *state;
    need_tool(current->program);
    if (current->library && access(current->library, R_OK) != 0)
        skip_because("bash-completion is not installed");
    if (!current->start)
        return;
    terminal = process_start_on_terminal(
        keep(text_format("env HOME=\"$PWD\" TERM=xterm INPUTRC=/dev/null LIBRARY=%s %s",
                         current->library ? current->library : "", current->start)));
    process_expect(terminal, "<prompt>");
}

/* What the last word of `line` may become: sorted, a line each, without the marks that shells add.
 */
static const char *offered(const char *line)
{
    const char *tidy = "sed 's|[,=/]$||; /^$/d' | LC_ALL=C sort -u";

    if (!current->start) {
        scratch_write("line", line);
        struct outcome fish = shell_ok(
            "HOME=$PWD fish --no-config -c 'source prefix/share/fish/vendor_completions.d/*; "
            "complete -c fnstat-tool -l tools-own; complete -C (cat line)' | cut -f 1 | %s",
            tidy);
        assert_string_equal(fish.err, "");
        return fish.out;
    }
    process_send(terminal, keep(text_format("%s\024", line)));
    process_expect(terminal, "<handed over>");
    return shell_ok("cut -c %td- line | tr ' ' '\\n' | %s", strrchr(line, ' ') + 2 - line, tidy)
        .out;
}

static void assert_offers(const char *line, const char *words)
{
    const char *expected = shell_ok("printf '%%s\\n' %s | LC_ALL=C sort -u", words).out;
    const char *found = offered(line);

    if (strcmp(found, expected) != 0)
        fail_msg("\"%s\" offers:\n%sand not:\n%s", line, found, expected);
}

static char *subcommands(void)
{
    const char *names = shell_ok("grep -ho '{\"[a-z]*\", [a-z]*_command}' \"$TESTS\"/../src/cli/*.c"
                                 " | cut -d '\"' -f 2")
                            .out;

    assert_contains(names, "doctor\n");
    return keep(text_format("%s", names));
}

static void assert_offers_options_of(const char *command)
{
    assert_offers(keep(text_format("%s --", command)),
                  keep(text_format("$(%s --help | grep -o '^  \\(-.,\\|   \\) --[a-z0-9-]*'"
                                   " | cut -c 7-)",
                                   command)));
}

static void every_subcommand_and_option_is_offered(void **state)
{
    start_shell(state);
    assert_offers_options_of("fnstat");
    for (char *rest = subcommands(), *name; *(name = strsep(&rest, "\n"));) {
        const char *begun = keep(text_format("fnstat %.*s", (int)strlen(name) - 1, name));

        assert_contains(keep(text_format("\n%s", offered(begun))),
                        keep(text_format("\n%s\n", name)));
        assert_offers_options_of(keep(text_format("fnstat %s", name)));
    }
}

static void values_are_offered(void **state)
{
    start_shell(state);
    assert_offers("fnstat --engine ", "auto trap jump exact");
    assert_offers("fnstat --engine=ju", "--engine=jump");
    assert_offers("fnstat -sl ", "hardware software cache trace pmu");
    assert_offers("fnstat run --callgraph ", "auto fp dwarf none");
    assert_offers("fnstat cycle --metrics ipc,elaps", "ipc,elapsed_s");
    assert_offers("fnstat --sort-key time-el", "time-elapsed");
    assert_offers("fnstat -o some-", "some-file some-folder");
    assert_offers("fnstat run -o some-", "some-folder");
    assert_offers("fnstat report some-", "some-folder");
    assert_offers("fnstat diff some-file --self some-fi", "some-file");
    assert_offers("fnstat diff some-file some-file --markd", "--markdown");
    assert_offers("fnstat regions some-fi", "some-file");
    assert_offers("fnstat -u roo", "root");
    assert_contains(offered(keep(text_format("fnstat attach -p %d", getpid() / 10))),
                    keep(text_format("%d\n", getpid())));
}

static void events_are_offered(void **state)
{
    start_shell(state);
    assert_offers("fnstat -e instructio", "instructions");
    need_perf_events();
    assert_offers("fnstat -e task-clock,page-f", "task-clock,page-faults");
    assert_offers("fnstat cycle --events=cs:u,minor-f", "--events=cs:u,minor-faults");
    if (has_tracepoints())
        assert_offers("fnstat -g raw_syscalls:sys_en", "raw_syscalls:sys_enter");
}

static void the_measured_command_is_completed_as_itself(void **state)
{
    start_shell(state);
    assert_offers("fnstat fnstat-too", "fnstat-tool");
    assert_offers("fnstat --all -sr libc:run --skip=1 fnstat-too", "fnstat-tool");
    assert_offers("fnstat -r main tools/fnstat-t", "tools/fnstat-tool");
    assert_offers("fnstat run -f 99 -- fnstat-too", "fnstat-tool");
    assert_offers("fnstat -r run --summ", "--summary");
    assert_offers("fnstat -s cat some-fi", "some-file");
    assert_lacks(offered("fnstat -s fnstat-tool --summ"), "--summary");
    if (!current->knows_other_commands)
        return;
    assert_offers("fnstat -r libc:malloc fnstat-tool --t", "--tools-own");
    assert_offers("fnstat cycle -n 3 -- fnstat-tool -s --t", "--tools-own");
}

#define TEST_IN(shell, test)                                                                       \
    {                                                                                              \
#shell ": " #test, test, NULL, process_end_all, &(shell)                                   \
    }
#define TESTS_IN(shell)                                                                            \
    TEST_IN(shell, every_subcommand_and_option_is_offered), TEST_IN(shell, values_are_offered),    \
        TEST_IN(shell, events_are_offered),                                                        \
        TEST_IN(shell, the_measured_command_is_completed_as_itself)

int main(void)
{
    static struct shell_under_test bash = {"bash", BASH, NULL, false};
    static struct shell_under_test bash_with_library = {"bash", BASH, BASH_LIBRARY, true};
    static struct shell_under_test zsh = {"zsh", "ZDOTDIR=\"$TESTS/cli/completion\" zsh -d -i",
                                          NULL, true};
    static struct shell_under_test fish = {"fish", NULL, NULL, true};
    const struct CMUnitTest tests[] = {
        TESTS_IN(bash),
        TEST_IN(bash_with_library, the_measured_command_is_completed_as_itself),
        TESTS_IN(zsh),
        TESTS_IN(fish),
    };

    return cmocka_run_group_tests(tests, install_completions, NULL);
}
