/* Answers each line of input with how often its handler has run for the signal in argv[1]. With
 * "die" it raises that signal with no handler, and with "exit" it exits as a shell would report. */
#include "event.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t count;

static void on_signal(int number)
{
    (void)number;
    count++;
    (void)!write(STDOUT_FILENO, "caught\n", 7);
}

/* The last of all signals is passed on after any that came before it. */
static void on_last(int number)
{
    (void)number;
    (void)!write(STDOUT_FILENO, "last\n", 5);
}

OPAQUE void work(void)
{
    EVENTS(1);
}

int main(int argc, char **argv)
{
    int number = atoi(argv[1]);
    const char *way = argc > 2 ? argv[2] : "";

    work();
    signal(number, *way ? SIG_DFL : on_signal);
    signal(SIGRTMAX, on_last);
    if (strcmp(way, "die") == 0)
        raise(number);
    if (strcmp(way, "exit") == 0)
        return 128 + number;
    printf("ready %d\n", getppid());
    fflush(stdout);
    while (getchar() == '\n') {
        printf("count %d.\n", count);
        fflush(stdout);
    }
    return 0;
}
