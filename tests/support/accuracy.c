#include "accuracy.h"

#include <inttypes.h>

#define BUILD "\"$TESTS/programs/region/build\" "
#define LIBRARY "-r 'p-:std::*' -r 'p-:__gnu_cxx::*'"

struct truth {
    const char *region;
    uint64_t calls, events;
};
typedef ARRAY(struct truth) truths;

static const char *folder_of(struct build build, unsigned seed)
{
    return keep(text_format("programs/%s-%u", build.language, seed));
}

static truths counted_by_program(struct build build, unsigned seed)
{
    const char *path = keep(text_format("%s/truth", folder_of(build, seed)));
    truths all = {0};
    int length = 0;

    build_once("programs", "mkdir -p \"${KEEP_PROGRAMS:-programs}\" && "
                           "{ test -d programs || ln -s \"$KEEP_PROGRAMS\" programs; }");
    build_once("generate", "gcc \"$TESTS/programs/region/generate.c\" -o generate");
    build_once(path,
               keep(text_format(BUILD "truth %s %u %s", build.language, seed, build.compiler)));
    for (const char *text = keep(file_read_text("%s", scratch_path(path))); *text; text += length) {
        struct truth truth;
        char *region = NULL;
        assert_int_equal(sscanf(text, "%m[^,],%" SCNu64 ",%" SCNu64 " %n", &region, &truth.calls,
                                &truth.events, &length),
                         3);
        truth.region = keep(region);
        array_push(&all, truth);
    }
    keep(all.items);
    return all;
}

static json_t *rows_measured(struct build build, unsigned seed, const char *regions)
{
    uint64_t hash = text_hash(keep(text_format("%s %s", build.compiler, build.flags)));
    const char *name = keep(text_format("p-%" PRIx64, hash));
    const char *path = keep(text_format("%s/%s", folder_of(build, seed), name));

    build_once(path, keep(text_format(BUILD "%s %s %u %s %s", name, build.language, seed,
                                      build.compiler, build.flags)));
    /* LeakSanitizer cannot run in a program that is traced. */
    struct measured run = measured_by(shell_ok("ASAN_OPTIONS=detect_leaks=0 " MEASURE_EVENTS
                                               "--ignore-missing-regions %s %s",
                                               regions, path));
    return json_object_get(run.result, "regions");
}

json_t *row_named(json_t *rows, const char *name)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (strcmp(json_string_value(json_object_get(row, "name")), name) == 0)
            return row;
    }
    return NULL;
}

static json_t *event_of(json_t *row)
{
    return json_object_get(json_object_get(row, "events"), getenv("EVENT"));
}

static uint64_t number_of(json_t *object, const char *field)
{
    return (uint64_t)json_integer_value(json_object_get(object, field));
}

/* The library cannot count for itself, but with no optimiser each of its calls is a call. */
static truths counted_unoptimised(struct build build, unsigned seed)
{
    json_t *rows =
        rows_measured((struct build){build.language, build.compiler, "-O0"}, seed, LIBRARY);
    truths all = {0};

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (!json_is_true(json_object_get(row, "calls_estimated")))
            array_push(&all,
                       (struct truth){json_string_value(json_object_get(row, "name")),
                                      number_of(row, "calls"), number_of(event_of(row), "total")});
    }
    keep(all.items);
    return all;
}

static void score_row(struct score *score, const struct truth *truth, json_t *row,
                      const char *program)
{
    json_t *event = event_of(row);
    uint64_t calls = number_of(row, "calls"), events = number_of(event, "total");

    if (!calls && !truth->calls)
        return;
    if (!json_is_integer(json_object_get(row, "calls"))) {
        score->absent++;
        return;
    }

    bool calls_marked = json_is_true(json_object_get(row, "calls_estimated"));
    bool events_marked = json_is_true(json_object_get(event, "estimated"));
    /* This mark is on the calls alone, and its note says that events are missed too. */
    if (calls_marked && strstr(json_string_value(json_object_get(row, "calls_reason")),
                               "lower bound: without debug data"))
        events_marked |= events < truth->events;
    bool calls_differ = calls != truth->calls;
    bool events_differ =
        json_is_integer(json_object_get(event, "total")) && events != truth->events;
    score->rows++;
    score->marked += calls_marked || events_marked;
    score->marked_and_wrong += (calls_marked && calls_differ) || (events_marked && events_differ);
    score->wrong_calls += calls_differ && !calls_marked;
    score->wrong_events += events_differ && !events_marked;
    if ((calls_differ && !calls_marked) || (events_differ && !events_marked))
        print_message("%s: %s has %" PRIu64 " calls and %" PRIu64 " events, not %" PRIu64
                      " and %" PRIu64 "\n",
                      program, truth->region, calls, events, truth->calls, truth->events);
}

void score_program(struct scores *scores, struct build build, unsigned seed)
{
    const char *program = keep(text_format("%s %s, seed %u", build.compiler, build.flags, seed));
    bool has_library = strcmp(build.language, "cpp") == 0;
    truths own = counted_by_program(build, seed);
    truths library = has_library ? counted_unoptimised(build, seed) : (truths){0};
    const char *regions = has_library ? LIBRARY : "";

    array_each (truth, &own)
        regions = keep(text_format("%s -r '%s'", regions, truth->region));
    json_t *rows = rows_measured(build, seed, regions);
    array_each (truth, &own) {
        assert_non_null(row_named(rows, truth->region));
        score_row(&scores->own, truth, row_named(rows, truth->region), program);
    }
    array_each (truth, &library)
        score_row(&scores->library, truth, row_named(rows, truth->region), program);
}

void score_add(struct score *sum, struct score more)
{
    sum->rows += more.rows;
    sum->absent += more.absent;
    sum->marked += more.marked;
    sum->marked_and_wrong += more.marked_and_wrong;
    sum->wrong_calls += more.wrong_calls;
    sum->wrong_events += more.wrong_events;
}

void assert_right_or_marked(struct scores scores)
{
    struct score all = scores.own;

    score_add(&all, scores.library);
    print_message("%u rows and %u absent; %u marked, of which %u wrong\n", all.rows, all.absent,
                  all.marked, all.marked_and_wrong);
    assert_true(scores.own.rows > 0);
    assert_int_equal(all.wrong_calls, 0);
    assert_int_equal(all.wrong_events, 0);
}
