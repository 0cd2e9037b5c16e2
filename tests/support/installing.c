#include "installing.h"

struct outcome project_make(const char *arguments)
{
    return shell("mkdir -p made && ln -sf \"$(command -v fnstat)\" made/fnstat && "
                 "env -u PREFIX -u DESTDIR make -s -C \"$TESTS/..\" BUILD=\"$PWD/made\" "
                 "--old-file=\"$PWD/made/fnstat\" %s",
                 arguments);
}

struct outcome project_make_ok(const char *arguments)
{
    struct outcome outcome = project_make(arguments);

    if (outcome.status != 0)
        fail_msg("status %d from: make %s\n%s", outcome.status, arguments, outcome.err);
    return outcome;
}
