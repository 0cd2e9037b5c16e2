/* Counts instructions by single-stepping, to check the exact engine against. It shares no code
 * with fnstat, not even the decoder.
 *
 *     oracle OUTPUT [NAME=HEX_ADDRESS...] -- COMMAND...
 *
 * Addresses are the executable's, as nm shows them. The program runs natively until it reaches one,
 * and is stepped until that call ends. With none, all of it is stepped. Only the first thread is
 * followed. OUTPUT is CSV, and the status is the program's. */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 125, MOST_FUNCTIONS = 64, DEEPEST = 4096, LONGEST_INSTRUCTION = 15, INT3 = 0xcc };
enum kind { PLAIN, BRANCH, STRING };

struct count {
    unsigned long instructions, branches;
};

static struct function {
    const char *name;
    uint64_t address;
    uint8_t first_byte;
    unsigned open_calls;
    struct count total, self;
} functions[MOST_FUNCTIONS];

static struct call {
    struct function *function;
    uint64_t stack_pointer;
} calls[DEEPEST];

static size_t function_count, depth;
static pid_t child;
static int memory, status;
static struct user_regs_struct registers;

static bool is_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};

    return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

static enum kind kind_at(uint64_t address)
{
    uint8_t bytes[LONGEST_INSTRUCTION + 2] = {0};
    const uint8_t *opcode = bytes;

    /* What cannot be read will fault, and is then not counted. */
    if (pread(memory, bytes, LONGEST_INSTRUCTION, (off_t)address) <= 0)
        return PLAIN;
    while (is_prefix(*opcode))
        opcode++;
    unsigned extension = opcode[1] >> 3 & 7;

    switch (*opcode) {
    case 0x70 ... 0x7f: /* jcc */
    case 0xe0 ... 0xe3: /* loop, jrcxz */
    case 0xc2 ... 0xc3: /* ret */
    case 0xe8 ... 0xe9: /* call, jmp */
    case 0xeb:
        return BRANCH;
    case 0x0f: /* jcc with 32 bits of distance */
        return (opcode[1] & 0xf0) == 0x80 ? BRANCH : PLAIN;
    case 0xff: /* indirect call and jmp */
        return extension == 2 || extension == 4 ? BRANCH : PLAIN;
    case 0xa4 ... 0xa7: /* movs, cmps */
    case 0xaa ... 0xaf: /* stos, lods, scas */
        return STRING;
    default:
        return PLAIN;
    }
}

static int open_proc(const char *name, int flags)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", child, name);
    int file = open(path, flags);
    if (file < 0)
        err(FAILED, "%s", path);
    return file;
}

static uint64_t load_bias(void)
{
    int executable = open_proc("exe", O_RDONLY), vector = open_proc("auxv", O_RDONLY);
    Elf64_Ehdr header;
    Elf64_auxv_t entry;

    if (read(executable, &header, sizeof(header)) == sizeof(header))
        while (read(vector, &entry, sizeof(entry)) == sizeof(entry))
            if (entry.a_type == AT_ENTRY)
                return entry.a_un.a_val - header.e_entry;
    errx(FAILED, "cannot tell where the executable is loaded");
}

/* Returns the signal that stopped the program, or 0 once it has ended. */
static int wait_for_stop(void)
{
    if (waitpid(child, &status, 0) != child)
        err(FAILED, "waitpid");
    if (!WIFSTOPPED(status))
        return 0;
    if (ptrace(PTRACE_GETREGS, child, NULL, &registers) != 0)
        err(FAILED, "cannot read the registers");
    return WSTOPSIG(status);
}

static int resume(int request, long signal)
{
    if (ptrace(request, child, NULL, signal) != 0)
        err(FAILED, "cannot resume the program");
    return wait_for_stop();
}

static void launch(char **command)
{
    cpu_set_t here;

    /* A step is several times quicker when it wakes no other processor. */
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof(here), &here);

    child = fork();
    if (child == 0) {
        personality(ADDR_NO_RANDOMIZE); /* refused in some containers, to fnstat as well */
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(command[0], command);
        err(FAILED, "cannot trace %s", command[0]);
    }
    if (child < 0 || wait_for_stop() != SIGTRAP ||
        ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL) != 0)
        errx(FAILED, "the program did not start");
    memory = open_proc("mem", O_RDWR);
}

