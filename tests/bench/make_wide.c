/* Prints the source of libwide: 5,000 functions, and wide_round(), which calls each once. They are
 * leaves, branches, loops and callers, and one in five is reached by a call or a tail call. */
#include <stdio.h>

enum { GROUPS = 1000, CALLED_IN_GROUP = 4 };

static void print_group(int n)
{
    printf("F leaf%d(U x) { return (x ^ x >> 5) * %du; }\n", n, 2 * n + 1001);
    printf("F branch%d(U x) { if (x > %du) return x / %d; seen = x; return x + 7; }\n", n, n + 9,
           n + 3);
    printf("F loop%d(U x) { for (int i = 0; i < turns; i++) x = x * 33 + %d; return x; }\n", n, n);
    printf("static F inner%d(U x) { return x * %du + (x >> 9); }\n", n, 2 * n + 301);
    printf("F outer%d(U x) { seen = x; return inner%d(x + %d)%s; }\n", n, n, n,
           n % 2 ? " ^ seen" : "");
}

int main(void)
{
    puts("typedef unsigned long U;\n#define F __attribute__((noinline)) U\n"
         "static volatile U seen;\nstatic volatile int turns = 3;");
    for (int n = 0; n < GROUPS; n++)
        print_group(n);
    puts("static U (*const table[])(U) = {");
    for (int n = 0; n < GROUPS; n++)
        printf("leaf%d, branch%d, loop%d, outer%d,\n", n, n, n, n);
    printf("};\nU wide_round(U x) { for (int i = 0; i < %d; i++) x = table[i](x); return x; }\n",
           GROUPS * CALLED_IN_GROUP);
    return 0;
}
