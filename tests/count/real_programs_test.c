/* The system's own sqlite3 and lua5.4. gdb's breakpoints give the calls, so any version will do. */
#include "support/measure.h"

#define LUA "lua5.4 -E -e 'for i=1,1000 do pcall(error,i) end print(\"done\")'"
#define SQLITE                                                                                     \
    "sqlite3 -init /dev/null :memory: 'create table t(x); "                                        \
    "insert into t select value from generate_series(1, 50); create index i on t(x); vacuum; "     \
    "select x from t'"

static uint64_t hits_in_gdb(const char *function, const char *command)
{
    static const char label[] = "already hit ";
    struct outcome gdb =
        shell_ok("LC_ALL=C gdb -nx -batch -readnever -ex 'set breakpoint pending on' "
                 "-ex 'break %s' -ex 'ignore 1 1000000' -ex run -ex 'info breakpoints' --args %s",
                 function, command);

    assert_contains(gdb.out, label);
    return strtoull(strstr(gdb.out, label) + strlen(label), NULL, 10);
}

static struct measured check_against_gdb(const char *command, const char *const *functions,
                                         size_t count)
{
    const char *flags = "";

    need_tool("gdb");
    for (size_t i = 0; i < count; i++)
        flags = keep(text_format("%s -r %s", flags, functions[i]));
    struct measured run = measure(0, MEASURE "%s -- %s", flags, command);

    assert_string_equal(run.out, shell_ok("%s", command).out);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(region_number(run, functions[i], "calls"),
                         hits_in_gdb(functions[i], command));
    return run;
}

static void lua_leaves_every_error_by_longjmp(void **state)
{
    (void)state;
    static const char *const functions[] = {"lua_pcallk", "lua_error"};

    need_tool("lua5.4");
    struct measured run = check_against_gdb(LUA, functions, COUNT_OF(functions));

    assert_int_equal(region_number(run, "lua_error", "unwound"), 1000);
    assert_int_equal(region_number(run, "lua_pcallk", "unwound"), 0);
}

static void sqlite_counts_the_librarys_calls_to_itself(void **state)
{
    (void)state;
    static const char *const functions[] = {"sqlite3_step", "sqlite3_exec", "sqlite3_finalize"};

    need_tool("sqlite3");
    check_against_gdb(SQLITE, functions, COUNT_OF(functions));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lua_leaves_every_error_by_longjmp),
        cmocka_unit_test(sqlite_counts_the_librarys_calls_to_itself),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
