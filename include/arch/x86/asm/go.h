/* Where Go's runtime keeps things, from Go 1.17 on. */
#pragma once

#include "asm/registers.h"

#define GO_CURRENT_GOROUTINE X86_R14 /* in compiled Go, but not in assembly or C */
#define GO_FIRST_ARGUMENT X86_RAX
/* As gogo begins: the goroutine that it will run, and the place in it where its registers are. */
#define GO_NEXT_GOROUTINE X86_RDX
#define GO_NEXT_REGISTERS X86_RBX
