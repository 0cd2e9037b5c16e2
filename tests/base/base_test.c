/* Maps, printable text, suggestions for misspelt names, and reading the kernel's files. */
#include "support/random.h"
#include "support/support.h"

#include <errno.h>
#include <unistd.h>

enum { KEYS = 96, SEEDS = 40, STEPS = 2000 };

static void assert_map_holds(const struct map *map, const uint64_t *keys, void *const *values)
{
    size_t present = 0, visited = 0;

    for (size_t i = 0; i < KEYS; i++) {
        assert_ptr_equal(map_get(map, keys[i]), values[i]);
        present += values[i] != NULL;
    }
    map_each (entry, map) {
        assert_ptr_equal(map_get(map, entry->key), entry->value);
        visited++;
    }
    assert_int_equal(map->count, present);
    assert_int_equal(visited, present);
}

static void a_map_agrees_with_an_array(void **state)
{
    static char things[STEPS];

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t random = seed, keys[KEYS] = {0, UINT64_MAX};
        void *values[KEYS] = {0};
        struct map map = {0};

        for (size_t i = 2; i < KEYS; i++)
            keys[i] = random_next(&random);
        for (size_t step = 0; step < STEPS; step++) {
            size_t i = random_below(&random, KEYS);
            if (random_below(&random, 2)) {
                values[i] = &things[step];
                map_put(&map, keys[i], values[i]);
            } else {
                assert_ptr_equal(map_remove(&map, keys[i]), values[i]);
                values[i] = NULL;
            }
            assert_map_holds(&map, keys, values);
        }
        map_free(&map);
        assert_null(map_get(&map, keys[0]));
    }
}

static void assert_shown_as(const char *text, const char *shown)
{
    assert_string_equal(keep(text_printable(text)), shown);
}

static void harmless_text_is_shown_as_it_is(void **state)
{
    (void)state;
    assert_shown_as("", "");
    assert_shown_as("ns::f<int>(char *) ~", "ns::f<int>(char *) ~");
    assert_shown_as("µ 関 𝛑", "µ 関 𝛑");
}

static void what_steers_a_terminal_is_escaped(void **state)
{
    const char right_to_left[] = {'\xe2', '\x80', '\xae', 0};

    (void)state;
    assert_shown_as("a\x1b[2J\n\t\x7f", "a\\x1b[2J\\x0a\\x09\\x7f");
    assert_shown_as("\xc2\x9b", "\\xc2\\x9b");
    assert_shown_as(right_to_left, "\\xe2\\x80\\xae");
}

