/* Finds a vendor's libraries and fills the device table from them. */
#pragma once

#include "loader/table.h"

struct load_problem {
    char text[256];
};

/* Takes the first set of libraries, of those that BLASLIFT_GPU allows, that sees a GPU.
 * Slow, and for one thread at a time. Nothing is ever unloaded,
 * since vendor libraries leave threads and exit handlers behind. may_continue is asked after each step that
 * can leave one, and ends the search by returning false. */
bool device_table_load(struct device_table *table, struct load_problem *problem, bool (*may_continue)(void));

/* Adds the solver of the same set to a loaded table, of which other threads may be using the rest. */
bool device_table_load_solver(struct device_table *table, struct load_problem *problem, bool (*may_continue)(void));

/* Whether a GPU driver is in the process already. */
bool device_driver_is_loaded(void);
