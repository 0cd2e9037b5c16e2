/* Tables, CSV, JSON and notes, from results that are made by hand. */
#include "output/count_table.h"
#include "output/trace.h"
#include "support/support.h"

#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

enum { FAULTS, CLOCK, ELAPSED, EVENT_COUNT };

static struct result result;

static int start_result(void **state)
{
    (void)state;
    result.engine = "trap";
    array_push(&result.events, (struct result_event){text_copy("faults"), false});
    array_push(&result.events, (struct result_event){text_copy("task-clock"), true});
    array_push(&result.events, (struct result_event){text_copy(RESULT_TIME_EVENT), true});
    return 0;
}

static int end_result(void **state)
{
    (void)state;
    result_free(&result);
    return 0;
}

/* One call; task-clock is 1500 ns. Rows finish in the order that they are added. */
static struct result_row *add_row(result_rows *rows, const char *name, uint64_t faults, uint64_t ns)
{
    struct result_row row = {.name = text_copy(name), .calls = 1, .finish_rank = rows->count};

    row.cells = must_alloc(EVENT_COUNT, sizeof *row.cells);
    row.cells[FAULTS].total = faults;
    row.cells[CLOCK].total = 1500;
    row.cells[ELAPSED].total = ns;
    array_push(rows, row);
    return &rows->items[rows->count - 1];
}

static struct result_row *add_region(const char *name, uint64_t faults, uint64_t ns)
{
    return add_row(&result.regions, name, faults, ns);
}

static const struct result_call *add_call(uint64_t faults, enum call_ending ending)
{
    const struct call_value values[] = {{.count = faults}, {.count = 1500}, {.count = 4460192}};
    struct result_call call = {.tid = 77, .number = result.calls.count + 1, .ending = ending};

    call.values = must_copy(values, EVENT_COUNT, sizeof *values);
    array_push(&result.calls, call);
    return &result.calls.items[result.calls.count - 1];
}

static void doubt(struct result_cell *cell, enum certainty certainty, const char *reason)
{
    cell->certainty = certainty;
    cell->reason = text_copy(reason);
}

static char *written;

static FILE *begin_text(void)
{
    static size_t size;
    FILE *out = open_memstream(&written, &size);

    assert_non_null(out);
    return out;
}

static const char *end_text(FILE *out)
{
    assert_int_equal(fclose(out), 0);
    return keep(written);
}

static const char *summary_with(struct count_table_options options)
{
    FILE *out = begin_text();

    count_table_write_summary(&result, &options, out);
    return end_text(out);
}

#define summary(...) summary_with((struct count_table_options){__VA_ARGS__})

/* The first letter of each line after the header. */
static const char *initials(const char *csv)
{
    ARRAY(char) letters = {0};

    for (const char *at = strchr(csv, '\n'); at; at = strchr(at + 1, '\n'))
        array_push(&letters, at[1]);
    return keep(letters.items);
}

static const char *json_text(void)
{
    FILE *out = begin_text();

    result_write_json(&result, out);
    return end_text(out);
}

static json_t *parsed_json(void)
{
    json_error_t error;
    json_t *json = json_loads(json_text(), JSON_REJECT_DUPLICATES, &error);

    if (!json)
        fail_msg("line %d: %s", error.line, error.text);
    return json;
}

static const char *notes(const struct counter_plan *plan)
{
    const char *path = scratch_path("notes");
    int saved = dup(STDERR_FILENO), file = creat(path, 0600);

    assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
    count_table_say_notes(&result, plan);
    count_table_say_never_entered(&result);
    assert_int_equal(dup2(saved, STDERR_FILENO), STDERR_FILENO);
    close(saved);
    close(file);
    return keep(file_read_text("%s", path));
}

static void a_call_is_a_table_of_events(void **state)
{
    (void)state;
    FILE *out = begin_text();

    count_table_write_call(&result, "sum", add_call(12, CALL_RETURNED),
                           &(struct count_table_options){0}, out);
    assert_string_equal(end_text(out), "+--------------+-------------+\n"
                                       "| Event        | Count (sum) |\n"
                                       "+--------------+-------------+\n"
                                       "| faults       | 12          |\n"
                                       "| task-clock   | 1.5µs       |\n"
                                       "| time-elapsed | 4.460192ms  |\n"
                                       "+--------------+-------------+\n");
}

