/* One profile with something in every table. tests/saved/profile-1 is a saved copy of it, so what
 * is here must not change. */
#ifndef FNSTAT_TEST_FULL_PROFILE_H
#define FNSTAT_TEST_FULL_PROFILE_H

#include "made_profile.h"

/* The caller finishes or saves it. */
void made_full(struct made_profile *made);

#endif
