/* generate SEED: prints a random C program whose functions f0, f1... are always inlined.
 *
 * Built with -DTRUTH, the program counts for itself and prints `region,calls,events` for each of
 * them and for a line range in some functions. An event is a getppid system call. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { INLINED = 4, HOSTS = 3, FUNCTIONS = INLINED + HOSTS, DEEPEST = 2, WORKERS = 24 };

static uint64_t state;
static unsigned line = 1, events, workers;
static struct {
    unsigned start, end;
} ranges[FUNCTIONS];

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

/* Arguments are evaluated in no fixed order, so a call may hold at most one `below`. */
__attribute__((format(printf, 2, 3))) static void emit(int depth, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    printf("%*s", 4 * depth, "");
    vprintf(format, args);
    putchar('\n');
    va_end(args);
    line++;
}

static void emit_block(int function, int depth, bool in_loop);

/* Each event is different code. Identical ones would be merged, and then belong to no function. */
static void emit_event(int depth)
{
    if (workers < WORKERS && below(3) == 0)
        emit(depth, "x = work%u(x);", workers++);
    else
        emit(depth, "EVENT(%u);", events++);
}

static void emit_call(int function, int depth)
{
    unsigned callee = below(function < INLINED ? (unsigned)function : INLINED);

    if (below(4)) {
        emit(depth, "x += f%u(x + %u);", callee, below(5));
        return;
    }
    emit(depth, "if (f%u(x) & %u)", callee, 1U << below(3));
    emit_event(depth + 1);
}

static void emit_loop(int function, int depth)
{
    unsigned kind = below(4);

    if (kind == 0)
        emit(depth, "for (unsigned i = 0; i < %u; i++) {", 2 + below(3));
    else if (kind == 1)
        emit(depth, "for (unsigned i = x & 3; i > 0; i--) {");
    else if (kind == 2)
        emit(depth, "for (unsigned i = 0, n = turns; i < n; i++) {");
    else
        emit(depth, "do {");
    emit_block(function, depth + 1, true);
    emit(depth, kind == 3 ? "} while (++ticks[%u] %% 3);" : "}", line);
}

static void emit_switch(int function, int depth)
{
    emit(depth, "switch (x %% 7) {");
    for (unsigned label = 0, count = 2 + below(5); label < count; label++) {
        emit(depth, "case %u:", label);
        emit_event(depth + 1);
        if (function > 0 && below(4) == 0)
            emit_call(function, depth + 1);
        if (below(4))
            emit(depth + 1, "break;");
    }
    emit(depth, "}");
}

static void emit_if(int function, int depth, bool in_loop)
{
    emit(depth, below(4) ? "if (x %% %u == 1) {" : "if (__builtin_expect(x %% %u == 1, 0)) {",
         2 + line % 3);
    emit_block(function, depth + 1, in_loop);
    if (below(3) == 0) {
        emit(depth + 1, in_loop && below(2) ? "break;" : "return x + %u;", line);
    } else if (below(2)) {
        emit(depth, "} else {");
        emit_block(function, depth + 1, in_loop);
    }
    emit(depth, "}");
}

static void emit_statement(int function, int depth, bool in_loop)
{
    unsigned kind = below(depth > DEEPEST ? 6 : 12);

    if (kind < 2)
        emit(depth, "x = x * %u + (x >> 3);", 3 + 2 * below(20));
    else if (kind < 4 || (kind < 6 && function == 0))
        emit_event(depth);
    else if (kind < 6)
        emit_call(function, depth);
    else if (kind < 8)
        emit_loop(function, depth);
    else if (kind < 11)
        emit_if(function, depth, in_loop);
    else
        emit_switch(function, depth);
}

static void emit_block(int function, int depth, bool in_loop)
{
    for (unsigned count = 1 + below(2); count > 0; count--)
        emit_statement(function, depth, in_loop);
}

static void emit_function(int function)
{
    emit(0, "%s unsigned f%d(unsigned x)", function < INLINED ? "INLINED" : "OPAQUE", function);
    emit(0, "{");
    emit(1, "CALLED(%d)", function);
    if (below(2))
        emit_block(function, 1, false);
    if (below(3) == 0) {
        ranges[function].start = line;
        emit(1, "STARTS(%d) EVENT(%u);", function, events++);
        emit_block(function, 1, false);
        ranges[function].end = line;
        emit(1, "ENDS(%d) EVENT(%u);", function, events++);
    }
    if (function >= INLINED)
        emit_call(function, 1);
    emit_block(function, 1, false);
    emit(1, "return x ^ %u;", 1 + below(99));
    emit(0, "}");
}

static void emit_macros(void)
{
    emit(0, "#include <stdio.h>");
    emit(0, "#define INLINED static inline __attribute__((always_inline))");
    emit(0, "#define OPAQUE __attribute__((noinline))");
    emit(0, "#ifdef TRUTH");
    emit(0, "enum { RANGE = %d };", FUNCTIONS);
    emit(0, "static unsigned calls[2 * RANGE], events[2 * RANGE], is_open[2 * RANGE];");
    emit(0, "static void leave(int *f) { is_open[*f] = is_open[RANGE + *f] = 0; }");
    emit(0,
         "#define CALLED(f) __attribute__((cleanup(leave))) int me = f; calls[f]++, is_open[f]++;");
    emit(0, "#define STARTS(f) calls[RANGE + f]++, is_open[RANGE + f]++;");
    emit(0, "#define ENDS(f) is_open[RANGE + f] = 0;");
    emit(0, "#define EVENT(n) for (int r = 0; r < 2 * RANGE; r++) events[r] += is_open[r]");
    emit(0, "#else");
    emit(0, "#define CALLED(f)");
    emit(0, "#define STARTS(f)");
    emit(0, "#define ENDS(f)");
    emit(0, "#define EVENT(n) __asm__ volatile(\"mov $110, %%%%eax; syscall # \" #n ::: \"rax\", "
            "\"rcx\", \"r11\", \"memory\")");
    emit(0, "#endif");
    emit(0, "volatile unsigned turns = 3, ticks[4096], sink;");
    for (unsigned i = 0; i < WORKERS; i++)
        emit(0, "OPAQUE unsigned work%u(unsigned x) { EVENT(w%u); return x + turns; }", i, i);
}

static void emit_main(void)
{
    emit(0, "int main(void)");
    emit(0, "{");
    emit(1, "for (unsigned i = 0; i < 2 * turns; i++) {");
    for (int function = INLINED; function < FUNCTIONS; function++)
        emit(2, "sink = f%d(i * turns + i + sink %% 5);", function);
    emit(1, "}");
    emit(0, "#ifdef TRUTH");
    for (int f = 0; f < FUNCTIONS; f++) {
        emit(1, "if (calls[%d])", f);
        emit(2, "printf(\"f%d,%%u,%%u\\n\", calls[%d], events[%d]);", f, f, f);
        if (!ranges[f].start)
            continue;
        emit(1, "if (calls[RANGE + %d])", f);
        emit(2, "printf(\"p.c:%u-p.c:%u,%%u,%%u\\n\", calls[RANGE + %d], events[RANGE + %d]);",
             ranges[f].start, ranges[f].end, f, f);
    }
    emit(0, "#endif");
    emit(0, "}");
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: generate SEED\n", stderr);
        return 2;
    }
    state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15U;
    emit_macros();
    for (int function = 0; function < FUNCTIONS; function++)
        emit_function(function);
    emit_main();
    return 0;
}
