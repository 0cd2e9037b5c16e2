/* `fnstat report` and its exports, on profiles whose every number is known. */
#include "support/full_profile.h"
#include "support/random.h"
#include "support/support.h"

#include <jansson.h>

static int save_full(void **state)
{
    struct made_profile made;

    (void)state;
    made_full(&made);
    made_save(&made, "full");
    return 0;
}

static void save_hostile(const char *name)
{
    struct made_profile made;

    made_begin(&made, 100 * MS);
    uint32_t thread = made_thread(&made, "\x1b[2J\xff", 0, 100 * MS);
    made_samples(&made, thread, "semi;line\nbreak 7;\xff\"\\", 2, 0);
    made_samples(&made, thread, "", 1, 0);
    char **first = &made.profile.functions.items[made_function(&made, "semi")].name;
    free(*first);
    *first = text_copy("f<[u8; 4]>");
    made_save(&made, name);
}

/* ---- Folded stacks ---- */

static void folded_stacks_are_merged_by_name_and_sorted(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    uint32_t one = made_thread(&made, "one", 0, 100 * MS);
    uint32_t two = made_thread(&made, "two", 0, 100 * MS);
    made_samples(&made, one, "main@1;a@10;+b", 3, 0);
    made_samples(&made, two, "main@2;a@11;b", 4, 0);
    made_samples(&made, two, "main@2;other a;b", 10, 10 * MS);
    made_samples(&made, one, "main@1;a1", 5, 10 * MS);
    made_samples(&made, one, "main@2;a", 2, 20 * MS);
    made_samples(&made, one, "[truncated];a;[kernel]", 1, 30 * MS);
    made_state(&made, two, STATE_ASLEEP, 50 * MS, 100 * MS, "main;sleep");
    memcpy(made.profile.functions.items[made_function(&made, "other a")].name, "a", sizeof "a");
    made_save(&made, "merged");

    assert_string_equal(shell_ok("fnstat report merged --folded").out, "[truncated];a;[kernel] 1\n"
                                                                       "main;a 2\n"
                                                                       "main;a1 5\n"
                                                                       "main;a;b 17\n");
}

static void no_name_breaks_a_folded_line(void **state)
{
    (void)state;
    save_hostile("hostile-folded");
    assert_string_equal(shell_ok("fnstat report hostile-folded --folded").out,
                        "[unknown] 1\n"
                        "f<[u8: 4]>;line\\x0abreak 7;\\xff\"\\ 2\n");
}

static const char *const random_names[] = {"a", "a1", "ab", "b", "a_", "B"};

/* Adds one sample, and prints its stack without the lines. Returns a bit for each name in it. */
static unsigned add_random_sample(struct made_profile *made, uint64_t *seed, FILE *plain)
{
    char stack[64];
    size_t length = 0;
    unsigned names = 0;

    for (uint64_t left = 1 + random_below(seed, 6); left > 0; left--) {
        uint64_t name = random_below(seed, COUNT_OF(random_names));
        length +=
            (size_t)snprintf(stack + length, sizeof stack - length, "%s@%d%s", random_names[name],
                             1 + (int)random_below(seed, 2), left > 1 ? ";" : "");
        fprintf(plain, "%s%c", random_names[name], left > 1 ? ';' : '\n');
        names |= 1U << name;
    }
    made_samples(made, 0, stack, 1, 0);
    return names;
}

static void random_stacks_fold_as_sort_and_uniq_do_and_count_once_in_a_total(void **state)
{
    uint64_t seed = 1, totals[COUNT_OF(random_names)] = {0};
    struct made_profile made;
    char *stacks = NULL;
    size_t size = 0;
    FILE *plain = text_stream(&stacks, &size);

    (void)state;
    made_begin(&made, MS);
    made_thread(&made, "one", 0, MS);
    for (int sample = 0; sample < 3000; sample++) {
        unsigned names = add_random_sample(&made, &seed, plain);
        for (size_t name = 0; name < COUNT_OF(random_names); name++)
            totals[name] += names >> name & 1;
    }
    text_stream_close(plain);
    scratch_write("stacks", keep(stacks));

    struct function_cost *costs = keep(profile_function_costs(&made.profile));
    for (size_t name = 0; name < COUNT_OF(random_names); name++)
        assert_int_equal(costs[made_function(&made, random_names[name])].total, totals[name]);
    made_save(&made, "random");
    assert_string_equal(shell_ok("fnstat report random --folded").out,
                        shell_ok("LC_ALL=C sort stacks | uniq -c | awk '{print $2, $1}'").out);
}

