/* A stub area's landmarks. A forked child shares those that its parent had. NULL is none. */
#ifndef FNSTAT_SPACE_LANDMARKS_H
#define FNSTAT_SPACE_LANDMARKS_H

#include "linux/space.h"

/* They are added by address. */
void landmarks_add(struct landmarks **landmarks, struct x86_landmark landmark);
/* NULL, or valid until any owner adds one. */
const struct x86_landmark *landmarks_find(struct landmarks *landmarks, uint64_t pc);
/* For one more owner. */
void landmarks_share(struct landmarks *landmarks);
void landmarks_release(struct landmarks *landmarks);

#endif
