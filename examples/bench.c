/* Fills ten million numbers, then sums them. Try `fnstat -r sum examples/bench`: -O2 inlines both
 * functions into main, and yet the page faults show in `fill` and not in `sum`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10 * 1000 * 1000 };

static void fill(uint32_t *numbers, size_t count)
{
    uint32_t next = 1;

    for (size_t i = 0; i < count; i++) {
        numbers[i] = next;
        next = next * 1664525 + 1013904223;
    }
}

static uint64_t sum(const uint32_t *numbers, size_t count)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += numbers[i];
    return total;
}

int main(void)
{
    uint32_t *numbers = malloc(COUNT * sizeof(*numbers));

    if (!numbers) {
        perror("bench");
        return EXIT_FAILURE;
    }
    fill(numbers, COUNT);
    printf("%" PRIu64 "\n", sum(numbers, COUNT));
    free(numbers);
    return EXIT_SUCCESS;
}
