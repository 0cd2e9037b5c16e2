/* Metrics as people read them: about three digits, and nothing but 0 is shown as 0. */
#include "output/wording.h"

#include <math.h>

/* From here on, three digits would round up to 1000. */
#define NEXT_UNIT 999.5

static char *three_digits(double value, const char *prefix, const char *unit)
{
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;

    return text_format("%.*f%s%s", decimals, value, prefix, unit);
}

static char *format_seconds(double seconds)
{
    static const char *const units[] = {" s", " ms", " µs", " ns"};
    size_t unit = 0;

    for (; seconds > 0 && seconds * 1000 < NEXT_UNIT && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    return three_digits(seconds, "", units[unit]);
}

static char *format_large(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;

    for (; value >= NEXT_UNIT && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    if (prefix == 0 && value == floor(value))
        return text_format("%.0f%s", value, unit);
    return three_digits(value, prefixes[prefix], unit);
}

char *metric_format_amount(enum metric_unit unit, double amount)
{
    const char *suffix = unit == METRIC_PERCENT ? "%" : unit == METRIC_PER_SECOND ? "/s" : "";

    if (unit == METRIC_SECONDS)
        return format_seconds(amount);
    if (amount > 0 && amount < 0.01)
        return text_format("<0.01%s", suffix);
    if (unit == METRIC_PERCENT)
        return text_format("%.*f%%", amount > 0 && amount < 1 ? 2 : 1, amount);
    return unit == METRIC_RATIO ? text_format("%.2f", amount) : format_large(amount, suffix);
}

char *metric_format(const struct metric_value *value)
{
    if (value->certainty == VALUE_MISSING)
        return text_copy("n/a");
    return metric_format_amount(value->metric->unit, value->value);
}
