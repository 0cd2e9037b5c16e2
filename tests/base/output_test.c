/* Output files: what a failure leaves, who owns them, and links that others plant. */
#include "support/support.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static struct error err;

/* Each test works in an empty folder `t`, which is also the current one. */
static int enter_folder(void **state)
{
    (void)state;
    assert_int_equal(chdir(scratch_folder()), 0);
    shell_ok("[ ! -d t ] || chmod -R u+w t; rm -rf t; mkdir -m 755 t");
    return unsetenv("SUDO_UID") || unsetenv("SUDO_GID") || chdir("t");
}

static const char *run(const char *line)
{
    return shell_ok("cd t && %s", line).out;
}

static struct output *begin(const char *path)
{
    struct output *output = output_open(path, &err);

    if (output)
        fputs("new\n", output_stream(output));
    return output;
}

static bool finish(struct output *output)
{
    bool ok = output && output_commit(output, &err);

    output_close(output);
    return ok;
}

static void assert_written(const char *path)
{
    if (!finish(begin(path)))
        fail_msg("%s", err.text);
}

static void assert_refused(const char *path, const char *cause)
{
    assert_null(output_open(path, &err));
    assert_contains(err.text, path);
    assert_contains(err.text, cause);
}

/* Returns the wait status. */
static int in_child(bool (*work)(void))
{
    int status = 0;
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0)
        _exit(work() ? 0 : 1);
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

/* `home` is another user's, and `secret/file` is what that user would like overwritten. */
static void set_up_victim(void)
{
    need_root();
    run("mkdir home secret && echo old >secret/file && chmod 755 secret && "
        "chmod 644 secret/file && chown 65534 home");
}

static void assert_victim_untouched(void)
{
    assert_string_equal(run("ls -A secret; cat secret/file; stat -c %u secret/file"),
                        "file\nold\n0\n");
}

static void a_file_appears_only_at_the_commit(void **state)
{
    (void)state;
    mode_t mask = umask(027);
    struct output *output = begin("out");

    assert_true(output_flush(output, &err));
    assert_string_equal(run("ls -A"), "");
    assert_true(finish(output));
    umask(mask);
    assert_string_equal(run("ls -A; cat out; stat -c %a out"), "out\nnew\n640\n");
}

static bool be_killed_while_writing(void)
{
    return output_flush(begin("out"), &err) && output_flush(begin("other"), &err) &&
           raise(SIGKILL) == 0;
}

static void a_failure_or_a_kill_leaves_the_old_file_and_no_litter(void **state)
{
    (void)state;
    run("echo old >out");
    output_close(begin("out"));
    assert_int_equal(WTERMSIG(in_child(be_killed_while_writing)), SIGKILL);
    assert_string_equal(run("ls -A; cat out"), "out\nold\n");
}

static void an_old_file_keeps_its_mode_and_its_other_names(void **state)
{
    (void)state;
    run("echo 'a longer text' | tee alone linked && chmod 604 alone && ln linked twin && "
        "ln -s alone symbolic");
    assert_written("symbolic");
    assert_written("linked");
    assert_string_equal(run("cat alone twin; stat -c %a alone; readlink symbolic"),
                        "new\nnew\n604\nalone\n");
}

static void a_folder_that_was_made_anew_gets_the_file(void **state)
{
    (void)state;
    run("mkdir build");
    struct output *output = begin("build/out");
    run("rmdir build && mkdir build");
    assert_true(finish(output));
    assert_string_equal(run("cat build/out"), "new\n");
}

static void bad_paths_are_refused_at_once(void **state)
{
    (void)state;
    run("mkdir folder && touch file && ln -s loop loop");
    assert_refused("absent/out", "No such file");
    assert_refused("", "No such file");
    assert_refused("folder", "Is a directory");
    assert_refused("folder/", "Is a directory");
    assert_refused("file/out", "Not a directory");
    assert_refused("loop", "Too many levels");
    assert_refused(keep(text_format("%0300d", 0)), "too long");
    assert_refused("/proc/absent", "cannot write");
}

