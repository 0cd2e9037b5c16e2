/* Loads the library late, and calls it once. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    int (*enter)(int) = library ? (int (*)(int))dlsym(library, "enter") : 0;

    return enter ? enter(argc) : 1;
}
