/* Finding the places where a runtime loads code, changes signals or abandons frames.
 *
 * The instructions themselves are hooked, not the functions around them: libc blocks signals and
 * jumps in many places that no exported name covers. They are found by searching for a few bytes
 * and then decoding the function that holds them, so that stripped code works too. */
#include "private.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define SYSCALL "\x0f\x05"

struct hunt {
    struct image *image;
    unsigned hooks; /* that are wanted, as a set of bits */
    bool is_runtime;
    hook_places *out;
    enum ledger_jump_kind jump; /* of the landings that are being looked for */
};

typedef void inspector(const struct hunt *hunt, const uint8_t *code, size_t size, uint64_t address);

struct clue {
    const char *bytes;
    size_t size;
    size_t rarest; /* of those bytes, which is what is searched for */
    inspector *inspect;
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

static enum hook hook_of_call(const struct hunt *hunt, int64_t number)
{
    for (size_t i = 0; number <= SYS_pkey_mprotect && i < COUNT_OF(hooked_calls); i++)
        if (hooked_calls[i].number == number && (hunt->hooks & 1U << hooked_calls[i].hook))
            return hooked_calls[i].hook;
    return HOOK_NONE;
}

/* A `mov` of the number to a register, which spares most functions the decoding. */
static bool mentions_hooked_call(const struct hunt *hunt, const uint8_t *code, size_t size)
{
    for (size_t at = 1; at + sizeof(uint32_t) <= size; at++) {
        uint32_t number = 0;
        if ((code[at - 1] & 0xf8) != 0xb8 &&
            !(at > 1 && code[at - 2] == 0xc7 && (code[at - 1] & 0xf8) == 0xc0))
            continue;
        memcpy(&number, code + at, sizeof number);
        if (hook_of_call(hunt, number))
            return true;
    }
    return false;
}

static bool may_be_syscall_function(const uint8_t *code, size_t size)
{
    enum { LONGEST_START = 128 };

    return size < LONGEST_START && memmem(code, size, "\x48\x89\xf8", 3); /* mov %rdi,%rax */
}

static void find_system_calls(const struct hunt *hunt, const uint8_t *code, size_t size,
                              uint64_t address)
{
    found_instructions calls = {0};
    struct address_range known; /* a guess at a function's start will not do for a hook */

    /* Nothing after the last of them matters. */
    while (size >= 2 && memcmp(code + size - 2, SYSCALL, 2) != 0)
        size--;
    if (mentions_hooked_call(hunt, code, size) || may_be_syscall_function(code, size))
        arch_find_system_calls(code, size, address, &calls);
    array_each (call, &calls)
        if (call->number == ARCH_FIRST_ARGUMENT && image_extent_at(hunt->image, address, &known))
            array_push(hunt->out, {.address = address, .hook = HOOK_SYSCALL_FUNCTION});
        else if (hook_of_call(hunt, call->number))
            array_push(hunt->out,
                       {.address = call->address, .hook = hook_of_call(hunt, call->number)});
    array_free(&calls);
}

static void find_landings(const struct hunt *hunt, const uint8_t *code, size_t size,
                          uint64_t address)
{
    found_instructions switches = {0};

    arch_find_stack_switches(code, size, address, &switches);
    array_each (found, &switches)
        array_push(hunt->out, {found->address, HOOK_STACK_JUMP, {hunt->jump, found->value}});
    array_free(&switches);
}

static const struct clue system_call_clue = {SYSCALL, 2, 1, find_system_calls};

static const struct clue longjmp_clues[] = {
    /* xor %fs:0x30,%r8: glibc unscrambles the saved stack pointer */
    {"\x64\x4c\x33\x04\x25\x30\0\0\0", 9, 2, find_landings},
    /* mov 0x30(%rdi),%rsp; jmp *0x38(%rdi): musl */
    {"\x48\x8b\x67\x30\xff\x67\x38", 7, 2, find_landings},
    /* mov 0x30(%rdi),%rdx; mov %rdx,%rsp: musl before 1.2.2 */
    {"\x48\x8b\x57\x30\x48\x89\xd4", 7, 6, find_landings},
};

static const struct clue unwinder_clues[] = {
    {"\x48\x89\xcc\x59", 4, 2, find_landings}, /* mov %rcx,%rsp; pop %rcx: gcc's eh_return */
    {"\x48\x89\xcc\xc3", 4, 2, find_landings}, /* the same with ret, before gcc 8 */
};

static const struct {
    const char *symbol;
    enum ledger_jump_kind jump;
} landing_functions[] = {
    {"longjmp", LEDGER_BY_LONGJMP},
    {"setcontext", LEDGER_BY_SETCONTEXT},
    {"swapcontext", LEDGER_BY_SWAP},
    {"__libunwind_Registers_x86_64_jumpto", LEDGER_BY_UNWINDER},
    {"_Ux86_64_setcontext", LEDGER_BY_UNWINDER},
};

/* Those that make signal system calls of their own, or unwind. */
static const char *const runtime_libraries[] = {"libc.",      "libc-",    "ld-",
                                                "libpthread", "libgcc_s", "libunwind"};

static void inspect_range(const struct hunt *hunt, struct address_range range, inspector *inspect)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(hunt->image, range.start, &size);

