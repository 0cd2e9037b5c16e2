/* Setting the agent's clock by the kernel's. */
#pragma once

#include "count/agent.h"

struct agent_clock agent_clock_start(void);
/* Gives the clock its rate, by the time since its start. It may wait for 2 ms to have passed. */
void agent_clock_calibrate(struct agent_clock *clock);
