/* Call records as vendor BLAS calls. */
#pragma once

#include "call/call.h"
#include "loader/table.h"

/* Enqueues a column-major gemm, symm, hemm, trmm or trsm whose operands are on the device and whose integers fit 32
 * bits. Returns the BLAS library's status. trmm leaves B alone, and writes its result to C. */
int device_compute(const struct device_table *table, device_blas blas, const struct call *call);
