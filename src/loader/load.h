/* Finds a vendor's libraries and fills the device table from them. */
#pragma once

#include "loader/table.h"
#include "support/settings.h"

struct search {
    /* Asked after each step that can leave a thread or an exit handler behind; false ends the search. May be NULL. */
    bool (*may_continue)(void);
    /* Told each place that is tried, if it is not NULL. */
    void (*looked_in)(const char *place);
    char problem[256];

    struct device_table *table;
    const struct vendor *vendor; /* The one being tried. */
};

/* Takes the first set of libraries, of that vendor or else of either, that sees a GPU. Slow. Nothing is ever unloaded,
 * since vendor libraries leave threads and exit handlers behind. */
bool device_table_load(struct search *search, enum gpu_choice chosen);

/* Adds the solver of the same set to a loaded table, of which other threads may be using the rest. */
bool device_table_load_solver(struct search *search);

/* The file that holds one of a table's functions. */
const char *device_file_of(const void *function);

/* Whether a GPU driver is in the process already. */
bool device_driver_is_loaded(void);
