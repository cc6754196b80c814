/* BLASLIFT_REPORT and BLASLIFT_TRACE. Any thread may call these; they do nothing when both are off. */
#pragma once

#include "call/lapack.h"
#include "report/reason.h"

struct outcome {
    bool lifted; /* The GPU computed all of it. */
    enum reason reason;
    int64_t nanoseconds;
    int64_t nanoseconds_saved; /* Against the estimate for the CPU, if the call was sent to the GPU. May be negative. */
    int64_t bytes_up, bytes_down, bytes_reused;
    bool unforeseen; /* A copy had to be made, or proved stale, so the time says nothing about the next call. */
};

static inline void outcome_give_up(struct outcome *outcome, enum reason reason)
{
    outcome->lifted = false;
    outcome->reason = reason;
}

/* Whether every call has to be seen. */
bool report_is_watching(void);

void report_untimed(const struct routine *routine, enum reason reason);
void report_timed(const struct call *call, const struct outcome *outcome);
void report_lapack(const struct lapack_call *call, const struct outcome *outcome);

/* Names the CPU library that a routine was last bound to. The text must last. */
void report_library(const struct routine *routine, const char *library);

/* Names the GPU in use, or says what is wrong with it. The last note stands. */
void report_gpu(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says in the trace why a matrix is not kept on the GPU, unless that was the last reason too. The text must last. */
void report_no_reuse(const char *obstacle);
