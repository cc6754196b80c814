/* What the command hands to the programs that it starts. Each of these exits with the status, and says why, if it
 * fails. */
#pragma once

#include "support/settings.h"

/* The entry for LD_PRELOAD that loads the library belonging to this command. May extend LD_LIBRARY_PATH. */
char *environment_preload(int status);

/* Sets the variable behind an option. */
void environment_set(enum setting setting, const char *option, const char *value, int status);

/* Puts an entry first in a variable that holds a list. */
void environment_prepend(const char *name, const char *entry, int status);
