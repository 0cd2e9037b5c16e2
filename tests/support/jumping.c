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

void assert_jumped(struct measured run, unsigned percent)
{
    static const char label[] = " probes fired, ";
    uint64_t trapped = number_after(run.err, label);
    const char *digits = strstr(run.err, label);

    while (digits > run.err && strchr("0123456789", digits[-1]))
        digits--;
    uint64_t fired = strtoull(digits, NULL, 10);
    if (trapped * 100 > fired * (100 - percent))
        fail_msg("%" PRIu64 " of %" PRIu64 " probes were breakpoints:\n%s", trapped, fired,
                 run.err);
}
