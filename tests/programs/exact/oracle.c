/* Counts instructions by single-stepping, to check the exact engine against. It shares no code
 * with fnstat, not even the decoder.
 *
 *     oracle [-a] OUTPUT [NAME=HEX_ADDRESS...] -- COMMAND...
 *
 * Addresses are the executable's, as nm shows them. The program runs natively until it reaches one,
 * and is stepped until that call ends; only its first thread is followed. With -a or no addresses,
 * all of it is stepped, with its threads and children. OUTPUT is CSV, and the status is the
 * program's. */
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

enum { FAILED = 125, MOST_FUNCTIONS = 64, DEEPEST = 4096, MOST_TASKS = 256 };
enum { LONGEST_INSTRUCTION = 15, INT3 = 0xcc, FIRST_RESTART = 512, LAST_RESTART = 516 };
enum kind { PLAIN, BRANCH, STRING };

struct count {
    unsigned long instructions, branches;
};

static struct function {
    const char *name;
    uint64_t address;
    uint8_t first_byte;
    struct count total, self;
} functions[MOST_FUNCTIONS];

static struct task {
    pid_t tid;
    int memory;
    struct user_regs_struct registers;
    uint64_t address; /* of the instruction that it is stepping */
    enum kind kind;
    bool counts_step;
    unsigned open_calls[MOST_FUNCTIONS];
    size_t depth;
    struct {
        struct function *function;
        uint64_t stack_pointer;
    } calls[DEEPEST];
} tasks[MOST_TASKS];

static size_t function_count;
static pid_t child;
static int child_status;
static bool steps_all;

static bool is_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};

    return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

static enum kind kind_at(int memory, uint64_t address)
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

static int open_proc(pid_t tid, const char *name, int flags)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
    int file = open(path, flags);
    if (file < 0)
        err(FAILED, "%s", path);
    return file;
}

static uint64_t load_bias(void)
{
    int executable = open_proc(child, "exe", O_RDONLY), vector = open_proc(child, "auxv", O_RDONLY);
    Elf64_Ehdr header;
    Elf64_auxv_t entry;

    if (read(executable, &header, sizeof(header)) == sizeof(header))
        while (read(vector, &entry, sizeof(entry)) == sizeof(entry))
            if (entry.a_type == AT_ENTRY)
                return entry.a_un.a_val - header.e_entry;
    errx(FAILED, "cannot tell where the executable is loaded");
}

static bool has_handler(pid_t tid, int signal)
{
    char text[4096] = "";
    int file = open_proc(tid, "status", O_RDONLY);
    const char *line = read(file, text, sizeof(text) - 1) > 0 ? strstr(text, "SigCgt:") : NULL;

    close(file);
    return line && strtoull(line + strlen("SigCgt:"), NULL, 16) >> (signal - 1) & 1;
}

/* A request fails only if the task has been killed, which the next wait shows. */
static void read_registers(struct task *task)
{
    ptrace(PTRACE_GETREGS, task->tid, NULL, &task->registers);
}

static void launch(char **command)
{
    long options = PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC;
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
    if (steps_all)
        options |= PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (child < 0 || waitpid(child, &child_status, 0) != child || !WIFSTOPPED(child_status) ||
        ptrace(PTRACE_SETOPTIONS, child, NULL, options) != 0)
        errx(FAILED, "the program did not start");
}

static void set_breakpoints(bool wanted)
{
    for (struct function *each = functions; each < functions + function_count; each++) {
        uint8_t byte = wanted ? INT3 : each->first_byte;
        if (pwrite(tasks->memory, &byte, 1, (off_t)each->address) != 1)
            err(FAILED, "cannot write to %s", each->name);
    }
}

/* Returns false if the program ended first. */
static bool run_to_an_entry(void)
{
    long signal = 0;

    set_breakpoints(true);
    do {
        if (ptrace(PTRACE_CONT, child, NULL, signal) != 0 ||
            waitpid(child, &child_status, 0) != child)
            err(FAILED, "cannot resume the program");
        if (!WIFSTOPPED(child_status))
            return false;
        signal = WSTOPSIG(child_status);
    } while (signal != SIGTRAP);
    set_breakpoints(false);
    read_registers(tasks);
    tasks->registers.rip--;
    if (ptrace(PTRACE_SETREGS, child, NULL, &tasks->registers) != 0)
        err(FAILED, "cannot set the registers");
    return true;
}

static void open_call(struct task *task, struct function *function, uint64_t stack_pointer)
{
    if (task->depth == DEEPEST)
        errx(FAILED, "calls are nested too deeply");
    task->calls[task->depth].function = function;
    task->calls[task->depth++].stack_pointer = stack_pointer;
    task->open_calls[function - functions]++;
}

