/* Runs a plan: stage, upload, compute, download and unstage, all overlapped. The calling thread alone talks to the
 * vendor libraries; the copy threads only copy. */
#pragma once

#include "offload/gpu.h"
#include "offload/plan.h"

#include <stdatomic.h>

struct delivery {
    bool complete; /* With no downloads, this means that the uploads are all in their stream. */
    int downloads; /* The plan's first so many are in the caller's memory, and whatever the CPU needs for the rest is
                      intact. */
    int64_t bytes_up, bytes_down;
};

/* Stops early on any error, or when stop is set; the streams may then still be busy with the ring and the arena, but
 * never with the caller's memory. The gpu must be borrowed, with an arena that holds the plan. */
struct delivery pipeline_run(struct gpu *gpu, const struct plan *plan, const atomic_bool *stop);
