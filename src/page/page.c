/* Pages, so far only their titles. */
#include "page.h"

void page_write_report(const struct profile *profile, FILE *out)
{
    fprintf(out, "<!doctype html><title>fnstat</title><p>%zu samples\n", profile->samples.count);
}

void page_write_difference(const struct profile *base, const char *base_name,
                           const struct profile *changed, const char *changed_name, FILE *out)
{
    (void)base_name;
    (void)changed_name;
    fprintf(out, "<!doctype html><title>fnstat</title><p>%zu samples, then %zu\n",
            base->samples.count, changed->samples.count);
}
