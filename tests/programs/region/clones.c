/* gcc -O3 calls a copy of `scale` for the constant, and `scale` itself through the pointer. */
static __attribute__((noinline)) int scale(int x, int by)
{
    int sum = 0;
    for (int i = 0; i < by; i++)
        sum += x / by + i;
    return sum;
}

static int (*volatile indirect)(int, int) = scale;
static volatile int turns = 4, sink;

int main(void)
{
    for (int i = 0; i < turns; i++)
        sink = scale(i, 8);
    sink = indirect(1, 2);
    return 0;
}
