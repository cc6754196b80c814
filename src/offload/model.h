/* How long a valid column-major call would take on each side. Any thread may call these, with a shield raised. */
#pragma once

#include "fallback/cpu.h"

struct estimate {
    double cpu_seconds, gpu_seconds;
};

struct estimate model_estimate(const struct call *call, const struct cpu_routine *cpu);

/* Corrects later estimates by what a call took on the CPU. */
void model_learn_cpu(const struct estimate *estimate, double seconds);
