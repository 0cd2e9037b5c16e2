/* Unwind tables, against readelf and objdump. */
#include "image_support.h"

static const char *describe_frame(struct image *image, uint64_t address)
{
    static const char *const registers[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                            "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    struct value_location frame;

    if (!image_frame_at(image, address, &frame) || frame.in_memory)
        return "exp";
    return keep(text_format("%s%+d", registers[frame.base], frame.offset));
}

static void check_every_frame(const char *file, size_t at_least)
{
    struct image *image = open_scratch(file);
    const char *rows =
        shell_ok("readelf -wNF %s | awk '/ CIE|ZERO/ { on = 0 } / FDE / { on = 1; end = $NF; "
                 "sub(/.*\\./, \"\", end); next } "
                 "on && /^0/ && $1 \"\" != end \"\" && $2 != \"exp\" { print $1, $2 }'",
                 file)
            .out;
    size_t count = 0;

    for (const char *row = rows; *row; row = strchr(row, '\n') + 1, count++) {
        const char *rule = strchr(row, ' ') + 1;
        assert_string_equal(describe_frame(image, hex_in(row)),
                            keep(text_format("%.*s", (int)strcspn(rule, "\n"), rule)));
    }
    assert_true(count >= at_least);
    image_close(image);
}

static void frames_of_a_static_program_without_a_search_table(void **state)
{
    (void)state;
    shell_ok("gcc -O2 -static -Wl,--no-eh-frame-hdr " PROGRAMS "plain.c -o static");
    assert_lacks(shell_ok("readelf -lW static").out, "GNU_EH_FRAME");
    check_every_frame("static", 1000);
}

static void frames_from_debug_frame(void **state)
{
    (void)state;
    shell_ok("gcc -g -fno-asynchronous-unwind-tables " PROGRAMS "plain.c -o debug-frame");
    assert_contains(shell_ok("readelf -SW debug-frame").out, ".debug_frame");
    check_every_frame("debug-frame", 8);
}

static struct image *open_unwind(void)
{
    need_tool("g++");
    shell_ok("test -e unwind || g++ -O2 -fno-reorder-blocks-and-partition " PROGRAMS
             "unwind.cpp -o unwind");
    return open_scratch("unwind");
}

static uint64_t call_of_use_in(const char *function)
{
    return hex_in(shell_ok("objdump --disassemble=%s unwind | grep 'call.*<use>'", function).out);
}

static void a_realigned_frame_is_found_through_memory(void **state)
{
    struct image *image = open_unwind();
    struct value_location frame;

    (void)state;
    check_every_frame("unwind", 10);
    assert_true(image_frame_at(image, call_of_use_in("realigned"), &frame));
    assert_true(frame.in_memory);
    assert_int_equal(frame.base, X86_RBP);
    assert_contains(shell_ok("readelf -wf unwind").out,
                    keep(text_format("(DW_OP_breg6 (rbp): %d; DW_OP_deref)", frame.offset)));
    image_close(image);
}

static void an_extent_is_the_functions_even_when_stripped(void **state)
{
    struct address_range range;

    (void)state;
    image_close(open_unwind());
    shell_ok("strip unwind -o stripped");
    struct image *image = open_scratch("stripped");
    uint64_t start = nm_address("unwind", "guarded"), end = start + nm_size("unwind", "guarded");
    assert_true(image_extent_at(image, end - 1, &range));
    assert_int_equal(range.start, start);
    assert_int_equal(range.end, end);
    assert_false(image_extent_at(image, nm_address("unwind", "_fini"), &range));
    image_close(image);
}

static void a_catch_is_a_landing_for_the_call(void **state)
{
    struct image *image = open_unwind();
    uint64_t call = call_of_use_in("guarded");
    landing_pads landings = {0};

    (void)state;
    image_landing_pads_at(image, call_of_use_in("realigned"), &landings);
    assert_int_equal(landings.count, 0);
    image_landing_pads_at(image, call, &landings);
    assert_int_equal(landings.count, 1);
    assert_in_range(call, landings.items[0].calls.start, landings.items[0].calls.end - 1);
    assert_contains(shell_ok("objdump -d --start-address=%ju unwind | grep -m1 call",
                             (uintmax_t)landings.items[0].pad)
                        .out,
                    "__cxa_begin_catch");
    array_free(&landings);
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_a_static_program_without_a_search_table),
        cmocka_unit_test(frames_from_debug_frame),
        cmocka_unit_test(a_realigned_frame_is_found_through_memory),
        cmocka_unit_test(an_extent_is_the_functions_even_when_stripped),
        cmocka_unit_test(a_catch_is_a_landing_for_the_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
