/* generate_calls SEED: prints a random C program of out-of-line functions g0, g1... that are tiny,
 * recursive, or call each other by tail calls, pointers, switches and loops. It includes p.c, as
 * printed by region/generate.c, and calls that program's functions too. */
#include <stdio.h>
#include <stdlib.h>
#include "../../support/random.h"

enum { FUNCTIONS = 24, TINY = 5, ROUNDS = 6, FUEL = 3 };

static uint64_t state;

static unsigned below(unsigned limit)
{
    return (unsigned)random_below(&state, limit);
}

/* Each call uses up fuel, so any function may call any other. */
static void emit_call(const char *before, const char *after)
{
    printf("    %s", before);
    if (below(3) == 0)
        printf("table[(x + %u) %% %d]", below(FUNCTIONS), FUNCTIONS);
    else
        printf("g%u", below(FUNCTIONS));
    printf("(x + %u, fuel - 1)%s\n", below(9), after);
}

static void emit_tiny_body(unsigned function)
{
    static const char *const results[] = {"x", "0", "x + fuel", "x * 5", "x > 9 ? x : fuel"};

    if (function == 0)
        printf("    return work%u(x);\n", below(8));
    else
        printf("    return %s;\n", results[below(5)]);
}

static void emit_switch(void)
{
    puts("    switch (x % 8) {");
    for (unsigned label = 0, count = 4 + below(4); label < count; label++) {
        printf("    case %u:\n", label);
        if (below(2))
            emit_call("return ", ";");
        else
            printf("    EVENT(c%u); x ^= %u;%s\n", label, label + 9, below(3) ? " break;" : "");
    }
    puts("    }");
}

static void emit_statement(unsigned function)
{
    switch (below(7)) {
    case 0:
        emit_switch();
        break;
    case 1:
        emit_call("for (unsigned i = x % 3; i > 0; i--) x += ", ";");
        break;
    case 2:
        printf("    if (x & 2) x += g%u(x >> 1, fuel - 1) * 3;\n", function);
        break;
    case 3:
        emit_call("if (x % 3 == 0) return ", ";");
        break;
    case 4:
        printf("    if (fuel == %d && x %% 4 == 0) x += f%u(x);\n", FUEL, below(7));
        break;
    case 5:
        puts("    while (x % 4) { EVENT(loop); x++; }");
        break;
    default:
        printf("    EVENT(g); x = x * %u + 1;\n", 3 + 2 * below(9));
    }
}

static void emit_function(unsigned function)
{
    printf("OPAQUE unsigned g%u(unsigned x, int fuel)\n{\n", function);
    if (function < TINY) {
        emit_tiny_body(function);
    } else {
        puts("    if (fuel <= 0) return x;");
        for (unsigned count = 1 + below(3); count > 0; count--)
            emit_statement(function);
        emit_call("return ", below(3) ? ";" : " ^ 5;");
    }
    puts("}");
}

int main(int argc, char **argv)
{
    state = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    puts("#define main inlined_main\n#include \"p.c\"\n#undef main");
    for (unsigned i = 0; i < FUNCTIONS; i++)
        printf("unsigned g%u(unsigned x, int fuel);\n", i);
    puts("unsigned (*table[])(unsigned, int) = {");
    for (unsigned i = 0; i < FUNCTIONS; i++)
        printf("    g%u,\n", i);
    puts("};");
    for (unsigned i = 0; i < FUNCTIONS; i++)
        emit_function(i);
    printf("int main(void)\n{\n"
           "    unsigned sum = 0;\n"
           "    for (unsigned i = 0; i < %d; i++)\n"
           "        sum = sum * 31 + table[i %% %d](i + sum %% 16, %d);\n"
           "    for (unsigned i = 0; i < 2 * turns; i++)\n"
           "        sum += f4(i) + f5(i + sum %% 5) + f6(i * turns);\n"
           "    printf(\"%%u\\n\", sum);\n}\n",
           ROUNDS * FUNCTIONS, FUNCTIONS, FUEL);
    return 0;
}
