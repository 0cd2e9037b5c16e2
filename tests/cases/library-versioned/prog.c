#include <stdio.h>

int convert(int x), convert_as_before(int x);
__asm__(".symver convert_as_before, convert@PART_1");

int main(void)
{
    printf("%d\n", convert_as_before(1) + convert_as_before(2));
    printf("%d\n", convert(1) + convert(2) + convert(3));
    return 0;
}
