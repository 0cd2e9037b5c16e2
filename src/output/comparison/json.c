/* A comparison for scripts. Keys may be added; none may go or change its meaning. */
#include "base/json.h"
#include "output/comparison.h"
#include "sentences.h"

#include <math.h>
#include <stdlib.h>

enum { COMPARISON_JSON_VERSION = 1 };

static void put_amount(struct json *json, const char *key, double value)
{
    if (value >= 0 && value < 0x1p64 && value == floor(value))
        json_put_number(json, key, (uint64_t)value);
    else
        json_put_real(json, key, value);
}

static void put_side(struct json *json, const char *key, const struct measurements *set)
{
    json_open(json, key, '{', JSON_ONE_LINE);
    json_put_text(json, "name", set->name);
    for (enum fact fact = FACT_ENGINE; fact <= FACT_LIBC; fact++)
        json_put_text(json, fact_name(fact), set->facts[fact]);
    json_close(json, '}');
}

static void put_change(struct json *json, const struct comparison *comparison,
                       const struct change *change)
{
    char *reason = change_reason(comparison, change);

    json_open(json, NULL, '{', JSON_ONE_LINE);
    json_put_text(json, "region", change->region);
    json_put_text(json, "event", change->event);
    json_put_text(json, "unit", change->traits->unit);
    put_amount(json, "base", change->mean[BASE]);
    put_amount(json, "new", change->mean[NEW]);
    json_put_number(json, "base_runs", change->runs[BASE]);
    json_put_number(json, "new_runs", change->runs[NEW]);
    put_amount(json, "change_pct", percent_change(change->mean[BASE], change->mean[NEW]));
    put_amount(json, "low_pct", 100 * (change->low - 1));
    put_amount(json, "high_pct", 100 * (change->high - 1));
    json_put_bool(json, "estimated", change->is_estimated);
    json_put_bool(json, "gated", change->is_gated);
    json_put_text(json, "verdict", verdict_name(change->verdict));
    json_put_text(json, "reason", reason);
    json_put_if(json, "runs_needed", change->runs_needed > 0, change->runs_needed);
    json_put_real(json, "limit_pct", change->is_gated ? change->limit : NAN);
    json_put_bool(json, "per_call", change->is_per_call);
    json_close(json, '}');
    free(reason);
}

static void put_function(struct json *json, const struct function_change *function)
{
    json_open(json, NULL, '{', JSON_ONE_LINE);
    json_put_text(json, "name", function->name);
    put_amount(json, "base_self_ns", function->self_ns[BASE]);
    put_amount(json, "new_self_ns", function->self_ns[NEW]);
    put_amount(json, "base_total_ns", function->total_ns[BASE]);
    put_amount(json, "new_total_ns", function->total_ns[NEW]);
    put_amount(json, "base_share_pct", function->self_percent[BASE]);
    put_amount(json, "new_share_pct", function->self_percent[NEW]);
    json_put_text(json, "self_verdict", verdict_name(function->self_verdict));
    json_put_text(json, "total_verdict", verdict_name(function->total_verdict));
    json_close(json, '}');
}

void comparison_write_json(const struct comparison *comparison, FILE *out)
{
    const struct compare_options *options = &comparison->options;
    struct json json = {.out = out};

    json_open(&json, NULL, '{', JSON_LINES);
    json_put_number(&json, "fnstat_diff", COMPARISON_JSON_VERSION);
    json_put_text(&json, "kind", comparison->is_of_profiles ? "profiles" : "regions");
    put_side(&json, "base", comparison->sets[BASE]);
    put_side(&json, "new", comparison->sets[NEW]);
    json_put_text(&json, "cost", options->self ? "self" : "total");
    json_put_bool(&json, "paired", options->is_paired);
    json_put_real(&json, "limit_pct", options->has_limit ? options->limit_percent : NAN);
    json_put_text(&json, "verdict", verdict_name(comparison->verdict));
    json_put_number(&json, "status", (uint64_t)comparison_status(comparison));
    json_put_if(&json, "runs_needed", comparison->runs_needed > 0, comparison->runs_needed);
    json_open(&json, "differences", '[', JSON_LINES);
    array_each (sentence, &comparison->differences)
        json_put_text(&json, NULL, *sentence);
    array_each (sentence, &comparison->faults)
        json_put_text(&json, NULL, *sentence);
    json_close(&json, ']');
    json_put_texts(&json, "warnings", &comparison->warnings, JSON_LINES);
    json_put_texts(&json, "notes", &comparison->notes, JSON_LINES);
    json_put_number(&json, "idle_regions", comparison->idle_count);
    json_open(&json, "rows", '[', JSON_LINES);
    array_each (change, &comparison->changes)
        put_change(&json, comparison, change);
    json_close(&json, ']');
    json_open(&json, "functions", '[', JSON_LINES);
    array_each (function, &comparison->functions)
        put_function(&json, function);
    json_close(&json, ']');
    json_close(&json, '}');
}
