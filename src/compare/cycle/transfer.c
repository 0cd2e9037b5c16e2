/* A reading as bytes. Both ends are the same executable, so structures go as they are. */
#include "measured_run.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Then come the facts, and the series. */
struct saved_reading {
    bool has_failed, may_be_parallel;
    struct error failure;
    int exit_status;
    size_t series_count;
};

/* Then come its region, event and reason. */
struct saved_series {
    double total, self;
    bool has_self, is_estimated;
};

static FILE *stream_on(int fd, const char *mode)
{
    int copy = lseek(fd, 0, SEEK_SET) == 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    FILE *stream = copy < 0 ? NULL : fdopen(copy, mode);

    if (copy >= 0 && !stream)
        close(copy);
    return stream;
}

/* NULL goes as the empty text. */
static void put_text(const char *text, FILE *out)
{
    fputs(text ? text : "", out);
    fputc('\0', out);
}

static void put_series(const char *region, const struct series *series, FILE *out)
{
    struct saved_series saved = {
        .total = series->totals.count ? series->totals.items[0] : NAN,
        .self = series->selves.count ? series->selves.items[0] : NAN,
        .has_self = series->selves.count > 0,
        .is_estimated = series->is_estimated,
    };

    fwrite(&saved, sizeof saved, 1, out);
    put_text(region, out);
    put_text(series->event, out);
    put_text(series->reason, out);
}

bool reading_save(const struct reading *reading, int fd)
{
    struct saved_reading saved = {reading->has_failed, reading->may_be_parallel, reading->failure,
                                  reading->exit_status, 0};
    FILE *out = stream_on(fd, "w");

    if (!out)
        return false;
    array_each (region, &reading->set.regions)
        saved.series_count += (*region)->series.count;
    fwrite(&saved, sizeof saved, 1, out);
    for (enum fact fact = 0; fact < FACTS; fact++)
        put_text(reading->set.facts[fact], out);
    array_each (region, &reading->set.regions)
        array_each (series, &(*region)->series)
            put_series((*region)->name, series, out);

    bool ok = !ferror(out);
    return fclose(out) == 0 && ok;
}

/* NULL if it is empty or cut short; then the stream is at its end. */
static char *get_text(FILE *in)
{
    char *text = NULL;
    size_t room = 0;

    if (getdelim(&text, &room, '\0', in) > 1 && !feof(in))
        return text;
    free(text);
    return NULL;
}

static bool get_series(struct measurements *set, FILE *in)
{
    struct saved_series saved;

    if (fread(&saved, sizeof saved, 1, in) != 1)
        return false;

    char *region = get_text(in), *event = get_text(in);
    struct series *series = measurements_series(set, region ? region : "", event ? event : "");
    measurements_add_value(set, &series->totals, saved.total);
    if (saved.has_self)
        measurements_add_value(set, &series->selves, saved.self);
    series->is_estimated = saved.is_estimated;
    free(series->reason);
    series->reason = get_text(in);
    free(event);
    free(region);
    return true;
}

bool reading_load(struct reading *reading, int fd)
{
    struct saved_reading saved = {0};
    FILE *in = stream_on(fd, "r");

    if (!in)
        return false;

    bool ok = fread(&saved, sizeof saved, 1, in) == 1;
    reading->has_failed = saved.has_failed;
    reading->may_be_parallel = saved.may_be_parallel;
    reading->failure = saved.failure;
    reading->exit_status = saved.exit_status;
    for (enum fact fact = 0; ok && fact < FACTS; fact++)
        reading->set.facts[fact] = get_text(in);
    for (size_t i = 0; ok && i < saved.series_count; i++)
        ok = get_series(&reading->set, in);
    ok = ok && !feof(in) && !ferror(in);
    return fclose(in) == 0 && ok;
}

void reading_free(struct reading *reading)
{
    measurements_free(&reading->set);
    *reading = (struct reading){0};
}
