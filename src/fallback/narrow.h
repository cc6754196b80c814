/* Serves 64-bit calls from a 32-bit library. */
#pragma once

#include "fallback/cpu.h"

/* Whether every integer fits, and so do the offsets that a library works out in 32 bits. */
bool call_fits_32_bits(const struct call *call);

/* Whether cutting this valid column-major call in two leads towards pieces that fit. */
bool can_split(const struct call *call);

/* Runs both halves through cpu_run, and combines their results. */
union scalar run_split(const struct cpu_routine *cpu, const struct call *call);
