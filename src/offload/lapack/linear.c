/* Linear systems and inverses, by LU, by Cholesky and of a triangle. */

#include "offload/lapack/drivers.h"

#include <math.h>

struct extremes {
    double least, most;
};

static struct extremes diagonal_extremes(struct workbench *bench, struct resident factor)
{
    struct resident diagonal = resident_diagonal(factor);
    const double *values = workbench_fetch_values(bench, diagonal);
    struct extremes extremes = {INFINITY, 0};
    for (int64_t i = 0; i < diagonal.columns; i++)
        extremes = (struct extremes){fmin(extremes.least, fabs(values[i])), fmax(extremes.most, fabs(values[i]))};
    return extremes;
}

void expect_clear_pivots(struct workbench *bench, struct resident factor, int power)
{
    struct extremes pivots = diagonal_extremes(bench, factor);
    double noise = sqrt((double)smaller(factor.rows, factor.columns)) * type_precision(factor.type);
    workbench_expect(bench, pow(pivots.least / pivots.most, power) > noise);
}

/* A factor that the caller gave is singular only if a pivot is exactly zero. */
static void expect_no_zero_pivot(struct workbench *bench, struct resident factor)
{
    workbench_expect(bench, diagonal_extremes(bench, factor).least > 0);
}

static struct resident load_pivots(struct workbench *bench)
{
    const struct lapack_call *call = bench->call;
    struct resident loaded = pivots_for(bench, call->n);
    for (int64_t i = 0; i < call->n; i++) {
        int64_t pivot = lapack_integer(call, P_PIVOTS, i);
        workbench_expect(bench, pivot >= 1 && pivot <= call->n);
        if (loaded.type == TYPE_F64)
            ((int64_t *)bench->fetched)[i] = pivot;
        else
            ((int32_t *)bench->fetched)[i] = (int32_t)pivot;
    }
    workbench_upload(bench, loaded, (struct operand){bench->fetched, call->n}, WHOLE);
    return loaded;
}

static int64_t pivot_at(const void *pivots, enum type type, int64_t index)
{
    return type == TYPE_F64 ? ((const int64_t *)pivots)[index] : ((const int32_t *)pivots)[index];
}

static void deliver_pivots(struct workbench *bench, struct resident resident)
{
    const void *pivots = workbench_fetch(bench, resident);
    for (int64_t i = 0; i < resident.rows; i++) {
        int64_t pivot = pivot_at(pivots, resident.type, i);
        workbench_expect(bench, pivot > i && pivot <= bench->call->m);
    }
    for (int64_t i = 0; i < resident.rows && workbench_is_live(bench); i++)
        lapack_set_integer(bench->call, P_PIVOTS, i, pivot_at(pivots, resident.type, i));
}

void drive_lu(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    enum operation operation = lapack_operation(call);
    bool factors = operation == OP_GESV || operation == OP_GETRF;
    struct resident a = workbench_load(bench, P_A, WHOLE);
    struct resident b = call->at[P_B] ? workbench_load(bench, P_B, WHOLE) : (struct resident){0};
    struct resident pivots = factors ? factor_lu(bench, a) : load_pivots(bench);
    if (factors)
        expect_clear_pivots(bench, a, 1);
    else
        expect_no_zero_pivot(bench, a);

    if (operation == OP_GETRI) {
        /* Row by row, which like getri itself leaves the smaller residual in inv(A) A. */
        struct resident adjoint = identity(bench, a.type, a.rows, a.rows);
        solve_lu(bench, 'C', a, pivots, adjoint);
        adjoint_into(bench, a, adjoint);
    }
    if (call->at[P_B]) {
        solve_lu(bench, (char)(call->trans ? call->trans : 'N'), a, pivots, b);
        workbench_deliver(bench, P_B, b, WHOLE);
    }
    if (operation != OP_GETRS)
        workbench_deliver(bench, P_A, a, WHOLE);
    if (factors)
        deliver_pivots(bench, pivots);
}

struct resident load_as_lower(struct workbench *bench, enum parameter matrix, bool real_diagonal)
{
    char uplo = bench->call->uplo;
    struct mask mask = {uplo, .real_diagonal = real_diagonal && type_is_complex(lapack_type(bench->call))};
    struct resident loaded = workbench_load(bench, matrix, mask);
    return uplo == 'L' ? loaded : adjoint_of(bench, loaded);
}

void deliver_from_lower(struct workbench *bench, enum parameter matrix, struct resident lower)
{
    char uplo = bench->call->uplo;
    int64_t mark = bench->used_bytes;
    workbench_deliver(bench, matrix, uplo == 'L' ? lower : adjoint_of(bench, lower),
                      (struct mask){uplo, .real_diagonal = type_is_complex(lower.type)});
    bench->used_bytes = mark;
}

static struct resident inverse_of(struct workbench *bench, struct triangular a)
{
    struct resident inverse = identity(bench, a.matrix.type, a.matrix.rows, a.matrix.rows);
    solve_triangular(bench, 'L', a, inverse);
    return inverse;
}

void drive_cholesky(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    enum operation operation = lapack_operation(call);
    bool factors = operation == OP_POSV || operation == OP_POTRF;
    struct resident a = load_as_lower(bench, P_A, factors);
    struct resident b = call->at[P_B] ? workbench_load(bench, P_B, WHOLE) : (struct resident){0};
    if (factors) {
        factor_cholesky(bench, a);
        expect_clear_pivots(bench, a, 2);
    } else {
        expect_no_zero_pivot(bench, a);
    }

    if (call->at[P_B]) {
        solve_triangular(bench, 'L', triangular(a, 'L', 'N'), b);
        solve_triangular(bench, 'L', triangular(a, 'L', 'C'), b);
        workbench_deliver(bench, P_B, b, WHOLE);
    }
    if (operation == OP_POTRI) {
        struct resident inverse = inverse_of(bench, triangular(a, 'L', 'N'));
        a = multiply_triangular(bench, 'L', triangular(inverse, 'L', 'C'), inverse);
    }
    if (operation != OP_POTRS)
        deliver_from_lower(bench, P_A, a);
}

void drive_triangular(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    struct mask mask = {call->uplo, .unit_diagonal = call->diag == 'U'};
    struct triangular a = {workbench_load(bench, P_A, mask), call->uplo, (char)(call->trans ? call->trans : 'N'),
                           call->diag};
    struct resident b = call->at[P_B] ? workbench_load(bench, P_B, WHOLE) : (struct resident){0};
    if (call->diag == 'N')
        expect_no_zero_pivot(bench, a.matrix);
    if (call->at[P_B]) {
        solve_triangular(bench, 'L', a, b);
        workbench_deliver(bench, P_B, b, WHOLE);
    } else {
        workbench_deliver(bench, P_A, inverse_of(bench, a), mask);
    }
}
