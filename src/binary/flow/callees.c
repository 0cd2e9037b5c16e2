/* Whether and how often a function that is called returns. */
#include "links.h"

#include "arch/idioms.h"

#include <fnmatch.h>

enum { LONGEST_DEAD_END = 1024 };

/* Globs, which start with a plain letter. */
static const char *const never_return[] = {
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "pthread_exit",
    "thrd_exit",
    "err",
    "errx",
    "verr",
    "verrx",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail*",
    "__chk_fail",
    "__fortify_fail",
    "__libc_fatal",
    "__cxa_throw*",
    "__cxa_rethrow",
    "__cxa_bad_*",
    "__cxa_call_unexpected",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "_ZSt??__throw_*",
    "runtime.panicIndex*",
    "runtime.panicSlice*",
    "runtime.gopanic",
    "runtime.throw",
};

static const char *const return_twice[] = {
    "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "savectx",
};

static bool is_listed(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (name[0] == patterns[i][0] && fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* A short function with no way out, such as one that prints a message and exits. */
static bool is_dead_end(struct image *image, uint64_t entry)
{
    struct address_range extent;
    bool ends_dead = false;

    if (!image_extent_at(image, entry, &extent) || extent.start != entry ||
        extent.end - entry > LONGEST_DEAD_END)
        return false;

    struct cursor code = image_code(image, extent);
    for (struct instruction insn; code_next(&code, &insn);) {
        if (instruction_leaves(&insn, extent))
            return false;
        if (!insn.is_padding)
            ends_dead =
                insn.kind != INSN_PLAIN && insn.kind != INSN_BRANCH && insn.kind != INSN_SYSCALL;
    }
    return ends_dead && !code.left;
}

static enum callee study_callee(struct image *image, uint64_t address)
{
    const char *name = image_callee_name(image, address);

    if (name && is_listed(name, never_return, COUNT_OF(never_return)))
        return CALLEE_NEVER_RETURNS;
    if (name && is_listed(name, return_twice, COUNT_OF(return_twice)))
        return CALLEE_RETURNS_TWICE;
    if (name && arch_thunk_named(name) != THUNK_NONE)
        return arch_thunk_named(name) == THUNK_RETURN ? CALLEE_RETURN_THUNK : CALLEE_INDIRECT_THUNK;
    return is_dead_end(image, address) ? CALLEE_NEVER_RETURNS : CALLEE_PLAIN;
}

enum callee callee_at(struct image *image, uint64_t address)
{
    uint32_t kind = map_get_index(image_memos(image), address);

    if (kind == NO_INDEX) {
        kind = study_callee(image, address);
        map_put_index(image_memos(image), address, kind);
    }
    return (enum callee)kind;
}
