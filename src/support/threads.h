/* blaslift's own threads, and what they and the vendors' must leave to the program. Any thread may call these. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Blocks the signals that can be sent to a process, so that threads started meanwhile (by the GPU driver too) never
 * take one that the program waits for. Returns the mask to pass to signals_restore. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *mask);

/* Starts a detached thread with those signals blocked. Names are at most 15 characters. */
bool thread_start(const char *name, void *(*run)(void *), void *argument);

/* Whether enough of this stack is left for a vendor's code. Not so on a coroutine's stack, whose size is unknown. */
bool stack_has_room(void);

/* Runs the function for each index below the count, 0 on this thread and the others on new ones, and returns when all
 * are done. Where a thread cannot start, its index waits for this one. Cancellation must be off. */
void run_side_by_side(int count, void (*run)(void *context, int index), void *context);

/* Calls the function on this thread if its stack has room, else on a new one. Returns false if it could not start. */
bool run_with_room(void *(*run)(void *), void *argument);
