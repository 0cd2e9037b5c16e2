/* Strict readers of numbers, durations and ranges. */
#include "base/base.h"

#include <ctype.h>
#include <string.h>

/* "ms" stands before "m", which begins it. */
static const struct {
    const char *name;
    uint64_t ns;
} units[] = {
    {"ns", 1},         {"us", MICROSECONDS(1)}, {"µs", MICROSECONDS(1)}, {"ms", MILLISECONDS(1)},
    {"s", SECONDS(1)}, {"m", SECONDS(60)},      {"h", SECONDS(3600)},
};

static bool read_digits(const char **at, uint64_t *number)
{
    const char *start = *at;

    for (*number = 0; isdigit((unsigned char)**at); ++*at)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **at - '0', number))
            return false;
    return *at > start;
}

bool parse_whole_number(const char *text, uint64_t *number)
{
    return read_digits(&text, number) && !*text;
}

/* In nanoseconds, or 0 if there is none. */
static uint64_t read_unit(const char **at)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_starts_with(*at, units[i].name)) {
            *at += strlen(units[i].name);
            return units[i].ns;
        }
    }
    return 0;
}

static bool add_amount(const char **at, bool is_first, uint64_t *ns)
{
    uint64_t whole = 0;

    if (**at != '.' && !read_digits(at, &whole))
        return false;

    bool has_point = **at == '.';
    const char *fraction = *at + has_point;
    size_t places = strspn(fraction, "0123456789");
    *at = fraction + places;

    uint64_t unit = is_first && !**at ? SECONDS(1) : read_unit(at);
    if (unit == 0 || (has_point && places == 0))
        return false;

    uint64_t part = 0;
    while (places > 0)
        part = (part + (uint64_t)(fraction[--places] - '0') * unit) / 10;
    return !__builtin_mul_overflow(whole, unit, &whole) &&
           !__builtin_add_overflow(*ns, whole, ns) && !__builtin_add_overflow(*ns, part, ns);
}

bool parse_duration(const char *text, uint64_t *ns)
{
    const char *at = text;

    *ns = 0;
    do {
        if (!add_amount(&at, at == text, ns))
            return false;
    } while (*at);
    return *ns <= INT64_MAX; /* so that a deadline cannot overflow */
}

bool parse_next_range(const char **at, uint64_t *first, uint64_t *last)
{
    if (!*at || !read_digits(at, first))
        return false;
    *last = *first;
    if (**at == '-') {
        ++*at;
        if (!read_digits(at, last))
            return false;
    }
    *at += **at == ',';
    return true;
}

cpu_set_t parse_cpu_set(const char *list)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    for (uint64_t first, last; parse_next_range(&list, &first, &last);)
        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &set);
    return set;
}
