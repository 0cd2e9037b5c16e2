/* An ELF file by itself: what is refused, its facts, and its symbols. */
#include "image_support.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

static int build_programs(void **state)
{
    (void)state;
    shell_ok("gcc -g -O2 " PROGRAMS "plain.c -o plain && " BUILD_LIBRARY " -o lib.so");
    return 0;
}

static void expect_refusal(const char *make, const char *words)
{
    struct error err;

    shell_ok("rm -rf bad; %s", make);
    assert_null(image_open(scratch_path("bad"), &err));
    assert_contains(err.text, scratch_path("bad"));
    assert_contains(err.text, words);
    assert_int_equal(err.status, 125);
}

#define POKE(offset, bytes)                                                                        \
    "cp plain bad && printf '" bytes "' | dd of=bad bs=1 seek=" #offset " conv=notrunc"

static void each_kind_of_bad_file_has_its_message(void **state)
{
    (void)state;
    expect_refusal("true", "No such file");
    expect_refusal("mkdir bad", "is a directory");
    expect_refusal("mkfifo bad", "not a regular file");
    expect_refusal("touch bad", "not an ELF file");
    expect_refusal("seq 100 >bad", "not an ELF file");
    expect_refusal("echo '#!/bin/sh' >bad", "is a script");
    expect_refusal("head -c 20 plain >bad", "truncated");
    expect_refusal("head -c 5000 plain >bad", "truncated");
    expect_refusal("head -c -1 plain >bad", "truncated");
    expect_refusal("gcc -c " PROGRAMS "plain.c -o bad", "link it first");
    expect_refusal(POKE(4, "\\001"), "32-bit");
    expect_refusal(POKE(16, "\\004"), "core dump");
    expect_refusal(POKE(18, "\\267"), "AArch64");
}

static void facts_agree_with_readelf(void **state)
{
    struct image *program = open_scratch("plain"), *library = open_scratch("lib.so");
    const struct image_facts *facts = image_facts(program);
    uint64_t address;

    (void)state;
    assert_int_equal(facts->entry, nm_address("plain", "_start"));
    assert_string_equal(facts->build_id,
                        shell_ok("readelf -n plain | awk '/Build ID/ { printf $3 }'").out);
    assert_string_equal(facts->interpreter, "/lib64/ld-linux-x86-64.so.2");
    assert_null(facts->soname);
    assert_false(facts->is_go || facts->has_text_relocations);
    assert_int_equal(facts->extent.end, nm_address("plain", "_end"));
    assert_int_equal(facts->relro.start,
                     hex_in(shell_ok("readelf -lW plain | awk '/RELRO/ { print $3 }'").out));
    assert_string_equal(image_facts(library)->soname, "libkinds.so.1");
    assert_null(image_facts(library)->interpreter);

    const char *code = shell_ok("readelf -lW plain | awk '/LOAD.* R E/ { print $2, $3 }'").out;
    assert_int_equal(facts->code.count, 1);
    assert_true(image_address_of_code_offset(program, hex_in(code), &address));
    assert_int_equal(address, hex_in(strchr(code, ' ')));
    assert_false(image_address_of_code_offset(program, 1 << 20, &address));
    image_close(program);
    image_close(library);
}

static void check_exports(const char *file)
{
    struct image *image = open_scratch(file);
    struct address_range range;

    assert_true(image_symbol(image, "work", &range));
    assert_int_equal(range.start, nm_address("lib.so", "work"));
    assert_int_equal(range.end - range.start, nm_size("lib.so", "work"));
    assert_true(image_symbol(image, "tuned", &range));
    assert_int_equal(range.start, nm_address("lib.so", "tuned_new"));
    assert_true(image_symbol(image, "sink", &range));
    assert_false(image_symbol(image, "wor", &range));
    assert_false(image_symbol(image, "puts", &range));
    assert_true(image_imports(image, "puts"));
    assert_false(image_imports(image, "work"));
    expect(image, "tuned", 2, "tuned");
    assert_int_equal(expect(image, "chosen", 1, "chosen")->kind, BODY_IFUNC);
    image_close(image);
}

static void exports_are_found_with_or_without_symtab_and_sections(void **state)
{
    (void)state;
    shell_ok("strip lib.so -o stripped.so && cp stripped.so bare.so && "
             "dd if=/dev/zero of=bare.so bs=1 seek=40 count=8 conv=notrunc && "
             "dd if=/dev/zero of=bare.so bs=1 seek=60 count=4 conv=notrunc");
    check_exports("lib.so");
    check_exports("stripped.so");
    check_exports("bare.so");
}

static void stripped_code_is_named_by_its_address(void **state)
{
    uint64_t fast = nm_address("lib.so", "fast");

    (void)state;
    shell_ok("strip lib.so -o stripped.so");
    struct image *image = open_scratch("stripped.so");
    const struct body *body = image_body_at(image, fast + 1);
    assert_int_equal(body->entry, fast);
    assert_int_equal(body->ranges.items[0].end, fast + nm_size("lib.so", "fast"));
    assert_int_equal(hex_in(body->name), fast);
    assert_null(image_body_at(image, 8));
    assert_false(image_has_dwarf(image));
    image_close(image);
}

