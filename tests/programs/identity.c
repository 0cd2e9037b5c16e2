/* Prints who it runs as. */
#include <stdio.h>
#include <unistd.h>
#include "event.h"

OPAQUE void introduce(void)
{
    uid_t uid[3];
    gid_t gid[3], groups[64];
    int in_root_group = 0;

    EVENTS(4);
    getresuid(&uid[0], &uid[1], &uid[2]);
    getresgid(&gid[0], &gid[1], &gid[2]);
    for (int i = getgroups(64, groups); i > 0; i--)
        in_root_group |= groups[i - 1] == 0;
    printf("uid %d %d %d gid %d %d %d root-group %d\n", uid[0], uid[1], uid[2], gid[0], gid[1],
           gid[2], in_root_group);
}

int main(void)
{
    introduce();
    return 0;
}