/* ---- pprof ---- */

static void pprof_reads_the_times_inline_frames_lines_and_threads(void **state)
{
    (void)state;
    need_tool("go");
    shell_ok("fnstat report full --pprof -o full.pb.gz");

    struct outcome top = shell_ok("go tool pprof -top full.pb.gz | tr -s ' '");
    assert_string_equal(top.err, "");
    assert_contains(top.out, "Build ID: abc123\n");
    assert_contains(top.out, "Duration: 1s,");
    assert_contains(top.out, " 750ms 75.00% 75.00% 750ms 75.00% walk\n");
    assert_contains(top.out, " 200ms 20.00% 95.00% 200ms 20.00% scan (inline)\n");
    assert_contains(top.out, " 0 0% 100% 250ms 25.00% main\n");

    const char *lines = shell_ok("go tool pprof -top -lines -sample_index=samples "
                                 "-tagfocus=thread=prog full.pb.gz | tr -s ' '")
                            .out;
    assert_contains(lines, " 150 15.00% scan prog.c:31 (inline)\n");
    assert_contains(lines, " 200 20.00% parse prog.c:20\n");
    assert_lacks(lines, "walk");
    assert_contains(shell_ok("go tool pprof -top -tagfocus=tid=101 full.pb.gz").out,
                    "accounting for 750ms");
}

static void pprof_reads_hostile_names(void **state)
{
    (void)state;
    need_tool("go");
    save_hostile("hostile-pprof");
    const char *traces = shell_ok("fnstat report hostile-pprof --pprof >hostile.pb.gz && "
                                  "go tool pprof -traces hostile.pb.gz")
                             .out;
    assert_contains(traces, "\\x1b[2J\\xff\n");
    assert_contains(traces, " f<[u8; 4]>\n");
}

static void pprof_is_not_written_to_a_terminal(void **state)
{
    static const char *const ways[] = {"", "-o -", "-o /dev/stdout", "-o /dev/tty"};

    (void)state;
    need_tool("script");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct outcome run =
            shell("script -qec 'fnstat report full --pprof %s' /dev/null", ways[i]);
        assert_int_equal(run.status, STATUS_FAILED);
        assert_contains(run.out, "will not write --pprof to a terminal");
    }
    shell_ok("script -qec 'fnstat report full --pprof -o /dev/null' /dev/null");
}

/* ---- JSON ---- */

static json_t *export_json(const char *name)
{
    json_error_t problem;
    json_t *root =
        json_loads(shell_ok("fnstat report %s --json", name).out, JSON_REJECT_DUPLICATES, &problem);

    if (!root)
        fail_msg("line %d: %s", problem.line, problem.text);
    return root;
}

/* `path` is keys and indexes with slashes between. In `expected`, ' stands for ". */
static void assert_json(const json_t *value, const char *path, const char *expected)
{
    for (char *rest = keep(text_copy(path)); rest;) {
        const char *step = strsep(&rest, "/");
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_get(value, step);
    }
    char *found = value ? keep(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT)) : NULL;
    for (char *at = found; at && (at = strchr(at, '"'));)
        *at = '\'';
    if (!found || strcmp(found, expected) != 0)
        fail_msg("%s is %s, not %s", path, found ? found : "absent", expected);
}