static void columns_line_up_with_wide_and_combining_characters(void **state)
{
    (void)state;
    add_region("合計する", 12, 850);
    add_region("e\u0301te\u0301", 3, 16180);
    assert_string_equal(summary(), "+----------+--------+------------+--------------+-------+\n"
                                   "| region   | faults | task-clock | time-elapsed | calls |\n"
                                   "+----------+--------+------------+--------------+-------+\n"
                                   "| 合計する | 12     | 1.5µs      | 850ns        | 1     |\n"
                                   "| e\u0301te\u0301"
                                   "      | 3      | 1.5µs      | 16.18µs      | 1     |\n"
                                   "+----------+--------+------------+--------------+-------+\n");
}

static void times_are_written_as_go_writes_them(void **state)
{
    (void)state;
    static const struct {
        uint64_t ns;
        const char *text;
    } times[] = {
        {0, "0s"},
        {999, "999ns"},
        {1000, "1µs"},
        {1001, "1.001µs"},
        {100000, "100µs"},
        {1000000, "1ms"},
        {999999999, "999.999999ms"},
        {1000000001, "1.000000001s"},
        {60000000000, "1m0s"},
        {62500000000, "1m2.5s"},
        {3600000000000, "1h0m0s"},
        {INT64_MAX, "2562047h47m16.854775807s"},
    };
    struct result_row *row = add_region("f", 0, 0);

    for (size_t i = 0; i < COUNT_OF(times); i++) {
        row->cells[ELAPSED].total = times[i].ns;
        assert_contains(summary(), keep(text_format("| %s ", times[i].text)));
    }
}

static void csv_quotes_and_defuses_only_what_it_must(void **state)
{
    (void)state;
    add_region("geo::area", 6, 1);
    add_region("a.c:1-a.c:2", 5, 1);
    add_region("f(int, char)", 4, 1);
    add_region("operator\"\"_km", 3, 1);
    add_region("=SUM(A1,A2)", 2, 1);
    add_region(" @x", 1, 1);
    assert_string_equal(summary(.csv = true), "region,faults,task-clock,time-elapsed,calls\n"
                                              "geo::area,6,1500,1,1\n"
                                              "a.c:1-a.c:2,5,1500,1,1\n"
                                              "\"f(int, char)\",4,1500,1,1\n"
                                              "\"operator\"\"\"\"_km\",3,1500,1,1\n"
                                              "\"'=SUM(A1,A2)\",2,1500,1,1\n"
                                              "' @x,1,1500,1,1\n");
}

static void no_format_lets_a_control_character_out(void **state)
{
    (void)state;
    add_region("a\033[2J\r\u202e\u202c\xc2\x9b\xff", 1, 1);

    const char *formats[] = {summary(), summary(.csv = true), json_text()};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_null(strpbrk(formats[i], "\033\r\xe2\x9b\xff"));
        assert_contains(formats[i], "[2J");
    }
}

static void counts_above_two_to_the_63_stay_positive(void **state)
{
    (void)state;
    add_region("small", 1, 1);
    add_region("big", UINT64_MAX, 1);
    assert_contains(summary(), " 18446744073709551615 ");
    assert_contains(json_text(), "\"total\": 18446744073709551615,");
    assert_string_equal(initials(summary(.csv = true)), "bs");
}

static void estimates_are_marked_and_what_is_missing_is_not_zero(void **state)
{
    (void)state;
    struct result_row *row = add_region("f", 12, 9);

    doubt(&row->cells[FAULTS], VALUE_ESTIMATED, "multiplexed");
    doubt(&row->cells[CLOCK], VALUE_MISSING, "refused");
    row->calls_doubt = text_copy("scattered");
    add_region("absent", 0, 0)->is_missing = true;

    assert_contains(summary(), "| f      | ~12    | n/a        | 9ns          | ~1    |");
    assert_contains(summary(.csv = true),
                    ",calls,estimates\nf,12,n/a,9,1,calls faults\nabsent,n/a,n/a,n/a,n/a,\n");
    assert_contains(json_text(), "\"estimated\": true, \"reason\": \"multiplexed\"");
    assert_contains(json_text(), "\"task-clock\": {\"total\": null, \"self\": null,");
    assert_contains(json_text(), "\"estimated\": false, \"reason\": \"refused\"");
    assert_contains(json_text(), "\"calls_reason\": \"scattered\"");
    assert_contains(json_text(), "\"calls\": null");
}

