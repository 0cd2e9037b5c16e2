/* Talking to tests/programs/server.c, the target of tests that act while a program runs. */
#pragma once

#include "measure.h"

enum { SERVER_STATUS = 3, SERVER_EVENTS_A_CALL = 2 };

struct server {
    struct process *process; /* carries its input and output; may be fnstat, or a shell */
    pid_t pid;
    uint64_t work_address;
    bool is_restless; /* its threads come and go, and their stacks with them */
};

/* Waits until the server behind `process` is ready. */
struct server server_greet(struct process *process);
/* Starts tests/programs/NAME.c, which is server or mill, and has it answer once. */
struct server server_start(const char *name, const char *mode);
/* Makes it call work() once. Returns what its answer says about itself. */
const char *server_ask(struct server server);

/* Starts `fnstat -p` with these arguments, which must name work, and waits for the probe. */
struct process *server_attach(struct server server, const char *arguments);
/* A text that changes with the server's mappings, code, descriptors or signal state. */
const char *server_fingerprint(struct server server);
/* It still answers, and has that fingerprint. */
void server_assert_unchanged(struct server server, const char *fingerprint);
/* The same, and it then ends as it should. */
void server_assert_unharmed(struct server server, const char *fingerprint);
