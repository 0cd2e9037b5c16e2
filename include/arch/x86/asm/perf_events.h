/* The PMUs and the events that only Intel's and AMD's processors have. */
#pragma once

/* Those of a hybrid processor, for each kind of core. */
#define ARCH_HYBRID_PMUS "cpu_core", "cpu_atom", "cpu_lowpower"
/* With Hyper-Threading, some of Intel's older aliases set AnyThread, and so count a whole core. */
enum { ARCH_WHOLE_CORE_BITS = 1 << 21 };

/* The processors whose raw codes are known, as bits. */
enum { ZEN_2 = 1, ZEN_3 = 2, ZEN_4 = 4, ZEN_5 = 8, ZEN_3_TO_5 = ZEN_3 | ZEN_4 | ZEN_5 };

/* Rows of the table in linux/perf/inherited/recipes.c, each ahead of the generic ones. */
/* clang-format off */
#define ARCH_CACHE_RECIPES \
    /* Fills of L1 by their source: any, any beyond L2, and DRAM or I/O. Zen 2 has only those on demand. */ \
    {{EVENT("r5b43", IN(L1_FILLS)), EVENT("r5a43", IN(LLC_ACCESSES)), EVENT("r4843", IN(LLC_MISSES))}, \
     .generations = ZEN_2}, \
    {{EVENT("r5f44", IN(L1_FILLS)), EVENT("r5e44", IN(LLC_ACCESSES)), EVENT("r4844", IN(LLC_MISSES))}, \
     .generations = ZEN_3}, \
    {{EVENT("rff44", IN(L1_FILLS)), EVENT("rde44", IN(LLC_ACCESSES)), EVENT("rc844", IN(LLC_MISSES))}, \
     .generations = ZEN_4 | ZEN_5},

#define ARCH_STALL_RECIPES \
    /* Dispatch slots that stayed empty, of 6 or 8 in a cycle. */ \
    {{{"cycles", IN(SLOTS), .scale = 6}, EVENT("r1000001a0", IN(FRONTEND_STALLS)), \
      EVENT("r100001ea0", IN(BACKEND_STALLS))}, .generations = ZEN_4}, \
    {{{"cycles", IN(SLOTS), .scale = 8}, EVENT("r1000001a0", IN(FRONTEND_STALLS)), \
      EVENT("r100001ea0", IN(BACKEND_STALLS))}, .generations = ZEN_5}, \
    /* Intel's big cores since Ice Lake, where `slots` must lead; then its small ones. */ \
    {{EVENT("slots", 0), EVENT("topdown-retiring", IN(SLOTS)), EVENT("topdown-bad-spec", IN(SLOTS)), \
      EVENT("topdown-fe-bound", IN(SLOTS) | IN(FRONTEND_STALLS)), \
      EVENT("topdown-be-bound", IN(SLOTS) | IN(BACKEND_STALLS))}, .is_from_sysfs = true}, \
    {{EVENT("topdown-retiring", IN(SLOTS)), EVENT("topdown-bad-spec", IN(SLOTS)), \
      EVENT("topdown-fe-bound", IN(SLOTS) | IN(FRONTEND_STALLS)), \
      EVENT("topdown-be-bound", IN(SLOTS) | IN(BACKEND_STALLS))}, .is_from_sysfs = true}, \
    /* Sandy Bridge to Skylake: the backend has the slots that nothing else accounts for. */ \
    {{EVENT("topdown-total-slots", IN(SLOTS) | IN(BACKEND_STALLS)), \
      {"topdown-fetch-bubbles", IN(FRONTEND_STALLS), .takes_from = IN(BACKEND_STALLS)}, \
      {"topdown-slots-issued", .takes_from = IN(BACKEND_STALLS)}, \
      {"topdown-recovery-bubbles", .takes_from = IN(BACKEND_STALLS)}}, .is_from_sysfs = true},

#define ARCH_OTHER_RECIPES \
    {{EVENT("r0964", IN(L2_MISSES))}, .generations = ZEN_2 | ZEN_3_TO_5}, \
    {{EVENT("rff03", IN(FP_OPERATIONS))}, .generations = ZEN_2 | ZEN_3}, \
    {{EVENT("r1f03", IN(FP_OPERATIONS))}, .generations = ZEN_4}, \
    {{EVENT("r0f03", IN(FP_OPERATIONS))}, .generations = ZEN_5}, \
    {{EVENT("r0408", IN(FP_UOPS) | IN(FP_SCALAR_UOPS)), EVENT("r0808", IN(FP_UOPS) | IN(FP_128_UOPS)), \
      EVENT("r1008", IN(FP_UOPS) | IN(FP_256_UOPS)), EVENT("r2008", IN(FP_UOPS) | IN(FP_512_UOPS))}, \
     .generations = ZEN_4 | ZEN_5},
/* clang-format on */
