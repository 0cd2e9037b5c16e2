/* A pointer chase through 256 MiB in random order: a low IPC, and misses in each cache and the TLB.
 * `build_ring` takes a page fault for each of its 65,536 pages, and `chase` takes none.
 *
 *     chase [SECONDS]     CPU time to spend chasing; 1 by default
 */
#include "workload.h"

#include <stdio.h>
#include <sys/mman.h>

struct node {
    _Alignas(64) struct node *next; /* a cache line each */
};

enum { NODES = 1 << 22, STEPS = 100 * 1000 };

/* This generator visits each number below a power of two once, in an order that no prefetcher
 * follows. */
__attribute__((noinline)) void build_ring(struct node *nodes)
{
    for (size_t i = 0; i < NODES; i++)
        nodes[i].next = &nodes[(i * 1664525 + 1013904223) % NODES];
}

__attribute__((noinline)) struct node *chase(struct node *node)
{
    for (int step = 0; step < STEPS; step++)
        node = node->next;
    return node;
}

int main(int argc, char **argv)
{
    double seconds = seconds_argument(argc, argv);
    size_t size = NODES * sizeof(struct node);
    struct node *nodes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (nodes == MAP_FAILED)
        err(1, "cannot map %zu bytes", size);
    (void)madvise(nodes, size, MADV_NOHUGEPAGE); /* fails only where there are none */
    build_ring(nodes);

    struct node *node = nodes;
    double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        node = chase(node);
    printf("%td\n", node - nodes);
    return 0;
}
