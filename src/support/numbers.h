/* Small helpers shared by every layer. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define HUGE_PAGE (2 * MIB)

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    return smaller(larger(value, lowest), highest);
}

static inline int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t value, int64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

/* The processor's own prefetching stops at the end of each page. This far ahead, the next one arrives in time. */
static inline void prefetch_ahead(const void *address)
{
    __builtin_prefetch((const void *)((uintptr_t)address + 4 * KIB), 0, 2);
}

/* Reads digits and moves past them. Returns -1 where there are none, or the number is above the limit. */
static inline int64_t read_number(const char **text, int64_t limit)
{
    if (!*text || **text < '0' || **text > '9')
        return -1;
    char *end = NULL;
    int64_t number = strtoll(*text, &end, 10);
    *text = end;
    return number <= limit ? number : -1;
}

/* For qsort, on doubles. */
static inline int by_value(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) - (*(const double *)first < *(const double *)second);
}

/* For functions that are called with constants, which then decide their branches and shape their loops. A build
 * without inlining is for debugging, and is spared the minutes that this takes under a sanitizer. */
#ifdef __NO_INLINE__
#define UNFOLDED static inline
#define UNROLLED
#else
#define UNFOLDED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 48")
#endif
