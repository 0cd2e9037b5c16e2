/* Writes a megabyte to a pipe, going on after short counts. Its child begins to read after a line of
 * input, and prints how much it gets. */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    static char data[1 << 20];
    long done = 0, part = 0;
    int ends[2];

    if (pipe(ends))
        return 1;

    pid_t child = fork();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(ends[!child]);
    if (!child) {
        getchar();
        while ((part = read(ends[0], data, sizeof data)) > 0)
            done += part;
        printf("%ld\n", done);
        return 0;
    }
    while (done < (long)sizeof data && (part = write(ends[1], data + done, sizeof data - done)) > 0)
        done += part;
    close(ends[1]);
    return wait(NULL) != child;
}
