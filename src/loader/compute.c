#include "loader/compute.h"

static int launch(const struct device_table *table, device_blas blas, const struct call *call)
{
    const struct device_values *value = &table->value;
    enum type type = call_type(call);
    int trans_a = device_transposition(table, call->trans_a);
    int side = device_side(table, call->side);
    int uplo = device_triangle(table, call->uplo);
    int diag = call->diag == 'U' ? value->unit : value->non_unit;
    int m = (int)call->m;
    int n = (int)call->n;
    int lda = (int)call->a.stride;
    int ldb = (int)call->b.stride;
    int ldc = (int)call->c.stride;
    int incx = (int)call->x.stride;
    int incy = (int)call->y.stride;
    switch (call->routine->operation) {
    case OP_GEMV:
        return table->call.gemv[type](blas, trans_a, m, n, &call->alpha, call->a.data, lda, call->x.data, incx,
                                      &call->beta, call->y.data, incy);
    case OP_HEMV:
        return table->call.hemv[type](blas, uplo, n, &call->alpha, call->a.data, lda, call->x.data, incx, &call->beta,
                                      call->y.data, incy);
    case OP_TRMV:
    case OP_TRSV:
        return table->call.trmv[type][call->routine->operation == OP_TRSV](blas, uplo, trans_a, diag, n, call->a.data,
                                                                           lda, call->x.data, incx);
    case OP_GEMM:
        return table->call.gemm[type](blas, trans_a, device_transposition(table, call->trans_b), m, n, (int)call->k,
                                      &call->alpha, call->a.data, lda, call->b.data, ldb, &call->beta, call->c.data,
                                      ldc);
    case OP_TRMM:
        return table->call.trmm[type](blas, side, uplo, trans_a, diag, m, n, &call->alpha, call->a.data, lda,
                                      call->b.data, ldb, call->c.data, ldc);
    case OP_TRSM:
        return table->call.trsm[type](blas, side, uplo, trans_a, diag, m, n, &call->alpha, call->a.data, lda,
                                      call->b.data, ldb);
    default:
        return table->call.symm[type][call->routine->operation == OP_HEMM](
            blas, side, uplo, m, n, &call->alpha, call->a.data, lda, call->b.data, ldb, &call->beta, call->c.data, ldc);
    }
}

int device_compute(const struct device_table *table, device_blas blas, const struct call *call)
{
    /* Pedantic math keeps inherited variables from lowering the precision. It is free in single precision, but takes
     * the tensor cores away from double. */
    bool pedantic = !type_is_double(call_type(call)) || table->is_inexact[1];
    int status = table->call.set_math(blas, pedantic ? table->value.pedantic_math : table->value.default_math);
    return status ? status : launch(table, blas, call);
}
