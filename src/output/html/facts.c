#include "facts.h"

static void put_machine(struct json *json, const struct result_machine *machine)
{
    json_open(json, "machine", '{', JSON_ONE_LINE);
    json_put_text(json, "cpuModel", machine->cpu_model);
    json_put_text(json, "kernel", machine->kernel);
    json_put_text(json, "governor", machine->governor);
    json_put_number(json, "cpus", machine->cpus);
    json_put_bool(json, "isVirtual", machine->is_virtual);
    json_close(json, '}');
}

static void put_missing(struct json *json, const struct profile *profile)
{
    json_open(json, "whyMissing", '{', JSON_ONE_LINE);
    for (enum profile_part part = 0; part < PROFILE_PARTS; part++)
        json_put_text(json, profile_part_name(part), profile->why_missing[part]);
    json_close(json, '}');
}

void facts_put_run(struct json *json, const struct profile *profile)
{
    char *command = text_for_shell(profile->command.items, profile->command.count);

    json_put_text(json, "command", command);
    free(command);
    json_put_number(json, "attachedPid", profile->attached_pid);
    json_put_if(json, "exitStatus", profile->exit_status >= 0, profile->exit_status);
    json_put_real(json, "startedAt", (double)profile->started_at);
    json_put_number(json, "durationNs", profile->duration_ns);
    put_machine(json, &profile->machine);
    json_put_text(json, "event", profile->event);
    json_put_text(json, "callgraph", profile->callgraph);
    json_put_number(json, "frequency", profile->frequency);
    json_put_number(json, "sampleNs", profile->sample_ns);
    json_put_number(json, "samples", profile->samples.count);
    json_put_number(json, "lostSamples", profile->lost_samples);
    json_put_number(json, "lostRecords", profile->lost_records);
    json_put_texts(json, "regions", &profile->regions, JSON_ONE_LINE);
    json_put_number(json, "samplesOutside", profile->samples_outside);
    put_missing(json, profile);
    json_put_texts(json, "notes", &profile->notes, JSON_ONE_LINE);
}

/* The commands all end with the program's arguments, which may be long, and so are written once. */
static void put_commands(struct json *json, const struct profile *profile, const uint32_t *order)
{
    char *ending = measure_command_ending(profile);

    json_open(json, "measureBeginnings", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < profile->functions.count; i++) {
        char *beginning = measure_command_beginning(profile, order[i]);

        json_put_text(json, NULL, beginning);
        free(beginning);
    }
    json_close(json, ']');
    json_put_text(json, "measureEnding", ending);
    free(ending);
}

void facts_put_code(struct json *json, const struct profile *profile, const uint32_t *order)
{
    json_open(json, "functions", '[', JSON_ONE_LINE);
    for (size_t i = 0; i < profile->functions.count; i++)
        json_put_text(json, NULL, profile->functions.items[order[i]].name);
    json_close(json, ']');
    put_commands(json, profile, order);
    json_open(json, "objects", '[', JSON_ONE_LINE);
    array_each (object, &profile->objects)
        json_put_text(json, NULL, object->path);
    json_close(json, ']');
    json_put_texts(json, "files", &profile->files, JSON_ONE_LINE);
    json_put_texts(json, "mappings", &profile->mappings, JSON_ONE_LINE);

    json_open(json, "sourceLines", '{', JSON_ONE_LINE);
    array_each (source, &profile->source_lines) {
        char *key = text_format("%u:%u", source->file, source->line);
        json_put_text(json, key, source->text);
        free(key);
    }
    json_close(json, '}');
}

void facts_put_accesses(struct json *json, const struct profile *profile)
{
    static const char *const levels[ACCESS_LEVELS] = {
        [ACCESS_LEVEL_UNKNOWN] = "Unknown",
        [ACCESS_L1] = "L1",
        [ACCESS_FILL_BUFFER] = "Fill buffer",
        [ACCESS_L2] = "L2",
        [ACCESS_L3] = "L3",
        [ACCESS_OTHER_CACHE] = "Another cache",
        [ACCESS_DRAM] = "DRAM",
        [ACCESS_REMOTE_DRAM] = "Remote DRAM",
        [ACCESS_IO] = "I/O or uncached",
        [ACCESS_MISSED] = "Beyond L1",
    };
    static const char *const tlbs[ACCESS_TLBS] = {
        [ACCESS_TLB_UNKNOWN] = "Unknown",
        [ACCESS_TLB_HIT] = "Hit",
        [ACCESS_TLB_L2_HIT] = "Second-level hit",
        [ACCESS_TLB_MISS] = "Miss",
    };

    json_put_text(json, "accessSource", profile->access_source);
    json_put_number(json, "accessPeriod", profile->access_period);
    json_put_number(json, "accessQuantumNs", profile->access_quantum_ns);
    json_put_names(json, "accessLevels", levels, COUNT_OF(levels), JSON_ONE_LINE);
    json_put_names(json, "accessTlbs", tlbs, COUNT_OF(tlbs), JSON_ONE_LINE);
}