static void an_alias_covers_the_inlined_copies_too(void **state)
{
    struct image *image = open_scratch("lib.so");

    (void)state;
    assert_int_equal(expect(image, "work", 2, "work")->entry, nm_address("lib.so", "work"));
    expect(image, "__real_work", 2, "__real_work");
    assert_int_equal(find_as(image, "*work", MATCH_GLOB).count, 3); /* and calls_work */
    expect(image, "in_source", 1, "in_source");
    expect(image, "in_object", 1, "in_object");
    assert_int_equal(expect(image, "scale", 1, "scale")->kind, BODY_CLONE);
    assert_int_equal(expect(image, "pick", 1, "pick")->kind, BODY_FUNCTION);
    image_close(image);
}

static void assembly_without_a_size_has_an_extent(void **state)
{
    struct image *image = open_scratch("lib.so");
    const struct body *unsized = expect(image, "unsized", 1, "unsized");
    const struct body *untyped = expect(image, "untyped", 1, "untyped");

    (void)state;
    assert_int_equal(unsized->ranges.items[0].end - unsized->entry, 3);
    assert_int_equal(untyped->ranges.items[0].end - untyped->entry, 2);
    image_close(image);
}

static void a_cold_piece_joins_the_function_of_its_own_file(void **state)
{
    (void)state;
    shell_ok(
        "for n in a b c; do cp " PROGRAMS "twin.c $n.c; done && "
        "gcc -O2 -fPIC -c -DCALLER=a -DLINKAGE=static a.c && "
        "gcc -O2 -fPIC -c -DCALLER=b -DLINKAGE= b.c && "
        "gcc -O2 -fPIC -c -DCALLER=c -DLINKAGE=static c.c && gcc -shared a.o b.o c.o -o twins");

    struct image *image = open_scratch("twins");
    body_list bodies = find(image, "check");
    assert_int_equal(bodies.count, 3);
    array_each (each, &bodies) {
        const struct body *body = *each;
        uint64_t jumped_to = hex_in(
            shell_ok(
                "objdump -d --start-address=%ju twins | awk '/<check.cold>$/ { print $(NF-1) }'",
                (uintmax_t)body->entry)
                .out);
        assert_int_equal(body->ranges.count, 2);
        assert_int_equal(body->ranges.items[0].start, jumped_to);
        assert_ptr_equal(image_body_at(image, jumped_to), body);
    }
    expect(image, "check.cold", 0, NULL);
    image_close(image);
}

static void stubs_and_slots_lead_to_their_functions(void **state)
{
    static const char *const ways[] = {"", "-fcf-protection -Wl,-z,ibtplt", "-Wl,-z,now"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        shell_ok(BUILD_LIBRARY " %s -o calls.so", ways[i]);
        struct image *image = open_scratch("calls.so");
        uint64_t stub = hex_in(shell_ok("objdump -d calls.so | grep '<puts@plt>:'").out);
        uint64_t slot = hex_in(shell_ok("readelf -rW calls.so | grep ' puts'").out), value;
        assert_string_equal(image_callee_name(image, stub), "puts");
        assert_string_equal(image_callee_name(image, slot), "puts");
        assert_string_equal(image_callee_name(image, nm_address("calls.so", "fast")), "fast");
        assert_false(image_pointer(image, slot, &value));
        assert_true(image_pointer(image, nm_address("calls.so", "pointer"), &value));
        assert_int_equal(value, nm_address("calls.so", "fast"));
        image_close(image);
    }
}

static void a_file_that_is_emptied_while_open_does_no_harm(void **state)
{
    size_t size;

    (void)state;
    shell_ok("cp lib.so shrinks.so");
    struct image *image = open_scratch("shrinks.so");
    const uint8_t *code = image_bytes(image, nm_address("lib.so", "unsized"), &size);
    assert_int_equal(code[0], 0x90);
    assert_int_equal(truncate(scratch_path("shrinks.so"), 0), 0);
    assert_int_equal(*(const volatile uint8_t *)code, 0);
    expect(image, "work", 0, NULL);
    image_close(image);
}

static void the_vdso_opens_from_memory(void **state)
{
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR); /* NOLINT */
    struct error err;

    (void)state;
    if (!vdso) {
        skip_because("this kernel maps no vDSO");
        return;
    }
    struct image *image =
        image_open_memory(vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr), "[vdso]", &err);
    assert_non_null(image);
    assert_string_equal(image_facts(image)->soname, "linux-vdso.so.1");
    expect(image, "__vdso_clock_gettime", 1, "__vdso_clock_gettime");
    image_close(image);
}

static void the_descriptor_is_not_inherited_and_is_closed(void **state)
{
    int fd = open(scratch_path("plain"), O_RDONLY); /* NOLINT: without O_CLOEXEC on purpose */
    struct error err;
    struct image *image = image_open_fd(fd, "plain", NULL, &err);

    (void)state;
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    image_close(image);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_bad_file_has_its_message),
        cmocka_unit_test(facts_agree_with_readelf),
        cmocka_unit_test(exports_are_found_with_or_without_symtab_and_sections),
        cmocka_unit_test(stripped_code_is_named_by_its_address),
        cmocka_unit_test(an_alias_covers_the_inlined_copies_too),
        cmocka_unit_test(assembly_without_a_size_has_an_extent),
        cmocka_unit_test(a_cold_piece_joins_the_function_of_its_own_file),
        cmocka_unit_test(stubs_and_slots_lead_to_their_functions),
        cmocka_unit_test(a_file_that_is_emptied_while_open_does_no_harm),
        cmocka_unit_test(the_vdso_opens_from_memory),
        cmocka_unit_test(the_descriptor_is_not_inherited_and_is_closed),
    };

    return cmocka_run_group_tests(tests, build_programs, NULL);
}
