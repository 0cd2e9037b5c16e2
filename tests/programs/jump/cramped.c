/* cramped COUNT: calls a function that has no room for a jump. */
#include "check.h"

void cramped(void);
__asm__(ASSEMBLY(cramped, "ret") ASSEMBLY(neighbour, "mov $1, %eax; ret"));

int main(int argc, char **argv)
{
    for (int left = atoi(argv[1]); left > 0; left--)
        cramped();
}
