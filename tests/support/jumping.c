#include "jumping.h"

#include <inttypes.h>

int run_under_jump(const struct CMUnitTest *tests, size_t count)
{
    return run_under_engines("jump", tests, count);
}

/* This asks the kernel and not fnstat, or a fault in fnstat would turn the tests off. */
void need_jump_engine(void)
{
    const char *sources =
        keep(file_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource"));

    if (sources && !strstr(sources, "tsc "))
        skip_because("the kernel does not trust this machine's time stamp counter");
}

void build_jump_program(const char *name)
{
    need_jump_engine();
    build_once(name, keep(text_format("gcc -g -O2 -pthread -D_GNU_SOURCE -I \"$TESTS/cases\" "
                                      "\"$TESTS/programs/jump/%s.c\" -o %s -Wl,-z,now -ldl",
                                      name, name)));
}

#define FIRED " probes fired, "

uint64_t probes_fired(struct measured run)
{
    assert_contains(run.err, FIRED);

    const char *digits = strstr(run.err, FIRED);
    while (digits > run.err && strchr("0123456789", digits[-1]))
        digits--;
    return strtoull(digits, NULL, 10);
}

void assert_jumped(struct measured run, unsigned percent)
{
    uint64_t fired = probes_fired(run), trapped = number_after(run.err, FIRED);

    assert_true(fired > 0);
    if (trapped * 100 > fired * (100 - percent))
        fail_msg("%" PRIu64 " of %" PRIu64 " probes were breakpoints:\n%s", trapped, fired,
                 run.err);
}
