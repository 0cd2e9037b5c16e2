/* Functions are counted by the names that their sources give them. The programs say how often each
 * is called. */
#include "support/measure.h"

#define NAMES "\"$TESTS\"/programs/names/"
#define CXX "g++ -O2 -I \"$TESTS\"/cases "

struct count {
    const char *name;
    uint64_t calls;
};

static void check_counts(const char *program, const struct count *counts)
{
    const char *regions = "";

    for (const struct count *count = counts; count->name; count++)
        regions = keep(text_format("%s -r '%s'", regions, count->name));

    struct measured run = measure(0, MEASURE "-e ''%s ./%s", regions, program);
    for (const struct count *count = counts; count->name; count++)
        if (region_number(run, count->name, "calls") != count->calls)
            fail_msg("%s has %ju calls, not %ju", count->name,
                     region_number(run, count->name, "calls"), count->calls);
}

#define CHECK_COUNTS(program, ...) check_counts(program, (struct count[]){__VA_ARGS__, {0}})

/* Builds once for these flags, and returns the program's name. */
static const char *built(const char *tool, const char *flags, const char *sources)
{
    const char *program = keep(text_format("%s-%jx", tool, text_hash(flags)));

    need_tool(tool);
    build_once(program, keep(text_format("%s %s %s -o %s", tool, flags, sources, program)));
    return program;
}

static void fortran(void **state)
{
    const char *program = built("gfortran", *state, NAMES "shop.f90");

    CHECK_COUNTS(program, {"Shop::Restock", 100}, {"HIDDEN", 100}, {"shop::deliver", 100},
                 {"shop::van::drive", 100}, {"Audit", 100}, {"Sweep", 100}, {"bound", 100},
                 {"Main", 1});
    CHECK_COUNTS(program, {"__shop_MOD_hidden", 100}, {"audit_", 100}, {"shop_renamed", 100},
                 {"main", 1});
}

static void fortran_scopes_that_only_dwarf_has(void **state)
{
    const char *program = built("gfortran", "-g", NAMES "shop.f90");

    (void)state;
    CHECK_COUNTS(program, {"Restock::Count_Shelf", 200}, {"Shop::Bound", 100},
                 {"Shop::Renamed", 100}, {"Main::Sweep", 100});

    struct measured run =
        measure(0, MEASURE "-e '' -r 'SHOP::*' --exclude 'Shop::Van::*' ./%s", program);
    assert_int_equal(json_array_size(json_object_get(run.result, "regions")), 6);
    assert_int_equal(region_number(run, "shop::restock::count_shelf", "calls"), 200);
    assert_contains(shell("fnstat -r shop::restok ./%s", program).err, "mean shop::restock");
}

static void ada(void **state)
{
    const char *program = built("gnatmake", *state, "-f -q " NAMES "main.adb");

    CHECK_COUNTS(program, {"Shop.Restock", 200}, {"Count_Shelf", 200}, {"SHOP.CELLAR.SWEEP", 100},
                 {"Shop.\"+\"", 100}, {"Main.Leap", 100}, {"Till.Ring", 100}, {"Main", 1});
    CHECK_COUNTS(program, {"shop__restock__2", 100}, {"shop__cellar__sweepX", 100},
                 {"shop_exported", 100}, {"main", 1});
}

static void d(void **state)
{
    const char *program = built("gdc", *state, NAMES "shop.d");

    CHECK_COUNTS(program, {"store.shop.restock", 200}, {"restock.countShelf", 200}, {"weigh", 200},
                 {"Cart.this", 100}, {"Cart!long.add", 100}, {"shop.Cart.total", 100});
    CHECK_COUNTS(program, {"restock(int)", 100}, {"weigh!double", 100}, {"bound", 100},
                 {"_D5store4shop7restockFAyaZv", 100});
}

static void cxx_constraints(void **state)
{
    (void)state;
    need_tool("g++");
    build_once("concepts", CXX NAMES "concepts.cc -o concepts");
    CHECK_COUNTS("concepts", {"shop::weigh", 100}, {"shop::pack", 100}, {"shop::ship", 100},
                 {"shop::label", 100}, {"shop::Cart::add", 100});
    CHECK_COUNTS("concepts", {"weigh(int)", 90});
}

static void a_symbol_that_cannot_be_read_is_not_dropped_in_silence(void **state)
{
    (void)state;
    need_tool("g++");
    build_once("future", CXX "-DFUTURE " NAMES "concepts.cc -o future");
    CHECK_COUNTS("future", {"shop::ship", 100}); /* only what follows its name is new */

    struct measured run = measure(0, MEASURE "-e '' -r shop::weigh -r shop::pack ./future");
    assert_contains(run.err, "in shop::weigh: _ZN4shop5weighIiY9futureEEvT_ may be a copy");
    assert_lacks(run.err, "in shop::pack: _Z");
}

static void cxx_modules(void **state)
{
    (void)state;
    need_tool("g++");
    build_once("module",
               CXX "-g -std=c++20 -fmodules-ts " NAMES "module.cc " NAMES "importer.cc -o module");
    CHECK_COUNTS("module", {"restock", 100}, {"till::Cart::add", 100});
}

static void go(void **state)
{
    const char *program = keep(text_format("go-%jx", text_hash(*state)));

    need_tool("go");
    build_once(program,
               keep(text_format("here=$PWD && cd " NAMES "store && go build -buildvcs=false "
                                "%s -o \"$here\"/%s",
                                (const char *)*state, program)));
    CHECK_COUNTS(program, {"main.restock", 100}, {"main.count", 100}, {"main.Square.Area", 100},
                 {"main.square", 100}, {"main.twice", 100}, {"syntax.InstOp.String", 100},
                 {"example.test/store/shop.v2.Restock", 100}, {"syscall.Getppid", 100},
                 {"example.test/store/shop%2ev2.Count", 100});
}

static void the_vdso(void **state)
{
    (void)state;
    build_once("clocks", "gcc -O2 -g " NAMES "clocks.c -o clocks");
    CHECK_COUNTS("clocks", {"__vdso_clock_gettime", 100}, {"__vdso_gettimeofday", 100});
    CHECK_COUNTS("clocks", {"clock_gettime", 100}, {"gettimeofday", 100});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(fortran, "-O0"),
        TEST_WITH(fortran, "-O2 -g"),
        cmocka_unit_test(fortran_scopes_that_only_dwarf_has),
        TEST_WITH(ada, "-O0"),
        TEST_WITH(ada, "-O2 -g"),
        TEST_WITH(d, "-O0"),
        TEST_WITH(d, "-O1 -finline-functions -g"),
        cmocka_unit_test(cxx_constraints),
        cmocka_unit_test(a_symbol_that_cannot_be_read_is_not_dropped_in_silence),
        cmocka_unit_test(cxx_modules),
        TEST_WITH(go, "-ldflags="),
        TEST_WITH(go, "-ldflags='-s -w'"),
        TEST_WITH(go, "-ldflags='-s -w -linkmode=external'"),
        TEST_WITH(go, "-ldflags='-w -linkmode=external'"),
        cmocka_unit_test(the_vdso),
    };

    return run_under_each_engine(tests, COUNT_OF(tests));
}
