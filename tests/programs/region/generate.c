/* generate SEED [c|cpp|rs|go]: prints a random program whose functions f0, f1... call each other.
 * The first few are to be inlined, and some have a line range. An event is a getppid system call.
 *
 * Another build of the program counts for itself, and prints `region,calls,events` for each. In C
 * that is the one with -DTRUTH. In the other languages it is the one from which the comment marks
 * around TRUTH are taken out, and they also use the small functions in support.LANGUAGE. */
#include "syntax.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INLINED = 4, CALLERS = 3, FUNCTIONS = INLINED + CALLERS, DEEPEST = 2, WORKERS = 24 };
enum { SHARED_WORKERS = 4 };

static const struct syntax *syntax = syntaxes;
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
static void emit(int depth, const char *format, ...)
{
    va_list args;

    if (!format)
        return;
    va_start(args, format);
    printf("%*s", 4 * depth, "");
    vprintf(format, args);
    putchar('\n');
    va_end(args);
    line++;
}

static bool is_c(void)
{
    return syntax == syntaxes;
}

static void emit_block(int function, int depth, bool in_loop);

/* In C each event is different code. Elsewhere some are alike, and the optimiser may merge them. */
static void emit_event(int depth)
{
    if (workers < WORKERS && below(3) == 0)
        emit(depth, syntax->work, is_c() ? workers++ : below(SHARED_WORKERS));
    else
        emit(depth, syntax->event, events++);
}

static void emit_call(int function, int depth)
{
    unsigned callee = below(function < INLINED ? (unsigned)function : INLINED);

    if (!is_c() && below(6) == 0) {
        emit(depth, "x += f%u(%u);", callee, below(9));
    } else if (below(4)) {
        emit(depth, "x += f%u(x + %u);", callee, below(5));
    } else {
        emit(depth, syntax->test_call, callee, 1U << below(3));
        emit_event(depth + 1);
        emit(depth, is_c() ? NULL : "}");
    }
}

static void emit_loop(int function, int depth)
{
    unsigned kind = below(4);

    emit(depth, syntax->loops[kind], kind == 0 ? 2 + below(3) : 0);
    emit_block(function, depth + 1, true);
    emit(depth, kind == 3 ? syntax->end_of_do : "}", line);
}

static void emit_switch(int function, int depth)
{
    emit(depth, syntax->open_switch);
    for (unsigned label = 0, count = 2 + below(5); label < count; label++) {
        emit(depth, syntax->open_case, label);
        emit_event(depth + 1);
        if (function > 0 && below(4) == 0)
            emit_call(function, depth + 1);
        if (below(4) || !syntax->falls_through)
            emit(depth + 1, syntax->close_case);
    }
    emit(depth, syntax->close_switch);
}

static void emit_if(int function, int depth, bool in_loop)
{
    emit(depth, below(4) ? syntax->open_if : syntax->open_unlikely_if, 2 + line % 3);
    emit_block(function, depth + 1, in_loop);
    if (below(3) == 0) {
        emit(depth + 1, in_loop && below(2) ? "break;" : "return x + %u;", line);
    } else if (below(2)) {
        emit(depth, "} else {");
        emit_block(function, depth + 1, in_loop);
    }
    emit(depth, "}");
}

static void emit_idiom(int depth)
{
    unsigned count = 0;

    while (syntax->idioms[count])
        count++;
    emit(depth, "%s", syntax->idioms[below(count)]);
}

static void emit_statement(int function, int depth, bool in_loop)
{
    unsigned kind = below(depth > DEEPEST ? 6 : 12);

    if (!is_c() && below(4) == 0)
        emit_idiom(depth);
    else if (kind < 2)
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

static void emit_range(int function)
{
    ranges[function].start = line;
    emit(1, syntax->starts, function, events++);
    emit_block(function, 1, false);
    ranges[function].end = line;
    emit(1, syntax->ends, function, events++);
}

static void emit_function(int function)
{
    emit(0, function >= INLINED ? syntax->opaque : syntax->inlined[function % 2], function);
    emit(0, is_c() ? "{" : NULL);
    emit(1, syntax->called, function);
    if (function < INLINED - 1 && syntax->inlines_little) {
        emit_statement(function, DEEPEST, false);
    } else {
        if (below(2))
            emit_block(function, 1, false);
        if (below(3) == 0)
            emit_range(function);
        if (function >= INLINED)
            emit_call(function, 1);
        for (int i = 0; function >= INLINED && !is_c() && i < 2; i++)
            emit_idiom(1);
        emit_block(function, 1, false);
    }
    emit(1, "return x ^ %u;", 1 + below(99));
    emit(0, "}");
}

static void emit_c_macros(void)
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

static void emit_c_main(void)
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

/* A range's lines are not known until it has been written, so its name comes last. */
static void emit_range_names(void)
{
    emit(0, syntax->open_names);
    for (int f = 0; f < FUNCTIONS; f++)
        emit(1, "\"p.%s:%u-%u\",", syntax->language, ranges[f].start, ranges[f].end);
    emit(0, syntax->close_names);
}

int main(int argc, char **argv)
{
    while (argc == 3 && syntax->language && strcmp(syntax->language, argv[2]) != 0)
        syntax++;
    if (argc < 2 || argc > 3 || !syntax->language) {
        fputs("usage: generate SEED [c|cpp|rs|go]\n", stderr);
        return 2;
    }
    state = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15U;
    if (is_c())
        emit_c_macros();
    emit(0, syntax->first_line);
    for (int function = 0; function < FUNCTIONS; function++) {
        emit(0, function >= INLINED ? syntax->before_opaque : NULL);
        emit_function(function);
    }
    if (is_c())
        emit_c_main();
    else
        emit_range_names();
    return 0;
}
