/* Sees one call through on the GPU, whatever its size and whatever goes wrong. */
#pragma once

#include "fallback/cpu.h"
#include "report/report.h"

/* Runs a valid column-major call with a non-empty product; the CPU computes what the GPU could not. Clears
 * outcome->lifted and gives the reason in that case, and adds up the bytes moved. Hold no shield. */
void lift(const struct call *call, const struct cpu_routine *cpu, struct outcome *outcome);
