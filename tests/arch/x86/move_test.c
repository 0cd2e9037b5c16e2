/* Moved instructions against the same ones in place, on the real processor.
 *
 * All code lies in a sea of breakpoints. A signal handler loads every register to start a run and
 * stores every register when it ends, so the final PC says where control went. */
#include "arch/emit.h"
#include "support/random.h"
#include "support/support.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { PAGE = 4096, WORDS = 128, SEEDS = 32, BREAKPOINT = 0xcc, ARITHMETIC_FLAGS = 0x8d5 };
enum { STACK_TOP = WORDS / 2, POINTER = 0, OPERAND = 1, INDEX = 2 }; /* in words */

/* Of the copy from the instruction: near, at the edge of a 32-bit reach, and beyond it. */
static const int64_t distances[] = {2 * PAGE, -2 * PAGE, 0x7fff0000, 3LL << 30, -(3LL << 30)};
static const size_t ARENA_SIZE = 8ULL << 30;

enum aim { AT_NOTHING, AT_OPERAND, AT_POINTER, AT_TARGET };

/* When it runs, r9 is the target, rbx points at a pointer to it, and rsi is INDEX. */
struct form {
    const char *name, *code;
    size_t size;
    enum aim aim; /* of the relative field */
    uint8_t field_at, field_size;
    int stack_word; /* counted from rsp, that also points at the target */
};

#define FORM(text, bytes, ...)                                                                     \
    {                                                                                              \
        .name = text, .code = bytes, .size = sizeof(bytes) - 1, __VA_ARGS__                        \
    }
#define FIELD(what, at, size) .aim = (what), .field_at = (at), .field_size = (size)

struct machine {
    greg_t registers[NGREG];
    uint64_t memory[WORDS]; /* data at the bottom, and the stack in the middle */
    int signal;
};

struct trial {
    const struct form *form;
    uint64_t seed;
    uint8_t *source, *target;
    struct machine before, after; /* it runs in place */
    struct code_buffer copy;
    struct instruction moved;
};

static uint8_t *home; /* a page of code in the middle of the arena, then a page of memory */
static struct machine *running;

static void swap_registers(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)info;
    for (int i = 0; i <= REG_EFL; i++) {
        greg_t present = registers[i];
        registers[i] = running->registers[i];
        running->registers[i] = present;
    }
    running->signal = signal;
}

static struct machine run(struct machine machine, uint64_t pc)
{
    static const int endings[] = {SIGTRAP, SIGILL, SIGSEGV};
    struct sigaction swap = {.sa_sigaction = swap_registers, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction former[COUNT_OF(endings)];

    machine.registers[REG_RIP] = (greg_t)pc;
    memcpy(home + PAGE, machine.memory, sizeof machine.memory);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        assert_int_equal(sigaction(endings[i], &swap, &former[i]), 0);
    running = &machine;
    __asm__ volatile("int3" ::: "memory");
    running = NULL;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        assert_int_equal(sigaction(endings[i], &former[i], NULL), 0);
    memcpy(machine.memory, home + PAGE, sizeof machine.memory);
    machine.registers[REG_RIP] -= machine.signal == SIGTRAP;
    machine.registers[REG_EFL] &= ARITHMETIC_FLAGS;
    return machine;
}

static uint64_t pc_of(const struct machine *machine)
{
    return (uint64_t)machine->registers[REG_RIP];
}

static greg_t address_of_word(size_t word)
{
    return (greg_t)(home + PAGE + word * sizeof(uint64_t));
}

static void place_instruction(struct trial *trial, uint64_t *random)
{
    const struct form *form = trial->form;
    int64_t hop = 20 + (int64_t)random_below(random, form->field_size == 1 ? 90 : 900);

    trial->source = home + PAGE / 4 + random_below(random, PAGE / 2);
    trial->target = trial->source + (random_below(random, 2) ? hop : -hop);

    const greg_t aims[] = {0, address_of_word(OPERAND), address_of_word(POINTER),
                           (greg_t)trial->target};
    int64_t field = aims[form->aim] - (greg_t)(trial->source + form->size);
    memset(home, BREAKPOINT, PAGE);
    memcpy(trial->source, form->code, form->size);
    memcpy(trial->source + form->field_at, &field, form->field_size);
}

static struct trial run_in_place(const struct form *form, uint64_t seed)
{
    struct trial trial = {.form = form, .seed = seed};
    greg_t *registers = trial.before.registers;
    uint64_t random = seed;

