/* The instructions themselves are hooked, not the functions around them: libc blocks signals and
 * jumps in many places that no exported name covers. They are found by searching for a few bytes
 * and then decoding the function that holds them, so that stripped code works too. */
#include "search.h"

#include "arch/inferior_call.h"
#include "stack_jumps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

struct hook_search {
    struct image *image;
    unsigned hooks; /* that are wanted, as a set of bits */
    bool is_runtime;
    hook_places *out;
    enum ledger_jump_kind jump; /* of the stack jumps that are being looked for */
};

static const struct {
    uint32_t number;
    enum hook hook;
} hooked_calls[] = {
    {SYS_rt_sigaction, HOOK_SIGNAL_CALL},
    {SYS_rt_sigprocmask, HOOK_SIGNAL_CALL},
    {SYS_rt_sigreturn, HOOK_SIGRETURN},
    {SYS_ptrace, HOOK_PTRACE},
    {SYS_mprotect, HOOK_PROTECT},
    {SYS_pkey_mprotect, HOOK_PROTECT},
    {SYS_mmap, HOOK_MAP},
    {SYS_mremap, HOOK_MAP},
    {SYS_clone, HOOK_CLONE},
    {SYS_clone, HOOK_MAP},
    {SYS_fork, HOOK_MAP},
    {SYS_prctl, HOOK_FILTER},
    {SYS_seccomp, HOOK_FILTER},
};

static enum hook hook_of_call(const struct hook_search *search, int64_t number)
{
    for (size_t i = 0; number <= SYS_pkey_mprotect && i < COUNT_OF(hooked_calls); i++)
        if (hooked_calls[i].number == number && (search->hooks & 1U << hooked_calls[i].hook))
            return hooked_calls[i].hook;
    return HOOK_NONE;
}

static bool is_hooked(const void *search, int64_t number)
{
    return hook_of_call(search, number);
}

static bool may_make_hooked_call(const struct hook_search *search, const uint8_t *code, size_t size)
{
    return arch_may_load_number(code, size, is_hooked, search) ||
           arch_may_be_syscall_function(code, size);
}

static void find_system_calls(const struct hook_search *search, const uint8_t *code, size_t size,
                              uint64_t address)
{
    found_instructions calls = {0};
    struct address_range known; /* a guess at a function's start will not do for a hook */

    /* Nothing after the last of them matters. */
    while (size >= ARCH_SYSCALL_BYTES &&
           memcmp(code + size - ARCH_SYSCALL_BYTES, arch_system_call_code.bytes,
                  ARCH_SYSCALL_BYTES) != 0)
        size--;
    if (may_make_hooked_call(search, code, size))
        arch_find_system_calls(code, size, address, &calls);
    array_each (call, &calls)
        if (call->number == ARCH_FIRST_ARGUMENT && image_extent_at(search->image, address, &known))
            array_push(search->out, {.address = address, .hook = HOOK_SYSCALL_FUNCTION});
        else if (hook_of_call(search, call->number))
            array_push(search->out,
                       {.address = call->address, .hook = hook_of_call(search, call->number)});
    array_free(&calls);
}

static void find_stack_switches(const struct hook_search *search, const uint8_t *code, size_t size,
                                uint64_t address)
{
    found_instructions switches = {0};

    arch_find_stack_switches(code, size, address, &switches);
    array_each (found, &switches)
        array_push(search->out, {found->address, HOOK_STACK_JUMP, {search->jump, found->value}});
    array_free(&switches);
}

static const struct {
    const char *symbol;
    enum ledger_jump_kind jump;
} jumping_functions[] = {
    {"longjmp", LEDGER_BY_LONGJMP},
    {"setcontext", LEDGER_BY_SETCONTEXT},
    {"swapcontext", LEDGER_BY_SWAP},
};

/* Those that make signal system calls of their own, or unwind. */
static const char *const runtime_libraries[] = {"libc.",      "libc-",    "ld-",
                                                "libpthread", "libgcc_s", "libunwind"};

static void inspect_range(const struct hook_search *search, struct address_range range,
                          enum signature_kind kind)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(search->image, range.start, &size);

    if (code && range.start < range.end && range.end - range.start <= size)
        (kind == SIGNATURE_SYSTEM_CALL ? find_system_calls : find_stack_switches)(
            search, code, range.end - range.start, range.start);
}

/* Several times as fast as memmem, for so few bytes. */
static const uint8_t *find_signature(const uint8_t *from, const uint8_t *end,
                                     const struct signature *signature)
{
    for (; end - from >= (ptrdiff_t)signature->size; from++) {
        const uint8_t *rare = memchr(from + signature->rarest, signature->bytes[signature->rarest],
                                     (size_t)(end - from) - signature->size + 1);
        if (!rare)
            break;
        from = rare - signature->rarest;
        if (*from == (uint8_t)signature->bytes[0] &&
            memcmp(from, signature->bytes, signature->size) == 0)
            return from;
    }
    return NULL;
}

