/* Monotonic time in whole nanoseconds, so that reading it raises no floating-point flag. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

/* A signal may end the sleep early. */
static inline void clock_sleep(int64_t nanoseconds)
{
    struct timespec duration = clock_timespec(nanoseconds);
    nanosleep(&duration, NULL);
}
