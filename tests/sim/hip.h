/* What the HIP stand-ins share. */
#pragma once

#include "sim/runtime.h"

/* Such as "gfx90a", from SIM_ARCHITECTURES. */
struct hip_architecture {
    char name[16];
};

__attribute__((visibility("default"))) struct hip_architecture hip_architecture_of(int device);

enum { ROCBLAS_DEGRADED = 7 };
