/* The variables that change how much work the same code does. No other is kept, since an
 * environment holds secrets. */
#include "model/count_result.h"

#include <string.h>

static const char *const kept_names[] = {
    "ASAN_OPTIONS",
    "GLIBC_TUNABLES",
    "GODEBUG",
    "GOGC",
    "GOMAXPROCS",
    "GOMEMLIMIT",
    "LD_AUDIT",
    "LD_BIND_NOT",
    "LD_BIND_NOW",
    "LD_HWCAP_MASK",
    "LD_PRELOAD",
    "MALLOC_ARENA_MAX",
    "MALLOC_ARENA_TEST",
    "MALLOC_CHECK_",
    "MALLOC_CONF",
    "MALLOC_MMAP_MAX_",
    "MALLOC_MMAP_THRESHOLD_",
    "MALLOC_PERTURB_",
    "MALLOC_TOP_PAD_",
    "MALLOC_TRIM_THRESHOLD_",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OMP_WAIT_POLICY",
    "OPENBLAS_NUM_THREADS",
    "OPENSSL_ia32cap",
    "PYTHONHASHSEED",
    "PYTHONMALLOC",
    "RAYON_NUM_THREADS",
};

static const char *find_setting(char *const *variables, const char *name)
{
    for (; *variables; variables++)
        if (text_starts_with(*variables, name) && (*variables)[strlen(name)] == '=')
            return *variables;
    return NULL;
}

void result_keep_environment(struct result *result, char *const *variables)
{
    result->knows_environment = true;
    for (size_t i = 0; i < COUNT_OF(kept_names); i++) {
        const char *setting = find_setting(variables, kept_names[i]);
        if (setting && setting[strlen(kept_names[i]) + 1])
            array_push(&result->environment, text_copy(setting));
    }
}
