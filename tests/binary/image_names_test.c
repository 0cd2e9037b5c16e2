/* C++, Rust and Go by their readable names. The counts are read off the programs' sources. */
#include "binary/image/names/names.h"
#include "image_support.h"

/* Everything that `fnstat regions` would print must find the body again. */
static void check_names_are_accepted(struct image *image, size_t stride)
{
    body_list all = find_as(image, "*", MATCH_GLOB);

    assert_true(all.count > 0);
    for (size_t i = 0; i < all.count; i += stride) {
        const struct body *body = all.items[i];
        const char *texts[] = {body->name, body->signature};
        for (size_t j = 0; j < COUNT_OF(texts); j++) {
            body_list again = find(image, texts[j]);
            bool is_there = false;
            array_each (found, &again) {
                is_there |= (*found)->entry == body->entry && (*found)->outer == body->outer;
                assert_string_equal((*found)->name, body->name);
            }
            if (!is_there)
                fail_msg("%s does not find itself", texts[j]);
        }
    }
}

static void check_out_of_line_cxx(struct image *image)
{
    expect(image, "geo::area", 2, "geo::area");
    expect(image, "geo::area(int)", 1, "geo::area");
    expect(image, "area( double,double )", 1, "geo::area");
    expect(image, "_ZN3geo4areaEi", 1, "geo::area");
    expect(image, "geo::area(char)", 0, NULL);
    expect(image, "eo::area", 0, NULL);
    assert_int_equal(find(image, "area").count, 3);
    expect(image, "shadowed", 1, "shadowed");
    expect(image, "::area", 0, NULL);
    expect(image, "twice", 2, "geo::twice");
    assert_string_equal(expect(image, "twice<int>", 1, "geo::twice")->signature,
                        "geo::twice<int>(int)");
    expect(image, "Box::open", 2, "geo::Box::open");
    expect(image, "Box<long int>::open", 1, "geo::Box::open");
    expect(image, "geo::label(const char *, size_t)", 1, "geo::label");
    expect(image, "Vec::Vec", 1, "geo::Vec::Vec");
    expect(image, "geo::Vec::operator-", 1, "geo::Vec::operator-");
    expect(image, "operator -(const geo::Vec&)", 1, "geo::Vec::operator-");
    expect(image, "Vec::operator()", 1, "geo::Vec::operator()");
    expect(image, "Vec::operator()(int)", 1, "geo::Vec::operator()");
    expect(image, "Vec::operator<", 1, "geo::Vec::operator<");
    expect(image, "Vec::operator long", 1, "geo::Vec::operator long");
    expect(image, "Vec::get", 2, "geo::Vec::get");
    assert_lacks(expect(image, "Vec::get()", 1, "geo::Vec::get")->signature, "const");
    assert_contains(expect(image, "Vec::get() const", 1, "geo::Vec::get")->signature, "const");
    expect(image, "geo::hidden", 1, "geo::hidden");
    expect(image, "(anonymous namespace)::hidden", 1, "geo::hidden");
    expect(image, "right", 1, "Both::right");
    expect(image, "Both::~Both", 1, "Both::~Both");
    expect(image, "non-virtual thunk to Both::right", 1, "non-virtual thunk to Both::right");
    assert_int_equal(find_as(image, "geo::Vec::*et", MATCH_GLOB).count, 2);
    assert_int_equal(find_as(image, "geo::area(*, *)", MATCH_GLOB).count, 1);
    assert_int_equal(find_as(image, "o::twi", MATCH_SUBSTRING).count, 2);
}

