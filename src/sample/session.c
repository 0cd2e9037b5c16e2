#include "session.h"

#include <stdlib.h>

void session_init(struct session *session, const struct sample_request *request,
                  struct profile *profile)
{
    *session = (struct session){
        .request = request,
        .profile = profile,
        .tables = {.profile = profile},
        .code = {.request = request, .tables = &session->tables, .holds = holds_new()},
        .walk = {.code = &session->code},
        .states = {.spans = &profile->states},
        .faults = {.spans = &profile->faults},
        .end_ns = UINT64_MAX,
    };
}

void session_close(struct session *session)
{
    tasks_end_all(session);
    sources_close(&session->sources); /* first, as its thread uses the next three */
    holds_free(session->code.holds);
    sleepers_free(session->sleepers);
    gauges_free(session->gauges);
    inherited_free(session->family);
    array_each (record, &session->pending)
        record_free(record);
    array_free(&session->pending);
    span_table_finish(&session->states);
    span_table_finish(&session->faults);
    walk_free(&session->walk);
    code_free(&session->code);
    tables_free(&session->tables);
}
