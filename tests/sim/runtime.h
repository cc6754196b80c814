/* The error numbers, which are the same in CUDA's driver, its runtime and HIP. */
#pragma once

#include "sim/device.h"

static inline int runtime_code(enum sim_status status)
{
    static const int codes[] = {[SIM_NOT_READY] = 600, [SIM_INVALID] = 1, [SIM_NO_MEMORY] = 2,
                                [SIM_NO_DEVICE] = 100, [SIM_FAULT] = 700, [SIM_BUSY] = 46};
    return codes[status];
}

/* The same, kept as this thread's last error. */
__attribute__((visibility("default"))) int runtime_answer(enum sim_status status);
