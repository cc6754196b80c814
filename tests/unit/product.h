/* A product with an exact answer, for forked children, exit handlers and small threads. It uses neither Check,
 * which takes a lock and a deep stack, nor malloc, which AddressSanitizer can leave locked in a child. */
#pragma once

#include <stdbool.h>

/* Adds a product to its output through dgemm_, and ends the process with status 1 if any element is wrong. Returns
 * whether a call was lifted meanwhile. */
bool product_run(int order);

/* Waits for a child, and returns its exit status, or minus the signal that ended it. */
int status_of(int child);

/* The statuses with which a sweep's child says how its call went. */
enum { PAST_THE_END = 50, STILL_LIFTED, FINISHED_ON_CPU };
