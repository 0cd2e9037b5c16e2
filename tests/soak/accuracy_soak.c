/* Random programs with known counts, over a matrix of compilers and their options. Each build
 * differs from an ordinary optimised one in one way. It ends with the tables of
 * docs/internals/accuracy.md.
 *
 * $TOOLCHAINS is the folder that scripts/fetch-toolchains has filled. $KEEP_PROGRAMS may be the
 * absolute path of a folder in which the programs stay built for the next run. */
#include "soak.h"
#include "support/accuracy.h"

#define OF_GCC_AND_CLANG                                                                           \
    "-O0", "-Og", "-O1", "-O2", "-O3", "-Os", "-O2 -g0", "-O2 -g1", "-O2 -g3", "-O2 -gdwarf-4",    \
        "-O2 -gsplit-dwarf", "PGO -O2", "-O2 -fsanitize=address", "-O2 -fsanitize=undefined",      \
        "-O2 -fsanitize=thread", "-O2 -fuse-ld=lld", "-O2 -fuse-ld=mold"
#define OF_RUST                                                                                    \
    "-Copt-level=0", "-Copt-level=1", "-Copt-level=2", "-Copt-level=3", "-Copt-level=s",           \
        "-Copt-level=z", "-O -Cdebuginfo=0", "-O -Cdebuginfo=1", "-O -Clto=thin", "-O -Clto=fat",  \
        "-O -Cpanic=abort", "-O -Clink-arg=-fuse-ld=bfd", "-O -Clink-arg=-fuse-ld=gold",           \
        "-O -Clink-arg=-fuse-ld=lld", "-O -Clink-arg=-fuse-ld=mold"
#define OF_GO                                                                                      \
    "-buildmode=exe", "-buildmode=pie", "-gcflags=-N", "-gcflags=-l", "-gcflags=-l=4",             \
        "-ldflags=-w", "'-ldflags=-s -w'", "-trimpath"

static const char *const gcc_flags[] = {OF_GCC_AND_CLANG, "-O2 -flto", "-O2 -fuse-ld=gold", NULL};
/* conda-forge's gcc gives the linker an option that gold refuses. */
static const char *const new_gcc_flags[] = {OF_GCC_AND_CLANG, "-O2 -flto", NULL};
static const char *const clang_flags[] = {OF_GCC_AND_CLANG, "-O2 -fuse-ld=gold",
                                          "-O2 -flto -fuse-ld=lld", "-O2 -flto=thin -fuse-ld=lld",
                                          NULL};
static const char *const rust_flags[] = {OF_RUST, NULL};
static const char *const new_rust_flags[] = {OF_RUST, "-O -Cdebuginfo=line-tables-only", "PGO -O",
                                             NULL};
static const char *const go_flags[] = {OF_GO, "-race", "-ldflags=-linkmode=external", NULL};
static const char *const new_go_flags[] = {OF_GO, "PGO", NULL};

static struct toolchain {
    const char *language;
    const char *compiler; /* in $TOOLCHAINS if it has a slash */
    const char *const *flags;
    unsigned programs; /* for each build */
    struct scores scores;
} toolchains[] = {
    {.language = "c", .compiler = "gcc", .flags = gcc_flags, .programs = 4},
    {.language = "c", .compiler = "gcc/bin/gcc", .flags = new_gcc_flags, .programs = 4},
    {.language = "c", .compiler = "clang", .flags = clang_flags, .programs = 4},
    {.language = "c", .compiler = "clang/bin/clang", .flags = clang_flags, .programs = 4},
    {.language = "cpp", .compiler = "g++", .flags = gcc_flags, .programs = 1},
    {.language = "cpp", .compiler = "gcc/bin/g++", .flags = new_gcc_flags, .programs = 1},
    {.language = "cpp", .compiler = "clang++", .flags = clang_flags, .programs = 1},
    {.language = "cpp", .compiler = "clang/bin/clang++", .flags = clang_flags, .programs = 1},
    {.language = "rs", .compiler = "rustc", .flags = rust_flags, .programs = 2},
    {.language = "rs", .compiler = "rust/bin/rustc", .flags = new_rust_flags, .programs = 2},
    {.language = "go", .compiler = "go", .flags = go_flags, .programs = 3},
    {.language = "go", .compiler = "go/bin/go", .flags = new_go_flags, .programs = 3},
};

/* The same thirty C programs each time, whose share of marked rows must not grow. */
enum { FIXED_PROGRAMS = 30 };

