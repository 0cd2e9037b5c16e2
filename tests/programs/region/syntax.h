/* How generate.c spells each piece of a program. These are formats for one line, or NULL for none.
 */
#include <stdbool.h>
#include <stddef.h>

struct syntax {
    const char *language, *first_line;
    const char *inlined[2], *before_opaque, *opaque;
    const char *called, *starts, *ends, *open_names, *close_names;
    const char *event, *work, *test_call;
    const char *loops[4], *end_of_do; /* the last kind of loop tests at its end */
    const char *open_if, *open_unlikely_if;
    const char *open_switch, *open_case, *close_case, *close_switch;
    const char *const *idioms; /* whole statements, and no formats */
    bool falls_through, inlines_little;
};

static const char *const cpp_idioms[] = {
    "numbers.push_back(x);",
    "for (unsigned n : numbers) x += n & 1;",
    "if (!numbers.empty()) { x += numbers.back(); numbers.pop_back(); }",
    "x += ordered[x % 8]++;",
    "x += hashed.count(x % 8); hashed[x % 5] = x;",
    "{ auto owner = std::make_unique<Meter>(x); x += owner->read(); }",
    "{ std::vector<unsigned> v{x % 9, x % 5, 3}; std::sort(v.begin(), v.end()); x += v[1]; }",
    "x += std::count_if(numbers.begin(), numbers.end(), [x](unsigned n) { return is_odd(n + x); "
    "});",
    "x += std::max(x % 7, 3U) + std::min(x % 5, turns + 0U);",
    "{ std::string text(x % 24, 'a'); text += 'b'; x += text.size(); }",
    "if (auto half = halve(x)) x += *half;",
    "try { x += checked(x); } catch (unsigned thrown) { x += thrown; }",
    "{ Guard guard(x); x = work1(x); }",
    "meter.add(x); x += meter.read();",
    "x += limit(x, 1000) + limit(7, 1000);",
    "trace(false, x); trace(is_odd(x), x);",
    "x += total(x % 40);",
    NULL,
};

static const char *const rust_idioms[] = {
    "numbers().push(x);",
    "x += numbers().iter().filter(|n| is_odd(**n + x)).count() as u32;",
    "x += (0..x % 5).map(|n| limit(n, 2)).sum::<u32>();",
    "{ let owner = Box::new(Meter::of(x)); x += owner.read(); }",
    "if let Some(half) = halve(x) { x += half; }",
    "x += checked(x).unwrap_or(3);",
    "{ let _guard = Guard(x); x = work1(x); }",
    "meter().add(x); x += meter().read();",
    "x += limit(x, 1000) + limit(7, 1000);",
    "trace(false, x); trace(is_odd(x), x);",
    "x += total(x % 40);",
    NULL,
};

static const char *const go_idioms[] = {
    "push(x)",
    "for _, n := range numbers { if isOdd(n + x) { x++ } }",
    "if half, ok := halve(x); ok { x += half }",
    "if n, err := checked(x); err == nil { x += n }",
    "meter.add(x); x += meter.read()",
    "x += limit(x, 1000) + limit(7, 1000)",
    "trace(false, x); trace(isOdd(x), x)",
    "x += total(x % 40)",
    NULL,
};

#define STATEMENTS_OF_C                                                                            \
    .event = "EVENT(%u);", .work = "x = work%u(x);",                                               \
    .loops = {"for (unsigned i = 0; i < %u; i++) {", "for (unsigned i = x & 3; i > 0; i--) {",     \
              "for (unsigned i = 0, n = turns; i < n; i++) {", "do {"},                            \
    .end_of_do = "} while (++ticks[%u] %% 3);", .open_if = "if (x %% %u == 1) {",                  \
    .open_unlikely_if = "if (__builtin_expect(x %% %u == 1, 0)) {",                                \
    .open_switch = "switch (x %% 7) {", .open_case = "case %u:", .close_case = "break;",           \
    .close_switch = "}", .falls_through = true

/* A macro's code would be given the line that defines it. */
#define RUST_EVENT                                                                                 \
    "/*TRUTH count_event(); */ unsafe { asm!(\"mov eax, 110; syscall # %u\", out(\"rax\") _, "     \
    "out(\"rcx\") _, out(\"r11\") _, options(nostack)) }"

