#include "prefork.h"

struct process *prefork_start_as(const char *user, const char *mode)
{
    need_attaching();
    build_program("prefork");
    build_once("prefork-copy", "cp prefork prefork-copy");

    struct process *master = process_start("%s./prefork %s", user, mode);
    process_expect(master, strcmp(mode, "vfork") == 0 ? "in vfork\n" : "answered\n");
    return master;
}

struct process *prefork_start(const char *mode)
{
    return prefork_start_as("", mode);
}

void prefork_ask(struct process *master)
{
    process_send(master, "\n");
    process_expect(master, "answered\n");
}

void prefork_assert_ends_well(struct process *master)
{
    prefork_ask(master);

    struct outcome outcome = process_finish(master);
    assert_int_equal(outcome.status, 0);
    assert_lacks(outcome.out, "harmed");
}

tid_list prefork_processes(const struct process *master)
{
    tid_list processes = {0};

    array_push(&processes, master->pid);
    for (size_t i = 0; i < processes.count; i++)
        proc_children(processes.items[i], &processes);
    keep(processes.items);
    return processes;
}