    place_instruction(&trial, &random);
    for (size_t i = 0; i <= REG_EFL; i++)
        registers[i] = (greg_t)random_next(&random);
    for (size_t i = 0; i < WORDS; i++)
        trial.before.memory[i] = random_next(&random);
    registers[REG_EFL] &= ARITHMETIC_FLAGS;
    registers[REG_RAX] = SYS_getpid;
    registers[REG_RCX] = (greg_t)(seed % 3); /* so that loop and jrcxz go both ways */
    registers[REG_RSI] = INDEX;
    registers[REG_RBX] = address_of_word(POINTER);
    registers[REG_RSP] = address_of_word(STACK_TOP);
    registers[REG_R9] = (greg_t)trial.target;
    trial.before.memory[POINTER] = (uintptr_t)trial.target;
    trial.before.memory[STACK_TOP + form->stack_word] = (uintptr_t)trial.target;
    trial.after = run(trial.before, (uintptr_t)trial.source);
    return trial;
}

static void expect(const struct trial *trial, bool holds, const char *what)
{
    if (!holds)
        fail_msg("%s, seed %" PRIu64 ", moved by %" PRId64 ": %s", trial->form->name, trial->seed,
                 (int64_t)(trial->copy.address - (uintptr_t)home), what);
}

static void expect_as_in_place(const struct trial *trial, const struct machine *found)
{
    const struct machine *after = &trial->after;

    expect(trial, found->signal == after->signal, "another signal");
    expect(trial, pc_of(found) == pc_of(after), "control went elsewhere");
    expect(trial, found->registers[REG_EFL] == after->registers[REG_EFL], "the flags differ");
    for (size_t i = 0; i < REG_RIP; i++)
        expect(trial, found->registers[i] == after->registers[i], "a register differs");
    expect(trial, memcmp(found->memory, after->memory, sizeof after->memory) == 0,
           "memory or the stack differs");
}

static void emit_nop(struct code_buffer *copy, enum instruction_stage edge, void *context)
{
    (void)edge, (void)context;
    code_emit(copy, "\x90", 1);
}

static bool make_copy(struct trial *trial, int64_t distance, const struct edge_emitter *edges)
{
    uint8_t *page = home + distance;
    struct error err;

    trial->copy = (struct code_buffer){.address = (uintptr_t)page};
    if (!arch_move(&trial->copy, trial->source, ARCH_LONGEST_INSTRUCTION, (uintptr_t)trial->source,
                   edges, &trial->moved, &err)) {
        assert_contains(err.text, "cannot run from another address");
        return false;
    }
    arch_jump_back(&trial->copy, &trial->moved);
    expect(trial, trial->copy.bytes.count <= ARCH_LONGEST_MOVE, "the copy is too long");
    memset(page, BREAKPOINT, PAGE);
    memcpy(page, trial->copy.bytes.items, trial->copy.bytes.count);
    return true;
}

/* Stops the copy at a PC map entry, as a signal may, and goes on from the place that it stands for.
 * False if control does not come that way. */
static bool leave_at(const struct trial *trial, const struct pc_map_entry *pc_entry)
{
    uint8_t *at = (uint8_t *)(uintptr_t)pc_entry->at, original = *at;

    *at = BREAKPOINT;
    struct machine machine = run(trial->before, trial->copy.address);
    *at = original;
    if (pc_of(&machine) != pc_entry->at)
        return false;
    machine.registers[REG_RSP] += pc_entry->pushed;
    machine = run(machine, pc_entry->origin);
    /* The kernel has just left the copy's address there, and the ABI lets it be anything. */
    if (trial->moved.kind == INSN_SYSCALL)
        machine.registers[REG_RCX] = trial->after.registers[REG_RCX];
    expect_as_in_place(trial, &machine);
    return true;
}

static void check_pc_map(const struct trial *trial, const struct edge_emitter *edges)
{
    enum instruction_kind kind = trial->moved.kind;
    bool fell = pc_of(&trial->after) == (uintptr_t)trial->source + trial->form->size;
    bool jumped = !fell && (kind == INSN_JUMP || kind == INSN_BRANCH || kind == INSN_CALL);
    bool passed[STAGE_DONE + 1] = {0};

    array_each (pc_entry, &trial->copy.pc_map) {
        expect(trial, pc_entry->source == (uintptr_t)trial->source, "a PC map entry is another's");
        passed[pc_entry->stage] |= leave_at(trial, pc_entry);
    }
    expect(trial, passed[STAGE_FELL_THROUGH] == (fell && edges->fell_through), "the falling edge");
    expect(trial, passed[STAGE_TAKEN] == (jumped && edges->taken), "the taken edge");
}

/* Returns how many of the seeds led to the target. */
static unsigned check_form(const struct form *form)
{
    bool needs_reach = form->aim == AT_OPERAND || form->aim == AT_POINTER;
    unsigned arrivals = 0;

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial trial = run_in_place(form, seed);
        struct edge_emitter edges = {.fell_through = seed & 1, .taken = seed & 2, .emit = emit_nop};
        int64_t distance = distances[seed % COUNT_OF(distances)];
        bool is_moved = make_copy(&trial, distance, &edges);

        expect(&trial, trial.after.signal == SIGTRAP, "it faults in place");
        expect(&trial, is_moved == (!needs_reach || distance == (int32_t)distance),
               "just what cannot reach its operand should be refused");
        if (is_moved) {
            struct machine found = run(trial.before, trial.copy.address);
            expect_as_in_place(&trial, &found);
            check_pc_map(&trial, &edges);
        }
        arrivals += pc_of(&trial.after) == (uintptr_t)trial.target;
        code_buffer_free(&trial.copy);
    }
    return arrivals;
}

