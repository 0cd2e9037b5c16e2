/* Debug data in the forms that distributions ship. Each must say what the plain form does. */
#include "binary/image/elf/elf_file.h"
#include "image_support.h"
#include "support/measure.h"

#include <lzma.h>
#include <zstd.h>

#define SOURCES                                                                                    \
    "-O2 -I \"$TESTS\"/cases \"$TESTS\"/programs/names/other.c "                                   \
    "\"$TESTS\"/programs/names/inlines.c"
#define DETACH "objcopy --only-keep-debug prog prog.debug && strip prog"
#define MINI_DEBUG_INFO                                                                            \
    "gcc -g " SOURCES " -o prog && " DETACH " && objcopy -S -K outer -K main prog.debug && "       \
    "xz prog.debug && objcopy --add-section .gnu_debugdata=prog.debug.xz prog"

static void build(const char *commands)
{
    shell_ok("rm -rf prog* ./*.dwo && %s", commands);
}

static void check_inlined(void)
{
    assert_counted(measure(0, MEASURE_EVENTS "-r inner ./prog"), "inner", 100, 200);
}

static void compress_with_zstd(const char *file)
{
    shell_ok("for f in %s; do objcopy --compress-debug-sections=zstd $f && "
             "readelf -t $f | grep -q ZSTD || exit; done",
             file);
}

static void zstd_sections(void **state)
{
    (void)state;
    build("gcc -g " SOURCES " -o prog");
    compress_with_zstd("prog");
    check_inlined();

    shell_ok(DETACH);
    compress_with_zstd("prog.debug");
    shell_ok("objcopy --add-gnu-debuglink=prog.debug prog");
    check_inlined();
}

static void mini_debug_info(void **state)
{
    (void)state;
    need_tool("xz");
    build(MINI_DEBUG_INFO);
    assert_counted(measure(0, MEASURE_EVENTS "-r outer ./prog"), "outer", 100, 300);
}

static void a_package_of_gnu_dwarf_4(void **state)
{
    (void)state;
    need_tool("dwp");
    build("gcc -gdwarf-4 -gsplit-dwarf " SOURCES " -o prog && dwp *.dwo -o prog.dwp && rm *.dwo");
    check_inlined();
}

/* Every copy of every function, with its address and its caller. */
static const char *listing(const char *program)
{
    return shell_ok("fnstat regions -V %s", program).out;
}

static void split_units_list_as_whole_ones_do(void **state)
{
    const char *compile = keep(
        text_format("%s -O2 -c " PROGRAMS "names.cpp " PROGRAMS "plain.c", (const char *)*state));
    const char *link = "g++ -shared names.o plain.o -z muldefs -o prog";

    need_tool("clang");
    need_tool("llvm-dwp");
    build(keep(text_format("%s -fPIC && %s", compile, link)));

    const char *whole = listing("prog");
    assert_contains(whole, "inline    geo::Vec::scaled");
    shell_ok("%s -fPIC -gsplit-dwarf && %s", compile, link);
    assert_string_equal(listing("prog"), whole);
    shell_ok("%s names.dwo plain.dwo -o package", strstr(*state, "-4") ? "dwp" : "llvm-dwp");
    compress_with_zstd("*.dwo package");
    assert_string_equal(listing("prog"), whole);
    shell_ok("rm *.dwo && mv package prog.dwp");
    assert_string_equal(listing("prog"), whole);
}

static void a_package_of_another_build_is_not_used(void **state)
{
    (void)state;
    need_tool("dwp");
    build("gcc -gdwarf-4 -gsplit-dwarf -Dinner=other_name " SOURCES " -o prog && "
          "dwp *.dwo -o prog.dwp && gcc -gdwarf-4 -gsplit-dwarf " SOURCES " -o prog && rm *.dwo");

    struct outcome listed = shell_ok("fnstat regions prog");
    assert_lacks(listed.out, "other_name");
    assert_contains(listed.err, "missing or from another build");
}

static void zstd_in_the_file_that_dwz_shares(void **state)
{
    (void)state;
    need_tool("dwz");
    need_tool("g++");
    build("g++ -g -O2 " PROGRAMS
          "names.cpp -o prog && cp prog prog2 && dwz -m prog.common prog prog2");

    const char *plain = listing("prog");
    compress_with_zstd("prog.common");
    assert_string_equal(listing("prog"), plain);
}

static void damaged_mini_debug_info_is_named(void **state)
{
    (void)state;
    need_tool("xz");
    build(MINI_DEBUG_INFO " && truncate -s -20 prog.debug.xz && "
                          "objcopy --update-section .gnu_debugdata=prog.debug.xz prog");
    assert_contains(shell("fnstat -r outer ./prog").err, ".gnu_debugdata of");
}

static void decompression_is_bounded(void **state)
{
    enum { SMALL = 1 << 20, BOMB = 48 << 20, ROOM = 1 << 16 };
    uint8_t *zeros = keep(must_alloc(BOMB, 1)), *packed = keep(must_alloc(ROOM, 1));

    (void)state;
    for (size_t size = SMALL; size <= BOMB; size += BOMB - SMALL) {
        size_t length = ZSTD_compress(packed, ROOM, zeros, size, 1);
        assert_false(ZSTD_isError(length));
        struct bytes back = decompress_zstd((struct bytes){packed, length}, size);
        keep((void *)back.data);
        assert_int_equal(back.size, size == SMALL ? SMALL : 0);
        assert_null(decompress_zstd((struct bytes){packed, length}, SMALL + 1).data);

        length = 0;
        assert_int_equal(
            lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, NULL, zeros, size, packed, &length, ROOM),
            LZMA_OK);
        back = decompress_xz((struct bytes){packed, length});
        keep((void *)back.data);
        assert_int_equal(back.size, size == SMALL ? SMALL : 0);
    }
}

/* Go's own DWARF is the reference. Its table leaves the numbers out of the names of arrays. */
static void a_stripped_go_program_has_the_same_inlined_calls(void **state)
{
    (void)state;
    need_tool("go");
    shell_ok("go build -o whole " PROGRAMS "names.go && "
             "go build -ldflags='-s -w' -o stripped " PROGRAMS "names.go && "
             "for p in whole stripped; do fnstat regions -V $p | "
             "awk '$2 == \"inline\" && !/\\[/' | sort >$p.txt; done && "
             "test $(wc -l <whole.txt) -gt 1000 && diff whole.txt stripped.txt >&2");
}

int main(void)
{
    const struct CMUnitTest counted[] = {
        cmocka_unit_test(zstd_sections),
        cmocka_unit_test(mini_debug_info),
        cmocka_unit_test(a_package_of_gnu_dwarf_4),
    };
    const struct CMUnitTest read[] = {
        TEST_WITH(split_units_list_as_whole_ones_do, "gcc -gdwarf-4"),
        TEST_WITH(split_units_list_as_whole_ones_do, "clang -gdwarf-5"),
        cmocka_unit_test(a_package_of_another_build_is_not_used),
        cmocka_unit_test(zstd_in_the_file_that_dwz_shares),
        cmocka_unit_test(damaged_mini_debug_info_is_named),
        cmocka_unit_test(decompression_is_bounded),
        cmocka_unit_test(a_stripped_go_program_has_the_same_inlined_calls),
    };

    return run_under_each_engine(counted, COUNT_OF(counted)) |
           cmocka_run_group_tests(read, NULL, NULL);
}
