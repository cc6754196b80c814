/* A call of blaslift.h on its way to being a call record. Any thread may call these. */
#pragma once

#include "blaslift.h"
#include "call/batch.h"

struct request {
    struct call call; /* The caller's flags, sizes and operands; then its routine and scalars too. */
    const void *scalars[2];
    void *result;
    void *stream;
    struct members *members;
    bool has_real_beta; /* Whatever the routine's row says. */
    bool has_device_scalars;
};

/* Completes the record, and checks and normalises it. Writes to no operand. */
blaslift_status request_prepare(struct request *request, const struct routine *routine);

bool request_takes(const struct request *request, enum argument argument);

/* The rest take a prepared request. */

/* Whether an operand is read or written. */
bool request_uses(const struct request *request, enum role role);

/* Whether it has anything to write. */
bool request_has_work(const struct request *request);

void host_run(const struct request *request);

/* The same without a word in the report, for a step of another routine. */
void host_run_quietly(const struct request *request);

/* Sets has_device_scalars. Call it first. */
blaslift_status device_locate_scalars(struct request *request);
blaslift_status device_enqueue(const struct request *request);