static const struct {
    const char *path, *value;
} full_values[] = {
    {"fnstat_report", "1"},
    {"command", "['./prog','two words']"},
    {"attached_pid", "null"},
    {"exit_status", "3"},
    {"started_at", "1700000000"},
    {"host", "{'cpu_model':'Test "
             "CPU','cpus':4,'governor':'performance','virtual':true,'kernel':'6.1.0','architecture'"
             ":'x86_64'}"},
    {"cpu_vendor", "'amd'"},
    {"objects", "[{'path':'/bin/prog','build_id':'abc123'}]"},
    {"samples", "1000"},
    {"lost_samples", "10"},
    {"lost_records", "2"},
    {"notes", "['a note']"},
    {"observations", "['One function dominates: 75% of the samples are in walk itself.']"},
    {"missing", "{'thread_counters':'only page faults were counted'}"},
    {"metrics/ipc", "{'value':2,'estimated':true,'reason':'it took turns'}"},
    {"metrics/page_faults/value", "null"},
    {"counts/branch-instructions",
     "{'value':null,'estimated':false,'reason':'no counter was left'}"},
    {"peak_resident_bytes", "9437184"},
    {"functions/0/name", "'walk'"},
    {"functions/0/total", "750"},
    {"functions/1", "{'name':'scan','object':'/bin/"
                    "prog','file':'prog.c','line':30,'region':'scan','self':200,'total':200,"
                    "'lines':[{'file':'prog.c','line':31,'self':150,'text':'\\twhile "
                    "(*at)'},{'file':'prog.c','line':32,'self':50,'text':null}]}"},
    {"functions/4/name", "'main'"},
    {"functions/4/total", "250"},
    {"threads/1", "{'pid':100,'tid':101,'name':'worker','began_ns':200000000,'ended_ns':1000000000,"
                  "'samples':750,"
                  "'states_ns':{'on_cpu':750000000,'runnable':40000000,'asleep':0,'blocked':0,'"
                  "waiting':0,'unknown':10000000},"
                  "'counts':{'page-faults':{'value':70,'estimated':false}}}"},
    {"waits", "[{'thread':0,'state':'asleep','ns':700000000,'stack':['main','join']},"
              "{'thread':0,'state':'blocked','ns':50000000,'stack':['main','read']},"
              "{'thread':1,'state':'runnable','ns':40000000,'stack':[]}]"},
    {"faults/by_function",
     "[{'name':'walk','object':'/bin/prog','count':70},{'name':'parse','object':'/bin/"
     "prog','count':25},{'name':null,'object':null,'count':5}]"},
    {"faults/by_mapping", "[{'name':'[heap]','count':55},{'name':'[stack]','count':45}]"},
    {"accesses/source", "'IBS'"},
    {"accesses/stores", "2"},
    {"accesses/by_level", "{'unknown':1,'l1':2,'fill_buffer':3,'l2':4,'l3':5,'other_cache':6,'dram'"
                          ":7,'remote_dram':8,'io':9,'missed_l1':10}"},
    {"accesses/by_tlb", "{'unknown':15,'hit':18,'l2_hit':10,'miss':12}"},
    {"accesses/by_latency", "[{'from':1,'below':50,'count':5},{'from':50,'below':100,'count':9},{'"
                            "from':100,'below':200,'count':6},"
                            "{'from':200,'below':500,'count':7},{'from':500,'below':1000,'count':8}"
                            ",{'from':1000,'below':2000,'count':9},"
                            "{'from':2000,'below':null,'count':10}]"},
    {"accesses/by_function/0/count", "34"},
    {"accesses/by_function/1/mean_latency", "72.5"}, /* (2*4 + 3*49 + 4*50 + 5*99 + 6*100) / 20 */
    {"accesses/by_mapping/0/count", "55"},
    {"accesses/timeline/1/time_ns", "500000000"},
    {"accesses/timeline/1/count", "34"},
    {"timelines/slice_ns", "5000000"},
    {"timelines/samples/40", "10"},
    {"timelines/cores_in_use/39", "1"},
    {"timelines/cores_in_use/40", "2"},
    {"timelines/cores_in_use/190", "0"},
    {"timelines/cores_in_use/199", "null"},
    {"timelines/resident_bytes", "[[10000000,8388608],[20000000,4194304]]"},
    {"timelines/frequency_khz", "[[10000000,3000000]]"},
};

static void assert_full_json(const char *name)
{
    json_t *root = export_json(name);

    for (size_t i = 0; i < COUNT_OF(full_values); i++)
        assert_json(root, full_values[i].path, full_values[i].value);
    json_decref(root);
}

static void json_has_every_sum(void **state)
{
    (void)state;
    assert_full_json("full");
}

static void the_first_format_still_gives_every_sum(void **state)
{
    (void)state;
    assert_full_json("\"$TESTS/saved/profile-1\"");
}

static void what_was_not_collected_is_null_with_its_reason(void **state)
{
    static const char *const nulls[] = {"waits",
                                        "faults",
                                        "accesses",
                                        "peak_resident_bytes",
                                        "threads/0/states_ns",
                                        "functions/0/total",
                                        "timelines/cores_in_use",
                                        "timelines/resident_bytes",
                                        "timelines/frequency_khz"};
    struct made_profile made;

    (void)state;
    made_begin(&made, 100 * MS);
    made_samples(&made, made_thread(&made, "one", 0, 100 * MS), "f", 1, 0);
    for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
        made_missing(&made, part, profile_part_name(part));
    made_save(&made, "bare");

    json_t *root = export_json("bare");
    for (size_t i = 0; i < COUNT_OF(nulls); i++)
        assert_json(root, nulls[i], "null");
    assert_json(root, "missing/wait_kinds", "'wait_kinds'");
    json_decref(root);
}

