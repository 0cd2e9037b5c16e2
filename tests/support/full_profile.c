#include "full_profile.h"

static void add_facts(struct profile *profile)
{
    array_push(&profile->command, text_copy("two words"));
    array_push(&profile->notes, text_copy("a note"));
    profile->exit_status = 3;
    profile->machine.governor = text_copy("performance");
    profile->machine.is_virtual = true;
    profile->objects.items[0].build_id = text_copy("abc123");
    profile->lost_samples = 10;
    profile->lost_records = 2;

    profile->counts.vendor = VENDOR_AMD;
    metric_counts_set(&profile->counts, INPUT_CPU_TIME, 1000 * MS);
    metric_counts_set(&profile->counts, INPUT_CYCLES, 3000000000);
    metric_counts_estimate(&profile->counts, INPUT_INSTRUCTIONS, 6000000000, "it took turns");
    metric_counts_lose(&profile->counts, INPUT_BRANCHES, "no counter was left");
}

static void add_time(struct made_profile *made, uint32_t boss, uint32_t worker)
{
    made_samples(made, boss, "main@5;parse@20;+scan@31", 150, 0);
    made_samples(made, boss, "main@5;parse@20;+scan@32", 50, 150 * MS);
    made_samples(made, boss, "main@6;read;[kernel]", 50, 200 * MS);
    made_samples(made, worker, "work@40;walk@50;walk@51", 600, 200 * MS);
    made_samples(made, worker, "work@40;walk@51", 150, 800 * MS);
    made_state(made, boss, STATE_BLOCKED, 250 * MS, 300 * MS, "main@6;read");
    made_state(made, boss, STATE_ASLEEP, 300 * MS, 600 * MS, "main@7;join");
    made_state(made, boss, STATE_ASLEEP, 600 * MS, 1000 * MS, "main@8;join");
    made_state(made, worker, STATE_RUNNABLE, 950 * MS, 990 * MS, NULL);
    made_state(made, worker, STATE_UNKNOWN, 990 * MS, 1000 * MS, NULL);

    made->profile.functions.items[made_function(made, "scan")].line = 30;
    array_push(&made->profile.source_lines,
               (struct profile_source_line){0, 31, text_copy("\twhile (*at)")});
    metric_counts_set(&made->profile.threads.items[worker].counts, INPUT_PAGE_FAULTS, 70);
}

static void add_memory(struct made_profile *made, uint32_t boss, uint32_t worker)
{
    static const uint32_t latencies[ACCESS_MISSED + 1] = {0,   4,   49,  50,   99,
                                                          100, 499, 500, 1999, 2000};
    struct profile *profile = &made->profile;

    made_faults(made, boss, "parse", "[heap]", 25, 10 * MS);
    made_faults(made, worker, "walk", "[heap]", 30, 300 * MS);
    made_faults(made, worker, "walk", "[stack]", 40, 310 * MS);
    made_faults(made, boss, NULL, "[stack]", 5, 320 * MS);

    profile->access_source = text_copy("IBS");
    profile->access_period = 1000;
    profile->access_quantum_ns = 500 * MS;
    for (enum access_level level = 0; level <= ACCESS_MISSED; level++)
        for (unsigned copy = 0; copy <= level; copy++)
            made_access(made, worker, level < ACCESS_DRAM ? "work" : "walk", "[heap]",
                        (struct memory_access){level, level % (ACCESS_TLB_MISS + 1),
                                               level == ACCESS_L1, latencies[level]},
                        200 * MS + 50 * MS * level + copy);

    array_push(&profile->resident_bytes, (struct profile_reading){10 * MS, 8 << 20});
    array_push(&profile->resident_bytes, (struct profile_reading){20 * MS, 4 << 20});
    profile->peak_resident_bytes = 9 << 20;
    array_push(&profile->frequency_khz, (struct profile_reading){10 * MS, 3000000});
}

void made_full(struct made_profile *made)
{
    made_begin(made, 1000 * MS);
    uint32_t boss = made_thread(made, "prog", 0, 1000 * MS);
    uint32_t worker = made_thread(made, "worker", 200 * MS, 1000 * MS);

    add_facts(&made->profile);
    add_time(made, boss, worker);
    add_memory(made, boss, worker);
    made_missing(made, PART_THREAD_COUNTERS, "only page faults were counted");
}
