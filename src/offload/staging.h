/* Copies between the caller's matrices and the pinned ring, shared among the copy threads. */
#pragma once

#include "call/call.h"
#include "offload/workers.h"

enum { MOST_STAGING_PARTS = 64 };

/* Only the block's own elements of the host matrix are touched. */
struct staging {
    struct batch batch;
    struct operand host;   /* The whole matrix. */
    struct operand packed; /* The block alone. */
    struct block block;
    enum type type;
    bool to_host;
    bool streaming; /* Write past the caches. */
};

/* Fills in the batch and submits it. */
void staging_submit(struct staging *staging);