    if (code && range.start < range.end && range.end - range.start <= size)
        inspect(hunt, code, range.end - range.start, range.start);
}

/* The unwind entry of a signal trampoline starts a byte early, in the midst of padding. */
static bool is_sigreturn(const uint8_t *code, const uint8_t *syscall)
{
    static const char load[] = "\x48\xc7\xc0\x0f\0\0"; /* mov $15,%rax, with the final NUL */

    return (size_t)(syscall - code) >= sizeof load &&
           memcmp(syscall - sizeof load, load, sizeof load) == 0;
}

/* Several times as fast as memmem, for so few bytes. */
static const uint8_t *search(const uint8_t *from, const uint8_t *end, const struct clue *clue)
{
    for (; end - from >= (ptrdiff_t)clue->size; from++) {
        const uint8_t *rare = memchr(from + clue->rarest, clue->bytes[clue->rarest],
                                     (size_t)(end - from) - clue->size + 1);
        if (!rare)
            break;
        from = rare - clue->rarest;
        if (*from == (uint8_t)clue->bytes[0] && memcmp(from, clue->bytes, clue->size) == 0)
            return from;
    }
    return NULL;
}

/* Outside a runtime, code that no table describes may be copied before it runs, as V8's is. */
static bool find_function(const struct hunt *hunt, uint64_t address, struct address_range *out)
{
    return (hunt->is_runtime ? image_guess_extent_at : image_extent_at)(hunt->image, address,
                                                                        out) &&
           out->end > address;
}

/* Other code seldom makes system calls, and has many bytes that look like one. */
static bool is_worth_decoding(const struct hunt *hunt, const struct clue *clue, const uint8_t *code,
                              const uint8_t *found)
{
    enum { NEARBY_BYTES = 64 };
    size_t size = MIN((size_t)(found - code), NEARBY_BYTES);

    return hunt->is_runtime || clue->inspect != find_system_calls ||
           mentions_hooked_call(hunt, found - size, size) ||
           may_be_syscall_function(found - size, size);
}

static void follow_clue(const struct hunt *hunt, struct address_range segment,
                        const struct clue *clue)
{
    size_t size = 0;
    const uint8_t *code = image_bytes(hunt->image, segment.start, &size);

    for (size_t at = 0; code && at < size;) {
        const uint8_t *found = search(code + at, code + size, clue);
        if (!found)
            return;

        struct address_range function;
        uint64_t address = segment.start + (uint64_t)(found - code);
        at = (size_t)(found - code) + 1;
        if (!is_worth_decoding(hunt, clue, code, found))
            continue;
        if (clue->inspect == find_system_calls && is_sigreturn(code, found) &&
            (hunt->is_runtime || image_guess_extent_at(hunt->image, address, &function))) {
            array_push(hunt->out, {.address = address, .hook = HOOK_SIGRETURN});
        } else if (find_function(hunt, address, &function)) {
            inspect_range(hunt, function, clue->inspect);
            at = function.end - segment.start;
        }
    }
}

static void follow_clues(const struct hunt *hunt, const struct clue *clues, size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_each (segment, &image_facts(hunt->image)->code)
            follow_clue(hunt, *segment, &clues[i]);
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
static void find_jumps(struct hunt *hunt)
{
    struct address_range range;

    hunt->jump = LEDGER_BY_LONGJMP;
    if (hunt->is_runtime)
        follow_clues(hunt, longjmp_clues, COUNT_OF(longjmp_clues));
    for (size_t i = 0; hunt->is_runtime && i < COUNT_OF(landing_functions); i++) {
        hunt->jump = landing_functions[i].jump;
        if (image_symbol(hunt->image, landing_functions[i].symbol, &range))
            inspect_range(hunt, range, find_landings);
    }
    /* Any image may have been linked with an unwinder of its own. */
    hunt->jump = LEDGER_BY_UNWINDER;
    if (hunt->is_runtime || !image_imports(hunt->image, "_Unwind_Resume"))
        follow_clues(hunt, unwinder_clues, COUNT_OF(unwinder_clues));
    switches_find(hunt->image, hunt->out);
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
    struct hunt hunt = {.image = image, .hooks = hooks, .is_runtime = is_runtime, .out = out};

    /* libc starts a task that cannot be traced only where its caller gives the flags. */
    if (is_runtime && !is_sanitizer) {
        if (image_symbol(image, "clone", &range))
            inspect_range(&hunt, range, find_system_calls);
        hunt.hooks &= ~(1U << HOOK_CLONE);
    }
    follow_clues(&hunt, &system_call_clue, 1);
    if (is_runtime && image_symbol(image, "_dl_debug_state", &range))
        array_push(out, {.address = range.start, .hook = HOOK_LOADER});
    if (hooks & 1U << HOOK_STACK_JUMP)
        find_jumps(&hunt);
}
