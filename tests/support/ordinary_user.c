#include "ordinary_user.h"

#include "support.h"

#include <unistd.h>

enum { NOBODY = 65534, FIRST_SPARE_USER = 61000, SPARE_USERS = 4000 };

static const char *fnstat_as(int user)
{
    need_paranoid_level_2();
    if (geteuid() != 0)
        return "fnstat";
    need_tool("setpriv");
    /* The build folder may be closed to other users. */
    shell_ok("install -m 755 \"$(command -v fnstat)\" fnstat-copy");
    return keep(
        text_format("setpriv --reuid %1$d --regid %1$d --clear-groups ./fnstat-copy", user));
}

const char *fnstat_as_ordinary_user(void)
{
    return fnstat_as(NOBODY);
}

const char *fnstat_as_lone_user(void)
{
    if (geteuid() != 0)
        skip_because(
            "this user's other tests share its locked memory, and only root can be another");
    return fnstat_as(FIRST_SPARE_USER + getpid() % SPARE_USERS);
}
