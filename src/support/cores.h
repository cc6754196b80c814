/* How much of the machine this process may use. */
#pragma once

/* The cores in the calling thread's affinity mask, capped by the CPU quota of its control groups. At least 1. */
int usable_cores(void);