static void check_cxx(const char *compiler)
{
    need_tool(compiler);
    shell_ok("%s -g -O2 " PROGRAMS "names.cpp -o cxx && strip -g cxx -o cxx-symbols", compiler);

    struct image *image = open_scratch("cxx-symbols");
    check_out_of_line_cxx(image);
    image_close(image);

    image = open_scratch("cxx");
    check_out_of_line_cxx(image);
    assert_int_equal(expect(image, "Vec::scaled", 1, "geo::Vec::scaled")->kind, BODY_INLINE);
    expect(image, "geo::local", 2, "geo::local");
    assert_int_equal(expect(image, "local(const char*)", 1, "geo::local")->declared.line, 42);
    expect(image, "_ZN3geoL5localEi", 1, "geo::local");
    assert_string_equal(
        expect(image, "Secret::peek", 1, "geo::Secret::peek")->signature,
        "geo::(anonymous namespace)::Secret::peek(geo::Vec const&, unsigned long) const");
    expect(image, "with_lambdas", 1, "with_lambdas");
    expect(image, "with_lambdas::{lambda}::operator()", 2, "with_lambdas::{lambda}::operator()");
    assert_int_equal(
        expect(image, "{lambda}::operator()(long)", 1, "with_lambdas::{lambda}::operator()")
            ->declared.line,
        66);
    /* Its own copy and the one inside the deleting destructor, which is not a third. */
    expect(image, "Small::~Small", 2, "Small::~Small");
    check_names_are_accepted(image, 1);
    image_close(image);
}

static void cxx_from_gcc(void **state)
{
    (void)state;
    check_cxx("g++");
}

static void cxx_from_clang(void **state)
{
    (void)state;
    check_cxx("clang++");
}

static void check_rust(const char *flags)
{
    need_tool("rustc");
    shell_ok("rustc -g -O %s " PROGRAMS "names.rs -o rust", flags);

    struct image *image = open_scratch("rust");
    expect(image, "names::widen", 2, "names::widen");
    expect(image, "Point::norm", 1, "names::Point::norm");
    assert_int_equal(expect(image, "shifted", 1, "names::Point::shifted")->kind, BODY_INLINE);
    expect(image, "<Point as Display>::fmt", 1, "<names::Point as core::fmt::Display>::fmt");
    assert_int_equal(find(image, "Point::fmt").count, 2);
    expect(image, "names::main", 1, "names::main");
    assert_string_equal(find(image, "main::{{closure}}").items[0]->name, "names::main::{closure}");
    check_names_are_accepted(image, 97);
    image_close(image);
}

static void rust_with_default_mangling(void **state)
{
    (void)state;
    check_rust("");
}

static void rust_with_v0_mangling(void **state)
{
    (void)state;
    check_rust("-C symbol-mangling-version=v0");
}

static void go_functions_methods_and_adapters(void **state)
{
    struct value_location frame;

    (void)state;
    need_tool("go");
    shell_ok("go build -o gopher " PROGRAMS "names.go");

    struct image *image = open_scratch("gopher");
    assert_true(image_facts(image)->is_go);
    expect(image, "main.(*Counter).Add", 1, "main.(*Counter).Add");
    expect(image, "Counter.Add", 1, "main.(*Counter).Add");
    expect(image, "main.twice", 2, "main.twice");
    assert_int_equal(expect(image, "main.small", 1, "main.small")->called_from.line, 17);

    const struct body *cold = expect(image, "main.cold", 1, "main.cold");
    assert_int_equal(cold->kind, BODY_FUNCTION);
    assert_true(image_frame_at(image, cold->entry, &frame)); /* from .debug_frame */
    assert_int_equal(frame.offset, 8);

    /* One is Go that assembly calls, the other assembly that Go calls. */
    assert_int_equal(expect(image, "runtime.schedinit", 1, "runtime.schedinit")->entry,
                     nm_address("gopher", "runtime.schedinit"));
    assert_int_equal(expect(image, "runtime.asmcgocall", 1, "runtime.asmcgocall")->entry,
                     nm_address("gopher", "runtime.asmcgocall.abi0"));
    check_names_are_accepted(image, 23);
    image_close(image);
}

