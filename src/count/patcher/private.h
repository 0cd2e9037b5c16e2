/* What the patcher's files share. */
#ifndef FNSTAT_COUNT_PATCHER_PRIVATE_H
#define FNSTAT_COUNT_PATCHER_PRIVATE_H

#include "count/patcher.h"

enum { LONGEST_WINDOW = 64, SHORT_JUMP_BYTES = 2 };

struct patcher_run {
    struct map images; /* what flow_cache.c knows of each */
};

struct patcher_program {
    struct sums first_calls; /* of functions that were waiting for one, by page */
    struct map resumptions;  /* PCs that a thread may come back to, so no jump may cover them */
};

/* ---- survey.c: facts about images ---- */

/* The flow of the function around an address, or NULL. Valid until the next call. */
struct flow *survey_flow(struct patcher_run *run, struct image *image, uint64_t address);
/* The same by the unwind tables alone, as debug data takes long to read. It lasts for the run. */
struct flow *survey_bare_flow(struct patcher_run *run, struct image *image, uint64_t address);
/* Whether code outside that function may jump there. */
bool survey_is_jumped_to(struct patcher_run *run, struct image *image, const struct flow *flow,
                         uint64_t address);
void survey_free(struct patcher_run *run);

/* ---- window.c: which instructions a jump displaces ---- */

/* Whether the agent has anything to do at the site, and can do all of it. */
bool window_suits(const struct program *program, const struct site *site);
/* Whether a thread that has come to the window's last instruction can go back to its first. */
bool window_can_run_again(const struct program *program, struct address_range window);

struct window {
    struct address_range range; /* whole instructions; padding makes up the rest of a jump */
    uint64_t trampoline;        /* for a short jump, where it leads; 0 if no padding is in reach */
    bool is_short;
    bool is_guest; /* its trampoline is in another window */
};

/* Padding is scarce, so ask for a short jump only once the long ones nearby are in. If that has no
 * trampoline, `why_not` is set all the same. */
bool window_find(const struct program *program, const struct site *site, bool may_move_calls,
                 bool may_be_short, struct window *window, const char **why_not);

/* The first run of instructions above `after` that has room for two long jumps, of which a short
 * jump at `near` can reach the second. */
bool window_find_host(const struct program *program, uint64_t near, uint64_t after,
                      struct address_range *host);
/* The instruction that surely runs next, with nothing pushed and nothing stored; or 0. */
uint64_t window_next_instruction(const struct program *program, uint64_t address);
/* The instructions that fall or jump straight to the site. */
void window_list_feeders(const struct program *program, const struct site *site, address_list *out);

/* ---- bystanders.c: the threads that a new jump could harm ---- */

/* No jump will cover this PC. */
void bystanders_note_resumption(struct program *program, uint64_t pc);
/* The same for wherever a thread that we have attached to may go back to. */
void bystanders_search_stack(struct program *program, const struct tracee *tracee);
/* Whether a thread is within the window, or in a stub that may jump back into it. */
bool bystander_is_in_the_way(const struct thread *thread, uint64_t pc, struct address_range window);
/* Whether no thread but `via` is. The window must start with a breakpoint. */
bool bystanders_are_clear(struct thread *via, struct address_range window);

/* Sends each other thread that stands at a trampoline to where that leads, so that it can go. */
bool bystanders_leave_trampoline(struct thread *via, uint64_t trampoline, uint64_t stub,
                                 struct error *err);

/* ---- patch.c: turning breakpoints into jumps and back ---- */

/* Empty if the address is in no window. */
struct address_range patch_window_around(const struct program *program, uint64_t address);
/* The stub that a thread at this PC is about to jump to, if it is in a trampoline; else the PC. */
uint64_t patch_past_trampoline(const struct program *program, uint64_t pc);
/* Whether a moved call can do no harm. */
bool patch_may_move_calls(const struct thread *via, const struct site *site);
/* If it cannot be done now, the site has its breakpoint and `why_not` is set. */
bool patch_promote(struct thread *via, struct site *site, bool may_be_short, const char **why_not,
                   struct error *err);
/* For a site that cannot have a jump: gives one to each of its feeders that can, and which then
 * goes straight to the site's stub. Its breakpoint stays, for any other way in. */
bool patch_bypass(struct thread *via, struct site *site, struct error *err);
/* Before a site's probes change: leaves it with a breakpoint, and no way to its old stub. */
bool patch_reset(struct thread *via, struct site *site, struct error *err);

/* Whether its process has a handler that blocks SIGTRAP, so that the end of each must be seen. */
bool sites_expect_sigreturn_hook(const struct thread *thread);

#endif
