/* The stacks of samples, and -r. The programs are in programs/sample. */
#include "support/ordinary_user.h"
#include "support/sampled.h"

#define FROM_MAIN ";_start;*;main;"

static void time_is_split_three_to_one(void **state)
{
    (void)state;
    need_perf_events();
    const struct profile *profile = sampled("-f 4000 \"$TESTS\"/../examples/split 0.5");
    uint64_t heavy = samples_like(profile, FROM_MAIN "heavy;*");
    uint64_t light = samples_like(profile, FROM_MAIN "light;*");

    assert_in_range(100 * heavy / (heavy + light), 70, 80);
    assert_in_range((heavy + light + profile->lost_samples) * profile->sample_ns, 400000000,
                    profile->counts.of[INPUT_CPU_TIME].value / 10 * 11);
}

static void stacks_are_whole_without_frame_pointers(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const struct profile *profile = sampled("./stacks libc signal realigned deep bare");

    assert_always_under(profile, "compare", FROM_MAIN "through_libc;qsort*;compare;*");
    assert_always_under(profile, "handler", FROM_MAIN "signalled;*raise;*;handler;*");
    assert_always_under(profile, "realigned", FROM_MAIN "realigned;*");
    assert_always_under(profile, "bare", FROM_MAIN "bare;*");
    assert_always_under(profile, "recurse", FROM_MAIN "recurse;*");
    assert_string_equal(shell_ok("fnstat report latest --folded | grep 'recurse;leaf ' | "
                                 "tr ';' '\\n' | grep -c recurse")
                            .out,
                        "401\n");
}

static void a_stack_that_is_too_deep_says_so(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const struct profile *profile = sampled("./stacks too-deep");

    assert_always_under(profile, "leaf", ";\\[truncated];recurse;recurse;*");
    assert_true(has_note(profile, "cut short"));
    shell_ok("fnstat run -o undecided -r main ./stacks too-deep | grep 'may be inside'");
}

static void each_way_to_find_callers_does_what_it_says(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    build_sampled("framed", "stacks.c", "-O0");
    assert_always_under(sampled("--callgraph dwarf ./stacks bare"), "leaf",
                        ";\\[truncated];bare;leaf;*");
    assert_true(
        samples_like(sampled("--callgraph fp ./framed realigned"), "*;main;realigned;leaf;") > 20);
    assert_always_under(sampled("--callgraph none ./stacks realigned"), "leaf", ";leaf;*");
}

static void inlined_functions_have_frames_and_lines(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const struct profile *profile = sampled("./stacks inlined");
    unsigned line = (unsigned)strtoul(
        shell_ok("grep -n 'the hot line' \"$TESTS/programs/sample/stacks.c\"").out, NULL, 10);
    bool has_text = false;

    assert_always_under(profile, "inner", FROM_MAIN "inlined;outer;inner;*");
    array_each (sample, &profile->samples) {
        const struct profile_stack *stack = &profile->stacks.items[sample->stack];
        const struct profile_frame *frame = &profile->frames.items[stack->frame];
        if (!stack_matches(profile, sample->stack, "*;inner;"))
            continue;
        assert_true(frame->is_inline);
        assert_int_equal(frame->line, line);
        assert_true(text_ends_with(profile->files.items[frame->file], "sample/stacks.c"));
        assert_int_equal(profile->frames.items[profile->stacks.items[stack->parent].frame].line,
                         line + 1);
    }
    array_each (source, &profile->source_lines)
        has_text |= source->line == line && strstr(source->text, "the hot line");
    assert_true(has_text);

    profile = sampled("--no-inline ./stacks inlined");
    assert_int_equal(samples_like(profile, "*;inner;*"), 0);
    assert_true(samples_like(profile, FROM_MAIN "inlined;") > 20);
}

static void a_source_that_has_changed_is_not_shown(void **state)
{
    (void)state;
    need_perf_events();
    shell_ok("cp \"$TESTS\"/programs/sample/stacks.c \"$TESTS\"/programs/sample/burn.h . && "
             "cc -O2 -g -o edited stacks.c && touch -d '1 hour ago' edited");
    const struct profile *profile = sampled("./edited inlined");

    array_each (source, &profile->source_lines)
        assert_lacks(profile->files.items[source->file], "stacks.c");
    assert_always_under(profile, "inner", "*");
}

static void names_are_demangled(void **state)
{
    (void)state;
    build_sampled("names", "names.cc", "");
    assert_always_under(sampled("./names"), "shop::Cart::total", FROM_MAIN "shop::Cart::total;*");
}

static void stripped_code_is_grouped_by_unwind_entry(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const char *address =
        shell_ok("strip -o stripped stacks && nm stacks | sed -n 's/^0*\\(.*\\) T leaf$/\\1/p' | "
                 "tr -d '\\n'")
            .out;
    const char *name = keep(text_format("stripped:0x%s", address));
    const struct profile *profile = sampled("./stripped realigned");

    assert_true(samples_like(profile, keep(text_format("*;%s;", name))) > 20);
    assert_int_equal(samples_like(profile, ";\\[truncated];*;stripped:*"), 0);
    assert_int_equal(
        csv_number(shell_ok("fnstat -s --csv -e '' -r %s ./stripped realigned", name).out, name,
                   "calls"),
        1);
}

