#include "arch/processor.h"

#include "asm/perf_events.h"

#include <cpuid.h>

static const struct {
    unsigned family, first_model, last_model, generation;
} amd_models[] = {
    {0x17, 0x30, 0xaf, ZEN_2}, {0x19, 0x00, 0x0f, ZEN_3}, {0x19, 0x20, 0x5f, ZEN_3},
    {0x19, 0x10, 0x1f, ZEN_4}, {0x19, 0x60, 0xaf, ZEN_4}, {0x1a, 0x00, 0x2f, ZEN_5},
    {0x1a, 0x40, 0x4f, ZEN_5}, {0x1a, 0x60, 0x7f, ZEN_5},
};

struct processor arch_processor(void)
{
    enum { EXTENDED_FAMILY = 0xf };
    struct processor processor = {VENDOR_OTHER, 0, 0};
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    __cpuid(0, eax, ebx, ecx, edx);
    if (ebx == signature_INTEL_ebx)
        processor.vendor = VENDOR_INTEL;
    else if (ebx == signature_AMD_ebx)
        processor.vendor = VENDOR_AMD;
    __cpuid(1, eax, ebx, ecx, edx);
    processor.family = eax >> 8 & 0xf;
    if (processor.family == EXTENDED_FAMILY)
        processor.family += eax >> 20 & 0xff;
    processor.model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
    return processor;
}

unsigned arch_generation(struct processor processor)
{
    for (size_t i = 0; processor.vendor == VENDOR_AMD && i < COUNT_OF(amd_models); i++)
        if (processor.family == amd_models[i].family &&
            processor.model >= amd_models[i].first_model &&
            processor.model <= amd_models[i].last_model)
            return amd_models[i].generation;
    return 0;
}

/* 2 is no skid; 3 would also need one particular counter. AMD would turn a precise event into IBS,
 * whose address need not be of the stack's moment. */
int arch_best_precision(struct processor processor)
{
    return processor.vendor == VENDOR_INTEL ? 2 : 0;
}

bool arch_can_read_counter(const struct perf_event_mmap_page *page, struct error *why_not)
{
    return page->cap_user_rdpmc ||
           error_set(why_not, "rdpmc is not allowed; run `echo 1 | sudo tee "
                              "/sys/bus/event_source/devices/cpu*/rdpmc`");
}

void arch_run_instructions(uint64_t count)
{
    __asm__ volatile("1: sub $2, %0; jnz 1b" : "+r"(count) : : "cc");
}
