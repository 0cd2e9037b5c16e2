/* fnstat as root on behalf of others, as a user without rights, and on names that it cannot trust.
 */
#include "support/measure.h"

#include <pwd.h>
#include <unistd.h>

/* A copy of fnstat, because the build folder may be closed to other users. */
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups env PATH=\"$PWD:$PATH\" "

/* What to put before a command so that it runs without rights. */
static const char *unprivileged(void)
{
    if (geteuid() != 0)
        return "";
    need_tool("setpriv");
    build_once("fnstat", "cp \"$(command -v fnstat)\" .");
    return AS_NOBODY;
}

static void user_drops_the_programs_rights_and_not_fnstats(void **state)
{
    (void)state;
    const struct passwd *nobody = getpwnam("nobody");

    need_root();
    assert_non_null(nobody);
    build_program("identity");
    struct measured run =
        measure(0, "setpriv --groups=0 " MEASURE_EVENTS "--user nobody -r introduce ./identity");

    assert_string_equal(run.out, keep(text_format("uid %1$d %1$d %1$d gid %2$d %2$d %2$d "
                                                  "root-group 0\n",
                                                  nobody->pw_uid, nobody->pw_gid)));
    assert_counted(run, "introduce", 1, 4);
}

static void an_unknown_user_is_refused_before_the_program_runs(void **state)
{
    (void)state;
    struct outcome refused = shell("fnstat --engine $ENGINE --user no-such-user echo ran");

    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, "no-such-user");
    assert_string_equal(refused.out, "");
}

static void user_is_refused_without_the_right_to_change(void **state)
{
    (void)state;
    struct outcome refused =
        shell("%sfnstat --engine $ENGINE --user root echo ran", unprivileged());

    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, "only root");
    assert_string_equal(refused.out, "");
}

static void output_made_under_sudo_belongs_to_the_caller(void **state)
{
    (void)state;
    need_root();
    struct outcome owner = shell_ok("rm -f mine && SUDO_UID=65534 SUDO_GID=65533 fnstat "
                                    "--engine $ENGINE -o mine true && stat -c %%u:%%g mine");

    assert_string_equal(owner.out, "65534:65533\n");
}

static void root_does_not_write_through_another_users_link(void **state)
{
    (void)state;
    need_root();
    shell_ok("rm -rf theirs && mkdir theirs && echo precious >target && "
             "ln -s ../target theirs/link && chown -hR 65534:65534 theirs");
    assert_contains(
        shell("SUDO_UID=65534 SUDO_GID=65534 fnstat --engine $ENGINE -o theirs/link true").err,
        "symbolic link of user 65534");

    assert_string_equal(shell_ok("stat -c %%u target && cat target").out, "0\nprecious\n");
}

static void a_setuid_command_is_refused_and_a_child_keeps_its_bit(void **state)
{
    (void)state;
    need_root();
    build_program("identity");
    build_once("other_user",
               "cp identity other_user && chown 1 other_user && chmod u+s other_user");
    if (!strstr(shell_ok("%s./other_user", unprivileged()).out, "uid 65534 1 1"))
        skip_because("setuid bits have no effect in the scratch folder");
    struct outcome refused = shell("%s" MEASURE "-r introduce ./other_user", unprivileged());
    assert_int_equal(refused.status, STATUS_FAILED);
    assert_string_equal(refused.out, "");
    assert_contains(refused.err, "setuid");

    struct measured run =
        measure(0, "%s" MEASURE "-r introduce sh -c './other_user; ./identity; exec ./other_user'",
                unprivileged());
    assert_string_equal(
        run.out, shell_ok("%ssh -c './other_user; ./identity; ./other_user'", unprivileged()).out);
    assert_int_equal(region_number(run, "introduce", "calls"), 1);
    assert_contains(run.err, "they lack a program with privileges");
    assert_lacks(measure(0, "%s" MEASURE "-r introduce ./identity", unprivileged()).err, "setuid");
}

