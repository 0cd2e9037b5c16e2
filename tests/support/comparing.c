#include "comparing.h"

#include "output/comparison.h"
#include "support.h"

#include <math.h>

void add_runs(struct measurements *set, const char *region, const char *event, const double *values,
              size_t count)
{
    struct series *series = measurements_series(set, region, event);

    for (size_t i = 0; i < count; i++)
        measurements_add_value(set, &series->totals, values[i]);
}

json_t *compared(const struct measurements *base, const struct measurements *changed,
                 const struct compare_options *options)
{
    struct error err;
    struct comparison *comparison = compare(base, changed, options, &err);
    char *text;
    size_t size;

    if (!comparison)
        fail_msg("%s", err.text);

    FILE *out = text_stream(&text, &size);
    comparison_write(comparison, COMPARISON_JSON, out);
    text_stream_close(out);

    json_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(json);
    comparison_free(comparison);
    free(text);
    return json;
}

const char *compared_text(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    assert_true(json_is_string(value) || json_is_null(value));
    return json_is_null(value) ? "null" : json_string_value(value);
}

double compared_number(json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

json_t *compared_row(json_t *comparison, const char *region, const char *event)
{
    json_t *row;
    size_t index;

    json_array_foreach(json_object_get(comparison, "rows"), index, row)
    {
        if (strcmp(compared_text(row, "region"), region) == 0 &&
            strcmp(compared_text(row, "event"), event) == 0)
            return row;
    }
    fail_msg("no row for %s and %s", region, event);
    return NULL;
}

void assert_diff(const char *arguments, int status, const char *message)
{
    struct outcome run = shell("fnstat diff %s 2>&1", arguments);

    if (run.status != status)
        fail_msg("diff %s gave %d, not %d:\n%s", arguments, run.status, status, run.out);
    assert_contains(run.out, message);
}

void assert_near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("%.10g is not within %g of %.10g", value, tolerance, expected);
}
