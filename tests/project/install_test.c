/* make install, uninstall and dist, on the executable that is already built. What needs a whole
 * new build is in scripts/check-packages. */
#include "support/installing.h"

#define AWKWARD "DESTDIR=\"$PWD/stage  it's\" PREFIX='/my \"own\" *'"
#define AWKWARD_ROOT "\"$PWD/stage  it's\"'/my \"own\" *'"
#define SOURCE_FOLDER "fnstat-" FNSTAT_VERSION
#define TARBALL SOURCE_FOLDER ".tar.gz"

static const char *files_in(const char *folder)
{
    return shell_ok("cd %s && find . ! -type d -printf '%%m %%P\\n' | LC_ALL=C sort", folder).out;
}

static void install_puts_each_file_in_its_place(void **state)
{
    (void)state;
    project_make_ok("install " AWKWARD);
    const char *files = files_in(AWKWARD_ROOT);

    assert_contains(files, "755 bin/fnstat\n");
    assert_contains(files, "644 share/man/man1/fnstat.1\n");
    assert_contains(files, "644 share/bash-completion/completions/fnstat\n");
    assert_contains(files, "644 share/zsh/site-functions/_fnstat\n");
    assert_contains(files, "644 share/fish/vendor_completions.d/fnstat.fish\n");
    assert_contains(files, "644 share/doc/fnstat/docs/guide/install.md\n");
    assert_contains(files, "644 share/doc/fnstat/LICENSE\n");
    assert_lacks(files, "bin/perforator");
    assert_string_equal(shell_ok(AWKWARD_ROOT "/bin/fnstat --version").out,
                        "fnstat " FNSTAT_VERSION "\n");

    project_make_ok("uninstall " AWKWARD);
    assert_string_equal(files_in("stage*"), "");
    shell_ok("test ! -e " AWKWARD_ROOT "/share/doc/fnstat");
}

static void a_tilde_in_the_prefix_is_the_home_folder(void **state)
{
    (void)state;
    project_make_ok("install HOME=\"$PWD/home\" 'PREFIX=~/.local'");
    assert_contains(files_in("home"), "755 .local/bin/fnstat\n");
}

static void uninstall_leaves_what_others_put_there(void **state)
{
    (void)state;
    shell_ok("mkdir -p shared/bin shared/share/doc/fnstat/docs && cd shared && "
             "echo theirs >bin/perforator && touch bin/other share/doc/fnstat/docs/notes.md");
    const char *before = files_in("shared");

    struct outcome refused = project_make("install-perforator PREFIX=\"$PWD/shared\"");
    assert_int_not_equal(refused.status, 0);
    assert_contains(refused.err, "another perforator");
    project_make_ok("uninstall PREFIX=\"$PWD/shared\"");
    assert_string_equal(files_in("shared"), before);
    assert_string_equal(shell_ok("cat shared/bin/perforator").out, "theirs\n");

    shell_ok("ln -sf other shared/bin/perforator");
    assert_int_not_equal(project_make("install-perforator PREFIX=\"$PWD/shared\"").status, 0);
    project_make_ok("uninstall PREFIX=\"$PWD/shared\"");
    assert_string_equal(shell_ok("readlink shared/bin/perforator").out, "other\n");
}

static void the_perforator_link_comes_and_goes(void **state)
{
    (void)state;
    project_make_ok("install-perforator PREFIX=\"$PWD/linked\"");
    project_make_ok("install-perforator PREFIX=\"$PWD/linked\"");
    assert_contains(shell_ok("linked/bin/perforator -e '' --csv -s -r sum "
                             "\"$TESTS/../examples/bench\"")
                        .out,
                    "region,time-elapsed\n");
    project_make_ok("uninstall PREFIX=\"$PWD/linked\"");
    assert_string_equal(files_in("linked"), "");
}

static void the_installed_documents_link_to_files_that_are_there(void **state)
{
    (void)state;
    project_make_ok("install PREFIX=\"$PWD/read\"");
    const char *links =
        shell_ok(
            "cd read/share/doc/fnstat && grep -r -o --include='*.md' ']([^)#:]*[)#]' . | "
            "while IFS='(' read -r page link; do link=${link%%?}; "
            "if [ -e \"${page%%/*}/$link\" ]; then echo good; else echo broken $page $link; fi; "
            "done | sort -u")
            .out;

    assert_string_equal(links, "good\n");
}

static void the_tarball_makes_itself_again_without_git(void **state)
{
    (void)state;
    project_make_ok("dist");
    const char *listing = shell_ok("tar -tvf made/" TARBALL).out;

    assert_contains(listing, " " SOURCE_FOLDER "/.ci/run\n");
    assert_lacks(listing, "/examples/bench\n");
    assert_lacks(listing, "/.git/");
    assert_lacks(listing, "/node_modules/");
    shell_ok("umask 077 && tar -xf made/" TARBALL " --no-same-permissions --touch && "
             "cd " SOURCE_FOLDER " && mkdir -p build node_modules docs/.fnstat && "
             "touch build/a node_modules/b docs/.fnstat/c examples/bench && "
             "TZ=EAST-14 make -s dist BUILD=build && cmp build/" TARBALL " ../made/" TARBALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(install_puts_each_file_in_its_place),
        cmocka_unit_test(a_tilde_in_the_prefix_is_the_home_folder),
        cmocka_unit_test(uninstall_leaves_what_others_put_there),
        cmocka_unit_test(the_perforator_link_comes_and_goes),
        cmocka_unit_test(the_installed_documents_link_to_files_that_are_there),
        cmocka_unit_test(the_tarball_makes_itself_again_without_git),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
