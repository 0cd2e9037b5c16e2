/* churn [ROUNDS [together]]: four threads allocate, fill, copy and free. They run one after another
 * unless told otherwise, so that none waits for a lock and each run is like the last. */
#include "event.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, LIVE = 16 };

static int rounds = 30;

OPAQUE void *churn(void *unused)
{
    char *volatile live[LIVE] = {0};

    for (int i = 0; i < rounds; i++) {
        size_t size = 16 + (size_t)i * 37 % 400;
        free(live[i % LIVE]);
        live[i % LIVE] = calloc(2, size);
        memset(live[i % LIVE], i, size);
        memcpy(live[i % LIVE] + size, live[i % LIVE], size);
    }
    for (int i = 0; i < LIVE; i++)
        free(live[i]);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    if (argc > 1)
        rounds = atoi(argv[1]);
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, churn, NULL);
        if (argc < 3)
            pthread_join(threads[i], NULL);
    }
    for (int i = 0; argc >= 3 && i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
