/* Loads a library and calls it four times. With a second argument, it deletes the file first. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char path[64];

    snprintf(path, sizeof(path), "%s", argv[1]);
    if (argc > 2) {
        snprintf(path, sizeof(path), "/proc/self/fd/%d", open(argv[1], O_RDONLY));
        unlink(argv[1]);
    }
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 1;
    int (*work)(int) = dlsym(library, "plugin_work");
    printf("%d\n", work(work(work(work(0)))));
    return 0;
}
