/* Takes its arguments in turn: "+LIBRARY" loads one and calls its plugin_work, "-" unloads the
 * oldest that is loaded, "&" has a child take the rest first, and anything else is a line of shell.
 * Prints the number of calls. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void **libraries = calloc(argc, sizeof *libraries);
    int calls = 0, oldest = 0;

    for (int i = 1; i < argc; i++) {
        if (argv[i][0] == '+') {
            libraries[calls] = dlopen(argv[i] + 1, RTLD_NOW);
            if (!libraries[calls])
                return 1;
            int (*work)(int) = dlsym(libraries[calls], "plugin_work");
            calls = work(calls);
        } else if (argv[i][0] == '&') {
            int status = 0;
            if (fork() != 0 && (wait(&status) < 0 || status != 0))
                return 3;
        } else if (argv[i][0] == '-' ? dlclose(libraries[oldest++]) : system(argv[i])) {
            return 2;
        }
    }
    printf("%d\n", calls);
    return 0;
}
