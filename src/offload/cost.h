/* First estimates of a valid column-major call's time on each side, from its shape alone. */
#pragma once

#include "call/level3.h"

/* With threads at 0 for a library that does not say, which is most likely a plain one. Slowness stretches the
 * arithmetic alone. */
double cost_on_cpu(const struct call *call, int threads, double slowness);

/* With a memory limit of 0 for none. */
double cost_on_gpu(const struct call *call, double flop_rate, int copy_threads, int64_t memory_limit);

/* The flops a second of one core, and the seconds for so many bytes to cross the bus. */
double cost_core_rate(enum type type, int threads);
double cost_of_crossing(double bytes, int copy_threads);
