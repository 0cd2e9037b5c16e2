/* Programs that have come and gone by the time that the collector gets to their records. */
#include "support/collector.h"
#include "support/ordinary_user.h"
#include "support/sampled.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#define UNDER_RECURSE ";_start;*;main;recurse;*"
/* Seen from a chroot, a folder in another mount namespace has the chroot's path in front. */
#define ITS_TMP "*/tmp"
#define DELETING "sh -c 'exec 3<doomed; rm doomed; cp /bin/true doomed; exec /proc/self/fd/3 "

static bool has_open(pid_t pid, const char *pattern)
{
    glob_t links;
    bool has_it = false;

    if (glob(keep(text_format("/proc/%d/fd/*", pid)), 0, NULL, &links) != 0)
        fail_msg("cannot list the descriptors of process %d", pid);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[PATH_MAX] = "";
        has_it |= readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
                  fnmatch(pattern, target, 0) == 0;
    }
    globfree(&links);
    return has_it;
}

/* The collector is held from before `command` starts until it has been reaped. The command says
 * "waiting" and reads a line, which it gets once fnstat has a file like `needed` open. */
static const struct profile *sampled_late(const char *fnstat, const char *command,
                                          const char *needed)
{
    scratch_write("late.sh", keep(text_format("echo worker=$PPID begun; read go\n%s\n"
                                              "echo reaped; read go\n",
                                              command)));
    shell_ok("rm -rf late");

    struct process *run = process_start("%s run -o late sh late.sh", fnstat);
    pid_t collector = collector_hold(run);

    process_send(run, "\n");
    process_expect(run, "waiting");
    wait_until(has_open(collector, needed));
    process_send(run, "\n");
    process_expect(run, "reaped");
    collector_release(collector);
    process_send(run, "\n");
    assert_int_equal(process_finish(run).status, 0);
    return load_profile("late");
}

static void assert_deleted_program_is_named(const char *fnstat, const char *program)
{
    shell_ok("rm -rf own && mkdir -m 777 own && cp %s own/doomed", program);
    assert_always_under(sampled_late(fnstat, "cd own; " DELETING "deep wait'", "*/doomed*"), "leaf",
                        UNDER_RECURSE);
}

static void a_deleted_program_keeps_its_names(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "");
    assert_deleted_program_is_named("fnstat", "stacks");
}

static void a_deleted_program_with_no_build_id_keeps_its_names(void **state)
{
    (void)state;
    build_sampled("unmarked", "stacks.c", "-Wl,--build-id=none");
    assert_deleted_program_is_named("fnstat", "unmarked");
}

static void a_deleted_program_keeps_its_names_without_privilege(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "");
    assert_deleted_program_is_named(fnstat_as_ordinary_user(), "stacks");
}

static void a_library_that_is_removed_after_use_keeps_its_names(void **state)
{
    (void)state;
    build_sampled("libwork.so", "stacks.c", "-shared -fPIC");
    shell_ok("gcc -o linked -L. -lwork -Wl,-rpath,\"$PWD/own\" && rm -rf own && "
             "mkdir -m 777 own && cp libwork.so own");
    assert_always_under(sampled_late(fnstat_as_ordinary_user(),
                                     "./linked deep wait; rm -f own/libwork.so",
                                     "*/own/libwork.so"),
                        "leaf", UNDER_RECURSE);
}

static void a_container_keeps_its_names(void **state)
{
    (void)state;
    build_sampled("framed", "stacks.c", "-O0");
    need_namespaces("--mount --pid --fork");

    const struct profile *profile =
        sampled_late("fnstat",
                     "unshare --mount --pid --fork sh -c 'exec 3<framed; mount -t tmpfs none /tmp; "
                     "cat <&3 >/tmp/inner; chmod +x /tmp/inner; exec /tmp/inner made wait'",
                     ITS_TMP);
    assert_always_under(profile, "leaf", ";_start;*;main;made;script::main (hot);leaf;*");
}

static void another_users_made_code_keeps_its_names(void **state)
{
    (void)state;
    need_root();
    need_tool("setpriv");
    build_sampled("framed", "stacks.c", "-O0");

    const struct profile *profile =
        sampled_late("fnstat", "setpriv --reuid 65534 ./framed made wait | tee map-name", ITS_TMP);
    shell_ok("rm $(grep '^/tmp/perf-' map-name)");
    assert_always_under(profile, "leaf", ";_start;*;main;made;script::main (hot);leaf;*");
}

int main(void)
{
#define LATE(test) cmocka_unit_test_teardown(test, process_end_all)
    const struct CMUnitTest tests[] = {
        LATE(a_deleted_program_keeps_its_names),
        LATE(a_deleted_program_with_no_build_id_keeps_its_names),
        LATE(a_deleted_program_keeps_its_names_without_privilege),
        LATE(a_library_that_is_removed_after_use_keeps_its_names),
        LATE(a_container_keeps_its_names),
        LATE(another_users_made_code_keeps_its_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
