#include "server.h"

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

static void describe_mappings(pid_t pid, FILE *text)
{
    char *maps = keep(file_read_text("/proc/%d/maps", pid));

    assert_non_null(maps);
    for (char *line = strsep(&maps, "\n"); maps; line = strsep(&maps, "\n")) {
        uint64_t start = 0;
        uint64_t end = 0;
        char access[5] = "";
        assert_int_equal(sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, access), 3);
        fprintf(text, "%s\n", line);
        if (strcmp(access, "r-xp") == 0)
            fprintf(text, "  code %" PRIx64 "\n", hash_memory(pid, start, end));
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

const char *server_fingerprint(struct server server)
{
    static const char *const fields[] = {"TracerPid", "Threads", "SigBlk",
                                         "SigIgn",    "SigCgt",  "Cpus_allowed"};
    char *fingerprint = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&fingerprint, &size);

    assert_non_null(text);
    describe_mappings(server.pid, text);
    describe_descriptors(server.pid, text);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fprintf(text, "%s %s\n", fields[i], process_status(server.pid, fields[i]));
    assert_int_equal(fclose(text), 0);
    return keep(fingerprint);
}
