/* Keeps blaslift's own work from showing in the calling thread's state. */
#pragma once

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct shield {
    fenv_t floating_point;
    int error_number;
    int cancel_state;
};

/* Between the two calls, floating-point traps are masked, rounding is to nearest and the thread cannot be cancelled.
 * Lowering restores all that, with the floating-point flags and errno. Lower it before calling the CPU library, whose
 * flags and traps belong to the program. */
void shield_raise(struct shield *shield);
void shield_lower(const struct shield *shield);

/* Blocks the signals that can be sent to a process, so that threads started meanwhile (by the GPU driver too) never
 * take one that the program waits for. Returns the mask to pass to signals_restore. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *mask);

/* Starts a detached thread with those signals blocked. Names are at most 15 characters. */
bool thread_start(const char *name, void *(*run)(void *), void *argument);