static void set_breakpoints(bool wanted)
{
    for (struct function *each = functions; each < functions + function_count; each++) {
        uint8_t byte = wanted ? INT3 : each->first_byte;
        if (pwrite(memory, &byte, 1, (off_t)each->address) != 1)
            err(FAILED, "cannot write to %s", each->name);
    }
}

/* Returns false if the program ended first. */
static bool run_to_an_entry(void)
{
    int signal = 0;

    set_breakpoints(true);
    do
        signal = resume(PTRACE_CONT, signal);
    while (signal && signal != SIGTRAP);
    if (!signal)
        return false;
    set_breakpoints(false);
    registers.rip--;
    if (ptrace(PTRACE_SETREGS, child, NULL, &registers) != 0)
        err(FAILED, "cannot set the registers");
    return true;
}

static void open_call(struct function *function, uint64_t stack_pointer)
{
    if (depth == DEEPEST)
        errx(FAILED, "calls are nested too deeply");
    calls[depth++] = (struct call){function, stack_pointer};
    function->open_calls++;
}

static void notice_entry(void)
{
    for (struct function *each = functions; each < functions + function_count; each++)
        if (each->address == registers.rip)
            open_call(each, registers.rsp);
}

/* A return, a longjmp and an exception all end with a branch that lands above the call's frame. */
static void notice_exits(void)
{
    while (depth > 0 && registers.rsp > calls[depth - 1].stack_pointer)
        calls[--depth].function->open_calls--;
}

static void add(struct count *count, enum kind kind)
{
    count->instructions++;
    count->branches += kind == BRANCH;
}

static void count_instruction(enum kind kind)
{
    add(&calls[depth - 1].function->self, kind);
    for (struct function *each = functions; each < functions + function_count; each++)
        if (each->open_calls)
            add(&each->total, kind);
}

/* Returns false if the program ended first. */
static bool step_until_calls_end(void)
{
    while (depth > 0) {
        uint64_t address = registers.rip;
        enum kind kind = kind_at(address);
        int signal = resume(PTRACE_SINGLESTEP, 0);

        if (signal == SIGTRAP) {
            /* A repeated string instruction stops after each element. */
            if (kind == STRING && registers.rip == address)
                continue;
            count_instruction(kind);
            if (kind == BRANCH)
                notice_exits();
        } else if (signal) {
            /* Nothing ran, and delivery stops again before the handler's first instruction. */
            signal = resume(PTRACE_SINGLESTEP, signal);
        } else if (WIFEXITED(status)) {
            count_instruction(kind); /* the system call that ended it */
        }
        if (!signal)
            return false;
        notice_entry();
    }
    return true;
}

static void add_function(char *argument, uint64_t bias)
{
    char *equals = strrchr(argument, '=');

    if (!equals || function_count == MOST_FUNCTIONS)
        errx(FAILED, "cannot take %s", argument);
    *equals = '\0';
    struct function *function = &functions[function_count++];
    function->name = argument;
    function->address = bias + strtoull(equals + 1, NULL, 16);
    if (pread(memory, &function->first_byte, 1, (off_t)function->address) != 1)
        err(FAILED, "cannot read %s", argument);
}

static void write_counts(const char *path)
{
    FILE *file = fopen(path, "w");

    if (!file)
        err(FAILED, "%s", path);
    fputs("region,total instructions,total branch-instructions,"
          "self instructions,self branch-instructions\n",
          file);
    for (struct function *each = functions; each < functions + function_count; each++)
        fprintf(file, "%s,%lu,%lu,%lu,%lu\n", each->name, each->total.instructions,
                each->total.branches, each->self.instructions, each->self.branches);
    if (fclose(file) != 0)
        err(FAILED, "%s", path);
}

int main(int argc, char **argv)
{
    int dashes = 2;

    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc)
        errx(FAILED, "usage: oracle OUTPUT [NAME=HEX_ADDRESS...] -- COMMAND...");
    launch(argv + dashes + 1);
    uint64_t bias = load_bias();
    for (int i = 2; i < dashes; i++)
        add_function(argv[i], bias);

    if (function_count == 0) {
        functions[function_count++] = (struct function){.name = "program", .address = UINT64_MAX};
        open_call(functions, UINT64_MAX);
        step_until_calls_end();
    } else {
        while (run_to_an_entry()) {
            notice_entry();
            if (!step_until_calls_end())
                break;
        }
    }
    write_counts(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
