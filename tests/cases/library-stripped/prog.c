#include <stdio.h>

int step(int x), walk(int x);

int main(void)
{
    printf("%d\n", step(walk(step(walk(0)))));
    return 0;
}
