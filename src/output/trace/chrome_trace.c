/* Calls in Chrome's trace event format. There may be many millions, so numbers are written by hand,
 * into a buffer that is passed on whole. */
#include "output/trace.h"

#include <stdlib.h>
#include <string.h>

/* ROOM is more than any event needs, apart from its name. */
enum { BUFFER_SIZE = 1 << 18, ROOM = 256, NS_PER_US = 1000 };

struct trace {
    struct output *output;
    uint64_t origin_ns;
    bool has_events;
    bool has_spilled; /* since a write was last checked */
    char *end;        /* of what is in the buffer */
    char buffer[BUFFER_SIZE];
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

static void spill(struct trace *trace)
{
    fwrite(trace->buffer, 1, (size_t)(trace->end - trace->buffer), output_stream(trace->output));
    trace->end = trace->buffer;
    trace->has_spilled = true;
}

static void make_room(struct trace *trace, size_t size)
{
    if ((size_t)(trace->buffer + BUFFER_SIZE - trace->end) < size)
        spill(trace);
}

static size_t plain_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    return (size_t)((const char *)at - text);
}

/* As a table shows it. Leaves ROOM. */
static void put_name(struct trace *trace, const char *name)
{
    size_t length = plain_length(name);

    if (!name[length] && length <= BUFFER_SIZE - ROOM) {
        make_room(trace, length + ROOM);
        trace->end = mempcpy(trace->end, name, length);
        return;
    }

    char *shown = text_printable(name);
    for (const char *at = shown; *at; at++) {
        make_room(trace, 2 + ROOM);
        if (*at == '"' || *at == '\\')
            *trace->end++ = '\\';
        *trace->end++ = *at;
    }
    free(shown);
}

/* Readers hold times as doubles, which lose the nanoseconds of a long uptime. Hence the origin. */
struct trace *trace_new(struct output *output, uint64_t origin_ns)
{
    struct trace *trace = must_alloc(1, sizeof *trace);
    char *at = trace->buffer;

    trace->output = output;
    trace->origin_ns = origin_ns;
    at = put_literal(at, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"monotonic_origin_ns\":");
    at = text_put_number(at, origin_ns);
    trace->end = put_literal(at, "},\"traceEvents\":[");
    return trace;
}

static uint64_t time_between(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

bool trace_add(struct trace *trace, const struct timed_call *call, struct error *err)
{
    make_room(trace, ROOM);
    if (trace->has_events)
        *trace->end++ = ',';
    trace->has_events = true;
    trace->end = put_literal(trace->end, "\n{\"name\":\"");
    put_name(trace, call->region);

    char *at = put_literal(trace->end, "\",\"ph\":\"X\",\"ts\":");
    at = put_microseconds(at, time_between(trace->origin_ns, call->began_ns));
    at = put_literal(at, ",\"dur\":");
    at = put_microseconds(at, time_between(call->began_ns, call->ended_ns));
    at = put_literal(at, ",\"pid\":");
    at = text_put_number(at, (uint64_t)call->pid);
    at = put_literal(at, ",\"tid\":");
    at = text_put_number(at, (uint64_t)call->tid);
    at = put_literal(at, ",\"args\":{\"ending\":\"");
    at = stpcpy(at, result_ending_name(call->ending));
    trace->end = put_literal(at, "\"}}");

    bool needs_check = trace->has_spilled;
    trace->has_spilled = false;
    return !needs_check || output_flush(trace->output, err);
}

bool trace_commit(struct trace *trace, struct error *err)
{
    make_room(trace, ROOM);
    trace->end = put_literal(trace->end, "\n]}\n");
    spill(trace);
    return output_commit(trace->output, err);
}

void trace_free(struct trace *trace)
{
    free(trace);
}
