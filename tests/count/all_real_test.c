/* --all on the system's own libraries. gdb's breakpoints give the calls, so any version will do. */
#include "support/jumping.h"

#define SQLITE                                                                                     \
    "sqlite3 -init /dev/null :memory: 'create table t(x); "                                        \
    "insert into t select value * 7919 % 1000 from generate_series(1, 2000); "                     \
    "create index i on t(x); vacuum; select x, count(*) from t group by x % 10'"
#define PYTHON                                                                                     \
    "\"$PWD/python\" -S -s -B -c 'print(sorted(divmod(i * i, 7) for i in range(500))[-1], "        \
    "repr({i: 1.5 * i for i in range(50)}))'"

/* At each function's very first instruction, where a call arrives. Each library is loaded by the
 * time that libc starts the program. */
static const char *run_gdb(const char *command, const char *const *functions, size_t count)
{
    const char *script = "";

    for (size_t i = 0; i < count; i++)
        script = keep(
            text_format("%s -ex 'break *%s' -ex 'ignore $bpnum 1000000'", script, functions[i]));
    return shell_ok("LC_ALL=C gdb -nx -batch -readnever -ex 'set breakpoint pending on' "
                    "-ex 'unset environment LINES' -ex 'unset environment COLUMNS' "
                    "-ex 'tbreak __libc_start_main' -ex run %s -ex continue "
                    "-ex 'info breakpoints' --args %s 2>&1 | grep -a -A 99 ^Num",
                    script, command)
        .out;
}

static void check_library(const char *library, const char *command, const char *const *functions,
                          size_t count)
{
    need_jump_engine();
    need_tool("gdb");
    /* Pipes here and under gdb: Python makes an extra call for a file that is partly written. */
    struct measured run = measure(0,
                                  "(LC_ALL=C " MEASURE "-V --all=%s -- %s || echo failed) "
                                  "2>&1 > measured.out | cat >&2",
                                  library, command);
    shell_ok("LC_ALL=C %s > alone.out && test -s alone.out && cmp alone.out measured.out", command);
    assert_jumped(run, 80);

    const char *breakpoints = run_gdb(command, functions, count);
    for (size_t i = 0; i < count; i++) {
        const char *label = keep(text_format("<%s>\n\tbreakpoint already hit ", functions[i]));
        assert_int_equal(region_number(run, functions[i], "calls"),
                         number_after(breakpoints, label));
    }
}

static void every_function_of_liblzma_under_xz(void **state)
{
    static const char *const functions[] = {"lzma_code", "lzma_crc32", "lzma_crc64",
                                            "lzma_vli_encode", "lzma_index_append"};

    (void)state;
    need_tool("xz");
    shell_ok("seq 30000 > numbers");
    check_library("liblzma", "xz -T1 -c numbers", functions, COUNT_OF(functions));
}

static void every_function_of_libsqlite3_under_sqlite3(void **state)
{
    static const char *const functions[] = {"sqlite3_step", "sqlite3_exec", "sqlite3_finalize",
                                            "sqlite3_free", "sqlite3_column_text"};

    (void)state;
    need_tool("sqlite3");
    if (shell("ldd \"$(command -v sqlite3)\" | grep libsqlite3").status != 0)
        skip_because("this sqlite3 has its library linked in");
    check_library("libsqlite3", SQLITE, functions, COUNT_OF(functions));
}

static void every_function_of_libpython_under_cpython(void **state)
{
    static const char *const functions[] = {"_PyEval_EvalFrameDefault", "PyNumber_Multiply",
                                            "PyNumber_Divmod", "PyObject_Repr", "PyList_Sort"};

    (void)state;
    need_tool("pkg-config");
    if (shell("pkg-config --exists python3-embed").status != 0)
        skip_because("libpython3-dev is not installed");
    shell_ok("gcc \"$TESTS/programs/jump/python.c\" -o python $(pkg-config --libs python3-embed)");
    assert_int_equal(setenv("PYTHONHASHSEED", "0", 1), 0);
    check_library("libpython", PYTHON, functions, COUNT_OF(functions));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_of_liblzma_under_xz),
        cmocka_unit_test(every_function_of_libsqlite3_under_sqlite3),
        cmocka_unit_test(every_function_of_libpython_under_cpython),
    };

    return run_under_jump(tests, COUNT_OF(tests));
}