static void waits_that_cannot_be_told_apart_are_not_zero(void **state)
{
    struct made_profile made;

    (void)state;
    made_begin(&made, 100);
    made_state(&made, made_thread(&made, "one", 0, 100), STATE_WAITING, 10, 100, NULL);
    made_missing(&made, PART_WAIT_KINDS, "no tracepoints");
    made_save(&made, "untold");

    json_t *root = export_json("untold");
    assert_json(root, "threads/0/states_ns",
                "{'on_cpu':10,'runnable':0,'asleep':null,'blocked':null,'waiting':90,'unknown':0}");
    json_decref(root);
}

static void json_stays_json_with_hostile_names(void **state)
{
    (void)state;
    save_hostile("hostile-json");

    json_t *root = export_json("hostile-json");
    assert_json(root, "threads/0/name", "'\\u001B[2J\\\\xff'");
    json_decref(root);
}

/* ---- The command ---- */

static void the_page_goes_in_the_directory_or_where_it_is_told(void **state)
{
    (void)state;
    assert_contains(shell_ok("fnstat report full/").out, "\nReport: full/report.html\n");
    assert_contains(shell_ok("fnstat report -o page.html full").out, "\nReport: page.html\n");
    shell_ok("test -s page.html && cmp page.html full/report.html");
    shell_ok("fnstat report full -o - | cmp - page.html");
}

static void the_summary_survives_a_page_that_cannot_be_written(void **state)
{
    struct outcome run = shell("fnstat report full -o /dev/full");

    (void)state;
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "cannot write /dev/full: No space left");
    assert_contains(run.out, "Hotspots");
    assert_lacks(run.out, "Report:");
}

static void a_link_in_place_of_the_page_is_not_followed(void **state)
{
    struct outcome run = shell("cp -r \"$TESTS/saved/profile-1\" linked && echo mine >precious && "
                               "ln -s ../precious linked/report.html && fnstat report linked");

    (void)state;
    assert_int_equal(run.status, STATUS_FAILED);
    assert_contains(run.err, "linked/report.html: it is not a regular file");
    assert_string_equal(shell_ok("cat precious").out, "mine\n");
}

static void mistakes_are_named(void **state)
{
    static const char *const mistakes[][2] = {
        {"", "needs the directory of a profile"},
        {"full other", "'other' follows it"},
        {"full --json --folded", "choose one of"},
        {"full --jsno", "did you mean --json?"},
        {"full --json -o full/profile.json", "it is part of the profile"},
        {"full -o ./full//profile.data", "it is part of the profile"},
        {"full --folded >/dev/full", "cannot write standard output"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct outcome run = shell("fnstat report %s", mistakes[i][0]);
        assert_int_equal(run.status, STATUS_FAILED);
        assert_contains(run.err, mistakes[i][1]);
    }
    assert_contains(shell_ok("fnstat report --help").out, "Usage: fnstat report DIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_stacks_are_merged_by_name_and_sorted),
        cmocka_unit_test(no_name_breaks_a_folded_line),
        cmocka_unit_test(random_stacks_fold_as_sort_and_uniq_do_and_count_once_in_a_total),
        cmocka_unit_test(pprof_reads_the_times_inline_frames_lines_and_threads),
        cmocka_unit_test(pprof_reads_hostile_names),
        cmocka_unit_test(pprof_is_not_written_to_a_terminal),
        cmocka_unit_test(json_has_every_sum),
        cmocka_unit_test(the_first_format_still_gives_every_sum),
        cmocka_unit_test(what_was_not_collected_is_null_with_its_reason),
        cmocka_unit_test(waits_that_cannot_be_told_apart_are_not_zero),
        cmocka_unit_test(json_stays_json_with_hostile_names),
        cmocka_unit_test(the_page_goes_in_the_directory_or_where_it_is_told),
        cmocka_unit_test(the_summary_survives_a_page_that_cannot_be_written),
        cmocka_unit_test(a_link_in_place_of_the_page_is_not_followed),
        cmocka_unit_test(mistakes_are_named),
    };

    return cmocka_run_group_tests(tests, save_full, NULL);
}
