/* Decides where each call runs, runs it there and reports it. Any thread may call these. */
#pragma once

#include "fallback/cpu.h"

/* Calls whose sizes multiply to less than this need never be shown to route_wants, unless the report is watching. */
uint64_t route_small_volume(const struct routine *routine);

/* Whether a valid call must go through route_run rather than straight to the CPU library. */
bool route_wants(const struct call *call);

void route_run(const struct call *call, const struct cpu_routine *cpu);
