#include "loader/compute.h"

static int transposition(const struct device_values *value, char letter)
{
    return letter == 'N' ? value->no_transpose : letter == 'T' ? value->transpose : value->conjugate_transpose;
}

int device_compute(const struct device_table *table, device_blas blas, const struct call *call)
{
    const struct device_values *value = &table->value;
    enum type type = call_type(call);

    /* Pedantic math keeps inherited variables from lowering the precision. It is free in single precision, but takes
     * the tensor cores away from double. */
    bool pedantic = !type_is_double(type) || table->pedantic_double;
    int status = table->call.set_math(blas, pedantic ? value->pedantic_math : value->default_math);
    if (status)
        return status;
    return table->call.gemm[type](blas, transposition(value, call->trans_a), transposition(value, call->trans_b),
                                  (int)call->m, (int)call->n, (int)call->k, &call->alpha, call->a.data,
                                  (int)call->a.stride, call->b.data, (int)call->b.stride, &call->beta, call->c.data,
                                  (int)call->c.stride);
}