static void sorting_takes_any_column_and_leaves_the_missing_last(void **state)
{
    (void)state;
    add_region("missing", 0, 0)->is_missing = true;
    add_region("c", 10, 3)->finish_rank = 9;
    add_region("a", 9, 200)->calls = 2;
    add_region("b", 100, 10)->calls = 3;

    assert_string_equal(initials(summary(.csv = true)), "bcam");
    assert_string_equal(initials(summary(.csv = true, .reverse_sort = true)), "acbm");
    assert_string_equal(initials(summary(.csv = true, .sort_key = "time-elapsed")), "abcm");
    assert_string_equal(initials(summary(.csv = true, .sort_key = "calls")), "bacm");
    assert_string_equal(initials(summary(.csv = true, .sort_key = "region")), "abcm");
    assert_string_equal(initials(summary(.csv = true, .no_sort = true)), "mabc");
}

static void the_default_order_passes_over_an_event_that_was_not_counted(void **state)
{
    (void)state;
    doubt(&add_region("a", 0, 0)->cells[FAULTS], VALUE_MISSING, "no PMU");

    struct result_row *slower = add_region("b", 0, 0);
    doubt(&slower->cells[FAULTS], VALUE_MISSING, "no PMU");
    slower->cells[CLOCK].total++;
    assert_string_equal(initials(summary(.csv = true)), "ba");
}

static void stats_keep_a_region_together_unless_sorted_by_a_statistic(void **state)
{
    (void)state;
    add_region("a", 1, 9000);
    add_region("b", 0, 2)->cells[FAULTS] = (struct result_cell){
        .total = 60, .self = 50, .samples = 3, .mean = 20, 10, 21, 29, 30, .max_call = 2};

    assert_contains(summary(.csv = true, .stats = true),
                    "region,event,calls,total,self,mean,min,p50,p99,max,max-call\n"
                    "b,faults,1,60,50,20,10,21,29,30,2\n"
                    "b,task-clock,1,1500,0,n/a,n/a,n/a,n/a,n/a,n/a\n");
    assert_string_equal(initials(summary(.csv = true, .stats = true, .sort_key = "time-elapsed")),
                        "aaabbb");
    assert_string_equal(initials(summary(.csv = true, .stats = true, .sort_key = "total")),
                        "aabbba");
}

static void calls_and_threads_add_their_columns_at_the_end(void **state)
{
    (void)state;
    struct result_row *thread = add_row(&result.threads, "f", 8, 9);

    thread->pid = 70;
    thread->tid = 77;
    thread->thread_name = text_copy("worker");
    add_region("f", 8, 9);
    add_call(3, CALL_RETURNED);
    add_call(5, CALL_UNWOUND);
    assert_string_equal(summary(.csv = true, .rows = ROWS_OF_CALLS),
                        "region,faults,task-clock,time-elapsed,call,tid,ending\n"
                        "f,5,1500,4460192,2,77,unwound\n"
                        "f,3,1500,4460192,1,77,returned\n");
    assert_string_equal(summary(.csv = true, .rows = ROWS_OF_THREADS),
                        "region,faults,task-clock,time-elapsed,calls,pid,tid,thread\n"
                        "f,8,1500,9,1,70,77,worker\n");
    assert_string_equal(summary(.csv = true, .rows = ROWS_OF_CALLS, .as_perforator = true),
                        "region,faults,task-clock,time-elapsed\n"
                        "f,5,1500,4.460192ms\n"
                        "f,3,1500,4.460192ms\n");
}

