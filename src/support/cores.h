/* How many cores this process may keep busy. */
#pragma once

/* By the calling thread's affinity, the CPU quota, and an equal share for each rank on the machine. At least 1. */
int usable_cores(void);
