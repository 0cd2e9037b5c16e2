#include "ordinary_user.h"

#include "support.h"

#include <unistd.h>

const char *fnstat_as_ordinary_user(void)
{
    const char *paranoid = keep(file_read_text("/proc/sys/kernel/perf_event_paranoid"));

    if (!paranoid || strcmp(paranoid, "2\n") != 0)
        skip_because("perf_event_paranoid is not 2");
    if (geteuid() != 0)
        return "fnstat";
    need_tool("setpriv");
    /* The build folder may be closed to other users. */
    shell_ok("install -m 755 \"$(command -v fnstat)\" fnstat-copy");
    return "setpriv --reuid 65534 --regid 65534 --clear-groups ./fnstat-copy";
}
