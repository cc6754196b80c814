/* Call records as vendor BLAS calls. */
#pragma once

#include "call/call.h"
#include "loader/table.h"

/* Enqueues a column-major call whose operands are on the device and whose integers fit 32 bits. Returns the BLAS
 * library's status. */
int device_compute(const struct device_table *table, device_blas blas, const struct call *call);
