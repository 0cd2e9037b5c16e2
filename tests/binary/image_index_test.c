/* After some tens of searches an image gets an index of its names, which must change no answer. */
#include "binary/image.h"
#include "support/support.h"

static char *answer(struct image *image, const struct image_query *query)
{
    body_list found = image_find(image, query);
    char *text = NULL;
    size_t size = 0;
    FILE *out = text_stream(&text, &size);

    array_each (body, &found)
        fprintf(out, "%s %jx %d\n", (*body)->signature, (uintmax_t)(*body)->entry, (*body)->kind);
    text_stream_close(out);
    array_free(&found);
    return keep(text);
}

/* The state is the compiler's flag for debug data. */
static void a_search_finds_the_same_with_the_index(void **state)
{
    static const struct image_query queries[] = {
        {.text = "restock"},
        {.text = "Shop::restock"},
        {.text = "_ZN4Shop7restockEi"},
        {.text = "Count"},
        {.text = "sell"},
        {.text = "STOCK", .match = MATCH_SUBSTRING},
        {.text = "stock", .match = MATCH_SUBSTRING},
        {.text = "Shelf", .match = MATCH_SUBSTRING},
        {.text = "Shop::*", .match = MATCH_GLOB},
        {.text = "*ount", .match = MATCH_GLOB},
    };
    const char *first[COUNT_OF(queries)];
    struct error err;

    scratch_write("shop.cc", "volatile int seen;\n"
                             "struct Shop { void restock(int); void sell() { seen++; } };\n"
                             "void Shop::restock(int n) { seen = n; sell(); }\n"
                             "namespace { struct Shelf { static void Count() { seen--; } }; }\n"
                             "int main() { Shelf::Count(); Shop().restock(seen); }\n");
    shell_ok("g++ -O2 %s shop.cc -o shop", (const char *)*state);
    struct image *image = image_open(scratch_path("shop"), &err);
    assert_non_null(image);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        first[i] = answer(image, &queries[i]);
    assert_contains(first[0], "Shop::restock(int)");
    assert_contains(first[3], "Count");
    for (size_t i = 0; i < 10 * COUNT_OF(queries); i++)
        assert_string_equal(answer(image, &queries[i % COUNT_OF(queries)]),
                            first[i % COUNT_OF(queries)]);
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_search_finds_the_same_with_the_index, "-g"),
        cmocka_unit_test_prestate(a_search_finds_the_same_with_the_index, "-g1"),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