static void plain_instructions_do_the_same(void **state)
{
    static const struct form forms[] = {
        FORM("push %rbp", "\x55", ),
        FORM("pushf", "\x9c", ),
        FORM("adc %rdx,%rdi", "\x48\x11\xd7", ),
        FORM("mov %rdx,-8(%rsp)", "\x48\x89\x54\x24\xf8", ),
        FORM("endbr64", "\xf3\x0f\x1e\xfa", ),
        FORM("syscall", "\x0f\x05", ),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(check_form(&forms[i]), 0);
}

static void rip_relative_operands_stay_on_their_data(void **state)
{
    static const struct form forms[] = {
        FORM("mov x(%rip),%rdx", "\x48\x8b\x15....", FIELD(AT_OPERAND, 3, 4)),
        FORM("mov %r12,x(%rip)", "\x4c\x89\x25....", FIELD(AT_OPERAND, 3, 4)),
        FORM("lea x(%rip),%rdi", "\x48\x8d\x3d....", FIELD(AT_OPERAND, 3, 4)),
        FORM("cmpb $0x40,x(%rip)", "\x80\x3d....\x40", FIELD(AT_OPERAND, 2, 4)),
        FORM("movw $0x201,x(%rip)", "\x66\xc7\x05....\1\2", FIELD(AT_OPERAND, 3, 4)),
        FORM("movl $0x4030201,x(%rip)", "\xc7\x05....\1\2\3\4", FIELD(AT_OPERAND, 2, 4)),
        FORM("lock xadd %edx,x(%rip)", "\xf0\x0f\xc1\x15....", FIELD(AT_OPERAND, 4, 4)),
        FORM("push x(%rip)", "\xff\x35....", FIELD(AT_OPERAND, 2, 4)),
        FORM("cvttss2si x(%rip),%edx", "\xf3\x0f\x2c\x15....", FIELD(AT_OPERAND, 4, 4)),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(check_form(&forms[i]), 0);
}

static void check_both_ways(const struct form *form)
{
    assert_in_range(check_form(form), 1, SEEDS - 1);
}

static void every_condition_goes_both_ways(void **state)
{
    (void)state;
    for (int condition = 0; condition < 16; condition++) {
        const char brief[] = {(char)(0x70 + condition), '.', 0};
        const char wide[] = {0x0f, (char)(0x80 + condition), '.', '.', '.', '.', 0};
        check_both_ways(&(struct form)FORM("short jcc", brief, FIELD(AT_TARGET, 1, 1)));
        check_both_ways(&(struct form)FORM("near jcc", wide, FIELD(AT_TARGET, 2, 4)));
    }
}

static void counted_and_prefixed_branches_go_both_ways(void **state)
{
    static const struct form forms[] = {
        FORM("loopne", "\xe0.", FIELD(AT_TARGET, 1, 1)),
        FORM("loope", "\xe1.", FIELD(AT_TARGET, 1, 1)),
        FORM("loop", "\xe2.", FIELD(AT_TARGET, 1, 1)),
        FORM("jrcxz", "\xe3.", FIELD(AT_TARGET, 1, 1)),
        FORM("jecxz", "\x67\xe3.", FIELD(AT_TARGET, 2, 1)),
        FORM("je,pt", "\x3e\x74.", FIELD(AT_TARGET, 2, 1)),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        check_both_ways(&forms[i]);
}

static void jumps_and_returns_arrive(void **state)
{
    static const struct form forms[] = {
        FORM("short jmp", "\xeb.", FIELD(AT_TARGET, 1, 1)),
        FORM("near jmp", "\xe9....", FIELD(AT_TARGET, 1, 4)),
        FORM("bnd jmp *x(%rip)", "\xf2\xff\x25....", FIELD(AT_POINTER, 3, 4)),
        FORM("notrack jmp *%r9", "\x3e\x41\xff\xe1", ),
        FORM("ret", "\xc3", ),
        FORM("ret $16", "\xc2\x10\0", ),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(check_form(&forms[i]), SEEDS);
}

static void calls_push_their_original_return_address(void **state)
{
    static const struct form forms[] = {
        FORM("call", "\xe8....", FIELD(AT_TARGET, 1, 4)),
        FORM("addr32 call", "\x67\xe8....", FIELD(AT_TARGET, 2, 4)),
        FORM("the call of __tls_get_addr", "\x66\x66\x48\xe8....", FIELD(AT_TARGET, 4, 4)),
        FORM("call *x(%rip)", "\xff\x15....", FIELD(AT_POINTER, 2, 4)),
        FORM("call *%r9", "\x41\xff\xd1", ),
        FORM("call *(%rbx)", "\xff\x13", ),
        FORM("call *-16(%rbx,%rsi,8)", "\xff\x54\xf3\xf0", ),
        FORM("call *(%rsp)", "\xff\x14\x24", ),
        FORM("call *0x78(%rsp)", "\xff\x54\x24\x78", .stack_word = 15),
        FORM("call *0x100(%rsp)", "\xff\x94\x24\0\1\0\0", .stack_word = 32),
        FORM("call *-16(%rsp)", "\xff\x54\x24\xf0", .stack_word = -2),
        FORM("call *8(%rsp,%rsi,8)", "\xff\x54\xf4\x08", .stack_word = 1 + INDEX),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_int_equal(check_form(&forms[i]), SEEDS);
}

static void a_call_that_its_own_push_would_spoil_is_refused(void **state)
{
    static const struct form forms[] = {
        FORM("call *-8(%rsp)", "\xff\x54\x24\xf8", .stack_word = -1),
        FORM("call *%rsp", "\xff\xd4", ),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct trial trial = run_in_place(&forms[i], 0);
        expect(&trial, !make_copy(&trial, distances[0], NULL), "it was moved");
        code_buffer_free(&trial.copy);
    }
}

static stack_t former_signal_stack;

static int make_arena(void **state)
{
    static char signal_stack[1 << 17];
    const int anything = PROT_READ | PROT_WRITE | PROT_EXEC;

    *state = mmap(NULL, ARENA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*state == MAP_FAILED)
        return -1;
    home = (uint8_t *)*state + ARENA_SIZE / 2;

    int failed = mprotect(home, PAGE, anything);
    failed |= mprotect(home + PAGE, PAGE, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        failed |= mprotect(home + distances[i], PAGE, anything);
    return failed | sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack},
                                &former_signal_stack);
}

static int free_arena(void **state)
{
    return sigaltstack(&former_signal_stack, NULL) | munmap(*state, ARENA_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_instructions_do_the_same),
        cmocka_unit_test(rip_relative_operands_stay_on_their_data),
        cmocka_unit_test(every_condition_goes_both_ways),
        cmocka_unit_test(counted_and_prefixed_branches_go_both_ways),
        cmocka_unit_test(jumps_and_returns_arrive),
        cmocka_unit_test(calls_push_their_original_return_address),
        cmocka_unit_test(a_call_that_its_own_push_would_spoil_is_refused),
    };

    return cmocka_run_group_tests(tests, make_arena, free_arena);
}
