/* The numbers that CUDA's driver and runtime share. */
#pragma once

#include "sim/device.h"

static inline int cuda_code(enum sim_status status)
{
    static const int codes[] = {[SIM_NOT_READY] = 600, [SIM_INVALID] = 1, [SIM_NO_MEMORY] = 2,
                                [SIM_NO_DEVICE] = 100, [SIM_FAULT] = 700, [SIM_BUSY] = 46};
    return codes[status];
}
