#include <stdio.h>
#include <wchar.h>

int scale(int x), scale_the_other_way(int x);

int main(void)
{
    const wchar_t *volatile text = L"letters";
    size_t sum = 0;
    for (int i = 0; i < 6; i++)
        sum += scale(i) + scale_the_other_way(i) + wcsnlen(text, i);
    printf("%zu\n", sum);
    return 0;
}
