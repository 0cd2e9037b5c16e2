/* What the engine module's files share. */
#ifndef FNSTAT_COUNT_ENGINE_PRIVATE_H
#define FNSTAT_COUNT_ENGINE_PRIVATE_H

#include "count/engine.h"

/* ---- hooks.c ---- */

struct hook_place {
    uint64_t address;
    enum hook hook;
    struct stack_jump jump;
};
typedef ARRAY(struct hook_place) hook_places;

/* Of the system calls, it looks only for those of `hooks`, a set of bits. */
void hooks_find(struct image *image, bool is_executable, unsigned hooks, hook_places *out);

bool hooks_is_sanitizer(struct image *image);

/* ---- switches.c ---- */

/* The jumps between frames and stacks that a program or library makes for itself. */
void switches_find(struct image *image, hook_places *out);
/* Where a Go thread keeps its goroutine, from its thread pointer; 0 if that is not known. */
int32_t switches_goroutine_slot(struct image *image);

/* ---- hook_sites.c ---- */

void program_add_hooks(struct program *program, const struct module *module, site_list *changed);

/* ---- catalog.c ---- Plans and places belong to the catalog; their rows are the catalog's. */

/* NULL if the region is not in the module. */
const struct region_plan *catalog_plan(struct catalog *catalog, const struct module *module,
                                       size_t region, const struct space *space);
/* The probes of an ifunc's implementation. */
const struct region_plan *catalog_plan_function(struct catalog *catalog,
                                                const struct module *module, uint64_t address,
                                                uint32_t row);
/* As hooks_find, with the same `hooks` throughout a run. */
const hook_places *catalog_hooks(struct catalog *catalog, const struct module *module,
                                 unsigned hooks);

/* ---- callers.c ---- */

enum caller_search {
    CALLER_FOUND,
    CALLER_PASSED, /* the address is within one of the callers' frames, or below them all */
    CALLER_ABSENT, /* the stack ends below it */
    CALLER_UNKNOWN,
};

/* Looks for a caller whose stack pointer is at most `slack` bytes below `sp`. With a `pc` of 0, the
 * registers are of a function that has its return address on top of the stack. */
enum caller_search callers_search(const struct space *space,
                                  const uint64_t registers[ARCH_REGISTER_COUNT], uint64_t pc,
                                  uint64_t sp, uint64_t slack);

/* ---- inheritors.c ---- */

/* At the parent's report of a new thread or process. */
void inheritors_add(struct thread *parent, struct thread *child);
void inheritors_remove(struct thread *thread);
void inheritors_free_calls(struct run *run);

/* ---- program.c ---- */

struct program *program_new(struct run *run, struct space *space);
struct program *program_fork(struct program *parent, pid_t child, struct error *err);
void program_free(struct program *program);
/* Reports code that the program has changed in ways that we do not follow. */
void program_check_code(const struct program *program);
void program_forget(struct program *program, struct address_range range);

/* ---- site_table.c ---- */

/* Pointers to the parent's sites do not outlast this. */
void site_table_fork(struct program *parent, struct program *child);
void site_table_free(struct program *program);

/* ---- loading.c ---- */

void loading_say_fallback(const struct thread *thread, const struct error *why);
bool loading_at_loader(struct thread *thread, struct error *err);
bool loading_at_resolver(struct thread *thread, struct site *site, struct error *err);

/* ---- thread.c, child.c ---- */

void thread_join(struct thread *thread, struct program *program);
/* At a forked child's first stop. */
bool child_settle_fork(struct thread *thread, struct error *err);

/* ---- site.c ---- */

void site_add_probe(struct site *site, const struct probe *probe);
/* After a fault, from which Go panics and never comes back to the instruction. */
void site_forget_go_replay(struct thread *thread);
void site_free(struct site *site);

/* ---- signals.c ---- */

/* For a process that was attached to, or has just executed. */
bool signals_learn_actions(struct thread *thread, struct error *err);
bool signals_learn_mask(struct thread *thread, struct error *err);
bool signals_trap_is_blocked(const struct thread *thread);
/* After a breakpoint of ours: puts back what the kernel changed to deliver it. */
bool signals_repair(struct thread *thread, struct error *err);
/* The fork may have come between another thread's breakpoint and its repair. */
bool signals_repair_after_fork(struct thread *thread, struct error *err);
enum signal_effect { SIGNAL_RUNS_HANDLER, SIGNAL_KILLS, SIGNAL_PASSES_BY };

enum signal_effect signals_effect(const struct thread *thread, int signal);
bool signals_trap_is_ignored(const struct thread *thread);
/* After an inferior call that ended at a breakpoint, which ran with SIGTRAP unblocked. */
bool signals_repair_after_trip(struct thread *thread, struct error *err);
bool signals_deliver(struct thread *thread, int *signal, const siginfo_t *info, struct error *err);

#endif
