/* For LD_PRELOAD: fn-tracer is killed when it has made $LAST_REQUEST ptrace requests. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

long ptrace(int request, pid_t tid, void *address, void *data)
{
    static long made;
    long (*real)(int, pid_t, void *, void *) = dlsym(RTLD_NEXT, "ptrace");
    long result = real(request, tid, address, data);
    char name[16] = "";

    if (++made == atol(getenv("LAST_REQUEST")) && prctl(PR_GET_NAME, name) == 0 &&
        strcmp(name, "fn-tracer") == 0)
        raise(SIGKILL);
    return result;
}
