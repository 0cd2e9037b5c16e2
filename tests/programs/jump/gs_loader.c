/* Calls work() 100 times, then loads gs.c as a library, which calls it 100 times more. */
#include <dlfcn.h>
#include "check.h"

OPAQUE void work(void)
{
    EVENTS(1);
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        work();

    void *library = dlopen("./libgs.so", RTLD_NOW);
    CHECK(library);
    ((void (*)(void (*)(void)))dlsym(library, "use_gs"))(work);
}
