/* triangle(1000) is called 50 times each by four threads, a forked child, a program that another
 * child executes, and the first thread. All start inside main. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, CALLS = 50 };

unsigned long triangle(unsigned long n);

static void *work(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        if (triangle(1000) != 500500)
            _exit(1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int status = 0;

    work(NULL);
    if (argc > 1)
        return 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    if (fork() == 0)
        _exit(work(NULL) != NULL);
    if (vfork() == 0)
        _exit(execl(argv[0], argv[0], "again", (char *)NULL));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    while (wait(&status) > 0)
        if (status != 0)
            return 1;
}