static void a_symbol_gives_a_name_and_a_kind(void **state)
{
    static const struct {
        const char *symbol, *name;
        enum body_kind kind;
    } cases[] = {
        {"f.constprop.0.isra.0", "f", BODY_CLONE},
        {"f.part.0.constprop.1", "f", BODY_PART},
        {"f.lto_priv.0", "f", BODY_FUNCTION},
        {"f.llvm.1234567890", "f", BODY_FUNCTION},
        {"f.12", "f", BODY_FUNCTION},
        {"f._omp_fn.0", "f._omp_fn.0", BODY_FUNCTION},
        {"_ZN1a1fEi.isra.0", "a::f", BODY_CLONE},
        {"_ZN1a1fEi._omp_fn.1", "a::f._omp_fn.1", BODY_FUNCTION},
        {"_ZN1a1f17h0123456789abcdefE.llvm.42", "a::f", BODY_FUNCTION},
        {"_ZlsIiEvR1ST_", "operator<<", BODY_FUNCTION},
        {"_ZNKSt7__cxx117collateIcE4hashEv", "std::collate::hash", BODY_FUNCTION},
        {"_Znam", "operator new[]", BODY_FUNCTION},
        {"_RNvCs1FGabcd_1a7CFG123_", "a::CFG123_", BODY_FUNCTION},
        /* libiberty would count through 62^9 lifetimes. */
        {"_RNvMINvC1a1bFGZZZZZZZZZ_EuEu1f", "_RNvMINvC1a1bFGZZZZZZZZZ_EuEu1f", BODY_FUNCTION},
        {"_ZZ4mainENK3$_0clIiEEDaT_QgtstS1_Li1E", "main::{lambda}::operator()", BODY_FUNCTION},
        {"_ZZN1a1fITk1CiEEvT_ENKUliE0_clEi", "a::f::{lambda}::operator()", BODY_FUNCTION},
        {"_ZN1SltITk1CiEEbT_", "S::operator<", BODY_FUNCTION},
        {"_ZN7DerivedCI24BaseEi", "Derived::Derived", BODY_FUNCTION},
        {"_ZN4tillW4shopW5stock4Cart3addEv", "till::Cart::add", BODY_FUNCTION},
        {"_D3std3uni7toLowerFNaNfNkMAyaZQe.part.0", "std.uni.toLower", BODY_PART},
        {"__shop_MOD_restock.constprop.0", "shop::restock", BODY_CLONE},
        {"_QMshopSvanFdrivePturn", "shop::van::drive::turn", BODY_FUNCTION},
        {"_Znonsense", "_Znonsense", BODY_FUNCTION},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct names *names = keep(names_of_symbol(cases[i].symbol, false));
        assert_string_equal(names->name, cases[i].name);
        assert_int_equal(names->kind, cases[i].kind);
    }
}

static void parameters_that_stand_for_gigabytes_are_left_out(void **state)
{
    const char *symbol = "_Z1f1A1BIS_S_E";

    (void)state;
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        symbol = keep(text_format("%sS0_IS%c_S%c_E", symbol, *digit, *digit));

    const struct names *names = keep(names_of_symbol(symbol, false));
    assert_string_equal(names->signature, "f");
    assert_ptr_equal(names->unread_symbol, symbol);
}

/* Each parameter is a function that takes two of the one before. */
static void a_d_symbol_that_stands_for_gigabytes_stays_mangled(void **state)
{
    const char *symbol = "_D1fFFiiiZv";

    (void)state;
    for (int level = 0; level < 40; level++) {
        symbol = keep(text_format("%s%s", symbol, level ? "FQiQkZv" : "FQhQjZv"));
        const char *whole = keep(text_format("%sZv", symbol));
        const struct names *names = keep(names_of_symbol(whole, false));
        if (level < 8 || level == 39)
            assert_string_equal(names->name, level < 8 ? "f" : whole);
    }
}

static void a_misspelt_name_is_near_the_right_one(void **state)
{
    struct nearest nearest = {.wanted = "Vec::scaeld"};
    struct error err = {0};

    (void)state;
    need_tool("g++");
    shell_ok("g++ -g -O2 " PROGRAMS "names.cpp -o cxx");
    struct image *image = open_scratch("cxx");
    image_offer_names(image, &nearest);
    nearest_suggest(&nearest, &err);
    assert_string_equal(err.text, "; did you mean Vec::scaled?");
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cxx_from_gcc),
        cmocka_unit_test(cxx_from_clang),
        cmocka_unit_test(rust_with_default_mangling),
        cmocka_unit_test(rust_with_v0_mangling),
        cmocka_unit_test(go_functions_methods_and_adapters),
        cmocka_unit_test(a_symbol_gives_a_name_and_a_kind),
        cmocka_unit_test(parameters_that_stand_for_gigabytes_are_left_out),
        cmocka_unit_test(a_d_symbol_that_stands_for_gigabytes_stays_mangled),
        cmocka_unit_test(a_misspelt_name_is_near_the_right_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
