#include "session.h"

#include <stdlib.h>

void session_init(struct session *session, const struct sample_request *request,
                  struct profile *profile)
{
    *session = (struct session){
        .request = request,
        .profile = profile,
        .tables = {.profile = profile},
        .code = {.request = request, .tables = &session->tables, .held = held_new()},
        .unwinder = {.code = &session->code},
        .states = {.spans = &profile->states},
        .faults = {.spans = &profile->faults},
        .end_ns = UINT64_MAX,
    };
}

void session_close(struct session *session)
{
    tasks_end_all(session);
    sources_close(&session->sources); /* first, as its thread uses the next three */
    held_free(session->code.held);
    sleepers_free(session->sleepers);
    poller_free(session->poller);
    inherited_free(session->inherited);
    array_each (record, &session->pending)
        record_free(record);
    array_free(&session->pending);
    span_table_finish(&session->states);
    span_table_finish(&session->faults);
    unwinder_free(&session->unwinder);
    code_free(&session->code);
    tables_free(&session->tables);
}
