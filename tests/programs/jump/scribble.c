/* scribble zeros|random|word|entry|callbacks SEED: damages the memory that it shares with fnstat,
 * in the midst of 2,000 calls of work() and inside the one call of outer(). */
#include "check.h"

enum { CALLS = 1000, USED_BYTES = 1 << 20 };

OPAQUE void work(void)
{
    EVENTS(1);
}

static uint64_t random_word(void)
{
    return (uint64_t)random() << 33 ^ (uint64_t)random() << 11 ^ (uint64_t)random();
}

/* One of the words that are in use becomes 0, noise, or a copy of another, as a stale pointer. */
static void damage_a_word(uint64_t *words, size_t count)
{
    static uint64_t *used[USED_BYTES / sizeof *words];
    size_t used_count = 0;

    for (size_t i = 0; i < count; i++)
        if (words[i])
            used[used_count++] = &words[i];
    if (!used_count)
        return;
    uint64_t values[] = {0, random_word(), *used[random() % used_count]};
    uint64_t *victim = used[random() % used_count];
    *victim = values[random() % 3];
}

static void damage(char how, uint64_t *words, size_t count)
{
    if (how == 'w')
        damage_a_word(words, count);
    /* A thread's state has its own address two words after that of the agent's entry. */
    for (size_t i = 4; how == 'e' && i < count; i++)
        if (words[i] == (uintptr_t)&words[i - 4])
            words[i - 2] = 0;
    /* The ledger points to its callbacks, which lie seven words before. */
    static const uint64_t wild_functions[] = {8, 8, 8, 8, 8, 8};
    for (size_t i = 7; how == 'c' && i < count; i++)
        if (words[i] == (uintptr_t)&words[i - 7])
            words[i] = (uintptr_t)wild_functions;
    for (size_t i = 0; (how == 'z' || how == 'r') && i < count; i++)
        words[i] = how == 'z' ? 0 : random_word();
}

static void scribble(char how)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    uintptr_t start = 0, end = 0;
    char line[512];
    int found = 0;

    while (fgets(line, sizeof line, maps)) {
        if (strstr(line, "memfd:fnstat") && strstr(line, " rw-s ") &&
            sscanf(line, "%lx-%lx", &start, &end) == 2) {
            damage(how, (uint64_t *)start, (end - start < USED_BYTES ? end - start : USED_BYTES) / 8);
            found++;
        }
    }
    CHECK(found);
}

OPAQUE void outer(char how)
{
    for (int i = 0; i < 2 * CALLS; i++) {
        if (i == CALLS)
            scribble(how);
        work();
    }
}

int main(int argc, char **argv)
{
    srandom(atoi(argv[2]));
    outer(argv[1][0]);
    puts("survived");
}