static void a_sort_key_must_be_a_column_of_the_table_in_use(void **state)
{
    (void)state;
    struct counter_plan plan = {0};
    struct count_table_options options = {.sort_key = "fautls"};
    struct error err;

    array_push(&plan.events, (struct counter_event){.name = "faults"});
    assert_false(count_table_check_sort_key(&options, &plan, &err));
    assert_contains(err.text, "did you mean faults?");
    options.sort_key = "p99";
    assert_false(count_table_check_sort_key(&options, &plan, &err));
    options.stats = true;
    assert_true(count_table_check_sort_key(&options, &plan, &err));
    array_free(&plan.events);
}

static void json_reads_back_whatever_the_arguments(void **state)
{
    (void)state;
    const char *script = NULL, *bytes = NULL, *name = NULL, *kernel = NULL, *build_id = NULL;
    int version = 0, faults = 0, second_faults = 0;

    array_push(&result.command, text_copy("echo \"a\\b\"\n\tµ"));
    array_push(&result.command, text_copy("\xff"));
    array_push(&result.objects, (struct result_object){text_copy("/bin/x"), text_copy("ab12")});
    free(result.events.items[CLOCK].name);
    result.events.items[CLOCK].name = text_copy("faults");
    result.exit_status = -1;
    add_region("sum", 12, 1);
    add_call(12, CALL_RETURNED);
    result_describe_machine(&result.machine);

    json_t *json = parsed_json();
    assert_int_equal(json_unpack(json, "{s:i, s:[ss], s:n, s:{s:s}, s:[{s:s}]}", "fnstat", &version,
                                 "command", &script, &bytes, "exit_status", "host", "kernel",
                                 &kernel, "objects", "build_id", &build_id),
                     0);
    assert_int_equal(json_unpack(json, "{s:[{s:s, s:{s:{s:i}, s:{s:i}}}]}", "regions", "name",
                                 &name, "events", "faults", "total", &faults, "faults#2", "total",
                                 &second_faults),
                     0);
    assert_int_equal(version, 1);
    assert_string_equal(script, result.command.items[0]);
    assert_string_equal(bytes, "\\xff");
    assert_string_equal(kernel, shell_ok("printf %%s $(uname -r)").out);
    assert_string_equal(build_id, "ab12");
    assert_string_equal(name, "sum");
    assert_int_equal(faults, 12);
    assert_int_equal(second_faults, 1500);
    json_decref(json);
}

static void each_cause_gets_one_note(void **state)
{
    (void)state;
    struct counter_plan plan = {0};

    array_push(&plan.events, (struct counter_event){.unavailable = "no PMU"});
    for (const char *name = "abcdefgh"; *name; name++) {
        struct result_row *row = add_region((char[]){*name, '\0'}, 1, 1);
        doubt(&row->cells[FAULTS], VALUE_MISSING, "no PMU");
        doubt(&row->cells[CLOCK], VALUE_ESTIMATED, "it moved");
        doubt(&row->cells[ELAPSED], VALUE_ESTIMATED, "it moved");
    }
    result.regions.items[0].unwound = 2;
    result.regions.items[0].unfinished = 1;
    result.regions.items[1].calls_doubt = text_copy("scattered");
    result.regions.items[2].calls = 0;
    assert_string_equal(
        notes(&plan),
        "fnstat: note: a: 2 calls were unwound (left by longjmp, an exception or a thread's end)\n"
        "fnstat: note: a: 1 call was unfinished (cut short by exit, exec, a signal or detach)\n"
        "fnstat: note: task-clock and time-elapsed are estimates in a, b, c, d, e, f and 2 more: "
        "it moved\n"
        "fnstat: note: calls is an estimate in b: scattered\n"
        "fnstat: note: c was never entered\n");
    array_free(&plan.events);
}

static void notes_on_thousands_of_rows_are_a_few_lines(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 5000; i++) {
        struct result_row *row = add_region(keep(text_format("f%u", i)), 1, 1);
        row->unwound = 2;
        row->calls_doubt = text_format("doubt %u", i);
    }

    const char *said = notes(&(struct counter_plan){0});
    assert_contains(said, "f0, f1, f2, f3, f4, f5 and 4994 more: 10000 calls were unwound");
    assert_contains(said, "in f6, f7, f8, f9, f10, f11 and 4988 more: --json gives each");
    assert_in_range(strlen(said), 1, 800);
}

/* ---- Every function, trees and traces ---- */