static struct fixed_build {
    struct build build;
    unsigned most_marked;
    struct score score;
} fixed_builds[] = {
    {.build = {"c", "gcc", "-O1"}, .most_marked = 11},
    {.build = {"c", "gcc", "-O2"}, .most_marked = 18},
    {.build = {"c", "gcc", "-O3"}, .most_marked = 13},
    {.build = {"c", "clang", "-O1"}, .most_marked = 32},
    {.build = {"c", "clang", "-O2"}, .most_marked = 38},
    {.build = {"c", "clang", "-O3"}, .most_marked = 39},
};

struct cell {
    struct toolchain *toolchain;
    unsigned number; /* of its flags */
};

/* The tables count each row once. */
static bool is_first_engine(void)
{
    static const char *first;
    const char *engine = getenv("ENGINE");

    if (engine && !first)
        first = keep(text_copy(engine));
    return !engine || strcmp(first, engine) == 0;
}

static void counts_are_right_or_marked(void **state)
{
    /* Builds share their programs in turn, since each program's truth takes builds too. */
    enum { BUILDS_TO_A_ROUND = 4, SEEDS_APART = 1000 };
    const struct cell *cell = *state;
    struct toolchain *toolchain = cell->toolchain;
    struct build build = {toolchain->language, toolchain->compiler, toolchain->flags[cell->number]};
    unsigned programs = (unsigned)soak_rounds(toolchain->programs);
    unsigned first =
        (unsigned)soak_seed() * SEEDS_APART + cell->number % BUILDS_TO_A_ROUND * programs;
    struct scores scores = {0};

    if (strchr(build.compiler, '/')) {
        if (!getenv("TOOLCHAINS"))
            skip_because("$TOOLCHAINS is not set");
        build.compiler = keep(text_format("%s/%s", getenv("TOOLCHAINS"), build.compiler));
    }
    need_tool(build.compiler);
    if (strstr(build.flags, "mold"))
        need_tool("mold");
    for (unsigned seed = first; seed < first + programs; seed++)
        score_program(&scores, build, seed);
    if (is_first_engine()) {
        score_add(&toolchain->scores.own, scores.own);
        score_add(&toolchain->scores.library, scores.library);
    }
    assert_right_or_marked(scores);
}

static void few_rows_are_marked(void **state)
{
    struct fixed_build *fixed = *state;
    struct scores scores = {0};

    need_tool(fixed->build.compiler);
    for (unsigned seed = 1; seed <= FIXED_PROGRAMS; seed++)
        score_program(&scores, fixed->build, seed);
    fixed->score = scores.own;
    assert_right_or_marked(scores);
    assert_in_range(scores.own.marked, 0, fixed->most_marked);
}

static void print_row(const char *compiler, const char *detail, struct score score)
{
    if (score.rows)
        printf("| %s %s | %u | %u | %u (%.0f%%) | %u | %u | %u |\n", compiler, detail, score.absent,
               score.rows, score.marked, 100.0 * score.marked / score.rows, score.marked_and_wrong,
               score.wrong_calls, score.wrong_events);
}

static void print_tables(void)
{
    puts("| Build | Absent | Rows | Marked | Of those, wrong | Wrong calls | Wrong events |");
    puts("|---|---|---|---|---|---|---|");
    for (struct fixed_build *at = fixed_builds; at < fixed_builds + COUNT_OF(fixed_builds); at++)
        print_row(at->build.compiler, at->build.flags, at->score);
    for (struct toolchain *at = toolchains; at < toolchains + COUNT_OF(toolchains); at++) {
        print_row(at->compiler, "matrix", at->scores.own);
        print_row(at->compiler, "matrix, library", at->scores.library);
    }
}

int main(void)
{
    ARRAY(struct CMUnitTest) tests = {0};

    for (struct fixed_build *at = fixed_builds; at < fixed_builds + COUNT_OF(fixed_builds); at++)
        array_push(&tests,
                   (struct CMUnitTest){.name = keep(text_format("fixed: %s %s", at->build.compiler,
                                                                at->build.flags)),
                                       .test_func = few_rows_are_marked,
                                       .initial_state = at});
    for (struct toolchain *at = toolchains; at < toolchains + COUNT_OF(toolchains); at++)
        for (struct cell cell = {at, 0}; at->flags[cell.number]; cell.number++)
            array_push(&tests, (struct CMUnitTest){
                                   .name = keep(text_format("%s: %s %s", at->language, at->compiler,
                                                            at->flags[cell.number])),
                                   .test_func = counts_are_right_or_marked,
                                   .initial_state = keep(must_copy(&cell, 1, sizeof cell))});
    shell_set_patience("15m");

    int status = run_under_each_engine(keep(tests.items), tests.count);
    print_tables();
    return status;
}
