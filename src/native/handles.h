/* The BLAS handles that work on the program's own streams. They are made on first use, and kept. Any thread may call
 * these. */
#pragma once

#include "loader/table.h"

#include <pthread.h>

/* In the device's memory. */
struct scratch {
    union scalar result;
    union scalar ones[2]; /* In single precision, then double. */
};

struct handle {
    struct handle *next;
    _Atomic bool is_taken;
    device_context context;
    _Atomic(device_stream) stream; /* The last that it worked on. */
    pthread_t thread;
    device_blas blas;
    struct scratch *scratch;
    uint64_t scratch_number; /* Changes if the device is reset. */
};

/* A handle of the current context, set to the stream, for this thread alone until it is given back. NULL after an
 * error, or on a device that cannot be used. */
struct handle *handle_take(const struct device_table *table, int device, device_stream stream);
void handle_give_back(struct handle *handle);
