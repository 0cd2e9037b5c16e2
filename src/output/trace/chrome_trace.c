/* There may be many millions of calls, so each is put together by hand and written whole. */
#include "output/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ROOM is more than any event needs, apart from its name. */
enum { ROOM = 256, NS_PER_US = 1000, CALLS_A_CHECK = 2048 };

struct trace {
    struct output *output;
    uint64_t origin_ns, calls;
    char *line;
    size_t line_size;
};

#define put_literal(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

static char *put_microseconds(char *at, uint64_t ns)
{
    unsigned rest = ns % NS_PER_US;

    at = text_put_number(at, ns / NS_PER_US);
    *at++ = '.';
    *at++ = (char)('0' + rest / 100);
    *at++ = (char)('0' + rest / 10 % 10);
    *at++ = (char)('0' + rest % 10);
    return at;
}

/* As a table shows it. A byte takes at most five: \\xNN. */
static char *put_name(char *at, const char *name)
{
    char *shown = text_is_printable(name) ? NULL : text_printable(name);

    for (const char *from = shown ? shown : name; *from; *at++ = *from++)
        if (*from == '"' || *from == '\\')
            *at++ = '\\';
    free(shown);
    return at;
}

/* Readers hold times as doubles, which lose the nanoseconds of a long uptime. Hence the origin. */
struct trace *trace_new(struct output *output, uint64_t origin_ns)
{
    fprintf(output_stream(output),
            "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"monotonic_origin_ns\":%" PRIu64
            "},\"traceEvents\":[",
            origin_ns);
    return must_copy(&(struct trace){output, .origin_ns = origin_ns}, 1, sizeof(struct trace));
}

static uint64_t time_between(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

bool trace_add(struct trace *trace, const struct timed_call *call, struct error *err)
{
    size_t size = ROOM + 5 * strlen(call->region);

    if (size > trace->line_size)
        trace->line = must_resize(trace->line, trace->line_size = size, 1);

    char *at = stpcpy(trace->line, trace->calls ? "," : "");
    at = put_name(put_literal(at, "\n{\"name\":\""), call->region);
    at = put_literal(at, "\",\"ph\":\"X\",\"ts\":");
    at = put_microseconds(at, time_between(trace->origin_ns, call->began_ns));
    at = put_literal(at, ",\"dur\":");
    at = put_microseconds(at, time_between(call->began_ns, call->ended_ns));
    at = put_literal(at, ",\"pid\":");
    at = text_put_number(at, (uint64_t)call->pid);
    at = put_literal(at, ",\"tid\":");
    at = text_put_number(at, (uint64_t)call->tid);
    at = put_literal(at, ",\"args\":{\"ending\":\"");
    at = stpcpy(at, result_ending_name(call->ending));
    at = put_literal(at, "\"}}");
    fwrite_unlocked(trace->line, 1, (size_t)(at - trace->line), output_stream(trace->output));
    return ++trace->calls % CALLS_A_CHECK != 0 || output_flush(trace->output, err);
}

bool trace_commit(struct trace *trace, struct error *err)
{
    fputs("\n]}\n", output_stream(trace->output));
    return output_commit(trace->output, err);
}

void trace_free(struct trace *trace)
{
    if (trace)
        free(trace->line);
    free(trace);
}
