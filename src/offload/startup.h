/* The GPU's life in this process: started at most once, lent to one call at a time, and lost to a sticky error, a
 * fork or the program's exit. Any thread may call these, with a shield raised. */
#pragma once

#include "offload/gpu.h"
#include "report/report.h"

#include <stdatomic.h>

enum gpu_state { GPU_COLD, GPU_STARTING, GPU_READY, GPU_ABSENT, GPU_BROKEN, GPU_FORKED, GPU_EXITING };

/* Needs no shield. */
enum gpu_state gpu_state(void);

/* Why a call cannot be lifted in a state other than GPU_READY. */
enum reason gpu_state_reason(enum gpu_state from);

/* Both do nothing unless the state is GPU_COLD. Each may start it the other way, where its own would not be safe. */
void gpu_start_here(void);
void gpu_start_in_background(void);

/* The solver library is loaded apart, once the GPU is ready and LAPACK needs it. */
enum gpu_state gpu_solver_state(void);
void gpu_start_solver(void);

/* Waits for another thread's start, though not for ever: this thread may hold the loader's lock that it needs. */
void gpu_await_start(void);

/* Whether it ever became ready; and if so, the processor time that took, and its nominal rate. */
bool gpu_has_started(void);
int64_t gpu_start_nanoseconds(void);
double gpu_flop_rate(enum type type);

/* How many copy threads it has, or would have. */
int gpu_copy_threads(void);

/* Waits for its turn, and calls the work with the GPU's context current, on a stack with room for the vendor's code.
 * The outcome must say lifted. The work gives it up if it fails; so does this, if there is no GPU to lend. */
void gpu_lend(void (*work)(struct gpu *gpu, void *context), void *context, struct outcome *outcome);

/* The copy threads of a GPU that is ready, if no other call is using them. Needs no shield. */
bool gpu_try_borrow_threads(void);
void gpu_give_back_threads(void);

/* Returns once no other thread is in a vendor's code, or can enter it. Needs no shield. Exported for the drop-ins. */
__attribute__((visibility("default"))) void blaslift_prepare_exit(void);

/* Set once the program begins to exit: a borrower must stop using the GPU soon after. */
extern atomic_bool gpu_closing;