static void what_is_not_utf8_is_escaped(void **state)
{
    (void)state;
    assert_shown_as("\x80z\xff", "\\x80z\\xff");
    assert_shown_as("\xe9\x96", "\\xe9\\x96");                   /* cut short */
    assert_shown_as("\xc0\xaf", "\\xc0\\xaf");                   /* longer than it need be */
    assert_shown_as("\xed\xa0\x80", "\\xed\\xa0\\x80");          /* a surrogate */
    assert_shown_as("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past U+10FFFF */
}

/* `names` are separated by spaces. */
static const char *suggestion(const char *wanted, const char *names)
{
    struct nearest nearest = {.wanted = wanted};
    struct error err = {0};

    for (char *rest = keep(text_copy(names)); rest;)
        nearest_offer(&nearest, strsep(&rest, " "));
    nearest_suggest(&nearest, &err);
    return keep(text_copy(err.text));
}

static void each_kind_of_slip_is_forgiven(void **state)
{
    static const char *const slips[] = {"su", "summ", "sun", "smu", "SUM"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        assert_string_equal(suggestion(slips[i], "main sum fill"), "; did you mean sum?");
}

static void the_three_nearest_are_named_once_each(void **state)
{
    (void)state;
    assert_string_equal(suggestion("parse", "parse_file pause_ parser parser sparse"),
                        "; did you mean parser, sparse or pause_?");
}

static void a_name_that_contains_the_wanted_one_comes_last(void **state)
{
    (void)state;
    assert_string_equal(suggestion("step", "sqlite3_step stop"),
                        "; did you mean stop or sqlite3_step?");
}

static void nothing_is_suggested_when_nothing_is_near(void **state)
{
    (void)state;
    assert_string_equal(suggestion("sum", "main fill"), "");
    assert_string_equal(suggestion(keep(text_format("a%0300d", 0)), keep(text_format("%0300d", 1))),
                        "");
}

static void a_key_keeps_the_index_that_it_first_got(void **state)
{
    struct map map = {0};

    (void)state;
    assert_int_equal(map_get_index(&map, 70), NO_INDEX);
    assert_int_equal(map_index_for(&map, 70, 0), 0);
    assert_int_equal(map_index_for(&map, 0, 1), 1);
    assert_int_equal(map_index_for(&map, 70, 2), 0);
    assert_int_equal(map_get_index(&map, 0), 1);
    map_free(&map);
}

static void a_field_is_found_only_under_its_whole_name(void **state)
{
    static const char text[] = "model\t\t: 85\nmodel name\t: A: B\nvmx flags\t: vnmi\n"
                               "flags\t\t:\nVmRSS:\t  12 kB";

    (void)state;
    assert_string_equal(keep(text_field(text, "model")), "85");
    assert_string_equal(keep(text_field(text, "model name")), "A: B");
    assert_string_equal(keep(text_field(text, "flags")), "");
    assert_string_equal(keep(text_field(text, "VmRSS")), "12 kB");
    assert_null(text_field(text, "name"));
    assert_null(text_field(text, "Vm"));
    assert_null(text_field(NULL, "model"));
}

static void a_list_of_cpus_is_read_as_far_as_a_set_has_room(void **state)
{
    cpu_set_t some = parse_cpu_set("0-2,8,1022-99999999999\n"), none = parse_cpu_set(NULL);

    (void)state;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        assert_int_equal(CPU_ISSET(cpu, &some) != 0, cpu <= 2 || cpu == 8 || cpu >= 1022);
    assert_int_equal(CPU_COUNT(&none), 0);
}

static void a_file_without_a_number_gives_the_fallback(void **state)
{
    (void)state;
    scratch_write("negative", "-1\n");
    scratch_write("words", "<unknown>\n");
    assert_int_equal(file_read_number(7, "%s/negative", scratch_folder()), -1);
    assert_int_equal(file_read_number(7, "%s/words", scratch_folder()), 7);
    assert_int_equal(file_read_number(7, "%s/absent", scratch_folder()), 7);
}

/* 0 if it opens. */
static int why_not_opened(const char *name)
{
    int fd = file_open_regular(scratch_path(name));

    return fd < 0 ? errno : close(fd);
}

static void only_a_regular_file_is_opened(void **state)
{
    (void)state;
    shell_ok("touch plain && mkfifo pipe && mkdir folder");
    assert_int_equal(why_not_opened("plain"), 0);
    assert_int_equal(why_not_opened("pipe"), ENXIO);
    assert_int_equal(why_not_opened("folder"), EISDIR);
    assert_int_equal(why_not_opened("absent"), ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(harmless_text_is_shown_as_it_is),
        cmocka_unit_test(what_steers_a_terminal_is_escaped),
        cmocka_unit_test(what_is_not_utf8_is_escaped),
        cmocka_unit_test(each_kind_of_slip_is_forgiven),
        cmocka_unit_test(the_three_nearest_are_named_once_each),
        cmocka_unit_test(a_name_that_contains_the_wanted_one_comes_last),
        cmocka_unit_test(nothing_is_suggested_when_nothing_is_near),
        cmocka_unit_test(a_key_keeps_the_index_that_it_first_got),
        cmocka_unit_test(a_field_is_found_only_under_its_whole_name),
        cmocka_unit_test(a_list_of_cpus_is_read_as_far_as_a_set_has_room),
        cmocka_unit_test(a_file_without_a_number_gives_the_fallback),
        cmocka_unit_test(only_a_regular_file_is_opened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