static void all_adds_selves_at_the_end_and_sorts_by_self_time(void **state)
{
    (void)state;
    add_region("a", 9, 100)->cells[ELAPSED].self = 30;
    add_region("b", 1, 70)->cells[ELAPSED].self = 70;
    result.regions.items[0].cells[FAULTS].self = 8;
    assert_string_equal(summary(.csv = true, .all_functions = true),
                        "region,faults,task-clock,time-elapsed,calls,"
                        "self-faults,self-task-clock,self-time-elapsed\n"
                        "b,1,1500,70,1,0,0,70\n"
                        "a,9,1500,100,1,8,0,30\n");
    assert_string_equal(
        initials(summary(.csv = true, .all_functions = true, .sort_key = "self-faults")), "ab");
    assert_string_equal(initials(summary(.csv = true, .all_functions = true, .stats = true)),
                        "bbbaaa");
}

static void a_table_counts_the_rows_that_it_leaves_out(void **state)
{
    (void)state;
    add_region("first", 1, 5);
    add_region("second", 1, 5);
    add_region("idle", 0, 0)->calls = 0;
    add_region("asked", 0, 0)->calls = 0;

    const char *table =
        summary(.all_functions = true, .named = (const char *[]){"asked"}, .named_count = 1);
    assert_contains(table, "| asked");
    assert_lacks(table, "| idle");
    assert_contains(table, "\n1 function was never entered");

    table = summary(.most_rows = 1);
    assert_lacks(table, "| second");
    assert_contains(table, "\n3 more rows");
    assert_string_equal(initials(summary(.csv = true, .all_functions = true, .most_rows = 1)),
                        "fsia");
}

static void add_node(uint32_t region, uint32_t depth, uint64_t ns, uint64_t self_ns)
{
    struct result_cell *cells = must_alloc(EVENT_COUNT, sizeof *cells);
    uint32_t parent = (uint32_t)result.tree.nodes.count - 1;

    while (parent != NO_INDEX && result.tree.nodes.items[parent].depth >= depth)
        parent = result.tree.nodes.items[parent].parent;
    cells[ELAPSED] = (struct result_cell){.total = ns, .self = self_ns};
    result_add_node(&result, parent, region, 2, cells);
}

/* a(b(c), c(d)), then d. */
static void add_tree(void)
{
    for (const char *name = "abcd"; *name; name++)
        add_region((char[]){*name, '\0'}, 0, 0);
    add_node(0, 0, 100, 10);
    add_node(1, 1, 30, 25);
    add_node(2, 2, 5, 5);
    add_node(2, 1, 60, 59);
    add_node(3, 2, 1, 1);
    add_node(3, 0, 200, 200);
}

static void a_tree_sorts_siblings_and_keeps_children_under_their_parent(void **state)
{
    (void)state;
    add_tree();
    assert_string_equal(summary(.rows = ROWS_OF_TREE, .csv = true),
                        "region,faults,task-clock,time-elapsed,calls,"
                        "self-faults,self-task-clock,self-time-elapsed,depth\n"
                        "d,0,0,200,2,0,0,200,0\n"
                        "a,0,0,100,2,0,0,10,0\n"
                        "c,0,0,60,2,0,0,59,1\n"
                        "d,0,0,1,2,0,0,1,2\n"
                        "b,0,0,30,2,0,0,25,1\n"
                        "c,0,0,5,2,0,0,5,2\n");
    assert_string_equal(initials(summary(.rows = ROWS_OF_TREE, .csv = true, .no_sort = true)),
                        "abccdd");
    assert_contains(summary(.rows = ROWS_OF_TREE), "\n|     d ");

    json_t *json = parsed_json();
    json_t *node = json_array_get(json_object_get(json, "tree"), 5);
    assert_string_equal(json_string_value(json_object_get(node, "region")), "c");
    assert_int_equal(json_integer_value(json_object_get(node, "parent")), 4);
    json_decref(json);
}

static void a_shortened_tree_keeps_its_heaviest_nodes(void **state)
{
    (void)state;
    add_tree();

    const char *table = summary(.rows = ROWS_OF_TREE, .most_rows = 4);
    assert_contains(table, "\n|   b ");
    assert_lacks(table, "\n|     ");
    assert_contains(table, "\n2 more rows");
}

