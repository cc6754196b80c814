/* The doctor's look at the vendors' libraries and the GPUs. */
#pragma once

#include <stdbool.h>

struct gpus {
    bool any_works, solver_works; /* With the vendor that blaslift would choose. */
};

/* Adds the findings, with a checked self-test on each GPU. */
struct gpus gpus_examine(void);
