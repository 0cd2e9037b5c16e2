/* `report --json`: page faults and sampled accesses. */
#include "json.h"

#include <math.h>
#include <stdlib.h>

static const char *const level_names[ACCESS_LEVELS] = {
    [ACCESS_LEVEL_UNKNOWN] = "unknown",
    [ACCESS_L1] = "l1",
    [ACCESS_FILL_BUFFER] = "fill_buffer",
    [ACCESS_L2] = "l2",
    [ACCESS_L3] = "l3",
    [ACCESS_OTHER_CACHE] = "other_cache",
    [ACCESS_DRAM] = "dram",
    [ACCESS_REMOTE_DRAM] = "remote_dram",
    [ACCESS_IO] = "io",
    [ACCESS_MISSED] = "missed_l1",
};

static const char *const tlb_names[ACCESS_TLBS] = {
    [ACCESS_TLB_UNKNOWN] = "unknown",
    [ACCESS_TLB_HIT] = "hit",
    [ACCESS_TLB_L2_HIT] = "l2_hit",
    [ACCESS_TLB_MISS] = "miss",
};

/* Where each band of latency starts, in cycles. */
static const uint32_t band_edges[] = {1, 50, 100, 200, 500, 1000, 2000};

/* ---- Faults ---- */

enum subject { FUNCTION, MAPPING };

static const char *const subject_keys[] = {[FUNCTION] = "by_function", [MAPPING] = "by_mapping"};

static void put_subject(struct json *json, const struct profile *profile, enum subject subject,
                        uint64_t index)
{
    if (subject == FUNCTION)
        export_name(json, profile, (uint32_t)index);
    else
        json_put_text(json, "name", profile->mappings.items[index]);
}

/* Frees the sums. */
static void export_ranked(struct json *json, const struct profile *profile, enum subject subject,
                          struct sums *sums)
{
    sums_rank(sums);
    json_open(json, subject_keys[subject], '[', JSON_LINES);
    array_each (row, &sums->rows) {
        json_open(json, NULL, '{', JSON_ONE_LINE);
        put_subject(json, profile, subject, row->key);
        json_put_number(json, "count", row->amount);
        json_close(json, '}');
    }
    json_close(json, ']');
    sums_free(sums);
}

void export_faults(struct json *json, const struct profile *profile)
{
    struct sums by_function = {0}, by_mapping = {0};
    uint64_t count = 0;

    if (!export_has(json, profile, PART_FAULTS, "faults"))
        return;
    profile_sum_faults(profile, &by_function);
    array_each (span, &profile->faults) {
        sums_add(&by_mapping, span->kind, span->amount);
        count += span->amount;
    }
    json_open(json, "faults", '{', JSON_LINES);
    json_put_number(json, "count", count);
    export_ranked(json, profile, FUNCTION, &by_function);
    export_ranked(json, profile, MAPPING, &by_mapping);
    json_close(json, '}');
}

/* ---- Accesses ---- */

struct access_sum {
    uint64_t count, stores, with_latency, latency;
    uint64_t levels[ACCESS_LEVELS], tlbs[ACCESS_TLBS], bands[COUNT_OF(band_edges)];
};

static void add_access(struct access_sum *sum, const struct memory_access *access)
{
    size_t band = COUNT_OF(band_edges) - 1;

    sum->count++;
    sum->stores += access->is_store;
    sum->levels[access->level]++;
    sum->tlbs[access->tlb]++;
    if (access->latency == 0)
        return;
    while (access->latency < band_edges[band])
        band--;
    sum->bands[band]++;
    sum->with_latency++;
    sum->latency += access->latency;
}

static void put_named(struct json *json, const char *key, const char *const *names,
                      const uint64_t *counts, size_t count)
{
    json_open(json, key, '{', JSON_ONE_LINE);
    for (size_t i = 0; i < count; i++)
        json_put_number(json, names[i], counts[i]);
    json_close(json, '}');
}

static void put_sum(struct json *json, const struct access_sum *sum)
{
    json_put_number(json, "count", sum->count);
    json_put_number(json, "stores", sum->stores);
    json_put_real(json, "mean_latency",
                  sum->with_latency ? (double)sum->latency / (double)sum->with_latency : NAN);
    put_named(json, "by_level", level_names, sum->levels, ACCESS_LEVELS);
    put_named(json, "by_tlb", tlb_names, sum->tlbs, ACCESS_TLBS);
}

static void put_bands(struct json *json, const struct access_sum *sum)
{
    json_open(json, "by_latency", '[', JSON_LINES);
    for (size_t band = 0; band < COUNT_OF(band_edges); band++) {
        bool is_last = band + 1 == COUNT_OF(band_edges);

        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_number(json, "from", band_edges[band]);
        json_put_if(json, "below", !is_last, is_last ? 0 : band_edges[band + 1]);
        json_put_number(json, "count", sum->bands[band]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void export_accesses_by(struct json *json, const struct profile *profile,
                               enum subject subject)
{
    struct sums ranking = {0};
    struct map details = {0};

    array_each (access, &profile->accesses) {
        uint32_t index =
            subject == FUNCTION ? profile_leaf(profile, access->stack) : access->mapping;

        sums_add(&ranking, index, 1);
        if (!map_get(&details, index))
            map_put(&details, index, must_alloc(1, sizeof(struct access_sum)));
        add_access(map_get(&details, index), &access->access);
    }
    sums_rank(&ranking);

    json_open(json, subject_keys[subject], '[', JSON_LINES);
    array_each (row, &ranking.rows) {
        struct access_sum *sum = map_get(&details, row->key);

        json_open(json, NULL, '{', JSON_ONE_LINE);
        put_subject(json, profile, subject, row->key);
        put_sum(json, sum);
        json_close(json, '}');
        free(sum);
    }
    json_close(json, ']');
    map_free(&details);
    sums_free(&ranking);
}

/* Steps with no access are left out, so a tiny step costs no more than the accesses do. */
static void export_access_timeline(struct json *json, const struct profile *profile)
{
    uint64_t step_ns =
        profile->access_quantum_ns ? profile->access_quantum_ns : profile_slice_ns(profile);
    const struct profile_access *accesses = profile->accesses.items;

    json_put_number(json, "step_ns", step_ns);
    json_open(json, "timeline", '[', JSON_LINES);
    for (size_t i = 0; i < profile->accesses.count;) {
        uint64_t step = accesses[i].time_ns / step_ns;
        struct access_sum sum = {0};

        for (; i < profile->accesses.count && accesses[i].time_ns / step_ns == step; i++)
            add_access(&sum, &accesses[i].access);
        json_open(json, NULL, '{', JSON_ONE_LINE);
        json_put_number(json, "time_ns", step * step_ns);
        put_sum(json, &sum);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void export_accesses(struct json *json, const struct profile *profile)
{
    struct access_sum all = {0};

    if (!export_has(json, profile, PART_ACCESSES, "accesses"))
        return;
    array_each (access, &profile->accesses)
        add_access(&all, &access->access);

    json_open(json, "accesses", '{', JSON_LINES);
    json_put_text(json, "source", profile->access_source);
    json_put_number(json, "period", profile->access_period);
    put_sum(json, &all);
    put_bands(json, &all);
    export_accesses_by(json, profile, FUNCTION);
    export_accesses_by(json, profile, MAPPING);
    export_access_timeline(json, profile);
    json_close(json, '}');
}