static void notice_entry(struct task *task)
{
    for (struct function *each = functions; each < functions + function_count; each++)
        if (each->address == task->registers.rip)
            open_call(task, each, task->registers.rsp);
}

/* A return, a longjmp and an exception all end with a branch that lands above the call's frame. */
static void notice_exits(struct task *task)
{
    while (task->depth > 0 && task->registers.rsp > task->calls[task->depth - 1].stack_pointer)
        task->open_calls[task->calls[--task->depth].function - functions]--;
}

static struct task *add_task(pid_t tid)
{
    struct task *task = tasks;

    while (task->tid)
        if (++task == tasks + MOST_TASKS)
            errx(FAILED, "there are too many threads");
    *task = (struct task){.tid = tid, .memory = open_proc(tid, "mem", O_RDWR)};
    read_registers(task);
    if (functions->address == UINT64_MAX)
        open_call(task, functions, UINT64_MAX);
    return task;
}

static struct task *find_task(pid_t tid)
{
    for (struct task *task = tasks; task < tasks + MOST_TASKS; task++)
        if (task->tid == tid)
            return task;
    return NULL;
}

static void add(struct count *count, enum kind kind)
{
    count->instructions++;
    count->branches += kind == BRANCH;
}

static void count_instruction(const struct task *task)
{
    if (!task->depth || !task->counts_step)
        return;
    add(&task->calls[task->depth - 1].function->self, task->kind);
    for (size_t i = 0; i < function_count; i++)
        if (task->open_calls[i])
            add(&functions[i].total, task->kind);
}

/* With a handler, the step ends before its first instruction. A signal that has none wakes only a
 * traced task, whose system call then runs again. */
static void step(struct task *task, long signal)
{
    uint64_t error = -task->registers.rax;
    bool restarts = (long)task->registers.orig_rax >= 0 && error >= FIRST_RESTART &&
                    error <= LAST_RESTART;

    task->address = task->registers.rip;
    task->kind = kind_at(task->memory, task->address);
    task->counts_step = !restarts && !(signal && has_handler(task->tid, (int)signal));
    ptrace(PTRACE_SINGLESTEP, task->tid, NULL, signal);
}

static void end_step(struct task *task)
{
    /* A repeated string instruction stops after each element. */
    if (task->kind == STRING && task->registers.rip == task->address)
        return;
    count_instruction(task);
    if (task->kind == BRANCH && task->counts_step)
        notice_exits(task);
    notice_entry(task);
}

/* Returns true if calls have ended and the program is to run natively; false if it has ended. */
static bool step_until_calls_end(void)
{
    int status = 0;

    notice_entry(tasks);
    step(tasks, 0);
    for (pid_t tid = 0; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        struct task *task = find_task(tid);
        if (!WIFSTOPPED(status)) {
            if (task && WIFEXITED(status))
                count_instruction(task); /* the system call that ended it */
            if (task && close(task->memory) == 0)
                task->tid = 0;
            if (tid == child)
                child_status = status;
        } else if (!task) {
            step(add_task(tid), 0);
        } else if (status >> 16) { /* in the midst of a clone or an exec */
            close(task->memory);
            task->memory = open_proc(tid, "mem", O_RDWR);
            ptrace(PTRACE_SINGLESTEP, tid, NULL, 0);
        } else {
            read_registers(task);
            if (WSTOPSIG(status) == SIGTRAP)
                end_step(task);
            if (!task->depth && !steps_all)
                return true;
            step(task, WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status));
        }
    }
    return false;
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
    if (pread(tasks->memory, &function->first_byte, 1, (off_t)function->address) != 1)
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
    int first = argc > 1 && strcmp(argv[1], "-a") == 0 ? 3 : 2, dashes = first;

    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc)
        errx(FAILED, "usage: oracle [-a] OUTPUT [NAME=HEX_ADDRESS...] -- COMMAND...");
    steps_all = first == 3 || dashes == first;
    launch(argv + dashes + 1);
    if (dashes == first)
        functions[function_count++] = (struct function){.name = "program", .address = UINT64_MAX};
    add_task(child);

    uint64_t bias = load_bias();
    for (int i = first; i < dashes; i++)
        add_function(argv[i], bias);
    while ((steps_all || run_to_an_entry()) && step_until_calls_end())
        continue;
    write_counts(argv[first - 1]);
    return WIFEXITED(child_status) ? WEXITSTATUS(child_status) : 128 + WTERMSIG(child_status);
}
