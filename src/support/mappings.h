/* The kernel's view of this process's memory. Any thread may ask, with a shield raised. */
#pragma once

#include <stdbool.h>

struct mapping {
    char *start, *end;
    bool is_private_anonymous; /* And writable, and neither the heap nor the main stack. */
};

/* Takes about a microsecond for each mapping in the process. */
bool mapping_at(const void *address, struct mapping *mapping);