/* Outside a runtime, code that no table describes may be copied before it runs, as V8's is. */
static bool find_function(const struct hook_search *search, uint64_t address,
                          struct address_range *out)
{
    return (search->is_runtime ? image_guess_extent_at : image_extent_at)(search->image, address,
                                                                          out) &&
           out->end > address;
}

/* Other code seldom makes system calls, and has many bytes that look like one. */
static bool is_worth_decoding(const struct hook_search *search, const struct signature *signature,
                              const uint8_t *code, const uint8_t *found)
{
    enum { NEARBY_BYTES = 64 };
    size_t size = MIN((size_t)(found - code), NEARBY_BYTES);

    return search->is_runtime || signature->kind != SIGNATURE_SYSTEM_CALL ||
           may_make_hooked_call(search, found - size, size);
}

static void search_segment(const struct hook_search *search, struct address_range segment,
                           const struct signature *signature)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(search->image, segment.start, &size);

    for (size_t at = 0; code && at < size;) {
        const uint8_t *found = find_signature(code + at, code + size, signature);
        if (!found)
            return;

        struct address_range function;
        uint64_t address = segment.start + (uint64_t)(found - code);
        at = (size_t)(found - code) + 1;
        if (!is_worth_decoding(search, signature, code, found))
            continue;
        /* The unwind entry of a signal trampoline starts a byte early, in the midst of padding. */
        if (signature->kind == SIGNATURE_SYSTEM_CALL &&
            arch_precedes_sigreturn(code, (size_t)(found - code)) &&
            (search->is_runtime || image_guess_extent_at(search->image, address, &function))) {
            array_push(search->out, {.address = address, .hook = HOOK_SIGRETURN});
        } else if (find_function(search, address, &function)) {
            inspect_range(search, function, signature->kind);
            at = function.end - segment.start;
        }
    }
}

static void search_image(const struct hook_search *search, enum signature_kind kind)
{
    for (const struct signature *signature = arch_signatures; signature->bytes; signature++)
        array_each (segment, &image_facts(search->image)->code)
            if (signature->kind == kind)
                search_segment(search, *segment, signature);
}

static bool is_runtime_library(const struct image_facts *facts)
{
    const char *name = facts->soname ? facts->soname : text_file_name(facts->path);

    for (size_t i = 0; i < COUNT_OF(runtime_libraries); i++)
        if (text_starts_with(name, runtime_libraries[i]))
            return true;
    return false;
}

/* Where two find the same place, the first is right. */
static void find_jumps(struct hook_search *search)
{
    struct address_range range;

    search->jump = LEDGER_BY_LONGJMP;
    if (search->is_runtime)
        search_image(search, SIGNATURE_LONGJMP);
    for (size_t i = 0; search->is_runtime && i < COUNT_OF(jumping_functions); i++) {
        search->jump = jumping_functions[i].jump;
        if (image_symbol(search->image, jumping_functions[i].symbol, &range))
            inspect_range(search, range, SIGNATURE_LONGJMP);
    }
    search->jump = LEDGER_BY_UNWINDER;
    for (size_t i = 0; search->is_runtime && i < COUNT_OF(arch_unwinder_jumps); i++)
        if (image_symbol(search->image, arch_unwinder_jumps[i], &range))
            inspect_range(search, range, SIGNATURE_UNWINDER);
    /* Any image may have been linked with an unwinder of its own. */
    if (search->is_runtime || !image_imports(search->image, "_Unwind_Resume"))
        search_image(search, SIGNATURE_UNWINDER);
    stack_jumps_find(search->image, search->out);
}

bool hooks_is_sanitizer(struct image *image)
{
    struct address_range range;

    return image_symbol(image, "__sanitizer_set_report_path", &range);
}

void hooks_find(struct image *image, bool is_executable, unsigned hooks, hook_places *out)
{
    const struct image_facts *facts = image_facts(image);
    struct address_range range;
    bool is_sanitizer = hooks_is_sanitizer(image);
    bool is_runtime = facts->is_go || is_sanitizer || is_runtime_library(facts) ||
                      (is_executable && !facts->interpreter);
    struct hook_search search = {
        .image = image, .hooks = hooks, .is_runtime = is_runtime, .out = out};

    /* libc starts a task that cannot be traced only where its caller gives the flags. */
    if (is_runtime && !is_sanitizer) {
        if (image_symbol(image, "clone", &range))
            inspect_range(&search, range, SIGNATURE_SYSTEM_CALL);
        search.hooks &= ~(1U << HOOK_CLONE);
    }
    search_image(&search, SIGNATURE_SYSTEM_CALL);
    if (is_runtime && image_symbol(image, "_dl_debug_state", &range))
        array_push(out, {.address = range.start, .hook = HOOK_LOADER});
    if (hooks & 1U << HOOK_STACK_JUMP)
        find_jumps(&search);
}
