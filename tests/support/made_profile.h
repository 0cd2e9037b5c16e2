/* Profiles built by hand, so that every number in them is known.
 *
 *     struct made_profile made;
 *     made_begin(&made, 1000 * MS);
 *     uint32_t thread = made_thread(&made, "worker", 0, 1000 * MS);
 *     made_samples(&made, thread, "main;a;b", 300, 0);
 *     made_state(&made, thread, STATE_ASLEEP, 300 * MS, 1000 * MS, "main;read");
 *     made_save(&made, "dir");
 *
 * A stack is its frames from the root, with semicolons between. A frame is NAME, NAME@LINE (in
 * prog.c), or either after a + if it is inlined. A name in brackets has no object and no region;
 * any other is in /bin/prog, and is its own region. Anything else is set in `profile` directly. */
#pragma once

#include "model/profile.h"

#define MS ((uint64_t)1000000)

struct made_profile {
    struct profile profile;
    struct map functions, frames, stacks;
};

/* `./prog`, sampled on cpu-clock once a millisecond, on a machine with 4 CPUs. Every count but the
 * elapsed time is missing, and no part is. */
void made_begin(struct made_profile *made, uint64_t duration_ns);

/* These four return an index, and the last three the same one for the same text. Threads have the
 * pid 100, and tids from 100 up. */
uint32_t made_thread(struct made_profile *made, const char *name, uint64_t began_ns,
                     uint64_t ended_ns);
uint32_t made_function(struct made_profile *made, const char *name);
/* NULL gives PROFILE_NONE. */
uint32_t made_stack(struct made_profile *made, const char *stack);
uint32_t made_mapping(struct made_profile *made, const char *name);

/* The first is at `from_ns`, and the others follow `sample_ns` apart. */
void made_samples(struct made_profile *made, uint32_t thread, const char *stack, size_t count,
                  uint64_t from_ns);
/* `stack` may be NULL. Whatever of a thread's life has no state is on the CPU. */
void made_state(struct made_profile *made, uint32_t thread, enum thread_state state,
                uint64_t began_ns, uint64_t ended_ns, const char *stack);
void made_faults(struct made_profile *made, uint32_t thread, const char *stack, const char *mapping,
                 uint64_t count, uint64_t at_ns);
void made_access(struct made_profile *made, uint32_t thread, const char *stack, const char *mapping,
                 struct memory_access access, uint64_t at_ns);
void made_missing(struct made_profile *made, enum profile_part part, const char *why);

/* Sorts it, fills in the states, and fails the test unless it is sound. Returns `made->profile`,
 * which the caller frees with profile_free. Nothing can be added after it. */
struct profile *made_finish(struct made_profile *made);
/* Finishes it, saves it as that directory of the scratch folder, and frees it. */
void made_save(struct made_profile *made, const char *name);
/* Saves any profile there as it is. */
void made_write(const struct profile *profile, const char *name);