static bool write_with_few_rights(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0))
        return false;
    return !begin("locked/absent") && !begin("locked/read-only") && finish(begin("locked/open"));
}

static void a_writable_file_in_an_unwritable_folder_works(void **state)
{
    (void)state;
    run("mkdir locked && cd locked && echo 'a longer text' | tee open read-only && "
        "chmod 666 open && chmod 444 read-only && chmod 555 .");
    assert_int_equal(in_child(write_with_few_rights), 0);
    assert_string_equal(run("chmod 755 locked; cat locked/*"), "new\na longer text\n");
}

static void devices_and_fifos_are_written_and_not_replaced(void **state)
{
    (void)state;
    char bytes[8] = "";

    run("mkfifo fifo");
    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    assert_written("fifo");
    assert_int_equal(read(reader, bytes, sizeof bytes - 1), 4);
    assert_string_equal(bytes, "new\n");
    close(reader);

    assert_written("/dev/null");
    assert_false(finish(begin("/dev/full")));
    assert_contains(err.text, "No space left");
    run("test -p fifo && test -c /dev/null");
}

static bool write_between_the_programs_lines(void)
{
    return dup2(creat("out", 0600), STDOUT_FILENO) >= 0 && dprintf(STDOUT_FILENO, "before\n") > 0 &&
           finish(begin("/dev/stdout")) && dprintf(STDOUT_FILENO, "after\n") > 0;
}

static void dev_stdout_shares_the_offset_of_a_redirected_file(void **state)
{
    (void)state;
    assert_int_equal(in_child(write_between_the_programs_lines), 0);
    assert_string_equal(run("cat out"), "before\nnew\nafter\n");
}

static bool find_stdout_closed(void)
{
    return close(STDOUT_FILENO) == 0 && !begin(NULL) && strstr(err.text, "standard output");
}

static void a_closed_stdout_is_refused(void **state)
{
    (void)state;
    assert_int_equal(in_child(find_stdout_closed), 0);
}

static void a_full_non_blocking_pipe_is_waited_for(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20 };
    int ends[2], status = 0;
    char bytes[4096];
    ssize_t total = 0;

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
    pid_t writer = fork();
    if (writer == 0) {
        struct output *output = output_open(keep(text_format("/dev/fd/%d", ends[1])), &err);
        _exit(output && fprintf(output_stream(output), "%*s", SIZE, "") && finish(output) ? 0 : 1);
    }
    close(ends[1]);
    for (ssize_t got = 1; got > 0; total += got)
        got = read(ends[0], bytes, sizeof bytes);
    close(ends[0]);
    assert_int_equal(waitpid(writer, &status, 0), writer);
    assert_int_equal(status, 0);
    assert_int_equal(total, SIZE);
}

static void no_descriptor_reaches_a_program(void **state)
{
    (void)state;
    const char *before = run("ls /proc/self/fd");
    struct output *outputs[] = {begin("out"), begin("/dev/null"), output_open(NULL, &err)};

    assert_string_equal(run("ls /proc/self/fd"), before);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_non_null(outputs[i]);
        output_close(outputs[i]);
    }
}

static bool mount_small_disk(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("none", "disk", "tmpfs", 0, "size=8k,mode=755") == 0;
}

static bool overfill_small_disk(void)
{
    if (!mount_small_disk() || !finish(begin("disk/out")))
        return false;

    struct output *output = begin("disk/out");
    return output && fprintf(output_stream(output), "%65536s", "") > 0 && !finish(output) &&
           strstr(err.text, "No space left") &&
           strcmp(keep(file_read_text("disk/out")), "new\n") == 0;
}

static void a_full_disk_is_an_error_and_leaves_the_old_file(void **state)
{
    (void)state;
    run("mkdir disk");
    if (in_child(mount_small_disk) != 0)
        skip_because("it needs the right to mount");
    assert_int_equal(in_child(overfill_small_disk), 0);
}