static void made_code_is_named_by_its_map_file(void **state)
{
    (void)state;
    build_sampled("framed", "stacks.c", "-O0");
    shell_ok("rm $(fnstat run -o made ./framed made | grep '^/tmp/perf-')");
    assert_always_under(load_profile("made"), "leaf", FROM_MAIN "made;script::main (hot);leaf;*");

    const struct profile *profile = sampled("./framed nameless");
    assert_always_under(profile, "leaf", FROM_MAIN "made;\\[jit];leaf;*");
    assert_true(has_note(profile, "perf-PID.map"));
}

static void a_program_that_is_deleted_as_it_runs_keeps_its_names(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    shell_ok("cp stacks doomed");
    assert_always_under(sampled("sh -c 'exec 3<doomed; rm doomed; cp /bin/true doomed; "
                                "exec /proc/self/fd/3 deep deep deep deep'"),
                        "leaf", FROM_MAIN "recurse;*");
}

static void kernel_time_is_one_leaf(void **state)
{
    (void)state;
    need_root();
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const struct profile *profile = sampled("./stacks kernel");

    assert_true(samples_like(profile, FROM_MAIN "in_kernel;*read;\\[kernel];") >
                profile->samples.count / 2);
    assert_int_equal(samples_like(profile, "*;\\[kernel];?*"), 0);
}

static void without_privilege_kernel_time_is_not_passed_off_as_none(void **state)
{
    (void)state;
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    const struct profile *profile = sampled_by(fnstat_as_ordinary_user(), "./stacks kernel libc");

    assert_contains(profile->why_missing[PART_KERNEL], "perf_event_paranoid");
    assert_true(profile->counts.of[INPUT_SYSTEM_TIME].value > 30000000);
    assert_always_under(profile, "compare", FROM_MAIN "through_libc;*");
}

/* Each of the seven phases is 40 samples. */
static void assert_keeps(const char *regions, const char *pattern, uint64_t phases)
{
    const struct profile *profile = sampled(keep(text_format("%s ./phases", regions)));

    assert_int_equal(samples_like(profile, pattern), profile->samples.count);
    assert_in_range(100 * profile->samples.count /
                        (profile->samples.count + profile->samples_outside),
                    100 * phases / 7 - 6, 100 * phases / 7 + 6);
}

static void a_region_keeps_only_its_own_samples(void **state)
{
    (void)state;
    build_sampled("phases", "phases.c", "");
    assert_keeps("-r benchmark", FROM_MAIN "benchmark;*", 1);
    assert_keeps("-r inlined", FROM_MAIN "inlined;*", 1);
    assert_keeps("-r phases.c:20-phases.c:22", FROM_MAIN "[fs][ie][rc]*", 2);
    assert_keeps("-r 'fir*' -r libc:qsort", FROM_MAIN "[fq][is]*", 2);
    assert_keeps("--callgraph none -r benchmark", "*", 1);
}

static void a_region_that_ends_in_a_tail_call_keeps_its_callee(void **state)
{
    (void)state;
    build_sampled("phases", "phases.c", "");
    assert_keeps("-r jumps", FROM_MAIN "[hj][eu]*", 1);
}

/* It is a part of the call that needs it, which here is jumps(). */
static void binding_a_name_is_not_inside_its_function(void **state)
{
    (void)state;
    build_sampled("libbound.so", "bound_late.c", "-DLIBRARY -shared -fPIC");
    build_sampled("bound_late", "bound_late.c", "-Wl,-z,lazy,-rpath,. -L. -lbound");
    const struct profile *profile = sampled("-r chosen ./bound_late");

    assert_true(samples_like(profile, FROM_MAIN "work;*") > 20);
    assert_int_equal(samples_like(profile, "*;choose;*"), 0);
    assert_true(samples_like(sampled("-r jumps ./bound_late jumps"), "*;choose;*") > 20);
}

static void a_region_that_cannot_be_used_is_refused(void **state)
{
    (void)state;
    build_sampled("phases", "phases.c", "");
    struct outcome run = shell("fnstat run -o none -r benchmrak ./phases");

    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "did you mean benchmark");
    build_sampled("stacks", "stacks.c", "-fomit-frame-pointer");
    assert_string_equal(shell("fnstat run -o none -r absent ./stacks nameless").out, "");
    assert_int_equal(shell("fnstat run -o none -r absent sh -c ./phases").status, STATUS_FAILED);
    run = shell("fnstat run -o none -r phases.c:6-phases.c:7 ./phases");
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "two functions");
    shell_ok("test ! -e none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_is_split_three_to_one),
        cmocka_unit_test(stacks_are_whole_without_frame_pointers),
        cmocka_unit_test(a_stack_that_is_too_deep_says_so),
        cmocka_unit_test(each_way_to_find_callers_does_what_it_says),
        cmocka_unit_test(inlined_functions_have_frames_and_lines),
        cmocka_unit_test(a_source_that_has_changed_is_not_shown),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(stripped_code_is_grouped_by_unwind_entry),
        cmocka_unit_test(made_code_is_named_by_its_map_file),
        cmocka_unit_test(a_program_that_is_deleted_as_it_runs_keeps_its_names),
        cmocka_unit_test(kernel_time_is_one_leaf),
        cmocka_unit_test(without_privilege_kernel_time_is_not_passed_off_as_none),
        cmocka_unit_test(a_region_keeps_only_its_own_samples),
        cmocka_unit_test(a_region_that_ends_in_a_tail_call_keeps_its_callee),
        cmocka_unit_test(binding_a_name_is_not_inside_its_function),
        cmocka_unit_test(a_region_that_cannot_be_used_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