static void leak_sanitizer_is_noted(void **state)
{
    (void)state;
    static const char *const compilers[] = {"gcc", "clang"}; /* a shared runtime, and a static */

    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        need_tool(compilers[i]);
        shell_ok("%s -g -fsanitize=address -D_GNU_SOURCE -I \"$TESTS/cases\" "
                 "\"$TESTS/programs/identity.c\" -o sanitized",
                 compilers[i]);
        /* The program's own complaint goes to a file, so only fnstat's words are left. */
        struct measured run = measured_by(
            shell(MEASURE_EVENTS "-r introduce env ASAN_OPTIONS=log_path=complaint ./sanitized"));
        assert_contains(run.err, "LeakSanitizer");
        assert_counted(run, "introduce", 1, 4);
    }
}

static void assert_is_defused(struct outcome outcome, const char *harmless_part)
{
    const char *all = keep(text_format("%s%s", outcome.out, outcome.err));

    assert_null(strpbrk(all, "\033\a"));
    assert_contains(all, harmless_part);
}

static void control_characters_in_names_do_not_reach_the_terminal(void **state)
{
    (void)state;
    static const char *const styles[] = {"",        "-V",         "-s",    "--csv",
                                         "--stats", "--per-call", "--json"};

    build_once("odd_names",
               "gcc -O2 -I \"$TESTS/cases\" \"$TESTS/programs/odd_names.c\" -o odd_names && "
               "objcopy --redefine-sym \"placeholder=$(printf 'odd\\033[2Jname\\a')\" odd_names");
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        assert_is_defused(shell_ok("fnstat --engine $ENGINE %s -r 'odd*' ./odd_names", styles[i]),
                          "2Jname");
    assert_is_defused(shell_ok("fnstat --engine $ENGINE --per-thread -r 'odd*' ./odd_names"),
                      "31mread");
    assert_is_defused(shell_ok("fnstat regions ./odd_names"), "2Jname");
    assert_is_defused(shell("fnstat --engine $ENGINE -r 'odd_[2Jname' ./odd_names"), "2Jname");
}

static void a_user_without_rights_counts_faults_switches_and_time(void **state)
{
    (void)state;
    need_paranoid_level_2();
    build_program("costs");
    struct measured run = measure(0,
                                  "%s" MEASURE "-e page-faults,context-switches,task-clock "
                                  "-r touch -r nap -r libc:usleep ./costs",
                                  unprivileged());

    assert_int_equal(event_number(run, "touch", "page-faults", "total"), 100 * 5);
    assert_int_equal(region_number(run, "libc:usleep", "calls"), 10 * 3);
    assert_true(event_number(run, "nap", "context-switches", "p50") >= 3);
    if (is_under_exact())
        assert_true(event_is_missing(run, "nap", "task-clock"));
    else
        assert_true(event_number(run, "nap", "task-clock", "total") > 0);
}

static void a_user_without_rights_is_told_why_kernel_counting_fails(void **state)
{
    (void)state;
    need_paranoid_level_2();
    struct outcome refused =
        shell("%sfnstat --engine $ENGINE --kernel -e page-faults echo ran", unprivileged());

    assert_int_equal(refused.status, STATUS_FAILED);
    assert_contains(refused.err, "perf_event_paranoid");
    assert_string_equal(refused.out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(user_drops_the_programs_rights_and_not_fnstats),
        cmocka_unit_test(an_unknown_user_is_refused_before_the_program_runs),
        cmocka_unit_test(user_is_refused_without_the_right_to_change),
        cmocka_unit_test(output_made_under_sudo_belongs_to_the_caller),
        cmocka_unit_test(root_does_not_write_through_another_users_link),
        cmocka_unit_test(a_setuid_command_is_refused_and_a_child_keeps_its_bit),
        cmocka_unit_test(leak_sanitizer_is_noted),
        cmocka_unit_test(control_characters_in_names_do_not_reach_the_terminal),
        cmocka_unit_test(a_user_without_rights_counts_faults_switches_and_time),
        cmocka_unit_test(a_user_without_rights_is_told_why_kernel_counting_fails),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