static void under_sudo_only_a_new_file_goes_to_the_invoking_user(void **state)
{
    (void)state;
    need_root();
    run("touch roots theirs && chown 7:8 theirs");
    assert_int_equal(setenv("SUDO_UID", "1234", 1) || setenv("SUDO_GID", "567", 1), 0);
    assert_written("made");
    assert_written("roots");
    assert_written("theirs");
    assert_int_equal(setenv("SUDO_UID", "12x", 1), 0);
    assert_written("odd");
    assert_string_equal(run("stat -c %u:%g made roots theirs odd"), "1234:567\n0:0\n7:8\n0:0\n");
}

static void root_refuses_planted_links(void **state)
{
    (void)state;
    set_up_victim();
    run("cd home && ln -s ../secret/file last && ln -s ../secret/absent dangling && "
        "ln -s ../secret earlier && chown -h 65534 * && ln -s last roots && "
        "ln ../secret/file hard");
    assert_refused("home/last", "symbolic link of user 65534");
    assert_refused("home/dangling", "symbolic link");
    assert_refused("home/earlier/file", "symbolic link");
    assert_refused("home/earlier/absent", "symbolic link");
    assert_refused("home/roots", "symbolic link");
    assert_refused("home/hard", "hard link");
    assert_victim_untouched();
}

static void root_follows_a_link_whose_owner_could_write_there(void **state)
{
    (void)state;
    set_up_victim();
    run("cd home && mkdir data && ln -s data folder && ln -s /dev/null null && chown -h 65534 *");
    assert_written("home/folder/out");
    assert_written("home/folder/out");
    assert_written("home/null");
    assert_string_equal(run("cat home/data/out"), "new\n");
}

static void links_planted_during_the_run_lead_nowhere(void **state)
{
    (void)state;
    set_up_victim();
    assert_int_equal(setenv("SUDO_UID", "65534", 1), 0);
    run("mkdir home/folder");

    struct output *outputs[] = {begin("home/symbolic"), begin("home/hard"),
                                begin("home/folder/file")};
    run("cd home && mv folder moved && ln -s ../secret folder && ln -s ../secret/file symbolic && "
        "chown -h 65534 folder symbolic && ln ../secret/file hard");
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        assert_true(finish(outputs[i]));
    assert_victim_untouched();
    assert_string_equal(run("cd home; cat symbolic hard moved/file"), "new\nnew\nnew\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_file_appears_only_at_the_commit, enter_folder),
        cmocka_unit_test_setup(a_failure_or_a_kill_leaves_the_old_file_and_no_litter, enter_folder),
        cmocka_unit_test_setup(an_old_file_keeps_its_mode_and_its_other_names, enter_folder),
        cmocka_unit_test_setup(a_folder_that_was_made_anew_gets_the_file, enter_folder),
        cmocka_unit_test_setup(bad_paths_are_refused_at_once, enter_folder),
        cmocka_unit_test_setup(a_writable_file_in_an_unwritable_folder_works, enter_folder),
        cmocka_unit_test_setup(devices_and_fifos_are_written_and_not_replaced, enter_folder),
        cmocka_unit_test_setup(dev_stdout_shares_the_offset_of_a_redirected_file, enter_folder),
        cmocka_unit_test_setup(a_closed_stdout_is_refused, enter_folder),
        cmocka_unit_test_setup(a_full_non_blocking_pipe_is_waited_for, enter_folder),
        cmocka_unit_test_setup(no_descriptor_reaches_a_program, enter_folder),
        cmocka_unit_test_setup(a_full_disk_is_an_error_and_leaves_the_old_file, enter_folder),
        cmocka_unit_test_setup(under_sudo_only_a_new_file_goes_to_the_invoking_user, enter_folder),
        cmocka_unit_test_setup(root_refuses_planted_links, enter_folder),
        cmocka_unit_test_setup(root_follows_a_link_whose_owner_could_write_there, enter_folder),
        cmocka_unit_test_setup(links_planted_during_the_run_lead_nowhere, enter_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