static void a_tree_may_be_deeper_than_our_stack(void **state)
{
    (void)state;
    enum { DEPTH = 200000 };

    add_region("a", 0, 0);
    for (uint32_t depth = 0; depth < DEPTH; depth++)
        add_node(0, depth, DEPTH - depth, 1);
    assert_true(
        text_ends_with(summary(.rows = ROWS_OF_TREE, .csv = true), "\na,0,0,1,2,0,0,1,199999\n"));
    assert_contains(summary(.rows = ROWS_OF_TREE, .most_rows = 100), "\n199900 more rows");
}

static void a_trace_has_microseconds_endings_and_any_name(void **state)
{
    (void)state;
    enum { CALLS = 10000 }; /* several buffers */
    const char *path = scratch_path("trace.json");
    struct timed_call call = {"say \"é\"\\\n\xff", 7, 8, 1234572, 1234577, CALL_UNWOUND};
    struct error err;
    struct output *output = output_open(path, &err);
    struct trace *trace = trace_new(output, 5);

    for (unsigned i = 0; i < CALLS; i++)
        assert_true(trace_add(trace, &call, &err));
    assert_true(trace_commit(trace, &err));
    trace_free(trace);
    output_close(output);

    json_t *json = json_load_file(path, 0, NULL), *events = json_object_get(json, "traceEvents");
    assert_int_equal(json_array_size(events), CALLS);
    assert_string_equal(json_string_value(json_object_get(json_array_get(events, 0), "name")),
                        "say \"é\"\\\\x0a\\xff");
    json_decref(json);
    assert_contains(shell_ok("sed -n 2p trace.json").out,
                    "\"ts\":1234.567,\"dur\":0.005,\"pid\":7,\"tid\":8,"
                    "\"args\":{\"ending\":\"unwound\"}}");
}

static void a_trace_reports_a_full_disk_before_its_end(void **state)
{
    (void)state;
    struct error err;
    struct output *output = output_open("/dev/full", &err);
    struct trace *trace = trace_new(output, 0);
    unsigned added = 0;

    while (added < 10000 && trace_add(trace, &(struct timed_call){.region = "f"}, &err))
        added++;
    assert_in_range(added, 1, 9999);
    assert_contains(err.text, "No space left");
    trace_free(trace);
    output_close(output);
}

#define WITH_RESULT(test) cmocka_unit_test_setup_teardown(test, start_result, end_result)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RESULT(a_call_is_a_table_of_events),
        WITH_RESULT(columns_line_up_with_wide_and_combining_characters),
        WITH_RESULT(times_are_written_as_go_writes_them),
        WITH_RESULT(csv_quotes_and_defuses_only_what_it_must),
        WITH_RESULT(no_format_lets_a_control_character_out),
        WITH_RESULT(counts_above_two_to_the_63_stay_positive),
        WITH_RESULT(estimates_are_marked_and_what_is_missing_is_not_zero),
        WITH_RESULT(sorting_takes_any_column_and_leaves_the_missing_last),
        WITH_RESULT(the_default_order_passes_over_an_event_that_was_not_counted),
        WITH_RESULT(stats_keep_a_region_together_unless_sorted_by_a_statistic),
        WITH_RESULT(calls_and_threads_add_their_columns_at_the_end),
        WITH_RESULT(a_sort_key_must_be_a_column_of_the_table_in_use),
        WITH_RESULT(json_reads_back_whatever_the_arguments),
        WITH_RESULT(each_cause_gets_one_note),
        WITH_RESULT(notes_on_thousands_of_rows_are_a_few_lines),
        WITH_RESULT(all_adds_selves_at_the_end_and_sorts_by_self_time),
        WITH_RESULT(a_table_counts_the_rows_that_it_leaves_out),
        WITH_RESULT(a_tree_sorts_siblings_and_keeps_children_under_their_parent),
        WITH_RESULT(a_shortened_tree_keeps_its_heaviest_nodes),
        WITH_RESULT(a_tree_may_be_deeper_than_our_stack),
        WITH_RESULT(a_trace_has_microseconds_endings_and_any_name),
        WITH_RESULT(a_trace_reports_a_full_disk_before_its_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
