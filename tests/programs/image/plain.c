/* The tests know these line numbers. */
volatile int sink;

static inline __attribute__((always_inline)) int inner(int x)
{
    return sink = x * 3;
}

static inline __attribute__((always_inline)) int middle(int x)
{
    sink = x;
    return inner(x + 1) + sink;
}

__attribute__((noinline)) int outer(int x)
{
    sink = 7;
    return middle(x) + sink;
}

int main(int argc, char **argv)
{
    (void)argv;
    return outer(argc) + inner(argc);
}
