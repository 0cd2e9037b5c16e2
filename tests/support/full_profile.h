/* One profile with something in every table. tests/saved/profile-1 is a saved copy of it, so what
 * is here must not change. */
#pragma once

#include "made_profile.h"

/* The caller finishes or saves it. */
void made_full(struct made_profile *made);