static const struct syntax syntaxes[] = {
    {
        .language = "c",
        .inlined = {"INLINED unsigned f%d(unsigned x)", "INLINED unsigned f%d(unsigned x)"},
        .opaque = "OPAQUE unsigned f%d(unsigned x)",
        .called = "CALLED(%d)",
        .starts = "STARTS(%d) EVENT(%u);",
        .ends = "ENDS(%d) EVENT(%u);",
        .test_call = "if (f%u(x) & %u)",
        STATEMENTS_OF_C,
    },
    {
        .language = "cpp",
        .first_line = "#include \"support.cpp\"",
        .inlined = {"template <class T> inline unsigned f%d(T value) { unsigned x = value;",
                    "[[gnu::always_inline]] inline unsigned f%d(unsigned x) {"},
        .opaque = "[[gnu::noinline]] unsigned f%d(unsigned x) {",
        .called = "/*TRUTH Call call(\"f%d\"); */",
        .starts = "/*TRUTH start(range_names[%d]); */ EVENT(%u);",
        .ends = "/*TRUTH end(range_names[%d]); */ EVENT(%u);",
        .open_names = "const char *range_names[] = {",
        .close_names = "};",
        .test_call = "if (f%u(x) & %u) {",
        .idioms = cpp_idioms,
        STATEMENTS_OF_C,
    },
    {
        .language = "rs",
        .first_line = "include!(\"support.rs\");",
        .inlined = {"#[inline] fn f%d(mut x: u32) -> u32 {",
                    "#[inline(always)] fn f%d(mut x: u32) -> u32 {"},
        .opaque = "#[inline(never)] fn f%d(mut x: u32) -> u32 {",
        .called = "/*TRUTH let _call = call(\"p::f%d\"); */",
        .starts = "/*TRUTH start(RANGE_NAMES[%d]); */ " RUST_EVENT,
        .ends = "/*TRUTH end(RANGE_NAMES[%d]); */ " RUST_EVENT,
        .open_names = "const RANGE_NAMES: &[&str] = &[",
        .close_names = "];",
        .event = RUST_EVENT,
        .work = "x = work%u(x);",
        .test_call = "if f%u(x) & %u != 0 {",
        .loops = {"for _ in 0..%u {", "for _ in 0..x & 3 {", "for _ in 0..turns() {", "loop {"},
        .end_of_do = "if tick(%u) %% 3 == 0 { break; } }",
        .open_if = "if x %% %u == 1 {",
        .open_unlikely_if = "if x %% %u == 1 { seldom();",
        .open_switch = "match x %% 7 {",
        .open_case = "%u => {",
        .close_case = "}",
        .close_switch = "_ => {} }",
        .idioms = rust_idioms,
    },
    {
        .language = "go",
        .first_line = "package main",
        .inlined = {"func f%d(x uint32) uint32 {", "func f%d(x uint32) uint32 {"},
        .before_opaque = "//go:noinline",
        .opaque = "func f%d(x uint32) uint32 {",
        .called = "/*TRUTH defer call(\"main.f%d\")() */",
        .starts = "/*TRUTH start(rangeNames[%d]); */ event(%u)",
        .ends = "/*TRUTH end(rangeNames[%d]); */ event(%u)",
        .open_names = "var rangeNames = []string{",
        .close_names = "}",
        .event = "event(%u)",
        .work = "x = work%u(x)",
        .test_call = "if f%u(x)&%u != 0 {",
        .loops = {"for i := 0; i < %u; i++ {", "for i := x & 3; i > 0; i-- {",
                  "for i, n := uint32(0), turns; i < n; i++ {", "for {"},
        .end_of_do = "if ticks[%1$u]++; ticks[%1$u]%%3 == 0 { break } }",
        .open_if = "if x%%%u == 1 {",
        .open_unlikely_if = "if x%%%u == 1 {",
        .open_switch = "switch x %% 7 {",
        .open_case = "case %u:",
        .close_switch = "}",
        .idioms = go_idioms,
        .inlines_little = true,
    },
    {NULL},
};
