/* Finds a vendor's libraries and fills the device table from them. */
#pragma once

#include "loader/table.h"

struct load_problem {
    char text[256];
};

/* Takes the first set of libraries that sees a GPU. Slow, and for one thread at a time. Nothing is ever unloaded,
 * since vendor libraries leave threads and exit handlers behind. */
bool device_table_load(struct device_table *table, struct load_problem *problem);
