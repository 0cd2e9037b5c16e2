/* Its thread's name holds terminal escapes. The test gives placeholder() such a name too. */
#include <sys/prctl.h>
#include "event.h"

OPAQUE void placeholder(void)
{
    EVENTS(1);
}

int main(void)
{
    prctl(PR_SET_NAME, "th\033[31mread\a");
    placeholder();
    return 0;
}
