/* Working memory for the length of one call. Any thread may call these. */
#pragma once

#include <stddef.h>

enum { SCRATCH_ALIGNMENT = 64 };

/* A thread may hold one of each at once. */
enum scratch_use { SCRATCH_PACKING, SCRATCH_WIDENING, SCRATCH_USES };

/* NULL without memory. */
void *scratch_take(enum scratch_use use, size_t bytes);

/* Takes NULL too. */
void scratch_give_back(enum scratch_use use, void *memory);
