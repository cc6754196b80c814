/* cuBLAS's names and numbers over the simulated GPU. */

#include "sim/elementwise.h"
#include "sim/kernel.h"

#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

enum { STATUS_EXECUTION_FAILED = 13, PEDANTIC_MATH = 2, MOST_HANDLES = 16 };

struct handle {
    struct sim_stream *stream;
    int math;
};

#define RETURN_STATUS_OF(...) return SIM_CALL(__VA_ARGS__) == SIM_OK ? 0 : STATUS_EXECUTION_FAILED

int cublasCreate_v2(struct handle **handle)
{
    static struct handle handles[MOST_HANDLES];
    static int count;
    RETURN_STATUS_OF(sim_require(count < MOST_HANDLES, "make few handles"), *handle = &handles[count++],
                     sim_count_handles(1), SIM_OK);
}

int cublasDestroy_v2(struct handle *handle)
{
    RETURN_STATUS_OF(handle->stream = NULL, sim_count_handles(-1), SIM_OK);
}

int cublasSetStream_v2(struct handle *handle, struct sim_stream *stream)
{
    RETURN_STATUS_OF(handle->stream = stream, SIM_OK);
}

int cublasSetMathMode(struct handle *handle, int mode)
{
    RETURN_STATUS_OF(handle->math = mode, SIM_OK);
}

static int launch(const struct handle *handle, struct sim_kernel kernel)
{
    bool single = kernel.type == 's' || kernel.type == 'c';
    kernel.sloppy =
        handle->math != PEDANTIC_MATH && getenv(single ? "NVIDIA_TF32_OVERRIDE" : "CUBLAS_EMULATE_DOUBLE_PRECISION");
    RETURN_STATUS_OF(sim_launch(handle->stream, &kernel));
}

#define TRANSPOSITION(value) sim_letter(value, "NTC")
#define SIDE_AND_TRIANGLE .side = sim_letter(side, "LR"), .uplo = sim_letter(uplo, "LU")

#define GEMM(name, type)                                                                                               \
    int name(const struct handle *handle, int trans_a, int trans_b, int m, int n, int k, const void *alpha,            \
             const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc)                       \
    {                                                                                                                  \
        return launch(handle, (struct sim_kernel){type,                                                                \
                                                  "gemm",                                                              \
                                                  .trans_a = TRANSPOSITION(trans_a),                                   \
                                                  TRANSPOSITION(trans_b),                                              \
                                                  .m = m,                                                              \
                                                  n,                                                                   \
                                                  k,                                                                   \
                                                  alpha,                                                               \
                                                  beta,                                                                \
                                                  {a, lda},                                                            \
                                                  {b, ldb},                                                            \
                                                  {c, ldc}});                                                          \
    }

#define SYMM(name, type, routine)                                                                                      \
    int name(const struct handle *handle, int side, int uplo, int m, int n, const void *alpha, const void *a, int lda, \
             const void *b, int ldb, const void *beta, void *c, int ldc)                                               \
    {                                                                                                                  \
        return launch(handle,                                                                                          \
                      (struct sim_kernel){                                                                             \
                          type, routine, SIDE_AND_TRIANGLE, .m = m, n, 0, alpha, beta, {a, lda}, {b, ldb}, {c, ldc}}); \
    }

#define TRIANGLE_FLAGS SIDE_AND_TRIANGLE, TRANSPOSITION(trans), .diag = sim_letter(diag, "NU")

#define TRIANGULAR(trmm, trsm, type)                                                                                   \
    int trsm(const struct handle *handle, int side, int uplo, int trans, int diag, int m, int n, const void *alpha,    \
             const void *a, int lda, void *b, int ldb)                                                                 \
    {                                                                                                                  \
        return launch(handle, (struct sim_kernel){                                                                     \
                                  type, "trsm", TRIANGLE_FLAGS, m, n, 0, alpha, .a = {a, lda}, {b, ldb}, {b, ldb}});   \
    }                                                                                                                  \
    int trmm(const struct handle *handle, int side, int uplo, int trans, int diag, int m, int n, const void *alpha,    \
             const void *a, int lda, const void *b, int ldb, void *c, int ldc)                                         \
    {                                                                                                                  \
        return launch(handle, (struct sim_kernel){                                                                     \
                                  type, "trmm", TRIANGLE_FLAGS, m, n, 0, alpha, .a = {a, lda}, {b, ldb}, {c, ldc}});   \
    }

static int rearrange(const struct handle *handle, struct sim_rearrangement work)
{
    RETURN_STATUS_OF(sim_rearrange(handle->stream, &work));
}

static bool is_number(char type, const void *scalar, float number)
{
    return memcmp(scalar, type == 's' || type == 'c' ? (void *)(float[2]){number} : (double[2]){number},
                  sim_size_of(type)) == 0;
}

#define ELEMENTWISE(geam, dgmm, type)                                                                                  \
    int geam(const struct handle *handle, int trans_a, int trans_b, int m, int n, const void *alpha, const void *a,    \
             int lda, const void *beta, const void *b, int ldb, void *c, int ldc)                                      \
    {                                                                                                                  \
        sim_require(is_number(type, alpha, 1) && is_number(type, beta, 0) && b == c && ldb == ldc && trans_b == 0,     \
                    "only copy or transpose, as the simulator does");                                                  \
        return rearrange(handle,                                                                                       \
                         (struct sim_rearrangement){type, TRANSPOSITION(trans_a), 0, m, n, {a, lda}, {c, ldc}, NULL}); \
    }                                                                                                                  \
    int dgmm(const struct handle *handle, int side, int m, int n, const void *a, int lda, const void *x, int incx,     \
             void *c, int ldc)                                                                                         \
    {                                                                                                                  \
        sim_require(incx == 1, "scale by a dense vector, as the simulator does");                                      \
        return rearrange(handle,                                                                                       \
                         (struct sim_rearrangement){type, 'N', sim_letter(side, "LR"), m, n, {a, lda}, {c, ldc}, x});  \
    }

#define ASUM(name, type)                                                                                               \
    int name(const struct handle *handle, int n, const void *x, int incx, void *sum)                                   \
    {                                                                                                                  \
        RETURN_STATUS_OF(incx == 1 ? sim_sum(handle->stream, type, x, n, sum) : SIM_INVALID);                          \
    }

GEMM(cublasSgemm_v2, 's')
GEMM(cublasDgemm_v2, 'd')
GEMM(cublasCgemm_v2, 'c')
GEMM(cublasZgemm_v2, 'z')
SYMM(cublasSsymm_v2, 's', "symm")
SYMM(cublasDsymm_v2, 'd', "symm")
SYMM(cublasCsymm_v2, 'c', "symm")
SYMM(cublasZsymm_v2, 'z', "symm")
SYMM(cublasChemm_v2, 'c', "hemm")
SYMM(cublasZhemm_v2, 'z', "hemm")
TRIANGULAR(cublasStrmm_v2, cublasStrsm_v2, 's')
TRIANGULAR(cublasDtrmm_v2, cublasDtrsm_v2, 'd')
TRIANGULAR(cublasCtrmm_v2, cublasCtrsm_v2, 'c')
TRIANGULAR(cublasZtrmm_v2, cublasZtrsm_v2, 'z')
ELEMENTWISE(cublasSgeam, cublasSdgmm, 's')
ELEMENTWISE(cublasDgeam, cublasDdgmm, 'd')
ELEMENTWISE(cublasCgeam, cublasCdgmm, 'c')
ELEMENTWISE(cublasZgeam, cublasZdgmm, 'z')
ASUM(cublasSasum_v2, 's')
ASUM(cublasDasum_v2, 'd')
