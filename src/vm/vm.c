/* libblaslift_vm. The compiler turns each loop into calls of libmvec, for the functions that the C library declares. */

/* glibc declares them only under this, and -ffast-math itself would give up infinities and NaNs. */
#define __FAST_MATH__ 1
#include <math.h>
#undef __FAST_MATH__

#include "blaslift_vm.h"
#include "support/numbers.h"
#include "support/workers.h"

#include <string.h>

#if defined(__x86_64__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

/* Every element goes through a whole block, so that its bits do not depend on its place. */
enum { BLOCK = 16 };

#define LEAST_SHARED_BYTES (64 * KIB)

struct map {
    void (*run_blocks)(int64_t blocks, const void *x, void *y);
    int64_t n, size;
    const char *x;
    char *y;
};

static void run_share(const void *context, int share, int shares)
{
    const struct map *map = context;
    int64_t first = map->n / BLOCK * share / shares;
    int64_t end = map->n / BLOCK * (share + 1) / shares;
    map->run_blocks(end - first, map->x + first * BLOCK * map->size, map->y + first * BLOCK * map->size);
}

static void run(struct map map)
{
    if (map.n <= 0)
        return;
    bool is_large = map.n * map.size >= LEAST_SHARED_BYTES;
    if (is_large)
        workers_start();
    workers_spread((struct spread){run_share, &map, is_large ? workers_count() : 1, false});

    /* Repeats of the last elements raise no flag that those do not. */
    int64_t rest = map.n % BLOCK;
    if (rest == 0)
        return;
    int64_t done = (map.n - rest) * map.size;
    double block[BLOCK];
    for (int64_t i = 0; i < BLOCK; i += rest)
        memcpy((char *)block + i * map.size, map.x + done, smaller(rest, BLOCK - i) * map.size);
    map.run_blocks(1, block, block);
    memcpy(map.y + done, block, rest * map.size);
}

#define EXPORTED __attribute__((visibility("default")))
#define SQUARE(value) ((value) * (value))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FORTRAN_NAME(name, c_name, real)                                                                               \
    EXPORTED void name(const int *n, const real *x, real *y)                                                           \
    {                                                                                                                  \
        c_name(*n, x, y);                                                                                              \
    }

#define FUNCTION(c_name, fortran_name, real, function)                                                                 \
    FOR_EACH_PROCESSOR static void fortran_name##_blocks(int64_t blocks, const void *x, void *y)                       \
    {                                                                                                                  \
        for (int64_t start = 0; start < blocks * BLOCK; start += BLOCK) {                                              \
            for (size_t byte = 0; byte < BLOCK * sizeof(real); byte += 64) {                                           \
                prefetch_ahead((const char *)x + start * sizeof(real) + byte);                                         \
                prefetch_ahead((const char *)y + start * sizeof(real) + byte);                                         \
            }                                                                                                          \
            _Pragma("omp simd") for (int i = 0; i < BLOCK; i++)((real *)y)[start + i] =                                \
                function(((const real *)x)[start + i]);                                                                \
        }                                                                                                              \
    }                                                                                                                  \
    void c_name(int n, const real *x, real *y)                                                                         \
    {                                                                                                                  \
        run((struct map){fortran_name##_blocks, n, sizeof(real), (const char *)x, (char *)y});                         \
    }                                                                                                                  \
    FORTRAN_NAME(fortran_name, c_name, real)                                                                           \
    FORTRAN_NAME(fortran_name##_, c_name, real)
/* NOLINTEND(bugprone-macro-parentheses) */

FUNCTION(vsSqr, vssqr, float, SQUARE)
FUNCTION(vsExp, vsexp, float, expf)
FUNCTION(vsLn, vsln, float, logf)
FUNCTION(vsTanh, vstanh, float, tanhf)
FUNCTION(vdSqr, vdsqr, double, SQUARE)
FUNCTION(vdExp, vdexp, double, exp)
FUNCTION(vdLn, vdln, double, log)
FUNCTION(vdTanh, vdtanh, double, tanh)
FORTRAN_NAME(vslog_, vsLn, float)
