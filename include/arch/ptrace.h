/* A stopped thread's registers, through ptrace. Each call is false on failure, with errno set. */
#pragma once

#include "asm/registers.h"

#include <sys/types.h>
#include <sys/uio.h>

bool arch_read_registers(pid_t tid, cpu_registers *regs);
bool arch_write_registers(pid_t tid, const cpu_registers *regs);
/* The same where only the PC has changed, which may be quicker. */
bool arch_write_pc(pid_t tid, const cpu_registers *regs);
/* The first allocates a buffer, which the caller frees even after a failure. */
bool arch_read_vector_registers(pid_t tid, struct iovec *state);
bool arch_write_vector_registers(pid_t tid, struct iovec *state);
