/* Choosing the instructions that a jump displaces.
 *
 * Control must be unable to reach any of them but the first, except from the one before. Whatever
 * cannot be shown to be so stays a breakpoint. Where there is room for only a short jump, that
 * leads to a trampoline nearby: in padding, or in the bytes that another window does not need. */
#pragma once

#include "state.h"

enum { LONGEST_WINDOW = 64 };

/* Whether the agent has anything to do at the site, and can do all of it. */
bool window_suits(const struct program *program, const struct site *site);
/* Whether a thread that has come to the window's last instruction can go back to its first. */
bool window_can_run_again(const struct program *program, struct address_range window);

struct window {
    struct address_range range; /* whole instructions; padding makes up the rest of a jump */
    uint64_t trampoline;        /* for a short jump, where it leads; 0 if no padding is in reach */
    bool is_short;
    bool is_borrowed; /* its trampoline is in another window */
};

/* Padding is scarce, so ask for a short jump only once the long ones nearby are in. If that has no
 * trampoline, `why_not` is set all the same. */
bool window_find(const struct program *program, const struct site *site, bool may_move_calls,
                 bool may_be_short, struct window *window, const char **why_not);

/* The first run of instructions above `after` that has room for two long jumps, of which a short
 * jump at `near` can reach the second. */
bool window_find_lender(const struct program *program, uint64_t near, uint64_t after,
                        struct address_range *lender);
/* The instruction that surely runs next, with nothing pushed and nothing stored; or 0. */
uint64_t window_next_instruction(const struct program *program, uint64_t address);
/* The instructions that fall or jump straight to the site. */
void window_list_predecessors(const struct program *program, const struct site *site,
                              address_list *out);

/* Empty if the address is in no window. */
struct address_range window_around(const struct program *program, uint64_t address);
/* The stub that a thread at this PC is about to jump to, if it is in a trampoline; else the PC. */
uint64_t window_past_trampoline(const struct program *program, uint64_t pc);
