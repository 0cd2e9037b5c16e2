#include "server.h"

#include "linux/tracee.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

struct server server_greet(struct process *process)
{
    struct server server = {.process = process};

    process_expect(process, "pid=");
    assert_int_equal(sscanf(process_expect(process, " ready"), "%d work=%" SCNx64, &server.pid,
                            &server.work_address),
                     2);
    return server;
}

struct server server_start(const char *name, const char *mode)
{
    need_ptrace();
    build_program(name);
    struct server server = server_greet(process_start("./%s %s", name, mode));
    server.is_restless = strcmp(name, "mill") == 0;
    server_ask(server);
    return server;
}

const char *server_ask(struct server server)
{
    process_send(server.process, "question\n");
    process_expect(server.process, "got question: ");
    return process_expect(server.process, ".");
}

static uint64_t hash_memory(pid_t pid, uint64_t start, uint64_t end)
{
    int memory = open(keep(text_format("/proc/%d/mem", pid)), O_RDONLY | O_CLOEXEC);
    uint8_t *bytes = must_alloc(end - start, 1);
    uint64_t hash = 0;

    assert_true(memory >= 0);
    assert_int_equal(pread(memory, bytes, end - start, (off_t)start), end - start);
    assert_int_equal(close(memory), 0);
    for (size_t i = 0; i < end - start; i++)
        hash = hash * 1000003 + bytes[i];
    free(bytes);
    return hash;
}

static uint64_t hash_entry(struct server server)
{
    enum { ROOM_FOR_ANY_PROBE = 16 };

    return hash_memory(server.pid, server.work_address, server.work_address + ROOM_FOR_ANY_PROBE);
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};

    assert_int_equal(waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT), 0);
    return info.si_pid != 0;
}

struct process *server_attach(struct server server, const char *arguments)
{
    uint64_t unprobed = hash_entry(server);
    struct process *fnstat = process_start(MEASURE_EVENTS "-p %d %s", server.pid, arguments);

    wait_until(hash_entry(server) != unprobed || has_ended(fnstat->pid));
    if (has_ended(fnstat->pid))
        fail_msg("fnstat did not stay attached:\n%s", process_finish(fnstat).err);
    return fnstat;
}

static void describe_mappings(struct server server, FILE *text)
{
    char *maps = keep(file_read_text("/proc/%d/maps", server.pid));

    assert_non_null(maps);
    for (char *line = strsep(&maps, "\n"); maps; line = strsep(&maps, "\n")) {
        uint64_t start = 0;
        uint64_t end = 0;
        char access[5] = "";
        assert_int_equal(sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, access), 3);
        if (!server.is_restless || access[2] == 'x' || access[3] == 's')
            fprintf(text, "%s\n", line);
        if (strcmp(access, "r-xp") == 0)
            fprintf(text, "  code %" PRIx64 "\n", hash_memory(server.pid, start, end));
    }
}

static void describe_descriptors(pid_t pid, FILE *text)
{
    DIR *folder = opendir(keep(text_format("/proc/%d/fd", pid)));

    assert_non_null(folder);
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        fprintf(text, "descriptor %s\n", entry->d_name);
    assert_int_equal(closedir(folder), 0);
}

static void describe_thread(pid_t tid, FILE *text)
{
    static const char *const fields[] = {"TracerPid", "SigPnd", "SigBlk",
                                         "SigIgn",    "SigCgt", "Cpus_allowed"};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fprintf(text, "thread %d %s %s\n", tid, fields[i], process_status(tid, fields[i]));
}

const char *server_fingerprint(struct server server)
{
    char *fingerprint = NULL;
    size_t size = 0;
    FILE *text = text_stream(&fingerprint, &size);
    tid_list threads = {0};
    struct error err;

    describe_mappings(server, text);
    describe_descriptors(server.pid, text);
    if (server.is_restless)
        array_push(&threads, server.pid);
    else
        assert_true(proc_threads(server.pid, &threads, &err));
    array_each (tid, &threads)
        describe_thread(*tid, text);
    array_free(&threads);
    text_stream_close(text);
    return keep(fingerprint);
}

void server_assert_unchanged(struct server server, const char *fingerprint)
{
    server_ask(server);

    const char *now = server_fingerprint(server);
    size_t line = 0;
    for (size_t at = 0; now[at] && now[at] == fingerprint[at]; at++)
        line = now[at] == '\n' ? at + 1 : line;
    if (strcmp(now, fingerprint) != 0)
        fail_msg("the server had\n%.300s\nand now has\n%.300s", fingerprint + line, now + line);
}

void server_assert_unharmed(struct server server, const char *fingerprint)
{
    server_assert_unchanged(server, fingerprint);
    assert_int_equal(process_finish(server.process).status, SERVER_STATUS);
}
